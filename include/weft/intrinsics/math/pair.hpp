// Numbers of twice the precision, as unevaluated sums of two terms.
#pragma once

#include "weft/intrinsics/math/term.hpp"

namespace weft::detail::math {

struct Pair {
  Term high;
  Term low;
};

inline Pair pair_like(const Term& x, const Constants& parts) {
  return {x.like(x.part(parts)), x.like(x.part(parts, 1))};
}
inline Term rounded(const Pair& x) { return x.high + x.low; }
inline Pair with_rest(const Pair& x, Side rest) { return {x.high, x.low + rest}; }

inline Pair select(const Term& condition, const Pair& a, const Pair& b) {
  return {select(condition, a.high, b.high), select(condition, a.low, b.low)};
}

/// Exact if `large` is a multiple of the last place of `small`, as it is when it is the larger, or zero.
inline Pair ordered_sum(Side large, Side small) {
  const Term sum = large + small;
  return {sum, (large - sum) + small};
}

inline Pair exact_sum(Side a, Side b) {
  const Term sum = a + b;
  const Term from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

/// Makes `low` no more than half the last place of `high`.
inline Pair normalized(const Pair& x) { return ordered_sum(x.high, x.low); }

inline Pair exact_product(const Term& a, Side b) {
  const Term high = a * b;
  return {high, residual(a, b, -high)};
}

inline Pair product(const Pair& a, const Term& b) {
  const Pair first = exact_product(a.high, b);
  return {first.high, mul_add(a.low, b, first.low)};
}

inline Pair product(const Pair& a, const Pair& b) {
  const Pair first = product(a, b.high);
  return {first.high, mul_add(a.high, b.low, first.low)};
}

/// `b` is normalized.
inline Pair quotient(const Pair& a, const Pair& b) {
  const Term inverse = 1 / b.high;
  const Term high = a.high * inverse;
  const Term back = -high;
  return {high, (residual(back, b.high, a.high) + mul_add(back, b.low, a.low)) * inverse};
}

inline Pair square_root(const Pair& x) {
  const Term root = sqrt(x.high);
  return {root, (residual(-root, root, x.high) + x.low) / max(root + root, two_to(1 - root.bias()))}; // never 0 / 0
}

/// Dekker's product: halves of the operands multiply exactly. Only `a` is rounded to its half, which could overflow.
inline Term residual_by_halves(const Term& a, const Term& b, const Term& c) {
  const int cleared = a.fraction_bits() / 2 + 1;
  const auto upper = [&](const Term& bits) { return ((bits >> cleared) << cleared).real(); };
  const Term a_high = upper(a.bits() + two_to(cleared - 1));
  const Term b_high = upper(b.bits());
  const Term a_low = a - a_high;
  const Term b_low = b - b_high;
  const Term high = a * b;
  return (high + c) + ((((a_high * b_high - high) + a_high * b_low) + a_low * b_high) + a_low * b_low);
}

/// For a quotient of at most 2^(2 * digits). Scaling keeps the residual clear of both ends of the range.
inline Term corrected_quotient(const Term& a, const Term& b) {
  const double large = a.by_type(0x1p60, 0x1p480);
  const Term factor = select(abs(b) > large, a.like(0x1p-30), large);
  const Term above = a * factor;
  const Term below = b * factor;
  const Term first = above / below;
  return select(isinf(b), first, first + residual(-first, below, above) / below);
}

/// For zero, or an operand whose residual does not underflow.
inline Term corrected_root(const Term& x) { return rounded(square_root({x, x.like(0)})); }

} // namespace weft::detail::math
