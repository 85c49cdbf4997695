// The automatic schedule: a plan for each stage that was given none.
#pragma once

#include "weft/autoschedule/choose_loops.hpp"
#include "weft/autoschedule/choose_placement.hpp"
#include "weft/lower/inline_stages.hpp"

#include <cstddef>

namespace weft::detail {

/// A stage with an open extent exists only for one point of its reader's reduction at a time.
inline void place_in_reader(Step& step, Pipeline& pipeline) {
  for (Step& reader : pipeline.steps) {
    if (reader.is_inlined() || !contains(producers_of(reader.definition), step.stage)) continue;
    step.plan->compute_site = Site{reader.stage, reader.plan->loops[reader.plan->order.back()].name, step.stage->where};
    return;
  }
}

inline void autoschedule(Pipeline& pipeline, const Machine& machine, Math math) {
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
    if (!is_host) step.plan = LoopChooser(step, machine, math).choose(choice.placement);
    step.plan->placement = choice.placement;
    step.plan->compute_site = choice.site;
    if (is_in_reader) place_in_reader(step, pipeline);
  }
}

} // namespace weft::detail
