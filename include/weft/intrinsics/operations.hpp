// The built-in intrinsics: for each, its description, its tag in `weft::op`, and its function.
#pragma once

#include "weft/intrinsics/integer_meaning.hpp"
#include "weft/intrinsics/intrinsic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <utility>

/// An operation and its tag. `reference` is its meaning, in terms of the C++ scalars `x...`.
#define WEFT_OPERATION(function, Tag, Accepted, arity, reference)                                                      \
  namespace detail {                                                                                                   \
  struct Tag : Uniform<Accepted, arity> {                                                                              \
    static constexpr const char* name = #function;                                                                     \
    static const Expansions expansions;                                                                                \
    static auto meaning(auto... x) { return reference; }                                                               \
  };                                                                                                                   \
  }                                                                                                                    \
  namespace op {                                                                                                       \
  inline constexpr detail::Tag function{};                                                                             \
  }

/// One row: the same, and the function that calls it.
#define WEFT_INTRINSIC(function, Tag, Accepted, arity, reference)                                                      \
  WEFT_OPERATION(function, Tag, Accepted, arity, reference)                                                            \
  template <class... Xs>                                                                                               \
    requires(detail::Operands<Xs...> && sizeof...(Xs) == (arity))                                                      \
  detail::CallOf<detail::Tag, Xs...> function(const Xs&... operands) {                                                 \
    return detail::call_intrinsic<detail::Tag>(operands...);                                                           \
  }

namespace weft {

namespace detail {
using NarrowIntegers = Types<std::int8_t, std::int16_t, std::int32_t, std::uint8_t, std::uint16_t, std::uint32_t>;

template <class T> T unless_integer(T x, double rounded) { return Integer<T> ? x : static_cast<T>(rounded); }
template <Floating T> T plain_abs(T x) { return std::fabs(x); }
template <Integer T> T plain_abs(T x) { return std::cmp_less(+x, 0) ? from_bits<T>(0 - to_bits(x)) : x; }
template <class T> T plain_exp10(T x) { return std::pow(T{10}, x); }
template <class T> T plain_sigmoid(T x) { return std::exp(std::min(x, T{0})) / (1 + std::exp(-std::fabs(x))); }
} // namespace detail

WEFT_INTRINSIC(clz, Clz, Integers, 1, std::countl_zero(without_sign(x)...))
WEFT_INTRINSIC(ctz, Ctz, Integers, 1, std::countr_zero(without_sign(x)...))
WEFT_INTRINSIC(popcount, Popcount, Integers, 1, std::popcount(without_sign(x)...))
WEFT_OPERATION(rotate_left, RotateLeft, Integers, 2, plain_rotate_left(x...))
WEFT_OPERATION(rotate_right, RotateRight, Integers, 2, plain_rotate_right(x...))
WEFT_INTRINSIC(byte_swap, ByteSwap, Integers, 1, plain_reverse(x..., 8))
WEFT_INTRINSIC(bit_reverse, BitReverse, Integers, 1, plain_reverse(x..., 1))
WEFT_INTRINSIC(multiply_high, MultiplyHigh, Integers, 2, plain_multiply_high(x...))
WEFT_INTRINSIC(widening_multiply, WideningMultiply, NarrowIntegers, 2, plain_widening_multiply(x...))
WEFT_INTRINSIC(saturating_add, SaturatingAdd, Integers, 2, plain_saturating_add(x...))
WEFT_INTRINSIC(saturating_sub, SaturatingSub, Integers, 2, plain_saturating_sub(x...))
WEFT_INTRINSIC(rounding_average, RoundingAverage, Integers, 2, plain_rounding_average(x...))
WEFT_INTRINSIC(absolute_difference, AbsoluteDifference, Integers, 2, plain_absolute_difference(x...))

WEFT_INTRINSIC(exp, Exp, Floats, 1, std::exp(x...))
WEFT_INTRINSIC(exp2, Exp2, Floats, 1, std::exp2(x...))
WEFT_INTRINSIC(exp10, Exp10, Floats, 1, plain_exp10(x...))
WEFT_INTRINSIC(expm1, Expm1, Floats, 1, std::expm1(x...))
WEFT_INTRINSIC(log, Log, Floats, 1, std::log(x...))
WEFT_INTRINSIC(log2, Log2, Floats, 1, std::log2(x...))
WEFT_INTRINSIC(log10, Log10, Floats, 1, std::log10(x...))
WEFT_INTRINSIC(log1p, Log1p, Floats, 1, std::log1p(x...))
WEFT_INTRINSIC(pow, Pow, Floats, 2, std::pow(x...))
WEFT_INTRINSIC(sqrt, Sqrt, Floats, 1, std::sqrt(x...))
WEFT_INTRINSIC(rsqrt, Rsqrt, Floats, 1, 1 / std::sqrt(x...))
WEFT_INTRINSIC(cbrt, Cbrt, Floats, 1, std::cbrt(x...))
WEFT_INTRINSIC(hypot, Hypot, Floats, 2, std::hypot(x...))
WEFT_INTRINSIC(sin, Sin, Floats, 1, std::sin(x...))
WEFT_INTRINSIC(cos, Cos, Floats, 1, std::cos(x...))
WEFT_INTRINSIC(tan, Tan, Floats, 1, std::tan(x...))
WEFT_INTRINSIC(asin, Asin, Floats, 1, std::asin(x...))
WEFT_INTRINSIC(acos, Acos, Floats, 1, std::acos(x...))
WEFT_INTRINSIC(atan, Atan, Floats, 1, std::atan(x...))
WEFT_INTRINSIC(atan2, Atan2, Floats, 2, std::atan2(x...))
WEFT_INTRINSIC(sinh, Sinh, Floats, 1, std::sinh(x...))
WEFT_INTRINSIC(cosh, Cosh, Floats, 1, std::cosh(x...))
WEFT_INTRINSIC(tanh, Tanh, Floats, 1, std::tanh(x...))
WEFT_INTRINSIC(asinh, Asinh, Floats, 1, std::asinh(x...))
WEFT_INTRINSIC(acosh, Acosh, Floats, 1, std::acosh(x...))
WEFT_INTRINSIC(atanh, Atanh, Floats, 1, std::atanh(x...))
WEFT_INTRINSIC(erf, Erf, Floats, 1, std::erf(x...))
WEFT_INTRINSIC(erfc, Erfc, Floats, 1, std::erfc(x...))
WEFT_INTRINSIC(sigmoid, Sigmoid, Floats, 1, plain_sigmoid(x...))

WEFT_INTRINSIC(floor, Floor, Numbers, 1, unless_integer(x..., std::floor(x...)))
WEFT_INTRINSIC(ceil, Ceil, Numbers, 1, unless_integer(x..., std::ceil(x...)))
WEFT_INTRINSIC(trunc, Trunc, Numbers, 1, unless_integer(x..., std::trunc(x...)))
WEFT_INTRINSIC(round, Round, Numbers, 1, unless_integer(x..., std::round(x...)))
WEFT_INTRINSIC(nearbyint, Nearbyint, Numbers, 1, unless_integer(x..., std::nearbyint(x...)))
WEFT_INTRINSIC(rint, Rint, Numbers, 1, unless_integer(x..., std::rint(x...)))
WEFT_INTRINSIC(abs, Abs, Numbers, 1, plain_abs(x...))
WEFT_INTRINSIC(fma, Fma, Floats, 3, std::fma(x...))
WEFT_INTRINSIC(fmod, Fmod, Floats, 2, std::fmod(x...))
WEFT_INTRINSIC(fmin, Fmin, Floats, 2, std::fmin(x...))
WEFT_INTRINSIC(fmax, Fmax, Floats, 2, std::fmax(x...))
WEFT_INTRINSIC(copysign, Copysign, Floats, 2, std::copysign(x...))
WEFT_INTRINSIC(nextafter, Nextafter, Floats, 2, std::nextafter(x...))
WEFT_INTRINSIC(isnan, Isnan, Floats, 1, std::isnan(x...))
WEFT_INTRINSIC(isinf, Isinf, Floats, 1, std::isinf(x...))
WEFT_INTRINSIC(isfinite, Isfinite, Floats, 1, std::isfinite(x...))

namespace detail {
/// The exponent arrives in the type of `x`, as the operands of an intrinsic share one type.
struct Ldexp : Uniform<Floats, 2> {
  static constexpr const char* name = "ldexp";
  static const Expansions expansions;
  template <class T> static T meaning(T x, T n) {
    return std::ldexp(x, static_cast<int>(std::clamp<T>(n, -9999, 9999)));
  }
};

struct SaturatingCasts : Uniform<Integers> {
  static const Expansions expansions;
};

template <Integer U> struct SaturatingCast : SaturatingCasts {
  static constexpr const char* name = saturating_cast_name(type_of<U>);
  static U meaning(Wide x) { return saturated<U>(x); }
};

/// Marks the condition of a select as seldom true. A target may then branch around the select's first side.
struct Rarely : Uniform<Types<bool>> {
  static constexpr const char* name = "rarely";
  static const Expansions expansions;
  static bool meaning(bool condition) { return condition; }
};
} // namespace detail

namespace op {
inline constexpr detail::Ldexp ldexp{};
template <detail::Integer U> inline constexpr detail::SaturatingCast<U> saturating_cast{};
} // namespace op

/// The integer of type `U` that is nearest to the integer `x`.
template <detail::Integer U, class X>
  requires detail::Operands<X>
detail::CallOf<detail::SaturatingCast<U>, X> saturating_cast(const X& x) {
  return detail::call_intrinsic<detail::SaturatingCast<U>>(x);
}

/// The count has any integer type, and is taken modulo the width of `x`, so a negative one turns the other way.
template <class X, class N>
  requires(detail::Operands<X, N> && detail::Integer<detail::ScalarOf<N>>)
Expr<detail::Lanewise<detail::ScalarOf<X>, X, N>> rotate_left(const X& x, const N& count) {
  return detail::call_intrinsic<detail::RotateLeft>(x, cast<detail::ScalarOf<X>>(count));
}

template <class X, class N>
  requires(detail::Operands<X, N> && detail::Integer<detail::ScalarOf<N>>)
Expr<detail::Lanewise<detail::ScalarOf<X>, X, N>> rotate_right(const X& x, const N& count) {
  return detail::call_intrinsic<detail::RotateRight>(x, cast<detail::ScalarOf<X>>(count));
}

/// x * 2^exponent, for an exponent of any integer type.
template <class X, class N>
  requires(detail::Operands<X, N> && detail::Integer<detail::ScalarOf<N>>)
Expr<detail::Lanewise<detail::ScalarOf<X>, X, N>> ldexp(const X& x, const N& exponent) {
  using namespace detail;
  if constexpr (std::same_as<ScalarOf<X>, bf16> && sizeof(ScalarOf<N>) > 1) {
    // A bf16 holds the integers only up to 256, and spans more powers of two. Scaling by the excess first is exact.
    const auto whole = cast<float>(exponent);
    const auto part = clamp(whole, -256, 256);
    return call_intrinsic<Ldexp>(call_intrinsic<Ldexp>(x, cast<bf16>(whole - part)), cast<bf16>(part));
  } else {
    return call_intrinsic<Ldexp>(x, cast<ScalarOf<X>>(exponent));
  }
}

} // namespace weft

#undef WEFT_INTRINSIC
#undef WEFT_OPERATION
