// The schedules of a scatter: what each needs to give the right answer, and the automatic one.
#pragma once

#include "weft/forms/loop_families.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

/// What lowering knows of a scatter's updates.
struct Updates {
  /// The axes along which two updates never go to one element, and the others.
  List<LoopId> separating;
  List<LoopId> colliding;
  /// Its identity may be null.
  Reducer reducer;
  Values target_shape;

  Type type() const { return reducer.left[0].type(); }
  bool overwrites() const { return reducer.combined == reducer.right; }
};

/// How two updates of one element are kept apart.
enum class Arbitration : std::uint8_t {
  none,     ///< one thread makes them all
  atomic,   ///< they come in any order
  election, ///< for overwriting: a first pass finds the last update of each element, and only that one stores
};

/// Also checks the plan.
inline Arbitration arbitration_for(const Plan& plan, const Updates& updates, bool has_effects) {
  const auto reject = [&](const std::string& reason) {
    fail(plan.where, "cannot schedule the scatter '{}' this way: {}", {plan.stage->name, reason});
  };
  if (plan.placement != Placement::root || plan.store_site || plan.store_root || plan.padding > 0 ||
      plan.double_buffered || plan.tensor_cores || plan.tensorization || !plan.prefetches.empty() ||
      plan.has_loop(LoopKind::gpu_cooperative))
    reject("any update may go anywhere, so it runs whole, at root.\n"
           "Use only split, fuse, reorder, unroll, vectorize, parallel and bind.");
  const LoopFamily colliding(plan, updates.colliding);
  for (const LoopId id : colliding.members)
    if (plan.loops[id].style.kind == LoopKind::vectorized)
      reject(text("two lanes of '{}' could update one element.\n"
                  "Vectorize a loop whose counter is one of the element's indices, or unroll this one.",
                  {plan.loops[id].name}));
  const bool is_shared = any_is_concurrent(plan, colliding.members);
  if (updates.overwrites() && (is_shared || !colliding.is_in_order)) {
    if (has_effects)
      reject("it would repeat each call_extern or print to find the last update. Keep the loops in order.");
    return Arbitration::election;
  }
  if (is_shared && updates.type().is_vector())
    reject("a Vec cannot be updated atomically. Make its lanes a dimension of the tensor.");
  return is_shared ? Arbitration::atomic : Arbitration::none;
}

/// Chooses the loops of a scatter that has no schedule.
class ScatterPlanner {
public:
  ScatterPlanner(const Step& step, const Updates& updates, const Machine& machine, Math math)
      : updates_(updates), machine_(machine), sketch_(step.stage, step.stage->shape), has_effects_(step.has_effects) {
    const Order order = updates.reducer.order;
    const bool commutes = order == Order::free || (order == Order::rounding && math != Math::strict);
    may_collide_ = commutes && !updates.type().is_vector();
    for (const Value& extent : updates.target_shape)
      target_elements_ = std::min<Wide>(target_elements_ * as_integer(extent).value_or(limits::size), limits::size);
  }

  Plan choose() && {
    // Effects keep their order, on one thread.
    if (has_effects_ || sketch_.plan.loops.empty()) return std::move(sketch_.plan);
    if (machine_.is_gpu) for_gpu();
    else for_cpu();
    return std::move(sketch_.plan);
  }

private:
  /// Threads take updates that cannot collide, if those are enough for a device or the others are few.
  void for_gpu() {
    constexpr Wide enough = 1 << 14, few = 16;
    constexpr std::int64_t turns = 16;
    const Wide apart = sketch_.count(updates_.separating);
    const bool shares_all = (may_collide_ || updates_.overwrites()) && sketch_.count(updates_.colliding) > few &&
                            (apart < enough || apart == limits::size);
    const List<LoopId> loops = shares_all ? loops_between(0, sketch_.plan.loops.size()) : updates_.separating;
    if (loops.empty()) return;
    LoopId blocks = sketch_.deal_to_threads(loops, machine_);
    // A block that gathers its updates in a private copy must have enough of them to pay for that.
    if (shares_all && may_collide_ && target_elements_ <= Wide{PlanSketch::block_threads} * turns) {
      const LoopId thread = sketch_.newest();
      blocks = sketch_.split_off(blocks, turns);
      reorder(sketch_.plan, {thread, sketch_.newest()});
    }
    sketch_.bind_to_blocks(blocks);
  }

  /// Rows go as vectors. Threads take different rows, or strips of each, or else private copies of a small tensor.
  void for_cpu() {
    constexpr Wide small = 1 << 14;
    constexpr Wide shortest_strip_bytes = 256;
    const LoopId last = sketch_.plan.loops.size() - 1;
    List<LoopId> apart = updates_.separating;
    if (apart.empty()) {
      if (may_collide_ && target_elements_ <= small && machine_.threads > 1) sketch_.parallelize({0});
      return;
    }
    if (apart.back() == last) {
      const Wide row_bytes = sketch_.count({last}) * updates_.type().bytes();
      apart.pop_back();
      const std::int64_t lanes = std::max<std::int64_t>(machine_.vector_bytes / updates_.type().bytes(), 1);
      const LoopId vectors = sketch_.split_off(last, lanes, LoopKind::vectorized);
      const auto strips = static_cast<std::int64_t>(std::min<Wide>(machine_.threads, row_bytes / shortest_strip_bytes));
      if (updates_.colliding.empty() && apart.empty()) apart.push_back(vectors);
      else if (sketch_.count(apart) < machine_.threads && strips > 1)
        apart.push_back(sketch_.split_off(vectors, strips, LoopKind::serial, Derivation::split_in_parts));
    }
    sketch_.parallelize(apart);
  }

  const Updates& updates_;
  const Machine& machine_;
  PlanSketch sketch_;
  bool has_effects_;
  /// Whether updates of one element may come in any order.
  bool may_collide_ = false;
  Wide target_elements_ = 1;
};

} // namespace weft::detail
