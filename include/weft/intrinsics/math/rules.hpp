// The portable expansions of the math functions, as rules. docs/math.md gives their measured errors.
#pragma once

#include "weft/intrinsics/math/logarithm.hpp"
#include "weft/intrinsics/math/trigonometry.hpp"
#include "weft/intrinsics/rule.hpp"

namespace weft::detail::math {

/// One of the two functions is set.
struct Expansion {
  const char* name;
  Term (*of_one)(const Term&) = nullptr;
  Term (*of_two)(const Term&, const Term&) = nullptr;

  Value operator()(const Values& x) const {
    return (of_one ? of_one(Term(x[0])) : of_two(Term(x[0]), Term(x[1]))).value();
  }
};

inline Term unchanged(const Term& x) { return x; }
inline Term wrapping_abs(const Term& x) { return x.type().is_signed() ? max(x, -x) : x; }

inline constexpr Expansion of_floats[] = {
    {Exp::name, exp},
    {Exp2::name, exp2},
    {Exp10::name, exp10},
    {Expm1::name, expm1},
    {Log::name, log},
    {Log2::name, log2},
    {Log10::name, log10},
    {Log1p::name, log1p},
    {Pow::name, nullptr, pow},
    {Rsqrt::name, rsqrt},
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
};

inline constexpr Expansion of_integers[] = {
    {Floor::name, unchanged},     {Ceil::name, unchanged}, {Trunc::name, unchanged},  {Round::name, unchanged},
    {Nearbyint::name, unchanged}, {Rint::name, unchanged}, {Abs::name, wrapping_abs},
};

inline List<Rule> with_expansions(List<Rule> rules) {
  const auto add = [&](const Expansion& expansion, Type type) {
    rules.push_back(untyped_rule(expansion.name, type, expansion));
  };
  for (const Expansion& expansion : of_floats) {
    add(expansion, type_of<float>);
    add(expansion, type_of<double>);
  }
  for (const Expansion& expansion : of_integers)
    for (int bits = 8; bits <= 64; bits *= 2) {
      add(expansion, {Category::signed_integer, static_cast<std::uint8_t>(bits)});
      add(expansion, {Category::unsigned_integer, static_cast<std::uint8_t>(bits)});
    }
  add({Rarely::name, unchanged}, bool_type);
  return rules;
}

} // namespace weft::detail::math
