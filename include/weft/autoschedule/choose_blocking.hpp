// Chooses the numbers of a contraction's schedule on a CPU: a tile of accumulators that fills the registers, blocks
// that fit the caches and suit the threads, and which sides are worth packing.
#pragma once

#include "weft/autoschedule/access_patterns.hpp"
#include "weft/autoschedule/contraction.hpp"
#include "weft/autoschedule/default_plan.hpp"
#include "weft/autoschedule/grains.hpp"
#include "weft/lower/advisor.hpp"
#include "weft/lower/plan_loops.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

/// A block of the columns' side stays in the second-level cache, while the rows pass over it a tile at a time.
struct Blocking {
  /// Positions in the stage's domain. With no rows, `row` is `column`.
  std::size_t row = 0, column = 0, depth = 0;
  /// The spatial axes, other than `row`, along which the columns' side stays the same.
  List<std::size_t> outer_rows;
  std::int64_t tile_rows = 1, tile_columns = 1;
  /// If not 0, vectors of this many lanes run along the depth, and not along the columns.
  std::int64_t depth_lanes = 0;
  /// For each axis of the domain, the most iterations: in all, and in one block.
  Lengths lengths, block;
  /// Threads share out this many equal parts of the columns, each of which then goes by in blocks; or if 1, the blocks.
  std::int64_t column_parts = 1;
  /// The columns that are packed at a time, of those in a block.
  std::int64_t packed_columns = 1;
  /// What to pack of each side, if anything.
  Stages packed_for_rows, packed_for_columns;
  /// What of the rows' side is read in place, from further away than the second-level cache.
  Stages prefetched;
  /// The bytes of one column of that side, over the whole depth.
  std::int64_t column_bytes = 0;
  /// Whether the columns' side is read in place, and is so large that it should go by just once, with the rows inside.
  bool streams = false;
  bool reorders = false;
  bool is_shared = false;

  bool has_rows() const { return row != column; }
  bool is_cut(std::size_t axis) const { return block[axis] < lengths[axis]; }

  /// The fewest tasks that threads will find.
  std::int64_t tasks(std::size_t rank) const {
    Lengths counts{column_parts};
    for (std::size_t axis = 0; axis < rank; ++axis)
      if (lengths[axis] != unknown_length) counts.push_back((lengths[axis] - 1) / block[axis] + 1);
    return volume_of(counts, 0, counts.size());
  }
};

inline std::int64_t rounded_up(std::int64_t count, std::int64_t unit) { return (count + unit - 1) / unit * unit; }

/// The size, a multiple of `unit`, of the fewest equal blocks of about `most` that cover `length`.
inline std::int64_t even_block(std::int64_t length, std::int64_t most, std::int64_t unit) {
  most = std::max(most / unit, std::int64_t{1}) * unit;
  if (length == unknown_length) return most;
  const std::int64_t count = (length - 1) / (most + most / 8) + 1;
  return rounded_up((length - 1) / count + 1, unit);
}

class BlockingChooser {
public:
  BlockingChooser(const Pipeline& pipeline, const Step& step, const Contraction& contraction, const Machine& machine,
                  Math math)
      : pipeline_(pipeline), step_(step), machine_(machine), domain_(step.domain()), rank_(step.stage->shape.size()),
        rows_(contraction.rows), columns_(contraction.columns), batch_(contraction.batch),
        bytes_(contraction.folded[0].type().bytes()), lanes_(std::max<std::int64_t>(machine.vector_bytes / bytes_, 1)) {
    made_.lengths = lengths_of(step);
    made_.block = made_.lengths;
    made_.reorders = may_reorder(*step.definition.reduction, math);
  }

  /// Null where loops that treat each element alone do as well.
  Optional<Blocking> choose() {
    choose_depth();
    if (!is_suitable()) return {};
    choose_direction();
    made_.column = columns_.axes.back();
    made_.row = rows_.axes.empty() ? made_.column : rows_.axes.back();
    made_.outer_rows = rows_.axes;
    erase(made_.outer_rows, made_.row);
    if (made_.depth_lanes > 0) choose_tile_of_dot_products();
    else choose_tile();
    choose_packs();
    choose_blocks();
    share_among_threads();
    return made_;
  }

private:
  using Side = Contraction::Side;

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

  /// Whether using an operand takes only a load, at least away from a boundary.
  static bool is_plain(const Side& side) {
    return all_of(side.operands, [](const Value& operand) {
      const bool is_padded = operand.is(Kind::select) && !reads_memory(operand[0]) && !reads_memory(operand[2]);
      return (is_padded ? operand[1] : operand).is(Kind::read);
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

  std::int64_t knob(const char* name, std::int64_t preferred, const Lengths& others) const {
    return detail::knob(pipeline_, step_.stage, name, preferred, others);
  }

  std::int64_t scalable(const char* name, std::int64_t usual) const {
    return std::max<std::int64_t>(knob(name, usual, {usual / 4, usual / 2, usual * 3 / 4, usual * 2, usual * 4}), 1);
  }

  /// The longest axis of the reduction, or its first if the order must stay.
  void choose_depth() {
    made_.depth = rank_;
    for (std::size_t axis = rank_; made_.reorders && axis < domain_.size(); ++axis)
      if (likely_length(axis) >= likely_length(made_.depth)) made_.depth = axis;
  }

  bool is_suitable() const {
    constexpr std::int64_t shortest = 8, fewest_dot_products = 16;
    const auto is_number = [&](const Value& value) {
      return !value.type().is_vector() && value.type().bytes() == bytes_;
    };
    if (step_.definition.values.size() > 2 || !all_of(step_.definition.values, is_number) || points() < shortest ||
        most_components(step_.definition) > 1 || columns_.operands.empty())
      return false;
    // Vectors along an axis that both sides have need no tile.
    if (length(rank_ - 1) > 1 && contains(batch_, rank_ - 1)) return false;
    if (!rows_.axes.empty()) return true;
    for (std::size_t axis = rank_; axis < domain_.size(); ++axis)
      if (is_window(axis)) return false;
    return volume(columns_) >= fewest_dot_products && is_plain(columns_) &&
           (is_dense(columns_, columns_.axes.back()) || (is_dense(columns_, made_.depth) && made_.reorders));
  }

  /// A side that meets few elements of the other is not worth transposing, and few columns would not fill a vector.
  void choose_direction() {
    constexpr std::int64_t few = 16, shortest = 8;
    const bool may_run_along_depth = made_.reorders && likely_length(made_.depth) >= shortest * lanes_;
    const auto suits_dot_products = [&](const Side& side) {
      return may_run_along_depth && is_dense(side, made_.depth) && is_plain(side);
    };
    const std::int64_t columns = length(columns_.axes.back());
    const bool is_narrow = 2 * columns <= lanes_ && !rows_.axes.empty() && length(rows_.axes.back()) > columns;
    if (is_narrow && (suits_dot_products(rows_) || is_dense(rows_, rows_.axes.back()))) std::swap(rows_, columns_);
    if (suits_dot_products(columns_) && knob("dot_products", volume(rows_) <= few ? 1 : 0, {0, 1}) != 0)
      made_.depth_lanes = lanes_;
  }

  std::int64_t registers_for(std::int64_t rows, std::int64_t vectors) const {
    const auto slots = static_cast<std::int64_t>(step_.definition.values.size());
    const Value& folded = step_.definition.values[0];
    const bool is_one_instruction = machine_.fused_multiply_add && folded.is(Kind::mul) && folded.type().is_float();
    constexpr std::int64_t spare = 1; // LLVM loads a row early, and spills an accumulator if it has to
    return (rows * vectors + (rows > 1 ? vectors : 0) + 1) * slots + (is_one_instruction ? spare : spare + 1);
  }

  /// The cycles for one point of the depth, in all the tiles, on a core that starts two vector operations and two loads
  /// in each, and whose accumulators are ready again after four.
  double cycles_with(std::int64_t rows, std::int64_t vectors) const {
    const auto known_or = [](std::int64_t known, std::int64_t guess) {
      return known == unknown_length ? guess : known;
    };
    const std::int64_t all_rows = made_.has_rows() ? known_or(length(made_.row), 840) : 1;
    const std::int64_t tiles = (known_or(length(made_.column), 16 * lanes_) - 1) / (vectors * lanes_) + 1;
    const auto cycles = [&](std::int64_t own) {
      constexpr double latency = 4, load = 0.55, contention = 0.02, second_cache = 0.03;
      const auto loads = static_cast<double>(own + vectors);
      const double busy = std::max({static_cast<double>(own * vectors) / 2, loads * load, latency});
      return own == 0 ? 0 : busy + loads * contention + static_cast<double>(vectors) * second_cache;
    };
    const std::int64_t whole_tiles = all_rows / rows;
    return static_cast<double>(tiles) * (static_cast<double>(whole_tiles) * cycles(rows) + cycles(all_rows % rows));
  }

  void choose_tile() {
    // Rows a power of two apart share one set of the first-level cache, and each needs a pointer.
    constexpr std::int64_t most_rows = 6, most_rows_of_one_vector = 8, most_vectors = 8;
    std::int64_t best_rows = 1, best_vectors = 1;
    const auto rows_for = [&](std::int64_t vectors) {
      std::int64_t rows =
          made_.has_rows() ? std::min(vectors > 1 ? most_rows : most_rows_of_one_vector, length(made_.row)) : 1;
      while (rows > 1 && registers_for(rows, vectors) > machine_.vector_registers) --rows;
      return rows;
    };
    for (std::int64_t vectors = 1; vectors <= most_vectors && registers_for(1, vectors) <= machine_.vector_registers;
         ++vectors)
      for (std::int64_t rows = rows_for(vectors); rows > 0 && vectors * lanes_ <= limits::lanes; --rows)
        if (cycles_with(rows, vectors) < cycles_with(best_rows, best_vectors)) {
          best_rows = rows;
          best_vectors = vectors;
        }
    const std::int64_t vectors = knob("tile_vectors", best_vectors, {1, 2, 3, 4});
    const std::int64_t rows = vectors == best_vectors ? best_rows : rows_for(vectors);
    made_.tile_rows =
        made_.has_rows() ? knob("tile_rows", rows, {std::max<std::int64_t>(rows - 1, 1), rows_for(vectors)}) : 1;
    made_.tile_columns = vectors * lanes_;
  }

  void choose_tile_of_dot_products() {
    constexpr std::int64_t most_rows = 4, most_columns = 4;
    made_.tile_rows = made_.has_rows() ? even_block(length(made_.row), most_rows, 1) : 1;
    std::int64_t columns = most_columns;
    while (columns > 1 && registers_for(made_.tile_rows, columns) > machine_.vector_registers) --columns;
    made_.tile_columns = knob("tile_columns", columns, {1, 2, 3, 4, 6});
  }

  /// The first tensor that each operand reads along the reduction.
  Stages sources_of(const Side& side) const {
    Stages sources;
    for (const Value& operand : side.operands) {
      const Values reads = collect(operand, Feature::read, Kind::read);
      const Value* widest = reads.begin();
      for (const Value& access : reads)
        if (variables_in(access).size() > variables_in(*widest).size()) widest = &access;
      if (!contains(sources, stage_of(*widest))) sources.push_back(stage_of(*widest));
    }
    return sources;
  }

  void choose_packs() {
    const std::int64_t columns = length(made_.column);
    for (const Value& operand : columns_.operands) made_.column_bytes += points() * operand.type().bytes();
    const bool is_along_depth = made_.depth_lanes > 0;
    const bool is_small = Wide{made_.column_bytes} * columns <= machine_.first_cache_bytes / 2;
    const bool is_used_once = volume(rows_) <= made_.tile_rows;
    const bool has_no_edge = columns % made_.tile_columns == 0 && columns_.operands[0].is(Kind::read);
    const bool gains =
        !is_dense(columns_, made_.column) || !(is_used_once || (is_plain(columns_) && is_small && has_no_edge));
    if (!is_along_depth && knob("pack_columns", gains ? 1 : 0, {0, 1}) != 0)
      made_.packed_for_columns = sources_of(columns_);

    bool follows_rows = is_dense(rows_, made_.depth);
    for (std::size_t axis = rank_; axis < domain_.size() && !is_along_depth; ++axis)
      follows_rows = follows_rows || is_dense(rows_, axis);
    if (knob("pack_rows", follows_rows && is_plain(rows_) ? 0 : 1, {0, 1}) != 0)
      made_.packed_for_rows = sources_of(rows_);
    const bool is_far =
        Wide{volume(rows_)} * points() * bytes_ > machine_.second_cache_bytes / 4 && rows_.axes.size() == 1;
    if (made_.packed_for_rows.empty() && knob("prefetch_rows", is_far ? 1 : 0, {0, 1}) != 0)
      made_.prefetched = sources_of(rows_);
  }

  void choose_blocks() {
    // With few rows the time goes in packing, which likes long runs of memory; with many, in resuming the tiles.
    constexpr std::int64_t many_rows = 256, streamed_rows = 16;
    const bool is_tall = volume(rows_) >= many_rows && volume(rows_) != unknown_length;
    const std::int64_t deepest_packed = is_tall || !is_dense(columns_, made_.column) ? 384 : 192;
    made_.streams = made_.packed_for_columns.empty() &&
                    Wide{made_.column_bytes} * length(made_.column) > machine_.first_cache_bytes;
    const bool streams = made_.streams && made_.depth_lanes == 0;
    std::int64_t others = 1; // the points of the reduction for each one of its depth
    for (std::size_t axis = rank_; axis < domain_.size(); ++axis)
      if (axis != made_.depth)
        others = std::min(others * std::min(likely_length(axis), deepest_packed), deepest_packed);

    // A side that is read in place goes by a few rows at a time, each of which the hardware then sees as a stream.
    const std::int64_t deepest = streams ? streamed_rows : made_.depth_lanes > 0 ? 32 * deepest_packed : deepest_packed;
    const bool fits_whole = !streams && points() <= (is_tall ? 3 * deepest : 3 * deepest / 2);
    const std::int64_t depth =
        scalable("block_depth", fits_whole ? length(made_.depth)
                                           : even_block(length(made_.depth), deepest / others,
                                                        std::max(made_.depth_lanes, std::int64_t{1})));
    made_.block[made_.depth] = std::min(depth, length(made_.depth));

    const std::int64_t room = streams ? machine_.first_cache_bytes / 2 / std::min(volume(rows_), 4 * made_.tile_rows)
                                      : machine_.second_cache_bytes * 9 / 16 / (depth * others);
    constexpr std::int64_t widest = 384, blocks_per_row_pack = 4;
    const std::int64_t columns = scalable("block_columns", streams ? room / bytes_ : std::min(room / bytes_, widest));
    made_.packed_columns = even_block(length(made_.column), columns, made_.tile_columns);
    // Packed rows serve several blocks of columns.
    const std::int64_t blocks =
        made_.packed_for_rows.empty() ? 1 : scalable("blocks_per_row_pack", blocks_per_row_pack);
    made_.block[made_.column] = even_block(length(made_.column), blocks * made_.packed_columns, made_.packed_columns);

    for (std::size_t axis = 0; axis < rank_; ++axis)
      if (axis != made_.column) made_.block[axis] = 1;
    constexpr std::int64_t rows_per_pack = 1024, packed_rows = 256, unknown_inner_rows = 64;
    std::int64_t rows = scalable("block_rows", made_.packed_for_rows.empty() ? rows_per_pack : packed_rows);
    for (std::size_t i = rows_.axes.size(); i-- > 0;) {
      const std::size_t axis = rows_.axes[i];
      const std::int64_t most = i > 0 && length(axis) == unknown_length ? std::min(rows, unknown_inner_rows) : rows;
      const std::int64_t unit = axis == made_.row ? made_.tile_rows : 1;
      made_.block[axis] = even_block(length(axis), most + unit - 1, unit);
      rows = std::max<std::int64_t>(rows / made_.block[axis], 1);
    }
  }

  /// Blocks shrink until the threads have equal shares.
  void share_among_threads() {
    made_.is_shared = machine_.threaded && volume_of(made_.lengths, 0, domain_.size()) >= task_operations;
    const auto is_even = [&] {
      constexpr std::int64_t plenty = 6;
      const std::int64_t tasks = made_.tasks(rank_);
      return !made_.is_shared || tasks % machine_.threads == 0 || tasks >= plenty * machine_.threads;
    };
    if (length(made_.column) == unknown_length && made_.packed_columns > made_.tile_columns && !is_even()) {
      constexpr std::int64_t most_parts = 4; // narrower ones would read the rows too often
      made_.column_parts = knob("column_parts", std::min(machine_.threads, most_parts),
                                {1, machine_.threads, 2 * machine_.threads, 4 * machine_.threads});
    }
    // Each block of rows packs the columns anew, and each block of columns reads the rows anew, which costs less.
    constexpr std::int64_t fewest_tiles = 2;
    for (const auto& [axis, unit] : {std::pair{made_.column, made_.tile_columns}, {made_.row, made_.tile_rows}})
      for (std::int64_t& block = made_.block[axis];
           length(axis) != unknown_length && !is_even() && block >= 2 * fewest_tiles * unit;)
        block = std::min(block - unit, rounded_up((length(axis) - 1) / ((length(axis) - 1) / block + 2) + 1, unit));
    made_.packed_columns = even_block(made_.block[made_.column], made_.packed_columns, made_.tile_columns);
  }

  const Pipeline& pipeline_;
  const Step& step_;
  const Machine& machine_;
  List<Span> domain_;
  std::size_t rank_;
  Side rows_, columns_;
  List<std::size_t> batch_;
  /// Of an accumulator.
  std::int64_t bytes_;
  std::int64_t lanes_;
  Blocking made_;
};

} // namespace weft::detail
