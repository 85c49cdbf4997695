// The numbers of a contraction's schedule on a CPU. A block of the columns' side stays in the second-level cache, while
// the rows pass over it a tile at a time.
#pragma once

#include "weft/autoschedule/access_patterns.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

/// With no more rows than this, a large side that they meet is used too little to repay packing it.
inline constexpr std::int64_t few_rows = 16;

/// The accumulators that stay in registers.
struct RegisterTile {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  /// If not 0, vectors of this many lanes run along the depth, and not along the columns.
  std::int64_t depth_lanes = 0;
};

struct Blocking {
  /// Positions in the stage's domain: the axes of the tile, and the one of the reduction that is cut in blocks. With no
  /// rows, `row` is `column`.
  std::size_t row = 0, column = 0, depth = 0;
  /// The other axes of the result that belong to each side.
  List<std::size_t> outer_rows, outer_columns;
  /// The axes of the reduction, outermost first.
  List<std::size_t> reduction;
  RegisterTile tile;
  /// For each axis of the domain, the most iterations: in all, and in one block.
  Lengths lengths, block;
  /// Threads share out this many equal parts of the columns, each of which then goes by in blocks; or if 1, the blocks.
  std::int64_t column_parts = 1;
  /// The columns that are packed at a time, of those in a block.
  std::int64_t packed_columns = 1;
  /// What to pack of each side, if anything, and what of the rows' side to read ahead in place.
  Stages packed_for_rows, packed_for_columns, prefetched;
  /// The bytes of the columns' side for one column, over the whole reduction.
  std::int64_t column_bytes = 0;
  /// Whether that side is read in place, and is so large that it should come from memory just once.
  bool streams = false;
  /// Whether the work may be enough for several threads.
  bool is_shared = false;

  bool has_rows() const { return row != column; }
  bool is_cut(std::size_t axis) const { return block[axis] < lengths[axis]; }

  /// The fewest tasks that threads will find.
  std::int64_t tasks() const {
    Lengths counts{column_parts};
    for (std::size_t axis = 0; axis + reduction.size() < lengths.size(); ++axis)
      if (lengths[axis] != unknown_length) counts.push_back((lengths[axis] - 1) / block[axis] + 1);
    return volume_of(counts, 0, counts.size());
  }
};

/// The size, a multiple of `unit`, with which `count` blocks cover `length`.
inline std::int64_t block_for_count(std::int64_t length, std::int64_t count, std::int64_t unit) {
  return ((length - 1) / count / unit + 1) * unit;
}

/// The size, a multiple of `unit`, of the fewest equal blocks of about `most` that cover `length`.
inline std::int64_t even_block(std::int64_t length, std::int64_t most, std::int64_t unit) {
  most = std::max(most / unit, std::int64_t{1}) * unit;
  return length == unknown_length ? most : block_for_count(length, (length - 1) / (most + most / 8) + 1, unit);
}

} // namespace weft::detail
