// What the plans of scans and scatters have in common: tracing loops through splits and fuses, and dealing them out.
#pragma once

#include "weft/lower/build_nest.hpp"
#include "weft/lower/form.hpp"
#include "weft/schedule/directives.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

/// The loops that remain of some of a plan's loops.
struct LoopFamily {
  LoopFamily(const Plan& plan, List<LoopId> ancestors) : members(std::move(ancestors)) {
    for (const auto& [derivation, whole, outer, inner, amount] : plan.relations) {
      if (derivation == Derivation::fuse) join(outer, inner, whole);
      else if (const LoopId* found = find(whole)) members.insert(found, outer)[1] = inner;
    }
    List<LoopId> as_nested = plan.order;
    erase_if(as_nested, [&](LoopId id) { return !has(id); });
    is_in_order = is_in_order && as_nested == members;
  }

  bool has(LoopId loop) const { return contains(members, loop); }

  /// The most significant first.
  List<LoopId> members;
  /// Whether the nest visits the ancestors' points in their row-major order.
  bool is_in_order = true;
  bool has_fusion = false;

private:
  LoopId* find(LoopId loop) { return has(loop) ? detail::find(members.begin(), members.end(), loop) : nullptr; }

  void join(LoopId outer, LoopId inner, LoopId whole) {
    LoopId* const first = find(outer);
    LoopId* const second = find(inner);
    if (!first && !second) return;
    has_fusion = true;
    *(first ? first : second) = whole;
    if (!first || !second) return;
    is_in_order = is_in_order && second == first + 1;
    members.erase(second);
  }
};

/// Whether different threads may take different iterations.
inline bool is_concurrent(const PlannedLoop& loop) {
  return loop.style.kind == LoopKind::parallel || loop.style.is_for_gpu();
}

inline bool any_is_concurrent(const Plan& plan, const List<LoopId>& loops) {
  return any_of(loops, [&](LoopId id) { return is_concurrent(plan.loops[id]); });
}

/// A plan with one spatial loop for each of `extents`, and the steps by which the automatic schedules reshape it.
class PlanSketch {
public:
  PlanSketch(const Ref<Stage>& stage, Values extents) : extents_(std::move(extents)) {
    plan.stage = stage;
    plan.where = stage->where;
    for (std::size_t axis = 0; axis < extents_.size(); ++axis)
      plan.order.push_back(add_loop(plan, text("i{}", {axis}), LoopRole::spatial));
  }

  /// The points that these axes have together, or `limits::size` if only the call knows.
  Wide count(const List<LoopId>& axes) const {
    Wide points = 1;
    for (const LoopId axis : axes)
      points = std::min<Wide>(points * as_integer(extents_[axis]).value_or(limits::size), limits::size);
    return points;
  }

  /// Returns the outer loop. The inner one, of the kind `kind`, is the last of `plan.loops`.
  LoopId split_off(LoopId loop, std::int64_t amount, LoopKind kind = LoopKind::serial,
                   Derivation derivation = Derivation::split_by_factor) {
    const std::string name = plan.loops[loop].name;
    const auto [outer, inner] = split(plan, loop, name + "o", name + "i", derivation, amount);
    plan.loops[inner].style.kind = kind;
    return outer;
  }

  LoopId newest() const { return plan.loops.size() - 1; }

  void move_innermost(LoopId loop) {
    erase(plan.order, loop);
    plan.order.push_back(loop);
  }

  /// Makes `loops`, of which there is at least one, a single loop outside all the others.
  LoopId fuse_outermost(const List<LoopId>& loops) {
    erase_if(plan.order, [&](LoopId id) { return contains(loops, id); });
    plan.order.insert(plan.order.begin(), loops.begin(), loops.end());
    LoopId all = loops.front();
    for (std::size_t i = 1; i < loops.size(); ++i) all = fuse(plan, all, loops[i], "lines");
    return all;
  }

  /// Shares `loops` among a CPU's threads, where the whole nest is enough work for them.
  void parallelize(const List<LoopId>& loops) {
    constexpr std::int64_t task_points = std::int64_t{1} << 15;
    if (loops.empty()) return;
    const LoopId all = fuse_outermost(loops);
    Value points = index(1);
    for (const Value& extent : extents_) points = points * extent;
    const Value each = floor_div(points, LoopSpace(plan, extents_).extents[all]);
    plan.loops[all].style = {LoopKind::parallel, Distribution::chunked, ceil_div(index(task_points), maximum(each, 1))};
  }

  /// Gives each iteration of `loops` a thread of a GPU. Returns the loop over the blocks, which has no annotation yet.
  LoopId deal_to_threads(const List<LoopId>& loops, const Machine& machine) {
    return split_off(fuse_outermost(loops), std::min(machine.block_threads, block_threads), LoopKind::gpu_thread);
  }

  void bind_to_blocks(LoopId loop) { plan.loops[loop].style.kind = LoopKind::gpu_block; }

  static constexpr std::int64_t block_threads = 256;

  Plan plan;

private:
  Values extents_;
};

inline List<LoopId> loops_between(LoopId first, LoopId end) {
  List<LoopId> loops;
  while (first < end) loops.push_back(first++);
  return loops;
}

/// The loops of `nest`, narrowed by its constraints, with nothing in the innermost.
inline Block empty_loops(const PlannedNest& nest, const Machine& machine, Facts& facts) {
  const PlannedNest bare{nest.loops, nest.constraints, {}};
  return NestBuilder(bare, {}, {}, machine, facts).build();
}

/// In what `empty_loops` returned: the block inside `loop` and its guard.
inline Block& inside_of(Loop& loop) {
  If* const guard = loop.body.empty() ? nullptr : loop.body.front().as<If>();
  return guard ? guard->then_block : loop.body;
}

/// Gives the loops of `block` variables of their own, so that they are not taken for those that were copied.
inline Block with_fresh_loops(Block block) {
  Substitution rename;
  for_each_statement(block, [&](Statement& statement) {
    Loop* const loop = statement.as<Loop>();
    if (!loop) return;
    const Value fresh = variable(name_of(loop->variable));
    rename.bind(std::exchange(loop->variable, fresh), fresh);
  });
  transform_values(block, rename);
  return block;
}

} // namespace weft::detail
