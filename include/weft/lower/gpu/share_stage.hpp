// Places a stage inside thread loops so that it is computed once for the whole block, over all that its threads read.
//
//   thread t: for k: read A(t, k)   ->   thread t: for k: { team: tile = A(0..threads, k);  read tile(t) }
#pragma once

#include "weft/analysis/region.hpp"
#include "weft/lower/gpu/nests.hpp"
#include "weft/lower/pipeline.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail::gpu {

/// The loops around a place, outermost first, less the thread loops that a team nest among them has no part in.
inline List<Loop*> loops_in_force(const List<Loop*>& path) {
  List<Loop*> loops;
  for (Loop* loop : path) {
    if (loop->style.kind == LoopKind::gpu_team)
      erase_if(loops, [](const Loop* outer) { return outer->style.spreads_over_threads(); });
    loops.push_back(loop);
  }
  return loops;
}

/// Whether a stage at the top of `block` must be the whole block's: because its schedule says so, because it needs
/// threads that the loops around it have taken, or because a stage that is the whole block's reads it.
inline bool is_for_whole_block(const Step& step, const List<Loop*>& around, Block& block) {
  const Plan& plan = *step.plan;
  if (step.stage->scope == Scope::shared || plan.double_buffered || plan.has_loop(LoopKind::gpu_cooperative))
    return true;
  const auto is_taken = [&](LoopId id) {
    const LoopStyle& own = plan.loops[id].style;
    return own.kind == LoopKind::gpu_thread && any_of(around, [&](const Loop* loop) {
             return loop->style.kind == LoopKind::gpu_cooperative ||
                    (loop->style.kind == own.kind && loop->style.axis == own.axis);
           });
  };
  return any_of(plan.order, is_taken) || any_statement(block, [&](Statement& statement) {
           return is_loop(statement, LoopKind::gpu_team) &&
                  any_statement(statement.as<Loop>()->body,
                                [&](Statement& inner) { return !reads_of(inner, *step.stage).empty(); });
         });
}

/// Takes the thread loops out of `around` and returns them, once the bounds of the others no longer depend on them.
inline List<Span> set_threads_apart(List<Loop*>& around, Facts facts) {
  List<Span> threads;
  erase_if(around, [&](Loop* loop) {
    if (loop->style.spreads_over_threads()) return threads.push_back(loop->span()), true;
    if (any_of(threads,
               [&](const Span& thread) { return depends_on(bundle({loop->begin, loop->end}), thread.variable); })) {
      const Value real = widen_over(*loop, threads, facts);
      loop->body = only_if(real, std::move(loop->body));
    }
    facts.enter(loop->span());
    return false;
  });
  return threads;
}

/// What all of `threads` do between them in `block`.
inline Block over_threads(const List<Span>& threads, Block block) {
  for (auto thread = threads.rbegin(); thread != threads.rend(); ++thread)
    block = block_of(serial_loop(*thread, std::move(block)));
  return block;
}

/// Whether one thread alone would use a stage that is stored around `between` and computed at the top of `block`.
/// Only then can storage outlive an iteration with no barriers of its own.
inline bool stays_in_one_thread(const Step& step, const List<Loop*>& between, Block& block) {
  const Plan& plan = *step.plan;
  return !any_of(between, [](const Loop* loop) { return loop->style.is_for_gpu(); }) &&
         !any_of(plan.order, [&](LoopId id) { return plan.loops[id].style.is_for_gpu(); }) &&
         !any_statement(block, [](Statement& statement) { return deals_out_work(statement); });
}

/// A device cannot allocate, so an extent must be one that the host knows.
inline Value fixed_extent(const Value& extent, const Value& whole, const List<Span>& around, Facts facts) {
  if (is_known_at_call(extent)) return extent;
  return simplify(maximum(minimum(bounds_over(extent, around, facts).high, whole), 0), facts);
}

/// The alternative would be a slice of global memory for each block, perhaps as large as the whole tensor.
inline void require_constant_tile(const Step& step, const Values& extents) {
  if (!all_of(extents, [](const Value& extent) { return extent.is(Kind::constant); }))
    fail(
        step.plan->where,
        "cannot keep '{}' in shared memory: what a block reads of it has no constant size.\n"
        "Compute it at a loop further in, or, if its indices wrap or are loaded, cache a stage that reads it in order.",
        {step.stage->name});
}

inline std::int64_t half_of_double_buffer(const Step& step, const Values& extents) {
  Wide elements = 1;
  for (const Value& extent : extents)
    elements = std::min<Wide>(elements * as_integer(extent).value_or(limits::size), limits::size);
  if (elements == limits::size)
    fail(step.plan->where,
         "cannot double-buffer '{}': its tile has no constant size.\nCompute it at a loop further in.",
         {step.stage->name});
  return std::max<std::int64_t>(static_cast<std::int64_t>(elements), 1);
}

} // namespace weft::detail::gpu
