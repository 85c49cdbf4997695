// Writes the loops of a contraction on a CPU, given its blocking.
//
//   for each block of the result, in parallel:
//     for each block of the depth:  pack the rows' side
//       for some columns:  pack their side
//         for each tile, row by row:  for the depth:  unrolled rows, vectorized columns
#pragma once

#include "weft/autoschedule/blocking.hpp"
#include "weft/autoschedule/nest_writer.hpp"

#include <cstddef>
#include <cstdint>

namespace weft::detail {

/// The loops inside a tile.
inline void write_tile(NestWriter& nest, const Blocking& blocking) {
  constexpr std::int64_t longest_unrolled = 4;
  const std::int64_t depth_lanes = blocking.tile.depth_lanes;
  for (const std::size_t axis : blocking.reduction) {
    const bool is_last = axis == blocking.reduction.back();
    if (is_last && depth_lanes > 0) nest.cut(axis, depth_lanes, "_vector");
    else nest.take(axis, is_last && blocking.lengths[axis] <= longest_unrolled ? LoopKind::unrolled : LoopKind::serial);
  }
  if (blocking.has_rows() && nest.has_left(blocking.row)) nest.take(blocking.row, LoopKind::unrolled);
  nest.take(blocking.column, depth_lanes > 0 ? LoopKind::unrolled : LoopKind::vectorized);
  if (depth_lanes > 0) nest.take(blocking.depth, LoopKind::vectorized);
}

/// What threads share of the loops inside a block.
enum class Sharing : std::uint8_t {
  nothing,
  rows, ///< for when the blocks may be fewer than the threads
};

inline Plan plan_contraction(const Step& step, const Blocking& blocking, Sharing sharing) {
  const std::size_t row = blocking.row, column = blocking.column;
  NestWriter nest(step);
  nest.cut_blocks(blocking.lengths, blocking.block, column, blocking.is_shared, blocking.column_parts,
                  blocking.tile.columns);
  const bool resumes = blocking.is_cut(blocking.depth);
  if (resumes) nest.cut(blocking.depth, blocking.block[blocking.depth], "_block");
  nest.pack(blocking.packed_for_rows, nest.last());
  if (blocking.packed_columns < blocking.block[column]) nest.cut(column, blocking.packed_columns, "_pack");
  nest.pack(blocking.packed_for_columns, nest.last());

  const auto write_columns = [&] {
    nest.take_all(blocking.outer_columns);
    nest.cut(column, blocking.tile.columns, "_tile");
  };
  // A tile of dot products runs far along the columns' side. Any other leaves it at once, and so covers a block of it.
  const bool has_rows_inside = blocking.streams && blocking.tile.depth_lanes > 0;
  if (has_rows_inside) write_columns();
  nest.take_all(blocking.outer_rows);
  const bool has_rows = blocking.has_rows() && nest.has_left(row);
  if (has_rows) nest.cut(row, blocking.tile.rows, "_tile");
  if (!blocking.streams) {
    if (has_rows && sharing == Sharing::rows) nest.share(nest.last());
    if (has_rows) nest.prefetch(blocking.prefetched, nest.last());
    write_columns();
    if (resumes) nest.prefetch({step.stage}, nest.last());
  } else if (!has_rows_inside) {
    write_columns();
  }
  write_tile(nest, blocking);
  return nest.plan;
}

} // namespace weft::detail
