// The entry point that the GPU targets share: from a program to a launch plan that a driver has compiled.
#pragma once

#include "weft/autoschedule/gpu.hpp"
#include "weft/lower/gpu/lower.hpp"
#include "weft/runtime/solve.hpp"
#include "weft/support/stack.hpp"
#include "weft/targets/gpu/driver.hpp"
#include "weft/targets/gpu/executable.hpp"

#include <utility>

namespace weft::detail::gpu {

// NOLINTNEXTLINE(misc-definitions-in-headers): where this is not inline, only src/gpu.cpp includes it
WEFT_ENTRY Compiled compile_for_gpu(const Ref<Driver>& driver, const Program& program) {
  Compiled compiled;
  const auto compile = [&] {
    LaunchPlan plan =
        lower_for_gpu(program, driver->machine(), driver->limits(), driver->rules(program.options.math), autoschedule);
    Signature& signature = compiled.signature = make_signature(program, plan.host);
    compiled.executable = Ref<Executable>(new PlanExecutable(driver, std::move(plan), signature));
    // Copying tensors in and out takes their extents too, so the executable gets every word.
    signature.entry.clear();
    for (Word word = 0; word < signature.total_words; ++word) signature.entry.push_back(word);
  };
  at_location(program.where, [&] { on_large_stack(compile); });
  return compiled;
}

} // namespace weft::detail::gpu
