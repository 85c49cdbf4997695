// Chooses the loops of one stage on a CPU: tiles to share among threads, and inside them vectors along the direction in
// which they cost least, with enough independent ones to keep the processor busy.
#pragma once

#include "weft/autoschedule/access_patterns.hpp"
#include "weft/autoschedule/choose_placement.hpp"
#include "weft/autoschedule/default_plan.hpp"
#include "weft/autoschedule/grains.hpp"
#include "weft/lower/advisor.hpp"
#include "weft/lower/plan_loops.hpp"
#include "weft/lower/search_positions.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

inline constexpr std::size_t no_axis = SIZE_MAX;

struct Tiling {
  /// For each loop of the stage, its iterations in one tile.
  Lengths sizes;
  /// The axis along which guests are computed one step at a time.
  std::size_t slide = no_axis;
  /// Whether the work may be enough for several threads.
  bool is_shared = false;

  bool slides() const { return slide != no_axis; }
};

struct TiledPlan {
  Plan plan;
  /// The innermost loop over tiles.
  LoopId tile;
  /// The loop along which windows slide, or else `tile`.
  LoopId row;
};

class LoopChooser {
public:
  /// A reduction over at most this many points is a window, as in a filter or in pooling, and is unrolled.
  static constexpr std::int64_t longest_window = 32;
  /// The long rows that a reduction reads side by side.
  static constexpr std::int64_t streams = 4;

  /// `lengths` are those of the loops each time that the stage is computed.
  LoopChooser(const Pipeline& pipeline, const Step& step, Lengths lengths, const Machine& machine, Math math)
      : pipeline_(pipeline), step_(step), machine_(machine), plan_(default_plan(step)), domain_(step.domain()),
        lengths_(std::move(lengths)), loops_(plan_.order), reads_(reads_by_offset(step)),
        rank_(step.stage->shape.size()), lanes_(natural_lanes(step.definition, machine)),
        cost_(static_cast<std::int64_t>(cost_of(step.definition)) + 1), points_(volume(rank_, lengths_.size())),
        may_reorder_(step.definition.reduction && may_reorder(*step.definition.reduction, math)) {}

  /// For a stage inside another's loop.
  Plan inside() {
    choose_block();
    shape_blocks();
    return plan_;
  }

  Plan at_root() {
    choose_block();
    const bool is_shared = is_worth_threads();
    if (is_shared || across_ != no_axis || is_by_columns_) tile(own_tile_sizes(is_shared), is_shared);
    shape_blocks();
    return plan_;
  }

  TiledPlan in_tiles(const Tiling& tiling) {
    const LoopId last = tile(tiling.sizes, tiling.is_shared);
    LoopId row = last;
    if (tiling.slides() && loops_[tiling.slide] != no_axis) {
      row = std::exchange(loops_[tiling.slide], no_axis);
      erase(plan_.order, row);
      plan_.order.insert(plan_.order.begin() + depth_of(plan_, last) + 1, row);
      lengths_[tiling.slide] = 1;
    }
    return {inside(), last, row};
  }

private:
  /// The longest stride that becomes dense accesses and shuffles, and so the most channels that a pixel can have.
  static constexpr std::int64_t short_stride = 4;

  std::int64_t volume(std::size_t from, std::size_t to) const { return volume_of(lengths_, from, to); }
  double stride(const Value& access, std::size_t axis) const { return stride_along(access, domain_[axis].variable); }

  std::int64_t knob(const char* name, std::int64_t preferred, const Lengths& others) const {
    return detail::knob(pipeline_, step_.stage, name, preferred, others);
  }

  bool is_worth_threads() const {
    return machine_.threaded && volume(0, rank_) > 1 && volume(0, lengths_.size()) >= 2 * task_operations / cost_;
  }

  bool bounds_depend_on(std::size_t axis) const {
    Facts facts;
    return any_of(domain_, [&](const Span& loop) {
      // Only a window of fixed length can be moved outside what it starts from, and only if it loads nothing to start.
      const Value length = loop.end - loop.begin;
      return depends_on(length, domain_[axis].variable) &&
             (reads_memory(length) || !is_known_at_call(simplify(length, facts)));
    });
  }

  /// Whether the spatial axes after `axis` are the few channels of a pixel.
  bool has_channels_after(std::size_t axis) const {
    return axis < rank_ && volume_of(lengths_of(step_), axis + 1, rank_) <= short_stride;
  }

  /// The operations for each point of the domain, with vectors along `axis`.
  double cost_along(std::size_t axis) const {
    constexpr double folding_lanes = 12;
    const auto lanes = static_cast<double>(std::min(lanes_, lengths_[axis]));
    const auto cost_of_stride = [&](double elements) {
      return elements <= 1 ? 1 : elements <= short_stride ? 2 * elements : 2 * lanes;
    };
    const bool has_channels = axis + 1 < rank_ && has_channels_after(axis);
    const auto channels = static_cast<double>(volume(axis + 1, rank_));
    auto each = static_cast<double>(cost_);
    for (const Value& access : reads_) {
      const Values& shape = stage_of(access)->shape;
      const bool is_interleaved = has_channels && !shape.empty() && length_of(shape.back()) <= short_stride;
      const double elements = is_interleaved ? std::min(stride(access, axis), channels) : stride(access, axis);
      // The channels of neighbouring pixels make one dense vector together.
      each += has_channels && elements == channels && stride(access, rank_ - 1) == 1 ? 1 : cost_of_stride(elements);
    }
    const double storing = axis >= rank_ ? folding_lanes : cost_of_stride(channels) / lanes;
    return each / lanes + storing / static_cast<double>(points_);
  }

  void choose_direction() {
    double least = irregular;
    const auto consider = [&](std::size_t axis) {
      if (lengths_[axis] == 1 || bounds_depend_on(axis) || cost_along(axis) >= least) return;
      along_ = axis;
      least = cost_along(axis);
    };
    for (std::size_t axis = rank_; axis-- > 0 && has_channels_after(axis);) consider(axis);
    const auto is_fixed = [](const Span& loop) { return is_known_at_call(loop.begin) && is_known_at_call(loop.end); };
    for (std::size_t axis = domain_.size(); may_reorder_ && axis-- > rank_;) {
      consider(axis);
      if (!all_of(domain_, is_fixed)) break; // the others must stay outside
    }
  }

  /// The spatial axis, other than that of the vectors, along which `test` holds for some read.
  std::size_t find_across(FunctionRef<bool(const Value&, std::size_t)> test) const {
    for (std::size_t axis = rank_; axis-- > 0;)
      if (axis != along_ && lengths_[axis] > short_stride && !bounds_depend_on(axis) &&
          any_of(reads_, [&](const Value& access) { return test(access, axis); }))
        return axis;
    return no_axis;
  }

  /// Values that fill several registers, as `Vec`s and widened elements do, are independent chains already.
  bool has_spare_registers() const {
    std::int64_t widest = 1;
    walk(bundle(step_.definition.values), [&](const Value& node) {
      if (node.is(Kind::bundle)) return true;
      if (node.type() == index_type && !node.is(Kind::read)) return node.has(Feature::read);
      widest = std::max<std::int64_t>(widest, node.type().bytes());
      return !node.is(Kind::read);
    });
    return lanes_ * widest <= machine_.vector_bytes * (step_.definition.reduction ? 2 : 1);
  }

  /// Decides what one iteration of the innermost loop covers.
  void choose_block() {
    choose_direction();
    if (along_ == no_axis) return;
    const bool is_window = points_ <= longest_window && along_ < rank_;
    std::int64_t vectors = 1;
    // Four accumulators hide the latency of an addition. Two vectors overlap the chains of a math function.
    if (has_spare_registers())
      vectors = is_window && points_ < longest_window / 2 ? 2 : step_.definition.values.size() == 1 ? 4 : 1;
    if (along_ >= rank_ && math::calls_long_function(bundle(step_.definition.values)))
      vectors = std::min<std::int64_t>(vectors, 2);
    if (along_ + 1 == rank_ && !step_.definition.reduction) consider_transposing(vectors);
    else if (along_ < rank_ && !is_window) consider_sharing_rows(vectors);
    else if (along_ >= rank_ && rank_ > 0) consider_streams(vectors);
    while (vectors > 1 && lanes_ * vectors * (along_ < rank_ ? 1 : 2) > lengths_[along_]) vectors /= 2;
    // The blocks at the edges are slow where reads are strided, and are most of the work in a short row.
    const auto is_strided = [&](const Value& access) { return stride(access, along_) > 1; };
    const bool is_ragged = lengths_[along_] < 16 * lanes_ && lengths_[along_] % (lanes_ * vectors) != 0;
    if (is_window && (is_ragged || any_of(reads_, is_strided))) vectors = 1;
    width_ = lanes_ * knob("vectors", vectors, {1, 2, 4});
    // With whole periods in a block, each lane of an upsampled read has a constant offset.
    for (const Value& access : reads_)
      for (const std::int64_t period : {3, 5})
        if (stride(access, along_) == 1. / static_cast<double>(period) && width_ % period != 0)
          width_ = lanes_ * period;
  }

  /// A square of rows and lanes is loaded row by row, and transposed in registers.
  void consider_transposing(std::int64_t& vectors) {
    across_ = find_across([&](const Value& access, std::size_t axis) {
      return stride(access, along_) > short_stride && stride(access, axis) == 1;
    });
    if (across_ == no_axis) return;
    constexpr std::int64_t widest = 8, dearest = 32;
    vectors = 1;
    lanes_ = std::min(lanes_, widest);
    rows_ = cost_ <= dearest && most_components(step_.definition) == 1 ? lanes_ : 1;
  }

  /// Rows that read the same vectors get a tile of accumulators. Otherwise a reduction down long rows takes a few of
  /// them at a time, and so reads memory in order.
  void consider_sharing_rows(std::int64_t& vectors) {
    if (vectors > 1)
      across_ = find_across([&](const Value& access, std::size_t axis) {
        return axis + 1 == along_ && stride(access, axis) == 0 && stride(access, along_) > 0;
      });
    if (across_ != no_axis) {
      vectors = 2;
      rows_ = machine_.vector_registers >= 16 ? 6 : 4;
      return;
    }
    const auto runs_down = [&](const Value& access) {
      return stride(access, along_) == 1 && stride(access, domain_.size() - 1) > short_stride;
    };
    is_by_columns_ = lengths_[along_] > 2 * lanes_ * vectors && lengths_.back() > longest_window / 2 &&
                     any_of(reads_, runs_down) && !depends_on(domain_.back().begin, domain_[along_].variable);
  }

  /// Memory delivers several distant rows together sooner than one after another.
  void consider_streams(std::int64_t& vectors) {
    constexpr std::int64_t long_row = 4096, light = 8;
    if (lengths_[rank_ - 1] == unknown_length || lengths_[rank_ - 1] % streams != 0 || lengths_[along_] < long_row ||
        cost_ > light || !has_spare_registers() || bounds_depend_on(rank_ - 1) || knob("streams", 1, {0}) == 0)
      return;
    across_ = rank_ - 1;
    rows_ = streams;
    vectors = std::min<std::int64_t>(vectors, 2);
  }

  /// A tile is a small part of a task, so that threads can share out any shape, even one with few rows.
  Lengths own_tile_sizes(bool is_shared) const {
    constexpr std::int64_t short_rows = 8, strip_bytes = 16 << 10, narrowest_strip = 256;
    Lengths sizes = lengths_;
    const std::int64_t points = volume_of(lengths_, rank_, lengths_.size(), task_operations);
    std::int64_t room = is_shared ? task_operations / 2 / cost_ / points : unknown_length;
    if (is_by_columns_) {
      room = strip_bytes * lanes_ / machine_.vector_bytes;
      const std::int64_t share =
          lengths_[along_] == unknown_length ? 2 * narrowest_strip : (lengths_[along_] - 1) / machine_.threads + 1;
      if (is_shared && volume(0, along_) < machine_.threads) room = std::min(room, std::max(share, narrowest_strip));
      room = knob("columns", room, {256, 512, 1024, 4096});
    } else if (rank_ == 1 && along_ == 0) {
      room = 1; // the threads can share out the vectors themselves
    } else if (across_ != no_axis && !step_.definition.reduction) {
      room = knob("columns", 128, {32, 64, 256, 1024});
    }
    for (std::size_t axis = rank_; axis-- > 0;) {
      const std::int64_t unit = axis == along_ ? width_ : axis == across_ ? rows_in_tile() : 1;
      if (along_ >= rank_ || axis <= along_)
        sizes[axis] = std::min((std::max<std::int64_t>(room, 1) + unit - 1) / unit * unit, lengths_[axis]);
      // A row of unknown length may be short, and finding each tile takes a division.
      const bool may_be_short = axis == along_ && lengths_[axis] == unknown_length && points <= longest_window;
      room = may_be_short && across_ == no_axis ? short_rows : room / sizes[axis];
    }
    return sizes;
  }

  /// A transposition uses whole pairs of lines, which caches fetch together.
  std::int64_t rows_in_tile() const {
    if (step_.definition.reduction) return rows_;
    const std::int64_t in_line = 2 * machine_.cache_line_bytes / step_.stage->types[0].bytes();
    return knob("rows", std::max(rows_, in_line / rows_ * rows_), {8, 16, 32, 64});
  }

  std::pair<LoopId, LoopId> split_loop(LoopId loop, std::int64_t factor) {
    const std::string name = plan_.loops[loop].name;
    return split(plan_, loop, name + "o", name + "i", Derivation::split_by_factor, factor);
  }

  void move_innermost(LoopId loop) {
    erase(plan_.order, loop);
    plan_.order.push_back(loop);
  }

  /// Puts the loops over tiles outermost, and returns the last. Threads share them all, since any may be short.
  LoopId tile(const Lengths& sizes, bool is_shared) {
    List<LoopId> outer;
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      const std::int64_t size = sizes[axis];
      if (size >= lengths_[axis]) continue;
      outer.push_back(std::exchange(loops_[axis], no_axis));
      if (size > 1) {
        const auto [tiles, inner] = split_loop(outer.back(), size);
        outer.back() = tiles;
        loops_[axis] = inner;
      }
      lengths_[axis] = size;
    }
    if (outer.empty()) return no_axis;
    for (const LoopId loop : List<LoopId>(plan_.order))
      if (!contains(outer, loop)) move_innermost(loop);
    if (!is_shared) return outer.back();
    LoopId all = outer[0];
    for (std::size_t i = 1; i < outer.size(); ++i) all = fuse(plan_, all, outer[i], "tiles");
    plan_.loops[all].style = {LoopKind::parallel, Distribution::adaptive};
    return all;
  }

  /// Moves `count` iterations of `axis` innermost. Only a split or a constant shape is sure to bound a loop.
  void take_innermost(std::size_t axis, std::int64_t count, LoopKind kind) {
    LoopId inner = loops_[axis];
    const bool is_bounded = inner != axis || (axis >= rank_ && domain_[axis].begin.is(Kind::constant) &&
                                              domain_[axis].end.is(Kind::constant));
    if (is_bounded && count == lengths_[axis]) {
      loops_[axis] = no_axis;
    } else {
      const auto parts = split_loop(inner, count);
      loops_[axis] = parts.first;
      inner = parts.second;
    }
    plan_.loops[inner].style.kind = kind;
    move_innermost(inner);
  }

  void shape_blocks() {
    constexpr std::int64_t most_unrolled = 512;
    constexpr std::int64_t longest_search = 1 << 20; // in vectors, so that the lanes can count in 32 bits
    if (along_ == no_axis) return;
    take_innermost(along_, width_, LoopKind::vectorized);
    const LoopId lanes = plan_.order.back();
    if (along_ >= rank_) {
      if (loops_[along_] != no_axis) move_innermost(loops_[along_]);
      if (finds_position(step_.definition) && lengths_[along_] > longest_search * width_)
        split_loop(loops_[along_], longest_search);
      if (across_ != no_axis) take_innermost(across_, rows_, LoopKind::unrolled);
      return move_innermost(lanes);
    }
    if (is_by_columns_ && loops_[along_] != no_axis) {
      take_innermost(domain_.size() - 1, knob("rows_at_once", 4, {2, 8}), LoopKind::unrolled);
      const LoopId rows = plan_.order.back();
      move_innermost(loops_[along_]);
      move_innermost(rows);
      return move_innermost(lanes);
    }
    for (std::size_t axis = along_ + 1; axis < rank_; ++axis)
      if (loops_[axis] != no_axis) take_innermost(axis, lengths_of(step_)[axis], LoopKind::unrolled);
    const bool unrolls = points_ <= longest_window && points_ * cost_ <= most_unrolled;
    for (std::size_t axis = rank_; axis < domain_.size(); ++axis) {
      if (unrolls && is_known_at_call(domain_[axis].begin)) take_innermost(axis, lengths_[axis], LoopKind::unrolled);
      else move_innermost(loops_[axis]);
    }
    if (across_ != no_axis && !step_.definition.reduction) {
      take_innermost(across_, std::min(rows_in_tile(), lengths_[across_]), LoopKind::serial);
      loops_[across_] = plan_.order.back();
      lengths_[across_] = std::min(rows_in_tile(), lengths_[across_]);
    }
    if (across_ != no_axis && rows_ > 1) take_innermost(across_, rows_, LoopKind::unrolled);
    move_innermost(lanes);
  }

  const Pipeline& pipeline_;
  const Step& step_;
  const Machine& machine_;
  Plan plan_;
  List<Span> domain_;
  // For each axis: its iterations inside a tile, and the loop that is left of it there, or `no_axis`.
  Lengths lengths_;
  List<LoopId> loops_;
  Values reads_;
  std::size_t rank_;
  std::int64_t lanes_;
  std::int64_t cost_;
  /// Of the reduction, for each element.
  std::int64_t points_;
  bool may_reorder_;

  // The innermost block has `width_` lanes along one axis, and perhaps `rows_` of them across another.
  std::size_t along_ = no_axis;
  std::int64_t width_ = 1;
  std::size_t across_ = no_axis;
  std::int64_t rows_ = 1;
  /// Whether the blocks of a reduction run along the rows that it sums, with the totals in memory.
  bool is_by_columns_ = false;
};

} // namespace weft::detail
