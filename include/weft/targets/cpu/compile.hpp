// The CPU target's entry point: from a program to machine code.
#pragma once

#include "weft/autoschedule/autoschedule.hpp"
#include "weft/cpu.hpp"
#include "weft/lower/lower.hpp"
#include "weft/runtime/solve.hpp"
#include "weft/support/stack.hpp"
#include "weft/targets/cpu/executable.hpp"
#include "weft/targets/cpu/intrinsics.hpp"
#include "weft/targets/cpu/processor.hpp"

#include <utility>

namespace weft::detail {

// NOLINTNEXTLINE(misc-definitions-in-headers): where this is not inline, only src/cpu.cpp includes it
WEFT_ENTRY Compiled compile_for_cpu(const Cpu& target, const Program& program) {
  Compiled compiled;
  const auto compile = [&] {
    Machine machine = cpu::machine_of(cpu::host_processor());
    machine.threaded = target.threads != 1;
    machine.threads = target.threads > 0 ? target.threads : Affinity::of_this_thread().cores();
    Lowered lowered = lower(program, machine, cpu::native_rules(cpu::host_processor()), autoschedule);
    compiled.signature = make_signature(program, lowered);
    compiled.executable =
        Ref<Executable>(new cpu::HostExecutable(std::move(lowered.module), program.options.name, target.threads,
                                                program.where, cpu::host_processor(), program.imports));
  };
  at_location(program.where, [&] { on_large_stack(compile); });
  return compiled;
}

} // namespace weft::detail
