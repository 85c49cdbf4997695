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

/// Whether the loop only stores what a thread holds to neighbouring elements of global memory.
inline bool copies_row_out(Loop& loop) {
  const Store* store = loop.body.size() == 1 ? loop.body.front().as<Store>() : nullptr;
  if (!store || store->buffer->scope != Scope::global || store->position.type().is_vector()) return false;
  const Linear position = modular_form(store->position);
  return !depends_on(position.without({loop.variable, 1}).value(), loop.variable) && !store->value.has(Feature::call) &&
         all_of(collect(store->value, Feature::load, Kind::load),
                [](const Value& access) { return buffer_of(access)->scope == Scope::local; });
}

/// Roughly how many statements the intrinsics, remainders and 16-bit floats in `value` will be worth.
inline Wide size_of_expansions(const Value& value) {
  constexpr Wide function = 16;
  constexpr Wide remainder = 64;
  Wide size = 0;
  walk(value, [&](const Value& node) {
    const Type type = node.type();
    if (node.is(Kind::call) || node.is(Kind::mod))
      size += type.lanes * (!type.is_float() ? 1 : node.is(Kind::mod) ? remainder : function);
    else if (type.is_half() && !node->operands.empty()) size += type.lanes;
    return true;
  });
  return size;
}

/// Registers have no addresses, so only constant indices reach them. Returns the statements that `block` will become.
inline Wide unroll_for_registers(Block& block, Facts& facts) {
  constexpr Wide most_statements = 256;
  Wide total = 0;
  for (Statement& statement : block) {
    Wide size = statement.as<Store>() ? 1 : 0;
    for_each_value(statement, [&](Value& value) { size += size_of_expansions(value); });
    for_each_block(statement, facts, [&](Block& inner) { size += unroll_for_registers(inner, facts); });
    Loop* loop = statement.as<Loop>();
    if (loop && loop->style.kind == LoopKind::serial && is_zero(loop->begin) && !reads_memory(loop->end) &&
        !breaks(loop->body) && !has_statement(statement, is_kernel)) {
      const Wide most = std::max<Wide>(facts.upper(loop->end), 1);
      if (size * most <= most_statements && most <= limits::lanes && indexes_own_memory(*loop)) {
        loop->style.kind = copies_row_out(*loop) ? LoopKind::vectorized : LoopKind::unrolled;
        loop->width = static_cast<std::int64_t>(most);
      }
    }
    // Each lane is a copy of the body, and a long body gains little from wider accesses.
    if (is_loop(statement, LoopKind::vectorized) && size * loop->width > most_statements) loop->style = {};
    total += loop && loop->has_width() ? size * loop->width : size;
  }
  return total;
}

/// Gives a short loop over a shared tile a version of constant length, which the device's compiler unrolls and loads
/// vectors for.
inline void version_full_steps(Block& block, Facts& facts) {
  constexpr Wide longest = 32;
  const auto is_partial = [](const Statement& inner) {
    return inner.as<If>() || (inner.as<Loop>() && !inner.as<Loop>()->end.is(Kind::constant));
  };
  const auto is_shared = [](const Ref<Buffer>& buffer) { return buffer->scope == Scope::shared; };
  for (Statement& statement : block) {
    if (statement.as<If>()) for_each_block(statement, facts, [&](Block& inner) { version_full_steps(inner, facts); });
    Loop* loop = statement.as<Loop>();
    if (!loop || loop->has_width() || !is_zero(loop->begin) || loop->end.is(Kind::constant) ||
        reads_memory(loop->end) || facts.upper(loop->end) > longest || !any_of(buffers_used(statement), is_shared) ||
        any_statement(loop->body, is_partial))
      continue;
    const Value full = integer(index_type, facts.upper(loop->end));
    If versions{le(full, loop->end), block_of(serial_loop({loop->variable, loop->begin, full}, loop->body)), {}};
    versions.else_block.push_back(std::move(statement));
    statement = std::move(versions);
  }
}

inline void split_thread_tails(Block& block, Facts& facts) {
  expand(block, [&](Statement& statement, Block& output) {
    const Loop* loop = statement.as<Loop>();
    const bool is_own = loop && !loop->style.is_for_gpu() && !has_statement(statement, is_collective) &&
                        !has_statement(statement, is_kernel);
    if (!is_own) for_each_block(statement, facts, [&](Block& inner) { split_thread_tails(inner, facts); });
    Block alone = block_of(std::move(statement));
    if (is_own) {
      split_tails(alone, facts);
      version_full_steps(alone, facts);
    }
    append(output, std::move(alone));
  });
}

} // namespace weft::detail::gpu
