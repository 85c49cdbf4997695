// The kernels that the GPU benchmark holds against a copy of the same bytes.
#pragma once

#include <weft/weft.hpp>

namespace bench {

inline auto build_gpu_chain(const weft::Target& gpu) {
  using namespace weft;
  const auto A = placeholder<float>({Dim{"n"}}, "A");
  const auto B = compute(A.shape(), [&](auto i) { return max(A[i] * 2 + 1, 0.5f); }, "B");
  return build(gpu, args(A, B));
}

inline auto build_gpu_sum(const weft::Target& gpu) {
  using namespace weft;
  const auto A = placeholder<float>({Dim{"n"}}, "A");
  const auto k = reduce_axis(A.shape()[0]);
  const auto total = compute({}, [&] { return sum(A[k], k); }, "total");
  return build(gpu, args(A, total));
}

inline auto build_gpu_row_sums(const weft::Target& gpu) {
  using namespace weft;
  const auto A = placeholder<float>({Dim{"m"}, Dim{"n"}}, "A");
  const auto k = reduce_axis(A.shape()[1]);
  const auto sums = compute({A.shape()[0]}, [&](auto row) { return sum(A(row, k), k); }, "sums");
  return build(gpu, args(A, sums));
}

/// A block loads a tile along the rows of A and stores it along those of B, 16 bytes a thread at a time. The padding
/// spreads a column of the tile over the banks of shared memory.
inline auto build_gpu_transpose(const weft::Target& gpu) {
  using namespace weft;
  const Dim m{"m"}, n{"n"};
  const auto A = placeholder<float>({m, n}, "A");
  const auto B = compute({n, m}, [&](auto y, auto x) { return A(x, y); }, "B");
  const auto [i, j, io, jo] = axes<"i", "j", "io", "jo">();
  const auto [turn, lane] = axes<"turn", "lane">();
  const auto grid = schedule(B, i, j)
                        .tile(i, j, io, jo, i, j, 64, 64)
                        .bind(io, block_y)
                        .bind(jo, block_x)
                        .split(i, turn, i, 16)
                        .split(j, j, lane, 4)
                        .reorder(i, j, turn, lane)
                        .bind(i, thread_y)
                        .bind(j, thread_x)
                        .unroll(turn)
                        .vectorize(lane);
  const auto tile = schedule(cache_read(A, Scope::shared), i, j).compute_at(grid, jo).cooperative(4).pad(1);
  return build(gpu, args(A, B), grid, tile);
}

} // namespace bench
