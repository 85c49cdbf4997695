// The automatic schedule for GPUs. Stages are placed as on a CPU; only their loops differ.
#pragma once

#include "weft/autoschedule/autoschedule.hpp"
#include "weft/autoschedule/choose_grid.hpp"
#include "weft/autoschedule/split_reductions.hpp"

namespace weft::detail::gpu {

/// A user's stage that binds nothing would run on one thread, so its outermost loop is spread over the grid.
inline void bind_outermost_loop(Step& step, const Pipeline& pipeline, const Machine& machine) {
  Plan& plan = *step.plan;
  const auto is_bound = [](const Plan& any) {
    return any_of(any.order, [&](LoopId id) { return any.loops[id].style.is_for_gpu(); });
  };
  if (plan.placement != Placement::root || plan.order.empty() || is_bound(plan)) return;
  const LoopId outermost = plan.order.front();
  const PlannedLoop loop = plan.loops[outermost];
  if (loop.role != LoopRole::spatial || loop.style.kind != LoopKind::serial) return;
  const bool guests_use_threads = any_of(pipeline.steps, [&](const Step& guest) {
    return guest.plan && guest.plan->placement == Placement::at_site &&
           (is_bound(*guest.plan) || guest.stage->scope == Scope::shared);
  });
  if (guests_use_threads) {
    plan.loops[outermost].style.kind = LoopKind::gpu_block;
    return;
  }
  const auto [blocks, threads] = split(plan, outermost, loop.name + ".block", loop.name, Derivation::split_by_factor,
                                       std::min<std::int64_t>(machine.block_threads, 64));
  plan.loops[blocks].style.kind = LoopKind::gpu_block;
  plan.loops[threads].style.kind = LoopKind::gpu_thread;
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
