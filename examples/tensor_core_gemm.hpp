// A matrix product of f16 on CUDA's tensor cores, C = A B, summed in float and rounded once.
#pragma once

#include <weft/weft.hpp>

namespace example {

/// A block of four warps computes 128 x 128 elements of C, 32 products at a time.
inline auto build_tensor_core_gemm(const weft::Target& gpu) {
  using namespace weft;
  const Dim M{"M"}, N{"N"}, K{"K"};
  const auto A = placeholder<f16>({M, K}, "A");
  const auto B = placeholder<f16>({K, N}, "B");
  const auto r = reduce_axis(K);
  const auto total =
      compute({M, N}, [&](auto y, auto x) { return sum(cast<float>(A(y, r)) * cast<float>(B(r, x)), r); }, "total");
  const auto C = compute({M, N}, [&](auto y, auto x) { return cast<f16>(total(y, x)); }, "C");

  const auto [i, j, k, io, jo, ko, wi, wj, half, row] =
      axes<"i", "j", "k", "io", "jo", "ko", "wi", "wj", "half", "row">();
  // The threads of a warp lie along x, so the warps take y and z.
  const auto grid = schedule(C, i, j)
                        .tile(i, j, io, jo, i, j, 128, 128)
                        .bind(io, block_y)
                        .bind(jo, block_x)
                        .tile(i, j, wi, wj, i, j, 64, 64)
                        .bind(wi, thread_z)
                        .bind(wj, thread_y);
  const auto steps =
      schedule(total, i, j, k).split(k, ko, k, 32).reorder(ko, i, j, k).tensorize(i, tensor_cores).compute_at(grid, wj);
  // Shared memory serves 128 bytes at once. With 16 unused bytes after each row, eight rows start in different banks,
  // which is how the tensor cores load. Rows of A's tile that are four apart then fill the banks between them.
  const auto fetch_a = schedule(cache_read(A, Scope::shared, total), i, k)
                           .split(i, i, row, 8)
                           .split(row, half, row, 4)
                           .reorder(row, half)
                           .compute_at(steps, ko)
                           .cooperative(8)
                           .pad(8)
                           .double_buffer();
  const auto fetch_b =
      schedule(cache_read(B, Scope::shared, total), k, j).compute_at(steps, ko).cooperative(8).pad(8).double_buffer();
  return build(gpu, args(A, B, C), grid, steps, fetch_a, fetch_b, Options{.name = "gemm"});
}

} // namespace example
