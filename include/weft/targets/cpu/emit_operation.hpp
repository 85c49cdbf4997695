// Emits single operations. LLVM leaves some operands undefined; weft does not (see ir/arithmetic.hpp).
#pragma once

#include "weft/ir/arithmetic.hpp"
#include "weft/targets/cpu/dot_products.hpp"
#include "weft/targets/cpu/emit_atomic.hpp"
#include "weft/targets/cpu/emit_shuffle.hpp"
#include "weft/targets/cpu/halves.hpp"
#include "weft/targets/cpu/writer.hpp"

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

namespace weft::detail::cpu {

/// x86 has no saturating conversion, and LLVM takes vectors apart to expand `fptosi.sat`.
inline LLVMValueRef emit_saturation(const Writer& out, Type to, Type from, LLVMValueRef value) {
  if (out.architecture() == Architecture::aarch64)
    return out.call(out.intrinsic(to.is_signed() ? "fptosi.sat" : "fptoui.sat", {out.type(to), out.type(from)}),
                    {value});
  const auto real = [&](Wide bound) { return out.constant(from, rounded_to(from, static_cast<double>(bound))); };
  const auto truncate = [&](Type type, LLVMValueRef in_range) {
    return LLVMBuildCast(out, type.is_signed() ? LLVMFPToSI : LLVMFPToUI, in_range, out.type(type), "");
  };
  // This turns NaN into the lowest value, which is already the answer for an unsigned type.
  LLVMValueRef raised = out.select(out.compare(LLVMRealOGT, value, real(to.lowest())), value, real(to.lowest()));
  LLVMValueRef result = nullptr;
  if (to.bits < (from.bits == 32 ? std::numeric_limits<float>::digits : std::numeric_limits<double>::digits)) {
    LLVMValueRef highest = real(to.highest());
    LLVMValueRef clamped = out.select(out.compare(LLVMRealOLT, raised, highest), raised, highest);
    const Type via = to.bits < 32 ? type_of<std::int32_t>.with_lanes(to.lanes) : to;
    result = LLVMBuildIntCast2(out, truncate(via, clamped), out.type(to), 0, "");
  } else { // the highest value has no exact floating form, but the next one has
    result = out.select(out.compare(LLVMRealOGE, value, real(to.highest() + 1)),
                        out.constant(to, static_cast<Bits>(to.highest())), truncate(to, raised));
  }
  return to.is_signed() ? out.select(out.compare(LLVMRealUNO, value, value), out.zero(to), result) : result;
}

inline LLVMValueRef emit_cast(const Writer& out, Type to, Type from, LLVMValueRef value) {
  if (to == from) return value;
  if (from.category == Category::pointer) return LLVMBuildPtrToInt(out, value, out.type(to), "");
  if (to.is_bool())
    return from.is_float() ? out.compare(LLVMRealUNE, value, out.zero(from))
                           : out.compare(LLVMIntNE, value, out.zero(from));
  if (from.is_float())
    return to.is_float() ? LLVMBuildFPCast(out, value, out.type(to), "") : emit_saturation(out, to, from, value);
  if (to.is_float()) return LLVMBuildCast(out, from.is_signed() ? LLVMSIToFP : LLVMUIToFP, value, out.type(to), "");
  return LLVMBuildIntCast2(out, value, out.type(to), from.is_signed(), "");
}

inline LLVMValueRef emit_bit_cast(const Writer& out, Type to, Type from, LLVMValueRef value) {
  if (from.category == Category::pointer) return emit_cast(out, to, from, value);
  if (to.is_bool() || from.is_bool()) return LLVMBuildIntCast2(out, value, out.type(to), 0, "");
  return LLVMBuildBitCast(out, value, out.type(to), "");
}

inline bool is_constant_number(const Value& value) {
  if (value.is(Kind::broadcast)) return is_constant_number(value[0]);
  return value.is(Kind::constant) && !is_nan(floating_value(value.type(), value->payload));
}

/// On x86, `llvm.minimum` also orders the zeros, which takes twice the instructions.
inline LLVMValueRef emit_floating_extreme(const Writer& out, const Value& node, LLVMValueRef a, LLVMValueRef b) {
  const bool least = node.is(Kind::min);
  if (out.architecture() == Architecture::aarch64) return out.call(least ? "minimum" : "maximum", {a, b});
  if (is_constant_number(node[1])) return out.select(out.compare(least ? LLVMRealULT : LLVMRealUGT, a, b), a, b);
  LLVMValueRef unless_a_is_nan = out.select(out.compare(least ? LLVMRealOLT : LLVMRealOGT, a, b), a, b);
  // Frozen, it stays one instruction; otherwise LLVM merges the two selects, and compares twice.
  return out.select(out.compare(LLVMRealUNO, a, a), a, LLVMBuildFreeze(out, unless_a_is_nan, ""));
}

inline LLVMValueRef emit_floating(const Writer& out, const Value& node, LLVMValueRef a, LLVMValueRef b) {
  switch (node->kind) {
  case Kind::add: return LLVMBuildFAdd(out, a, b, "");
  case Kind::sub: return LLVMBuildFSub(out, a, b, "");
  case Kind::mul: return LLVMBuildFMul(out, a, b, "");
  case Kind::div: return LLVMBuildFDiv(out, a, b, "");
  case Kind::mod: return LLVMBuildFRem(out, a, b, "");
  case Kind::min:
  case Kind::max: return emit_floating_extreme(out, node, a, b);
  case Kind::equal: return out.compare(LLVMRealOEQ, a, b);
  case Kind::not_equal: return out.compare(LLVMRealUNE, a, b);
  case Kind::less: return out.compare(LLVMRealOLT, a, b);
  case Kind::less_equal: return out.compare(LLVMRealOLE, a, b);
  default: expect(false, "an operation on floating-point numbers"); return nullptr;
  }
}

/// Divides by 1 in place of 0 and -1, which trap. That already gives the right remainder.
inline LLVMValueRef emit_division(const Writer& out, const Value& node, LLVMValueRef a, LLVMValueRef b) {
  const Type type = node.type();
  const LLVMOpcode opcode =
      node.is(Kind::div) ? (type.is_signed() ? LLVMSDiv : LLVMUDiv) : (type.is_signed() ? LLVMSRem : LLVMURem);
  if (const std::optional<Wide> known = as_integer(node[1]); known && *known != 0 && *known != -1)
    return LLVMBuildBinOp(out, opcode, a, b, "");

  // A lane that nobody asked for may come from memory that was never written.
  LLVMValueRef divisor = LLVMBuildFreeze(out, b, "");
  LLVMValueRef by_zero = out.compare(LLVMIntEQ, divisor, out.zero(type));
  LLVMValueRef by_minus_one = type.is_signed() ? out.compare(LLVMIntEQ, divisor, LLVMConstAllOnes(out.type(type)))
                                               : out.zero(bool_type.with_lanes(type.lanes));
  LLVMValueRef safe = out.select(LLVMBuildOr(out, by_zero, by_minus_one, ""), out.constant(type, 1), divisor);
  LLVMValueRef result = LLVMBuildBinOp(out, opcode, a, safe, "");
  if (node.is(Kind::mod)) return result;
  return out.select(by_zero, out.zero(type), out.select(by_minus_one, LLVMBuildNeg(out, a, ""), result));
}

inline LLVMValueRef emit_shift(const Writer& out, const Value& node, LLVMValueRef a, LLVMValueRef count) {
  const Type type = node.type();
  LLVMValueRef last = out.constant(type, type.bits - 1U);
  LLVMValueRef in_range = out.compare(LLVMIntULE, count, last);
  if (node.is(Kind::shift_right) && type.is_signed())
    return LLVMBuildAShr(out, a, out.select(in_range, count, last), "");
  LLVMValueRef shifted = LLVMBuildBinOp(out, node.is(Kind::shift_left) ? LLVMShl : LLVMLShr, a, count, "");
  return out.select(in_range, shifted, out.zero(type));
}

inline LLVMValueRef emit_integer(const Writer& out, const Value& node, LLVMValueRef a, LLVMValueRef b) {
  const bool is_signed = node[0].type().is_signed();
  switch (node->kind) {
  case Kind::add: return LLVMBuildAdd(out, a, b, "");
  case Kind::sub: return LLVMBuildSub(out, a, b, "");
  case Kind::mul: return LLVMBuildMul(out, a, b, "");
  case Kind::div:
  case Kind::mod: return emit_division(out, node, a, b);
  case Kind::min: return out.call(is_signed ? "smin" : "umin", {a, b});
  case Kind::max: return out.call(is_signed ? "smax" : "umax", {a, b});
  case Kind::logical_and:
  case Kind::bit_and: return LLVMBuildAnd(out, a, b, "");
  case Kind::logical_or:
  case Kind::bit_or: return LLVMBuildOr(out, a, b, "");
  case Kind::bit_xor: return LLVMBuildXor(out, a, b, "");
  case Kind::shift_left:
  case Kind::shift_right: return emit_shift(out, node, a, b);
  case Kind::equal: return out.compare(LLVMIntEQ, a, b);
  case Kind::not_equal: return out.compare(LLVMIntNE, a, b);
  case Kind::less: return out.compare(is_signed ? LLVMIntSLT : LLVMIntULT, a, b);
  case Kind::less_equal: return out.compare(is_signed ? LLVMIntSLE : LLVMIntULE, a, b);
  default: expect(false, "an operation that lowering leaves to the emitter"); return nullptr;
  }
}

inline LLVMValueRef emit_ramp(const Writer& out, Type type, LLVMValueRef base, LLVMValueRef stride) {
  expect(type.is_integer(), "a ramp of integers");
  if (!type.is_vector()) return base;
  Registers steps;
  for (Bits lane = 0; lane < type.lanes; ++lane) steps.push_back(out.constant(type.scalar(), lane));
  LLVMValueRef offsets =
      LLVMBuildMul(out, out.splat(stride, type.lanes), LLVMConstVector(steps.data(), type.lanes), "");
  return LLVMBuildAdd(out, out.splat(base, type.lanes), offsets, "");
}

/// LLVM has no intrinsic for it, but knows this pattern in twice the width, which weft's types may not reach.
inline LLVMValueRef emit_high_product(const Writer& out, LLVMOpcode extend, const Registers& factors) {
  LLVMTypeRef narrow = LLVMTypeOf(factors[0]);
  const unsigned lanes = LLVMGetTypeKind(narrow) == LLVMVectorTypeKind ? LLVMGetVectorSize(narrow) : 0;
  const unsigned bits = LLVMGetIntTypeWidth(lanes ? LLVMGetElementType(narrow) : narrow);
  LLVMValueRef distance = LLVMConstInt(LLVMIntTypeInContext(out.context(), 2 * bits), bits, 0);
  if (lanes) distance = out.splat(distance, lanes);
  const auto wide = [&](LLVMValueRef x) { return LLVMBuildCast(out, extend, x, LLVMTypeOf(distance), ""); };
  LLVMValueRef first = wide(factors[0]);
  return LLVMBuildTrunc(out, LLVMBuildLShr(out, LLVMBuildMul(out, first, wide(factors[1]), ""), distance, ""), narrow,
                        "");
}

/// An integer that LLVM can neither trace to `value` nor move out of a loop. It takes no instruction.
inline LLVMValueRef emit_opaque(const Writer& out, LLVMValueRef value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  LLVMTypeRef signature = LLVMFunctionType(type, &type, 1, 0);
  std::string code, constraints = "=r,0";
  LLVMValueRef nothing = LLVMGetInlineAsm(signature, code.data(), code.size(), constraints.data(), constraints.size(),
                                          /*has effects*/ 1, 0, LLVMInlineAsmDialectATT, 0);
  return LLVMBuildCall2(out, signature, nothing, &value, 1, "");
}

/// The calls that lowering makes, and those that targets/cpu/intrinsics.hpp names.
inline LLVMValueRef emit_native(const Writer& out, const std::string& name, const Registers& arguments) {
  for (const char* plain :
       {"fma", "sqrt", "ctpop", "floor", "ceil", "trunc", "rint", "copysign", "fabs", "fshl", "fshr", "bswap",
        "bitreverse", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat", "arithmetic.fence"})
    if (name == plain) return out.call(name, arguments);
  if (name == "smulh" || name == "umulh")
    return emit_high_product(out, name == "smulh" ? LLVMSExt : LLVMZExt, arguments);
  if (name == "opaque") return emit_opaque(out, arguments[0]);
  if (name == "rarely") return arguments[0];
  if (name == "ctlz" || name == "cttz") return out.call(name, {arguments[0], /*zero is poison*/ out.constant(false)});
  if (name == "prefetch")
    return out.call(name, {arguments[0], /*to read*/ out.constant(0), /*all levels*/ out.constant(3),
                           /*data*/ out.constant(1)});
  if (name != "stream_fence") fail("the target Cpu has no native operation {}.", {in_quotes(name)});
  if (out.architecture() == Architecture::x86_64) return out.call(out.intrinsic("x86.sse.sfence", {}), {});
  return LLVMBuildFence(out, LLVMAtomicOrderingRelease, 0, "");
}

/// Any node but a variable or an access to memory, given its operands.
inline LLVMValueRef emit_operation(const Writer& out, const Value& node, const Registers& operands) {
  const Type type = node.type();
  switch (node->kind) {
  case Kind::constant: return out.constant(type, node->payload);
  case Kind::cast: return emit_cast(out, type, node[0].type(), operands[0]);
  case Kind::bit_cast: return emit_bit_cast(out, type, node[0].type(), operands[0]);
  case Kind::negate: return type.is_float() ? LLVMBuildFNeg(out, operands[0], "") : LLVMBuildNeg(out, operands[0], "");
  case Kind::bit_not:
  case Kind::logical_not: return LLVMBuildNot(out, operands[0], "");
  case Kind::select: return out.select(operands[0], operands[1], operands[2]);
  case Kind::call:
    if (is_atomic(node, Linkage::native)) return emit_atomic(out, node, operands);
    if (is_half_conversion(name_of(node))) return emit_half_conversion(out, type, operands[0]);
    if (const DotInstruction* dot = dot_instruction(name_of(node))) return emit_dot_product(out, *dot, node, operands);
    return emit_native(out, name_of(node), operands);
  case Kind::ramp: return emit_ramp(out, type, operands[0], operands[1]);
  case Kind::broadcast: return emit_broadcast(out, type, node[0].type(), operands[0]);
  case Kind::shuffle: return emit_shuffle(out, node, operands);
  default: break;
  }
  expect(operands.size() == 2, "an operation that lowering leaves to the emitter");
  return node[0].type().is_float() ? emit_floating(out, node, operands[0], operands[1])
                                   : emit_integer(out, node, operands[0], operands[1]);
}

} // namespace weft::detail::cpu
