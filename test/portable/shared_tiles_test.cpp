// The tiles that a GPU's blocks share: those that the automatic schedule chooses, and those of the tensor cores.
#include "support/target.hpp"
#include "support/thrown.hpp"
#include "tensor_core_gemm.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

namespace weft::test {
namespace {

template <class T> T number(int value) {
  if constexpr (std::is_integral_v<T>) return static_cast<T>(value);
  else return T(static_cast<float>(value));
}

/// Integers in [low, low + count), in no pattern that a wrong layout could keep.
template <class T, std::size_t Rank> Array<T, Rank> scrambled(Array<T, Rank> array, int low = -3, unsigned count = 7) {
  static unsigned state = 1;
  std::generate_n(array.data(), array.size(), [&] {
    return number<T>(low + static_cast<int>(((state = state * 1'664'525U + 1'013'904'223U) >> 12) % count));
  });
  return array;
}

template <class T> Array<T, 2> matrix(int rows, int columns, int low = -3, unsigned count = 7) {
  return scrambled(Array<T, 2>({rows, columns}), low, count);
}

/// How many elements of `result` are not `expected(y, x)`.
template <class T, class Expected> int wrong(const Array<T, 2>& result, const Expected& expected) {
  int count = 0;
  for (int y = 0; y < result.shape()[0]; ++y)
    for (int x = 0; x < result.shape()[1]; ++x) count += static_cast<double>(float(result(y, x))) != expected(y, x);
  return count;
}

template <class Term> double sum_of(int count, const Term& term) {
  double total = 0;
  for (int k = 0; k < count; ++k) total += static_cast<double>(term(k));
  return total;
}

/// Whether each call is one launch, which has all the `parts`. The first function is the host's.
template <class Built> bool is_one_launch_with(const Built& kernel, std::initializer_list<std::string> parts) {
  const std::string loops = kernel.loops();
  int usual = 0;
  for (std::size_t at = 0; (at = loops.find("\nfunction ", at)) != std::string::npos; ++at) {
    const std::string name = loops.substr(at, loops.find('(', at) - at);
    usual += !name.ends_with(".wide") && !name.ends_with(".unaligned");
  }
  return usual == 1 && has_all(loops, parts);
}

const Dim M{"M"}, N{"N"}, K{"K"};
const auto labels = axes<"i", "j", "k", "io", "jo", "ko", "warp">();

TEST_SUITE_BEGIN("gpu");

TEST_CASE("a product by a transposed matrix gets shared tiles, and its reader runs on the registers") {
  const auto A = placeholder<float>({M, K}, "A"), B = placeholder<float>({N, K}, "B");
  const auto r = reduce_axis(K);
  const auto C = compute({M, N}, [&](auto y, auto x) { return max(sum(A(y, r) * B(x, r), r) + cast<float>(x), 0); });
  const auto kernel = build(target(), args(A, B, C));
  CHECK(is_one_launch_with(kernel, {"A.shared", "B.shared"}));
  for (const auto& [m, n, depth] : {std::array{66, 68, 36}, {3, 1, 0}}) {
    const auto a = matrix<float>(m, depth), b = matrix<float>(n, depth);
    auto c = matrix<float>(m, n);
    kernel(a, b, c);
    CHECK(wrong(c, [&](int y, int x) {
            return std::max(sum_of(depth, [&](int k) { return a(y, k) * b(x, k); }) + x, 0.);
          }) == 0);
  }
}

TEST_CASE("a padded convolution shares windows of its image") {
  constexpr int channels = 3, filters = 12, side = 10;
  const auto I = placeholder<int>({1, channels, side, side}, "I");
  const auto W = placeholder<int>({filters, channels, 3, 3}, "W");
  const auto c = reduce_axis(channels), r = reduce_axis(3), s = reduce_axis(3);
  const auto O = compute({1, filters, side, side}, [&](auto n, auto o, auto y, auto x) {
    return sum(constant_exterior(I, 0)(n, c, y + r - 1, x + s - 1) * W(o, c, r, s), c, r, s) + cast<int>(o);
  });
  const auto kernel = build(target(), args(I, W, O));
  CHECK(is_one_launch_with(kernel, {"I.shared", "W.shared"}));
  const auto image = scrambled(Array<int, 4>({1, channels, side, side}));
  const auto weights = scrambled(Array<int, 4>({filters, channels, 3, 3}));
  Array<int, 2> result({filters, side * side});
  kernel(image, weights, view(result.data(), {1, filters, side, side}));
  CHECK(wrong(result, [&](int o, int pixel) {
          return o + sum_of(channels * 9, [&](int k) {
                   const int y = pixel / side + k / 3 % 3 - 1, x = pixel % side + k % 3 - 1;
                   return y < 0 || y >= side || x < 0 || x >= side
                              ? 0
                              : image(0, k / 9, y, x) * weights(o, k / 9, k / 3 % 3, k % 3);
                 });
        }) == 0);
}

TEST_CASE("the reductions of a row and the pass that uses them are one block's work") {
  const auto A = placeholder<int>({M, N}, "A");
  const auto r = reduce_axis(N);
  const auto lowered = compute({M, N}, [&](auto y, auto x) { return (A(y, x) - reduce_max(A(y, r), r)) / 3; });
  const auto B = compute({M, N}, [&](auto y, auto x) { return lowered(y, x) * 2 - sum(lowered(y, r), r); });
  const auto kernel = build(target(), args(A, B));
  CHECK(is_one_launch_with(kernel, {"barrier()"}));
  for (const int n : {4, 600}) {
    const auto a = matrix<int>(2, n, -500, 1000);
    auto b = matrix<int>(2, n);
    kernel(a, b);
    const std::array most{*std::max_element(&a(0, 0), &a(0, 0) + n), *std::max_element(&a(1, 0), &a(1, 0) + n)};
    const auto low = [&](int y, int x) { return (a(y, x) - most[static_cast<std::size_t>(y)]) / 3; };
    CHECK(wrong(b, [&](int y, int x) { return low(y, x) * 2 - sum_of(n, [&](int k) { return low(y, k); }); }) == 0);
  }
}

TEST_CASE("the stage that feeds a stencil, and a tensor that is read down its columns, pass through shared tiles") {
  const auto A = placeholder<int>({M, N}, "A"), T = placeholder<int>({N, M}, "T");
  const auto edged = repeat_edge(A);
  const auto rows =
      compute({M, N}, [&](auto y, auto x) { return edged(y, x - 1) * edged(y, x) / (edged(y, x + 1) + 9); }, "rows");
  const auto tall = repeat_edge(rows);
  const auto B = compute({M, N}, [&](auto y, auto x) { return tall(y - 2, x) + 3 * tall(y + 1, x) + T(x, y); });
  const auto kernel = build(target(), args(A, T, B));
  CHECK(is_one_launch_with(kernel, {"T.shared", "bytes shared"}));
  constexpr int m = 35, n = 34;
  const auto a = matrix<int>(m, n, 0, 100), t = matrix<int>(n, m);
  auto b = matrix<int>(m, n);
  kernel(a, t, b);
  const auto row = [&](int far, int x) {
    const int y = std::clamp(far, 0, m - 1);
    return a(y, std::max(x - 1, 0)) * a(y, x) / (a(y, std::min(x + 1, n - 1)) + 9);
  };
  CHECK(wrong(b, [&](int y, int x) { return row(y - 2, x) + 3 * row(y + 1, x) + t(x, y); }) == 0);
}

TEST_CASE("tensor cores: the example is right past every edge, and other targets name what they lack") {
  if (target().name() != "cuda") {
    CHECK_ERROR_HAS(example::build_tensor_core_gemm(target()), "tensor_core_gemm.hpp:", "no tensor cores");
    return;
  }
  const auto gemm = example::build_tensor_core_gemm(target());
  for (const auto& [m, n, depth] : {std::array{133, 200, 104}, {1, 8, 8}, {17, 8, 0}}) {
    const auto a = matrix<f16>(m, depth), b = matrix<f16>(depth, n);
    auto c = matrix<f16>(m, n);
    gemm(a, b, c);
    CHECK(wrong(c, [&](int y, int x) {
            return sum_of(depth, [&](int k) { return float(a(y, k)) * float(b(k, x)); });
          }) == 0);
  }
}

TEST_CASE("tensor cores: both operands may lie the other way, and what a tile held before stays out of the sums") {
  if (target().name() != "cuda") return;
  const auto A = placeholder<bf16>({K, M}, "A"), B = placeholder<bf16>({N, K}, "B");
  const auto r = reduce_axis(K);
  const auto C = compute({M, N}, [&](auto y, auto x) { return sum(cast<float>(B(x, r)) * cast<float>(A(r, y)), r); });
  const auto& [i, j, k, io, jo, ko, warp] = labels;
  const auto steps = schedule(C, i, j, k)
                         .tile(i, j, io, jo, i, j, 32, 24)
                         .split(i, warp, i, 16)
                         .split(k, ko, k, 16)
                         .reorder(ko, i, j, k)
                         .bind(io, block_y)
                         .bind(jo, block_x)
                         .bind(warp, thread_y)
                         .tensorize(i, tensor_cores);
  const auto tile_of_a = schedule(cache_read(A, Scope::shared), i, j).compute_at(steps, ko).cooperative();
  const auto tile_of_b = schedule(cache_read(B, Scope::shared), i, j).compute_at(steps, ko).cooperative();
  const auto kernel = build(target(), args(A, B, C), steps, tile_of_a, tile_of_b);
  CHECK(has_all(kernel.source(), {"f32.bf16.bf16.f32", "x4.trans.shared", "x4.shared", "x2.shared"}));
  constexpr int m = 37, n = 29, depth = 21;
  auto a = matrix<bf16>(depth, m), b = matrix<bf16>(n, depth);
  // The second step leaves these in the tiles, beyond the reduction's end.
  a(15, 0) = b(0, 15) = bf16(std::numeric_limits<float>::infinity());
  for (int x = 1; x < n; ++x) b(x, 15) = bf16(1.F);
  for (int y = 1; y < m; ++y) a(15, y) = bf16(1.F);
  auto c = matrix<float>(m, n);
  kernel(a, b, c);
  CHECK(wrong(c, [&](int y, int x) {
          return sum_of(depth, [&](int at) { return float(a(at, y)) * float(b(x, at)); });
        }) == 0);
}

TEST_CASE("tensor cores: products of bytes are exact, and get them with no schedule") {
  if (target().name() != "cuda") return;
  constexpr int m = 40, n = 48, depth = 80;
  const auto A = placeholder<std::uint8_t>({m, depth}, "A");
  const auto B = placeholder<std::int8_t>({depth, n}, "B");
  const auto r = reduce_axis(depth);
  const auto C = compute({m, n}, [&](auto y, auto x) { return sum(cast<int>(A(y, r)) * cast<int>(B(r, x)), r); });
  const auto kernel = build(target(), args(A, B, C));
  CHECK(has_all(kernel.source(), {"m16n8k32.row.col.s32.u8.s8.s32", "ldmatrix"}));
  const auto a = matrix<std::uint8_t>(m, depth, 0, 256);
  const auto b = matrix<std::int8_t>(depth, n, -128, 256);
  auto c = matrix<int>(m, n);
  kernel(a, b, c);
  CHECK(wrong(c, [&](int y, int x) { return sum_of(depth, [&](int at) { return a(y, at) * b(at, x); }); }) == 0);
}

TEST_CASE("tensor cores: loops that they cannot run are refused, with the reason") {
  if (target().name() != "cuda") return;
  const auto A = placeholder<f16>({32, 32}, "A");
  const auto r = reduce_axis(32);
  const auto& [i, j, k, io, jo, ko, warp] = labels;
  const auto refusal = [&](const Tensor<float, 2>& C, const auto& plan) {
    return thrown_by([&] { static_cast<void>(build(target(), args(A, C), plan)); });
  };
  const auto plainly = [&](const auto& term) {
    const auto C = compute({32, 32}, term);
    return refusal(C, schedule(C, i, j, k).tensorize(i, tensor_cores));
  };
  const auto wide = [&](const Index& y, const Index& x) { return cast<float>(A(y, x)); };
  CHECK(has_all(plainly([&](auto y, auto x) { return sum<float>(A(y, r) * A(r, x), r); }),
                {"shared_tiles_test.cpp:", "sum(cast<float>(a) * cast<float>(b))", "but it reduces", "A("}));
  CHECK(
      has_all(plainly([&](auto y, auto x) { return sum(wide(y, x) * wide(r, x), r); }), {"one factor must not vary"}));
  CHECK(has_all(plainly([&](auto y, auto x) {
                  const auto lower = reduce_axis(y + 1);
                  return sum(wide(y, lower) * wide(lower, x), lower);
                }),
                {"depend on one another"}));
  const auto C = compute({32, 32}, [&](auto y, auto x) { return sum(wide(y, r) * wide(r, x), r); });
  CHECK(has_all(refusal(C, schedule(C, i, j, k).tensorize(j, tensor_cores)), {"three loops"}));
  CHECK(has_all(refusal(C, schedule(C, i, j, k).split(i, warp, i, 16).bind(warp, thread_x).tensorize(i, tensor_cores)),
                {"Bind 'warp' to thread_y"}));
  const auto tall = placeholder<f16>({M, 32}, "tall");
  const auto D = compute({M, 32}, [&](auto y, auto x) { return sum(cast<float>(tall(y, r)) * wide(r, x), r); });
  CHECK_ERROR_HAS(build(target(), args(A, tall, D), schedule(D, i, j, k).tensorize(i, tensor_cores)), "on tensor cores",
                  "loop 'i'");
}

TEST_SUITE_END();

} // namespace
} // namespace weft::test
