// The automatic schedule for GPUs. Stages are placed as on a CPU; only their loops differ.
#pragma once

#include "weft/autoschedule/autoschedule.hpp"
#include "weft/autoschedule/choose_grid.hpp"
#include "weft/autoschedule/split_reductions.hpp"

namespace weft::detail::gpu {

inline bool binds_a_loop(const Plan& plan) {
  return any_of(plan.order, [&](LoopId id) { return plan.loops[id].style.is_for_gpu(); });
}

/// Whether a stage that is computed inside `host`, at any depth, wants a whole block.
inline bool has_guest_for_block(const Step& host, const Pipeline& pipeline) {
  return any_of(pipeline.steps, [&](const Step& guest) {
    if (!guest.plan || !guest.plan->compute_site || guest.plan->compute_site->stage != host.stage ||
        pipeline.position(guest.stage) >= pipeline.position(host.stage))
      return false;
    return binds_a_loop(*guest.plan) || guest.stage->scope == Scope::shared || has_guest_for_block(guest, pipeline);
  });
}

/// A user's stage that binds nothing would run on one thread, so its outermost spatial loop is spread over the grid.
/// The innermost part of that loop keeps its name, for the guests.
inline void bind_outermost_loop(Step& step, const Pipeline& pipeline, const Machine& machine) {
  Plan& plan = *step.plan;
  const auto* const found = detail::find_if(plan.order.begin(), plan.order.end(), [&](LoopId id) {
    return plan.loops[id].role == LoopRole::spatial && plan.loops[id].style.kind != LoopKind::unrolled;
  });
  if (plan.placement != Placement::root || found == plan.order.end() || binds_a_loop(plan)) return;
  LoopId loop = *found;
  const auto split_off = [&](std::int64_t factor, LoopKind kind) {
    const std::string name = plan.loops[loop].name;
    const auto [outer, inner] = split(plan, loop, name + ".outer", name, Derivation::split_by_factor, factor);
    plan.loops[inner].style.kind = kind;
    loop = outer;
  };
  if (plan.loops[loop].style.kind == LoopKind::vectorized)
    split_off(natural_lanes(step.definition, machine), LoopKind::vectorized);
  if (!has_guest_for_block(step, pipeline))
    split_off(std::min<std::int64_t>(machine.block_threads, 64), LoopKind::gpu_thread);
  plan.loops[loop].style.kind = LoopKind::gpu_block;
}

inline void autoschedule(Pipeline& pipeline, const Machine& machine, Math math) {
  for (Step& step : pipeline.steps) {
    if (!step.plan) continue;
    step.plan->prefetches.clear();
    bind_outermost_loop(step, pipeline, machine);
  }
  split_reductions(pipeline, math);
  complete_plans(pipeline, [&](const Step& step, Placement placement, Freedom freedom) {
    return placement == Placement::root ? GridChooser(step, machine, math).choose(freedom) : default_plan(step);
  });
}

} // namespace weft::detail::gpu
