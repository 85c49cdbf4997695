// Chooses the shape of a contraction's tile of accumulators, from the registers that there are and the edges that a
// shape would leave.
#pragma once

#include "weft/autoschedule/blocking.hpp"

#include <algorithm>
#include <cstdint>

namespace weft::detail {

class TileChooser {
public:
  /// `rows` and `columns` are the lengths of the tile's axes, and `lanes` those of a vector of accumulators.
  TileChooser(const Definition& definition, std::int64_t rows, std::int64_t columns, std::int64_t lanes,
              const Machine& machine)
      : rows_(rows), columns_(columns), lanes_(lanes) {
    const Value& folded = definition.values[0];
    const bool is_one_instruction = machine.fused_multiply_add && folded.is(Kind::mul) && folded.type().is_float();
    // LLVM loads a row early, and spills an accumulator unless it has a register to spare.
    registers_ =
        (machine.vector_registers - (is_one_instruction ? 1 : 2)) / static_cast<std::int64_t>(definition.values.size());
  }

  /// The most rows that a tile can have with this many vectors in each.
  std::int64_t most_rows(std::int64_t vectors) const {
    // Rows a power of two apart share one set of the first-level cache, and each needs a pointer.
    std::int64_t rows = std::min<std::int64_t>(vectors > 1 ? 6 : 8, rows_);
    while (rows > 1 && !fits(rows, vectors)) --rows;
    return rows;
  }

  /// With vectors along the columns.
  RegisterTile fastest() const {
    constexpr std::int64_t most_vectors = 8;
    RegisterTile best{1, lanes_};
    for (std::int64_t vectors = 1; vectors <= std::min(most_vectors, limits::lanes / lanes_); ++vectors)
      for (RegisterTile tile{most_rows(vectors), vectors * lanes_}; tile.rows > 0; --tile.rows)
        if (fits(tile.rows, vectors) && cycles(tile) < cycles(best)) best = tile;
    return best;
  }

  /// For columns that are read in place. It is narrow, so that it divides any block, and if it takes several to cover
  /// the rows, low, so that they do not crowd the cache's sets.
  RegisterTile for_streaming() const {
    constexpr std::int64_t low = 4, vectors = 2;
    const std::int64_t most = most_rows(vectors);
    return {most == rows_ ? most : std::min(low, most), columns_ > lanes_ ? vectors * lanes_ : lanes_};
  }

  /// With vectors along the depth.
  RegisterTile of_dot_products() const {
    constexpr std::int64_t widest = 4;
    RegisterTile tile{std::min(widest, rows_), widest, lanes_};
    while (tile.rows > 1 && !fits(tile.rows, tile.columns)) tile.rows = (tile.rows + 1) / 2;
    while (tile.columns > 1 && !fits(tile.rows, tile.columns)) --tile.columns;
    return tile;
  }

private:
  /// Several rows keep the vectors that they share in registers too.
  bool fits(std::int64_t rows, std::int64_t vectors) const {
    return rows * vectors + (rows > 1 ? vectors : 0) + 1 <= registers_;
  }

  /// For one point of the reduction, on a core that starts two vector operations and nearly two loads in a cycle, and
  /// whose accumulators are ready again after about four. Even loads that it can hide cost a little.
  static double cycles(std::int64_t rows, std::int64_t vectors) {
    constexpr double operation = 0.5, load = 0.55, latency = 4.5, hidden_load = 0.02, second_cache = 0.03;
    const auto loads = static_cast<double>(rows + vectors);
    const double busy = std::max(std::max(static_cast<double>(rows * vectors) * operation, loads * load), latency);
    return rows == 0 ? 0 : busy + loads * hidden_load + static_cast<double>(vectors) * second_cache;
  }

  /// In all the tiles. A length that only the call knows is taken to be long, and for columns a power of two.
  double cycles(const RegisterTile& tile) const {
    constexpr std::int64_t multiple_of_any_height = 840;
    const std::int64_t rows = rows_ == unknown_length ? multiple_of_any_height : rows_;
    const std::int64_t across = ((columns_ == unknown_length ? 16 * lanes_ : columns_) - 1) / tile.columns + 1;
    const std::int64_t down = rows / tile.rows, vectors = tile.columns / lanes_;
    return static_cast<double>(across) *
           (static_cast<double>(down) * cycles(tile.rows, vectors) + cycles(rows % tile.rows, vectors));
  }

  std::int64_t rows_, columns_, lanes_;
  /// For each member of the reducer's tuple.
  std::int64_t registers_;
};

} // namespace weft::detail
