// Loads object files into this process, and unloads them.
#pragma once

#include "weft/targets/cpu/llvm.hpp"
#include "weft/targets/cpu/processor.hpp"

#include <llvm-c/LLJIT.h>
#include <llvm-c/Orc.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

namespace weft::detail::cpu {

/// The one linker of the process. All kernels share its symbol table, so each needs a name of its own.
class Jit {
public:
  Jit() {
    host_processor();
    throw_if(LLVMOrcCreateLLJIT(&jit_, nullptr), "start its JIT");
    // The default reporter prints, and it alone learns the name of a missing symbol.
    const auto note = [](void* self, LLVMErrorRef error) { static_cast<Jit*>(self)->reported_ = take_message(error); };
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit_), note, this);
  }

  std::string unique_symbol() { return text("weft_kernel_{}", {++symbols_}); }

  /// `tracker` then owns the code, even if this throws.
  std::uintptr_t load(OwnedBytes object, const std::string& symbol, LLVMOrcResourceTrackerRef tracker) {
    const std::lock_guard lock(mutex_);
    throw_if(LLVMOrcLLJITAddObjectFileWithRT(jit_, tracker, object.release()), "load the kernel");
    LLVMOrcExecutorAddress address = 0;
    if (LLVMErrorRef error = LLVMOrcLLJITLookup(jit_, &address, symbol.c_str()))
      fail("LLVM cannot link the kernel: {} {}", {take_message(error), std::exchange(reported_, {})});
    return address;
  }

  LLVMOrcResourceTrackerRef new_tracker() const {
    return LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit_));
  }

  void unload(LLVMOrcResourceTrackerRef tracker) noexcept {
    const std::lock_guard lock(mutex_);
    if (LLVMErrorRef error = LLVMOrcResourceTrackerRemove(tracker)) LLVMConsumeError(error);
    LLVMOrcReleaseResourceTracker(tracker);
    LLVMOrcSymbolStringPoolClearDeadEntries(
        LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(jit_)));
  }

private:
  LLVMOrcLLJITRef jit_ = nullptr;
  std::atomic<std::uint64_t> symbols_{0};
  /// Linking is brief, and one at a time keeps each report with the kernel that caused it.
  std::mutex mutex_;
  std::string reported_;
};

inline void unload_code(LLVMOrcResourceTrackerRef tracker) noexcept { immortal<Jit>().unload(tracker); }

/// Keeps one kernel's code in memory.
using LoadedCode = Owned<LLVMOrcResourceTrackerRef, unload_code>;

} // namespace weft::detail::cpu
