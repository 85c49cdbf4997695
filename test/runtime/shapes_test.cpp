// How a call finds its dims, and which shapes it rejects.
#include "weft/cpu.hpp"
#include "weft/weft.hpp"

#include "support/thrown.hpp"

#include <array>
#include <cstdint>
#include <string>
#include <vector>

using namespace weft;

namespace {

using Ints = std::vector<int>;
using One = std::array<std::int64_t, 1>;

Tensor<int, 1> filled(const Index& extent, const Index& value) {
  return compute({extent}, [&](auto) { return cast<int>(value); }, "B");
}

} // namespace

TEST_CASE("a dim is solved from an extent a * d + b") {
  Dim n{"n"};
  const auto solve = [&](const Index& extent, std::size_t given) {
    Ints b(1);
    build(Cpu{}, args(placeholder<int>({extent}, "A"), filled(1, n)))(Ints(given), b);
    return b[0];
  };
  CHECK(solve(n + 2, 7) == 5);
  CHECK(solve(n - 2, 7) == 9);
  CHECK(solve(2 * n + 1, 7) == 3);
  CHECK(solve((n + 1) * 3 + n, 7) == 1);
  CHECK(solve(20 - n, 7) == 13);
  CHECK_ERROR_HAS(solve(2 * n + 1, 8), "'A'", "{8}", "= 7", "n = 3");
  CHECK_ERROR_HAS(solve(n + 2, 1), "'n' is -1", "'A'", "negative");
  CHECK_ERROR_HAS(solve(n * n, 4), "shapes_test.cpp:", "cannot solve for 'n'", "List it in args");
  CHECK_ERROR_HAS(solve(n / 2, 4), "cannot solve for 'n'");
  CHECK_ERROR_HAS(solve(4, 4), "cannot solve for 'n'");
}

TEST_CASE("a dim may follow from scalars and from dims of later arguments") {
  Dim n{"n"};
  Dim taps{"taps"};
  auto pad = param<int>("pad");
  auto A = placeholder<int>({n + taps - 1 + 2 * pad}, "A");
  auto W = placeholder<int>({taps}, "W");
  const auto kernel = build(Cpu{}, args(A, W, pad, filled(n, n * 100 + taps)));
  Ints b(4);
  kernel(Ints(10), Ints(3), 2, b);
  CHECK(b == Ints(4, 403));
  CHECK(std::get<0>(kernel.output_shapes(Ints(10), Ints(3), -1)) == One{10});
  CHECK_ERROR_HAS(kernel.output_shapes(Ints(10), Ints(3)), "'pad'", "scalars too");
}

TEST_CASE("a dim may come from an output, or from args") {
  Dim n{"n"};
  Ints b(4);
  const auto from_output = build(Cpu{}, args(filled(n + 1, n)));
  from_output(b);
  CHECK(b == Ints(4, 3));
  CHECK_ERROR_HAS(from_output.output_shapes(), "'n'", "output 'B'");

  const auto listed = build(Cpu{}, args(n, filled(n * n, n)));
  listed(2, b);
  CHECK(b == Ints(4, 2));
  CHECK_ERROR_HAS(listed(3, b), "'B'", "{4}", "n * n = 9", "n = 3");
  CHECK_ERROR_HAS(listed(-2, b), "'n' is -2", "negative");
  CHECK_ERROR_HAS(listed(1LL << 47, b), "'n'", "2^47");
  CHECK(b == Ints(4, 2));
}

TEST_CASE("a parameter must be listed") {
  auto forgotten = param<std::int64_t>("forgotten");
  CHECK_ERROR_HAS(build(Cpu{}, args(filled(1, forgotten))), "shapes_test.cpp:", "'forgotten'", "args");
  CHECK_ERROR_HAS(build(Cpu{}, args(filled(forgotten, 1))), "shapes_test.cpp:", "'forgotten'", "args");
}

TEST_CASE("a wrong extent names the kernel, its line, the argument and the numbers") {
  Dim m{"m"};
  Dim n{"n"};
  auto A = placeholder<int>({m, n}, "A");
  auto B = compute({n, m}, [&](auto i, auto j) { return A(j, i); }, "B");
  const std::string line = std::to_string(__LINE__ + 1);
  const auto kernel = build(Cpu{}, args(B, A), Options{.name = "transpose"});
  const Ints a(6, 1);
  Ints b(6, -1);
  CHECK(test::thrown_by([&] { kernel(view(b.data(), {2, 3}), view(a.data(), {2, 3})); }) ==
        "shapes_test.cpp:" + line +
            ": cannot call 'transpose': output 'B' (argument 1) has shape {2, 3}, but "
            "extent 0 must be n, where n = 3 from input 'A' (argument 2).");
  CHECK_ERROR_HAS(kernel(view(b.data(), {-3, 2}), view(a.data(), {2, -3})), "{-3, 2}", "negative");
  CHECK_ERROR_HAS(kernel(view(b.data(), {1LL << 32, 1LL << 32}), view(a.data(), {1LL << 32, 1LL << 32})), "2^47");
  CHECK(b == Ints(6, -1));
}

TEST_CASE("output_shapes says what to allocate") {
  Dim m{"m"};
  Dim n{"n"};
  auto A = placeholder<int>({m, n}, "A");
  auto gain = param<int>("gain");
  auto half = compute({ceildiv(m, 2), n - 1}, [&](auto i, auto j) { return A(2 * i, j + 1) * gain; }, "half");
  auto count = compute({}, [&] { return m * n; }, "count");
  const auto kernel = build(Cpu{}, args(half, A, gain, count));
  Array<int, 2> a({5, 4});
  a(4, 3) = 7;
  const auto [half_shape, count_shape] = kernel.output_shapes(a, 2);
  CHECK(half_shape == std::array<std::int64_t, 2>{3, 3});
  CHECK(std::get<0>(kernel.output_shapes(a)) == half_shape);
  Array<int, 2> h(half_shape);
  Array<std::int64_t, 0> c(count_shape);
  kernel(h, a, 2, c);
  CHECK(h(2, 2) == 14);
  CHECK(c() == 20);
  CHECK_ERROR_HAS(kernel.output_shapes(Array<int, 2>({5, 0})), "'half'", "-1");
}
