// An exact product of an unsigned and a signed matrix of bytes, on the processor's dot-product instructions.
#pragma once

#include <weft/weft.hpp>

#include <cstdint>

namespace example {

using Int8Gemm = weft::Kernel<weft::In<std::uint8_t, 2>, weft::In<std::int8_t, 2>, weft::Out<std::int32_t, 2>>;

inline int lanes_for_host() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx512bw") ? 16 : __builtin_cpu_supports("avx2") ? 8 : 4;
#else
  return 4;
#endif
}

/// Tuned on Zen 3. A thread packs a block of B and passes each panel of A over it.
struct Int8Blocking {
  int lanes = lanes_for_host(); ///< totals in one register
  int tile_rows = 6;
  int tile_vectors = 2;
  int step = 16; ///< the products that a tile adds in one pass of its loop
  int block_depth = 1024;
  int block_columns = 128;
};

/// The matrices are packed as `PackedA` and `PackedB`, which choose the instruction.
template <class PackedA, class PackedB>
Int8Gemm build_int8_gemm(const weft::Target& cpu, const Int8Blocking& blocking = {}) {
  using namespace weft;
  const int rows = blocking.tile_rows, columns = blocking.tile_vectors * blocking.lanes, step = blocking.step;
  constexpr int group = 4 / sizeof(PackedB); // the products that one lane adds at once

  Dim M{"M"}, N{"N"}, K{"K"};
  auto A = placeholder<std::uint8_t>({M, K}, "A");
  auto B = placeholder<std::int8_t>({K, N}, "B");

  auto padded_a = constant_exterior(A, 0);
  auto padded_b = constant_exterior(B, 0);
  auto pack_a = [&](auto panel, auto pass, auto y, auto z) {
    return cast<PackedA>(padded_a(panel * rows + y, pass * step + z));
  };
  auto pack_b = [&](auto panel, auto groups, auto x, auto z) {
    return cast<PackedB>(padded_b(groups * group + z, panel * columns + x));
  };
  auto passes = ceildiv(K, step);
  auto PA = compute({ceildiv(M, rows), passes, rows, step}, pack_a, "PA");
  auto PB = compute({ceildiv(N, columns), passes * (step / group), columns, group}, pack_b, "PB");

  auto a = [&](auto y, auto z) {
    return PA(floordiv(y, rows), floordiv(z, step), floormod(y, rows), floormod(z, step));
  };
  auto b = [&](auto z, auto x) {
    return PB(floordiv(x, columns), floordiv(z, group), floormod(x, columns), floormod(z, group));
  };
  auto r = reduce_axis(passes * step);
  auto C = compute({M, N}, [&](auto y, auto x) { return sum(cast<int>(a(y, r)) * cast<int>(b(r, x)), r); }, "C");

  auto [i, io, ii] = axes<"i", "io", "ii">();
  auto [j, jb, jr, jo, ji] = axes<"j", "jb", "jr", "jo", "ji">();
  auto [k, kb, kr, ko, ki, kg] = axes<"k", "kb", "kr", "ko", "ki", "kg">();
  auto [p, lane] = axes<"p", "lane">();

  // The loops are those of a float product, but for the last two.
  auto product = schedule(C, i, j, k)
                     .split(i, io, ii, rows)
                     .split(j, jb, jr, blocking.block_columns)
                     .split(jr, jo, ji, columns)
                     .split(k, kb, kr, blocking.block_depth)
                     .split(kr, ko, ki, step)
                     .split(ki, ki, kg, group)
                     .reorder(jb, kb, io, jo, ko, ki, ii, ji, kg)
                     .parallel(jb)
                     .unroll(ki)
                     .unroll(ii)
                     .prefetch(C, jo)
                     .tensorize(ji, dot_product<PackedA, PackedB>(blocking.lanes));
  auto panels_a = schedule(PA, p, k, i, lane).parallel(p).unroll(i).vectorize(lane);
  auto panels_b = schedule(PB, p, k, lane, kg)
                      .split(k, ko, ki, 16)
                      .reorder(ko, p, ki)
                      .unroll(kg)
                      .vectorize(lane)
                      .compute_at(product, kb);
  return build(cpu, args(A, B, C), product, panels_a, panels_b, Options{.name = "int8_gemm"});
}

/// AVX2's only product of bytes saturates, so without VNNI they are packed as 16-bit integers.
inline Int8Gemm build_int8_gemm(const weft::Cpu& cpu) {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx512vnni")) return build_int8_gemm<std::int16_t, std::int16_t>(cpu);
#endif
  return build_int8_gemm<std::uint8_t, std::int8_t>(cpu);
}

} // namespace example
