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
  return {high, fma(a, b, -high)};
}

inline Pair product(const Pair& a, const Term& b) {
  const Pair first = exact_product(a.high, b);
  return {first.high, fma(a.low, b, first.low)};
}

inline Pair product(const Pair& a, const Pair& b) {
  const Pair first = product(a, b.high);
  return {first.high, fma(a.high, b.low, first.low)};
}

/// `b` is normalized.
inline Pair quotient(const Pair& a, const Pair& b) {
  const Term inverse = 1 / b.high;
  const Term high = a.high * inverse;
  const Term back = -high;
  return {high, (fma(back, b.high, a.high) + fma(back, b.low, a.low)) * inverse};
}

inline Pair square_root(const Pair& x) {
  const Term root = sqrt(x.high);
  return {root, (fma(-root, root, x.high) + x.low) / max(root + root, two_to(-100))}; // never 0 / 0
}

} // namespace weft::detail::math
