// Gives each block a tile of a stage, and keeps in shared memory what its threads would otherwise fetch badly or often:
// a tensor that it reads down the columns, one that a wide stencil reads, and the stages that feed a stencil.
//
//   block: { tile = rows(y0 .. y0 + 33, x0 .. x0 + 31);  threads y, x: out(y, x) = tile(y, x) + tile(y + 2, x) }
#pragma once

#include "weft/autoschedule/groups.hpp"
#include "weft/autoschedule/shared_copies.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace weft::detail::gpu {

class TileSharer {
public:
  /// The host is the first of `members`.
  TileSharer(Pipeline& pipeline, const List<Member>& members, const Machine& machine)
      : pipeline_(pipeline), machine_(machine), members_(members), host_(step_of(members.front())),
        lengths_(lengths_of(host_)), rank_(host_.stage->shape.size()), threads_(usual_threads(machine)),
        room_(machine.shared_bytes / 2), tile_(rank_, 1) {}

  /// Returns whether the members suit this, and so have their plans. Adding stages would move the steps of other
  /// groups, so the copies are left in `copies`.
  bool share(List<SharedCopy>& copies) {
    constexpr std::int64_t smallest = 4096, narrowest = 8;
    const auto is_light = [&](const Member& member) { return !step_of(member).has_effects && window_of(member) > 0; };
    if (rank_ == 0 || threads_ < row_threads || volume_of(lengths_, 0, rank_) < smallest ||
        lengths_[rank_ - 1] < narrowest || !all_of(members_, is_light))
      return false;
    const std::optional<std::size_t> transposed = transposed_axis(narrowest);
    const std::size_t down = transposed.value_or(rank_ > 1 && lengths_[rank_ - 2] >= narrowest ? rank_ - 2 : rank_ - 1);
    tile_[down] = row_threads;
    tile_.back() *= down + 1 == rank_ ? threads_ * 4 / row_threads : row_threads;
    if (!members_fit()) return false;

    Plan plan = default_plan(host_);
    const Site block = site_at(plan, tile_loops(plan, down));
    List<SharedCopy> own;
    for (const Member& member : members_) choose_copies(member, block, own);
    if (members_.size() == 1 && own.empty() && !transposed) return false;
    Stages stages;
    for (const Member& member : members_) {
      Step& step = step_of(member);
      step.plan = stages.empty() ? plan : cooperative_at(step, block, 1, transposed ? 1 : 0);
      stages.push_back(step.stage);
    }
    const bool fits = tiles_fit(pipeline_, stages, own, machine_);
    if (fits) append(copies, own);
    else
      for (const Member& member : members_) step_of(member).plan = {};
    return fits;
  }

private:
  Step& step_of(const Member& member) const { return pipeline_.steps[member.position]; }

  /// The points of a member's reduction; 1 if it has none, and 0 if there are too many for one thread.
  std::int64_t window_of(const Member& member) const {
    constexpr std::int64_t widest = 1024;
    const Lengths lengths = lengths_of(step_of(member));
    const std::int64_t points = volume_of(lengths, member.reaches.size(), lengths.size());
    return points <= widest ? points : 0;
  }

  /// An axis along which a read is dense, although it runs down a column along the last.
  std::optional<std::size_t> transposed_axis(std::int64_t narrowest) const {
    const Values& axes = host_.definition.axes;
    for (const Value& access : host_.definition.reads())
      for (std::size_t axis = rank_ - 1; axis-- > 0;)
        if (lengths_[axis] >= narrowest && runs_down(access, axes.back()) && stride_along(access, axes[axis]) == 1)
          return axis;
    return std::nullopt;
  }

  static bool runs_down(const Value& access, const Value& axis) { return stride_along(access, axis) == irregular; }

  /// What one tile of the host reads of a tensor, if that has a constant size and is not mostly halo.
  Optional<Lengths> extents_of(const Reaches& reaches) const {
    constexpr std::int64_t most_overlap = 3;
    Lengths extents;
    std::int64_t core = 1;
    for (const Reach& reach : reaches) {
      if (reach.is_whole() || (reach.scale != 0 && reach.scale != 1)) return {};
      const std::int64_t own = reach.scale == 0 ? 1 : tile_[reach.axis];
      extents.push_back(own + reach.halo());
      core = std::min(core * own, room_);
    }
    if (core < volume_of(tile_, 0, rank_) || volume_of(extents, 0, extents.size()) > most_overlap * core) return {};
    return extents;
  }

  bool reserve(const Stage& stage, const Reaches& reaches) {
    const Optional<Lengths> extents = extents_of(reaches);
    if (!extents || tile_bytes(stage, *extents, 1) > room_ - used_) return false;
    used_ += tile_bytes(stage, *extents, 1);
    return true;
  }

  /// Without a stencil among them, members would gain only a barrier.
  bool members_fit() {
    const auto fits = [&](const Member& member) { return reserve(*step_of(member).stage, member.reaches); };
    return members_.size() == 1 || (any_of(members_, [](const Member& member) { return member.depth > 0; }) &&
                                    std::all_of(members_.begin() + 1, members_.end(), fits));
  }

  /// Threads lie along the rows, and each takes a few elements in turn. Returns the loop over the tiles.
  LoopId tile_loops(Plan& plan, std::size_t down) const {
    List<LoopId> outer = first_loops(rank_);
    LoopId along = split_off(plan, outer[down], tile_[down]);
    List<LoopId> inner;
    if (down + 1 == rank_) {
      const LoopId thread = split_off(plan, along, threads_, LoopKind::gpu_thread);
      inner = {along, thread};
    } else {
      const LoopId rows = split_off(plan, along, tile_[down] * row_threads / threads_);
      annotate(plan, along, LoopKind::gpu_thread, 1);
      inner = {along, split_off(plan, outer.back(), row_threads, LoopKind::gpu_thread), rows};
    }
    List<LoopId> order = outer;
    append(order, inner);
    reorder(plan, order);
    const LoopId tiles = fuse_all(plan, outer);
    annotate(plan, tiles, LoopKind::gpu_block);
    return tiles;
  }

  void choose_copies(const Member& member, const Site& block, List<SharedCopy>& copies) {
    // The first cache serves a few taps as fast as shared memory would.
    constexpr std::int64_t fewest_taps = 16;
    const Step& reader = step_of(member);
    Facts facts = pipeline_.facts_at_call();
    for (const Span& loop : reader.domain()) facts.enter(loop);
    for (const Ref<Stage>& tensor : producers_of(reader.definition)) {
      const Values reads = reads_from(reader.definition.reads(), tensor);
      if (any_of(members_, [&](const Member& other) { return step_of(other).stage == tensor; })) continue;
      Reaches reaches;
      for (const Value& access : reads)
        for (std::size_t axis = 0; axis < tensor->shape.size(); ++axis) {
          const Reach reach = reach_of(simplify(access[axis], facts), reader, member.reaches);
          if (axis == reaches.size()) reaches.push_back(reach);
          reaches[axis] = reaches[axis].with(reach);
        }
      const bool is_transposed = reaches.size() > 1 && !reaches.back().follows(rank_ - 1);
      const bool is_wide = static_cast<std::int64_t>(reads.size()) * window_of(member) >= fewest_taps &&
                           any_of(reaches, [](const Reach& reach) { return reach.scale > 0 && reach.halo() > 0; });
      if ((is_transposed || is_wide) && reserve(*tensor, reaches))
        copies.push_back({tensor, reader.stage, block, 1, is_transposed ? 1 : 0});
    }
  }

  Pipeline& pipeline_;
  const Machine& machine_;
  const List<Member>& members_;
  Step& host_;
  Lengths lengths_;
  std::size_t rank_;
  std::int64_t threads_;
  /// Of shared memory. The other half leaves room for another block.
  std::int64_t room_;
  std::int64_t used_ = 0;
  /// Along each axis of the host.
  Lengths tile_;
};

} // namespace weft::detail::gpu
