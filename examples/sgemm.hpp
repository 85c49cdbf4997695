// A single-precision matrix product, C = A B, built the way a BLAS builds it: packed, blocked and tiled in registers.
#pragma once

#include <weft/weft.hpp>

namespace example {

using Sgemm = weft::Kernel<weft::In<float, 2>, weft::In<float, 2>, weft::Out<float, 2>>;

struct Blocking {
  int tile_rows;    ///< a tile of C stays in registers
  int tile_columns; ///< a multiple of the vector width
  int depth;        ///< a panel of A, tile_rows x depth, stays in the first-level cache
  int columns;      ///< a block of B, depth x columns, stays in the second-level cache
};

/// The tile takes three quarters of the vector registers, which leaves room for a row of B and an element of A.
inline Blocking blocking_for_host() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return {.tile_rows = 6, .tile_columns = 64, .depth = 512, .columns = 256};
  if (__builtin_cpu_supports("avx")) return {.tile_rows = 6, .tile_columns = 16, .depth = 256, .columns = 256};
  return {.tile_rows = 6, .tile_columns = 8, .depth = 256, .columns = 128};
#else
  return {.tile_rows = 6, .tile_columns = 16, .depth = 256, .columns = 256}; // NEON has 32 registers of 4 lanes
#endif
}

inline Sgemm build_sgemm(const weft::Cpu& cpu, const Blocking& blocking = blocking_for_host()) {
  using namespace weft;
  const int rows = blocking.tile_rows, columns = blocking.tile_columns;

  Dim M{"M"}, N{"N"}, K{"K"};
  auto A = placeholder<float>({M, K}, "A");
  auto B = placeholder<float>({K, N}, "B");

  // Packing is an ordinary stage: it lays the elements out in the order in which a tile reads them.
  auto pack_a = [&](auto panel, auto r, auto y) { return constant_exterior(A, 0.f)(panel * rows + y, r); };
  auto pack_b = [&](auto panel, auto r, auto x) { return constant_exterior(B, 0.f)(r, panel * columns + x); };
  auto PA = compute({ceildiv(M, rows), K, rows}, pack_a, "PA");
  auto PB = compute({ceildiv(N, columns), K, columns}, pack_b, "PB");

  auto r = reduce_axis(K);
  auto dot = [&](auto y, auto x) {
    return sum(PA(floordiv(y, rows), r, floormod(y, rows)) * PB(floordiv(x, columns), r, floormod(x, columns)), r);
  };
  auto C = compute({M, N}, dot, "C");

  auto [i, io, ii] = axes<"i", "io", "ii">();
  auto [j, jb, jr, jo, ji] = axes<"j", "jb", "jr", "jo", "ji">();
  auto [k, kb, kr, ko, ki] = axes<"k", "kb", "kr", "ko", "ki">();
  auto [p, lane] = axes<"p", "lane">();
  auto product = schedule(C, i, j, k)
                     .split(i, io, ii, rows)
                     .split(j, jb, jr, blocking.columns)
                     .split(jr, jo, ji, columns)
                     .split(k, kb, kr, blocking.depth)
                     .split(kr, ko, ki, 4)
                     .reorder(jb, kb, io, jo, ko, ki, ii, ji)
                     .parallel(jb)
                     .unroll(ki)
                     .unroll(ii)
                     .vectorize(ji);
  auto panels_a = schedule(PA, p, k, lane).parallel(p).unroll(lane);
  auto panels_b = schedule(PB, p, k, lane).vectorize(lane).compute_at(product, kb);
  return build(cpu, args(A, B, C), product, panels_a, panels_b, Options{.name = "sgemm"});
}

} // namespace example
