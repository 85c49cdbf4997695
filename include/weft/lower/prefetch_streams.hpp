// Makes each light loop that runs along the rows of an argument prefetch a little way ahead. Such a loop waits for
// memory, and the hardware's prefetcher starts afresh at every page. A loop that already prefetches is left alone.
//
//   for x: B[ramp(x * 8)] = A[ramp(x * 8)] + 1   ->   for x: prefetch(&A[x * 8 + 256]); prefetch(&B[x * 8 + 256]); ...
#pragma once

#include "weft/analysis/facts.hpp"
#include "weft/lower/insert_prefetch.hpp"
#include "weft/lower/stream_stores.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

inline void prefetch_streams(Loop& loop, const Machine& machine, Facts& facts) {
  constexpr std::int64_t bytes_ahead = 1024;
  constexpr std::size_t most_streams = 4;
  constexpr std::size_t most_operations = 12; // on cached data, a prefetch only takes a slot from them
  const auto is_plain = [](const Statement& statement) { return statement.as<Let>() || statement.as<Store>(); };
  if (loop.style.kind != LoopKind::serial || !all_of(loop.body, is_plain) || is_heavy(loop.body, most_operations))
    return;

  // With nothing to store, the hardware does better alone.
  const auto fills = [](const Statement& statement) {
    return statement.as<Store>() && !statement.as<Store>()->buffer->accumulates();
  };
  if (!any_of(loop.body, fills)) return;

  const Wide iterations = facts.upper(loop.end - loop.begin);
  Values streams;
  const auto note = [&](const Ref<Buffer>& buffer, const Value& position) {
    const bool is_argument = buffer->role == BufferRole::input || buffer->role == BufferRole::output;
    if (!is_argument || !position.is(Kind::ramp) || !is_true(position[1])) return;
    // The prefetches come first, so they cannot use what the body loads or names.
    if (position.has(Feature::load) || position->level > loop.variable->level) return;
    Linear start = modular_form(position[0]);
    const Wide step = start.coefficient_of(loop.variable) * buffer->element.bytes();
    if (step <= 0 || step > 2 * Wide{machine.cache_line_bytes} || step * iterations < 4 * Wide{bytes_ahead}) return;
    start.constant = bytes_ahead / buffer->element.bytes(); // so the taps of a stencil are one stream
    if (const Value stream = address(buffer, start.value()); !contains(streams, stream)) streams.push_back(stream);
  };
  for (Statement& statement : loop.body) {
    for_each_load(statement, [&](const Value& access) { note(buffer_of(access), access[0]); });
    const Store* store = statement.as<Store>();
    if (store && store->caching == Caching::normal) note(store->buffer, store->position);
  }
  if (streams.size() > most_streams) return;
  Block body;
  for (const Value& stream : streams) body.push_back(prefetch_of(buffer_of(stream), stream[0]));
  append(body, std::move(loop.body));
  loop.body = std::move(body);
}

inline void prefetch_streams(Block& block, const Machine& machine, Facts& facts) {
  for (Statement& statement : block) {
    for_each_block(statement, facts, [&](Block& inner) { prefetch_streams(inner, machine, facts); });
    if (auto* loop = statement.as<Loop>()) prefetch_streams(*loop, machine, facts);
  }
}

} // namespace weft::detail
