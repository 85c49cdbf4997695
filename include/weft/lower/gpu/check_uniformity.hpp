// Makes sure that all the threads of a block reach each barrier, shuffle and vote of a procedure together.
//
// A value varies if threads may disagree about it. It starts with a thread's index and with the results of atomics
// and extern calls, and spreads through expressions, through variables, and through the conditions under which
// variables are set. Memory that threads share gives all the same value for the same index, unless they race.
#pragma once

#include "weft/ir/collective.hpp"
#include "weft/lower/gpu/nests.hpp"
#include "weft/lower/separate_lanes.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail::gpu {

class UniformityChecker {
public:
  /// No subroutine of `body` may hold a collective.
  void check(Block& body) {
    for (std::size_t known = SIZE_MAX; std::exchange(known, varying_.size()) != varying_.size();) visit(body, {});
  }

private:
  struct Place {
    /// Why only some threads may get here, or null.
    const char* divergence = nullptr;
    /// The nearest loop and subroutine around it.
    const Loop* loop = nullptr;
    const Subroutine* subroutine = nullptr;
    const Loop* along_x = nullptr;
    int thread_loops = 0;
    bool is_in_block = false;
    bool is_in_parallel = false;

    bool is_per_thread() const { return thread_loops > 0 || subroutine; }
  };

  bool varies(const Value& root) const {
    bool found = false;
    walk(root, [&](const Value& node) {
      found = found || (node->subject && varying_.contains(node->subject.get()));
      return !found;
    });
    return found;
  }

  void mark(const Value& name) { varying_.insert(name->subject.get()); }

  void visit(Block& block, const Place& place) {
    for (Statement& statement : block) {
      if (auto* loop = statement.as<Loop>()) visit_loop(*loop, statement, place);
      if (auto* branch = statement.as<If>()) {
        Place inner = place;
        if (varies(branch->condition)) inner.divergence = "it is under a condition that differs between them";
        for_each_block(statement, [&](Block& side) { visit(side, inner); });
      }
      if (auto* definition = statement.as<Subroutine>()) {
        subroutines_[definition->operation.get()] = definition;
        const bool diverges = varying_.contains(&definition->body);
        visit(definition->body, {.divergence = diverges ? "" : nullptr, .subroutine = definition});
      }
      if (const auto* allocate = statement.as<Allocate>(); allocate && place.is_per_thread())
        own_.insert(allocate->tenants.front().get());
      if (collective_in(statement) != Collective::none) require_together(statement, place);
      if (place.is_per_thread()) spread(statement, place);
    }
  }

  void visit_loop(Loop& loop, Statement& statement, Place inner) {
    const LoopKind kind = loop.style.kind;
    // This loop clears a shared array.
    if (kind == LoopKind::gpu_cooperative && (!inner.is_in_block || inner.is_per_thread()))
      fail(loop.style.where, "each block has one copy of a shared array.\n"
                             "Declare it inside the loops over blocks, and outside those over threads.");
    if (varies(bundle({loop.begin, loop.end}))) {
      inner.divergence = "it is in a loop whose bounds differ between them";
      mark(loop.variable);
    }
    if (varying_.contains(&loop)) inner.divergence = "it is in a loop that they leave at different times";
    if (kind == LoopKind::gpu_thread) {
      mark(loop.variable);
      ++inner.thread_loops;
      if (loop.style.axis == 0) inner.along_x = &loop;
    }
    const bool is_parallel = kind == LoopKind::parallel && !inner.is_in_block && inner.thread_loops == 0;
    if (is_parallel && !has_statement(statement, is_thread_loop)) inner.is_in_parallel = true;
    else if (is_parallel || kind == LoopKind::gpu_block) inner.is_in_block = true;
    inner.loop = &loop;
    visit(loop.body, inner);
  }

  void spread(Statement& statement, const Place& place) {
    const auto may_set = [&](const Ref<Buffer>& buffer) {
      if (own_.contains(buffer.get())) varying_.insert(buffer.get());
    };
    if (const auto* store = statement.as<Store>())
      if (place.divergence || varies(bundle({store->position, store->value, store->guard}))) may_set(store->buffer);
    if (statement.as<Break>() && place.divergence) varying_.insert(place.loop);
    if (const auto* result = statement.as<Return>(); result && varies(result->value))
      varying_.insert(place.subroutine->operation.get());

    const Let* let = statement.as<Let>();
    const Value called = call_in(statement);
    if (called && collective_in(statement) != Collective::none) {
      if (let && varies(called) && !is_agreed(statement, place)) mark(let->variable);
      return;
    }
    if (called && is_subroutine_call(called)) {
      const Subroutine& callee = *subroutines_.at(called->subject.get());
      for (std::size_t i = 0; i < callee.parameters.size(); ++i)
        if (varies(called[i])) mark(callee.parameters[i]);
      if (place.divergence) varying_.insert(&callee.body);
    } else if (called && (subject<Operation>(called).effect != Effect::none || is_external_call(called))) {
      if (let) mark(let->variable);
      for (const Value& pointer : collect(called, Feature::load, Kind::address)) may_set(buffer_of(pointer));
    }
    if (let && varies(let->value)) mark(let->variable);
  }

  /// Whether all the threads are one group, and get one answer.
  bool is_agreed(const Statement& statement, const Place& place) const {
    const Value called = call_in(statement);
    const Collective which = collective_in(statement);
    return place.thread_loops == 1 && as_integer(place.along_x->end) == group_width(called) &&
           (which == Collective::ballot || (which == Collective::shuffle && !varies(called[1])));
  }

  static void require_together(const Statement& statement, const Place& place) {
    const Value called = call_in(statement);
    const Location& where = subject<Operation>(called).where;
    const Collective which = collective_in(statement);
    const char* const noun = which == Collective::barrier  ? "barrier"
                             : which == Collective::ballot ? "vote"
                                                           : "shuffle";
    if (place.divergence)
      fail(where,
           "all the threads of a block must reach this {} together, but {}.\n"
           "Move it out, and put only the work under the condition.",
           {noun, place.divergence});
    if (which == Collective::barrier) {
      if (place.is_in_parallel)
        fail(where, "the iterations of a parallel_for cannot wait for one another.\n"
                    "End the loop and start another, or put the barrier in a loop over thread_x.");
      return;
    }
    if (!place.along_x) fail(where, "a {} is among threads. Put it in a loop over thread_x.", {noun});
    if (as_integer(place.along_x->end).value_or(-1) % group_width(called) != 0 && group_width(called) > 1)
      fail(where, "this {} is in groups of {} threads. Make the extent of the loop over thread_x a constant multiple.",
           {noun, group_width(called)});
  }

  /// Variables and buffers that vary, subroutines whose results do, loops that threads leave at different times, and
  /// the bodies of subroutines that only some threads call.
  HashSet<const void*> varying_;
  /// The buffers of which each thread has its own.
  HashSet<const void*> own_;
  HashMap<const Entity*, const Subroutine*> subroutines_;
};

inline void check_uniformity(Block& body) { UniformityChecker().check(body); }

} // namespace weft::detail::gpu
