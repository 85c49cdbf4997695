// The built-in intrinsics on the CPU, and users' rules for them.
#include "support/thrown.hpp"
#include "support/workbench.hpp"

#include <cmath>

using namespace weft;
using namespace weft::test;

namespace {

constexpr auto all_counts = [](auto x) { return clz(x) * 10000 + ctz(x) * 100 + popcount(x); };

Expr<float> halve(const Expr<float>& x) { return x / 2; }

} // namespace

TEST_CASE_TEMPLATE("intrinsics: bit counts follow the operand's width", T, std::int8_t, std::int16_t, std::int32_t,
                   std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t) {
  constexpr int width = sizeof(T) * 8;
  const auto top = static_cast<T>(std::uint64_t{1} << (width - 1));
  check_each<int, T>(all_counts, {0, 1, 44, static_cast<T>(-1), top},
                     {width * 10100, (width - 1) * 10000 + 1, (width - 6) * 10000 + 203, width, (width - 1) * 100 + 1});
}

TEST_CASE("intrinsics: clz sees all 64 bits, of an index too") {
  const std::int64_t one = 1;
  check_each<int, std::int64_t>([](auto x) { return clz(x); }, {1, (one << 32) - 1, one << 32, one << 40, -1},
                                {63, 32, 31, 23, 0});
  Workbench bench;
  check_schedules(bench, compute({6}, [](auto i) { return clz(i); }), {64, 63, 62, 62, 61, 61});
}

TEST_CASE("intrinsics: sqrt is correctly rounded") {
  const auto root = [](auto x) { return sqrt(x); };
  check_each<float, float>(root, {4, 2, -0.F, -1, infinity}, {2, 0x1.6a09e6p0F, -0.F, not_a_number, infinity});
  check_each<double, double>(root, {2, 0x1p-1074}, {0x1.6a09e667f3bcdp0, 0x1p-537});
}

TEST_CASE("rules: a rule replaces the operation only for the type that it takes") {
  Workbench bench;
  const auto A = bench.input<float>({16});
  const auto both = compute({1}, [&](auto i) { return sqrt(A[i]) * 100 + sqrt(cast<double>(A[i])); });
  CHECK(bench.compiled(both) == std::vector{404.0});
  CHECK(bench.compiled(both, rule(op::sqrt, [](Expr<float> x) { return x + 1; })) == std::vector{1704.0});
  CHECK(bench.compiled(both, rule(op::sqrt, [](Expr<double> x) { return x + 1; })) == std::vector{417.0});
  CHECK(bench.compiled(both, rule(op::sqrt, [](auto x) { return x + 1; })) == std::vector{1717.0});
  CHECK(bench.compiled(both, rule(op::sqrt, halve)) == std::vector{804.0});
  CHECK(bench.compiled(both, Rules()) == std::vector{404.0});
}

TEST_CASE("rules: the last one wins, may use the built-in operation, and applies to literals") {
  Workbench bench;
  const auto counts = compute({}, [] { return clz(Expr<std::uint8_t>(1)) * 100 + ctz(Expr<int>(8)); });
  const Rules first = rule(op::clz, [](auto) { return Expr<int>(1); });
  const Rules wrapping = rule(op::clz, [offset = 2]<class T>(const Expr<T>& x) { return clz(x) + offset; });
  CHECK(bench.compiled(counts, first, wrapping) == std::vector{903});
  CHECK(bench.compiled(counts, wrapping, first) == std::vector{103});
  CHECK(bench.compiled(counts) == std::vector{703});
}

TEST_CASE("rules: a rule reaches inner reductions, and may read a table") {
  Workbench bench;
  const auto A = bench.input<std::uint8_t>({1, 2, 3});
  const auto k = reduce_axis(3);
  const auto total = compute({}, [&] { return sum(popcount(A[k]), k) + 1; });
  const auto table = constant({0, 10, 100, 1000});
  CHECK(bench.compiled(total, rule(op::popcount, [=](Expr<std::uint8_t> x) { return table[x & 3]; })) ==
        std::vector{1111});
  CHECK_ERROR_HAS(bench.compiled(total, rule(op::popcount, [=](auto) { return sum(table[k], k); })),
                  "the rule for 'popcount' has a reduction");
  CHECK_ERROR_HAS(bench.compiled(total, rule(op::popcount, [=](auto) { return table[k]; })), "uses the index 'k'");
}
