// Faults in operations and in division that other kernel compilers have shipped.
#include "support/claims.hpp"
#include "support/formulas.hpp"
#include "support/target.hpp"
#include "support/thrown.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

using namespace weft;
using namespace weft::test;

namespace {

using I8 = std::int8_t;
using U8 = std::uint8_t;
using I64 = std::int64_t;
using U64 = std::uint64_t;
template <class T> using Values = std::vector<T>;

constexpr int highest = std::numeric_limits<int>::max();
constexpr int sentinel = 77;

/// The operand is the loop's index, whose range the compiler knows. The row must begin with `results`.
Row indices(Index (*function)(const Index&), const Indices& results) {
  return {[=](Workbench&, const Index& i) { return as_word(function(i)); },
          [=](std::span<const U64> words) {
            CHECK(Indices(words.begin(), words.begin() + std::ssize(results)) == results);
          }};
}

} // namespace

TEST_SUITE_BEGIN("portable");

TEST_CASE("faults: bit counts, shifts, promotion and literals") {
  constexpr I64 one = 1;
  constexpr U64 top = U64{1} << 63;
  check_formulas({
      each<int, I64>([](auto x) { return clz(x); }, {1, (one << 32) - 1, one << 32, one << 40, -1},
                     {63, 32, 31, 23, 0}),
      each<int, I8>([](auto x) { return clz(x); }, {-1, 0, 1}, {0, 8, 7}),
      pairs<int, int>([](auto x, auto count) { return x >> count; }, {-5, 7}, {31, 31}, {-1, 0}),
      pairs<int, int>([](auto x, auto count) { return x << count; }, {1}, {32}, {0}),
      pairs<U8, U8>([](auto x, auto count) { return (x << count) >> count; }, {48, 7}, {4, 4}, {0, 7}),
      pairs<U8, U8>([](auto x, auto y) { return (x + y) / 2; }, {200, 2}, {100, 4}, {22, 3}),
      each<float, float>([](auto x) { return x; }, {1.23456789F, -0.F}, {std::bit_cast<float>(0x3F9E0652), -0.F}),
      pairs<U64, U64>([](auto x, auto y) { return x + y; }, {top + 123}, {3}, {top + 126}),
  });
}

TEST_CASE("faults: ties, remainders, NaN, false algebra and conversions") {
  const float nan = not_a_number;
  const Values<float> ties{0.5F, 1.5F, 2.5F, -2.5F, 0.49999997F, 8388609};
  check_formulas({
      each<float, float>([](auto x) { return nearbyint(x); }, ties, {0, 2, 2, -2, 0, 8388609}),
      each<float, float>([](auto x) { return round(x); }, ties, {1, 2, 3, -3, 0, 8388609}),
      pairs<float, float>([](auto x, auto y) { return fmod(x, y); }, {-5, 5}, {3, -3}, {-2, 2}),
      pairs<float, float>([](auto x, auto y) { return max(x, y); }, {nan, 1, 2}, {1, nan, 3}, {nan, nan, 3}),
      pairs<float, float>([](auto x, auto y) { return min(x, y); }, {nan, 1, 2}, {1, nan, 3}, {nan, nan, 2}),
      each<float, float>([](auto x) { return 1 / (1e37F * x); }, {100}, {0}),
      each<int, float>([](auto x) { return cast<int>(x); }, {0x1p31F, infinity, nan, -2.9F, -infinity},
                       {highest, highest, 0, -2, -highest - 1}),
      each<U8, float>([](auto x) { return cast<U8>(x); }, {300, -1, 254.9F}, {255, 0, 254}),
  });
}

TEST_CASE("faults: NaN and infinity in reduce_max") {
  const float nan = not_a_number;
  const Values<float> data{1, nan, 3, nan, 1, 3, 3, 1, nan, -infinity, -infinity, -infinity};
  const auto literals = compute({4, 3}, [&](const Index& i, const Index& j) {
    Expr<float> element;
    for (std::size_t k = 0; k < data.size(); ++k) element = select(3 * i + j == k, data[k], element);
    return element;
  });
  Workbench bench;
  Claims claims;
  Schedules directives;
  const auto largest = [&](const Tensor<float, 2>& terms) {
    const auto k = reduce_axis(terms.shape()[1]);
    const auto Z = compute({4}, [&](const Index& i) { return reduce_max(terms(i, k), k); });
    claims.push_back({Z, {nan, nan, nan, -infinity}});
    return Z;
  };
  const auto [row, term, outer, lanes] = axes<"row", "term", "outer", "lanes">();
  for (const Tensor<float, 2>& terms : {Tensor<float, 2>(bench.input<float>({4, 3}, data)), literals}) {
    largest(terms);
    directives.push_back(schedule(largest(terms), row, term));
    directives.push_back(schedule(largest(terms), row, term).split(term, outer, lanes, 2).vectorize(lanes));
  }
  check_claims(bench, claims, directives);
}

TEST_CASE("faults: pow has its whole domain, and nothing overflows inside an expansion") {
  check_formulas({
      pairs<float, float>([](auto x, auto y) { return pow(x, y); }, {-2, -2, 0, -4}, {3, -1, 0, 0.5F},
                          {-8, -0.5F, 1, not_a_number}),
      each<float, float>([](auto x) { return tanh(x); }, {50, -50, 1e-8F}, {1, -1, 1e-8F}),
      each<float, float>([](auto x) { return sigmoid(x); }, {89, -1000}, {1, 0}),
      each<float, float>([](auto x) { return sigmoid(x); }, {-80}, {1.8048513e-35F}, /*4 ULP*/ 0x1p-137F),
  });
}

TEST_CASE("faults: a bool is stored as one byte, 0 or 1") {
  const Values<int> numbers = repeated<int>({5, -5, 0});
  const std::size_t count = numbers.size();
  Values<U8> wanted = repeated<U8>({1, 0, 0});
  wanted.push_back(sentinel);
  const auto A = placeholder<int>({Dim("n")}, "A");
  const auto Z = compute(A.shape(), [&](const Index& x) { return select(x == 3, Expr<int>(5) > 0, A[x] > 0); });
  const auto [i, outer, lanes] = axes<"i", "outer", "lanes">();
  const auto plain = schedule(Z, i);
  for (const Schedules& directives :
       {Schedules(), Schedules(plain), Schedules(plain.split(i, outer, lanes, 8).vectorize(lanes))}) {
    Array<bool, 1> output({count + 1});
    std::memset(output.data(), sentinel, count + 1);
    build(target(), args(A, Z), directives)(numbers, view(output.data(), {count}));
    CHECK(std::memcmp(output.data(), wanted.data(), count + 1) == 0);
  }
}

TEST_CASE("faults: division and the simplifier") {
  check_formulas({
      each<int, int>([](auto x) { return (10 * x + 5) / 10; }, {-1}, {0}),
      each<int, int>([](auto x) { return (48 * x + 241) / 16; }, {-10}, {-14}),
      pairs<int, int>([](auto x, auto y) { return floormod(x - 7, y); }, {0, 1, 2, 3, 4, 5}, Values<int>(6, 3),
                      {2, 0, 1, 2, 0, 1}),
      each<int, int>([](auto x) { return (2 * ((x % 20) / 2)) % 4; }, {0, 1, 2, 3, 4, 5, 6, 7},
                     {0, 0, 2, 2, 0, 0, 2, 2}),
      pairs<int, int>([](auto x, auto y) { return ceildiv(x, y); }, {7, highest}, {-3, 2}, {-2, 1 << 30}),
      pairs<int, int>([](auto x, auto y) { return x / y; }, {100, 100}, {3, 27}, {33, 3}), // masked lanes load 0
  });
}

TEST_CASE("faults: the same on an index, where a lane that nobody asked for would divide by 0") {
  Indices quotients;
  for (int i = 0; i < 25; ++i) quotients.push_back(100 / (27 - i));
  REQUIRE(std::accumulate(quotients.begin(), quotients.end(), I64{0}) == 230);
  const std::vector<Row> rows{
      indices([](const Index& i) -> Index { return clz(i); }, {64, 63, 62, 62, 61, 61}),
      indices([](const Index& i) { return (10 * (i - 1) + 5) / 10; }, {0, 0, 1}),
      indices([](const Index& i) { return (48 * (i - 10) + 241) / 16; }, {-14, -11}),
      indices([](const Index& i) { return floormod(i - 7, 3); }, {2, 0, 1, 2, 0, 1}),
      indices([](const Index& i) { return (2 * ((i % 20) / 2)) % 4; }, {0, 0, 2, 2, 0, 0, 2, 2}),
      indices([](const Index& i) { return 100 / (27 - i); }, quotients),
  };
  Workbench bench;
  check_rows(bench, 25, 8, rows);
  check_rows(bench, bench.size(25), 8, rows);
}

TEST_CASE("heavy: faults: offsets past 2^31") {
  constexpr I64 side = 46341;
  const auto Z = compute({side, side}, [&](auto i, auto j) { return cast<U8>((side * i + j) % 251); });
  Array<U8, 2> output({side, side});
  std::fill_n(&output(side - 1, 0), side, U8{255});
  try {
    build(target(), args(Z))(output);
  } catch (const Error& error) {
    // Lavapipe's buffers end at 2 GiB, so all that it can do is to name that limit.
    if (!has_all(error.what(), {"'llvmpipe", "maxMemoryAllocationSize"})) throw;
    return;
  }
  CHECK(output(side - 1, side - 1) == 50);
  for (I64 j = 0; j < side; j += 997) CHECK(output(side - 1, j) == (side * (side - 1) + j) % 251);
}

TEST_SUITE_END();
