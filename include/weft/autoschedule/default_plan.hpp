// What the automatic schedules of CPUs and GPUs both start from.
#pragma once

#include "weft/lower/pipeline.hpp"
#include "weft/schedule/directives.hpp"

#include <cstddef>
#include <cstdint>

namespace weft::detail {

inline Plan default_plan(const Step& step) {
  const std::size_t rank = step.stage->shape.size();
  Plan plan;
  plan.stage = step.stage;
  plan.where = step.stage->where;
  for (std::size_t axis = 0; axis < step.domain().size(); ++axis)
    plan.order.push_back(axis < rank ? add_loop(plan, text("i{}", {axis}), LoopRole::spatial)
                                     : add_loop(plan, text("k{}", {axis - rank}), LoopRole::reduction));
  return plan;
}

/// How far the loops of a stage may be changed.
enum class Freedom : std::uint8_t {
  any_loops,
  spatial_loops, ///< a guest needs the reduction loops as they are, innermost
};

inline bool may_reorder(const Reduction& reduction, Math math) {
  const Order order = reduction.reducer.order;
  return order == Order::free || (order == Order::rounding && math != Math::strict);
}

/// Whether `access` runs down a column as the last of `loops` runs, and along a row as the one before it does.
inline bool is_transposed(const Value& access, const List<Span>& loops) {
  if (access->operands.size() < 3 || loops.size() < 2) return false;
  const Value innermost = indices_of(access).back();
  const Value& column = loops.back().variable;
  return depends_on(innermost, loops[loops.size() - 2].variable) && !depends_on(innermost, column) &&
         depends_on(access, column);
}

} // namespace weft::detail
