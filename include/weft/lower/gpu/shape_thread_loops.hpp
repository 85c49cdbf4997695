// Shapes the loops that one thread runs: unrolls those that would keep a small buffer out of registers, and splits
// off tails wherever that puts no barrier under a condition.
#pragma once

#include "weft/lower/gpu/nests.hpp"
#include "weft/lower/split_tails.hpp"

#include <cstdint>

namespace weft::detail::gpu {

inline bool indexes_own_memory(Loop& loop) {
  return any_statement(loop.body, [&](Statement& statement) {
    bool found = false;
    const auto note = [&](const Ref<Buffer>& buffer, const Value& position) {
      found = found || (buffer->scope == Scope::local && depends_on(position, loop.variable));
    };
    for_each_load(statement, [&](const Value& access) { note(buffer_of(access), access[0]); });
    if (const auto* store = statement.as<Store>()) note(store->buffer, store->position);
    return found;
  });
}

/// Registers have no addresses, so only constant indices reach them. Returns the statements that `block` will become.
inline Wide unroll_for_registers(Block& block, Facts& facts) {
  constexpr Wide most_statements = 256;
  Wide total = 0;
  for (Statement& statement : block) {
    Wide size = statement.as<Store>() ? 1 : 0;
    for_each_block(statement, facts, [&](Block& inner) { size += unroll_for_registers(inner, facts); });
    Loop* loop = statement.as<Loop>();
    if (loop && loop->style.kind == LoopKind::serial && is_zero(loop->begin) && !reads_memory(loop->end)) {
      const Wide most = std::max<Wide>(facts.upper(loop->end), 1);
      if (size * most <= most_statements && indexes_own_memory(*loop)) {
        loop->style.kind = LoopKind::unrolled;
        loop->width = static_cast<std::int64_t>(most);
      }
    }
    total += loop && loop->has_width() ? size * loop->width : size;
  }
  return total;
}

inline void split_thread_tails(Block& block, Facts& facts) {
  expand(block, [&](Statement& statement, Block& output) {
    const Loop* loop = statement.as<Loop>();
    const auto is_collective = [](const Statement& inner) { return is_barrier(inner) || is_shuffle(inner); };
    const bool is_own = loop && !loop->style.is_for_gpu() && !has_statement(statement, is_collective);
    if (!is_own) for_each_block(statement, facts, [&](Block& inner) { split_thread_tails(inner, facts); });
    Block alone = block_of(std::move(statement));
    if (is_own) split_tails(alone, facts);
    append(output, std::move(alone));
  });
}

} // namespace weft::detail::gpu
