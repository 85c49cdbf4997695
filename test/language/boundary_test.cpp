// Reading a tensor outside its extents.
#include "support/thrown.hpp"
#include "support/workbench.hpp"

using namespace weft;
using namespace weft::test;

namespace {

template <class View> Tensor<int, 1> window(const View& view, int begin, const Index& count) {
  return compute({count}, [&](auto i) { return view[i + begin]; });
}

} // namespace

TEST_CASE("boundaries: each pattern holds several periods away") {
  Workbench bench;
  const auto A = bench.input<int>({1, 2, 3});
  const Dim n = bench.size(17);
  check_schedules(bench, window(repeat_edge(A), -7, n), {1, 1, 1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3, 3, 3});
  check_schedules(bench, window(mirror(A), -7, n), {1, 1, 2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1, 2, 3, 3});
  check_schedules(bench, window(wrap(A), -7, n), {3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1});
  check_schedules(bench, window(constant_exterior(A, 9), -7, n), {9, 9, 9, 9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 9, 9, 9, 9});
}

TEST_CASE("boundaries: any index from data is safe") {
  Workbench bench;
  const auto A = bench.input<int>({1, 2, 3});
  const auto at = bench.input<std::int64_t>({INT64_MIN, INT64_MAX, 1});
  const auto gather = [&](const auto& view) { return compute({3}, [&](auto i) { return view(at[i]); }); };
  check_schedules(bench, gather(repeat_edge(A)), {1, 3, 2});
  check_schedules(bench, gather(mirror(A)), {2, 2, 2});
  check_schedules(bench, gather(wrap(A)), {2, 2, 2});
  check_schedules(bench, gather(constant_exterior(A, bench.scalar(-1))), {-1, -1, 2});
}

TEST_CASE("boundaries: a stencil over a computed tensor, in two dimensions") {
  Workbench bench;
  const auto A = compute({bench.size(5), bench.size(37)}, [](auto y, auto x) { return cast<int>(y * 100 + x); });
  const auto dy = reduce_axis(-1, 2);
  const auto dx = reduce_axis(-1, 2);
  const auto corner = [&](const auto& view) {
    return bench(compute(view.shape(), [&](auto y, auto x) { return sum(view[y + dy][x + dx], dy, dx); })).front();
  };
  CHECK(corner(repeat_edge(A)) == 303);
  CHECK(corner(mirror(A)) == 303);
  CHECK(corner(wrap(A)) == 1611);
  CHECK(corner(constant_exterior(A, 1)) == 207);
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
