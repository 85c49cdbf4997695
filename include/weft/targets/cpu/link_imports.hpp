// Links a user's LLVM IR into a kernel, in such a way that its functions inline and clash with no other kernel's.
#pragma once

#include "weft/lower/program.hpp"
#include "weft/targets/cpu/llvm.hpp"
#include "weft/targets/cpu/processor.hpp"

#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>
#include <llvm/Config/llvm-config.h>

#include <string>
#include <string_view>

namespace weft::detail::cpu {

inline constexpr auto whole_function = static_cast<unsigned>(LLVMAttributeFunctionIndex);

inline unsigned attribute_kind(std::string_view name) {
  return LLVMGetEnumAttributeKindForName(name.data(), name.size());
}

inline OwnedModule parse_import(LLVMContextRef context, const Import& import) {
  OwnedBytes bytes(
      LLVMCreateMemoryBufferWithMemoryRangeCopy(import.bytes.data(), import.bytes.size(), import.label.c_str()));
  LLVMModuleRef parsed = nullptr;
  char* problem = nullptr;
#if LLVM_VERSION_MAJOR >= 22
  const bool failed = LLVMParseIRInContext2(context, bytes.get(), &parsed, &problem) != 0;
#else
  const bool failed = LLVMParseIRInContext(context, bytes.release(), &parsed, &problem) != 0;
#endif
  if (failed)
    fail("cannot parse the imported IR. It must come from LLVM {} or older.\n{}",
         {LLVM_VERSION_MAJOR, take_message(problem)});
  OwnedModule module(parsed);
  LLVMStripModuleDebugInfo(parsed);
  if (const std::string problems = problems_in(parsed); !problems.empty())
    fail("the IR of {} is not valid: {}", {import.label, problems});
  return module;
}

/// Makes `imported` a module for the same processor as `kernel`, whatever clang was told.
inline void adopt_import(LLVMModuleRef imported, LLVMModuleRef kernel, const std::string& label) {
  const Processor written_for{LLVMGetTarget(imported), {}, {}};
  if (!written_for.triple.empty() &&
      written_for.architecture() != Processor{LLVMGetTarget(kernel), {}, {}}.architecture())
    fail("the IR of {} is for {}, not for {}. Compile it for this processor.",
         {label, written_for.triple, LLVMGetTarget(kernel)});
  if (LLVMGetNamedGlobal(imported, "llvm.global_ctors"))
    fail("the IR of {} has static constructors, which a kernel does not run. Make its globals constexpr.", {label});
  for (LLVMValueRef global = LLVMGetFirstGlobal(imported); global; global = LLVMGetNextGlobal(global))
    if (LLVMIsThreadLocal(global))
      fail("the IR of {} uses the thread-local '{}'. Reach it through a function in the program.",
           {label, symbol_of(global)});
  LLVMSetTarget(imported, LLVMGetTarget(kernel));
  LLVMSetDataLayout(imported, LLVMGetDataLayoutStr(kernel));
  for (LLVMValueRef function : functions_of(imported)) {
    for (const std::string_view name : {"target-cpu", "target-features", "tune-cpu"})
      LLVMRemoveStringAttributeAtIndex(function, whole_function, name.data(), static_cast<unsigned>(name.size()));
    // Without optimisation, clang marks every function with these.
    for (const char* name : {"optnone", "noinline"})
      LLVMRemoveEnumAttributeAtIndex(function, whole_function, attribute_kind(name));
  }
}

inline std::string type_text(LLVMTypeRef type) { return take_message(LLVMPrintTypeToString(type)); }

/// Checks the kernel's calls of `declared` against its `definition`, and has them inlined.
inline void match_calls(LLVMValueRef declared, LLVMValueRef definition, const std::string& label) {
  LLVMTypeRef type = LLVMGlobalGetValueType(definition);
  for (LLVMUseRef use = LLVMGetFirstUse(declared); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef site = LLVMGetUser(use);
    if (!LLVMIsACallInst(site) || LLVMGetCalledValue(site) != declared) continue;
    if (LLVMGetCalledFunctionType(site) != type)
      fail("the kernel calls '{}' as {}, but {} defines it as {}. Convert the operands with cast<T>(e).",
           {symbol_of(declared), type_text(LLVMGetCalledFunctionType(site)), label, type_text(type)});
    LLVMSetInstructionCallConv(site, LLVMGetFunctionCallConv(definition));
  }
  LLVMAddAttributeAtIndex(definition, whole_function,
                          LLVMCreateEnumAttribute(LLVMGetTypeContext(type), attribute_kind("alwaysinline"), 0));
}

/// The functions, variables and aliases.
inline List<LLVMValueRef> globals_of(LLVMModuleRef module) {
  List<LLVMValueRef> all = functions_of(module);
  for (LLVMValueRef next = LLVMGetFirstGlobal(module); next; next = LLVMGetNextGlobal(next)) all.push_back(next);
  for (LLVMValueRef next = LLVMGetFirstGlobalAlias(module); next; next = LLVMGetNextGlobalAlias(next))
    all.push_back(next);
  return all;
}

/// The linker drops a `linkonce` definition that nothing uses yet, though a later import may.
inline void keep_for_later_imports(LLVMValueRef global) {
  if (LLVMGetLinkage(global) == LLVMLinkOnceAnyLinkage) LLVMSetLinkage(global, LLVMWeakAnyLinkage);
  if (LLVMGetLinkage(global) == LLVMLinkOnceODRLinkage) LLVMSetLinkage(global, LLVMWeakODRLinkage);
}

/// All kernels share one table of symbols, so each keeps its definitions to itself.
inline void make_private(LLVMValueRef global) {
  if (LLVMIsDeclaration(global) || LLVMGetLinkage(global) == LLVMAppendingLinkage) return;
  LLVMSetVisibility(global, LLVMDefaultVisibility);
  LLVMSetLinkage(global, LLVMInternalLinkage);
  if (!LLVMIsAGlobalAlias(global)) LLVMSetComdat(global, nullptr);
}

/// The first function of `kernel` is its entry. `errors` collects the context's diagnostics.
inline void link_imports(LLVMModuleRef kernel, const List<Import>& imports, const std::string& errors) {
  if (imports.empty()) return;
  LLVMValueRef entry = LLVMGetFirstFunction(kernel);
  const std::string symbol = symbol_of(entry);
  constexpr std::string_view out_of_the_way = "weft.entry"; // of an imported function that has the kernel's name
  LLVMSetValueName2(entry, out_of_the_way.data(), out_of_the_way.size());
  for (const Import& import : imports) {
    OwnedModule imported = parse_import(LLVMGetModuleContext(kernel), import);
    adopt_import(imported.get(), kernel, import.label);
    for (LLVMValueRef declared : functions_of(kernel)) {
      LLVMValueRef definition = LLVMGetNamedFunction(imported.get(), symbol_of(declared).c_str());
      if (!LLVMIsDeclaration(declared) || !definition || LLVMIsDeclaration(definition)) continue;
      match_calls(declared, definition, import.label);
      if (LLVMGetLinkage(definition) == LLVMInternalLinkage || LLVMGetLinkage(definition) == LLVMPrivateLinkage)
        LLVMSetLinkage(definition, LLVMExternalLinkage);
    }
    for (LLVMValueRef global : globals_of(imported.get())) keep_for_later_imports(global);
    if (LLVMLinkModules2(kernel, imported.release())) fail("cannot link the IR of {}: {}", {import.label, errors});
  }
  for (LLVMValueRef global : globals_of(kernel))
    if (global != entry) make_private(global);
  LLVMSetValueName2(entry, symbol.data(), symbol.size());
}

} // namespace weft::detail::cpu
