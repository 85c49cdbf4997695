// The exponentials, and what is made of them: the hyperbolic functions, the sigmoid and the error functions.
#pragma once

#include "weft/intrinsics/math/exact.hpp"

namespace weft::detail::math {

/// e^x as 2^n * e^r, where r = head + rest is at most about ln(2) / 2, and `head` is exact.
struct Exponential {
  Term shifted; ///< n + shifter
  Term head;
  Term rest;
  Term r = head + rest;

  Term n() const { return shifted - shifter(shifted); }

  /// e^r - 1 - head.
  Term tail() const { return mul_add(r * r, polynomial(r, exp_series), rest); }

  /// e^r - 1, with one more rounding than `head + tail()` and a shorter chain of dependences.
  Term growth() const { return mul_add(r * r, polynomial(r, exp_series), r); }

  /// For an n that gives a normal number.
  Term moderate() const { return (1 + growth()) * scale_of(shifted); }

  Pair unscaled() const { return ordered_sum(1, head + tail()); }
};

/// Beyond this, e^x is infinite and e^-x is zero.
inline double exp_limit(const Term& x) { return x.by_type(110, 750); }

inline Exponential exponential(const Term& x) {
  const Term shifted = mul_add(x, x.part(log2_e), shifter(x));
  const Term n = shifted - shifter(x);
  const Term head = mul_add(n, -x.part(short_ln_2), x);
  return {shifted, head, n * -x.part(short_ln_2, 1), mul_add(n, -x.part(short_ln_2, 1), head)};
}

inline Exponential exponential(const Pair& x) {
  const Exponential first = exponential(x.high);
  return {first.shifted, first.head, mul_add(first.n(), -x.high.part(short_ln_2, 1), x.low)};
}

/// Within this, e^x and e^-x are normal numbers.
inline double moderate_limit(const Term& x) { return x.by_type(86, 707); }

/// The value of `e`, which is e^(x * unit), for any x.
inline Term anywhere(const Exponential& e, const Term& x, double unit = 1) {
  const double limit = exp_limit(x) / unit;
  return select(x > limit, infinity, select(x < -limit, 0, scaled(1 + e.growth(), e.shifted)));
}

inline Term mostly_moderate(const Exponential& e, const Term& x, double unit = 1) {
  return select_rarely(abs(x) > moderate_limit(x) / unit, anywhere(e, x, unit), e.moderate());
}

inline Term exp(const Term& x) { return mostly_moderate(exponential(x), x); }

inline Term exp2(const Term& x) {
  const Term shifted = x + shifter(x);
  const Term fraction = x - (shifted - shifter(x));
  const Term r = fraction * x.part(ln_2);
  return mostly_moderate({shifted, r, x.like(0), r}, x, x.part(ln_2));
}

inline Term exp10(const Term& x) {
  return mostly_moderate(exponential(product(pair_like(x, ln_10), x)), x, x.part(ln_10));
}

/// Beyond this, e^-x is lost beside 1 in either type.
inline constexpr double negligible_exponent = 40;

inline Term expm1(const Term& x) {
  const Exponential e = exponential(clamp(x, -negligible_exponent, exp_limit(x)));
  const Pair one_less = exact_sum(1, -power_of_two(-min(e.n(), 2 * negligible_exponent)));
  const Pair sum = ordered_sum(one_less.high, e.head);
  return copysign(scaled(sum.high + (sum.low + (one_less.low + e.tail())), e.shifted), x);
}

/// (e^a + sign * e^-a) / 2, which is 2^(n - 1) * (e^r + sign * 4^-n * e^-r).
inline Term hyperbolic(const Term& a, double sign) {
  const Exponential up = exponential(min(a, exp_limit(a)));
  const Exponential down{up.shifted, -up.head, -up.rest, -up.r};
  const Term weight = sign * power_of_two(-2 * min(up.n(), negligible_exponent));
  const Pair ones = ordered_sum(1, weight);
  const Pair heads = ordered_sum(up.head, weight * down.head);
  const Pair sum = ordered_sum(ones.high, heads.high);
  const Term tails = mul_add(weight, down.tail(), up.tail());
  return scaled(sum.high + (tails + (sum.low + ones.low + heads.low)), up.shifted - 1);
}

inline Term sinh(const Term& x) { return copysign(hyperbolic(abs(x), -1), x); }
inline Term cosh(const Term& x) { return hyperbolic(abs(x), 1); }

/// m / (m + 2), where m = e^2|x| - 1.
inline Term tanh(const Term& x) {
  const Exponential e = exponential(min(abs(x + x), negligible_exponent));
  const Term scale = scale_of(e.shifted);
  const Pair first = ordered_sum(scale - 1, scale * e.head);
  const Pair m = ordered_sum(first.high, mul_add(scale, e.tail(), first.low));
  // The sum is exact until m is so large that the result is within an ULP of 1.
  return select(abs(x) < tiny, x, copysign(rounded(quotient(m, with_rest(ordered_sum(2, m.high), m.low))), x));
}

/// 1 / (1 + e) or e / (1 + e), where e = e^-|x| cannot overflow.
inline Term sigmoid(const Term& x) {
  const Exponential e = exponential(max(-abs(x), -exp_limit(x)));
  const Pair unscaled = e.unscaled();
  const Pair above = select(x < 0, unscaled, Pair{x.like(1), x.like(0)});
  const Term ratio = rounded(quotient(above, ordered_sum(1, scaled(unscaled.high, e.shifted))));
  return select(x < 0, scaled(ratio, e.shifted), ratio);
}

/// erfc(a) is e^(-a * a) * (erfc_offset + erfc_correction(a)) / (erfc_offset + a). The offset keeps the correction,
/// and so its rounding errors, small for every a.
inline constexpr double erfc_offset = 0.625;
inline Term erfc_correction(const Term& a) { return polynomial(mul_add(a / (a + 3), 2, -1), erfc_series); }

inline Term erf(const Term& x) {
  const Term a = min(abs(x), 6);
  const Term fraction = (erfc_offset + erfc_correction(a)) / (erfc_offset + a);
  const Term far = mul_add(-exponential(-a * a).moderate(), fraction, 1);
  const Term near = select(a < tiny, a * (1 + x.part(erf_series)), mul_add(a, polynomial(a * a, erf_series), a));
  return copysign(select(a < 1, near, far), x);
}

/// For float, with an `fma` that rounds once. The fourth root of erfc is close to a short polynomial.
inline Term fused_erf(const Term& x) {
  const Term a = min(abs(x), 4);
  const Term root = polynomial(a - 1, erfc_root_series);
  const Term square = root * root;
  const Term far = (mul_add(-square, square, 1).bits() | sign_bit(x)).real();
  return select(a < 1, mul_add(x, polynomial(x * x, short_erf_series), x), far);
}

inline Term erfc(const Term& x) {
  const Term a = min(abs(x), x.by_type(10.25, 27.5));
  const Exponential e = exponential(exact_product(-a, a));
  const Pair above = product(e.unscaled(), ordered_sum(erfc_offset, erfc_correction(a)));
  const Term result = scaled(rounded(quotient(above, exact_sum(erfc_offset, a))), e.shifted);
  return select(x < 0, 2 - result, result);
}

} // namespace weft::detail::math
