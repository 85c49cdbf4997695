// Works out the loops that a stage's schedule asks for, over one region of the stage.
//
// The vectorized loop moves innermost, since its lanes run together anyway. A loop whose bounds depend
// on one that the schedule puts inside it runs over their hull, and the true bounds become constraints.
#pragma once

#include "weft/analysis/region.hpp"
#include "weft/lower/pipeline.hpp"
#include "weft/schedule/directives.hpp"
#include "weft/schedule/loop_space.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>

namespace weft::detail {

/// The components of the longest `Vec` in `definition`, or 1.
inline std::int64_t most_components(const Definition& definition) {
  std::int64_t most = 1;
  walk(bundle(definition.expressions()), [&](const Value& node) {
    most = std::max<std::int64_t>(most, node.type().lanes);
    return true;
  });
  return most;
}

/// The lanes that fill a vector register with the narrowest type that `definition` loads or stores. A `Vec` of
/// three lanes fills three registers. Long ones get fewer lanes, since LLVM is very slow on long vectors.
inline std::int64_t natural_lanes(const Definition& definition, const Machine& machine) {
  constexpr std::int64_t longest_vector = 96;
  std::int64_t narrowest = machine.vector_bytes;
  Values accessed = definition.reads();
  append(accessed, definition.values);
  for (const Value& value : accessed) narrowest = std::gcd(narrowest, value.type().bytes());
  const std::int64_t components = most_components(definition);
  std::int64_t lanes = machine.vector_bytes / narrowest;
  while (lanes > 1 && lanes * components > longest_vector) lanes /= 2;
  return lanes;
}

struct NestLoop {
  /// With an empty body, and before any constraint has narrowed it.
  Loop loop;
  LoopRole role;
};

struct PlannedNest {
  /// In the order of `Plan::order`.
  List<NestLoop> loops;
  List<LoopSpace::Constraint> constraints;
  /// The stage's definition in terms of the loops' variables; its axes are the element's indices.
  Definition definition;
};

class LoopPlanner {
public:
  LoopPlanner(Step& step, const Region& region, const Machine& machine, Facts& facts)
      : step_(step), plan_(*step.plan), machine_(machine), facts_(facts), domain_(step.domain()) {
    for (std::size_t axis = 0; axis < region.size(); ++axis)
      domain_[axis] = {domain_[axis].variable, region[axis].begin, region[axis].end};
  }

  /// Leaves the final order and kinds of the loops in the step's plan.
  PlannedNest plan() {
    settle_gpu_loops();
    settle_tiles();
    settle_vector_loop();
    Values bounds;
    for (std::size_t axis = 0; axis < domain_.size(); ++axis)
      if (!is_ordered(axis)) append(bounds, widen_to_hull(axis));

    LoopSpace space(plan_, own_extents());
    Values variables;
    for (const LoopId id : plan_.order) variables.push_back(variable(step_.stage->name + "." + plan_.loops[id].name));
    space.solve(variables);
    Substitution axes;
    for (std::size_t axis = 0; axis < domain_.size(); ++axis)
      axes.bind(domain_[axis].variable, axes(domain_[axis].begin + space.positions[axis]));

    PlannedNest nest{{}, {}, step_.definition};
    nest.definition.transform(axes);
    nest.definition.axes = transformed(nest.definition.axes, axes);
    for (const auto& [condition, role] : space.constraints) nest.constraints.push_back({axes(condition), role});
    if (step_.definition.reduction) append(bounds, conjuncts(step_.definition.reduction->where));
    for (const Value& condition : bounds) nest.constraints.push_back({axes(condition), LoopRole::reduction});
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const PlannedLoop& planned = plan_.loops[plan_.order[i]];
      Loop loop = serial_loop({variables[i], index(0), axes(space.extents[plan_.order[i]])}, {});
      if (planned.style.kind != LoopKind::parallel || machine_.threaded) loop.style = planned.style;
      if (loop.has_width()) loop.width = width_of(space, plan_.order[i]);
      nest.loops.push_back({std::move(loop), planned.role});
    }
    return nest;
  }

private:
  Value own_extent(const Span& axis) const {
    const Value length = axis.end - axis.begin;
    bool may_wrap = false;
    {
      const Facts::Scope scope(facts_);
      for (const Span& other : domain_)
        if (depends_on(length, other.variable)) facts_.enter(other);
      may_wrap = facts_.may_wrap(length);
    }
    return simplify(may_wrap ? extent_of(axis) : length, facts_);
  }

  Values own_extents() const {
    Values extents;
    for (const Span& axis : domain_) {
      Value extent = own_extent(axis);
      // No loop that long could finish, and with this bound the indices of its parts are known not to wrap.
      if (facts_.range(extent).largest_magnitude() > limits::size << 4)
        extent = maximum(minimum(extent, open_extent), 0);
      extents.push_back(extent);
    }
    return extents;
  }

  /// A constant bound on a loop's iterations.
  Wide most_iterations(const LoopSpace& space, LoopId id) const {
    const Facts::Scope scope(facts_);
    for (const Span& axis : domain_)
      if (depends_on(space.extents[id], axis.variable)) facts_.enter(axis);
    Wide most = facts_.upper(simplify(space.extents[id], facts_));
    for (const auto& [derivation, whole, outer, inner, amount] : plan_.relations) {
      if (derivation == Derivation::fuse) continue;
      if (inner == id) most = std::min(most, most_iterations(space, whole));
      if (outer == id && derivation == Derivation::split_by_factor)
        most = std::min(most, ceil_quotient(most_iterations(space, whole), amount));
    }
    return std::max<Wide>(most, 1);
  }

  std::int64_t width_of(const LoopSpace& space, LoopId id) const {
    const Wide most = most_iterations(space, id);
    if (most > limits::unrolled && plan_.tensor_cores && plan_.loops[id].role == LoopRole::spatial)
      fail(plan_.tensor_cores->where,
           "cannot run '{}' on tensor cores: a warp keeps a total for each iteration of loop '{}', which may be long.\n"
           "Split it by a factor, and keep the outer part outside the reduction and off thread_x.",
           {step_.stage->name, plan_.loops[id].name});
    if (most > limits::unrolled)
      fail(plan_.where,
           "cannot unroll loop '{}' of '{}': its extent is not known to be at most {}.\n"
           "Split it by a factor, and unroll the inner loop.",
           {plan_.loops[id].name, step_.stage->name, limits::unrolled});
    return static_cast<std::int64_t>(most);
  }

  /// Threads that share a reduction, or take elements in turn, each run the remaining reduction loops for one element.
  void settle_gpu_loops() {
    const auto is_across = [&](LoopId id) {
      return plan_.loops[id].role == LoopRole::reduction && plan_.loops[id].style.kind == LoopKind::gpu_thread;
    };
    const bool reduces_across = any_of(plan_.order, is_across);
    if (!reduces_across && !plan_.has_loop(LoopKind::gpu_cooperative)) return;
    const auto rank = [&](LoopId id) { return plan_.loops[id].role == LoopRole::spatial ? 0 : is_across(id) ? 1 : 2; };
    sort_stably(plan_.order, [&](LoopId a, LoopId b) { return rank(a) < rank(b); });
    LoopId last = 0;
    for (const LoopId id : plan_.order) {
      if (rank(id) > 0) continue;
      last = id;
      if (plan_.loops[id].style.kind == LoopKind::vectorized) plan_.loops[id].style.kind = LoopKind::serial;
    }
    if (reduces_across || plan_.cooperative_lanes == 1) return;
    const std::string name = plan_.loops[last].name;
    const auto [pieces, lane] =
        split(plan_, last, name, name + ".lane", Derivation::split_by_factor, plan_.cooperative_lanes);
    plan_.loops[pieces].style.kind = LoopKind::gpu_cooperative;
    plan_.loops[lane].style.kind = LoopKind::vectorized;
  }

  /// A few tiles of a microkernel are unrolled, so that their totals can stay in registers.
  void settle_tiles() {
    constexpr Wide few = 4;
    if (!plan_.tensorization) return;
    const auto& [tensorizer, inside, over_tiles, where] = *plan_.tensorization;
    for (std::size_t i = 0; i < inside.size(); ++i) {
      const PlannedLoop& loop = plan_.loops[inside[i]];
      if (depth_of(plan_, inside[i]) + inside.size() != plan_.order.size() + i || loop.style.kind != LoopKind::unrolled)
        fail(where,
             "cannot tensorize '{}': its threads share out loop '{}'.\nBind only spatial loops outside the tile.",
             {step_.stage->name, loop.name});
      if (step_.hosts(loop.name))
        fail(where,
             "cannot tensorize loop '{}' of '{}': another stage is computed or stored at it.\nUse a loop outside it.",
             {loop.name, step_.stage->name});
    }
    for (const LoopId id : over_tiles) {
      LoopKind& kind = plan_.loops[id].style.kind;
      if (kind == LoopKind::serial && contains(plan_.order, id) &&
          most_iterations(LoopSpace(plan_, own_extents()), id) <= few)
        kind = LoopKind::unrolled;
    }
  }

  /// One loop keeps its lanes: the innermost that asks for them, unless a microkernel has them. The others are unrolled
  /// if they can be.
  void settle_vector_loop() {
    bool settled = plan_.tensorization.has_value();
    for (std::size_t i = plan_.order.size(); i-- > 0;) {
      LoopId id = plan_.order[i];
      if (plan_.loops[id].style.kind != LoopKind::vectorized) continue;
      const Wide most = most_iterations(LoopSpace(plan_, own_extents()), id);
      const bool is_long = most > limits::lanes;
      plan_.loops[id].style.kind = settled && !is_long ? LoopKind::unrolled : LoopKind::serial;
      if (std::exchange(settled, true)) continue;
      // A site keeps its name and its place in a loop over vectors, so that its guests serve all the lanes at once.
      const std::string name = plan_.loops[id].name;
      const std::int64_t natural = natural_lanes(step_.definition, machine_);
      // LLVM would pad three registers' worth of lanes to four, and take accumulators of any other odd length apart.
      const bool accumulates = step_.definition.reduction && !machine_.is_gpu && most > natural;
      const bool is_uneven = !step_.hosts(name) && (most % natural == 0 || accumulates) && (most & (most - 1)) != 0;
      if (is_long || is_uneven || step_.hosts(name)) {
        const std::int64_t lanes = is_long || is_uneven ? natural : static_cast<std::int64_t>(most);
        const auto [vectors, lane] = split(plan_, id, name, name + ".lane", Derivation::split_by_factor, lanes);
        if (!is_long) plan_.loops[vectors].style.kind = LoopKind::unrolled;
        id = lane;
      }
      const List<LoopId> before = plan_.order;
      erase(plan_.order, id);
      plan_.order.push_back(id);
      bool feasible = true;
      for (std::size_t axis = 0; axis < domain_.size(); ++axis)
        feasible = feasible && (is_ordered(axis) || !depends_on_data(axis));
      if (feasible) plan_.loops[id].style.kind = LoopKind::vectorized;
      else plan_.order = before;
    }
  }

  /// The positions in the nest of the first and the last loop that derive from an axis.
  std::pair<std::size_t, std::size_t> extent_in_nest(std::size_t axis) const {
    List<bool> derived(plan_.loops.size());
    derived[axis] = true;
    for (const auto& [derivation, whole, outer, inner, amount] : plan_.relations) {
      if (derivation == Derivation::fuse) derived[whole] = derived[outer] || derived[inner];
      else derived[outer] = derived[inner] = derived[whole];
    }
    std::pair<std::size_t, std::size_t> span{plan_.order.size(), 0};
    for (std::size_t i = 0; i < plan_.order.size(); ++i)
      if (derived[plan_.order[i]]) span = {std::min(span.first, i), i};
    return span;
  }

  /// Whether `axis` needs `other` for its bounds, directly or through the bounds of a third.
  bool needs(std::size_t axis, std::size_t other) const {
    for (std::size_t next = other; next < axis; ++next)
      if (depends_on(domain_[axis].end - domain_[axis].begin, domain_[next].variable) &&
          (next == other || needs(next, other)))
        return true;
    return false;
  }

  bool is_ordered(std::size_t axis) const {
    // A window of fixed length only starts elsewhere, and its loops count from 0 wherever they are.
    if (is_known_at_call(own_extent(domain_[axis]))) return true;
    for (std::size_t other = 0; other < axis; ++other)
      if (needs(axis, other) && extent_in_nest(other).second >= extent_in_nest(axis).first) return false;
    return true;
  }

  bool depends_on_data(std::size_t axis) const {
    for (std::size_t other = 0; other <= axis; ++other)
      if ((other == axis || needs(axis, other)) && reads_memory(domain_[other].end - domain_[other].begin)) return true;
    return false;
  }

  /// Returns the conditions that select the axis's true range.
  Values widen_to_hull(std::size_t axis) {
    Span& own = domain_[axis];
    List<Span> outer;
    for (std::size_t other = 0; other < axis; ++other)
      if (needs(axis, other)) outer.push_back(domain_[other]);
    const Value begin = bounds_over(own.begin, outer, facts_).low;
    const Value end = bounds_over(own.end, outer, facts_).high;
    if (depends_on_data(axis) || as_integer(begin) == index_type.lowest() || as_integer(end) == index_type.highest())
      fail(
          plan_.where,
          "cannot order the loops of '{}' this way: the bounds of '{}' are known only inside the loops that they depend on.\n"
          "Keep it inside those loops, and do not fuse it with them.",
          {step_.stage->name, plan_.loops[axis].name});
    const Values conditions{le(own.begin, own.variable), lt(own.variable, own.end)};
    own = {own.variable, begin, end};
    return conditions;
  }

  Step& step_;
  Plan& plan_;
  const Machine& machine_;
  Facts& facts_;
  List<Span> domain_;
};

} // namespace weft::detail
