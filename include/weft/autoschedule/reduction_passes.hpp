// Gathers the parts of the compiler that only a program with a reduction needs.
#pragma once

#include "weft/autoschedule/schedule_contractions.hpp"
#include "weft/autoschedule/split_long_reductions.hpp"
#include "weft/ir/reduction_passes.hpp"
#include "weft/language/staging.hpp"
#include "weft/lower/search_positions.hpp"
#include "weft/support/entry.hpp"

#include <string>

namespace weft::detail {

inline void schedule_reductions(Pipeline& pipeline, const Machine& machine, Math math) {
  schedule_contractions(pipeline, machine, math);
  split_long_reductions(pipeline, machine, math);
}

inline Block build_reduction(const PlannedNest& nest, const Layouts& layouts, const std::string& name,
                             const Machine& machine, Facts& facts) {
  if (!machine.is_gpu && finds_position(nest.definition))
    return PositionSearchBuilder(nest, layouts, name, machine, facts).build();
  return NestBuilder(nest, layouts, name, machine, facts).build();
}

// NOLINTNEXTLINE(misc-definitions-in-headers): where this is not inline, only src/runtime.cpp includes it
WEFT_ENTRY const ReductionPasses reduction_passes{define_with_reductions, schedule_reductions, build_reduction};

} // namespace weft::detail
