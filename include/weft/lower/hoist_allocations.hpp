// Moves each allocation on the heap out of the serial loops that do not change its size.
//
//   for y: allocate row[n]; ...   ->   if the loop runs: allocate row[n]; for y: ...
#pragma once

#include "weft/ir/statement.hpp"

#include <utility>

namespace weft::detail {

inline void hoist_allocations(Block& block) {
  for (Statement& statement : block) {
    for_each_block(statement, [](Block& inner) { hoist_allocations(inner); });
    Loop* loop = statement.as<Loop>();
    if (!loop || loop->style.kind != LoopKind::serial) continue;
    Block hoisted;
    erase_if(loop->body, [&](const Statement& inner) {
      const auto* allocate = inner.as<Allocate>();
      if (!allocate || allocate->memory != Memory::heap || !is_known_at_call(allocate->bytes)) return false;
      hoisted.push_back(*allocate);
      return true;
    });
    if (hoisted.empty()) continue;
    const Value runs = lt(loop->begin, loop->end);
    hoisted.push_back(std::move(*loop));
    statement = If{runs, std::move(hoisted), {}};
  }
}

} // namespace weft::detail
