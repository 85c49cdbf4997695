// The CPU target: kernels compiled by LLVM for the processor that the program runs on.
#pragma once

#include "weft/lower/program.hpp"
#include "weft/runtime/executable.hpp"
#include "weft/runtime/target.hpp"
#include "weft/support/entry.hpp"
#include "weft/support/error.hpp"
#include "weft/support/limits.hpp"

#include <string_view>

namespace weft {

struct Cpu {
  /// The most threads that one call uses. 0 stands for the cores in the calling thread's affinity mask.
  int threads = 0;
};

namespace detail {

WEFT_ENTRY Compiled compile_for_cpu(const Cpu& target, const Program& program);

template <> struct Backend<Cpu> {
  static constexpr std::string_view name = "cpu";

  static Cpu parse(std::string_view option) {
    if (!option.empty())
      fail("the target 'cpu' takes no setting, but got '{}'. To set its threads, write Cpu{.threads = n}.", {option});
    return {};
  }

  static bool available(const Cpu& target) noexcept { return target.threads >= 0 && target.threads <= limits::threads; }

  static Compiled compile(const Cpu& target, const Program& program) {
    if (!available(target))
      fail(program.where, "cannot run on {} threads. Use 1 to {}, or 0 for all the cores that the caller may use.",
           {target.threads, limits::threads});
    return compile_for_cpu(target, program);
  }
};

template <class Dependent> Cpu linked_target(Slot<0, Dependent>);

} // namespace detail
} // namespace weft

#ifndef WEFT_COMPILE_ONCE
#include "weft/targets/cpu/compile.hpp"
#endif
