// The automatic schedule for GPUs. Stages are inlined as on a CPU, and the rest are gathered into launches.
#pragma once

#include "weft/autoschedule/autoschedule.hpp"
#include "weft/autoschedule/fuse_rows.hpp"
#include "weft/autoschedule/share_tiles.hpp"
#include "weft/autoschedule/split_reductions.hpp"
#include "weft/autoschedule/tile_contraction.hpp"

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
    return binds_a_loop(*guest.plan) || guest.plan->tensor_cores || guest.stage->scope == Scope::shared ||
           has_guest_for_block(guest, pipeline);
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
  if (plan.tensor_cores) {
    const std::optional<LoopId> first = find_loop(plan, plan.tensor_cores->loop);
    if (found == plan.order.begin() && first != loop) plan.loops[loop].style.kind = LoopKind::gpu_block;
    return;
  }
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

/// Makes a launch of the first of `members`, with as many of those that follow as suit it.
inline void schedule_launch(Pipeline& pipeline, List<Member> members, const Machine& machine, Math math,
                            List<SharedCopy>& copies) {
  for (; members.size() > 1; members.pop_back())
    if (RowFuser(pipeline, members, machine, math).fuse() || TileSharer(pipeline, members, machine).share(copies))
      return;
  Step& step = pipeline.steps[members.front().position];
  GridChooser grid(step, machine, math);
  if (grid.reduces_across_threads() || !TileSharer(pipeline, members, machine).share(copies))
    step.plan = grid.at_root(pipeline, Freedom::any_loops);
}

/// The members that a launch leaves out form new groups.
inline void schedule_groups(Pipeline& pipeline, const Machine& machine, Math math) {
  List<SharedCopy> copies;
  for (List<Group> groups = find_groups(pipeline); !groups.empty(); groups = find_groups(pipeline))
    for (const Group& group : groups) schedule_launch(pipeline, group.members, machine, math, copies);
  for (const SharedCopy& copy : copies) copy.add_to(pipeline);
}

inline void autoschedule(Pipeline& pipeline, const Machine& machine, Math math) {
  for (Step& step : pipeline.steps) {
    if (!step.plan) continue;
    step.plan->prefetches.clear();
    bind_outermost_loop(step, pipeline, machine);
  }
  complete_plans(pipeline, [&](const Step& step, Placement placement, Freedom freedom) -> Optional<Plan> {
    if (placement != Placement::root) return default_plan(step);
    if (freedom == Freedom::any_loops) return {};
    return GridChooser(step, machine, math).at_root(pipeline, freedom);
  });
  split_reductions(pipeline, math);
  tile_contractions(pipeline, machine, math);
  schedule_groups(pipeline, machine, math);
}

} // namespace weft::detail::gpu
