// Shapes, subscripts, constants and `compute`.
#include "support/claims.hpp"
#include "support/thrown.hpp"

#include <concepts>
#include <tuple>

using namespace weft;
using namespace weft::test;

TEST_SUITE_BEGIN("portable");

TEST_CASE("tensors: a shape mixes Dims, expressions, params and integers of any type") {
  Workbench bench;
  const std::vector<int> two(2);
  const auto T = compute({bench.size(4) - 2, two.size(), bench.scalar<std::uint8_t>(1), short{2}},
                         [](auto a, auto b, auto c, auto d) { return a * 1000 + b * 100 + c * 10 + d; });
  Claims claims;
  claims.push_back({T, {0, 1, 100, 101, 1000, 1001, 1100, 1101}});
  const auto [a, b, c, d] = T.shape();
  static_assert(std::same_as<decltype(T.shape()[0]), Index>);
  claims.push_back({compute({}, [&, last = d] { return T.shape()[0] * 10 + last; }), {22}});
  CHECK_ERROR_HAS(T.shape()[4], "rank 4 has no dimension 4");
  check_claims(bench, claims);
}

TEST_CASE("tensors: a shape that cannot be known at the call, or is negative, throws") {
  const auto A = placeholder<int>({1});
  const auto zero = [](auto...) { return 0; };
  CHECK_ERROR_HAS(placeholder<int>({2, -1}, "P"), "tensor_test.cpp:", "extent 1 of 'P' is -1");
  CHECK_ERROR_HAS(compute({A.shape()[0] - 3}, zero, "C"), "tensor_test.cpp:", "extent 0 of 'C' is -2");
  CHECK_ERROR_HAS(compute({std::int64_t{1} << 47}, zero), "2^47 or more");
  CHECK_ERROR_HAS(compute({A[0]}, zero, "C"), "extent 0 of 'C' depends on");
  CHECK_ERROR_HAS(compute({reduce_axis(3)}, zero, "C"), "extent 0 of 'C' depends on");
}

TEST_CASE("tensors: all the ways to subscript agree") {
  Workbench bench;
  const auto A = bench.input<int>({2, 1, 3}, {1, 2, 3, 4, 5, 6});
  const std::vector transposed{1, 4, 2, 5, 3, 6};
  Claims claims;
  claims.push_back({compute({3, 2}, [&](Index x, const Index& y) { return A(y, 0, x); }), transposed});
  claims.push_back({compute({3, 2}, [&](auto x, auto y) { return A[y][0U][cast<std::uint8_t>(x)]; }), transposed});
  claims.push_back({compute(A.shape(), [&](auto... i) { return A(i...) * 2; }), {2, 4, 6, 8, 10, 12}});
  static_assert(std::same_as<decltype(A[0][0][0]), Expr<int>>);
  check_claims(bench, claims);
}

TEST_CASE("tensors: rank 0") {
  const auto s = placeholder<float>({}, "s");
  const auto alpha = param<float>("alpha");
  const auto t = compute({}, [&] { return s() * alpha; });
  std::vector<float> out{-1};
  build(target(), args(s, alpha, t))(std::vector<float>{3}, 2.F, out);
  CHECK(out[0] == 6);
}

TEST_CASE("tensors: an index from data is checked, unless it is unchecked") {
  Workbench bench;
  const auto table = bench.input<int>({10, 20, 30});
  const auto good = bench.input<std::uint8_t>({2, 0});
  const auto bad = bench.input<int>({1, 3});
  CHECK(bench(compute({2}, [&](auto i) { return table[good[i]]; })) == std::vector{30, 10});
  CHECK_ERROR_HAS(bench.compiled(compute({2}, [&](auto i) { return table[bad[i]]; })), "'data'");

  const auto T = placeholder<int>({2});
  const auto I = placeholder<int>({1});
  const auto picked = compute({1}, [&](auto i) { return T[unchecked(I[i])]; });
  DeviceArray<int, 1> longer(target(), {3});
  longer.upload(std::vector{10, 20, 30});
  std::vector out{0};
  build(target(), args(T, I, picked))(longer.slice(0, 0, 2), std::vector{2}, out);
  CHECK(out[0] == 30);
}

TEST_CASE("tensors: the lambda runs once, and may return a scalar or capture nothing") {
  Workbench bench;
  int runs = 0;
  const auto ones = compute({2}, [&runs, step = 1](auto) mutable { return static_cast<float>(runs += step++); });
  CHECK(runs == 1);
  Claims claims;
  claims.push_back({ones, {1.F, 1.F}});
  static const auto primes = constant({2, 3, 5});
  claims.push_back({compute({3}, [](auto i) { return primes[2 - i]; }), {5, 3, 2}});
  check_claims(bench, claims);
}

TEST_CASE("tensors: a handle can be reassigned, and an empty one throws") {
  Workbench bench;
  Tensor<int, 1> T;
  CHECK_ERROR_HAS(T.shape(), "a tensor is empty");
  CHECK_ERROR_HAS(compute({1}, [&](auto i) { return T[i]; }), "tensor_test.cpp:", "a tensor is empty");
  T = bench.input<int>({1, 2, 4, 8, 16});
  for (int round = 0; round < 3; ++round) T = compute({T.shape()[0] - 1}, [&](auto i) { return T[i] + T[i + 1]; });
  CHECK(bench(T) == std::vector{27, 54});
}

TEST_CASE("tensors: a tuple gives tensors of one stage, and an intermediate can be an output") {
  const auto A = placeholder<int>({Dim()});
  const auto parts = compute(A.shape(), [&](auto i) { return std::tuple{A[i] / 10, A[i] % 2 == 1, 0.5}; });
  const auto& [tens, odd, half] = parts;
  CHECK(detail::handle_of(tens).stage == detail::handle_of(half).stage);
  const auto rest =
      compute(A.shape(), [&](auto i) { return select(std::get<1>(parts)[i], std::get<0>(parts)[i], -1); });
  std::vector<int> tens_out(2), rest_out(2);
  std::vector<double> half_out(2);
  build(target(), args(A, rest, tens, half))(std::vector{31, 42}, rest_out, tens_out, half_out);
  CHECK(tens_out == std::vector{3, 4});
  CHECK(rest_out == std::vector{3, -1});
  CHECK(half_out == std::vector{0.5, 0.5});
}

TEST_CASE("tensors: a constant copies its data") {
  Workbench bench;
  std::vector<std::int16_t> data{1, -2, 3, -4, 5, -6};
  const auto flat = constant(data, "flat");
  const auto grid = constant(data, constant(data, {2, 3}).shape());
  data.assign(6, 0);
  const auto flags = constant(std::vector{true, false});
  const double weights[] = {0.5, 0.25};
  const auto scaled = constant(weights);
  Claims claims;
  claims.push_back({compute({3}, [&](auto i) { return grid(1, i) * 10 + flat[i]; }), {-39, 48, -57}});
  claims.push_back({compute({2}, [&](auto i) { return select(flags[i], scaled[i], -1); }), {0.5, -1.0}});
  CHECK(bench(compute(constant(std::vector<int>{}).shape(), [](auto i) { return i; })).empty());
  CHECK_ERROR_HAS(constant(data, {2, 2}, "K"), "'K' has 4 elements, but its data has 6");
  CHECK_ERROR_HAS(constant({1, 2}, {Dim()}, "K"), "'K' is not fixed");
  check_claims(bench, claims);
}

TEST_CASE("tensors: an index that escapes its lambda throws") {
  Index escaped;
  compute({4}, [&](auto i) { return escaped = i; });
  CHECK_ERROR_HAS(compute({4}, [&](auto i) { return i + escaped; }, "C"), "tensor_test.cpp:", "'C' uses 'i0'");
  const auto k = reduce_axis(4);
  CHECK_ERROR_HAS(compute({4}, [&](auto i) { return i + sum(k + escaped, k); }, "C"), "'C' uses 'i0'");
}

TEST_SUITE_END();
