// Where several tiles in turn run along the same rows of an input, has them share the fetching of the rows that come
// next. Otherwise the first would wait for memory, and the others leave it idle.
//
//   for j, i < n, k < m: .. B[j * s + k * 32]   ->   for j, i, k: prefetch(&B[(j + 1) * s + (i * m + k) * 32 / n]); ..
#pragma once

#include "weft/lower/insert_prefetch.hpp"
#include "weft/lower/tighten_tiles.hpp"

#include <cstdint>
#include <utility>

namespace weft::detail {

/// `passes` is the loop around `loop`, and `tiles` the one around that.
inline void prefetch_next_tile(Loop& loop, const Loop& passes, const Loop& tiles, const Machine& machine) {
  if (!is_zero(loop.begin) || !is_zero(passes.begin) || reads_memory(bundle({loop.end, passes.end}))) return;
  Values rows;
  Block body;
  for (const Statement& statement : loop.body) {
    const Value& lane = statement.as<Loop>()->variable;
    for (const Value& access : collect(tile_update(statement)->value, Feature::load, Kind::load)) {
      const Ref<Buffer> buffer = buffer_of(access);
      if (buffer->role != BufferRole::input || access[0].type().is_vector() || reads_memory(access[0])) continue;
      const Linear position = modular_form(access[0]);
      const Wide step = position.coefficient_of(loop.variable);
      const Value row = start_of_row(access[0], loop, lane);
      if (position.coefficient_of(lane) != 1 || step * buffer->element.bytes() < machine.cache_line_bytes || !row ||
          depends_on(row, passes.variable) || !depends_on(row, tiles.variable) || contains(rows, address(buffer, row)))
        continue;
      rows.push_back(address(buffer, row));
      const Value pace = ceil_div(integer(index_type, step), maximum(passes.end, 1));
      body.push_back(prefetch_of(buffer, substitute(row, tiles.variable, tiles.variable + 1) +
                                             (passes.variable * loop.end + loop.variable) * pace));
    }
  }
  append(body, std::move(loop.body));
  loop.body = std::move(body);
}

/// `passes` and `tiles` are the two innermost loops around `block`, or null.
inline void prefetch_next_tile(Block& block, const Machine& machine, const Loop* passes = nullptr,
                               const Loop* tiles = nullptr) {
  for (Statement& statement : block) {
    Loop* loop = statement.as<Loop>();
    if (loop && tiles && loop->style.kind == LoopKind::serial && all_of(loop->body, tile_update))
      prefetch_next_tile(*loop, *passes, *tiles, machine);
    else if (loop) prefetch_next_tile(loop->body, machine, loop, passes);
    else for_each_block(statement, [&](Block& inner) { prefetch_next_tile(inner, machine, passes, tiles); });
  }
}

} // namespace weft::detail
