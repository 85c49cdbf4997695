// Finds how many blocks and threads a kernel needs: along each axis, as many as its longest loop that is bound to it.
#pragma once

#include "weft/ir/collective.hpp"
#include "weft/lower/gpu/launch_plan.hpp"
#include "weft/lower/gpu/nests.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>

namespace weft::detail::gpu {

struct Grid {
  /// Each is null if no loop is bound to its axis.
  std::array<Value, 3> blocks;
  std::array<Value, 3> block_index;
  Extents threads{1, 1, 1};
  std::array<Value, 3> thread_index;
  /// A bound on each loop that spreads over threads, by its variable. Only a cooperative loop's may not be constant.
  ValueMap<Value> widths;

  std::int64_t thread_count() const { return threads[0] * threads[1] * threads[2]; }
};

/// Whether the device's own shuffles and votes serve groups of `width` threads.
inline bool is_native_group(std::int64_t width, const DeviceLimits& limits) {
  return width <= limits.subgroup && limits.subgroup > 1 && limits.subgroup <= widest_group;
}

class GridMeasurer {
public:
  GridMeasurer(const DeviceLimits& limits, Facts& facts) : limits_(limits), facts_(facts), outside_(facts) {}

  Grid measure(Loop& kernel) {
    visit(kernel.body);
    constexpr std::int64_t usual_threads = 128;
    if (cooperates_ && grid_.thread_count() == 1) grid_.threads[0] = std::min(usual_threads, limits_.threads[0]);
    while (grid_.threads[0] % widest_group_ != 0) ++grid_.threads[0];
    if (widest_shuffle_ > 0) round_up_to_subgroups();
    check_threads(name_of(kernel.variable));
    // As parameters they sort before all the loops that will be inside them, blocks first.
    for (std::size_t axis = 3; axis-- > 0;)
      if (grid_.blocks[axis]) grid_.block_index[axis] = index_named("block_", axis);
    for (std::size_t axis = 3; axis-- > 0;)
      grid_.thread_index[axis] = grid_.threads[axis] > 1 ? index_named("thread_", axis) : index(0);
    return grid_;
  }

private:
  static Value index_named(const std::string& prefix, std::size_t axis) {
    return variable(prefix + "xyz"[axis], index_type, SymbolRole::parameter);
  }

  void visit(Block& block) {
    for (Statement& statement : block) {
      const Loop* loop = statement.as<Loop>();
      if (loop && loop->style.kind == LoopKind::gpu_block) note_blocks(*loop);
      if (loop && loop->style.spreads_over_threads()) note_threads(*loop);
      if (loop && any_of(loop->body, is_shuffle))
        widest_shuffle_ = std::max(widest_shuffle_, std::int64_t{1} << loop->width);
      if (uses_tensor_cores(statement)) widest_shuffle_ = limits_.subgroup;
      if (const Collective which = collective_in(statement); which != Collective::none && which != Collective::barrier)
        note_group(group_width(call_in(statement)));
      if (loop) loops_.push_back(loop->span());
      for_each_block(statement, facts_, [&](Block& inner) { visit(inner); });
      if (loop) loops_.pop_back();
    }
  }

  void note_group(std::int64_t width) {
    if (is_native_group(width, limits_)) widest_shuffle_ = std::max(widest_shuffle_, width);
    widest_group_ = std::max(widest_group_, width);
  }

  /// A bound on the end of `loop` that the host can work out.
  Value bound_on(const Loop& loop) {
    return is_known_at_call(loop.end) ? loop.end : bounds_over(loop.end, loops_, outside_).high;
  }

  void note_blocks(const Loop& loop) {
    Value& blocks = grid_.blocks[loop.style.axis];
    blocks = blocks ? simplify(maximum(blocks, bound_on(loop)), outside_) : bound_on(loop);
  }

  void note_threads(const Loop& loop) {
    const Wide most = std::max<Wide>(facts_.upper(loop.end), 1);
    const bool is_bounded = most <= limits::unrolled;
    grid_.widths[loop.variable] = is_bounded ? integer(index_type, most) : bound_on(loop);
    if (loop.style.kind == LoopKind::gpu_cooperative) cooperates_ = true;
    else if (!is_bounded && loop.style.where.line() > 0)
      fail(loop.style.where,
           "a block has at most {} threads, but the extent of this loop has no such bound.\n"
           "Give it a constant extent, and deal the work out with a loop over blocks.",
           {limits_.threads_in_block});
    else if (!is_bounded)
      fail("cannot bind loop '{}' to threads: its extent is not known to be at most {}.\n"
           "Split it by a factor, and bind the inner loop.",
           {name_of(loop.variable), limits_.threads_in_block});
    if (loop.style.kind == LoopKind::gpu_thread && loop.style.where.line() > 0) written_at_ = loop.style.where;
    if (loop.style.kind == LoopKind::gpu_thread)
      grid_.threads[loop.style.axis] = std::max(grid_.threads[loop.style.axis], static_cast<std::int64_t>(most));
  }

  /// No group of threads that shuffle may span two rows, and no subgroup may be partial.
  void round_up_to_subgroups() {
    while (grid_.threads[0] % widest_shuffle_ != 0) ++grid_.threads[0];
    std::int64_t& growing = grid_.threads[grid_.threads[1] > 1 ? 1 : 0];
    while (grid_.thread_count() % limits_.subgroup != 0 || grid_.threads[0] % widest_shuffle_ != 0) ++growing;
  }

  void check_threads(const std::string& stage) const {
    const auto [x, y, z] = grid_.threads;
    const auto [most_x, most_y, most_z] = limits_.threads;
    if (written_at_.line() > 0 && (x > most_x || y > most_y || z > most_z || x * y * z > limits_.threads_in_block))
      fail(written_at_,
           "this block has {} x {} x {} threads, but the device allows {} x {} x {}, and {} in all.\n"
           "Use shorter thread loops, and more blocks.",
           {x, y, z, most_x, most_y, most_z, limits_.threads_in_block});
    for (std::size_t axis = 0; axis < 3; ++axis)
      if (grid_.threads[axis] > limits_.threads[axis])
        fail("'{}' needs {} threads along {}, but the device allows {}. Bind a shorter loop.",
             {stage, grid_.threads[axis], std::string(1, "xyz"[axis]), limits_.threads[axis]});
    if (grid_.thread_count() > limits_.threads_in_block)
      fail("'{}' needs {} threads in a block, but the device allows {}. Bind shorter loops.",
           {stage, grid_.thread_count(), limits_.threads_in_block});
  }

  const DeviceLimits& limits_;
  Facts& facts_;
  /// What holds before the kernel starts.
  Facts outside_;
  Grid grid_;
  List<Span> loops_;
  /// That of a procedure's last thread loop.
  Location written_at_{};
  bool cooperates_ = false;
  /// Of the groups that use the device's own shuffles, and of all.
  std::int64_t widest_shuffle_ = 0;
  std::int64_t widest_group_ = 1;
};

} // namespace weft::detail::gpu
