// Splits a reduction into a partial one and a total.
#pragma once

#include "weft/schedule/cache.hpp"
#include "weft/schedule/loop_space.hpp"

#include <cstddef>
#include <string>
#include <utility>

namespace weft::detail {

/// The extents of a reduction stage's own loops. The tail of a split takes an axis out of its range, so a bound
/// that loads from memory does so only while the axes before it are in range.
inline Values guarded_extents(Values extents, const Reduction& reduction) {
  Values earlier;
  Value in_range = always();
  for (const Span& axis : reduction.axes) {
    const Value extent = extent_of(axis);
    const bool needs_guard = extent.has(Feature::read) && depends_on_any(extent, earlier);
    extents.push_back(needs_guard ? choose(in_range, extent, index(0)) : extent);
    in_range = both(in_range, both(le(axis.begin, axis.variable), lt(axis.variable, axis.end)));
    earlier.push_back(axis.variable);
  }
  return extents;
}

class ReductionFactoring {
public:
  /// `definition` is that of the plan's stage, perhaps with producers inlined.
  ReductionFactoring(const Plan& plan, const Definition& definition, LoopId kept, const Location& where)
      : plan_(plan), stage_(*plan.stage), definition_(definition), whole_(*definition.reduction), kept_(kept),
        where_(where), space_(plan, guarded_extents(stage_.shape, whole_)) {
    Values remaining;
    for (const LoopId loop : plan.order) remaining.push_back(variable(plan.loops[loop].name));
    space_.solve(remaining);
    if (!is_known_at_call(space_.extents[kept]))
      refuse("its extent varies from one element to the next. Split it by a factor, and keep the inner loop");
    bind_axes();
  }

  Ref<Stage> partial() const {
    Definition definition = definition_;
    definition.axes.push_back(space_.positions[kept_]);
    definition.values = transformed(definition.values, in_loops_);
    Reduction& reduction = *definition.reduction;
    reduction.axes = other_loops();
    reduction.where = always();
    reduction.rounding = void_type;
    for (const LoopSpace::Constraint& constraint : space_.constraints)
      if (constraint.role == LoopRole::reduction) reduction.where = both(reduction.where, constraint.condition);
    reduction.where = in_loops_(both(reduction.where, whole_.where));
    Values shape = stage_.shape;
    shape.push_back(maximum(space_.extents[kept_], 0));
    return share(derived_stage(plan_.stage, "partial", std::move(shape), std::move(definition), where_));
  }

  Ref<Stage> total(const Ref<Stage>& partials) const {
    Definition definition = copy_of(partials);
    definition.reduction = Reduction{
        {{definition.axes.back(), index(0), partials->shape.back()}}, whole_.reducer, always(), whole_.rounding};
    definition.axes.pop_back();
    return share(derived_stage(plan_.stage, "total", stage_.shape, std::move(definition), where_));
  }

private:
  [[noreturn]] void refuse(const std::string& reason) const {
    fail(where_, "cannot rfactor '{}' at loop '{}': {}.", {stage_.name, plan_.loops[kept_].name, reason});
  }

  /// Writes each of the reduction's own axes in terms of the loops that remain.
  void bind_axes() {
    Values own;
    for (const Span& axis : whole_.axes) own.push_back(axis.variable);
    for (const Value& combined : whole_.reducer.combined)
      if (depends_on_any(combined, own))
        refuse("its reducer uses a reduction axis. Pass the axis in the tuple instead");
    for (std::size_t i = 0; i < own.size(); ++i) {
      const Value position = in_loops_(whole_.axes[i].begin + space_.positions[stage_.shape.size() + i]);
      if (depends_on_any(position, own))
        refuse("a fused loop's inner extent depends on its outer loop. Leave those two loops apart");
      in_loops_.bind(own[i], position);
    }
  }

  List<Span> other_loops() const {
    List<Span> spans;
    for (const LoopId loop : plan_.order)
      if (loop != kept_ && plan_.loops[loop].role == LoopRole::reduction)
        spans.push_back({space_.positions[loop], index(0), in_loops_(space_.extents[loop])});
    for (std::size_t outer = 0; outer < spans.size(); ++outer)
      for (std::size_t inner = outer; inner < spans.size(); ++inner)
        if (depends_on(spans[outer].end, spans[inner].variable))
          refuse(
              text("the extent of loop '{}' depends on loop '{}'. Keep '{}' outside it, unfused",
                   {name_of(spans[outer].variable), name_of(spans[inner].variable), name_of(spans[inner].variable)}));
    return spans;
  }

  const Plan& plan_;
  const Stage& stage_;
  const Definition& definition_;
  const Reduction& whole_;
  LoopId kept_;
  Location where_;
  LoopSpace space_;
  Substitution in_loops_;
};

} // namespace weft::detail
