// A single-precision matrix product, C = A B, built the way a BLAS builds it: packed, blocked and tiled in registers.
#pragma once

#include <weft/weft.hpp>

namespace example {

using Sgemm = weft::Kernel<weft::In<float, 2>, weft::In<float, 2>, weft::Out<float, 2>>;

/// A tile of C, 6 rows of this many columns, takes three quarters of the vector registers. That leaves room for a row
/// of B and an element of A.
inline int tile_columns_for_host() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return 64; // 32 registers of 16 lanes
  return __builtin_cpu_supports("avx") ? 16 : 8;    // 16 registers of 8 lanes, or of 4
#else
  return 16; // NEON: 32 registers of 4 lanes
#endif
}

/// Tuned on Zen 3. A thread packs a block of B and passes each panel of A over it.
struct Blocking {
  int tile_rows = 6;
  int tile_columns = tile_columns_for_host();
  int step = 4;           ///< the products that a tile adds in one pass of its loop
  int block_depth = 1024; ///< deep, since C is loaded and stored once for each block
  int block_columns = 64; ///< as many as let a block of B take half the second-level cache
};

inline Sgemm build_sgemm(const weft::Cpu& cpu, const Blocking& blocking = {}) {
  using namespace weft;
  const int rows = blocking.tile_rows, columns = blocking.tile_columns, step = blocking.step;

  Dim M{"M"}, N{"N"}, K{"K"};
  auto A = placeholder<float>({M, K}, "A");
  auto B = placeholder<float>({K, N}, "B");

  // Packing is an ordinary stage: it lays the elements out in the order in which tiles read them. A keeps the elements
  // of one step together, so that packing it copies vectors and transposes nothing.
  auto padded_a = constant_exterior(A, 0.f);
  auto padded_b = constant_exterior(B, 0.f);
  auto pack_a = [&](auto panel, auto pass, auto y, auto z) { return padded_a(panel * rows + y, pass * step + z); };
  auto pack_b = [&](auto panel, auto z, auto x) { return padded_b(z, panel * columns + x); };
  auto PA = compute({ceildiv(M, rows), ceildiv(K, step), rows, step}, pack_a, "PA");
  auto PB = compute({ceildiv(N, columns), K, columns}, pack_b, "PB");

  // Once the loops are split by the same factors, these divisions simplify away.
  auto a = [&](auto y, auto z) {
    return PA(floordiv(y, rows), floordiv(z, step), floormod(y, rows), floormod(z, step));
  };
  auto b = [&](auto z, auto x) { return PB(floordiv(x, columns), z, floormod(x, columns)); };
  auto r = reduce_axis(K);
  auto C = compute({M, N}, [&](auto y, auto x) { return sum(a(y, r) * b(r, x), r); }, "C");

  auto [i, io, ii] = axes<"i", "io", "ii">();
  auto [j, jb, jr, jo, ji] = axes<"j", "jb", "jr", "jo", "ji">();
  auto [k, kb, kr, ko, ki] = axes<"k", "kb", "kr", "ko", "ki">();
  auto [p, lane] = axes<"p", "lane">();

  // Inside jo there are only reduction, unrolled and vectorized loops, so the tile stays in registers.
  auto product = schedule(C, i, j, k)
                     .split(i, io, ii, rows)
                     .split(j, jb, jr, blocking.block_columns)
                     .split(jr, jo, ji, columns)
                     .split(k, kb, kr, blocking.block_depth)
                     .split(kr, ko, ki, step)
                     .reorder(jb, kb, io, jo, ko, ki, ii, ji)
                     .parallel(jb)
                     .unroll(ki)
                     .unroll(ii)
                     .vectorize(ji)
                     .prefetch(C, jo)
                     .prefetch(PA, ko, 16)
                     .prefetch(PB, ko, 8);
  auto panels_a = schedule(PA, p, k, i, lane).parallel(p).unroll(i).vectorize(lane);
  // Eight rows of B at a time, each read from left to right.
  auto panels_b = schedule(PB, p, k, lane)
                      .split(k, ko, ki, 8)
                      .reorder(ko, p, ki)
                      .unroll(ki)
                      .vectorize(lane)
                      .compute_at(product, kb);
  return build(cpu, args(A, B, C), product, panels_a, panels_b, Options{.name = "sgemm"});
}

} // namespace example
