// Makes the run of iterations that a thread takes a serial loop, so that later passes can split off its
// tail and stream its stores like those of any other.
//
//   parallel i in [0, n): f(i)   ->   parallel [begin, end) of [0, n): for i in [begin, min(end, n)): f(i)
#pragma once

#include "weft/ir/statement.hpp"

#include <utility>

namespace weft::detail {

inline void chunk_loop(Loop& loop) {
  // They come after the loop's own variable, but lie outside it; as parameters they sort before it.
  const Value begin = variable(name_of(loop.variable) + ".begin", index_type, SymbolRole::parameter);
  loop.chunk_end = variable(name_of(loop.variable) + ".end", index_type, SymbolRole::parameter);
  Loop run = serial_loop({std::exchange(loop.variable, begin), begin, minimum(loop.chunk_end, loop.end)},
                         std::move(loop.body));
  loop.body = block_of(std::move(run));
}

inline void chunk_parallel_loops(Block& block) {
  for (Statement& statement : block) {
    for_each_block(statement, [](Block& inner) { chunk_parallel_loops(inner); });
    Loop* loop = statement.as<Loop>();
    if (loop && loop->style.kind == LoopKind::parallel && loop->style.distribution != Distribution::interleaved &&
        !loop->chunk_end)
      chunk_loop(*loop);
  }
}

} // namespace weft::detail
