// What a kernel gets when it has no schedule.
#include "support/loops.hpp"
#include "weft/weft.hpp"

#include <doctest/doctest.h>

#include <string>
#include <vector>

namespace weft::test {
namespace {

struct Matrix {
  Dim n{"n"};
  Input<float, 2> a = placeholder<float>({n, n}, "A");
};

TEST_CASE_FIXTURE(Matrix, "element-wise stages are inlined, vectorized and threaded") {
  const auto b = compute(a.shape(), [&](auto... i) { return a(i...) * a(i...) + 1; });
  const auto c = compute(a.shape(), [&](auto... i) { return sqrt(b(i...)) - 2; });
  const auto d = compute(a.shape(), [&](auto... i) { return b(i...) / c(i...); });
  const std::string loops = build(Cpu{}, args(a, d)).loops();
  CHECK(occurrences(loops, "allocate") == 0);
  CHECK(occurrences(loops, "ramp<") > 0);
  CHECK(occurrences(loops, "launch") == 1);
  CHECK(occurrences(build(Cpu{.threads = 1}, args(a, d)).loops(), "launch") == 0);
}

TEST_CASE_FIXTURE(Matrix, "a costly stage that is read many times is stored") {
  const auto b = compute(a.shape(), [&](auto y, auto x) { return sqrt(a(y, x)) / 3; }, "B");
  const auto c = compute({n, n - 1}, [&](auto y, auto x) { return b(y, x) + b(y, x + 1); });
  CHECK(occurrences(build(Cpu{}, args(a, c)).loops(), "allocate B") == 1);
}

TEST_CASE_FIXTURE(Matrix, "a transposition runs in strips") {
  const auto kernel = build(Cpu{}, args(a, compute({n, n}, [&](auto y, auto x) { return a(x, y); }, "T")));
  CHECK(occurrences(kernel.loops(), "for T.i0i") > 0);
  Array<float, 2> input({19, 19});
  Array<float, 2> output({19, 19});
  input(2, 18) = 7;
  kernel(input, output);
  CHECK(output(18, 2) == 7);
  CHECK(output(2, 18) == 0);
}

TEST_CASE("a strict sum keeps its order") {
  const auto a = placeholder<float>({128}, "A");
  const auto k = reduce_axis(128);
  const auto total = compute({}, [&] { return sum(a[k], k); });
  std::vector<float> terms(128, 1.f);
  terms[0] = 0x1p24f; // adding 1 to this changes nothing
  std::vector<float> result(1);
  build(Cpu{}, args(a, total), Options{.math = Math::strict})(terms, result);
  CHECK(result[0] == 0x1p24f);
  build(Cpu{}, args(a, total))(terms, result);
  CHECK(result[0] > 0x1p24f);
}

TEST_CASE("a long chain of stencils builds") {
  const Dim n{"n"};
  const auto a = placeholder<unsigned>({n}, "A");
  Tensor<unsigned, 1> stage = a;
  for (int k = 1; k <= 30; ++k) stage = compute({n - k}, [&](auto i) { return stage[i] + stage[i + 1]; });
  std::vector<unsigned> result(2);
  build(Cpu{}, args(a, stage))(std::vector<unsigned>(32, 1), result);
  CHECK(result == std::vector<unsigned>(2, 1U << 30));
}

} // namespace
} // namespace weft::test
