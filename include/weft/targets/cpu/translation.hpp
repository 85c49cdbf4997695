// Turns a lowered module into optimised LLVM IR, and that into an object file for any processor.
#pragma once

#include "weft/ir/statement.hpp"
#include "weft/targets/cpu/emit_extern.hpp"
#include "weft/targets/cpu/emit_function.hpp"
#include "weft/targets/cpu/fatal_errors.hpp"
#include "weft/targets/cpu/link_imports.hpp"
#include "weft/targets/cpu/llvm.hpp"
#include "weft/targets/cpu/processor.hpp"

#include <llvm-c/Support.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

namespace weft::detail::cpu {

/// Sole use of a target machine. One is not thread-safe, and slow on its first use, so idle ones are kept.
class MachineLease {
public:
  explicit MachineLease(const Processor& processor) {
    {
      const std::lock_guard lock(pool_.mutex);
      for (Entry** place = &pool_.idle; *place; place = &(*place)->next)
        if ((*place)->processor == processor) {
          held_.reset(std::exchange(*place, (*place)->next));
          return;
        }
    }
    held_.reset(new Entry{processor, create(processor)});
  }

  MachineLease(const MachineLease&) = delete;
  MachineLease& operator=(const MachineLease&) = delete;

  ~MachineLease() {
    if (!held_) return;
    const std::lock_guard lock(pool_.mutex);
    held_.get()->next = pool_.idle;
    pool_.idle = held_.release();
  }

  LLVMTargetMachineRef get() const { return held_.get()->machine.get(); }

  /// Keeps the machine from being used or destroyed.
  void abandon() {
    held_.get()->machine.release();
    held_.reset();
  }

private:
  struct Entry {
    Processor processor;
    OwnedMachine machine;
    Entry* next = nullptr;
  };

  struct Pool {
    std::mutex mutex;
    Entry* idle = nullptr;
  };

  static OwnedMachine create(const Processor& processor) {
    LLVMTargetRef target = nullptr;
    char* problem = nullptr;
    if (LLVMGetTargetFromTriple(processor.triple.c_str(), &target, &problem))
      fail("LLVM cannot generate code for {}: {}", {in_quotes(processor.triple), take_message(problem)});
    return OwnedMachine(LLVMCreateTargetMachine(target, processor.triple.c_str(), processor.name.c_str(),
                                                processor.features.c_str(), LLVMCodeGenLevelDefault, LLVMRelocPIC,
                                                LLVMCodeModelSmall));
  }

  Pool& pool_ = immortal<Pool>();
  OwnedObject<Entry> held_;
};

/// Only a reader needs the names of local values, and they take time.
enum class Names : std::uint8_t { dropped, kept };

/// Lowering has done the loop optimisation. What is left is to put accumulators in registers and to tidy up.
inline constexpr const char* llvm_passes =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,loop-mssa(licm),simplifycfg)";

/// Imported functions may be unoptimised, and once they are inlined the loops over lanes can become vectors again.
inline constexpr const char* llvm_passes_for_imports = "default<O2>";

/// The constructor recurses through expressions, so it needs `on_large_stack`.
class Translation {
public:
  Translation(const Module& module, const Processor& processor, const std::string& symbol, Names names,
              const List<Import>& imports = {})
      : machine_(processor), module_(LLVMModuleCreateWithNameInContext(symbol.c_str(), context_.get())) {
    // The parser of text needs names.
    LLVMContextSetDiscardValueNames(context_.get(), names == Names::dropped && imports.empty());
    LLVMContextSetDiagnosticHandler(context_.get(), note_diagnostic, &errors_);
    LLVMSetTarget(module_.get(), processor.triple.c_str());
    const Owned<LLVMTargetDataRef, LLVMDisposeTargetData> layout(LLVMCreateTargetDataLayout(machine_.get()));
    LLVMSetModuleDataLayout(module_.get(), layout.get());
    sites_ = emit_functions(Writer(module_.get(), processor.architecture()), module, symbol);
    // A pass that meets an invalid module aborts the process.
    if (const std::string problem = problems_in(module_.get()); !problem.empty())
      fail("internal error in weft: invalid LLVM IR. Please report it.\n{}", {problem});
    is_trusted_ = imports.empty() && !any_of(functions_of(module_.get()), is_users_intrinsic);
    with_care([&] {
      const List<std::string> with_vectors = called_with_vectors(module_.get());
      link_imports(module_.get(), imports, errors_);
      require_imported(module_.get(), with_vectors);
      const Owned<LLVMPassBuilderOptionsRef, LLVMDisposePassBuilderOptions> options(LLVMCreatePassBuilderOptions());
      LLVMPassBuilderOptionsSetLoopVectorization(options.get(), 1);
      LLVMPassBuilderOptionsSetSLPVectorization(options.get(), 1);
      throw_if(LLVMRunPasses(module_.get(), imports.empty() ? llvm_passes : llvm_passes_for_imports, machine_.get(),
                             options.get()),
               "optimise the kernel");
      require_features(module_.get(), processor); // only now, when the unused functions of imports are gone
    });
  }

  /// Fails unless this process has each function that the kernel calls and does not define.
  void require_symbols() const {
    for (LLVMValueRef function : functions_of(module_.get())) {
      if (!LLVMIsDeclaration(function) || LLVMGetIntrinsicID(function) != 0) continue;
      LLVMLoadLibraryPermanently(nullptr); // the program itself
      if (!LLVMSearchForAddressOfSymbol(symbol_of(function).c_str()))
        fail("the kernel calls '{}', but the program has no such symbol.\n"
             "Pass the function itself in place of its name, or declare it extern \"C\" and link with -rdynamic.",
             {symbol_of(function)});
    }
  }

  const List<FailureSite>& sites() const { return sites_; }
  std::string source() const { return take_message(LLVMPrintModuleToString(module_.get())); }

  /// Code generation changes the module, so ask for one file only, and for `source` before it.
  OwnedBytes generate(LLVMCodeGenFileType format) {
    char* problem = nullptr;
    LLVMMemoryBufferRef bytes = nullptr;
    with_care([&] {
      if (LLVMTargetMachineEmitToMemoryBuffer(machine_.get(), module_.get(), format, &problem, &bytes))
        errors_ += take_message(problem);
    });
    OwnedBytes file(bytes);
    if (!errors_.empty()) fail("LLVM cannot generate the kernel's code: {}", {errors_});
    return file;
  }

private:
  /// Without a handler, LLVM prints its errors and exits.
  static void note_diagnostic(LLVMDiagnosticInfoRef diagnostic, void* errors) {
    auto& first = *static_cast<std::string*>(errors);
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError && first.empty())
      first = take_message(LLVMGetDiagInfoDescription(diagnostic));
  }

  /// After a fatal error, what LLVM was working on is in no state to be destroyed.
  void with_care(FunctionRef<void()> action) {
    if (is_trusted_) return action();
    const std::string reason = fatal_error_in(action);
    if (reason.empty()) return;
    machine_.abandon();
    module_.release();
    context_.release();
    fail("LLVM cannot compile the kernel for this processor: {}\nCheck the intrinsics and the IR that it uses.",
         {reason});
  }

  /// Whether weft chose every instruction itself.
  bool is_trusted_ = true;
  MachineLease machine_;
  std::string errors_;
  OwnedContext context_{LLVMContextCreate()};
  OwnedModule module_;
  List<FailureSite> sites_;
};

} // namespace weft::detail::cpu
