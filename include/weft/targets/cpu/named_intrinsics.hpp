// Declares the LLVM intrinsics that a user names, once it is known that they exist with these types on this processor.
#pragma once

#include "weft/ir/operation.hpp"
#include "weft/targets/cpu/writer.hpp"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace weft::detail::cpu {

/// "f32(i32, pointer)".
inline std::string signature_text(const Value& node) {
  List<std::string> types;
  for (const Value& operand : node->operands) types.push_back(to_string(operand.type()));
  return text("{}({})", {to_string(node.type()), join(types)});
}

/// What the verifier says of a module that only makes this call.
inline std::string try_intrinsic(const Writer& real, const std::string& name, LLVMTypeRef type, Registers arguments) {
  const OwnedModule module(LLVMModuleCreateWithNameInContext("trial", real.context()));
  const Writer out(module.get(), real.architecture());
  LLVMValueRef caller = LLVMAddFunction(module.get(), "caller", out.signature(void_type, {}));
  LLVMPositionBuilderAtEnd(out, LLVMAppendBasicBlockInContext(out.context(), caller, ""));
  for (LLVMValueRef& argument : arguments)
    if (!LLVMIsAConstantInt(argument) && !LLVMIsAConstantFP(argument))
      argument = LLVMBuildLoad2(out, LLVMTypeOf(argument), out.constant(pointer_type, 64), "");
  out.call(LLVMAddFunction(module.get(), name.c_str(), type), std::move(arguments));
  LLVMBuildRetVoid(out);
  return problems_in(module.get());
}

/// The attribute that marks a declaration as the user's choice, which LLVM may be unable to compile.
inline constexpr char users_mark[] = "weft-by-name";

inline bool is_users_intrinsic(LLVMValueRef function) {
  return LLVMGetStringAttributeAtIndex(function, static_cast<unsigned>(LLVMAttributeFunctionIndex), users_mark,
                                       sizeof users_mark - 1) != nullptr;
}

/// The C API cannot say which types an intrinsic takes, and crashes on wrong ones. The verifier can, and it also spells
/// out the suffixes of an overloaded name.
inline LLVMValueRef declare_named_intrinsic(const Writer& out, const Value& node, LLVMTypeRef type,
                                            const Registers& arguments) {
  constexpr std::string_view correction = "Should be: ";
  std::string name = name_of(node);
  if (LLVMLookupIntrinsicID(name.data(), name.size()) == 0) fail("LLVM has no intrinsic named '{}'.", {name});
  for (const char* family : {"llvm.dbg.", "llvm.eh.", "llvm.xray."}) // LLVM crashes on these outside their setting
    if (name.starts_with(family)) fail("'{}' is for a compiler's own use, and a kernel cannot call it.", {name});
  std::string problem = try_intrinsic(out, name, type, arguments);
  if (const std::size_t found = problem.find(correction); found != std::string::npos) {
    const std::size_t start = found + correction.size();
    std::string full = problem.substr(start, problem.find('\n', start) - start);
    // Otherwise the user wrote other suffixes, or a name that only starts like an intrinsic's.
    if (full.starts_with(name + ".")) problem = try_intrinsic(out, name = std::move(full), type, arguments);
  }
  if (!problem.empty())
    fail("cannot call '{}' as {}. LLVM says: {}\nGive it the types, and the literals, that LLVM's reference lists.",
         {name_of(node), signature_text(node), problem.substr(0, problem.find('\n'))});
  LLVMValueRef function = LLVMGetNamedFunction(out.module(), name.c_str());
  if (!function) function = LLVMAddFunction(out.module(), name.c_str(), type);
  LLVMAddTargetDependentFunctionAttr(function, users_mark, "");
  return function;
}

/// The names in LLVM's list of features, where they differ from those of its families of intrinsics.
inline std::string feature_of_family(const std::string& family) {
  constexpr std::pair<std::string_view, const char*> renamed[] = {
      {"sse41", "sse4.1"}, {"sse42", "sse4.2"}, {"avx512", "avx512f"}, {"aesni", "aes"},    {"pclmulqdq", "pclmul"},
      {"rdrand", "rdrnd"}, {"vgf2p8", "gfni"},  {"sha1", "sha"},       {"sha256", "sha"},   {"xbegin", "rtm"},
      {"xend", "rtm"},     {"xtest", "rtm"},    {"tile", "amx-tile"},  {"tdp", "amx-tile"}, {"ldtilecfg", "amx-tile"}};
  for (const auto& [start, feature] : renamed)
    if (family == start || (family.starts_with(start) && !family.starts_with("avx512"))) return feature;
  return family;
}

/// Turns away the intrinsics whose names show that `processor` lacks them. The back end rejects the others.
inline void require_features(LLVMModuleRef module, const Processor& processor) {
  constexpr std::string_view architectures =
      " aarch64 amdgcn arm bpf dx hexagon loongarch mips nvvm ppc r600 riscv s390 "
      "spv ve wasm x86 xcore ";
  const Architecture own = processor.architecture();
  for (LLVMValueRef function : functions_of(module)) {
    if (LLVMGetIntrinsicID(function) == 0 || !LLVMGetFirstUse(function) || own == Architecture::other) continue;
    const std::string name = symbol_of(function);
    std::size_t dot = name.find('.');
    const auto next_part = [&] {
      const std::size_t start = dot == std::string::npos ? name.size() : dot + 1;
      dot = name.find('.', start);
      return name.substr(start, dot - start);
    };
    const std::string architecture = next_part();
    if (architectures.find(" " + architecture + " ") == std::string_view::npos) continue;
    if (architecture != (own == Architecture::x86_64 ? "x86" : "aarch64"))
      fail("the intrinsic '{}' is for {}, and this processor is {}.", {name, architecture, processor.triple});
    if (const std::string feature = feature_of_family(next_part()); processor.lacks(feature))
      fail("the intrinsic '{}' needs {}, which this processor ({}) lacks.", {name, feature, processor.name});
  }
}

} // namespace weft::detail::cpu
