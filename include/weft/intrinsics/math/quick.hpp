// The approximations of Math::fast, for float. They keep about 17 bits where operands and results are finite and not
// tiny. docs/math.md gives their bounds.
#pragma once

#include "weft/intrinsics/math/logarithm.hpp"
#include "weft/intrinsics/math/trigonometry.hpp"

namespace weft::detail::math::quick {

/// 2^(x * unit), which saturates to 0 and to infinity. The series gives twice the power, so that the scale is still
/// finite for the largest results.
inline Term power(const Term& x, double unit) {
  const Term bounded = clamp(x, -126 / unit, 129 / unit);
  const Term shifted = mul_add(bounded, unit, shifter(x) - 1);
  const Term fraction = mul_add(bounded, unit, (shifter(x) - 1) - shifted);
  return mul_add(fraction, polynomial(fraction, quick_exp2_series), 2) * scale_of(shifted);
}

/// 2^(x * unit) - 1, for a moderate exponent.
inline Term power_less_one(const Term& x, double unit) {
  const Term shifted = mul_add(x, unit, shifter(x));
  const Term fraction = mul_add(x, unit, -(shifted - shifter(x)));
  const Term scale = scale_of(shifted);
  return mul_add(scale * fraction, polynomial(fraction, quick_exp2m1_series), -(1 - scale));
}

inline Term exp(const Term& x) { return power(x, x.part(log2_e)); }
inline Term exp2(const Term& x) { return power(x, 1); }
inline Term exp10(const Term& x) { return power(x, std::log2(10.0)); }
inline Term sigmoid(const Term& x) { return 1 / (1 + quick::exp(-x)); }

inline Term tanh(const Term& x) {
  const Term m = power_less_one(clamp(x, -10, 10), 2 * x.part(log2_e));
  return m / (m + 2);
}

/// The series is that of log2(erfc(a)).
inline Term erf(const Term& x) {
  const Term a = min(abs(x), 4);
  return copysign(power_less_one(a * polynomial(a, quick_erf_series), 1), x);
}

inline Term log2(const Term& x) {
  const Factored parts = factored_bits(x.bits(), std::sqrt(0.5));
  const Term f = parts.significand - 1;
  return mul_add(f, polynomial(f, quick_log2_series), parts.exponent);
}

inline Term log(const Term& x) { return quick::log2(x) * std::log(2.0); }
inline Term log10(const Term& x) { return quick::log2(x) * std::log10(2.0); }

inline Term pow(const Term& x, const Term& y) {
  const Term usual = quick::exp2(y * quick::log2(abs(x)));
  return select_rarely(!(x > 0), unusual_power(x, y, usual), usual);
}

/// Halving the bits halves the exponent, which gives a guess within 3.5%.
inline Term rsqrt(const Term& x) {
  const Term guess = (0x5F37'59DF - (x.bits() >> 1)).real();
  return guess * polynomial(x * guess * guess, quick_rsqrt_series);
}

/// sin(x - n * pi), with the sign that the last bit of `shifted` gives. One series covers the whole half turn.
inline Term sine_around(const Term& x, const Term& n, const Term& shifted) {
  const auto less_part = [&](std::size_t which, const Term& r) { return residual(n, -2 * x.part(half_pi, which), r); };
  const Term r = mul_add(n, -2 * x.part(half_pi, 2), less_part(1, less_part(0, x)));
  return flipped(r * mul_add(r * r, polynomial(r * r, quick_sin_series), 1), shifted.bits() << 31);
}

inline constexpr double whole = 0x1.8p23;

inline Term sin(const Term& x) {
  const Term a = abs(x);
  const Term shifted = mul_add(a, x.part(two_over_pi) / 2, whole);
  return flipped(unless_large(a, sine, sine_around(a, shifted - whole, shifted)), sign_bit(x));
}

inline Term cos(const Term& x) {
  const Term shifted = mul_add(x, x.part(two_over_pi) / 2, 0.5) + whole;
  return unless_large(abs(x), cosine, sine_around(x, (shifted - whole) - 0.5, shifted));
}

inline Term fmin(const Term& a, const Term& b) { return min(a, b); }
inline Term fmax(const Term& a, const Term& b) { return max(a, b); }

} // namespace weft::detail::math::quick
