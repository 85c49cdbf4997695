// The schedules of a scan: which are legal, where a legal one restarts the recurrence, and the automatic one.
#pragma once

#include "weft/forms/loop_families.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>

namespace weft::detail {

/// A scan's definition is a reduction with no axes of its own. Its reducer takes one step for each point of `axis`,
/// which counts the steps, and every running value is kept.
struct Recurrence {
  std::size_t axis = 0;
  /// Whether step `t` gives the element that is `t` from the end.
  bool is_backward = false;
  /// Whether the reducer is associative in the definition's values. Otherwise it does not use them.
  bool is_associative = false;
  /// How many scans lie between this one and the user's, each over the totals of the one before.
  int level = 0;
};

/// Checks a plan, and gives the loops that carry the state the role of reduction loops.
class ScanPlanChecker {
public:
  ScanPlanChecker(Step& step, const Recurrence& recurrence)
      : plan_(*step.plan), recurrence_(recurrence), length_(step.stage->shape[recurrence.axis]) {}

  /// Returns how many steps apart the threads start, or null if each line has one thread.
  Value check() {
    if (plan_.tensor_cores || plan_.tensorization) reject("it cannot be tensorized. Drop tensorize.");
    const LoopId carrier = find_carrier();
    const LoopFamily carrying(plan_, {carrier});
    if (carrying.has_fusion)
      reject("the loops that take one step after another cannot be fused. Fuse only the others.");
    if (!carrying.is_in_order) {
      List<std::string> names;
      for (const LoopId id : carrying.members) names.push_back(in_quotes(plan_.loops[id].name));
      reject(text("each step needs the one before. Keep {} in that order, outermost first.", {join(names)}));
    }
    for (const LoopId id : carrying.members) {
      plan_.loops[id].role = LoopRole::reduction;
      if (plan_.loops[id].style.kind == LoopKind::vectorized) check_lanes(id, carrying);
    }
    return run_;
  }

private:
  [[noreturn]] void reject(const std::string& reason) const {
    fail(plan_.where, "cannot schedule the scan '{}' this way: {}", {plan_.stage->name, reason});
  }

  void require_associative(LoopId loop, const char* action) const {
    if (!recurrence_.is_associative)
      reject(text("loop '{}' runs along it, and each step needs the one before.\n"
                  "{} a loop across it, or use prefix_scan if the step is associative.",
                  {plan_.loops[loop].name, action}));
  }

  void check_lanes(LoopId loop, const LoopFamily& carrying) const {
    require_associative(loop, "Vectorize");
    const auto is_other_vector = [&](LoopId id) {
      return id != loop && plan_.loops[id].style.kind == LoopKind::vectorized;
    };
    if (loop != carrying.members.back() || any_of(plan_.order, is_other_vector))
      reject(text("the lanes of '{}' must be consecutive steps.\n"
                  "Vectorize just one loop, and along the scan only the innermost.",
                  {plan_.loops[loop].name}));
  }

  bool has_threads(LoopId loop) const { return any_is_concurrent(plan_, LoopFamily(plan_, {loop}).members); }

  /// The part of the axis that one thread runs from end to end. Each iteration of the rest starts afresh.
  LoopId find_carrier() {
    LoopId loop = recurrence_.axis;
    while (has_threads(loop)) {
      require_associative(loop, "Share out");
      const Relation* const split =
          detail::find_if(plan_.relations.begin(), plan_.relations.end(),
                          [&](const Relation& it) { return it.derivation != Derivation::fuse && it.whole == loop; });
      if (split == plan_.relations.end())
        reject(text("loop '{}' gives each thread a single step.\nSplit it, and leave the inner loop to one thread.",
                    {plan_.loops[loop].name}));
      note_stride(*split);
      loop = split->inner;
    }
    return loop;
  }

  void note_stride(const Relation& split) {
    const bool is_fixed = split.derivation == Derivation::split_by_factor;
    if (!run_) run_ = is_fixed ? index(std::min(split.amount, limits::size)) : ceil_div(length_, split.amount);
    else if (is_fixed && run_.is(Kind::constant))
      run_ = index(std::gcd(from_bits<std::int64_t>(run_->payload), split.amount));
    else reject("its threads would start at uneven steps. Split it by factors, or just once into parts.");
  }

  Plan& plan_;
  const Recurrence& recurrence_;
  Value length_;
  Value run_;
};

/// Chooses the loops of a scan that has no schedule.
class ScanPlanner {
public:
  ScanPlanner(const Step& step, const Recurrence& recurrence, const Machine& machine, Math math)
      : step_(step), machine_(machine), axis_(recurrence.axis), rank_(step.stage->shape.size()),
        level_(recurrence.level), sketch_(step.stage, step.stage->shape), outer_(loops_between(0, axis_)),
        inner_(loops_between(axis_ + 1, rank_)), lanes_(natural_lanes(step.definition, machine)) {
    const Reducer& reducer = step.definition.reduction->reducer;
    const bool rounds =
        reducer.order != Order::free && any_of(step.stage->types, [](Type type) { return type.is_float(); });
    may_regroup_ = recurrence.is_associative && !step.has_effects && !(rounds && math == Math::strict);
  }

  Plan choose() && {
    if (machine_.is_gpu) for_gpu();
    else if (step_.has_effects) return std::move(sketch_.plan); // they keep their order, on one thread
    else if (sketch_.count(inner_) == 1) along_rows();
    else down_columns();
    return std::move(sketch_.plan);
  }

private:
  Wide length() const { return sketch_.count({axis_}); }

  /// A thread takes a line or, unless the lines are enough to fill a device, a short run of one.
  void for_gpu() {
    constexpr Wide enough_lines = 1 << 14;
    constexpr int most_levels = 3;
    // The first runs are a line of memory long. Those over the totals are longer, to leave few for the last level.
    const std::int64_t run = level_ == 0 ? 16 : 64;
    List<LoopId> lines = outer_;
    const Wide known = std::min<Wide>(sketch_.count(outer_) * sketch_.count(inner_), limits::size);
    const bool has_enough = known >= enough_lines && known < limits::size;
    if (may_regroup_ && !has_enough && level_ < most_levels && length() / 4 > run)
      lines.push_back(sketch_.split_off(axis_, run));
    append(lines, inner_);
    if (!lines.empty()) sketch_.bind_to_blocks(sketch_.deal_to_threads(lines, machine_));
  }

  /// One step waits for the one before, so several lines go at once. Their steps fill a vector if they are long.
  void interleave_lines() {
    constexpr std::int64_t chains = 4;
    if (outer_.empty() || sketch_.count({outer_.back()}) == 1) return;
    const Value all = bundle(step_.definition.reduction->reducer.combined);
    const bool is_long = inner_.empty() && all.has(Feature::call);
    outer_.back() = is_long ? sketch_.split_off(outer_.back(), lanes_, LoopKind::vectorized)
                            : sketch_.split_off(outer_.back(), chains, LoopKind::unrolled);
    sketch_.move_innermost(sketch_.newest());
  }

  void along_rows() {
    constexpr std::int64_t run = std::int64_t{1} << 16;
    const std::int64_t lanes = std::min<std::int64_t>(lanes_, 16);
    if (!may_regroup_ || length() / 2 < lanes || level_ > 0) {
      interleave_lines();
      return sketch_.parallelize(outer_);
    }
    LoopId steps = axis_;
    if (sketch_.count(outer_) < machine_.threads && length() / 4 > run) {
      outer_.push_back(sketch_.split_off(axis_, run));
      steps = sketch_.newest();
    }
    if (most_components(step_.definition) == 1) sketch_.split_off(steps, lanes, LoopKind::vectorized);
    sketch_.parallelize(outer_);
  }

  /// Whole rows go one after another, as they lie in memory. Threads take different images, or strips of one.
  void down_columns() {
    const bool is_narrow = sketch_.count(inner_) <= lanes_; // as a pixel's channels are
    const bool has_images = sketch_.count(outer_) >= machine_.threads && sketch_.count(outer_) < limits::size;
    if (is_narrow) interleave_lines();
    inner_.back() = sketch_.split_off(inner_.back(), lanes_, LoopKind::vectorized);
    if (is_narrow) append(outer_, inner_);
    else if (!has_images)
      outer_.push_back(
          sketch_.split_off(inner_.front(), machine_.threads, LoopKind::serial, Derivation::split_in_parts));
    sketch_.parallelize(outer_);
  }

  const Step& step_;
  const Machine& machine_;
  std::size_t axis_;
  std::size_t rank_;
  int level_;
  PlanSketch sketch_;
  /// The outermost loop of each axis before the scan's, and of each after it.
  List<LoopId> outer_;
  List<LoopId> inner_;
  std::int64_t lanes_;
  bool may_regroup_ = false;
};

/// The plan of `totals`, which folds runs along `axis`.
inline Plan plan_totals(const Step& totals, std::size_t axis, const Machine& machine) {
  constexpr std::int64_t chains = 4;
  const Reduction& reduction = *totals.definition.reduction;
  Values extents = totals.stage->shape;
  const LoopId steps = extents.size();
  extents.push_back(reduction.axes[0].end);
  PlanSketch sketch(totals.stage, std::move(extents));
  sketch.plan.loops[steps].role = LoopRole::reduction;
  List<LoopId> elements = loops_between(0, steps);
  if (machine.is_gpu) {
    sketch.bind_to_blocks(sketch.deal_to_threads(elements, machine));
    return std::move(sketch.plan);
  }
  const std::int64_t lanes = natural_lanes(totals.definition, machine);
  if (axis + 1 < steps) elements.back() = sketch.split_off(elements.back(), lanes, LoopKind::vectorized);
  else if (reduction.reducer.order == Order::fixed)
    elements.back() = sketch.split_off(axis, chains, LoopKind::unrolled);
  else sketch.split_off(steps, most_components(totals.definition) == 1 ? lanes * chains : lanes, LoopKind::vectorized);
  sketch.move_innermost(sketch.newest());
  sketch.parallelize(elements);
  return std::move(sketch.plan);
}

} // namespace weft::detail
