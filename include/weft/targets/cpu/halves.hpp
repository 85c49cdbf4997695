// The conversions of f16, on processors that have instructions for them. Elsewhere LLVM would call a library.
#pragma once

#include "weft/intrinsics/halves.hpp"
#include "weft/targets/cpu/writer.hpp"

#include <string>

namespace weft::detail::cpu {

inline List<Rule> half_rules(const Processor& processor) {
  if (!processor.has("f16c") && processor.architecture() != Architecture::aarch64) return {};
  const auto native_rule = [](const char* name, Type from, Type to) {
    const Ref<Operation> operation = share(Operation(name, Linkage::native));
    return untyped_rule(name, from, [=](const Values& operands) { return call(operation, to, operands); });
  };
  return {native_rule(halves::to_float_name, halves::half_word, halves::single),
          native_rule(halves::from_float_name, halves::single, halves::half_word)};
}

inline bool is_half_conversion(const std::string& name) {
  return name == halves::to_float_name || name == halves::from_float_name;
}

inline LLVMValueRef emit_half_conversion(const Writer& out, Type result, LLVMValueRef value) {
  LLVMTypeRef half = LLVMHalfTypeInContext(out.context());
  if (result.is_vector()) half = LLVMVectorType(half, result.lanes);
  if (result.is_float()) return LLVMBuildFPExt(out, LLVMBuildBitCast(out, value, half, ""), out.type(result), "");
  return LLVMBuildBitCast(out, LLVMBuildFPTrunc(out, value, half, ""), out.type(result), "");
}

} // namespace weft::detail::cpu
