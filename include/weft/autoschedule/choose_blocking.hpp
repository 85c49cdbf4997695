// Chooses the numbers of a contraction's schedule on a CPU: which way its vectors run, which sides are worth packing,
// and blocks that fit the caches and suit the threads.
#pragma once

#include "weft/autoschedule/choose_tile.hpp"
#include "weft/autoschedule/contraction.hpp"
#include "weft/autoschedule/default_plan.hpp"
#include "weft/lower/advisor.hpp"
#include "weft/lower/plan_loops.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

class BlockingChooser {
public:
  /// `lengths` are those of the loops of `step`.
  BlockingChooser(const Pipeline& pipeline, const Step& step, const Lengths& lengths, const Contraction& contraction,
                  const Machine& machine, Math math)
      : pipeline_(pipeline), step_(step), machine_(machine), domain_(step.domain()), rank_(step.stage->shape.size()),
        rows_(contraction.rows), columns_(contraction.columns), batch_(contraction.batch),
        folded_(contraction.folded[0]), bytes_(folded_.type().bytes()),
        lanes_(std::max<std::int64_t>(machine.vector_bytes / bytes_, 1)),
        may_reorder_(may_reorder(*step.definition.reduction, math)) {
    made_.lengths = made_.block = lengths;
  }

  /// Null where loops that treat each element alone do as well.
  Optional<Blocking> choose() {
    choose_depth();
    if (!is_suitable()) return {};
    choose_tile();
    order_reduction();
    choose_packs();
    cut_depth();
    cut_columns();
    cut_rows();
    share_among_threads();
    return made_;
  }

private:
  using Side = Contraction::Side;

  /// A loop with fewer iterations is not worth having innermost.
  static constexpr std::int64_t shortest_loop = 8;

  std::int64_t length(std::size_t axis) const { return made_.lengths[axis]; }
  std::int64_t points() const { return volume_of(made_.lengths, rank_, domain_.size()); }

  std::int64_t volume(const Side& side) const {
    Lengths lengths;
    for (const std::size_t axis : side.axes) lengths.push_back(length(axis));
    return volume_of(lengths, 0, lengths.size());
  }

  bool is_dense(const Side& side, std::size_t axis) const {
    return is_dense_along(bundle(side.operands), domain_[axis].variable);
  }

  /// Whether using the side takes only loads.
  static bool is_plain(const Side& side) {
    return all_of(side.operands, [](const Value& operand) { return operand.is(Kind::read); });
  }

  /// Whether it does so at least away from a boundary.
  static bool is_padded(const Side& side) {
    return all_of(side.operands, [](const Value& operand) {
      return operand.is(Kind::select) && !reads_memory(operand[0]) && operand[1].is(Kind::read) &&
             !reads_memory(operand[2]);
    });
  }

  /// Whether `axis` slides a window: some index adds it to an axis of the result.
  bool is_window(std::size_t axis) const {
    const auto slides = [&](const Value& position) {
      return depends_on(position, domain_[axis].variable) && depends_on_any(position, step_.definition.axes);
    };
    return any_of(collect(bundle({bundle(rows_.operands), bundle(columns_.operands)}), Feature::read, Kind::read),
                  [&](const Value& access) { return any_of(indices_of(access), slides); });
  }

  /// The length of an axis of the reduction, with a guess where only the call knows.
  std::int64_t likely_length(std::size_t axis) const {
    constexpr std::int64_t window = 3, other = 1024;
    return length(axis) != unknown_length ? length(axis) : is_window(axis) ? window : other;
  }

  /// The likely points of the reduction for each one of its depth.
  std::int64_t points_across_depth() const {
    Lengths lengths;
    for (std::size_t axis = rank_; axis < domain_.size(); ++axis)
      lengths.push_back(axis == made_.depth ? 1 : likely_length(axis));
    return volume_of(lengths, 0, lengths.size());
  }

  std::int64_t knob(const char* name, std::int64_t preferred, const Lengths& others) const {
    return detail::knob(pipeline_, step_.stage, name, preferred, others);
  }

  bool decide(const char* name, bool preferred) const { return knob(name, preferred ? 1 : 0, {0, 1}) != 0; }

  std::int64_t scale(const char* name, std::int64_t usual) const {
    const Lengths others{usual / 4, usual / 2, usual * 2 / 3, usual * 4 / 3, usual * 2, usual * 4};
    return std::max<std::int64_t>(knob(name, usual, others), 1);
  }

  /// The first long axis of the reduction, or its very first if the order must stay.
  void choose_depth() {
    made_.depth = rank_;
    for (std::size_t axis = rank_; may_reorder_ && axis < domain_.size(); ++axis)
      if (likely_length(made_.depth) < shortest_loop && likely_length(axis) > likely_length(made_.depth))
        made_.depth = axis;
  }

  bool is_suitable() const {
    constexpr std::int64_t fewest_dot_products = 16;
    const Values& values = step_.definition.values;
    if (values.size() > 2 || values.back().type().bytes() != bytes_ || most_components(step_.definition) > 1 ||
        points() < shortest_loop || columns_.operands.empty())
      return false;
    // Vectors along an axis that both sides have need no tile.
    if (length(rank_ - 1) > 1 && contains(batch_, rank_ - 1)) return false;
    if (!rows_.axes.empty()) return true;
    // With no rows, filters and the statistics of a row look the same. Only a matrix times a vector is wanted.
    for (std::size_t axis = rank_; axis < domain_.size(); ++axis)
      if (is_window(axis)) return false;
    return folded_.is(Kind::mul) && contains(folded_->operands, columns_.operands[0]) &&
           volume(columns_) >= fewest_dot_products &&
           (is_dense(columns_, columns_.axes.back()) || suits_dot_products(columns_));
  }

  bool suits_dot_products(const Side& side) const {
    return may_reorder_ && likely_length(made_.depth) >= shortest_loop * lanes_ && is_dense(side, made_.depth);
  }

  /// Whether a few rows meet a side that is large, and can be read where it is.
  bool suits_streaming() const {
    return volume(rows_) <= few_rows && domain_.size() == rank_ + 1 && is_plain(columns_) &&
           is_dense(columns_, made_.column) && Wide{volume(columns_)} * points() > machine_.first_cache_bytes / bytes_;
  }

  /// Few columns would not fill a vector, and a side that meets few elements of the other is not worth transposing.
  void choose_tile() {
    const std::int64_t columns = length(columns_.axes.back());
    const bool is_narrow = 2 * columns <= lanes_ && !rows_.axes.empty() && length(rows_.axes.back()) > columns;
    if (is_narrow && (suits_dot_products(rows_) || is_dense(rows_, rows_.axes.back()))) std::swap(rows_, columns_);
    made_.column = columns_.axes.back();
    made_.row = rows_.axes.empty() ? made_.column : rows_.axes.back();
    erase(made_.outer_rows = rows_.axes, made_.row);
    erase(made_.outer_columns = columns_.axes, made_.column);

    const TileChooser tiles(step_.definition, made_.has_rows() ? length(made_.row) : 1, length(made_.column), lanes_,
                            machine_);
    RegisterTile& tile = made_.tile;
    if (suits_dot_products(columns_) && decide("dot_products", volume(rows_) <= few_rows)) {
      tile = tiles.of_dot_products();
      tile.columns = knob("tile_columns", tile.columns, {1, 2, 3, 4, 6});
      return;
    }
    tile = suits_streaming() ? tiles.for_streaming() : tiles.fastest();
    const std::int64_t vectors = knob("tile_vectors", tile.columns / lanes_, {1, 2, 3, 4});
    if (vectors * lanes_ != tile.columns) tile = {tiles.most_rows(vectors), vectors * lanes_};
    tile.rows = knob("tile_rows", tile.rows, {std::max<std::int64_t>(tile.rows - 1, 1), tiles.most_rows(vectors)});
  }

  /// As it is written, unless the depth would make a better innermost loop.
  void order_reduction() {
    for (std::size_t axis = rank_; axis < domain_.size(); ++axis) made_.reduction.push_back(axis);
    const bool is_better = likely_length(made_.reduction.back()) < shortest_loop && is_dense(rows_, made_.depth);
    if (!may_reorder_ || (made_.tile.depth_lanes == 0 && !is_better)) return;
    erase(made_.reduction, made_.depth);
    made_.reduction.push_back(made_.depth);
  }

  /// For each operand, the tensor that it reads along the most axes.
  static Stages sources_of(const Side& side) {
    Stages sources;
    for (const Value& operand : side.operands) {
      Value widest;
      for (const Value& access : collect(operand, Feature::read, Kind::read))
        if (!widest || variables_in(access).size() > variables_in(widest).size()) widest = access;
      if (!contains(sources, stage_of(widest))) sources.push_back(stage_of(widest));
    }
    return sources;
  }

  void choose_packs() {
    for (const Value& operand : columns_.operands) made_.column_bytes += points() * operand.type().bytes();
    const Wide all_columns = Wide{made_.column_bytes} * volume(columns_);
    const bool is_as_good_as_packed = is_plain(columns_) && all_columns <= machine_.first_cache_bytes / 2 &&
                                      length(made_.column) % made_.tile.columns == 0;
    const bool may_stay = suits_streaming() || (is_dense(columns_, made_.column) &&
                                                (volume(rows_) <= made_.tile.rows || is_as_good_as_packed));
    if (made_.tile.depth_lanes == 0 && decide("pack_columns", !may_stay))
      made_.packed_for_columns = sources_of(columns_);
    made_.streams = made_.packed_for_columns.empty() && all_columns > machine_.first_cache_bytes;

    // Tiles at a boundary test each element that they read in place.
    constexpr std::int64_t tiles_per_boundary = 8;
    const bool is_mostly_plain = is_padded(rows_) && length(made_.row) != unknown_length &&
                                 length(made_.row) >= tiles_per_boundary * made_.tile.rows;
    const bool rows_may_stay = is_dense(rows_, made_.reduction.back()) && (is_plain(rows_) || is_mostly_plain);
    const bool is_far = Wide{volume(rows_)} * points() * bytes_ > machine_.second_cache_bytes / 4;
    if (decide("pack_rows", !rows_may_stay)) made_.packed_for_rows = sources_of(rows_);
    else if (decide("prefetch_rows", is_far && made_.outer_rows.empty() && made_.reduction.size() == 1))
      made_.prefetched = sources_of(rows_);
  }

  bool streams_rows_of_columns() const { return made_.streams && made_.tile.depth_lanes == 0; }

  void cut_depth() {
    // With few rows the time goes in packing, which likes long runs of memory; with many, in resuming the tiles.
    constexpr std::int64_t many_rows = 256, shallow = 256, deep = 384, of_dot_products = 8192;
    // Rows that are read in place may all fall in one set of the first-level cache, and with them the accumulators.
    constexpr std::int64_t streamed = 7;
    const bool is_tall = volume(rows_) >= many_rows && volume(rows_) != unknown_length;
    const std::int64_t deepest = made_.tile.depth_lanes > 0 ? of_dot_products
                                 : made_.streams            ? streamed
                                 : is_tall                  ? deep
                                                            : shallow;
    const bool fits_whole = points() <= (is_tall ? 3 * deepest : 3 * deepest / 2);
    const std::int64_t whole = length(made_.depth), most = deepest / points_across_depth();
    const std::int64_t unit = most >= lanes_ && !streams_rows_of_columns() ? lanes_ : 1;
    const std::int64_t usual = fits_whole ? whole : even_block(whole, most, unit);
    made_.block[made_.depth] = std::min(scale("block_depth", usual), whole);
  }

  /// Gives each axis of a side, from the last outwards, what is left of `count`.
  void cut_side(const Side& side, std::int64_t count, std::int64_t unit) {
    constexpr std::int64_t likely_row = 64;
    for (std::size_t i = side.axes.size(); i-- > 0; unit = 1) {
      const std::size_t axis = side.axes[i];
      const std::int64_t most = i > 0 && length(axis) == unknown_length ? std::min(count, likely_row) : count;
      made_.block[axis] = even_block(length(axis), most + unit / 2, unit);
      count = std::max<std::int64_t>(count / made_.block[axis], 1);
    }
  }

  /// What stays in a cache is the packed side, or for one that streams the accumulators.
  void cut_columns() {
    constexpr std::int64_t widest = 384, packs_per_row_pack = 4;
    const std::int64_t packed = machine_.second_cache_bytes * 9 / 16 / made_.block[made_.depth] / points_across_depth();
    const std::int64_t streamed = volume(rows_) <= made_.tile.rows ? machine_.first_cache_bytes / 2 / made_.tile.rows
                                                                   : machine_.second_cache_bytes / 2 / few_rows;
    const std::int64_t usual = streams_rows_of_columns() ? streamed / bytes_ : std::min(packed / bytes_, widest);
    cut_side(columns_, scale("block_columns", usual), made_.tile.columns);
    made_.packed_columns = made_.block[made_.column];
    if (made_.packed_for_rows.empty()) return;
    const std::int64_t columns = scale("packs_per_row_pack", packs_per_row_pack) * made_.packed_columns;
    made_.block[made_.column] = even_block(length(made_.column), columns, made_.packed_columns);
  }

  void cut_rows() {
    constexpr std::int64_t in_place = 1024, packed = 256;
    cut_side(rows_, scale("block_rows", made_.packed_for_rows.empty() ? in_place : packed), made_.tile.rows);
    for (const std::size_t axis : batch_) made_.block[axis] = 1;
  }

  bool has_equal_shares() const {
    constexpr std::int64_t plenty = 6;
    return !made_.is_shared || made_.tasks() % machine_.threads == 0 || made_.tasks() >= plenty * machine_.threads;
  }

  /// Cuts `axis` in one more block at a time, but leaves each at least `least`.
  void refine(std::size_t axis, std::int64_t unit, std::int64_t least) {
    for (std::int64_t& block = made_.block[axis]; length(axis) != unknown_length && !has_equal_shares();) {
      const std::int64_t next = block_for_count(length(axis), (length(axis) - 1) / block + 2, unit);
      if (block - unit < least || next < least) return;
      block = std::min(block - unit, next);
    }
  }

  /// Each block of rows packs the columns anew, and each block of columns reads the rows anew, which costs less.
  void share_among_threads() {
    constexpr std::int64_t most_parts = 4, fewest_tiles = 2;
    const std::int64_t threads = machine_.threads;
    made_.is_shared = machine_.threaded && volume_of(made_.lengths, 0, domain_.size()) >= task_operations;
    if (length(made_.column) == unknown_length && made_.packed_columns > made_.tile.columns && !has_equal_shares())
      made_.column_parts = knob("column_parts", std::min(threads, most_parts), {1, threads, 2 * threads, 4 * threads});
    for (const std::size_t axis : made_.outer_columns) refine(axis, 1, 1);
    refine(made_.column, made_.tile.columns, fewest_tiles * made_.tile.columns);
    for (const std::size_t axis : made_.outer_rows) refine(axis, 1, 1);
    if (made_.has_rows()) refine(made_.row, made_.tile.rows, fewest_tiles * made_.tile.rows);
    made_.packed_columns = even_block(made_.block[made_.column], made_.packed_columns, made_.tile.columns);
  }

  const Pipeline& pipeline_;
  const Step& step_;
  const Machine& machine_;
  List<Span> domain_;
  std::size_t rank_;
  Side rows_, columns_;
  List<std::size_t> batch_;
  Value folded_;
  /// Of an accumulator.
  std::int64_t bytes_;
  std::int64_t lanes_;
  bool may_reorder_;
  Blocking made_;
};

/// The blocking of `step`, if it is a contraction that gains from one. An axis that divides into groups, as the outputs
/// of a grouped convolution do, gets a block for each, inside which the other side does not vary with it.
inline Optional<Blocking> choose_blocking(const Pipeline& pipeline, const Step& step, const Machine& machine, Math math,
                                          Facts& facts) {
  constexpr Wide smallest_group = 4;
  const Optional<Contraction> whole = find_contraction(step, facts);
  if (!whole) return {};
  const Lengths lengths = lengths_of(step);
  for (const std::size_t axis : whole->rows.axes.empty() ? whole->batch : List<std::size_t>()) {
    Value group;
    walk(bundle(whole->folded), [&](const Value& node) {
      if (node.is(Kind::floor_div) && node[0] == step.definition.axes[axis] && as_integer(node[1]) >= smallest_group)
        group = node;
      return !group;
    });
    if (!group) continue;
    Step first{step.stage, step.definition};
    first.definition.values = transformed(whole->folded, Substitution(group, index(0)));
    Lengths inside = lengths;
    inside[axis] = length_of(group[1]);
    const Optional<Contraction> found = find_contraction(first, facts);
    if (!found || found->rows.axes.empty()) continue;
    Optional<Blocking> blocking = BlockingChooser(pipeline, first, inside, *found, machine, math).choose();
    if (!blocking) continue;
    blocking->block[axis] = inside[axis];
    blocking->lengths = lengths;
    return blocking;
  }
  return BlockingChooser(pipeline, step, lengths, *whole, machine, math).choose();
}

} // namespace weft::detail
