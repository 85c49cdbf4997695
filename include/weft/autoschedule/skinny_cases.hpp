// Gives a matrix product whose sizes only the call knows further loops, for the calls in which one side is so short
// that packing the other would take most of the time.
#pragma once

#include "weft/autoschedule/choose_blocking.hpp"
#include "weft/autoschedule/plan_contraction.hpp"

#include <cstddef>
#include <cstdint>

namespace weft::detail {

struct SkinnyCase {
  Value condition;
  Blocking blocking;
};

/// In the order in which to test them.
inline List<SkinnyCase> skinny_cases(const Step& step, const Machine& machine, Math math, Facts& facts) {
  List<SkinnyCase> cases;
  const Optional<Contraction> product = find_contraction(step, facts);
  if (!product || step.definition.form || product->rows.axes.size() != 1 || product->columns.axes.size() != 1 ||
      step.definition.reduction->axes.size() != 1)
    return cases;
  const Span& depth = step.definition.reduction->axes[0];
  const auto add = [&](std::size_t axis, std::int64_t most) {
    constexpr std::int64_t vectors_per_total = 16; // with fewer, adding up the lanes takes longer than packing
    Lengths lengths = lengths_of(step);
    const Value& extent = step.stage->shape[axis];
    if (lengths[axis] != unknown_length || !is_known_at_call(extent)) return;
    lengths[axis] = most;
    // A tuner would try its numbers on calls that never use them, so there is no advisor.
    const Optional<Blocking> own = BlockingChooser({}, step, lengths, *product, machine, math).choose();
    if (!own || !own->streams) return;
    const Value is_deep = le(index(vectors_per_total * own->tile.depth_lanes), depth.end - depth.begin);
    cases.push_back({both(le(extent, index(most)), most > 1 && own->tile.depth_lanes > 0 ? is_deep : always()), *own});
  };
  add(product->rows.axes[0], 1);
  add(product->columns.axes[0], 1);
  add(product->rows.axes[0], few_rows);
  return cases;
}

/// They use threads if the plan of `step` does so at root.
inline void add_skinny_cases(Step& step, const Machine& machine, Math math, Facts& facts) {
  for (auto& [condition, blocking] : skinny_cases(step, machine, math, facts)) {
    if (step.plan->placement != Placement::root || !step.plan->has_loop(LoopKind::parallel)) {
      blocking.is_shared = false;
      blocking.column_parts = 1;
    }
    step.variants.push_back({condition, plan_contraction(step, blocking, Sharing::nothing)});
  }
}

} // namespace weft::detail
