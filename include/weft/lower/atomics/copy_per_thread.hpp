// On a CPU, gives each thread's share of a parallel loop a private copy of the small tensors that it accumulates into.
//
//   parallel i: atomic_add(&h[A[i]], 1)
//   ->   parallel share: { own = 0;  for i in share: atomic_add(&own[A[i]], 1);  for j: atomic_add(&h[j], own[j]) }
#pragma once

#include "weft/lower/atomics/private_copy.hpp"
#include "weft/lower/chunk_parallel_loops.hpp"

#include <cstdint>
#include <utility>

namespace weft::detail::atomics {

/// Allocates whole vectors, and clears them.
inline Block cleared(const PrivateCopy& copy, Facts& facts) {
  constexpr std::int64_t lanes = 16;
  const Value vectors = ceil_div(copy.count, lanes), vector = variable("vector"), lane = variable("lane");
  Loop across = serial_loop({lane, index(0), index(lanes)}, block_of(copy.clear(vector * lanes + lane)));
  across.style.kind = LoopKind::vectorized;
  across.width = lanes;
  return {allocation(copy.buffer, {vectors * lanes}, facts),
          serial_loop({vector, index(0), vectors}, block_of(std::move(across)))};
}

inline void copy_for_shares(Loop& loop, const CopyPlanner& planner, Facts& facts) {
  // The largest stays in the second cache. The smallest costs less to clear and merge than a launch does.
  constexpr std::int64_t most_bytes = std::int64_t{1} << 20;
  constexpr std::int64_t always_worthwhile = 1'024;
  List<PrivateCopy> copies;
  for (const Accumulated& tensor : planner.accumulated_in(loop.body)) {
    const Value work = CopyPlanner::trips(loop, {}) * planner.updates_in(loop.body, tensor.buffer, {});
    const Value most = maximum(minimum(work, most_bytes / tensor.buffer->element.bytes()), always_worthwhile);
    PrivateCopy copy(tensor, Scope::local, le(tensor.count, most), facts);
    if (!is_zero(copy.is_used)) copies.push_back(std::move(copy));
  }
  if (copies.empty()) return;
  chunk_loop(loop);
  // It shows that the length of a share cannot wrap, as unrolling needs.
  if (is_zero(loop.begin)) facts.restrict(loop.chunk_end, size_range);
  Block before, after;
  for (const PrivateCopy& copy : copies) {
    copy.redirect(loop.body);
    append(before, cleared(copy, facts));
    const Value position = variable("position");
    after.push_back(serial_loop({position, index(0), copy.count}, copy.merge(position)));
  }
  append(before, std::move(loop.body));
  append(before, std::move(after));
  loop.body = std::move(before);
}

/// Only in the innermost parallel loops, since the threads of an inner one would share the copy.
inline bool copy_per_thread(Block& block, const CopyPlanner& planner, Facts& facts) {
  bool has_parallel_loop = false;
  for (Statement& statement : block) {
    bool has_inner = false;
    for_each_block(statement, [&](Block& inner) { has_inner = copy_per_thread(inner, planner, facts) || has_inner; });
    Loop* loop = statement.as<Loop>();
    const bool is_parallel = loop && loop->style.kind == LoopKind::parallel;
    if (is_parallel && !has_inner && loop->style.distribution == Distribution::chunked)
      copy_for_shares(*loop, planner, facts);
    has_parallel_loop = has_parallel_loop || has_inner || is_parallel;
  }
  return has_parallel_loop;
}

} // namespace weft::detail::atomics
