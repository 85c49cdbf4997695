// Reductions that make up a whole stage.
#include "support/claims.hpp"
#include "support/thrown.hpp"

#include <tuple>

using namespace weft;
using namespace weft::test;

namespace {

/// `reduce(row, k)` for each row of a matrix.
template <class T, class Reduce>
auto by_rows(Workbench& bench, std::int64_t rows, const std::vector<T>& data, const Reduce& reduce) {
  const auto A = bench.input<T>({rows, static_cast<std::int64_t>(data.size()) / rows}, data);
  const auto k = reduce_axis(A.shape()[1]);
  return compute({rows}, [&](auto i) { return reduce(A(i, k), k); });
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

TEST_SUITE_BEGIN("portable");

TEST_CASE("reductions: the built-in ones") {
  Workbench bench;
  const std::vector data{2, -3, 4, -1, -5, -1};
  Claims claims;
  claims.push_back({by_rows(bench, 2, data, sum_of), {3, -7}});
  claims.push_back({by_rows(bench, 2, data, product_of), {-24, -5}});
  claims.push_back({by_rows(bench, 2, data, min_of), {-3, -5}});
  claims.push_back({by_rows(bench, 2, data, max_of), {4, -1}});
  claims.push_back({by_rows(bench, 2, data, argmin_of), {1, 1}});
  claims.push_back({by_rows(bench, 2, data, argmax_of), {2, 0}});
  const std::vector flags{false, false, true, false, true, true};
  claims.push_back({by_rows(bench, 3, flags, any_of), {false, true, true}});
  claims.push_back({by_rows(bench, 3, flags, all_of), {false, false, true}});
  check_claims(bench, claims);
}

TEST_CASE("reductions: an accumulator widens each term") {
  Workbench bench;
  const auto wide_sum = [](auto e, auto k) { return sum<int>(e, k); };
  Claims claims;
  claims.push_back({by_rows<std::uint8_t>(bench, 1, {200, 200, 200}, wide_sum), {600}});
  claims.push_back({by_rows<bool>(bench, 1, {true, false, true}, wide_sum), {2}});
  claims.push_back(
      {by_rows<float>(bench, 1, {0x1p24F, 1, 1}, [](auto e, auto k) { return sum<double>(e, k); }), {0x1p24 + 2}});
  claims.push_back(
      {by_rows<std::int8_t>(bench, 1, {100, -100}, [](auto e, auto k) { return product<int>(e, k); }), {-10000}});
  check_claims(bench, claims);
}

TEST_CASE("reductions: an empty range gives the identity, and no axes give the operand") {
  Workbench bench;
  Claims claims;
  claims.push_back({by_rows<float>(bench, 1, {}, sum_of), {0.F}});
  claims.push_back({by_rows<float>(bench, 1, {}, product_of), {1.F}});
  claims.push_back({by_rows<float>(bench, 1, {}, min_of), {infinity}});
  claims.push_back({by_rows<float>(bench, 1, {}, max_of), {-infinity}});
  claims.push_back({by_rows<std::int8_t>(bench, 1, {}, max_of), {-128}});
  claims.push_back({by_rows<std::uint64_t>(bench, 1, {}, min_of), {UINT64_MAX}});
  claims.push_back({by_rows<bool>(bench, 1, {}, any_of), {false}});
  claims.push_back({by_rows<bool>(bench, 1, {}, all_of), {true}});
  claims.push_back({by_rows<int>(bench, 1, {}, argmin_of), {-1}});
  const auto backwards = reduce_axis(5, 2);
  claims.push_back({compute({}, [&] { return argmax(backwards, backwards); }), {4}});
  claims.push_back({compute({2}, [](auto i) { return sum(i + 5); }), {5, 6}});
  check_claims(bench, claims);
}

TEST_CASE("reductions: NaN wins in any position, and ties go to the first index") {
  Workbench bench;
  const float nan = not_a_number;
  const std::vector<float> data{nan, 1,         3,         1,         nan,      nan,      3,       1,
                                nan, -infinity, -infinity, -infinity, infinity, infinity, infinity};
  Claims claims;
  claims.push_back({by_rows(bench, 5, data, max_of), {nan, nan, nan, -infinity, infinity}});
  claims.push_back({by_rows(bench, 5, data, min_of), {nan, nan, nan, -infinity, infinity}});
  claims.push_back({by_rows(bench, 5, data, argmax_of), {0, 1, 2, 0, 0}});
  claims.push_back({by_rows(bench, 5, data, argmin_of), {0, 1, 2, 0, 0}});
  claims.push_back({by_rows<std::uint8_t>(bench, 1, {0, 0}, argmax_of), {0}});
  check_claims(bench, claims);
}

TEST_CASE("reductions: argmax gives the first index when its loop is reordered or vectorized") {
  Workbench bench;
  std::vector<float> data(90, 1);
  data[14] = data[17] = data[40] = 9;
  data[45 + 14] = data[45 + 17] = data[45 + 40] = not_a_number;
  const auto A = bench.input<float>({2, 45}, data);
  const auto r = reduce_axis(-5, 40);
  const auto search = [&] { return compute({2}, [&](auto y) { return argmax(A(y, r + 5), r); }); };
  const auto automatic = search(), reordered = search(), vectorized = search();
  const auto [i, k, outer, inner] = axes<"i", "k", "outer", "inner">();
  check_claims(bench, {{automatic, {9, 9}}, {reordered, {9, 9}}, {vectorized, {9, 9}}},
               {schedule(reordered, i, k).split(k, outer, inner, 8).reorder(inner, outer),
                schedule(vectorized, i, k).split(k, outer, inner, 8).vectorize(inner)});
}

TEST_CASE("reductions: argmin over several axes gives a tuple") {
  Workbench bench;
  const auto A = bench.input<int>({3, 3}, {5, 4, 0, 3, 1, 1, 0, 1, 2});
  const auto y = reduce_axis(3);
  const auto x = reduce_axis(3);
  const auto [row, column] = compute({}, [&] { return argmin(A(y, x), y, x); });
  Claims claims;
  claims.push_back({row, {0}});
  claims.push_back({column, {2}});
  const auto lower = reduce_axis(1, 3);
  const auto upper = reduce_axis(lower, 3);
  claims.push_back({compute({},
                            [&] {
                              const auto [j, i] = argmin(A(lower, upper), lower, upper);
                              return j * 10 + i;
                            }),
                    {11}});
  check_claims(bench, claims);
}

TEST_CASE("reductions: bounds may be negative, depend on an index, or come from a tensor") {
  Workbench bench;
  const auto A = bench.input<int>({1, 2, 4, 8, 16});
  const auto starts = bench.input<std::uint8_t>({0, 2, 2, 5});
  const auto tap = reduce_axis(-1, 2);
  Claims claims;
  claims.push_back({compute({3}, [&](auto i) { return sum(A[i + 1 + tap], tap); }), {7, 14, 28}});
  claims.push_back({compute(A.shape(),
                            [&](auto i) {
                              const auto k = reduce_axis(i + 1);
                              return sum(A[k], k);
                            }),
                    {1, 3, 7, 15, 31}});
  claims.push_back({compute({3},
                            [&](auto i) {
                              const auto k = reduce_axis(starts[i], starts[i + 1]);
                              return sum(A[k], k);
                            }),
                    {3, 0, 28}});
  const auto outer = reduce_axis(4);
  const auto inner = reduce_axis(outer);
  claims.push_back({compute({}, [&] { return sum(1, outer, inner); }), {6}});
  check_claims(bench, claims);
}

TEST_CASE("reductions: a user's reducer meets its elements in order") {
  Workbench bench;
  const auto digits = reducer(0, [](auto so_far, auto next) { return so_far * 10 + next; });
  Claims claims;
  claims.push_back({by_rows<std::uint8_t>(bench, 2, {1, 2, 3, 9, 0, 8}, digits), {123, 908}});
  const auto hash = reducer(7U, [](Expr<unsigned> so_far, Expr<unsigned> next) { return so_far * 31 + next; });
  const std::vector<unsigned> many = repeated<unsigned>({3, 1, 4, 1, 5});
  unsigned expected = 7;
  for (const unsigned next : many) expected = expected * 31 + next;
  claims.push_back({by_rows(bench, 1, many, hash), {expected}});
  check_claims(bench, claims);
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
  Claims claims;
  claims.push_back({count, {3, 3}});
  claims.push_back({low, {1.F, -6.F}});
  check_claims(bench, claims);
}

TEST_CASE("reductions: only Math::strict keeps the order of a sum") {
  std::vector<float> terms(4096, 1);
  terms[0] = 0x1p24F; // which swallows each 1 that is added to it
  Workbench bench;
  const auto A = bench.input(terms);
  const auto k = reduce_axis(A.shape()[0]);
  const auto total = compute({}, [&] { return sum(A[k], k); });
  CHECK(bench.compiled(total, Options{.math = Math::strict})[0] == 0x1p24F);
  CHECK(bench.compiled(total, Options{.math = Math::precise})[0] > 0x1p24F);
  CHECK(bench.compiled(total, Options{.math = Math::fast})[0] > 0x1p24F);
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

TEST_SUITE_END();
