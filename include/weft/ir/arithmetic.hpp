// The meaning of each operation on scalars. The evaluator and the constant folder both come here.
#pragma once

#include "weft/ir/make.hpp"
#include "weft/ir/operation.hpp"

#include <cmath>
#include <span>

namespace weft::detail {

inline double floating_value(Type type, Bits bits) {
  if (type.is_half()) return double{format_of(type).value_of(static_cast<std::uint16_t>(bits))};
  return type.bits == 32 ? double{from_bits<float>(bits)} : from_bits<double>(bits);
}

inline Bits rounded_to(Type type, double value) {
  if (type.is_half()) return format_of(type).nearest(value);
  return type.bits == 32 ? to_bits(static_cast<float>(value)) : to_bits(value);
}

/// Looks at the bits, so that it stays right in a program that is compiled with -ffast-math.
inline bool is_nan(double value) { return to_bits(value) << 1 > Bits{0x7FF} << 53; }

inline Bits saturated_to(Type type, double value) {
  if (is_nan(value)) return 0;
  if (value <= static_cast<double>(type.lowest())) return static_cast<Bits>(type.lowest());
  if (value >= static_cast<double>(type.highest())) return static_cast<Bits>(type.highest());
  return static_cast<Bits>(static_cast<Wide>(value));
}

inline Bits apply_cast(Type to, Type from, Bits bits) {
  if (from.is_float()) {
    const double value = floating_value(from, bits);
    if (to.is_bool()) return to_bits(is_nan(value) || value != 0);
    return to.is_float() ? rounded_to(to, value) : saturated_to(to, value);
  }
  if (to.is_bool()) return to_bits(bits != 0);
  if (!to.is_float()) return wrap_to(to, bits);
  const Wide value = integer_value(from, bits); // straight to float: through double would round twice
  if (to.is_half()) return format_of(to).nearest(value < 0, static_cast<Bits>(value < 0 ? -value : value), 0);
  return to.bits == 32 ? to_bits(static_cast<float>(value)) : to_bits(static_cast<double>(value));
}

/// Narrower types compute in double and round again. Double has more than twice their precision, so
/// for these operations that gives the correctly rounded result.
inline Bits apply_floating(Kind kind, Type type, Bits left, Bits right) {
  const double a = floating_value(type, left);
  const double b = floating_value(type, right);
  const bool ordered = !is_nan(a) && !is_nan(b);
  switch (kind) {
  case Kind::add: return rounded_to(type, a + b);
  case Kind::sub: return rounded_to(type, a - b);
  case Kind::mul: return rounded_to(type, a * b);
  case Kind::div: return rounded_to(type, a / b);
  case Kind::mod: return rounded_to(type, std::fmod(a, b));
  case Kind::min: return is_nan(a) || (ordered && a < b) ? left : right;
  case Kind::max: return is_nan(a) || (ordered && a > b) ? left : right;
  case Kind::equal: return to_bits(ordered && a == b);
  case Kind::not_equal: return to_bits(!ordered || a != b);
  case Kind::less: return to_bits(ordered && a < b);
  case Kind::less_equal: return to_bits(ordered && a <= b);
  default: expect(false, "an operation on floating-point numbers"); return 0;
  }
}

/// `b` is not 0.
constexpr Wide floor_quotient(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }
constexpr Wide ceil_quotient(Wide a, Wide b) { return -floor_quotient(-a, b); }

/// The result before it wraps.
inline Wide apply_integer(Kind kind, int width, Wide a, Wide b) {
  const bool shifts = b >= 0 && b < width;
  switch (kind) {
  case Kind::add: return a + b;
  case Kind::sub: return a - b;
  case Kind::mul: return Wide{static_cast<Bits>(a) * static_cast<Bits>(b)}; // NOLINT(bugprone-*): it must wrap
  case Kind::div: return b == 0 ? 0 : a / b;
  case Kind::mod: return b == 0 ? 0 : a % b;
  case Kind::floor_div: return b == 0 ? 0 : floor_quotient(a, b);
  case Kind::floor_mod: return b == 0 ? 0 : a - floor_quotient(a, b) * b;
  case Kind::ceil_div: return b == 0 ? 0 : ceil_quotient(a, b);
  case Kind::min: return a < b ? a : b;
  case Kind::max: return a < b ? b : a;
  case Kind::logical_and:
  case Kind::bit_and: return a & b;
  case Kind::logical_or:
  case Kind::bit_or: return a | b;
  case Kind::bit_xor: return a ^ b;
  case Kind::shift_left: return shifts ? Wide{static_cast<Bits>(a) << b} : 0;
  case Kind::shift_right: return a >> (shifts ? b : width);
  case Kind::equal: return a == b ? 1 : 0;
  case Kind::not_equal: return a != b ? 1 : 0;
  case Kind::less: return a < b ? 1 : 0;
  case Kind::less_equal: return a <= b ? 1 : 0;
  default: expect(false, "an operation on integers"); return 0;
  }
}

/// Whether `value_of` can compute this node from the values of its operands.
inline bool is_computable(const Value& node) {
  if (node.is(Kind::call)) return subject<Operation>(node).meaning != nullptr;
  return node->kind >= Kind::cast && node->kind <= Kind::size;
}

inline Bits value_of(const Value& node, std::span<const Bits> operands) {
  const Type type = node[0].type();
  const Bits a = operands[0];
  switch (node->kind) {
  case Kind::cast: return apply_cast(node.type(), type, a);
  case Kind::bit_cast: return wrap_to(node.type(), a);
  case Kind::negate: return type.is_float() ? a ^ Bits { 1 } << (type.bits - 1) : wrap_to(type, 0 - a);
  case Kind::bit_not:
  case Kind::logical_not: return wrap_to(type, ~a);
  case Kind::select: return operands[a ? 1 : 2];
  case Kind::call: return subject<Operation>(node).meaning(type, operands);
  case Kind::size: return a;
  default: break;
  }
  if (type.is_float()) return apply_floating(node->kind, type, a, operands[1]);
  const Wide exact = apply_integer(node->kind, type.bits, integer_value(type, a), integer_value(type, operands[1]));
  return wrap_to(node.type(), static_cast<Bits>(exact));
}

} // namespace weft::detail
