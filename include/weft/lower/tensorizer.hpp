// What lowering asks of a microkernel. Only a program that tensorizes compiles the rest, in `tensorize/`.
#pragma once

#include "weft/lower/layout.hpp"
#include "weft/lower/plan_loops.hpp"

#include <string>

namespace weft::detail {

/// Gives a plan to each computed step that has none, and runs `inline_stages` on the way.
using Scheduler = void (*)(Pipeline&, const Machine&, Math);

struct Tensorizer : Counted {
  /// Takes a program as far as loops.
  using Compiler = Lowered (*)(const Program&, const Machine&, Scheduler);

  /// The stage's nest, with calls that stand for the microkernel.
  virtual Block build(const PlannedNest& nest, const Layouts& layouts, const std::string& name, const Machine& machine,
                      Facts& facts) const = 0;

  /// Puts the implementations in the place of those calls, once all stages have been placed.
  virtual void implement(Block& block, const Program& program, const Machine& machine, Compiler compile,
                         Facts& facts) const = 0;
};

/// Null unless the plan is tensorized.
inline const Tensorizer* tensorizer_of(const Plan& plan) {
  return plan.tensorization ? static_cast<const Tensorizer*>(plan.tensorization->tensorizer.get()) : nullptr;
}

} // namespace weft::detail
