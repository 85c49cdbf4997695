// The automatic schedule: a plan for each stage that was given none.
#pragma once

#include "weft/autoschedule/choose_loops.hpp"
#include "weft/autoschedule/choose_placement.hpp"
#include "weft/autoschedule/grains.hpp"
#include "weft/autoschedule/schedule_group.hpp"
#include "weft/ir/reduction_passes.hpp"
#include "weft/lower/check_sites.hpp"
#include "weft/lower/inline_stages.hpp"

#include <algorithm>
#include <cstddef>

namespace weft::detail {

/// How many of `reader`'s own loops enclose all its reads of `stage`. Bounds are read outside their loop.
inline std::size_t depth_of_reads(const Step& reader, const Ref<Stage>& stage) {
  const Plan& plan = *reader.plan;
  const auto reads = [&](const Values& values) {
    return any_of(collect(bundle(values), Feature::read, Kind::read),
                  [&](const Value& access) { return stage_of(access) == stage; });
  };
  std::size_t axis = 0;
  for (std::size_t depth = 0; depth < plan.order.size(); ++depth) {
    if (plan.loops[plan.order[depth]].role != LoopRole::reduction) continue;
    const Reduction& reduction = *reader.definition.reduction;
    if (reads(reduction.reducer.identity) || reads(reduction.reducer.combined)) return depth;
    if (axis < reduction.axes.size() && reads({reduction.axes[axis].begin, reduction.axes[axis].end})) return depth;
    ++axis;
  }
  return plan.order.size();
}

/// A stage with an open extent exists only for one point of its readers' reduction at a time, so it goes in the
/// innermost loop that encloses all of them.
inline void place_in_reader(Step& step, const Pipeline& pipeline) {
  List<const Step*> readers;
  for (const Step& reader : pipeline.steps)
    if (!reader.is_inlined() && contains(producers_of(reader.definition), step.stage)) readers.push_back(&reader);
  for (const Step* host = readers.empty() ? nullptr : readers.back(); host;) {
    const Plan& plan = *host->plan;
    std::size_t depth = depth_of_reads(*host, step.stage);
    for (const Step* reader : readers) depth = std::min(depth, depth_inside(*reader, host->stage, pipeline));
    if (depth > 0) {
      step.plan->compute_site = Site{host->stage, plan.loops[plan.order[depth - 1]].name, step.stage->where};
      return;
    }
    host = plan.placement == Placement::at_site ? &pipeline[plan.compute_site->stage] : nullptr;
  }
  step.plan->placement = Placement::root;
}

/// Places the stages that have no plan, and has `choose_loops` make one for each that is not inlined. It may leave
/// for later a stage at root whose loops are free.
inline void complete_plans(Pipeline& pipeline,
                           FunctionRef<Optional<Plan>(const Step&, Placement, Freedom)> choose_loops) {
  const List<Choice> choices = PlacementChooser(pipeline).choose();
  List<std::size_t> unscheduled;
  for (std::size_t i = 0; i < choices.size(); ++i) {
    Step& step = pipeline.steps[i];
    if (step.plan || !step.stage->is_computed()) continue;
    step.plan = default_plan(step);
    step.plan->placement = choices[i].placement;
    if (!step.is_inlined()) unscheduled.push_back(i);
  }
  // Loops are chosen for what a stage reads once its producers are inlined.
  inline_stages(pipeline);
  for (auto i = unscheduled.rbegin(); i != unscheduled.rend(); ++i) {
    Step& step = pipeline.steps[*i];
    const Choice& choice = choices[*i];
    const bool is_in_reader = choice.placement == Placement::at_site && !choice.site;
    const Stages producers = producers_of(step.definition);
    const bool is_host = any_of(producers, [&](const Ref<Stage>& producer) {
      const Choice& own = choices[pipeline.position(producer)];
      return own.placement == Placement::at_site && !own.site;
    });
    step.plan = choose_loops(step, choice.placement, is_host ? Freedom::spatial_loops : Freedom::any_loops);
    if (!step.plan) continue;
    step.plan->placement = choice.placement;
    step.plan->compute_site = choice.site;
    if (is_in_reader) place_in_reader(step, pipeline);
  }
}

inline void autoschedule(Pipeline& pipeline, const Machine& machine, Math math) {
  complete_plans(pipeline, [&](const Step& step, Placement placement, Freedom freedom) -> Optional<Plan> {
    // Effects keep the order of the elements, on one thread.
    if (freedom != Freedom::any_loops || step.has_effects) return default_plan(step);
    if (placement == Placement::root) return {};
    return LoopChooser(pipeline, step, lengths_of(step), machine, math).inside();
  });
  const Step* const reducing = detail::find_if(pipeline.steps.begin(), pipeline.steps.end(),
                                               [](const Step& step) { return step.definition.reduction.has_value(); });
  if (reducing != pipeline.steps.end()) reducing->definition.reduction->passes->schedule(pipeline, machine, math);
  for (const Group& group : find_groups(pipeline)) GroupScheduler(pipeline, group, machine, math).schedule();
  choose_grains(pipeline);
}

} // namespace weft::detail
