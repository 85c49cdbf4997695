// `cache_read`, `cache_write` and `rfactor`, as the automatic schedule applies them: to a pipeline, in place.
//
// It adds stages in no other way, so that a user could write whatever it does. Each of these inserts a step, and so
// invalidates references to steps, and their positions. The steps that they make have no plans.
#pragma once

#include "weft/lower/advisor.hpp"
#include "weft/schedule/reduction_factoring.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace weft::detail {

inline void insert_step(Pipeline& pipeline, std::size_t position, const Ref<Stage>& stage) {
  pipeline.steps.insert(pipeline.steps.begin() + position, {stage, stage->definition});
  pipeline.positions = {};
  for (std::size_t i = 0; i < pipeline.steps.size(); ++i) pipeline.positions[pipeline.steps[i].stage.get()] = i;
}

inline void redirect_reads(Step& reader, const Ref<Stage>& from, const Ref<Stage>& to) {
  reader.definition.transform([&](const Value& value) {
    return rewrite(value, Feature::read, Kind::read,
                   [&](const Value& access) { return stage_of(access) == from ? redirect(access, to) : access; });
  });
}

/// `replacement` takes the place of the stage that it derives from, with `helper` ahead of it.
inline void replace_step(Pipeline& pipeline, const Ref<Stage>& helper, const Ref<Stage>& replacement) {
  const Ref<Stage>& original = replacement->origin;
  const std::size_t position = pipeline.position(original);
  Step& step = pipeline.steps[position];
  step.stage = replacement;
  step.definition = replacement->definition;
  step.plan = {};
  const bool has_effects = std::exchange(step.has_effects, false);
  for (std::size_t i = position + 1; i < pipeline.steps.size(); ++i) {
    Step& reader = pipeline.steps[i];
    redirect_reads(reader, original, replacement);
    if (!reader.plan) continue;
    for (Prefetch& prefetch : reader.plan->prefetches)
      if (prefetch.tensor == original) prefetch.tensor = replacement;
  }
  for (Parameter& parameter : pipeline.parameters)
    if (parameter.stage == original) parameter.stage = replacement;
  insert_step(pipeline, position, helper);
  pipeline.steps[position].has_effects = has_effects;
}

/// Returns a copy of `tensor`, which `readers` then read in its place. They must read it as their steps stand now.
// NOLINTNEXTLINE(performance-unnecessary-value-param): a reference could be to a step, and the steps move
inline Ref<Stage> add_read_cache(Pipeline& pipeline, Ref<Stage> tensor, Scope scope, const Stages& readers) {
  Definition definition = copy_of(tensor);
  definition.guard = pipeline[tensor].definition.guard;
  Stage copy = derived_stage(tensor, suffix_of(scope), tensor->shape, std::move(definition), readers.front()->where);
  copy.scope = scope;
  const Ref<Stage> cache = share(std::move(copy));
  std::size_t first = pipeline.steps.size();
  for (const Ref<Stage>& reader : readers) {
    redirect_reads(pipeline[reader], tensor, cache);
    first = std::min(first, pipeline.position(reader));
  }
  if (pipeline.advisor) pipeline.advisor->note_cache_read(cache, readers);
  insert_step(pipeline, first, cache);
  return cache;
}

/// Returns the stage that does the work of `stage`, and the one that copies it and stands for `stage` from now on.
// NOLINTNEXTLINE(performance-unnecessary-value-param): a reference could be to a step, and the steps move
inline std::pair<Ref<Stage>, Ref<Stage>> add_write_cache(Pipeline& pipeline, Ref<Stage> stage) {
  const auto accumulator = share(derived_stage(stage, "acc", stage->shape, pipeline[stage].definition, stage->where));
  const auto out = share(derived_stage(stage, "out", stage->shape, copy_of(accumulator), stage->where));
  if (pipeline.advisor) pipeline.advisor->note_cache_write(accumulator, out);
  replace_step(pipeline, accumulator, out);
  return {accumulator, out};
}

/// Returns the partial reduction, which has the loop `kept` of `plan` as its last dimension, and the total, which
/// stands for the stage of `plan` from now on.
inline std::pair<Ref<Stage>, Ref<Stage>> add_partial_reduction(Pipeline& pipeline, const Plan& plan, LoopId kept) {
  const ReductionFactoring factoring(plan, pipeline[plan.stage].definition, kept, plan.where);
  const Ref<Stage> partial = factoring.partial();
  const Ref<Stage> total = factoring.total(partial);
  if (pipeline.advisor) pipeline.advisor->note_rfactor(plan, kept, partial, total);
  replace_step(pipeline, partial, total);
  return {partial, total};
}

} // namespace weft::detail
