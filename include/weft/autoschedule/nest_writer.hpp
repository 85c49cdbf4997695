// Builds a plan from its outermost loop inwards, with the directives that a user has.
#pragma once

#include "weft/autoschedule/choose_loops.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

class NestWriter {
public:
  explicit NestWriter(const Step& step) : plan(default_plan(step)), left_(plan.order) {}

  /// The next loop runs over what is left of `axis`.
  LoopId take(std::size_t axis, LoopKind kind = LoopKind::serial) {
    plan.loops[left_[axis]].style.kind = kind;
    return place(left_[axis]);
  }

  /// The same for each of `axes` of which something is left.
  void take_all(const List<std::size_t>& axes) {
    for (const std::size_t axis : axes)
      if (has_left(axis)) take(axis);
  }

  /// The next loop runs over pieces of `size` of what is left of `axis`.
  LoopId cut(std::size_t axis, std::int64_t size, const char* suffix) {
    if (axis != in_units_) return place(divide(axis, size, suffix));
    if (size > unit_) return place(divide(axis, size / unit_, suffix));
    in_units_ = no_axis;
    return place(std::exchange(left_[axis], inside_unit_));
  }

  /// The first loops run over blocks of the result, as one loop if threads share them. An axis with blocks of 1 is used
  /// up, and one whose block covers it is left whole, except for `anchor`. That may first be cut in `parts`, which like
  /// all its later pieces are then multiples of `unit`.
  void cut_blocks(const Lengths& lengths, const Lengths& block, std::size_t anchor, bool is_shared,
                  std::int64_t parts = 1, std::int64_t unit = 1) {
    for (std::size_t axis = 0; axis < plan.stage->shape.size(); ++axis) {
      if (axis == anchor && parts > 1) cut_in_parts(axis, parts, unit);
      else if (block[axis] == 1 && axis != anchor) take(axis);
      else if (block[axis] < lengths[axis] || axis == anchor) cut(axis, block[axis], "_block");
    }
    for (; is_shared && placed_ > 1; --placed_) fuse(plan, plan.order[0], plan.order[1], "blocks");
    if (is_shared) share(last());
    if (parts > 1) cut(anchor, block[anchor], "_block");
  }

  /// The last two loops run over vectors of about `lanes` along `axis`.
  void vectorize(std::size_t axis, std::int64_t lanes) {
    cut(axis, axis == in_units_ ? unit_ : lanes, "_vector");
    take(axis, LoopKind::vectorized);
  }

  bool has_left(std::size_t axis) const {
    return contains(plan.order, left_[axis]) && depth_of(plan, left_[axis]) >= placed_;
  }

  LoopId last() const { return plan.order[placed_ - 1]; }
  void share(LoopId loop) { plan.loops[loop].style = {LoopKind::parallel, Distribution::adaptive}; }

  void pack(const Stages& tensors, LoopId loop) {
    for (const Ref<Stage>& tensor : tensors) plan.prefetches.push_back({tensor, loop, 0, plan.where, pack_operand});
  }

  void prefetch(const Stages& tensors, LoopId loop) {
    for (const Ref<Stage>& tensor : tensors) plan.prefetches.push_back({tensor, loop, 1, plan.where});
  }

  Plan plan;

private:
  /// Returns the outer loop, and leaves the inner one.
  LoopId divide(std::size_t axis, std::int64_t amount, const char* suffix,
                Derivation how = Derivation::split_by_factor) {
    const std::string name = plan.loops[left_[axis]].name;
    const auto [outer, inner] = split(plan, left_[axis], name + suffix, name, how, amount);
    left_[axis] = inner;
    return outer;
  }

  void cut_in_parts(std::size_t axis, std::int64_t parts, std::int64_t unit) {
    const LoopId units = divide(axis, unit, "_units");
    inside_unit_ = std::exchange(left_[axis], units);
    in_units_ = axis;
    unit_ = unit;
    place(divide(axis, parts, "_part", Derivation::split_in_parts));
  }

  LoopId place(LoopId loop) {
    erase(plan.order, loop);
    plan.order.insert(plan.order.begin() + placed_++, loop);
    return loop;
  }

  /// For each axis of the domain, the loop over what is left of it.
  List<LoopId> left_;
  std::size_t placed_ = 0;
  /// The axis whose loop in `left_` counts units and not elements, and the loop over the elements of one.
  std::size_t in_units_ = no_axis;
  std::int64_t unit_ = 1;
  LoopId inside_unit_ = 0;
};

} // namespace weft::detail
