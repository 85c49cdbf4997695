// Splits a long reduction with few elements in two stages, so that threads can share it. The parts depend only on the
// sizes, so the result is the same on any number of threads.
//
//   S() = sum of A(k)   ->   S.partial(p) = sum of A(k) over the p-th run of k;   S.total() = sum of S.partial(p)
#pragma once

#include "weft/autoschedule/default_plan.hpp"
#include "weft/autoschedule/derive_stages.hpp"
#include "weft/autoschedule/grains.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

inline bool is_worth_splitting(const Step& step, Math math) {
  constexpr std::int64_t few = 32;
  const auto& reduction = step.definition.reduction;
  if (step.plan || step.is_addressed || !reduction || !may_reorder(*reduction, math)) return false;
  const auto is_fixed = [](const Span& axis) { return is_known_at_call(axis.begin) && is_known_at_call(axis.end); };
  const auto uses_axis = [&](const Span& axis) {
    return depends_on(bundle(reduction->reducer.combined), axis.variable);
  };
  const Lengths lengths = lengths_of(step);
  const std::size_t rank = step.stage->shape.size();
  const auto cost = static_cast<std::int64_t>(cost_of(step.definition)) + 1;
  return volume_of(lengths, 0, rank) <= few && volume_of(lengths, rank, lengths.size()) >= 2 * task_operations / cost &&
         all_of(reduction->axes, is_fixed) && !any_of(reduction->axes, uses_axis) && is_true(reduction->where);
}

inline void split_long_reductions(Pipeline& pipeline, Math math) {
  // With more parts than a vector can have lanes, a short reduction runs only those that it needs.
  constexpr std::int64_t most_parts = 2 * limits::lanes, shortest_run = 16'384, fewest_runs = 16;
  for (std::size_t i = 0; i < pipeline.steps.size(); ++i) {
    const Step& step = pipeline.steps[i];
    if (!is_worth_splitting(step, math)) continue;
    const Lengths lengths = lengths_of(step);
    LoopId loop = step.stage->shape.size();
    while (loop + 1 < lengths.size() && lengths[loop] < fewest_runs) ++loop;
    Plan plan = default_plan(step);
    const std::int64_t run = shortest_run / volume_of(lengths, loop + 1, lengths.size(), 1024);
    const std::int64_t runs = (lengths[loop] - 1) / std::max<std::int64_t>(run, 1) + 1;
    if (run > 1) loop = split(plan, loop, "runs", "run", Derivation::split_by_factor, run).first;
    if (runs > most_parts) loop = split(plan, loop, "parts", "part", Derivation::split_in_parts, most_parts).first;
    add_partial_reduction(pipeline, plan, loop);
    ++i; // past the total
  }
}

} // namespace weft::detail
