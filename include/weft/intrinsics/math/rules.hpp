// The portable expansions of the math and integer functions, as rules. docs/math.md gives their measured errors.
#pragma once

#include "weft/intrinsics/math/integers.hpp"
#include "weft/intrinsics/math/logarithm.hpp"
#include "weft/intrinsics/math/quick.hpp"
#include "weft/intrinsics/math/trigonometry.hpp"
#include "weft/intrinsics/rule.hpp"
#include "weft/ir/traverse.hpp"

#include <cstdint>
#include <span>

namespace weft::detail::math {

/// One of the functions is set.
struct Expansion {
  const char* name;
  Term (*of_one)(const Term&) = nullptr;
  Term (*of_two)(const Term&, const Term&) = nullptr;
  Term (*of_three)(const Term&, const Term&, const Term&) = nullptr;

  Value operator()(const Values& x) const {
    if (of_three) return of_three(Term(x[0]), Term(x[1]), Term(x[2])).value();
    return (of_one ? of_one(Term(x[0])) : of_two(Term(x[0]), Term(x[1]))).value();
  }
};

inline Term unchanged(const Term& x) { return x; }
inline Term unfused(const Term& a, const Term& b, const Term& c) { return a * b + c; }
inline Term fused(const Term& a, const Term& b, const Term& c) {
  return Term(call(operation_of<Fma>(), a.type(), {a.value(), b.value(), c.value()}));
}
inline Term plain_quotient(const Term& a, const Term& b) { return a / b; }

/// Each of these is a long chain of dependent operations.
inline constexpr Expansion long_functions[] = {
    {Exp::name, exp},
    {Exp2::name, exp2},
    {Exp10::name, exp10},
    {Expm1::name, expm1},
    {Log::name, log},
    {Log2::name, log2},
    {Log10::name, log10},
    {Log1p::name, log1p},
    {Pow::name, nullptr, pow},
    {Cbrt::name, cbrt},
    {Hypot::name, nullptr, hypot},
    {Sin::name, sin},
    {Cos::name, cos},
    {Tan::name, tan},
    {Asin::name, asin},
    {Acos::name, acos},
    {Atan::name, atan},
    {Atan2::name, nullptr, atan2},
    {Sinh::name, sinh},
    {Cosh::name, cosh},
    {Tanh::name, tanh},
    {Asinh::name, asinh},
    {Acosh::name, acosh},
    {Atanh::name, atanh},
    {Erf::name, erf},
    {Erfc::name, erfc},
    {Sigmoid::name, sigmoid},
};

inline constexpr Expansion short_functions[] = {
    {Rsqrt::name, rsqrt},
    {Floor::name, floor},
    {Ceil::name, ceil},
    {Trunc::name, trunc_from_floor},
    {Round::name, round},
    {Nearbyint::name, rint},
    {Rint::name, rint_by_adding},
    {Fmod::name, nullptr, fmod},
    {Fmin::name, nullptr, fmin},
    {Fmax::name, nullptr, fmax},
    {Abs::name, abs_from_bits},
    {Copysign::name, nullptr, copysign_from_bits},
    {Ldexp::name, nullptr, ldexp},
    {Nextafter::name, nullptr, nextafter},
    {Isnan::name, isnan},
    {Isinf::name, isinf},
    {Isfinite::name, isfinite},
    {mul_add_step, nullptr, nullptr, unfused},
    {residual_step, nullptr, nullptr, residual_by_halves},
    {quotient_step, nullptr, corrected_quotient},
    {root_step, corrected_root},
};

/// Shorter forms, for a target whose `fma` rounds once.
inline constexpr Expansion with_fused_fma[] = {{mul_add_step, nullptr, nullptr, fused},
                                               {residual_step, nullptr, nullptr, fused}};
inline constexpr Expansion of_float_with_fused_fma[] = {{Erf::name, fused_erf}};

/// Shorter forms, for a target whose `/` and `sqrt` are correctly rounded.
inline constexpr Expansion with_rounded_division[] = {
    {quotient_step, nullptr, plain_quotient}, {root_step, sqrt}, {Rsqrt::name, plain_rsqrt}};

/// For Math::fast. The first are for float alone.
inline constexpr Expansion approximations[] = {
    {Exp::name, quick::exp},          {Exp2::name, quick::exp2},   {Exp10::name, quick::exp10},
    {Log::name, quick::log},          {Log2::name, quick::log2},   {Log10::name, quick::log10},
    {Pow::name, nullptr, quick::pow}, {Rsqrt::name, quick::rsqrt}, {Sin::name, quick::sin},
    {Cos::name, quick::cos},          {Tanh::name, quick::tanh},   {Erf::name, quick::erf},
    {Sigmoid::name, quick::sigmoid},
};
inline constexpr Expansion without_nan[] = {{Fmin::name, nullptr, quick::fmin}, {Fmax::name, nullptr, quick::fmax}};

inline constexpr Expansion of_integers[] = {
    {Floor::name, unchanged},
    {Ceil::name, unchanged},
    {Trunc::name, unchanged},
    {Round::name, unchanged},
    {Nearbyint::name, unchanged},
    {Rint::name, unchanged},
    {Abs::name, wrapping_abs},
    {Clz::name, clz_by_smearing},
    {Ctz::name, ctz_by_smearing},
    {Popcount::name, popcount_by_adding},
    {RotateLeft::name, nullptr, rotate_left},
    {RotateRight::name, nullptr, rotate_right},
    {ByteSwap::name, byte_swap},
    {BitReverse::name, bit_reverse},
    {MultiplyHigh::name, nullptr, multiply_high},
    {WideningMultiply::name, nullptr, widening_multiply},
    {SaturatingAdd::name, nullptr, saturating_add},
    {SaturatingSub::name, nullptr, saturating_sub},
    {RoundingAverage::name, nullptr, rounding_average},
    {AbsoluteDifference::name, nullptr, absolute_difference},
};

inline bool is_long_function(const Value& node) {
  return node.is(Kind::call) &&
         any_of(long_functions, [&](const Expansion& function) { return name_of(node) == function.name; });
}

inline bool calls_long_function(const Value& root) {
  bool found = false;
  walk(root, [&](const Value& node) {
    found = found || is_long_function(node);
    return node.has(Feature::call) && !is_known_at_call(node);
  });
  return found;
}

inline constexpr Type float_types[] = {type_of<float>, type_of<double>};
inline constexpr Type integer_types[] = {type_of<std::int8_t>,   type_of<std::int16_t>, type_of<std::int32_t>,
                                         type_of<std::int64_t>,  type_of<std::uint8_t>, type_of<std::uint16_t>,
                                         type_of<std::uint32_t>, type_of<std::uint64_t>};

inline void add_expansions(List<Rule>& rules, std::span<const Expansion> expansions,
                           std::span<const Type> types = float_types) {
  for (const Expansion& expansion : expansions)
    for (const Type type : types) rules.push_back(untyped_rule(expansion.name, type, expansion));
}

inline List<Rule> with_expansions(List<Rule> rules) {
  add_expansions(rules, long_functions);
  add_expansions(rules, short_functions);
  add_expansions(rules, of_integers, integer_types);
  for (const Type to : integer_types)
    for (const Type from : integer_types)
      rules.push_back(untyped_rule(saturating_cast_name(to), from,
                                   [to](const Values& x) { return saturating_cast(to, Term(x[0])).value(); }));
  rules.push_back(untyped_rule(Rarely::name, bool_type, Expansion{Rarely::name, unchanged}));
  return rules;
}

} // namespace weft::detail::math
