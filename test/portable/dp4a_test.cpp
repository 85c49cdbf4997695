// dp4a, on every pair of bytes, and in the reductions that it is for.
#include "support/loops.hpp"
#include "support/target.hpp"
#include "support/workbench.hpp"
#include "weft/intrinsics/packed_dp4a.hpp"

namespace weft::test {
namespace {

TEST_SUITE_BEGIN("portable");

template <class T> std::uint32_t dot(const Vec<T, 4>& a, const Vec<T, 4>& b, std::uint32_t total) {
  for (int lane = 0; lane < 4; ++lane) total += static_cast<std::uint32_t>(a[lane] * b[lane]);
  return total;
}

template <class T> Vec<T, 4> bytes(int a, int b, int c, int d) { return {T(a), T(b), T(c), T(d)}; }

TEST_CASE_TEMPLATE("heavy: dp4a: every pair of bytes in every lane, with totals that wrap", T, std::int8_t,
                   std::uint8_t) {
  using Total = detail::Dp4a::Total<Vec<T, 4>>;
  std::vector<Vec<T, 4>> a, b;
  std::vector<Total> expected;
  constexpr Total start = std::numeric_limits<Total>::max() - 1'000;
  for (int n = 0; n < 65'536 + 3; ++n) {
    // Equal neighbours are what an instruction that saturates gets wrong.
    a.push_back(bytes<T>(n, n, n * 3 + 1, ~n));
    b.push_back(bytes<T>(n >> 8, n >> 8, (n >> 8) * 5, n >> 8));
    expected.push_back(static_cast<Total>(dot(a.back(), b.back(), start)));
  }
  Workbench bench(target());
  const auto A = bench.input(a), B = bench.input(b);
  const auto C = compute(A.shape(), [&](Index i) { return dp4a(A[i], B[i], start); });
  const auto portable =
      rule(op::dp4a, [](const Expr<Vec<T, 4>>& x, const Expr<Vec<T, 4>>& y, const Expr<Total>& total) {
        using detail::value_of;
        return detail::as_expr<Total>(
            detail::portable_dp4a({value_of(bit_cast<Total>(x)), value_of(bit_cast<Total>(y)), value_of(total)}));
      });
  const auto [i, io, ii] = axes<"i", "io", "ii">();
  CHECK((bench.compiled(C) == expected));
  CHECK((bench.compiled(C, portable) == expected));
  for (const int lanes : {1, 3, 21})
    CHECK((bench.compiled(C, schedule(C, i).split(i, io, ii, lanes).vectorize(ii)) == expected));
}

TEST_CASE("dp4a: a product of matrices, and a user's rule") {
  using Bytes = Vec<std::int8_t, 4>;
  constexpr std::int64_t rows = 7, depth = 37, columns = 19;
  std::vector<Bytes> a, b;
  for (int n = 0; n < rows * depth; ++n) a.push_back(bytes<std::int8_t>(n, n * 7, -n, 128));
  for (int n = 0; n < depth * columns; ++n) b.push_back(bytes<std::int8_t>(n * 3, 127, n * n, n));
  Workbench bench(target());
  const auto A = bench.input({rows, depth}, a);
  const auto B = bench.input({depth, columns}, b);
  const auto k = reduce_axis(A.shape()[1]);
  const auto C =
      compute({A.shape()[0], B.shape()[1]}, [&](Index y, Index x) { return sum(dp4a(A(y, k), B(k, x), 0), k); });
  std::uint32_t first = 0;
  for (std::size_t step = 0; step < depth; ++step) first = dot(a[step], b[step * columns], first);
  CHECK(bench(C)[0] == static_cast<std::int32_t>(first));

  std::string fused;
  const Options watch{.after_pass = [&](std::string_view pass, const std::string& loops) {
    if (pass == "fuse_dot_products") fused = loops;
  }};
  bench.compiled(C, watch);
  const std::string update = line_with(fused, "dp4a(");
  const std::size_t start = update.find_first_not_of(' ');
  CHECK_MESSAGE(update.ends_with(", " + update.substr(start, update.find(" = ") - start) + ")"), update);
  CHECK(occurrences(fused, "+ dp4a(") == 0);

  const auto last_lane = rule(op::dp4a, [](auto x, auto, auto total) { return total + x[3]; });
  CHECK(bench.compiled(C, last_lane)[0] == -128 * depth);
}

TEST_SUITE_END();

} // namespace
} // namespace weft::test
