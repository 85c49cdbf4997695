// Makes one launch of the stages that reduce each row of a tensor and the stage that uses the results, as in a softmax.
// A row then comes from memory once, and from the caches for each further pass.
//
//   block y: { threads: total = sum of e(y, k);  threads x: out(y, x) = e(y, x) / total }
#pragma once

#include "weft/autoschedule/choose_grid.hpp"
#include "weft/autoschedule/groups.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace weft::detail::gpu {

class RowFuser {
public:
  /// The host is the first of `members`.
  RowFuser(Pipeline& pipeline, const List<Member>& members, const Machine& machine, Math math)
      : pipeline_(pipeline), members_(members), machine_(machine), math_(math) {
    const auto is_pointwise = [&](const Member& member) {
      const Reach* reach = member.following(leading_);
      return reach && reach->scale == 1 && reach->halo() == 0;
    };
    while (leading_ < step_of(members_.front()).stage->shape.size() && all_of(members_, is_pointwise)) ++leading_;
    for (const Member& member : members_) longest_ = std::max(longest_, work_in_row(member));
  }

  /// Returns whether the members suit this, and so have their plans.
  bool fuse() {
    const auto reduces = [&](const Member& member) { return bool{step_of(member).definition.reduction}; };
    const auto has_effects = [&](const Member& member) { return step_of(member).has_effects; };
    const auto suits = [&](const Member& member) { return suits_threads(member); };
    if (leading_ == 0 || !any_of(members_.begin() + 1, members_.end(), reduces) || any_of(members_, has_effects))
      return false;
    if (longest_ >= row_threads && !all_of(members_, suits)) return false;
    const std::int64_t threads = threads_for_row();
    const Site site = spread_rows(threads);
    for (std::size_t i = 1; i < members_.size(); ++i)
      step_of(members_[i]).plan = placed_at(plan_of(members_[i], threads), site);
    return true;
  }

private:
  Step& step_of(const Member& member) const { return pipeline_.steps[member.position]; }

  bool is_leading(const Reach& reach) const { return reach.scale > 0 && reach.axis < leading_; }

  /// The iterations of each of its loops for one row.
  Lengths lengths_in_row(const Member& member) const {
    Lengths lengths = lengths_of(step_of(member));
    for (std::size_t axis = 0; axis < member.reaches.size(); ++axis)
      if (is_leading(member.reaches[axis])) lengths[axis] = 1;
    return lengths;
  }

  std::int64_t work_in_row(const Member& member) const {
    const Lengths lengths = lengths_in_row(member);
    return volume_of(lengths, 0, lengths.size());
  }

  /// Whether the threads of a row can share its work, unless there is little of it.
  bool suits_threads(const Member& member) const {
    const Step& step = step_of(member);
    const Lengths lengths = lengths_in_row(member);
    const std::size_t rank = step.stage->shape.size();
    if (work_in_row(member) < row_threads) return true;
    if (!step.definition.reduction) return lengths[rank - 1] >= row_threads;
    return volume_of(lengths, 0, rank) == 1 && GridChooser(step, machine_, math_).reduces_across_threads();
  }

  /// A thread has a short row to itself. Otherwise each takes a few vectors, and 32 need no barrier to reduce.
  std::int64_t threads_for_row() const {
    constexpr std::int64_t elements_for_thread = 16;
    if (longest_ < row_threads) return 1;
    const std::int64_t most = usual_threads(machine_), fewest = std::min(row_threads, most);
    const auto bounded = [&](std::int64_t threads) { return std::clamp(threads, fewest, most); };
    const std::int64_t wanted =
        longest_ == unknown_length ? most / 2 : power_of_two_from(longest_ / elements_for_thread);
    return knob(pipeline_, step_of(members_.front()).stage, "row_threads", bounded(wanted),
                {fewest, bounded(most / 4), bounded(most / 2), most});
  }

  Plan plan_of(const Member& member, std::int64_t threads) const {
    const Step& step = step_of(member);
    return work_in_row(member) < row_threads ? default_plan(step) : GridChooser(step, machine_, math_).for_row(threads);
  }

  /// Gives the host its plan, and returns the loop of which each iteration is a row.
  Site spread_rows(std::int64_t threads) {
    Plan plan = plan_of(members_.front(), threads);
    LoopId rows = fuse_all(plan, first_loops(leading_));
    const std::int64_t in_block = threads <= row_threads ? usual_threads(machine_) / threads : 1;
    const LoopId row = in_block > 1 ? split_off(plan, rows, in_block, LoopKind::gpu_thread, threads > 1 ? 1 : 0) : rows;
    annotate(plan, rows, LoopKind::gpu_block);
    step_of(members_.front()).plan = plan;
    return site_at(plan, row);
  }

  Pipeline& pipeline_;
  const List<Member>& members_;
  const Machine& machine_;
  Math math_;
  /// How many of the host's first axes pick a row.
  std::size_t leading_ = 0;
  /// The most work that a member has in a row.
  std::int64_t longest_ = 1;
};

} // namespace weft::detail::gpu
