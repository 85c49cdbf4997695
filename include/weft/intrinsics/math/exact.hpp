// The functions that have one right answer: rounding, signs, powers of two and remainders.
#pragma once

#include "weft/intrinsics/math/pair.hpp"

namespace weft::detail::math {

/// Adding this rounds a small number to an integer n, and leaves n + bias in the low bits of the sum. That
/// takes the place of a conversion, which for double few vector units have.
inline double shifter(const Term& x) { return 1.5 * two_to(x.fraction_bits()) + x.bias(); }

/// 2^n, for an integer n that gives a normal number, where `shifted` is n + shifter.
inline Term scale_of(const Term& shifted) { return (shifted.bits() << shifted.fraction_bits()).real(); }
inline Term power_of_two(const Term& n) { return scale_of(n + shifter(n)); }

/// x * 2^n, where `shifted` is n + shifter and |n| < 2 * bias - 1. Two factors reach subnormals and infinity.
inline Term scaled(const Term& x, const Term& shifted) {
  const Term both = shifted.bits() + x.bias();
  const Term first = (both >> 1) << x.fraction_bits();
  return x * first.real() * ((both << x.fraction_bits()) - first).real();
}

struct Factored {
  Term significand;
  Term exponent;
};

/// The number with the pattern `bits` as significand * 2^exponent, with the significand in [least, 2 * least).
/// The exponent's field may be a little below zero.
inline Factored factored_bits(const Term& bits, double least) {
  constexpr int headroom = 64;
  const Term x = bits.real();
  const int places = x.fraction_bits();
  const Term start = x.like(least).bits();
  const Term moved = bits + (x.like(two_to(headroom)).bits() - start);
  const Term biased = ((moved >> places) | x.like(two_to(places)).bits()).real();
  return {((moved & (two_to(places) - 1)) + start).real(), biased - (two_to(places) + x.bias() + headroom)};
}

/// The same for any positive, finite `x`. No arithmetic touches a subnormal, since a device may flush it.
inline Factored factored(const Term& x, double least) {
  const int places = x.fraction_bits();
  const Term enlarged = ((x.bits() | x.like(1).bits()).real() - 1).bits() - (x.bias() - 1) * two_to(places);
  return factored_bits(select_rarely(x < two_to(1 - x.bias()), enlarged, x.bits()), least);
}

inline Term abs_from_bits(const Term& x) { return (x.bits() ^ sign_bit(x)).real(); }
inline Term copysign_from_bits(const Term& x, const Term& sign) { return (abs(x).bits() | sign_bit(sign)).real(); }

inline Term rint_by_adding(const Term& x) {
  const double whole = two_to(x.fraction_bits());
  return select(abs(x) < whole, copysign((abs(x) + whole) - whole, x), x);
}

inline Term floor(const Term& x) { return select(rint(x) > x, rint(x) - 1, rint(x)); }
inline Term ceil(const Term& x) { return -floor(-x); }
inline Term trunc_from_floor(const Term& x) { return copysign(floor(abs(x)), x); }

/// Adding a whole half would carry the number just below a half up to 1.
inline Term round(const Term& x) { return trunc(x + copysign(0.5 - two_to(-2 - x.fraction_bits()), x)); }

inline Term fmin(const Term& a, const Term& b) { return select(b < a || isnan(a), b, a); }
inline Term fmax(const Term& a, const Term& b) { return select(b > a || isnan(a), b, a); }

inline Term ldexp(const Term& x, const Term& n) {
  const Factored parts = factored(abs(x), 1);
  const double reach = 2 * x.bias() - 2;
  const Term result = scaled(parts.significand, clamp(parts.exponent + n, -reach, reach) + shifter(x));
  return select(is_positive_and_finite(abs(x)), copysign(result, x), x);
}

inline Term nextafter(const Term& x, const Term& toward) {
  const Term neighbour = select((x < toward) ^ (x > 0), x.bits() - 1, x.bits() + 1);
  const Term moved = select(equal(x, 0), sign_bit(toward) | 1, neighbour).real();
  return select(isnan(x) || isnan(toward), x + toward, select(equal(x, toward), toward, moved));
}

/// With a = A * 2^(e + gap) and b = B * 2^e for integers A and B, this finds 2^gap modulo B by squaring, so it takes
/// a fixed number of steps. Residues stay within about B / 2 of zero, which keeps every step exact.
inline Term distant_remainder(const Term& a, const Term& b) {
  const Factored top = factored(a, 1);
  const Factored bottom = factored(b, 1);
  const double whole = two_to(a.fraction_bits());
  const Term modulus = bottom.significand * whole;
  const auto reduced = [&](const Term& n) { return residual(-rint(rounded_quotient(n, modulus)), modulus, n); };
  const auto times = [&](const Term& m, const Term& n) {
    const Pair full = exact_product(m, n);
    return reduced(full.high) + full.low;
  };
  const Term gap = (top.exponent - bottom.exponent + whole).bits();
  Term power = a.like(1);
  for (int bit = a.type().bits - a.fraction_bits() - 1; bit >= 0; --bit) {
    const Term square = times(power, power);
    power = reduced(select(equal(gap & two_to(bit), 0), square, square + square));
  }
  const Term residue = reduced(times(power, reduced(top.significand * whole)));
  return scaled(select(residue < 0, residue + modulus, residue) * (1 / whole), bottom.exponent + shifter(a));
}

inline Term fmod(const Term& x, const Term& y) {
  const Term a = abs(x);
  const Term b = abs(y);
  const Term ratio = a / b;
  const Term rest = residual(-rint(ratio), b, a);
  const Term usual = select(rest < 0, rest + b, rest);
  // Within these limits a ratio that is 4 ULP off is still within a quarter, and no product leaves the range.
  const Term is_near = ratio < two_to(x.fraction_bits() - 3) && a < two_to(x.bias() - 1) && b > tiny;
  const Term rare = select(a < infinity && b > 0, distant_remainder(a, b), not_a_number);
  return copysign(select(a < b, a, select_rarely(!is_near, rare, usual)), x);
}

} // namespace weft::detail::math
