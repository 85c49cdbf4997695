// Splits a long reduction with few elements in two stages, so that it is work for more than a few blocks.
//
//   S() = sum of A(k)   ->   S.partial(p) = sum of A(k) over the p-th run of k;   S.total() = sum of S.partial(p)
#pragma once

#include "weft/autoschedule/choose_grid.hpp"
#include "weft/autoschedule/derive_stages.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>

namespace weft::detail::gpu {

/// The first long axis whose bounds the host knows, or else the first one of those. It may be that there is none.
inline std::optional<LoopId> axis_to_split(const Step& step, Facts& facts) {
  constexpr std::int64_t enough_for_blocks = 64;
  const auto is_plain = [&](const Value& bound) {
    return is_known_at_call(bound) && facts.range(bound).largest_magnitude() <= limits::size << 2;
  };
  const List<Span> domain = step.domain();
  const Lengths lengths = lengths_of(step);
  std::optional<LoopId> first;
  for (LoopId axis = step.stage->shape.size(); axis < domain.size(); ++axis) {
    if (!is_plain(domain[axis].begin) || !is_plain(domain[axis].end)) continue;
    if (lengths[axis] >= enough_for_blocks) return axis;
    if (!first) first = axis;
  }
  return first;
}

inline bool needs_more_blocks(const Step& step, Math math) {
  constexpr std::int64_t few = 64, shortest = std::int64_t{1} << 15;
  const auto& reduction = step.definition.reduction;
  if (step.plan || step.has_effects || step.is_addressed || !reduction || !may_reorder(*reduction, math)) return false;
  const auto is_combined = [&](const Span& axis) {
    return depends_on(bundle(reduction->reducer.combined), axis.variable);
  };
  const Lengths lengths = lengths_of(step);
  return most_elements(*step.stage) <= few && !any_of(reduction->axes, is_combined) &&
         volume_of(lengths, step.stage->shape.size(), lengths.size()) >= shortest;
}

inline void split_reductions(Pipeline& pipeline, Math math) {
  // A run is a whole number of turns for a block that loads vectors, unless inner axes give it enough work.
  constexpr std::int64_t most_parts = 1024, shortest_run = 4096;
  Facts facts = pipeline.facts_at_call();
  for (std::size_t i = 0; i < pipeline.steps.size(); ++i) {
    const Step& step = pipeline.steps[i];
    std::optional<LoopId> loop = needs_more_blocks(step, math) ? axis_to_split(step, facts) : std::nullopt;
    if (!loop) continue;
    Plan plan = default_plan(step);
    if (*loop == plan.order.back()) split_off(plan, *loop, shortest_run);
    add_partial_reduction(pipeline, plan,
                          split(plan, *loop, "part", "turn", Derivation::split_in_parts, most_parts).first);
    ++i; // past the total
  }
}

} // namespace weft::detail::gpu
