// The logarithms, and what is made of them or like them: the inverse hyperbolic functions, powers and roots.
#pragma once

#include "weft/intrinsics/math/exponential.hpp"

namespace weft::detail::math {

/// Puts the significand between the square roots of a half and of 2, where its logarithm is least.
inline Factored around_one(const Term& x) { return factored(x, std::sqrt(0.5)); }

/// ln(x) as exponent * ln(2) + head + tail, where `head` is exact.
struct Logarithm {
  Term exponent;
  Term head;
  Term tail;

  Term value() const {
    return mul_add(exponent, head.part(short_ln_2), head + mul_add(exponent, head.part(short_ln_2, 1), tail));
  }
};

/// ln(1 + f) = 2 atanh(s) for s = f / (2 + f). As 2s = f - s * f, the error of s reaches only the tail.
inline Logarithm logarithm(const Term& x) {
  const Factored parts = around_one(x);
  const Term f = parts.significand - 1;
  const Term s = f / (parts.significand + 1);
  const Term square = s * s;
  return {parts.exponent, f, s * mul_add(square, polynomial(square, log_series), -f)};
}

inline Logarithm logarithm(const Pair& x) {
  const Logarithm first = logarithm(x.high);
  return {first.exponent, first.head, first.tail + x.low / x.high};
}

inline Term with_ends_of_log(const Term& x, const Term& usual) {
  return select_rarely(!is_positive_and_finite(x), select(equal(x, 0), -infinity, select(x < 0, not_a_number, x)),
                       usual);
}

inline Term log(const Term& x) { return with_ends_of_log(x, logarithm(x).value()); }

/// Takes the logarithms of 2 and of e in the base. The first has a high part so short that its multiples are exact.
inline Term log_in_base(const Term& x, const Pair& of_two, const Pair& of_e) {
  const Logarithm natural = logarithm(x);
  const Pair head = product(of_e, natural.head);
  const Pair sum = ordered_sum(natural.exponent * of_two.high, head.high);
  const Term rest = mul_add(natural.exponent, of_two.low, sum.low + head.low);
  return with_ends_of_log(x, sum.high + mul_add(natural.tail, of_e.high, rest));
}

inline Term log2(const Term& x) { return log_in_base(x, {x.like(1), x.like(0)}, pair_like(x, log2_e)); }
inline Term log10(const Term& x) { return log_in_base(x, pair_like(x, short_log10_2), pair_like(x, log10_e)); }

/// Below this, x * x is lost beside 1.
inline double negligible_root(const Term& x) { return x.by_type(0x1p-12, 0x1p-27); }

inline Term log1p(const Term& x) {
  const Pair sum = ordered_sum(max(x, 1), min(x, 1));
  return with_ends_of_log(sum.high,
                          select(abs(x) < negligible_root(x), mul_add(-0.5 * x, x, x), logarithm(sum).value()));
}

/// ln(a + sqrt(a * a + offset)), which for a large `a` is ln(2a).
inline Term inverse_hyperbolic(const Term& a, double offset) {
  const Pair square = exact_product(a, a);
  const Pair root = square_root(normalized(with_rest(exact_sum(square.high, offset), square.low)));
  const Term is_large = a > 1 / negligible_root(a);
  const Logarithm result =
      logarithm(select(is_large, Pair{a, a.like(0)}, with_rest(exact_sum(a, root.high), root.low)));
  const Term exponent = select(is_large, result.exponent + 1, result.exponent);
  return select(a < infinity, Logarithm{exponent, result.head, result.tail}.value(), a);
}

inline Term asinh(const Term& x) {
  return select(abs(x) < negligible_root(x), x, copysign(inverse_hyperbolic(abs(x), 1), x));
}

inline Term acosh(const Term& x) { return select(x < 1, not_a_number, inverse_hyperbolic(x, -1)); }

inline Term atanh(const Term& x) {
  const Term a = abs(x);
  const Term inside = 0.5 * logarithm(quotient(ordered_sum(1, a), ordered_sum(1, -a))).value();
  const Term result = select(a < 1, inside, select(equal(a, 1), x.like(infinity), not_a_number));
  return select(a < negligible_root(x), x, copysign(result, x));
}

/// ln(x) with a dozen more bits, which `pow` loses when it multiplies: 2s + s^3 * (2/3 + s^2 * series).
inline Pair long_logarithm(const Term& x) {
  const Factored parts = around_one(x);
  const Term f = parts.significand - 1;
  const Term inverse = 1 / (parts.significand + 1);
  const Term high = f * inverse;
  const Pair s{high, residual(-high, f, mul_add(high, -2, f)) * inverse};
  const Pair first = exact_product(high, high);
  const Pair square{first.high, mul_add(high + high, s.low, first.low)};
  const Term series = polynomial(square.high, long_log_series);
  const Term factor = mul_add(square.high, series, x.part(two_thirds));
  const Term factor_rest = residual(square.high, series, x.part(two_thirds) - factor);
  const Pair cubic =
      product(product(square, s), Pair{factor, factor_rest + mul_add(square.low, series, x.part(two_thirds, 1))});
  const Pair linear = ordered_sum(parts.exponent * x.part(short_ln_2), high + high);
  const Pair sum = ordered_sum(linear.high, cubic.high);
  const Term rest = mul_add(parts.exponent, x.part(short_ln_2, 1), mul_add(s.low, 2, linear.low));
  return ordered_sum(sum.high, sum.low + (rest + cubic.low));
}

/// `usual` is |x|^y wherever |x| is finite, and neither 0 nor 1.
inline Term unusual_power(const Term& x, const Term& y, const Term& usual) {
  const Term is_integer = equal(rint(y), y);
  const Term is_odd = is_integer && !equal(rint(0.5 * y), 0.5 * y);
  const Term extreme = select(equal(x, 0) ^ (y < 0), x.like(0), infinity);
  const Term magnitude = select(is_positive_and_finite(abs(x)), select(equal(x, -1), 1, usual), extreme);
  const Term has_none = isnan(x) || isnan(y) || (is_positive_and_finite(-x) && !is_integer);
  const Term result = select(has_none, not_a_number, select(is_odd, copysign(magnitude, x), magnitude));
  return select(equal(y, 0) || equal(x, 1), 1, result);
}

inline Term pow(const Term& x, const Term& y) {
  const Pair exponent = product(long_logarithm(abs(x)), y);
  const Exponential e = exponential(exponent);
  const Term is_usual = is_positive_and_finite(x) && abs(exponent.high) < moderate_limit(x);
  return select_rarely(!is_usual, unusual_power(x, y, anywhere(e, exponent.high)), e.moderate());
}

/// A polynomial gives half the digits, and one step of Newton's method the rest.
inline Term cbrt(const Term& x) {
  const Factored parts = around_one(abs(x));
  const Term shifted = mul_add(parts.exponent, 1.0 / 3, shifter(x));
  const Term left_over = mul_add(shifted - shifter(x), -3, parts.exponent);
  const Term factor = select(left_over < 0, x.part(cbrt_half), select(left_over > 0, x.part(cbrt_2), x.like(1)));
  const Term guess = factor * polynomial(parts.significand - 1, cbrt_series);
  const Term square = guess * guess;
  const Term root = guess - residual(square, guess, -parts.significand * power_of_two(left_over)) / (3 * square);
  return select(is_positive_and_finite(abs(x)), copysign(scaled(root, shifted), x), x);
}

/// For a target whose `/` and `sqrt` are correctly rounded.
inline Term plain_rsqrt(const Term& x) { return 1 / sqrt(x); }

inline Term rsqrt(const Term& x) {
  const Term guess = plain_rsqrt(x);
  return select(is_positive_and_finite(x), mul_add(0.5 * guess, mul_add(-x * guess, guess, 1), guess), guess);
}

/// Scales operands whose squares would leave the range.
inline Term hypot(const Term& x, const Term& y) {
  const Term larger = max(abs(x), abs(y));
  const double safe = x.by_type(0x1p50, 0x1p400);
  const double step = x.by_type(0x1p90, 0x1p720);
  const auto factor = [&](double if_large) {
    return select(larger > safe, if_large, select(larger < 1 / safe, 1 / if_large, x.like(1)));
  };
  const Term a = larger * factor(1 / step);
  const Term b = min(abs(x), abs(y)) * factor(1 / step);
  return select(isinf(x) || isinf(y), infinity, rounded_root(mul_add(a, a, b * b)) * factor(step));
}

} // namespace weft::detail::math
