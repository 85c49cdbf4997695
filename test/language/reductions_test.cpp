// Reductions that make up a whole stage.
#include "support/thrown.hpp"
#include "support/workbench.hpp"

#include <tuple>

using namespace weft;
using namespace weft::test;

namespace {

/// `reduce(row, k)` for each row of a matrix.
template <class T, class Reduce> auto by_rows(std::int64_t rows, const std::vector<T>& data, const Reduce& reduce) {
  Workbench bench;
  const auto A = bench.input<T>({rows, static_cast<std::int64_t>(data.size()) / rows}, data);
  const auto k = reduce_axis(A.shape()[1]);
  return bench(compute({rows}, [&](auto i) { return reduce(A(i, k), k); }));
}

constexpr auto sum_of = [](auto e, auto k) { return sum(e, k); };
constexpr auto product_of = [](auto e, auto k) { return product(e, k); };
constexpr auto min_of = [](auto e, auto k) { return reduce_min(e, k); };
constexpr auto max_of = [](auto e, auto k) { return reduce_max(e, k); };
constexpr auto any_of = [](auto e, auto k) { return any(e, k); };
constexpr auto all_of = [](auto e, auto k) { return all(e, k); };
constexpr auto argmin_of = [](auto e, auto k) { return argmin(e, k); };
constexpr auto argmax_of = [](auto e, auto k) { return argmax(e, k); };

} // namespace

TEST_CASE("reductions: the built-in ones") {
  const std::vector data{2, -3, 4, -1, -5, -1};
  CHECK(by_rows(2, data, sum_of) == std::vector{3, -7});
  CHECK(by_rows(2, data, product_of) == std::vector{-24, -5});
  CHECK(by_rows(2, data, min_of) == std::vector{-3, -5});
  CHECK(by_rows(2, data, max_of) == std::vector{4, -1});
  CHECK(by_rows(2, data, argmin_of) == Indices{1, 1});
  CHECK(by_rows(2, data, argmax_of) == Indices{2, 0});
  const std::vector flags{false, false, true, false, true, true};
  CHECK(by_rows(3, flags, any_of) == std::vector{false, true, true});
  CHECK(by_rows(3, flags, all_of) == std::vector{false, false, true});
}

TEST_CASE("reductions: an accumulator widens each term") {
  const auto wide_sum = [](auto e, auto k) { return sum<int>(e, k); };
  CHECK(by_rows<std::uint8_t>(1, {200, 200, 200}, wide_sum) == std::vector{600});
  CHECK(by_rows<bool>(1, {true, false, true}, wide_sum) == std::vector{2});
  CHECK(by_rows<float>(1, {0x1p24F, 1, 1}, [](auto e, auto k) { return sum<double>(e, k); }) ==
        std::vector{0x1p24 + 2});
  CHECK(by_rows<std::int8_t>(1, {100, -100}, [](auto e, auto k) { return product<int>(e, k); }) == std::vector{-10000});
}

TEST_CASE("reductions: an empty range gives the identity, and no axes give the operand") {
  CHECK(by_rows<float>(1, {}, sum_of) == std::vector{0.F});
  CHECK(by_rows<float>(1, {}, product_of) == std::vector{1.F});
  CHECK(by_rows<float>(1, {}, min_of) == std::vector{infinity});
  CHECK(by_rows<float>(1, {}, max_of) == std::vector{-infinity});
  CHECK(by_rows<std::int8_t>(1, {}, max_of) == std::vector<std::int8_t>{-128});
  CHECK(by_rows<std::uint64_t>(1, {}, min_of) == std::vector<std::uint64_t>{UINT64_MAX});
  CHECK(by_rows<bool>(1, {}, any_of) == std::vector{false});
  CHECK(by_rows<bool>(1, {}, all_of) == std::vector{true});
  CHECK(by_rows<int>(1, {}, argmin_of) == Indices{-1});
  Workbench bench;
  const auto backwards = reduce_axis(5, 2);
  CHECK(bench(compute({}, [&] { return argmax(backwards, backwards); })) == Indices{4});
  CHECK(bench(compute({2}, [](auto i) { return sum(i + 5); })) == Indices{5, 6});
}

TEST_CASE("reductions: NaN wins in any position, and ties go to the first index") {
  const float nan = not_a_number;
  const std::vector<float> data{nan, 1,         3,         1,         nan,      nan,      3,       1,
                                nan, -infinity, -infinity, -infinity, infinity, infinity, infinity};
  CHECK(exactly(by_rows(5, data, max_of)) == exactly<float>({nan, nan, nan, -infinity, infinity}));
  CHECK(exactly(by_rows(5, data, min_of)) == exactly<float>({nan, nan, nan, -infinity, infinity}));
  CHECK(by_rows(5, data, argmax_of) == Indices{0, 1, 2, 0, 0});
  CHECK(by_rows(5, data, argmin_of) == Indices{0, 1, 2, 0, 0});
  CHECK(by_rows<std::uint8_t>(1, {0, 0}, argmax_of) == Indices{0});
}

TEST_CASE("reductions: argmax gives the first index when its loop is reordered or vectorized") {
  for (const float extreme : {9.F, not_a_number}) {
    Workbench bench;
    std::vector<float> data(45, 1);
    data[14] = data[17] = data[40] = extreme;
    const auto A = bench.input(data);
    const auto r = reduce_axis(-5, 40);
    const auto found = compute({}, [&] { return argmax(A[r + 5], r); });
    const auto [k, outer, inner] = axes<"k", "outer", "inner">();
    const auto split = schedule(found, k).split(k, outer, inner, 8);
    CHECK(bench(found) == Indices{9});
    CHECK(bench.compiled(found, split.reorder(inner, outer)) == Indices{9});
    CHECK(bench.compiled(found, split.vectorize(inner)) == Indices{9});
  }
}

TEST_CASE("reductions: argmin over several axes gives a tuple") {
  Workbench bench;
  const auto A = bench.input<int>({3, 3}, {5, 4, 0, 3, 1, 1, 0, 1, 2});
  const auto y = reduce_axis(3);
  const auto x = reduce_axis(3);
  const auto [row, column] = compute({}, [&] { return argmin(A(y, x), y, x); });
  CHECK(bench(row) == Indices{0});
  CHECK(bench(column) == Indices{2});
  const auto lower = reduce_axis(1, 3);
  const auto upper = reduce_axis(lower, 3);
  CHECK(bench(compute({}, [&] {
          const auto [j, i] = argmin(A(lower, upper), lower, upper);
          return j * 10 + i;
        })) == Indices{11});
}

TEST_CASE("reductions: bounds may be negative, depend on an index, or come from a tensor") {
  Workbench bench;
  const auto A = bench.input<int>({1, 2, 4, 8, 16});
  const auto starts = bench.input<std::uint8_t>({0, 2, 2, 5});
  const auto tap = reduce_axis(-1, 2);
  CHECK(bench(compute({3}, [&](auto i) { return sum(A[i + 1 + tap], tap); })) == std::vector{7, 14, 28});
  CHECK(bench(compute(A.shape(), [&](auto i) {
          const auto k = reduce_axis(i + 1);
          return sum(A[k], k);
        })) == std::vector{1, 3, 7, 15, 31});
  CHECK(bench(compute({3}, [&](auto i) {
          const auto k = reduce_axis(starts[i], starts[i + 1]);
          return sum(A[k], k);
        })) == std::vector{3, 0, 28});
  const auto outer = reduce_axis(4);
  const auto inner = reduce_axis(outer);
  CHECK(bench(compute({}, [&] { return sum(1, outer, inner); })) == std::vector{6});
}

TEST_CASE("reductions: a user's reducer meets its elements in order") {
  const auto digits = reducer(0, [](auto so_far, auto next) { return so_far * 10 + next; });
  CHECK(by_rows<std::uint8_t>(2, {1, 2, 3, 9, 0, 8}, digits) == std::vector{123, 908});
  const auto hash = reducer(7U, [](Expr<unsigned> so_far, Expr<unsigned> next) { return so_far * 31 + next; });
  const std::vector<unsigned> many = repeated<unsigned>({3, 1, 4, 1, 5});
  unsigned expected = 7;
  for (const unsigned next : many) expected = expected * 31 + next;
  CHECK(by_rows(1, many, hash) == std::vector{expected});
}

TEST_CASE("reductions: a user's reducer over tuples is one stage") {
  Workbench bench;
  const auto A = bench.input<float>({2, 3}, {1, 5, 3, -2, -4, -6});
  const auto k = reduce_axis(3);
  const auto span = reducer(std::tuple{infinity, -infinity, 0}, [](const auto& a, const auto& b) {
    const auto [low, high, count] = a;
    return std::tuple{min(low, std::get<0>(b)), max(high, std::get<1>(b)), count + std::get<2>(b)};
  });
  const auto [count, low] = compute({2}, [&](auto i) {
    const auto members = span(std::tuple{A(i, k), A(i, k), 1}, k);
    return std::tuple{std::get<2>(members), std::get<0>(members)};
  });
  CHECK(detail::handle_of(low).stage->definition.reduction.has_value());
  CHECK(bench(count) == std::vector{3, 3});
  CHECK(bench(low) == std::vector{1.F, -6.F});
}

TEST_CASE("reductions: misused axes throw") {
  const auto k = reduce_axis(3, "row");
  const auto j = reduce_axis(k, "column");
  CHECK_ERROR_HAS(compute({2}, [&](auto i) { return i + k; }, "C"), "reductions_test.cpp:", "'C' uses 'row'");
  CHECK_ERROR_HAS(compute({}, [&] { return sum(j, j); }), "uses 'row'");
  CHECK_ERROR_HAS(compute({}, [&] { return sum(k, k) + k; }), "uses 'row'");
  CHECK_ERROR_HAS(compute({}, [&] { return sum(k, k, k); }), "reductions_test.cpp:", "lists the axis 'row' twice");
  CHECK_ERROR_HAS(compute({}, [&] { return sum(j, j, k); }), "'column'", "List that axis first");
  const auto leaky = reducer(Index(), [&](auto a, auto b) { return a + b * k; });
  CHECK_ERROR_HAS(compute({}, [&] { return leaky(k, k); }), "uses 'row'");
}
