// As much of CUDA C++ as weft's kernels use, for the host's compiler. Including a standard header would double the
// time that a kernel takes to compile.
#pragma once

#include "interface.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-identifier-naming): CUDA's names

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static __attribute__((section("shared_memory")))

extern "C" {
int printf(const char* format, ...);
[[gnu::weak, gnu::visibility("hidden")]] extern char __start_shared_memory[], __stop_shared_memory[];
}

namespace stand_in {

static Thread thread;

struct SourceLine {
  const char* file;
  unsigned line;
};

/// Kernels are compiled with the checks of the undefined-behaviour sanitizer, which call these.
#define STAND_IN_FAULT(check, what)                                                                                    \
  void on_##check(const SourceLine* where) __asm__("__ubsan_handle_" #check);                                          \
  inline __attribute__((used)) void on_##check(const SourceLine* where) {                                              \
    thread.fault(what, where->file, where->line);                                                                      \
  }

STAND_IN_FAULT(add_overflow, "a signed sum overflows")
STAND_IN_FAULT(sub_overflow, "a signed difference overflows")
STAND_IN_FAULT(mul_overflow, "a signed product overflows")
STAND_IN_FAULT(negate_overflow, "a negation overflows")
STAND_IN_FAULT(divrem_overflow, "a division is undefined")
STAND_IN_FAULT(shift_out_of_bounds, "a shift is undefined")
STAND_IN_FAULT(out_of_bounds, "an index is outside its array")
STAND_IN_FAULT(type_mismatch_v1, "an access is misaligned")

template <class To, class From> To same_bits(const From& from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

template <class T> inline constexpr Parameter parameter_of{sizeof(T), false};
template <class T> inline constexpr Parameter parameter_of<T*>{sizeof(T*), true};

template <auto function, class Signature = decltype(function)> struct Entry;

template <auto function, class... Ts> struct Entry<function, void (*)(Ts...)> {
  /// Unlike the arguments of a call, those in braces are evaluated in order.
  struct Call {
    Call(Ts... arguments) { function(arguments...); }
  };

  static void run([[maybe_unused]] const unsigned long long* words) { Call{same_bits<Ts>(*words++)...}; }
  static constexpr Parameter parameters[] = {parameter_of<Ts>..., {}};

  static constexpr Kernel describe(unsigned threads) {
    return {run, parameters, sizeof...(Ts), threads, &thread, __start_shared_memory, __stop_shared_memory};
  }
};

} // namespace stand_in

/// Kernels go in here, where CUDA's functions hide those of the C library.
namespace device {

static const stand_in::Triple& threadIdx = stand_in::thread.index;
static const stand_in::Triple& blockIdx = stand_in::thread.block;
static const stand_in::Triple& blockDim = stand_in::thread.block_size;
static const stand_in::Triple& gridDim = stand_in::thread.grid_size;

inline void __syncthreads(int line = __builtin_LINE()) { stand_in::thread.barrier(line); }

inline unsigned __shfl_xor_sync(unsigned members, unsigned value, int mask) {
  return stand_in::thread.shuffle(members, value, mask);
}

struct Exchange {
  unsigned sent, source, received;
};

inline unsigned exchanged(unsigned members, Exchange own, void (*work)(void* const* lanes)) {
  if (members != 0xFFFF'FFFF) stand_in::thread.fault("a shuffle or a vote is not of one whole warp", "", 0);
  stand_in::thread.in_warp(&own, work);
  return own.received;
}

inline void move_between_lanes(void* const* lanes) {
  for (unsigned lane = 0; lane < 32; ++lane) {
    Exchange& own = *static_cast<Exchange*>(lanes[lane]);
    own.received = static_cast<Exchange*>(lanes[own.source])->sent;
  }
}

inline void count_votes(void* const* lanes) {
  unsigned votes = 0;
  for (unsigned lane = 0; lane < 32; ++lane) votes |= (static_cast<Exchange*>(lanes[lane])->sent & 1) << lane;
  for (unsigned lane = 0; lane < 32; ++lane) static_cast<Exchange*>(lanes[lane])->received = votes;
}

inline unsigned __shfl_sync(unsigned members, unsigned value, unsigned source) {
  return exchanged(members, {value, source % 32, 0}, move_between_lanes);
}

inline unsigned __ballot_sync(unsigned members, bool vote) { return exchanged(members, {vote, 0, 0}, count_votes); }

/// Threads take turns only at barriers and shuffles.
template <class T> T atomicExch(T* place, decltype(+*place) value) {
  const T before = *place;
  *place = value;
  return before;
}

// Only the overloads that CUDA has. Sums of integers wrap.
#define STAND_IN_ATOMIC(name, T, result)                                                                               \
  inline T name(T* place, T x) { return atomicExch<T>(place, result); }
#define STAND_IN_EXTREMES(T)                                                                                           \
  STAND_IN_ATOMIC(atomicMin, T, x < *place ? x : *place)                                                               \
  STAND_IN_ATOMIC(atomicMax, T, x > *place ? x : *place)
#define STAND_IN_ATOMICS(T)                                                                                            \
  STAND_IN_EXTREMES(T)                                                                                                 \
  STAND_IN_ATOMIC(atomicAdd, T, static_cast<T>(static_cast<unsigned long long>(*place) + x))                           \
  STAND_IN_ATOMIC(atomicAnd, T, (*place) & x)                                                                          \
  STAND_IN_ATOMIC(atomicOr, T, *place | x)                                                                             \
  STAND_IN_ATOMIC(atomicXor, T, *place ^ x)                                                                            \
  inline T atomicCAS(T* place, T expected, T x) { return atomicExch(place, *place == expected ? x : *place); }

STAND_IN_ATOMICS(int)
STAND_IN_ATOMICS(unsigned)
STAND_IN_ATOMICS(unsigned long long)
STAND_IN_EXTREMES(long long)
STAND_IN_ATOMIC(atomicAdd, double, *place + x)

/// In global memory, a device flushes subnormals.
inline float atomicAdd(float* place, float x) {
  const char* const byte = reinterpret_cast<const char*>(place);
  const bool is_shared = byte >= __start_shared_memory && byte < __stop_shared_memory;
  const auto flushed = [&](float y) { return is_shared || __builtin_fabsf(y) >= 0x1p-126F ? y : y * 0; };
  return atomicExch(place, flushed(flushed(*place) + flushed(x)));
}

#define STAND_IN_VECTORS(name, T)                                                                                      \
  struct __align__(2 * sizeof(T)) name##2 { T x, y; };                                                                 \
  struct __align__(4 * sizeof(T)) name##4 { T x, y, z, w; };                                                           \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                                           \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

STAND_IN_VECTORS(char, signed char)
STAND_IN_VECTORS(uchar, unsigned char)
STAND_IN_VECTORS(short, short)
STAND_IN_VECTORS(ushort, unsigned short)
STAND_IN_VECTORS(int, int)
STAND_IN_VECTORS(uint, unsigned)
STAND_IN_VECTORS(longlong, long long)
STAND_IN_VECTORS(ulonglong, unsigned long long)
STAND_IN_VECTORS(float, float)
STAND_IN_VECTORS(double, double)

inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }

template <class T> auto min(T a, T b) { return a < b ? +a : +b; }
template <class T> auto max(T a, T b) { return a < b ? +b : +a; }

inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }

inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}

inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline unsigned long long joined(unsigned low, unsigned high) { return 0x1'0000'0000ULL * high + low; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) { return joined(low, high) << n % 32 >> 32; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned n) { return joined(low, high) >> n % 32; }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (joined(low, high) >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
  return result;
}

inline int __mulhi(int a, int b) { return 1LL * a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ULL * a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128_t{a} * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t{a} * b >> 64; }
inline int __rhadd(int a, int b) { return (1LL + a + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return (1ULL + a + b) >> 1; }
inline unsigned __sad(int a, int b, unsigned c) { return c + max(a, b) - min(a, b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned c) { return c + max(a, b) - min(a, b); }

template <class Byte> unsigned dot_of_bytes(unsigned a, unsigned b, unsigned sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += static_cast<Byte>(a >> shift) * static_cast<Byte>(b >> shift);
  return sum;
}

inline int __dp4a(int a, int b, int c) { return dot_of_bytes<signed char>(a, b, c); }
inline unsigned __dp4a(unsigned a, unsigned b, unsigned c) { return dot_of_bytes<unsigned char>(a, b, c); }

// These say nothing of the accuracy of NVIDIA's functions. They compute in the next wider type, so that the errors
// of the host's library stay out of the tests.
#define STAND_IN_MATH(name)                                                                                            \
  template <class... Ts> float name##f(float x, Ts... more) { return __builtin_##name(double{x}, more...); }           \
  template <class... Ts> double name(double x, Ts... more) { return __builtin_##name##l(x, more...); }

#define STAND_IN_MATH_4(a, b, c, d) STAND_IN_MATH(a) STAND_IN_MATH(b) STAND_IN_MATH(c) STAND_IN_MATH(d)

// clang-format off
STAND_IN_MATH_4(exp, exp2, expm1, pow)      STAND_IN_MATH_4(log, log2, log10, log1p)
STAND_IN_MATH_4(sin, cos, tan, atan2)       STAND_IN_MATH_4(asin, acos, atan, erf)
STAND_IN_MATH_4(sinh, cosh, tanh, cbrt)     STAND_IN_MATH_4(asinh, acosh, atanh, hypot)
STAND_IN_MATH_4(floor, ceil, trunc, round)  STAND_IN_MATH(rint) STAND_IN_MATH(fmod)
    // clang-format on

    inline float fabsf(float x) {
  return __builtin_fabsf(x);
}
inline double fabs(double x) { return __builtin_fabs(x); }
inline float copysignf(float x, float y) { return __builtin_copysignf(x, y); }
inline double copysign(double x, double y) { return __builtin_copysign(x, y); }
inline float sqrtf(float x) { return __builtin_sqrtf(x); }
inline double sqrt(double x) { return __builtin_sqrt(x); }
inline float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline double fmin(double a, double b) { return a != a || b < a ? b : a; }
inline double fmax(double a, double b) { return a != a || b > a ? b : a; }
inline float fminf(float a, float b) { return fmin(a, b); }
inline float fmaxf(float a, float b) { return fmax(a, b); }
inline double rsqrt(double x) { return 1 / __builtin_sqrtl(x); }
inline float rsqrtf(float x) { return 1 / __builtin_sqrt(x); }
inline double exp10(double x) { return __builtin_powl(10, x); }
inline float exp10f(float x) { return __builtin_pow(10, x); }
inline float __expf(float x) { return exp2f(x * 1.442695f); }
inline float __exp10f(float x) { return exp2f(x * 3.321928f); }
inline float __fdividef(float a, float b) { return fabsf(b) > 0x1p126f ? a * 0 : a * (1 / b); }
inline float __logf(float x) { return log2f(x) * 0.6931472f; }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }

// The NVRTC stand-in turns an inline PTX instruction into a call such as these.
inline void ptx_cvt_f32_f16(float& value, unsigned short bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  if (exponent == 31) value = fraction ? __builtin_nanf("") : __builtin_inff();
  else value = __builtin_ldexpf(exponent ? fraction + 1024 : fraction, max(exponent, 1) - 25);
  if (bits >> 15) value = -value;
}

inline void ptx_cvt_rn_f16_f32(unsigned short& bits, float value) {
  const float magnitude = fminf(fabsf(value), 65536);
  const int exponent = max(static_cast<int>(__float_as_uint(magnitude) >> 23) - 127, -14);
  const int units = static_cast<int>(__builtin_rintf(__builtin_ldexpf(magnitude, 10 - exponent)));
  bits = value != value ? 0x7FFF : (__float_as_uint(value) >> 16 & 0x8000) | ((exponent + 14) * 1024 + units);
}

} // namespace device

// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-identifier-naming)
