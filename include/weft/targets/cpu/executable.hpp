// A lowered module, compiled for the host and ready to run.
#pragma once

#include "weft/ir/print.hpp"
#include "weft/runtime/executable.hpp"
#include "weft/support/stack.hpp"
#include "weft/targets/cpu/invocation.hpp"
#include "weft/targets/cpu/jit.hpp"
#include "weft/targets/cpu/translation.hpp"

#include <bit>
#include <cstddef>
#include <exception>
#include <string>
#include <utility>

namespace weft::detail::cpu {

class HostExecutable final : public Executable {
public:
  /// Needs `on_large_stack`. `where` is the user's call of `build`.
  HostExecutable(Module module, std::string name, int threads, const Location& where,
                 Processor processor = host_processor(), List<Import> imports = {})
      : module_(std::move(module)), name_(std::move(name)), threads_(threads), where_(where),
        imports_(std::move(imports)), processor_(std::move(processor)) {
    Jit& jit = immortal<Jit>();
    const std::string symbol = jit.unique_symbol();
    Translation translation(module_, processor_, symbol, Names::dropped, imports_);
    translation.require_symbols();
    sites_ = translation.sites();
    code_.reset(jit.new_tracker());
    entry_ = std::bit_cast<EntryPoint>(jit.load(translation.generate(LLVMObjectFile), symbol, code_.get()));
  }

  void run(const Bits* words) const override {
    Invocation invocation(heap_, threads_);
    if (entry_(words, &invocation) == 0) return;
    if (invocation.thrown) std::rethrow_exception(invocation.thrown);
    at_location(where_, [&] { sites_.at(static_cast<std::size_t>(invocation.failed_site.load())).raise(invocation); });
  }

  /// Few kernels are ever read, so this translates again rather than have every build print.
  std::string source() const override {
    std::string result;
    on_large_stack(
        [&] { result = Translation(module_, processor_, identifier(name_), Names::kept, imports_).source(); });
    return result;
  }

  std::string loops() const override {
    std::string result;
    on_large_stack([&] { result = to_string(module_); });
    return result;
  }

private:
  Module module_;
  std::string name_;
  int threads_;
  Location where_;
  List<Import> imports_;
  Processor processor_;
  List<FailureSite> sites_;
  LoadedCode code_;
  EntryPoint entry_ = nullptr;
  mutable Heap heap_;
};

} // namespace weft::detail::cpu
