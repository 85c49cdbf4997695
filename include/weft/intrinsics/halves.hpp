// Computes with f16 and bf16 in float, so that an emitter only ever moves them. Float has more than twice their
// precision, so rounding a second time still gives the correctly rounded sum, product, quotient and root.
//
//   a + b   ->   float_to_half(half_to_float(a) + half_to_float(b))
#pragma once

#include "weft/intrinsics/expansions.hpp"
#include "weft/ir/arithmetic.hpp"
#include "weft/ir/traverse.hpp"

#include <cstdint>
#include <span>

namespace weft::detail::halves {

inline constexpr Type single = type_of<float>;
inline constexpr Type word = type_of<std::uint32_t>;
inline constexpr Type half_word = type_of<std::uint16_t>;

/// The names of the two conversions of f16, for which a target may have rules. They take and give its bits as u16.
inline constexpr const char* to_float_name = "half_to_float";
inline constexpr const char* from_float_name = "float_to_half";

inline Value with(Kind kind, const Value& a, const Right& b) { return b.after(kind, a); }
inline Value is_nan(const Value& x) { return ne(x, x); }

/// Drops the low bits of `bits`, rounding to nearest even.
inline Value shifted_to_nearest(const Value& bits, int places) {
  const Value parity = with(Kind::bit_and, with(Kind::shift_right, bits, places), 1);
  return with(Kind::shift_right, bits + ((1 << (places - 1)) - 1) + parity, places);
}

/// No subnormal float takes part, since a device may flush those.
inline Value portable_to_float(const Value& pattern) {
  constexpr int rebias = (127 - 15) << 23;
  const Value bits = convert(word, pattern);
  const Value magnitude = with(Kind::bit_and, bits, 0x7FFF);
  const Value normal = with(Kind::shift_left, magnitude, 13) + rebias;
  const Value subnormal = reinterpret(single, normal + (1 << 23)) - literal(0x1p-14F);
  const Value result = choose(lt(magnitude, 0x0400), reinterpret(word, subnormal),
                              choose(lt(magnitude, 0x7C00), normal, normal + rebias));
  return reinterpret(single, with(Kind::bit_or, result, with(Kind::shift_left, bits - magnitude, 16)));
}

inline Value portable_from_float(const Value& x) {
  const Value bits = reinterpret(word, x);
  const Value magnitude = with(Kind::bit_and, bits, 0x7FFF'FFFF);
  // The last place of a half is that of a subnormal f16, so the addition does the rounding.
  const Value subnormal = reinterpret(word, reinterpret(single, magnitude) + literal(0.5F)) - 0x3F00'0000;
  const Value normal = minimum(shifted_to_nearest(magnitude - ((127 - 15) << 23), 13), 0x7C00);
  const Value result = choose(lt(magnitude, (127 - 14) << 23), subnormal,
                              choose(le(magnitude, 0x7F80'0000), normal, integer(word, 0x7E00)));
  return convert(half_word, with(Kind::bit_or, result, with(Kind::shift_right, bits - magnitude, 16)));
}

inline Value expand_to_float(const Value& node) { return portable_to_float(node[0]); }
inline Value expand_from_float(const Value& node) { return portable_from_float(node[0]); }
inline constexpr Expansions to_float_expansions{.integers = expand_to_float};
inline constexpr Expansions from_float_expansions{.floats = expand_from_float};

inline Value to_float(const Value& x) {
  if (!x.type().is_half()) return x;
  if (x.is(Kind::constant)) return from_pattern(single, apply_cast(single, x.type(), x->payload));
  const Value pattern = x.is(Kind::bit_cast) ? reinterpret(half_word, x[0]) : reinterpret(half_word, x);
  if (x.type() == type_of<bf16>) return reinterpret(single, with(Kind::shift_left, convert(word, pattern), 16));
  constexpr auto meaning = [](Type, std::span<const Bits> bits) { return apply_cast(single, type_of<f16>, bits[0]); };
  static const Ref<Operation> operation =
      share(Operation(to_float_name, Linkage::intrinsic, Effect::none, meaning, &to_float_expansions));
  return call(operation, single, {pattern});
}

inline Values all_to_float(const Values& operands) {
  return transformed(operands, [](const Value& x) { return to_float(x); });
}

inline Value from_float(Type type, const Value& x) {
  if (type == type_of<bf16>) {
    const Value bits = reinterpret(word, x);
    const Value quiet = with(Kind::bit_or, with(Kind::shift_right, bits, 16), bf16_format.quiet_bit());
    return reinterpret(type, convert(half_word, choose(is_nan(x), quiet, shifted_to_nearest(bits, 16))));
  }
  constexpr auto meaning = [](Type, std::span<const Bits> bits) { return apply_cast(type_of<f16>, single, bits[0]); };
  static const Ref<Operation> operation =
      share(Operation(from_float_name, Linkage::intrinsic, Effect::none, meaning, &from_float_expansions));
  return reinterpret(type, call(operation, half_word, {x}));
}

/// Of the two floats around a number, the one whose last bit is set, given either of them and where it lies. That bit
/// then stands for all that was lost, so rounding again to fewer bits is as good as rounding once.
inline Value rounded_to_odd(const Value& near, const Value& is_above, const Value& is_below) {
  const Value bits = reinterpret(word, near);
  const Value is_negative = lt(reinterpret(type_of<std::int32_t>, near), 0);
  const Value overshoots = either(both(is_negative, is_below), both(negation(is_negative), is_above));
  const Value truncated = choose(overshoots, bits - 1, bits);
  return reinterpret(single, choose(either(is_above, is_below), with(Kind::bit_or, truncated, 1), bits));
}

inline Value converted(Type to, const Value& x) {
  const Type from = x.type();
  if (!to.is_half()) return convert(to, to_float(x));
  const Value near = convert(single, to_float(x));
  // An integer that float cannot hold is infinite as an f16 anyway.
  const bool may_round_twice = from.is_float() ? from.bits > 32 : from.bits > 16 && to == type_of<bf16>;
  if (!may_round_twice) return from_float(to, near);
  const Value back = convert(from, near);
  return from_float(to, rounded_to_odd(near, lt(x, back), lt(back, x)));
}

/// `node` written in float arithmetic, or null if it does no arithmetic on 16-bit floats.
inline Value arithmetic(const Value& node) {
  if (node->kind < Kind::cast || node->kind >= Kind::select || node.is(Kind::bit_cast)) return {};
  const Type type = node.type();
  if (!type.is_half() && !node[0].type().is_half()) return {};
  if (node.is(Kind::cast)) return converted(type, node[0]);
  if (node.is(Kind::negate))
    return reinterpret(type, with(Kind::bit_xor, reinterpret(half_word, node[0]), HalfFormat::sign_bit));
  const Value result = binary(node->kind, to_float(node[0]), to_float(node[1]));
  return type.is_half() ? from_float(type, result) : result;
}

inline Value magnitude_of(const Value& x) { return with(Kind::bit_and, reinterpret(half_word, x), 0x7FFF); }
inline Value sign_of(const Value& x) { return with(Kind::bit_and, reinterpret(half_word, x), HalfFormat::sign_bit); }

// The calls that `through_float` would get wrong or compute slowly.

inline Value abs(const Value& node) { return reinterpret(node.type(), magnitude_of(node[0])); }

inline Value copysign(const Value& node) {
  return reinterpret(node.type(), with(Kind::bit_or, magnitude_of(node[0]), sign_of(node[1])));
}

inline Value nextafter(const Value& node) {
  const Value& x = node[0];
  const Value& toward = node[1];
  const Value bits = reinterpret(half_word, x);
  const Value neighbour = choose(eq(lt(x, toward), eq(sign_of(x), 0)), bits + 1, bits - 1);
  const Value moved = reinterpret(x.type(), choose(eq(magnitude_of(x), 0), sign_of(toward) + 1, neighbour));
  return choose(is_nan(x), x, choose(either(is_nan(toward), eq(x, toward)), toward, moved));
}

/// The sum, rounded to odd. Knuth's two-sum finds what the addition loses.
inline Value sum_to_odd(const Value& product, const Value& addend) {
  const Value sum = product + addend;
  const Value added = sum - product;
  const Value lost = (product - (sum - added)) + (addend - added);
  return rounded_to_odd(sum, lt(lost, zero(single)), lt(zero(single), lost));
}

/// A product of bf16 can leave the range of float. A large one is computed at a quarter of its size, and cannot
/// cancel an infinity. Of one that underflows only the sign counts.
inline Value fma(const Value& node) {
  const Values& x = node->operands;
  const Type type = x[0].type();
  const Value a = to_float(x[0]), b = to_float(x[1]), c = to_float(x[2]);
  if (type == type_of<f16>) return from_float(type, sum_to_odd(a * b, c));
  const auto is_null = [](const Value& number) { return eq(number, zero(single)); };
  const auto is_finite = [](const Value& number) { return lt(magnitude_of(number), bf16_format.infinity()); };
  const Value is_large = lt(literal(0x1p126F), call(operation_of<Abs>(), single, {a * b}));
  const Value shrink = choose(is_large, literal(0.25F), literal(1.F));
  const Value sum = sum_to_odd(a * shrink * b, c * shrink) * choose(is_large, literal(4.F), literal(1.F));
  const Value is_product = both(is_null(c), negation(either(is_null(a), is_null(b))));
  const Value is_addend = both(negation(is_finite(x[2])), both(is_finite(x[0]), is_finite(x[1])));
  return choose(is_addend, x[2], from_float(type, choose(is_product, a * b, sum)));
}

/// The call `node` on 16-bit floats, as the same call on floats.
inline Value through_float(const Value& node) {
  const Type type = node.type();
  const Value result = make(Kind::call, type.is_half() ? single : type, all_to_float(node->operands), node->subject);
  return type.is_half() ? from_float(type, result) : result;
}

} // namespace weft::detail::halves
