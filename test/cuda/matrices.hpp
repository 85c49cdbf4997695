// The tensor cores' instructions, and the copies that feed them, as the PTX ISA describes them. The rows and columns
// of the fragments are written as its formulas give them, and share nothing with weft's own account of them.
#pragma once

#include "shim.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-identifier-naming): CUDA's names

namespace stand_in {

struct Position {
  int row, column;
};

inline int group_id(int lane) { return lane >> 2; }
inline int id_in_group(int lane) { return lane % 4; }

/// "Matrix Fragments for mma.m16n8k16 with floating point type"
struct M16N8K16 {
  static constexpr int depth = 16, bits = 16;

  static Position a(int lane, int i) {
    return {i < 2 || (4 <= i && i < 6) ? group_id(lane) : group_id(lane) + 8,
            id_in_group(lane) * 2 + (i & 0x1) + (i < 4 ? 0 : 8)};
  }

  static Position b(int lane, int i) { return {id_in_group(lane) * 2 + (i & 0x1) + (i < 2 ? 0 : 8), group_id(lane)}; }
};

/// "Matrix Fragments for mma.m16n8k32", for .s8 and .u8
struct M16N8K32 {
  static constexpr int depth = 32, bits = 8;

  static Position a(int lane, int i) {
    return {i < 4 || (8 <= i && i < 12) ? group_id(lane) : group_id(lane) + 8,
            id_in_group(lane) * 4 + (i & 0x3) + (i < 8 ? 0 : 16)};
  }

  static Position b(int lane, int i) { return {id_in_group(lane) * 4 + (i & 0x3) + (i < 4 ? 0 : 16), group_id(lane)}; }
};

/// The same for both shapes.
inline Position accumulator(int lane, int i) {
  return {i < 2 ? group_id(lane) : group_id(lane) + 8, id_in_group(lane) * 2 + (i & 0x1)};
}

inline double from_f16(unsigned bits) {
  float value;
  device::ptx_cvt_f32_f16(value, bits);
  return value;
}

inline double from_bf16(unsigned bits) { return same_bits<float>(bits << 16); }
inline long long from_s8(unsigned bits) { return static_cast<signed char>(bits); }
inline long long from_u8(unsigned bits) { return static_cast<unsigned char>(bits); }

template <class Total> struct Fragments {
  unsigned a[4], b[2];
  Total totals[4];
};

/// It rounds once. The hardware's rounding is not specified.
template <class Shape, class Total, auto from_a, auto from_b> void multiply(void* const* lanes) {
  using Number = decltype(from_a(0));
  constexpr int packed = 32 / Shape::bits;
  const auto element = [](const unsigned* registers, int i) {
    return registers[i / packed] >> i % packed * Shape::bits & ((1U << Shape::bits) - 1);
  };
  Number a[16][Shape::depth], b[Shape::depth][8];
  for (int lane = 0; lane < 32; ++lane) {
    const auto& own = *static_cast<Fragments<Total>*>(lanes[lane]);
    for (int i = 0; i < 4 * packed; ++i) {
      const Position at = Shape::a(lane, i);
      a[at.row][at.column] = from_a(element(own.a, i));
    }
    for (int i = 0; i < 2 * packed; ++i) {
      const Position at = Shape::b(lane, i);
      b[at.row][at.column] = from_b(element(own.b, i));
    }
  }
  for (int lane = 0; lane < 32; ++lane)
    for (int i = 0; i < 4; ++i) {
      Total& total = static_cast<Fragments<Total>*>(lanes[lane])->totals[i];
      const Position at = accumulator(lane, i);
      Number sum = total;
      for (int k = 0; k < Shape::depth; ++k) sum += a[at.row][k] * b[k][at.column];
      total = static_cast<Total>(sum);
    }
}

inline constexpr unsigned row_bytes = 16;

inline char* shared_row(unsigned address) {
  if (address % row_bytes != 0 || address + 1LL * row_bytes > __stop_shared_memory - __start_shared_memory)
    thread.fault("a row of 16 bytes is misaligned, or outside shared memory", "", 0);
  return __start_shared_memory + address;
}

struct Rows {
  const char* row;
  unsigned registers[4];
};

/// Eight threads give the rows of each 8 x 8 matrix, and four consecutive threads receive a row, or else a column.
template <int count, bool transposes> void load_matrices(void* const* lanes) {
  for (int matrix = 0; matrix < count; ++matrix) {
    unsigned short elements[8][8];
    for (int row = 0; row < 8; ++row)
      __builtin_memcpy(elements[row], static_cast<Rows*>(lanes[8 * matrix + row])->row, row_bytes);
    const auto at = [&](int row, int column) -> unsigned {
      return transposes ? elements[column][row] : elements[row][column];
    };
    for (int lane = 0; lane < 32; ++lane)
      static_cast<Rows*>(lanes[lane])->registers[matrix] =
          at(group_id(lane), 2 * id_in_group(lane)) | at(group_id(lane), 2 * id_in_group(lane) + 1) << 16;
  }
}

template <bool transposes, class... Registers> void load_into(unsigned address, Registers&... registers) {
  Rows own{shared_row(address), {}};
  thread.in_warp(&own, load_matrices<sizeof...(Registers), transposes>);
  const unsigned* next = own.registers;
  (..., (registers = *next++));
}

/// The copies that have started, and for which their threads have not yet waited.
struct Copies {
  struct Copy {
    Triple owner;
    char* to;
    char bytes[row_bytes];
  };

  static constexpr int most = 4096;
  Copy pending[most];
  int count;
};

inline Copies& copies() {
  static Copies all;
  return all;
}

} // namespace stand_in

namespace device {

inline unsigned long long __cvta_generic_to_shared(const void* pointer) {
  return static_cast<const char*>(pointer) - __start_shared_memory;
}

#define STAND_IN_MMA(name, Shape, Total, a_type, b_type)                                                               \
  template <class T = Total>                                                                                           \
  void ptx_mma_sync_aligned_##name(T& d0, T& d1, T& d2, T& d3, unsigned a0, unsigned a1, unsigned a2, unsigned a3,     \
                                   unsigned b0, unsigned b1, Total c0, Total c1, Total c2, Total c3) {                 \
    using namespace stand_in;                                                                                          \
    Fragments<T> own{{a0, a1, a2, a3}, {b0, b1}, {c0, c1, c2, c3}};                                                    \
    thread.in_warp(&own, multiply<Shape, T, from_##a_type, from_##b_type>);                                            \
    d0 = own.totals[0], d1 = own.totals[1], d2 = own.totals[2], d3 = own.totals[3];                                    \
  }

STAND_IN_MMA(m16n8k16_row_col_f32_f16_f16_f32, M16N8K16, float, f16, f16)
STAND_IN_MMA(m16n8k16_row_col_f32_bf16_bf16_f32, M16N8K16, float, bf16, bf16)
STAND_IN_MMA(m16n8k32_row_col_s32_s8_s8_s32, M16N8K32, int, s8, s8)
STAND_IN_MMA(m16n8k32_row_col_s32_s8_u8_s32, M16N8K32, int, s8, u8)
STAND_IN_MMA(m16n8k32_row_col_s32_u8_s8_s32, M16N8K32, int, u8, s8)
STAND_IN_MMA(m16n8k32_row_col_s32_u8_u8_s32, M16N8K32, int, u8, u8)

#define STAND_IN_LDMATRIX(suffix, transposes)                                                                          \
  template <class T> void ptx_ldmatrix_sync_aligned_m8n8_x2_##suffix(T& r0, T& r1, unsigned address) {                 \
    stand_in::load_into<transposes>(address, r0, r1);                                                                  \
  }                                                                                                                    \
  template <class T> void ptx_ldmatrix_sync_aligned_m8n8_x4_##suffix(T& r0, T& r1, T& r2, T& r3, unsigned address) {   \
    stand_in::load_into<transposes>(address, r0, r1, r2, r3);                                                          \
  }

STAND_IN_LDMATRIX(shared_b16, false)
STAND_IN_LDMATRIX(trans_shared_b16, true)

/// The bytes arrive as late as they may, and those that they replace go at once, so a hazard on either side shows.
inline void ptx_cp_async_cg_shared_global(unsigned to, const void* from) {
  using namespace stand_in;
  if (reinterpret_cast<unsigned long long>(from) % row_bytes != 0) thread.fault("a copy is misaligned", "", 0);
  if (copies().count == Copies::most) thread.fault("copies pile up, since nothing waits for them", "", 0);
  Copies::Copy& copy = copies().pending[copies().count++];
  copy = {thread.index, shared_row(to), {}};
  __builtin_memcpy(copy.bytes, from, row_bytes);
  __builtin_memset(copy.to, 0xCD, row_bytes);
}

inline void ptx_cp_async_wait_all() {
  auto& [pending, count] = stand_in::copies();
  for (int i = count; i-- > 0;) {
    const auto [x, y, z] = pending[i].owner;
    if (x != threadIdx.x || y != threadIdx.y || z != threadIdx.z) continue;
    __builtin_memcpy(pending[i].to, pending[i].bytes, stand_in::row_bytes);
    pending[i] = pending[--count];
  }
}

} // namespace device

// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-identifier-naming)
