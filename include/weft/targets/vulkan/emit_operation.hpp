// Translates arithmetic, comparisons and conversions, given the ids of their operands.
#pragma once

#include "weft/ir/make.hpp"
#include "weft/targets/vulkan/writer.hpp"

namespace weft::detail::vulkan {

inline Id emit_cast(Writer& out, Type to, Type from, Id x) {
  Assembler& module = out.module;
  if (to == from) return x;
  if (to.is_bool())
    return out.compute(from.is_float() ? SpvOpFUnordNotEqual : SpvOpINotEqual, to, {x, module.constant(from, 0)});
  if (from.is_bool()) {
    const Bits one = !to.is_float() ? 1 : to.bits == 32 ? to_bits(1.F) : to_bits(1.0);
    return out.compute(SpvOpSelect, to, {x, module.constant(to, one), module.constant(to, 0)});
  }
  if (from.is_float())
    return out.compute(to.is_float() ? SpvOpFConvert : to.is_signed() ? SpvOpConvertFToS : SpvOpConvertFToU, to, {x});
  if (to.is_float()) return out.compute(from.is_signed() ? SpvOpConvertSToF : SpvOpConvertUToF, to, {x});
  if (to.bits == from.bits) return x;
  return out.compute(from.is_signed() && to.bits > from.bits ? SpvOpSConvert : SpvOpUConvert, to, {x});
}

inline Id emit_bit_cast(Writer& out, Type to, Type from, Id x) {
  return out.module.type(to) == out.module.type(from) ? x : out.compute(SpvOpBitcast, to, {x});
}

inline Id emit_floating(Writer& out, Kind kind, Type type, const Words& x) {
  switch (kind) {
  case Kind::negate: return out.exactly(out.compute(SpvOpFNegate, type, x));
  case Kind::add: return out.exactly(out.compute(SpvOpFAdd, type, x));
  case Kind::sub: return out.exactly(out.compute(SpvOpFSub, type, x));
  case Kind::mul: return out.exactly(out.compute(SpvOpFMul, type, x));
  case Kind::div: return out.exactly(out.compute(SpvOpFDiv, type, x));
  case Kind::equal: return out.compute(SpvOpFOrdEqual, bool_type, x);
  case Kind::not_equal: return out.compute(SpvOpFUnordNotEqual, bool_type, x);
  case Kind::less: return out.compute(SpvOpFOrdLessThan, bool_type, x);
  case Kind::less_equal: return out.compute(SpvOpFOrdLessThanEqual, bool_type, x);
  default: expect(false, "an operation on floating-point numbers"); return 0;
  }
}

/// Vulkan bounds the error of a quotient only where the divisor's reciprocal is a normal number. Scaling both sides
/// brings any other divisor there, and rounds only a dividend whose quotient is 0 or infinite anyway.
inline Id emit_quotient(Writer& out, Type type, Id dividend, Id divisor) {
  const auto number = [&](float for_float, double for_double) {
    return out.module.constant(type, type.bits == 32 ? to_bits(for_float) : to_bits(for_double));
  };
  const Id magnitude = out.glsl(GLSLstd450FAbs, type, {divisor});
  const Id is_huge = emit_floating(out, Kind::less, type, {number(0x1p126F, 0x1p1022), magnitude});
  const Id is_tiny = emit_floating(out, Kind::less, type, {magnitude, number(0x1p-126F, 0x1p-1022)});
  const Id unless_huge = out.compute(SpvOpSelect, type, {is_tiny, number(0x1p24F, 0x1p53), number(1, 1)});
  const Id scale = out.compute(SpvOpSelect, type, {is_huge, number(0.25F, 0.25), unless_huge});
  const auto scaled = [&](Id x) { return emit_floating(out, Kind::mul, type, {x, scale}); };
  return emit_floating(out, Kind::div, type, {scaled(dividend), scaled(divisor)});
}

inline Id emit_integer(Writer& out, Kind kind, Type type, const Words& x) {
  const bool is_signed = type.is_signed();
  switch (kind) {
  case Kind::negate: return out.compute(SpvOpSNegate, type, x);
  case Kind::bit_not: return out.compute(SpvOpNot, type, x);
  case Kind::add: return out.compute(SpvOpIAdd, type, x);
  case Kind::sub: return out.compute(SpvOpISub, type, x);
  case Kind::mul: return out.compute(SpvOpIMul, type, x);
  case Kind::div: return out.compute(is_signed ? SpvOpSDiv : SpvOpUDiv, type, x);
  case Kind::mod:
    if (!is_signed) return out.compute(SpvOpUMod, type, x);
    // Vulkan leaves OpSRem undefined for negative operands.
    return out.compute(SpvOpISub, type, {x[0], out.compute(SpvOpIMul, type, {out.compute(SpvOpSDiv, type, x), x[1]})});
  case Kind::min: return out.glsl(is_signed ? GLSLstd450SMin : GLSLstd450UMin, type, x);
  case Kind::max: return out.glsl(is_signed ? GLSLstd450SMax : GLSLstd450UMax, type, x);
  case Kind::bit_and: return out.compute(SpvOpBitwiseAnd, type, x);
  case Kind::bit_or: return out.compute(SpvOpBitwiseOr, type, x);
  case Kind::bit_xor: return out.compute(SpvOpBitwiseXor, type, x);
  case Kind::shift_left: return out.compute(SpvOpShiftLeftLogical, type, x);
  case Kind::shift_right: return out.compute(is_signed ? SpvOpShiftRightArithmetic : SpvOpShiftRightLogical, type, x);
  case Kind::equal: return out.compute(SpvOpIEqual, bool_type, x);
  case Kind::not_equal: return out.compute(SpvOpINotEqual, bool_type, x);
  case Kind::less: return out.compute(is_signed ? SpvOpSLessThan : SpvOpULessThan, bool_type, x);
  case Kind::less_equal: return out.compute(is_signed ? SpvOpSLessThanEqual : SpvOpULessThanEqual, bool_type, x);
  default: expect(false, "an operation on integers"); return 0;
  }
}

inline Id emit_logical(Writer& out, Kind kind, const Words& x) {
  const auto negated = [&](Id condition) { return out.compute(SpvOpLogicalNot, bool_type, {condition}); };
  switch (kind) {
  case Kind::bit_not:
  case Kind::logical_not: return negated(x[0]);
  case Kind::min:
  case Kind::bit_and:
  case Kind::logical_and: return out.compute(SpvOpLogicalAnd, bool_type, x);
  case Kind::max:
  case Kind::bit_or:
  case Kind::logical_or: return out.compute(SpvOpLogicalOr, bool_type, x);
  case Kind::bit_xor:
  case Kind::not_equal: return out.compute(SpvOpLogicalNotEqual, bool_type, x);
  case Kind::equal: return out.compute(SpvOpLogicalEqual, bool_type, x);
  case Kind::less: return out.compute(SpvOpLogicalAnd, bool_type, {negated(x[0]), x[1]});
  case Kind::less_equal: return out.compute(SpvOpLogicalOr, bool_type, {negated(x[0]), x[1]});
  default: expect(false, "an operation on conditions"); return 0;
  }
}

inline bool is_moderate_constant(const Value& value) {
  if (!value.is(Kind::constant)) return false;
  const double x =
      value.type().bits == 32 ? double{from_bits<float>(value->payload)} : from_bits<double>(value->payload);
  return x * x >= 0x1p-252 && x * x <= 0x1p252;
}

inline Id emit_operation(Writer& out, const Value& node, const Words& x) {
  const Type type = node[0].type();
  if (node.is(Kind::cast)) return emit_cast(out, node.type(), type, x[0]);
  if (node.is(Kind::bit_cast)) return emit_bit_cast(out, node.type(), type, x[0]);
  if (node.is(Kind::select)) return out.compute(SpvOpSelect, node.type(), x);
  if (type.is_bool()) return emit_logical(out, node->kind, x);
  if (type.is_integer()) return emit_integer(out, node->kind, type, x);
  if (node.is(Kind::div) && !is_moderate_constant(node[1])) return emit_quotient(out, type, x[0], x[1]);
  return emit_floating(out, node->kind, type, x);
}

} // namespace weft::detail::vulkan
