// Owning handles on the objects of LLVM's C API, and its errors as exceptions.
#pragma once

#include "weft/support/error.hpp"
#include "weft/support/immortal.hpp"
#include "weft/support/owned.hpp"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>

#include <cstddef>
#include <string>

namespace weft::detail::cpu {

using OwnedContext = Owned<LLVMContextRef, LLVMContextDispose>;
using OwnedModule = Owned<LLVMModuleRef, LLVMDisposeModule>;
using OwnedBuilder = Owned<LLVMBuilderRef, LLVMDisposeBuilder>;
using OwnedMachine = Owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine>;
using OwnedBytes = Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer>;

/// Takes over a string that LLVM allocated, which may be null.
inline std::string take_message(char* message) {
  const Owned<char*, LLVMDisposeMessage> owned(message);
  return message ? message : "";
}

inline std::string take_message(LLVMErrorRef error) {
  const Owned<char*, LLVMDisposeErrorMessage> message(LLVMGetErrorMessage(error));
  return message.get();
}

inline void throw_if(LLVMErrorRef error, const char* action) {
  if (error) fail("LLVM cannot {}: {}", {action, take_message(error)});
}

inline std::string symbol_of(LLVMValueRef value) {
  std::size_t length = 0;
  const char* name = LLVMGetValueName2(value, &length);
  return {name, length};
}

inline List<LLVMValueRef> functions_of(LLVMModuleRef module) {
  List<LLVMValueRef> functions;
  for (LLVMValueRef next = LLVMGetFirstFunction(module); next; next = LLVMGetNextFunction(next))
    functions.push_back(next);
  return functions;
}

/// What LLVM's verifier says, which is nothing for a valid module.
inline std::string problems_in(LLVMModuleRef module) {
  char* message = nullptr;
  const bool broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message) != 0;
  const std::string problems = take_message(message);
  return broken ? problems : "";
}

} // namespace weft::detail::cpu
