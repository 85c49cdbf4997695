// Transposes a square of vectors with shuffles that are one instruction each.
#pragma once

#include "weft/ir/make.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace weft::detail {

/// As many `rows` as each has lanes, a power of two. Elements move only within pieces of 16 bytes, or else with their
/// whole piece, since anything else is slow on wide registers.
inline Values transposed_vectors(Values rows) {
  const int lanes = rows[0].type().lanes;
  const int piece = std::min(lanes, static_cast<int>(16 / rows[0].type().scalar().bytes()));
  const auto mixed = [&](int first, int second, FunctionRef<int(int)> source) {
    List<int> picked;
    for (int lane = 0; lane < lanes; ++lane) picked.push_back(source(lane));
    return shuffle({rows[static_cast<std::size_t>(first)], rows[static_cast<std::size_t>(second)]}, std::move(picked));
  };
  // Zipping the first half of some rows with the second, over and over, transposes the squares of their pieces.
  for (int zipped = 1; zipped < piece; zipped *= 2) {
    Values next;
    for (int row = 0; row < lanes; ++row) {
      const int first = row / piece * piece + row % piece / 2;
      next.push_back(mixed(first, first + piece / 2, [&](int lane) {
        return lane % 2 * lanes + lane / piece * piece + row % 2 * piece / 2 + lane % piece / 2;
      }));
    }
    rows = std::move(next);
  }
  // Those squares then change places across the diagonal.
  for (int side = piece; side < lanes; side *= 2) {
    Values next;
    for (int row = 0; row < lanes; ++row)
      next.push_back(mixed(row & ~side, row | side,
                           [&](int lane) { return ((lane & side) != 0 ? lanes : 0) + (lane & ~side) + (row & side); }));
    rows = std::move(next);
  }
  return rows;
}

} // namespace weft::detail
