// Tells each adaptive parallel loop how many of its iterations are worth a thread, in terms of the call's sizes.
#pragma once

#include "weft/autoschedule/access_patterns.hpp"
#include "weft/schedule/loop_space.hpp"

#include <cstddef>
#include <cstdint>

namespace weft::detail {

/// The extents of a stage's own loops, with a guess for each that varies during a call.
inline Values extents_at_call(const Step& step) {
  constexpr std::int64_t guess = 64;
  Values extents;
  Facts facts;
  for (const Span& loop : step.domain()) {
    const Value extent = simplify(loop.end - loop.begin, facts);
    extents.push_back(is_known_at_call(extent) && as_integer(extent) != open_extent ? extent : index(guess));
  }
  return extents;
}

inline void choose_grains(Plan& plan, const Values& extents, const Value& operations) {
  const LoopSpace space(plan, extents);
  Value iterations = index(1);
  for (const LoopId loop : plan.order) {
    iterations = iterations * space.extents[loop];
    if (LoopStyle& style = plan.loops[loop].style; style.distribution == Distribution::adaptive)
      style.grain = floor_div(iterations * task_operations, maximum(operations, 1)) + 1;
  }
}

inline void choose_grains(Pipeline& pipeline) {
  // Of each step and all its guests, which come before it. Should a product wrap, only speed is lost.
  Values operations(pipeline.steps.size(), index(0));
  for (std::size_t i = 0; i < operations.size(); ++i) {
    Step& step = pipeline.steps[i];
    if (!step.plan || step.is_inlined()) continue;
    const Values extents = extents_at_call(step);
    Value own = index(static_cast<std::int64_t>(cost_of(step.definition)) + 1);
    for (const Value& extent : extents) own = own * extent;
    operations[i] = operations[i] + own;
    if (step.plan->has_loop(LoopKind::parallel)) choose_grains(*step.plan, extents, operations[i]);
    for (Variant& variant : step.variants) choose_grains(variant.plan, extents, operations[i]);
    if (const auto& site = step.plan->compute_site; site && pipeline.has(site->stage)) {
      Value& host = operations[pipeline.position(site->stage)];
      host = host + operations[i];
    }
  }
}

} // namespace weft::detail
