// The integer intrinsics in plain arithmetic. None needs a type of more than 32 bits unless it takes or gives one.
#pragma once

#include "weft/intrinsics/math/term.hpp"

#include <cstdint>

namespace weft::detail::math {

/// A constant of the type of `x`, which a double might not hold.
inline Term exactly(const Term& x, Wide number) { return Term(integer(x.type(), number)); }
inline Term converted(Type type, const Term& x) { return Term(convert(type, x.value())); }
inline Term widened(const Term& x) {
  return converted({x.type().category, static_cast<std::uint8_t>(2 * x.type().bits)}, x);
}

inline Term wrapping_abs(const Term& x) { return x.type().is_signed() ? max(x, -x) : x; }

/// Adds the bits in pairs, then in nibbles, then in bytes, and the multiplication sums the bytes.
inline Term popcount_by_adding(const Term& given) {
  Term x = given.bits();
  const auto repeating = [&](int divisor) { return exactly(x, x.type().highest() / divisor); };
  x = x - ((x >> 1) & repeating(3));
  x = (x & repeating(5)) + ((x >> 2) & repeating(5));
  x = (x + (x >> 4)) & repeating(17);
  return converted(type_of<std::int32_t>, (x * repeating(255)) >> (x.type().bits - 8));
}

inline Term count_zeros(const Term& x) {
  return Term(call(operation_of<Popcount>(), type_of<std::int32_t>, {unary(Kind::bit_not, x.value())}));
}

/// Copies the highest set bit into all those below it, which leaves only the leading zeros.
inline Term clz_by_smearing(const Term& given) {
  Term x = given.bits();
  for (int distance = 1; distance < x.type().bits; distance *= 2) x = x | (x >> distance);
  return count_zeros(x);
}

inline Term ctz_by_smearing(const Term& x) { return count_zeros(x.bits() | -x.bits()); }

inline Term rotate_left(const Term& x, const Term& count) {
  const int last = x.type().bits - 1;
  return converted(x.type(), (x.bits() << (count.bits() & last)) | (x.bits() >> (-count.bits() & last)));
}

inline Term rotate_right(const Term& x, const Term& count) { return rotate_left(x, -count); }

/// Swaps neighbouring groups of `group` bits, then groups of twice that, and so on.
inline Term reversed(const Term& x, int group) {
  Term bits = x.bits();
  for (; group < x.type().bits; group *= 2) {
    const Term mask = exactly(bits, bits.type().highest() / ((Wide{1} << group) + 1));
    bits = ((bits & mask) << group) | ((bits >> group) & mask);
  }
  return converted(x.type(), bits);
}

inline Term byte_swap(const Term& x) { return reversed(x, 8); }
inline Term bit_reverse(const Term& x) { return reversed(x, 1); }

inline Term widening_multiply(const Term& a, const Term& b) { return widened(a) * widened(b); }

inline Term high_by_widening(const Term& a, const Term& b) {
  return converted(a.type(), widening_multiply(a, b) >> a.type().bits);
}

/// Long multiplication in half words. No partial sum overflows, and the same steps serve signed operands, whose upper
/// halves are signed.
inline Term multiply_high(const Term& a, const Term& b) {
  if (a.type().bits < 32) return high_by_widening(a, b);
  const int half = a.type().bits / 2;
  const double mask = two_to(half) - 1;
  const Term carry = converted(a.type(), ((a & mask) * (b & mask)).bits() >> half);
  const Term first = (a >> half) * (b & mask) + carry;
  const Term second = (a & mask) * (b >> half) + (first & mask);
  return (a >> half) * (b >> half) + (first >> half) + (second >> half);
}

// These two limit `b` to what `a` has room for.
inline Term saturating_add(const Term& a, const Term& b) {
  const Term highest = exactly(a, a.type().highest());
  if (a.type().is_unsigned()) return a + min(b, highest - a);
  return a + min(max(b, exactly(a, a.type().lowest()) - min(a, 0)), highest - max(a, 0));
}

inline Term saturating_sub(const Term& a, const Term& b) {
  if (a.type().is_unsigned()) return a - min(a, b);
  const Term least = max(a, exactly(a, -1)) - exactly(a, a.type().highest());
  return a - min(max(b, least), min(a, exactly(a, -1)) - exactly(a, a.type().lowest()));
}

inline Term saturating_cast(Type to, Term x) {
  const Type from = x.type();
  if (from.lowest() < to.lowest()) x = max(x, exactly(x, to.lowest()));
  if (from.highest() > to.highest()) x = min(x, exactly(x, to.highest()));
  return converted(to, x);
}

inline Term rounding_average(const Term& a, const Term& b) { return (a | b) - ((a ^ b) >> 1); }
inline Term absolute_difference(const Term& a, const Term& b) { return (max(a, b) - min(a, b)).bits(); }

} // namespace weft::detail::math
