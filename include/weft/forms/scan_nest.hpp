// Builds the statements of a scan. Across the innermost loops the state stays in a tile of registers; further out, a
// step finds it in the element before.
//
//   for x:  state[lanes] = initial;  for t:  state[lanes] = step(state[lanes]);  S(t, x + lanes) = state[lanes]
#pragma once

#include "weft/forms/plan_scan.hpp"
#include "weft/lower/inline_stages.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

class ScanBuilder {
public:
  ScanBuilder(const PlannedNest& nest, const Recurrence& recurrence, const Stage& stage, const Layouts& layouts,
              Facts& facts)
      : nest_(nest), reducer_(nest.definition.reduction->reducer), recurrence_(recurrence), stage_(stage),
        layouts_(layouts), facts_(facts) {
    for (std::size_t i = count(); i-- > 0 && (carries(i) || loop(i).has_width());)
      if (carries(i)) first_tiled_ = i;
  }

  /// `block` is what `empty_loops` gave for the loops from `depth` on.
  void fill(Block& block, std::size_t depth = 0) {
    if (depth == count()) return append(block, tile_.empty() ? store(next(resumed())) : step_in_tile());
    Block front = depth == first_tiled_ ? start_tile(block) : Block{};
    Loop& outermost = *block.front().as<Loop>();
    if (carries(depth) && outermost.style.kind == LoopKind::vectorized) block = step_by_lanes(outermost);
    else fill(inside_of(outermost), depth + 1);
    append(front, std::move(block));
    block = std::move(front);
  }

private:
  std::size_t count() const { return nest_.loops.size(); }
  const Loop& loop(std::size_t i) const { return nest_.loops[i].loop; }
  bool carries(std::size_t i) const { return nest_.loops[i].role == LoopRole::reduction; }

  /// The indices of the element of this step, or of an earlier one.
  Values element(const Right& steps_ago) const {
    Values indices = nest_.definition.axes;
    Value& along = indices[recurrence_.axis];
    along = along - steps_ago;
    if (recurrence_.is_backward) along = stage_.shape[recurrence_.axis] - 1 - along;
    return indices;
  }

  Values next(const Values& state) const { return reducer_.combine(state, nest_.definition.values); }
  Block store(const Values& state) const { return store_tuple(layouts_, element(0), state); }

  /// The state before this step. A first step loads its own element and ignores it, which spares the load a mask.
  Values resumed() const {
    Value is_first = always();
    for (std::size_t i = 0; i < first_tiled_; ++i)
      if (carries(i)) is_first = both(is_first, le(loop(i).variable, 0));
    Values state = reducer_.identity;
    if (is_true(is_first)) return state;
    const Values before = load_tuple(layouts_, element(choose(is_first, index(0), index(1))));
    for (std::size_t slot = 0; slot < state.size(); ++slot) {
      if (has_effects(state[slot])) state[slot] = under_guard(state[slot], is_first);
      state[slot] = choose(is_first, state[slot], before[slot]);
    }
    return state;
  }

  Layouts registers(const char* suffix, const Values& extents, Block& block) const {
    Layouts layouts;
    for (const Type type : stage_.types) {
      layouts.push_back(Layout::dense(temporary_buffer(stage_.name + suffix, type, BufferRole::accumulator), extents));
      block.push_back(allocation(layouts.back().buffer, extents, facts_));
    }
    return layouts;
  }

  Block start_tile(const Block& loops) {
    Values extents;
    for (std::size_t i = first_tiled_; i < count(); ++i) {
      if (carries(i)) continue;
      in_tile_.push_back(loop(i).variable);
      extents.push_back(index(loop(i).width));
    }
    Block block;
    tile_ = registers(".state", extents, block);
    append(block, with_fresh_loops(at_first_step(loops, first_tiled_)));
    return block;
  }

  /// Loads the tile: `block` with only the first iteration of each loop that carries the state.
  Block at_first_step(Block block, std::size_t depth) const {
    if (depth == count()) return store_tuple(tile_, in_tile_, resumed());
    Loop& outermost = *block.front().as<Loop>();
    Block& inside = inside_of(outermost);
    inside = at_first_step(std::move(inside), depth + 1);
    if (!carries(depth)) return block;
    transform_values(outermost.body, Substitution(outermost.variable, index(0)));
    return block_of(If{lt(index(0), outermost.end), std::move(outermost.body), {}});
  }

  Block step_in_tile() const {
    Block block = store_tuple(tile_, in_tile_, next(load_tuple(tile_, in_tile_)));
    append(block, store(load_tuple(tile_, in_tile_)));
    return block;
  }

  /// The lanes are consecutive steps. They combine with the lane 1 before, then 2, 4 and so on, and only at last with
  /// the state, so one vector waits for the one before for a single operation.
  Block step_by_lanes(const Loop& lanes) const {
    const Values lane{lanes.variable};
    const int width = static_cast<int>(lanes.width);
    Block block;
    const Layouts own = registers(".lanes", {index(width)}, block),
                  earlier = registers(".earlier", {index(width)}, block);
    const auto for_each_lane = [&](Block body) {
      Loop copy = lanes;
      inside_of(copy) = std::move(body);
      return block_of(std::move(copy));
    };
    for (const Layout& layout : own)
      block.push_back(Store{layout.buffer, whole(layout, width), zero(all_lanes(layout, width).type())});
    append(block, for_each_lane(store_tuple(own, lane, nest_.definition.values)));
    for (int distance = 1; distance < width; distance *= 2) {
      for (std::size_t slot = 0; slot < own.size(); ++slot)
        block.push_back(shifted(own[slot], earlier[slot], width, distance));
      const Values kept = load_tuple(own, lane);
      Values sums = reducer_.combine(load_tuple(earlier, lane), kept);
      for (std::size_t slot = 0; slot < sums.size(); ++slot)
        sums[slot] = choose(lt(lanes.variable, distance), kept[slot], sums[slot]);
      append(block, with_fresh_loops(for_each_lane(store_tuple(own, lane, sums))));
    }
    const Values state = load_tuple(tile_, in_tile_);
    append(block, with_fresh_loops(for_each_lane(store(reducer_.combine(state, load_tuple(own, lane))))));
    Values total;
    for (const Layout& layout : own) total.push_back(last_lane(layout, lanes));
    append(block, store_tuple(tile_, in_tile_, reducer_.combine(state, total)));
    return block_of(If{lt(index(0), lanes.end), std::move(block), {}});
  }

  static Value whole(const Layout& layout, int width) {
    return ramp(index(0), index(1), std::int64_t{width} * layout.buffer->components);
  }

  static Value all_lanes(const Layout& layout, int width) { return load(layout.buffer, whole(layout, width)); }

  /// Each lane of `to` becomes the lane of `from` that is `distance` before it, or else the first.
  static Store shifted(const Layout& from, const Layout& to, int width, int distance) {
    List<int> sources;
    for (int lane = 0; lane < width; ++lane)
      append(sources,
             consecutive_lanes(std::max(lane - distance, 0) * from.buffer->components, from.buffer->components));
    return {to.buffer, whole(to, width), shuffle({all_lanes(from, width)}, std::move(sources))};
  }

  /// The element of the last lane that runs. Indexing it would keep the buffer out of registers.
  static Value last_lane(const Layout& layout, const Loop& lanes) {
    const Value all = all_lanes(layout, static_cast<int>(lanes.width));
    const int components = layout.buffer->components;
    Value last;
    for (int lane = 0; lane < lanes.width; ++lane) {
      const Value one = shuffle({all}, consecutive_lanes(lane * components, components));
      last = last ? choose(lt(index(lane), lanes.end), one, last) : one;
    }
    return last;
  }

  const PlannedNest& nest_;
  const Reducer& reducer_;
  const Recurrence& recurrence_;
  const Stage& stage_;
  const Layouts& layouts_;
  Facts& facts_;
  /// The outermost loop that carries the state and has no serial or parallel line loop inside, or `count()`.
  std::size_t first_tiled_ = count();
  Layouts tile_;
  Values in_tile_;
};

} // namespace weft::detail
