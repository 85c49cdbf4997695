// Splits a long reduction with few elements in two stages, so that it is work for more than a few blocks.
//
//   S() = sum of A(k)   ->   S.parts(p) = sum of A(k) over the p-th run of k;   S() = sum of S.parts(p)
#pragma once

#include "weft/autoschedule/choose_grid.hpp"
#include "weft/schedule/cache.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

namespace weft::detail::gpu {

/// The first long axis whose bounds the host knows, or else the first one of those. It may be that there is none.
inline std::optional<std::size_t> axis_to_split(const Reduction& reduction, Facts& facts) {
  constexpr Wide enough_for_blocks = 64;
  const auto is_plain = [&](const Value& bound) {
    return is_known_at_call(bound) && facts.range(bound).largest_magnitude() <= limits::size << 2;
  };
  std::optional<std::size_t> first;
  for (std::size_t i = 0; i < reduction.axes.size(); ++i) {
    if (!is_plain(reduction.axes[i].begin) || !is_plain(reduction.axes[i].end)) continue;
    if (known_length(reduction.axes[i]) >= enough_for_blocks) return i;
    if (!first) first = i;
  }
  return first;
}

inline bool is_worth_splitting(const Step& step, Facts& facts, Math math) {
  constexpr Wide few = 64;
  constexpr Wide shortest = Wide{1} << 15;
  const auto& reduction = step.definition.reduction;
  if (step.plan || step.has_effects || !reduction || reduction->axes.empty() || !may_reorder(*reduction, math) ||
      most_elements(*step.stage) > few)
    return false;
  Wide length = 1;
  for (const Span& axis : reduction->axes)
    length = std::min<Wide>(length * std::max<Wide>(known_length(axis), 0), limits::size);
  const auto has_open_extent = [](const Ref<Stage>& stage) { return contains(stage->shape, index(open_extent)); };
  return length >= shortest && axis_to_split(*reduction, facts) &&
         !any_of(producers_of(step.definition), has_open_extent);
}

/// Makes `step` the total of the step that it returns.
inline Step split_off_parts(Step& step, Facts& facts) {
  constexpr std::int64_t most_parts = 1024;
  Step parts{{}, step.definition};
  Reduction& reduction = *parts.definition.reduction;
  Span& axis = reduction.axes[axis_to_split(reduction, facts).value_or(0)];
  // A run is a whole number of turns for a block that loads vectors, unless inner axes give it enough work.
  const std::int64_t grain = &axis == &reduction.axes.back() ? 4096 : 1;
  const Value length = maximum(axis.end - axis.begin, 0);
  const Value run = simplify(maximum(ceil_div(length, most_parts * grain), 1) * grain, facts);
  const Value count = simplify(minimum(ceil_div(length, run), most_parts), facts);
  const Value part = variable("part");
  const Value offset = variable(name_of(axis.variable));
  const Substitution shift(axis.variable, axis.begin + part * run + offset);
  axis = {offset, index(0), minimum(run, length - part * run)};
  parts.definition.transform(shift);
  parts.definition.axes.push_back(part);
  reduction.rounding = void_type;

  Values shape = step.stage->shape;
  shape.push_back(count);
  parts.stage = share(derived_stage(step.stage, "parts", std::move(shape), parts.definition, step.stage->where));
  step.definition.reduction->axes = {{part, index(0), count}};
  step.definition.reduction->where = always();
  for (std::size_t slot = 0; slot < step.definition.values.size(); ++slot)
    step.definition.values[slot] = read(parts.stage, slot, parts.definition.axes);
  return parts;
}

inline void split_reductions(Pipeline& pipeline, Math math) {
  Facts facts = pipeline.facts_at_call();
  List<Step> steps;
  for (Step& step : pipeline.steps) {
    if (is_worth_splitting(step, facts, math)) steps.push_back(split_off_parts(step, facts));
    steps.push_back(std::move(step));
  }
  pipeline.steps = std::move(steps);
  for (std::size_t i = 0; i < pipeline.steps.size(); ++i) pipeline.positions[pipeline.steps[i].stage.get()] = i;
}

} // namespace weft::detail::gpu
