// A single-precision matrix product for GPUs, C = A B, with tiles in shared memory and in registers.
#pragma once

#include <weft/weft.hpp>

namespace example {

/// A block of 16 x 16 threads computes 128 x 128 elements of C, `depth` products at a time.
inline auto build_shared_sgemm(const weft::Target& gpu, int depth = 8) {
  using namespace weft;
  const Dim M{"M"}, N{"N"}, K{"K"};
  const auto A = placeholder<float>({M, K}, "A");
  const auto B = placeholder<float>({K, N}, "B");
  // Kept transposed, the tile of A gives a thread its four rows in one load.
  const auto columns = compute({K, M}, [&](auto k, auto y) { return A(y, k); }, "columns");
  const auto r = reduce_axis(K);
  const auto C = compute({M, N}, [&](auto y, auto x) { return sum(columns(r, y) * B(r, x), r); }, "C");

  const auto [i, j, k, io, jo, ko, vi, vj, ti, tj] = axes<"i", "j", "k", "io", "jo", "ko", "vi", "vj", "ti", "tj">();
  const auto [acc, out] = cache_write(C);
  // A thread has four patches of 4 x 4, half a block apart. Neighbouring threads then load neighbouring vectors, and
  // so use different banks of shared memory.
  const auto grid = schedule(out, i, j)
                        .tile(i, j, io, jo, i, j, 128, 128)
                        .bind(io, block_y)
                        .bind(jo, block_x)
                        .tile(i, j, vi, vj, i, j, 64, 64)
                        .bind(vi, virtual_thread)
                        .bind(vj, virtual_thread)
                        .tile(i, j, ti, tj, i, j, 4, 4)
                        .bind(ti, thread_y)
                        .bind(tj, thread_x);
  const auto steps = schedule(acc, i, j, k).split(k, ko, k, depth).reorder(ko, k, i, j).compute_at(grid, tj);
  const auto fetch_a =
      schedule(columns, k, i).reorder(i, k).compute_at(steps, ko).cooperative(4).pad(4).double_buffer();
  const auto fetch_b =
      schedule(cache_read(B, Scope::shared, acc), k, j).compute_at(steps, ko).cooperative(4).double_buffer();
  return build(gpu, args(A, B, C), grid, steps, fetch_a, fetch_b, Options{.name = "sgemm"});
}

} // namespace example
