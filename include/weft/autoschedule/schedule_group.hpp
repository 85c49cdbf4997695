// Schedules a group: cuts its host in tiles whose members stay in the cache, and computes them tile by tile.
//
//   for each tile, in parallel:  members;  host                      in general
//   for each strip, in parallel:  for each row:  members;  host      for stencils, in windows that slide down the strip
#pragma once

#include "weft/autoschedule/choose_loops.hpp"
#include "weft/autoschedule/groups.hpp"
#include "weft/lower/densify_accesses.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

class GroupScheduler {
public:
  GroupScheduler(Pipeline& pipeline, const Group& group, const Machine& machine, Math math)
      : pipeline_(pipeline), group_(group), host_(step_of(group.members[0])), machine_(machine), math_(math),
        lengths_(lengths_of(host_)), tiling_{lengths_} {}

  void schedule() {
    if (group_.members.size() > 1) choose_tiles();
    if (tiling_.sizes == lengths_) { // one tile would leave nothing to share among threads
      for (const Member& member : group_.members) {
        Step& step = step_of(member);
        step.plan = LoopChooser(pipeline_, step, lengths_of(step), machine_, math_).at_root();
      }
      return;
    }
    const auto [plan, tile, row] = LoopChooser(pipeline_, host_, lengths_, machine_, math_).in_tiles(tiling_);
    host_.plan = plan;
    Lengths at_once = tiling_.sizes;
    if (tiling_.slides()) at_once[tiling_.slide] = 1;
    for (const Member& member : group_.members) {
      Step& step = step_of(member);
      if (&step == &host_) continue;
      step.plan = LoopChooser(pipeline_, step, lengths_in_tile(member, at_once), machine_, math_).inside();
      step.plan->placement = Placement::at_site;
      step.plan->compute_site = Site{host_.stage, plan.loops[row].name, step.stage->where};
      if (row != tile) step.plan->store_site = Site{host_.stage, plan.loops[tile].name, step.stage->where};
    }
  }

private:
  /// What a row is taken to hold, where only the call knows.
  static constexpr std::int64_t usual_length = 1024;

  Step& step_of(const Member& member) const { return pipeline_.steps[member.position]; }

  std::int64_t halo_along(std::size_t axis) const {
    std::int64_t halo = 0;
    for (const Member& member : group_.members) {
      const Reach& reach = *member.following(axis);
      // Windows that do not overlap, as those of pooling, have no halo.
      const double overlap = std::min((reach.high - reach.low + 1) / reach.scale - 1, double{usual_length});
      if (reach.high > reach.low) halo = std::max(halo, static_cast<std::int64_t>(overlap + .99));
    }
    return halo;
  }

  /// The iterations of a member's loops, each time that it is computed in a tile of `sizes`.
  Lengths lengths_in_tile(const Member& member, const Lengths& sizes) const {
    Lengths lengths = lengths_of(step_of(member));
    for (std::size_t axis = 0; axis < member.reaches.size(); ++axis) {
      const Reach& reach = member.reaches[axis];
      const double moved = reach.scale > 0 ? reach.scale * static_cast<double>(sizes[reach.axis] - 1) : 0;
      if (reach.scale > 0 && sizes[reach.axis] == unknown_length) continue;
      lengths[axis] = std::min(lengths[axis], Reach{0, 0, reach.low, reach.high + moved}.halo() + 1);
    }
    return lengths;
  }

  /// What the members of a tile hold, and what their reductions read, since a later stage tends to read that again.
  std::int64_t bytes_in_tile(const Lengths& sizes) const {
    std::int64_t bytes = 0;
    for (const Member& member : group_.members) {
      const Step& step = step_of(member);
      if (&step == &host_) continue;
      const Lengths lengths = lengths_in_tile(member, sizes);
      const std::size_t rank = member.reaches.size();
      const bool is_window = volume_of(lengths, rank, lengths.size()) <= LoopChooser::longest_window;
      const std::int64_t elements = volume_of(lengths, 0, is_window ? rank : lengths.size(), usual_length);
      bytes += elements * std::min<std::int64_t>(step.stage->types[0].bytes(), 8);
    }
    return bytes;
  }

  /// Windows slide along the outermost axis that has a halo, unless the vectors run along it.
  void choose_slide() {
    for (const std::size_t axis : group_.axes) {
      if (axis == group_.axes.back() || halo_along(axis) == 0) continue;
      if (knob(pipeline_, host_.stage, "slides", 1, {0}) != 0) tiling_.slide = axis;
      return;
    }
  }

  /// A tile grows, from its innermost axis out, until it fills its share of the cache.
  void choose_tiles() {
    constexpr std::int64_t elements_per_halo = 8, narrowest_row = 128;
    choose_slide();
    const std::int64_t usual = tiling_.slides() ? machine_.second_cache_bytes / 4 : machine_.first_cache_bytes / 2;
    const std::int64_t room =
        knob(pipeline_, host_.stage, "tile_bytes", usual, {usual / 8, usual / 4, usual / 2, usual * 2, usual * 4});
    const std::size_t rank = host_.stage->shape.size();
    Lengths& sizes = tiling_.sizes;
    for (const std::size_t axis : group_.axes) {
      const bool is_dense = axis + 1 == rank && reads_along(axis);
      const std::int64_t least = std::max(halo_along(axis) * elements_per_halo, is_dense ? narrowest_row : 1);
      for (sizes[axis] = 1; tiling_.slide != axis && sizes[axis] < least;) sizes[axis] *= 2;
      sizes[axis] = std::min(sizes[axis], lengths_[axis]);
    }
    if (tiling_.slides()) keep_rows_whole();
    for (std::size_t i = group_.axes.size(); i-- > 0 && tiling_.slide != group_.axes[i];) {
      const std::size_t axis = group_.axes[i];
      for (Lengths larger = sizes; sizes[axis] < lengths_[axis]; sizes = larger) {
        larger[axis] = std::min(2 * sizes[axis], lengths_[axis]);
        if (bytes_in_tile(larger) > room) break;
      }
      if (sizes[axis] < lengths_[axis]) break;
    }
    if (tiling_.slides()) sizes[tiling_.slide] = strip_height(tiling_.slide);
    tiling_.is_shared = machine_.threaded && any_of(group_.members, [&](const Member& member) {
                          const Lengths lengths = lengths_of(step_of(member));
                          const auto cost = static_cast<std::int64_t>((cost_of(step_of(member).definition) + 1) *
                                                                      group_.members.size());
                          return volume_of(lengths, 0, lengths.size()) >= 2 * task_operations / cost;
                        });
  }

  /// A few rows of any usual length fit in the cache, and whole rows are read in the order of memory.
  void keep_rows_whole() {
    for (std::size_t i = group_.axes.size(); group_.axes[--i] != tiling_.slide;) {
      const std::size_t axis = group_.axes[i];
      if (lengths_[axis] <= widest_dense_stride) continue; // the channels of a pixel
      if (lengths_[axis] == unknown_length && knob(pipeline_, host_.stage, "whole_rows", 1, {0}) != 0)
        tiling_.sizes[axis] = unknown_length;
      return;
    }
  }

  /// Whether the rows of some member that reads memory run along `axis`, as those of a sum of rows do not.
  bool reads_along(std::size_t axis) const {
    return any_of(group_.members, [&](const Member& member) {
      const Step& step = step_of(member);
      if (&step == &host_ || !member.reaches.back().follows(axis)) return false;
      return !step.definition.reduction || any_of(reads_by_offset(step), [&](const Value& access) {
        const double stride = stride_along(access, step.definition.axes.back());
        return stride > 0 && stride < irregular;
      });
    });
  }

  /// Each strip computes its halo afresh.
  std::int64_t strip_height(std::size_t axis) const {
    constexpr std::int64_t rows_per_halo = 16, fewest_strips = 4;
    std::int64_t rows = 32;
    while (rows < rows_per_halo * halo_along(axis)) rows *= 2;
    while (machine_.threaded && rows > 8 && rows * fewest_strips > lengths_[axis]) rows /= 2;
    return std::min(knob(pipeline_, host_.stage, "strip_rows", rows, {16, 32, 64, 128, 256}), lengths_[axis]);
  }

  Pipeline& pipeline_;
  const Group& group_;
  Step& host_;
  const Machine& machine_;
  Math math_;
  Lengths lengths_;
  Tiling tiling_;
};

} // namespace weft::detail
