// Translates atomic operations, which the core of Vulkan has only for integers.
#pragma once

#include "weft/intrinsics/atomic_operations.hpp"
#include "weft/targets/vulkan/emit_access.hpp"

#include <cstdint>

namespace weft::detail::vulkan {

inline SpvOp atomic_opcode(Atomic kind, Type type) {
  switch (kind) {
  case Atomic::add: return SpvOpAtomicIAdd;
  case Atomic::min: return type.is_signed() ? SpvOpAtomicSMin : SpvOpAtomicUMin;
  case Atomic::max: return type.is_signed() ? SpvOpAtomicSMax : SpvOpAtomicUMax;
  case Atomic::bit_and: return SpvOpAtomicAnd;
  case Atomic::bit_or: return SpvOpAtomicOr;
  case Atomic::bit_xor: return SpvOpAtomicXor;
  default: return SpvOpAtomicExchange;
  }
}

/// One capability stands for two features.
inline void require_long_atomics(Assembler& module, const Place& place) {
  const Features& features = module.features;
  if (!(place.is_global() ? features.long_atomics : features.shared_long_atomics))
    fail("this kernel needs the Vulkan feature {}, which '{}' lacks. Use 32-bit atomics, or another device.",
         {place.is_global() ? "shaderBufferInt64Atomics" : "shaderSharedInt64Atomics", features.device});
  module.require(SpvCapabilityInt64Atomics);
}

/// `x` are the operands of `node`, of which the first points into `place`.
inline Id emit_atomic(Writer& out, const Place& place, const Value& node, const Words& x) {
  Assembler& module = out.module;
  const Atomic kind = native_atomic_kind(node);
  const Type type = node.type();
  if (type.bits == 64) require_long_atomics(module, place);
  Id pointer = x[0];
  if (is_on_whole_word(node)) {
    const Id address = out.compute(SpvOpConvertPtrToU, index_type, {pointer});
    const Id offset = out.compute(SpvOpBitwiseAnd, index_type, {address, module.constant(index_type, 3)});
    if (kind == Atomic::offset) return emit_cast(out, type, index_type, offset);
    pointer = out.compute(SpvOpConvertUToPtr, module.pointer_to(global_storage, module.type(type)),
                          {out.compute(SpvOpISub, index_type, {address, offset})});
  } else if (place.element.is_float()) {
    pointer = out.compute(SpvOpBitcast, module.pointer_to(global_storage, module.type(type)), {pointer});
  }
  const Id scope = module.word(place.is_global() ? SpvScopeDevice : SpvScopeWorkgroup);
  const Id relaxed = module.word(SpvMemorySemanticsMaskNone);
  if (kind == Atomic::load) return out.compute(SpvOpAtomicLoad, type, {pointer, scope, relaxed});
  if (kind == Atomic::compare_exchange)
    return out.compute(SpvOpAtomicCompareExchange, type, {pointer, scope, relaxed, relaxed, x[2], x[1]});
  return out.compute(atomic_opcode(kind, type), type, {pointer, scope, relaxed, x[1]});
}

} // namespace weft::detail::vulkan
