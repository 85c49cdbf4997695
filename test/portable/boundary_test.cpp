// Reading a tensor outside its extents.
#include "support/claims.hpp"
#include "support/thrown.hpp"

#include <utility>

using namespace weft;
using namespace weft::test;

namespace {

template <class View> Tensor<int, 1> window(const View& view, int begin, const Index& count) {
  return compute({count}, [&](auto i) { return view[i + begin]; });
}

} // namespace

TEST_SUITE_BEGIN("portable");

TEST_CASE("boundaries: each pattern holds several periods away, and at any index from data") {
  Workbench bench;
  const auto A = bench.input<int>({1, 2, 3});
  const Dim n = bench.size(17);
  const auto at = bench.input<std::int64_t>({INT64_MIN, INT64_MAX, 1});
  const auto gather = [&](const auto& view) { return compute({3}, [&](auto x) { return view(at[x]); }); };
  const std::pair<Tensor<int, 1>, std::vector<int>> cases[] = {
      {window(repeat_edge(A), -7, n), {1, 1, 1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3, 3, 3}},
      {window(mirror(A), -7, n), {1, 1, 2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1, 2, 3, 3}},
      {window(wrap(A), -7, n), {3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1}},
      {window(constant_exterior(A, 9), -7, n), {9, 9, 9, 9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 9, 9, 9, 9}},
      {gather(repeat_edge(A)), {1, 3, 2}},
      {gather(mirror(A)), {2, 2, 2}},
      {gather(wrap(A)), {2, 2, 2}},
      {gather(constant_exterior(A, bench.scalar(-1))), {-1, -1, 2}},
  };
  const auto [i, outer, lanes] = axes<"i", "outer", "lanes">();
  Claims claims;
  Schedules scalars, vectors;
  for (const auto& [tensor, expected] : cases) {
    claims.emplace_back(tensor, expected);
    scalars.push_back(schedule(tensor, i));
    vectors.push_back(schedule(tensor, i).split(i, outer, lanes, 8).vectorize(lanes));
  }
  check_claims(bench, claims, vectors);
  check_claims(bench, claims);
  if (target().name() == "cpu") check_claims(bench, claims, scalars); // a GPU's automatic schedule has scalar code too
}

TEST_CASE("boundaries: a stencil over a computed tensor, in two dimensions") {
  Workbench bench;
  const auto A = compute({bench.size(5), bench.size(37)}, [](auto y, auto x) { return cast<int>(y * 100 + x); });
  const auto dy = reduce_axis(-1, 2);
  const auto dx = reduce_axis(-1, 2);
  const auto box = [&](const auto& view) {
    return compute(view.shape(), [&](auto y, auto x) { return sum(view[y + dy][x + dx], dy, dx); });
  };
  const std::pair<Tensor<int, 2>, int> corners[] = {
      {box(repeat_edge(A)), 303}, {box(mirror(A)), 303}, {box(wrap(A)), 1611}, {box(constant_exterior(A, 1)), 207}};
  Claims claims;
  for (const auto& [tensor, corner] : corners) {
    CHECK(bench.evaluated(tensor).front() == corner);
    claims.emplace_back(tensor);
  }
  check_claims(bench, claims);
}

TEST_CASE("boundaries: an empty tensor has an exterior but no edge") {
  Workbench bench;
  const auto empty = bench.input<int>(std::vector<int>{});
  CHECK(bench(window(constant_exterior(empty, 4), -1, 3)) == std::vector{4, 4, 4});
  CHECK_ERROR_HAS(bench.compiled(window(repeat_edge(empty), -1, 3)), "'data'");
  CHECK_ERROR_HAS(bench.compiled(window(mirror(empty), -1, 3)), "'data'");
  CHECK_ERROR_HAS(bench.compiled(window(wrap(empty), -1, 3)), "'data'");
  CHECK_ERROR_HAS(constant_exterior(placeholder<std::uint8_t>({1}), -1), "boundary_test.cpp:", "does not fit");
}

TEST_SUITE_END();
