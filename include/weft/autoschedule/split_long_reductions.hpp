// Splits a long reduction with few elements in two stages, so that threads can share it, and each can read several
// parts of it side by side.
//
//   S() = sum of A(k)   ->   S.partial(p) = sum of A(k) over the p-th run of k;   S.total() = sum of S.partial(p)
#pragma once

#include "weft/autoschedule/choose_loops.hpp"
#include "weft/autoschedule/derive_stages.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

inline bool is_worth_splitting(const Step& step, std::int64_t parts, Math math) {
  constexpr std::int64_t one_block = 64; // of columns, which one thread would take
  const auto& reduction = step.definition.reduction;
  if (step.plan || step.is_addressed || !reduction || !may_reorder(*reduction, math)) return false;
  const auto is_fixed = [](const Span& axis) { return is_known_at_call(axis.begin) && is_known_at_call(axis.end); };
  const auto uses_axis = [&](const Span& axis) {
    return depends_on(bundle(reduction->reducer.combined), axis.variable);
  };
  const Lengths lengths = lengths_of(step);
  const std::size_t rank = step.stage->shape.size();
  const auto cost = static_cast<std::int64_t>(cost_of(step.definition)) + 1;
  return volume_of(lengths, 0, rank) < (parts > LoopChooser::streams ? std::max(parts, one_block) : parts) &&
         volume_of(lengths, rank, lengths.size()) >= 2 * task_operations / cost && all_of(reduction->axes, is_fixed) &&
         !any_of(reduction->axes, uses_axis) && is_true(reduction->where);
}

inline void split_long_reductions(Pipeline& pipeline, const Machine& machine, Math math) {
  // Each part costs a short reduction some cycles, and a few threads are enough to keep memory busy.
  constexpr std::int64_t most_tasks = 32;
  const std::int64_t tasks = machine.threaded ? std::min(2 * machine.threads, most_tasks) : 1;
  for (std::size_t i = 0; i < pipeline.steps.size(); ++i) {
    const Step& step = pipeline.steps[i];
    const std::int64_t wanted = LoopChooser::streams * tasks;
    if (!is_worth_splitting(step, wanted, math)) continue;
    const std::int64_t parts = knob(pipeline, step.stage, "parts", wanted, {4, 8, 16, 32, 64, 128});
    const Lengths lengths = lengths_of(step);
    LoopId loop = step.stage->shape.size();
    while (loop + 1 < lengths.size() && lengths[loop] < parts) ++loop;
    Plan plan = default_plan(step);
    add_partial_reduction(pipeline, plan, split(plan, loop, "parts", "part", Derivation::split_in_parts, parts).first);
    ++i; // past the total
  }
}

} // namespace weft::detail
