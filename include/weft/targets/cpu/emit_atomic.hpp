// Emits atomic operations. They are relaxed: each is indivisible, and orders no other access.
#pragma once

#include "weft/intrinsics/atomic_operations.hpp"
#include "weft/targets/cpu/writer.hpp"

namespace weft::detail::cpu {

inline LLVMAtomicRMWBinOp atomic_opcode(Atomic kind, Type type) {
  switch (kind) {
  case Atomic::add: return type.is_float() ? LLVMAtomicRMWBinOpFAdd : LLVMAtomicRMWBinOpAdd;
  case Atomic::min: return type.is_signed() ? LLVMAtomicRMWBinOpMin : LLVMAtomicRMWBinOpUMin;
  case Atomic::max: return type.is_signed() ? LLVMAtomicRMWBinOpMax : LLVMAtomicRMWBinOpUMax;
  case Atomic::bit_and: return LLVMAtomicRMWBinOpAnd;
  case Atomic::bit_or: return LLVMAtomicRMWBinOpOr;
  case Atomic::bit_xor: return LLVMAtomicRMWBinOpXor;
  default: return LLVMAtomicRMWBinOpXchg;
  }
}

inline LLVMValueRef emit_atomic(const Writer& out, const Value& node, const Registers& x) {
  constexpr LLVMAtomicOrdering relaxed = LLVMAtomicOrderingMonotonic;
  const Atomic kind = native_atomic_kind(node);
  if (kind == Atomic::compare_exchange)
    return LLVMBuildExtractValue(out, LLVMBuildAtomicCmpXchg(out, x[0], x[1], x[2], relaxed, relaxed, 0), 0, "");
  if (kind != Atomic::load) return LLVMBuildAtomicRMW(out, atomic_opcode(kind, node.type()), x[0], x[1], relaxed, 0);
  LLVMValueRef loaded = out.read(node.type(), x[0]);
  LLVMSetOrdering(loaded, relaxed);
  LLVMSetAlignment(loaded, static_cast<unsigned>(node.type().bytes()));
  return loaded;
}

} // namespace weft::detail::cpu
