// What each intrinsic becomes on a target that has no rule for it. docs/math.md gives the measured errors.
#pragma once

#include "weft/intrinsics/expansions.hpp"
#include "weft/intrinsics/halves.hpp"
#include "weft/intrinsics/math/integers.hpp"
#include "weft/intrinsics/math/logarithm.hpp"
#include "weft/intrinsics/math/quick.hpp"
#include "weft/intrinsics/math/trigonometry.hpp"
#include "weft/intrinsics/packed_dp4a.hpp"
#include "weft/support/entry.hpp"

namespace weft::detail {
namespace math {

inline Term unchanged(const Term& x) { return x; }
inline Term unfused(const Term& a, const Term& b, const Term& c) { return a * b + c; }
inline Term fused(const Term& a, const Term& b, const Term& c) {
  return Term(call(operation_of<Fma>(), a.type(), {a.value(), b.value(), c.value()}));
}
inline Term plain_quotient(const Term& a, const Term& b) { return a / b; }
inline Term erf_with_fma(const Term& x) { return x.type().bits == 32 ? fused_erf(x) : erf(x); }
inline Value saturate(const Value& node) { return saturating_cast(node.type(), Term(node[0])).value(); }

} // namespace math

// NOLINTBEGIN(misc-definitions-in-headers): where these are not inline, only src/runtime.cpp includes them
WEFT_ENTRY const Expansions Exp::expansions{.floats = math::exp, .approximate = math::quick::exp, .is_long = true};
WEFT_ENTRY const Expansions Exp2::expansions{.floats = math::exp2, .approximate = math::quick::exp2, .is_long = true};
WEFT_ENTRY const Expansions Exp10::expansions{
    .floats = math::exp10, .approximate = math::quick::exp10, .is_long = true};
WEFT_ENTRY const Expansions Expm1::expansions{.floats = math::expm1, .is_long = true};
WEFT_ENTRY const Expansions Log::expansions{.floats = math::log, .approximate = math::quick::log, .is_long = true};
WEFT_ENTRY const Expansions Log2::expansions{.floats = math::log2, .approximate = math::quick::log2, .is_long = true};
WEFT_ENTRY const Expansions Log10::expansions{
    .floats = math::log10, .approximate = math::quick::log10, .is_long = true};
WEFT_ENTRY const Expansions Log1p::expansions{.floats = math::log1p, .is_long = true};
WEFT_ENTRY const Expansions Pow::expansions{.floats = math::pow, .approximate = math::quick::pow, .is_long = true};
WEFT_ENTRY const Expansions Cbrt::expansions{.floats = math::cbrt, .is_long = true};
WEFT_ENTRY const Expansions Hypot::expansions{.floats = math::hypot, .is_long = true};
WEFT_ENTRY const Expansions Sin::expansions{.floats = math::sin, .approximate = math::quick::sin, .is_long = true};
WEFT_ENTRY const Expansions Cos::expansions{.floats = math::cos, .approximate = math::quick::cos, .is_long = true};
WEFT_ENTRY const Expansions Tan::expansions{.floats = math::tan, .is_long = true};
WEFT_ENTRY const Expansions Asin::expansions{.floats = math::asin, .is_long = true};
WEFT_ENTRY const Expansions Acos::expansions{.floats = math::acos, .is_long = true};
WEFT_ENTRY const Expansions Atan::expansions{.floats = math::atan, .is_long = true};
WEFT_ENTRY const Expansions Atan2::expansions{.floats = math::atan2, .is_long = true};
WEFT_ENTRY const Expansions Sinh::expansions{.floats = math::sinh, .is_long = true};
WEFT_ENTRY const Expansions Cosh::expansions{.floats = math::cosh, .is_long = true};
WEFT_ENTRY const Expansions Tanh::expansions{.floats = math::tanh, .approximate = math::quick::tanh, .is_long = true};
WEFT_ENTRY const Expansions Asinh::expansions{.floats = math::asinh, .is_long = true};
WEFT_ENTRY const Expansions Acosh::expansions{.floats = math::acosh, .is_long = true};
WEFT_ENTRY const Expansions Atanh::expansions{.floats = math::atanh, .is_long = true};
WEFT_ENTRY const Expansions Erf::expansions{
    .floats = math::erf, .fused = math::erf_with_fma, .approximate = math::quick::erf, .is_long = true};
WEFT_ENTRY const Expansions Erfc::expansions{.floats = math::erfc, .is_long = true};
WEFT_ENTRY const Expansions Sigmoid::expansions{
    .floats = math::sigmoid, .approximate = math::quick::sigmoid, .is_long = true};
WEFT_ENTRY const Expansions Rsqrt::expansions{
    .floats = math::rsqrt, .rounded = math::plain_rsqrt, .approximate = math::quick::rsqrt};

// These two must be correctly rounded, and every target has its own for float and double.
WEFT_ENTRY const Expansions Sqrt::expansions{};
WEFT_ENTRY const Expansions Fma::expansions{.halves = halves::fma};

WEFT_ENTRY const Expansions Floor::expansions{.floats = math::floor, .integers = math::unchanged};
WEFT_ENTRY const Expansions Ceil::expansions{.floats = math::ceil, .integers = math::unchanged};
WEFT_ENTRY const Expansions Trunc::expansions{.floats = math::trunc_from_floor, .integers = math::unchanged};
WEFT_ENTRY const Expansions Round::expansions{.floats = math::round, .integers = math::unchanged};
WEFT_ENTRY const Expansions Nearbyint::expansions{.floats = math::rint, .integers = math::unchanged};
WEFT_ENTRY const Expansions Rint::expansions{.floats = math::rint_by_adding, .integers = math::unchanged};
WEFT_ENTRY const Expansions Abs::expansions{
    .floats = math::abs_from_bits, .halves = halves::abs, .integers = math::wrapping_abs};
WEFT_ENTRY const Expansions Copysign::expansions{.floats = math::copysign_from_bits, .halves = halves::copysign};
WEFT_ENTRY const Expansions Nextafter::expansions{.floats = math::nextafter, .halves = halves::nextafter};
WEFT_ENTRY const Expansions Fmin::expansions{.floats = math::fmin, .without_nan = math::quick::fmin};
WEFT_ENTRY const Expansions Fmax::expansions{.floats = math::fmax, .without_nan = math::quick::fmax};
WEFT_ENTRY const Expansions Fmod::expansions{.floats = math::fmod};
WEFT_ENTRY const Expansions Ldexp::expansions{.floats = math::ldexp};
WEFT_ENTRY const Expansions Isnan::expansions{.floats = math::isnan};
WEFT_ENTRY const Expansions Isinf::expansions{.floats = math::isinf};
WEFT_ENTRY const Expansions Isfinite::expansions{.floats = math::isfinite};

WEFT_ENTRY const Expansions Clz::expansions{.integers = math::clz_by_smearing};
WEFT_ENTRY const Expansions Ctz::expansions{.integers = math::ctz_by_smearing};
WEFT_ENTRY const Expansions Popcount::expansions{.integers = math::popcount_by_adding};
WEFT_ENTRY const Expansions RotateLeft::expansions{.integers = math::rotate_left};
WEFT_ENTRY const Expansions RotateRight::expansions{.integers = math::rotate_right};
WEFT_ENTRY const Expansions ByteSwap::expansions{.integers = math::byte_swap};
WEFT_ENTRY const Expansions BitReverse::expansions{.integers = math::bit_reverse};
WEFT_ENTRY const Expansions MultiplyHigh::expansions{.integers = math::multiply_high};
WEFT_ENTRY const Expansions WideningMultiply::expansions{.integers = math::widening_multiply};
WEFT_ENTRY const Expansions SaturatingAdd::expansions{.integers = math::saturating_add};
WEFT_ENTRY const Expansions SaturatingSub::expansions{.integers = math::saturating_sub};
WEFT_ENTRY const Expansions RoundingAverage::expansions{.integers = math::rounding_average};
WEFT_ENTRY const Expansions AbsoluteDifference::expansions{.integers = math::absolute_difference};
WEFT_ENTRY const Expansions SaturatingCasts::expansions{.integers = math::saturate};
WEFT_ENTRY const Expansions Rarely::expansions{.integers = math::unchanged};
WEFT_ENTRY const Expansions Dp4a::expansions{.integers = expand_dot_product};

WEFT_ENTRY const Expansions math::MulAdd::expansions{.floats = unfused, .fused = fused};
WEFT_ENTRY const Expansions math::Residual::expansions{.floats = residual_by_halves, .fused = fused};
WEFT_ENTRY const Expansions math::RoundedQuotient::expansions{.floats = corrected_quotient, .rounded = plain_quotient};
WEFT_ENTRY const Expansions math::RoundedRoot::expansions{.floats = corrected_root, .rounded = sqrt};
// NOLINTEND(misc-definitions-in-headers)

} // namespace weft::detail
