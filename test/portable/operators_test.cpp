// What each operator computes on each element type. faults_test.cpp has the cases that other compilers have got wrong.
#include "support/claims.hpp"
#include "support/formulas.hpp"

#include <concepts>
#include <cstdint>
#include <limits>
#include <vector>

using namespace weft;
using namespace weft::test;

namespace {

using I8 = std::int8_t;
using I64 = std::int64_t;
using U8 = std::uint8_t;
using U64 = std::uint64_t;

constexpr int lowest = std::numeric_limits<int>::min();
constexpr int highest = std::numeric_limits<int>::max();

/// The floats are powers of two, whose quotients are exact even where division is not correctly rounded.
template <class T> std::vector<T> operands() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::same_as<T, bool>) return {false, true};
  else if constexpr (std::floating_point<T>)
    return {0, 1, -2, 0.5, -1024, 0x1p40, Limits::infinity(), Limits::quiet_NaN()};
  else return {Limits::min(), Limits::max(), 0, 1, 7, 100, static_cast<T>(-1), static_cast<T>(-7)};
}

template <class T> std::vector<Expr<T>> operations(const Expr<T>& a, const Expr<T>& b) {
  std::vector<Expr<T>> all{cast<T>(a == b), cast<T>(a != b)};
  if constexpr (!std::same_as<T, bool>)
    all.insert(all.end(), {a + b, a - b, a * b, a / b, -a, min(a, b), max(a, b), cast<T>(a < b), cast<T>(a >= b)});
  if constexpr (std::integral<T>) all.insert(all.end(), {a & b, a | b, a ^ b});
  if constexpr (std::integral<T> && !std::same_as<T, bool>)
    all.insert(all.end(), {~a, a % b, a << b, a >> b, floordiv(a, b), floormod(a, b), ceildiv(a, b)});
  return all;
}

/// A row for each operation, round trip through another type, param and constant; a column for each pair of operands.
template <class T, class... Others> Claim every_operation(Workbench& bench) {
  const std::vector<T> values = operands<T>();
  const auto X = bench.input(values);
  const auto table = constant(values);
  const std::size_t count = values.size();
  const auto row_of = [&](const Index& y, const std::vector<Expr<T>>& rows) {
    Expr<T> element;
    for (std::size_t k = 0; k < rows.size(); ++k) element = select(y == k, rows[k], element);
    return element;
  };
  const std::size_t rows = operations<T>({}, {}).size() + sizeof...(Others) + 2;
  return compute({rows, count * count}, [&](const Index& y, const Index& x) {
    const Expr<T> a = X[x / count];
    std::vector<Expr<T>> all = operations<T>(a, X[x % count]);
    all.insert(all.end(), {cast<T>(cast<Others>(a))..., Expr<T>(bench.scalar<T>(values[1])), table[x % count]});
    return row_of(y, all);
  });
}

template <class... Types> void check_every_operation() {
  Workbench bench;
  check_claims(bench,
               {every_operation<Types, bool, I8, std::uint16_t, int, unsigned, I64, U64, float, double>(bench)...});
}

} // namespace

TEST_SUITE_BEGIN("portable");

TEST_CASE("operators: every one on every element type, from buffers, params and constants") {
  check_every_operation<I8, std::int16_t, int, I64>();
  check_every_operation<U8, std::uint16_t, unsigned, U64>();
  check_every_operation<bool, float, double>();
}

TEST_CASE("operators: integers wrap in their own type, and a shift outside the width moves every bit out") {
  const auto left = [](auto a, auto count) { return a << count; };
  const auto right = [](auto a, auto count) { return a >> count; };
  check_formulas({
      pairs<int, int>([](auto a, auto b) { return a + b; }, {highest, -7}, {1, 3}, {lowest, -4}),
      pairs<int, int>([](auto a, auto b) { return -a * b; }, {lowest, 65536, 3}, {1, 65536, 4}, {lowest, 0, -12}),
      pairs<bool, int>([](auto a, auto b) { return a + b > a; }, {highest, 0}, {1, 1}, {false, true}),
      each<U8, U8>([](auto x) { return ~x; }, {0, 15}, {255, 240}),
      each<I8, int>([](auto x) { return cast<I8>(x); }, {128, 257, -129}, {-128, 1, 127}),
      pairs<int, int>(right, {-5, 7, -5}, {32, 32, -1}, {-1, 0, -1}),
      pairs<int, int>(left, {1, 1}, {31, -1}, {lowest, 0}),
      pairs<U8, U8, I64>(left, {1, 1, 1, 1}, {257, -255, 7, I64{1} << 32}, {0, 0, 128, 0}),
      pairs<U64, U64, I8>(right, {8, 8, 8}, {-1, 64, 3}, {0, 0, 1}),
      pairs<I8, I8, U8>(right, {-8, 8, -8}, {129, 129, 1}, {-1, 0, -4}),
      each<U8, U8>([](auto x) { return x << 257; }, {1}, {0}),
  });
}

TEST_CASE("operators: every division has a result") {
  const std::vector a{7, -7, 7, -7, 5, lowest, highest};
  const std::vector b{3, 3, -3, -3, 0, -1, 2};
  check_formulas({
      pairs<int, int>([](auto x, auto y) { return x / y; }, a, b, {2, -2, -2, 2, 0, lowest, (1 << 30) - 1}),
      pairs<int, int>([](auto x, auto y) { return x % y; }, a, b, {1, -1, 1, -1, 0, 0, 1}),
      pairs<int, int>([](auto x, auto y) { return floordiv(x, y); }, a, b, {2, -3, -3, 2, 0, lowest, (1 << 30) - 1}),
      pairs<int, int>([](auto x, auto y) { return floormod(x, y); }, a, b, {1, 2, -2, -1, 0, 0, 1}),
      pairs<int, int>([](auto x, auto y) { return ceildiv(x, y); }, a, b, {3, -2, -2, 3, 0, lowest, 1 << 30}),
      pairs<U8, U8>([](auto x, auto y) { return ceildiv(x, y); }, {255, 255, 0}, {2, 0, 9}, {128, 0, 0}),
  });
}

TEST_CASE("operators: comparisons, logic, and floats that are NaN, infinite or zero") {
  const float nan = not_a_number;
  const auto all_six = [](auto x, auto y) {
    Expr<int> bits;
    for (const auto& holds : {(x < y), x <= y, (x > y), x >= y, x == y, x != y}) bits = bits * 2 + cast<int>(holds);
    return bits;
  };
  check_formulas({
      pairs<int, float>(all_six, {1, 2, 2, nan}, {2, 2, 1, 1}, {0b110001, 0b010110, 0b001101, 0b000001}),
      pairs<bool, U8, int>([](auto x, auto y) { return x > y; }, {200, 0}, {-1, 0}, {true, false}),
      pairs<bool, bool>([](auto x, auto y) { return (x && !y) || (y & (x ^ true)); }, {false, false, true, true},
                        {false, true, false, true}, {false, true, true, false}),
      each<bool, int>([](auto x) { return cast<bool>(x); }, {0, 256}, {false, true}),
      each<float, float>([](auto x) { return clamp(x, 0, 1); }, {nan, -2, 0.5F, 2}, {nan, 0, 0.5F, 1}),
      each<float, float>([](auto x) { return x * 0; }, {infinity, -1}, {nan, -0.F}),
      each<float, float>([](auto x) { return -(x + 0); }, {-0.F, 2}, {-0.F, -2}),
  });
}

TEST_CASE("operators: select, && and || do not read on the side that is not taken") {
  Workbench bench;
  const auto A = bench.input<int>({1, 2, 3, 4});
  const Dim n = bench.size(6);
  const auto digits = compute({n}, [&](auto i) {
    return select(i >= 1 && i < 5, A[i - 1], 0) * 100 + cast<int>(i < 4 && A[i] > 2) * 10 +
           cast<int>(i >= 4 || A[i] < 2);
  });
  check_schedules(bench, digits, {1, 100, 210, 310, 401, 1});
}

TEST_SUITE_END();
