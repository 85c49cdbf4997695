// Emits the calls that leave the kernel: to C functions, to the LLVM intrinsics that a user names, and the print.
#pragma once

#include "weft/ir/invoke.hpp"
#include "weft/targets/cpu/emit_operation.hpp"
#include "weft/targets/cpu/named_intrinsics.hpp"
#include "weft/targets/cpu/writer.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail::cpu {

inline bool is_foreign_call(const Value& node) {
  return node.is(Kind::call) && (subject<Operation>(node).linkage == Linkage::external ||
                                 is_llvm_intrinsic(name_of(node)) || name_of(node) == print_name);
}

/// A call has its own type, so the declaration may be that of an earlier call with other operands.
inline LLVMValueRef call_c_function(const Writer& out, const std::string& name, LLVMTypeRef type, Registers arguments) {
  LLVMValueRef function = LLVMGetNamedFunction(out.module(), name.c_str());
  if (function && !LLVMIsDeclaration(function)) { // the kernel itself, in a listing that gives it the same name
    const std::string other = name + ".kernel";
    LLVMSetValueName2(std::exchange(function, nullptr), other.data(), other.size());
  }
  if (!function) function = LLVMAddFunction(out.module(), name.c_str(), type);
  LLVMValueRef result = LLVMBuildCall2(out, type, function, arguments.data(), length(arguments), "");
  // LLVM would otherwise fold, rename or drop calls to what it takes for the C library's functions.
  LLVMAddCallSiteAttribute(result, static_cast<unsigned>(LLVMAttributeFunctionIndex), out.attribute("nobuiltin"));
  return result;
}

/// One call of `printf`, which keeps the lines of several threads apart.
inline LLVMValueRef emit_print(const Writer& out, const Value& node, const Registers& operands) {
  const List<std::string>& pieces = subject<Operation>(node).pieces;
  std::string format;
  Registers arguments{nullptr};
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    for (const char c : pieces[i]) format.append(c == '%' ? 2 : 1, c == '\0' ? ' ' : c);
    if (i == operands.size()) break;
    const Type type = node[i].type();
    format += type.is_signed() ? "%lld" : type.is_unsigned() ? "%llu" : type.bits == 32 ? "%.9g" : "%.17g";
    arguments.push_back(type.is_float() ? emit_cast(out, type_of<double>, type, operands[i]) : operands[i]);
  }
  arguments[0] = LLVMBuildGlobalString(out, format.c_str(), "print.format");
  LLVMTypeRef pointer = out.type(pointer_type);
  return call_c_function(out, "printf", LLVMFunctionType(out.type(type_of<int>), &pointer, 1, 1), arguments);
}

/// A kernel holds a 16-bit float as its bits, and LLVM's intrinsics take it as `half` or `bfloat`.
inline LLVMValueRef call_named_intrinsic(const Writer& out, const Value& node, Registers arguments) {
  const auto own_type = [&](Type type) {
    if (!type.is_half()) return out.type(type);
    LLVMTypeRef scalar = type.category == Category::bfloat ? LLVMBFloatTypeInContext(out.context())
                                                           : LLVMHalfTypeInContext(out.context());
    return type.is_vector() ? LLVMVectorType(scalar, type.lanes) : scalar;
  };
  List<LLVMTypeRef> parameters;
  for (std::size_t i = 0; i < arguments.size(); ++i)
    arguments[i] = LLVMBuildBitCast(out, arguments[i], parameters.emplace_back(own_type(node[i].type())), "");
  LLVMTypeRef type = LLVMFunctionType(own_type(node.type()), parameters.data(), length(parameters), 0);
  LLVMValueRef result = out.call(declare_named_intrinsic(out, node, type, arguments), arguments);
  return node.type().is_half() ? LLVMBuildBitCast(out, result, out.type(node.type()), "") : result;
}

inline LLVMValueRef emit_foreign_call(const Writer& out, const Value& node, const Registers& operands) {
  if (subject<Operation>(node).linkage == Linkage::native && name_of(node) == print_name)
    return emit_print(out, node, operands);
  if (is_llvm_intrinsic(name_of(node))) return call_named_intrinsic(out, node, operands);
  List<Type> types;
  for (const Value& operand : node->operands) types.push_back(operand.type());
  LLVMValueRef result = call_c_function(out, name_of(node), out.signature(node.type(), types), operands);
  // A C caller extends small integers to 32 bits. A callee need not, so the result has no such attribute.
  for (unsigned i = 0; i < types.size(); ++i)
    if (types[i].bits < 32 && !types[i].is_vector())
      LLVMAddCallSiteAttribute(result, i + 1, out.attribute(types[i].is_signed() ? "signext" : "zeroext"));
  return result;
}

/// The names of the functions outside `kernel` that it passes a vector to, or takes one from.
inline List<std::string> called_with_vectors(LLVMModuleRef kernel) {
  const auto is_vector = [](LLVMValueRef value) { return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind; };
  List<std::string> names;
  for (LLVMValueRef function : functions_of(kernel)) {
    if (!LLVMIsDeclaration(function) || LLVMGetIntrinsicID(function) != 0) continue;
    bool found = false;
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
      LLVMValueRef site = LLVMGetUser(use);
      found = found || is_vector(site);
      for (int i = 0; i < LLVMGetNumOperands(site); ++i)
        found = found || is_vector(LLVMGetOperand(site, static_cast<unsigned>(i)));
    }
    if (found) names.push_back(symbol_of(function));
  }
  return names;
}

/// A C function takes a `Vec` as a struct, which is not where LLVM puts a vector. Only an import's types are known.
inline void require_imported(LLVMModuleRef kernel, const List<std::string>& with_vectors) {
  for (const std::string& name : with_vectors)
    if (LLVMValueRef function = LLVMGetNamedFunction(kernel, name.c_str()); function && LLVMIsDeclaration(function))
      fail("'{}' is called by name, so it cannot take or return a Vec.\n"
           "Pass the function itself in place of its name, or import its IR.",
           {name});
}

/// In the frame of a `Callable`, values are not aligned, and a bool is a byte.
inline Type packed_type(Type type) { return type.is_bool() ? type_of<std::uint8_t>.with_lanes(type.lanes) : type; }

inline void write_packed(const Writer& out, LLVMValueRef pointer, Type type, LLVMValueRef value) {
  LLVMSetAlignment(LLVMBuildStore(out, emit_cast(out, packed_type(type), type, value), pointer), 1);
}

inline LLVMValueRef read_packed(const Writer& out, LLVMValueRef pointer, Type type) {
  LLVMValueRef loaded = out.read(packed_type(type), pointer);
  LLVMSetAlignment(loaded, 1);
  return emit_cast(out, type, packed_type(type), loaded);
}

} // namespace weft::detail::cpu
