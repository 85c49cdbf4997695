// Faults in operations and in division that other kernel compilers have shipped.
#include "support/target.hpp"
#include "support/thrown.hpp"
#include "support/workbench.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <vector>

using namespace weft;
using test::exactly;
using test::infinity;
using test::not_a_number;
using test::target;

namespace {

using I8 = std::int8_t;
using U8 = std::uint8_t;
using I64 = std::int64_t;
using U64 = std::uint64_t;
template <class T> using Values = std::vector<T>;
template <class Signature> using Function = detail::FunctionRef<Signature>;

constexpr int highest = std::numeric_limits<int>::max();
constexpr int sentinel = 77;

/// The automatic schedule, scalar code, and vectors of 8.
template <class R> std::vector<Schedules> schedules_of(const Tensor<R, 1>& tensor) {
  const auto [i, outer, lanes] = axes<"i", "outer", "lanes">();
  return {Schedules(), schedule(tensor, i), schedule(tensor, i).split(i, outer, lanes, 8).vectorize(lanes)};
}

/// Gives `run` an output full of a sentinel, and checks the element after it too.
template <class R> Values<R> written_by(std::size_t count, Function<void(View<R, 1>)> run) {
  Values<R> output(count + 1, R{sentinel});
  run(view(output.data(), {count}));
  CHECK(output.back() == R{sentinel});
  output.pop_back();
  return output;
}

template <class R> void check_near(const Values<R>& got, const Values<R>& wanted, R tolerance) {
  if (tolerance == 0) CHECK(exactly(got) == exactly(wanted));
  else
    for (std::size_t i = 0; i < got.size(); ++i) CHECK(std::fabs(got[i] - wanted[i]) <= tolerance);
}

/// One kernel computes each case three times: from two buffers, from a buffer and a literal, and from two literals.
/// It then repeats the first, so that the cases fall in whole vectors and in a tail.
template <class R, class T>
void check_pairs(Function<Expr<R>(Expr<T>, Expr<T>)> function, const Values<T>& a, const Values<T>& b,
                 const Values<R>& results, R tolerance = 0) {
  const std::size_t cases = a.size();
  const std::size_t count = (3 * cases + 16) | 1;
  Values<T> left, right;
  Values<R> wanted;
  for (std::size_t i = 0; i < count; ++i) {
    left.push_back(a[i % cases]);
    right.push_back(b[i % cases]);
    wanted.push_back(results[i % cases]);
  }
  const Dim n{"n"};
  const auto A = placeholder<T>({n}, "A");
  const auto B = placeholder<T>({n}, "B");
  const auto Z = compute({n}, [&](const Index& i) {
    Expr<R> result = function(A[i], B[i]);
    for (std::size_t k = 0; k < cases; ++k)
      result = select(i == cases + k, function(A[i], b[k]), select(i == 2 * cases + k, function(a[k], b[k]), result));
    return result;
  });
  for (const Schedules& directives : schedules_of(Z)) {
    const auto kernel = build(target(), args(A, B, Z), directives);
    check_near(written_by<R>(count, [&](View<R, 1> z) { kernel(left, right, z); }), wanted, tolerance);
  }
}

template <class R, class T>
void check_each(Function<Expr<R>(Expr<T>)> function, const Values<T>& x, const Values<R>& results, R tolerance = 0) {
  check_pairs<R, T>([&](const Expr<T>& a, const Expr<T>&) { return function(a); }, x, x, results, tolerance);
}

/// The operand is the loop's index, whose range the compiler knows, with the extent fixed or given at the call.
void check_indices(Function<Index(Index)> function, const Values<I64>& results) {
  for (const Index& extent : {Index(Dim("n")), Index(std::ssize(results))}) {
    const auto Z = compute({extent}, [&](const Index& i) { return function(i); });
    for (const Schedules& directives : schedules_of(Z)) {
      const auto kernel = build(target(), args(Z), directives);
      CHECK(written_by<I64>(results.size(), [&](View<I64, 1> z) { kernel(z); }) == results);
    }
  }
}

} // namespace

TEST_SUITE_BEGIN("portable");

TEST_CASE("faults: bit counts on other widths than 32") {
  constexpr I64 one = 1;
  check_each<int, I64>([](auto x) { return clz(x); }, {1, (one << 32) - 1, one << 32, one << 40, -1},
                       {63, 32, 31, 23, 0});
  check_each<int, I8>([](auto x) { return clz(x); }, {-1, 0, 1}, {0, 8, 7});
  check_indices([](auto i) { return clz(i); }, {64, 63, 62, 62, 61, 61});
}

TEST_CASE("faults: ties") {
  const Values<float> x{0.5F, 1.5F, 2.5F, -2.5F, 0.49999997F, 8388609};
  check_each<float, float>([](auto v) { return nearbyint(v); }, x, {0, 2, 2, -2, 0, 8388609});
  check_each<float, float>([](auto v) { return round(v); }, x, {1, 2, 3, -3, 0, 8388609});
}

TEST_CASE("faults: a float remainder has the sign of the dividend") {
  check_pairs<float, float>([](auto x, auto y) { return fmod(x, y); }, {-5, 5}, {3, -3}, {-2, 2});
}

TEST_CASE("faults: NaN in min and max") {
  const Values<float> a{not_a_number, 1, 2};
  const Values<float> b{1, not_a_number, 3};
  check_pairs<float, float>([](auto x, auto y) { return max(x, y); }, a, b, {not_a_number, not_a_number, 3});
  check_pairs<float, float>([](auto x, auto y) { return min(x, y); }, a, b, {not_a_number, not_a_number, 2});
}

TEST_CASE("faults: NaN and infinity in reduce_max") {
  const auto [row, term, outer, lanes] = axes<"row", "term", "outer", "lanes">();
  const auto check = [&](const Tensor<float, 2>& terms, const auto& run) {
    const auto k = reduce_axis(terms.shape()[1]);
    const auto Z = compute({4}, [&](const Index& i) { return reduce_max(terms(i, k), k); });
    const auto plain = schedule(Z, row, term);
    for (const Schedules& directives :
         {Schedules(), Schedules(plain), Schedules(plain.split(term, outer, lanes, 2).vectorize(lanes))})
      CHECK(exactly(written_by<float>(4, [&](View<float, 1> z) { run(Z, directives, z); })) ==
            exactly<float>({not_a_number, not_a_number, not_a_number, -infinity}));
  };
  const Values<float> data{1, not_a_number, 3, not_a_number, 1, 3, 3, 1, not_a_number, -infinity, -infinity, -infinity};
  const auto A = placeholder<float>({4, Dim("n")}, "A");
  check(A, [&](const auto& Z, const Schedules& directives, View<float, 1> z) {
    build(target(), args(A, Z), directives)(view(data.data(), {4, 3}), z);
  });
  const auto literals = compute({4, 3}, [&](const Index& i, const Index& j) {
    Expr<float> element;
    for (std::size_t k = 0; k < data.size(); ++k) element = select(3 * i + j == k, data[k], element);
    return element;
  });
  check(literals,
        [&](const auto& Z, const Schedules& directives, View<float, 1> z) { build(target(), args(Z), directives)(z); });
}

TEST_CASE("faults: pow has its whole domain") {
  check_pairs<float, float>([](auto x, auto y) { return pow(x, y); }, {-2, -2, 0, -4}, {3, -1, 0, 0.5F},
                            {-8, -0.5F, 1, not_a_number});
}

TEST_CASE("faults: nothing overflows inside an expansion") {
  check_each<float, float>([](auto x) { return tanh(x); }, {50, -50, 1e-8F}, {1, -1, 1e-8F});
  check_each<float, float>([](auto x) { return sigmoid(x); }, {89, -1000}, {1, 0});
  check_each<float, float>([](auto x) { return sigmoid(x); }, {-80}, {1.8048513e-35F}, /*4 ULP*/ 0x1p-137F);
}

TEST_CASE("faults: algebra that is false for floats") {
  check_each<float, float>([](auto x) { return 1 / (1e37F * x); }, {100}, {0});
}

TEST_CASE("faults: a float converts to an integer by truncating and saturating") {
  check_each<int, float>([](auto x) { return cast<int>(x); }, {0x1p31F, infinity, not_a_number, -2.9F},
                         {highest, highest, 0, -2});
  check_each<U8, float>([](auto x) { return cast<U8>(x); }, {300, -1}, {255, 0});
}

TEST_CASE("faults: shifts") {
  check_pairs<int, int>([](auto x, auto count) { return x >> count; }, {-5, 7}, {31, 31}, {-1, 0});
  check_pairs<int, int>([](auto x, auto count) { return x << count; }, {1}, {32}, {0});
}

TEST_CASE("faults: small integers are not promoted") {
  check_pairs<U8, U8>([](auto x, auto count) { return (x << count) >> count; }, {48}, {4}, {0});
  check_pairs<U8, U8>([](auto x, auto y) { return (x + y) / 2; }, {200}, {100}, {22});
}

TEST_CASE("faults: literals keep every bit") {
  check_each<float, float>([](auto x) { return x; }, {1.23456789F}, {std::bit_cast<float>(0x3F9E0652)});
  constexpr U64 top = U64{1} << 63;
  check_pairs<U64, U64>([](auto x, auto y) { return x + y; }, {top + 123}, {3}, {top + 126});
}

TEST_CASE("faults: a bool is stored as one byte, 0 or 1") {
  const Values<int> numbers = test::repeated<int>({5, -5, 0});
  const std::size_t count = numbers.size();
  Values<U8> wanted = test::repeated<U8>({1, 0, 0});
  wanted.push_back(sentinel);
  const auto A = placeholder<int>({Dim("n")}, "A");
  const auto Z = compute(A.shape(), [&](const Index& i) { return select(i == 3, Expr<int>(5) > 0, A[i] > 0); });
  for (const Schedules& directives : schedules_of(Z)) {
    Array<bool, 1> output({count + 1});
    std::memset(output.data(), sentinel, count + 1);
    build(target(), args(A, Z), directives)(numbers, view(output.data(), {count}));
    CHECK(std::memcmp(output.data(), wanted.data(), count + 1) == 0);
  }
}

TEST_CASE("faults: / truncates, whatever the simplifier knows") {
  check_each<int, int>([](auto x) { return (10 * x + 5) / 10; }, {-1}, {0});
  check_each<int, int>([](auto x) { return (48 * x + 241) / 16; }, {-10}, {-14});
  check_indices([](auto i) { return (10 * (i - 1) + 5) / 10; }, {0, 0, 1});
  check_indices([](auto i) { return (48 * (i - 10) + 241) / 16; }, {-14, -11});
}

TEST_CASE("faults: the remainder of a negative number") {
  check_pairs<int, int>([](auto x, auto y) { return floormod(x - 7, y); }, {0, 1, 2, 3, 4, 5}, Values<int>(6, 3),
                        {2, 0, 1, 2, 0, 1});
  check_indices([](auto i) { return floormod(i - 7, 3); }, {2, 0, 1, 2, 0, 1});
}

TEST_CASE("faults: nested division and remainder") {
  const auto nested = [](auto x) { return (2 * ((x % 20) / 2)) % 4; };
  check_each<int, int>(nested, {0, 1, 2, 3, 4, 5, 6, 7}, {0, 0, 2, 2, 0, 0, 2, 2});
  check_indices(nested, {0, 0, 2, 2, 0, 0, 2, 2});
}

TEST_CASE("faults: ceiling division") {
  check_pairs<int, int>([](auto x, auto y) { return ceildiv(x, y); }, {7, highest}, {-3, 2}, {-2, 1 << 30});
}

TEST_CASE("faults: a lane that nobody asked for does not trap") {
  Values<I64> quotients;
  for (int i = 0; i < 25; ++i) quotients.push_back(100 / (27 - i));
  REQUIRE(std::accumulate(quotients.begin(), quotients.end(), I64{0}) == 230);
  check_indices([](auto i) { return 100 / (27 - i); }, quotients);
  check_pairs<int, int>([](auto x, auto y) { return x / y; }, {100, 100}, {3, 27}, {33, 3}); // masked lanes load 0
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
    if (!test::has_all(error.what(), {"'llvmpipe", "maxMemoryAllocationSize"})) throw;
    return;
  }
  CHECK(output(side - 1, side - 1) == 50);
  for (I64 j = 0; j < side; j += 997) CHECK(output(side - 1, j) == (side * (side - 1) + j) % 251);
}

TEST_SUITE_END();
