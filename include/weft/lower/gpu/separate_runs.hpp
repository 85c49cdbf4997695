// Prepares the body of a procedure's block for threads that do not all have the same work. Wherever there are thread
// loops or barriers, it leaves only those, runs, allocations, and loops and branches that every thread can follow.
//
//   thread t in [0, 48): { let n = ...;  for k in [0, n): { f(k);  barrier } }      in a block of 64 threads
//   ->   thread t: { stage: { let n = ...;  if t == 0: end[0] = n };  barrier;  for k in [0, end[0]): ... }
#pragma once

#include "weft/ir/collective.hpp"
#include "weft/lower/gpu/measure_grid.hpp"
#include "weft/lower/gpu/runs.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail::gpu {

/// Whether the threads run at once, as a GPU's do, or one after another.
enum class Threads : std::uint8_t { concurrent, in_turn };

class RunSeparator {
public:
  RunSeparator(const Grid& grid, Threads threads) : grid_(grid), threads_(threads) {}

  /// Afterwards the body of each innermost thread loop is one run, unless its barriers divide it into several.
  void separate(Block& block, const List<Span>& around = {}, std::int64_t busy = 1) {
    expand(block, [&](Statement& statement, Block& output) {
      if (!around.empty() && !is_followed_by_all(statement, around)) drop_thread_loops(statement);
      if (is_thread_loop(statement) && waits(statement) && as_integer(statement.as<Loop>()->end).value_or(0) <= 0)
        statement = skipped_if_empty(std::move(statement));
      if (!is_thread_loop(statement) && stands_apart(statement)) share_header(statement, around, output);
      output.push_back(std::move(statement));
    });
    mark_runs(block, [](Statement& statement) { return stands_apart(statement); });
    const bool has_bystanders = around.empty() ? grid_.thread_count() > 1 : any_statement(block, is_thread_loop);
    carry_values(block, around.empty() ? Scope::shared : Scope::local);
    expand(block, [&](Statement& statement, Block& output) {
      if (is_run(statement)) {
        // Threads that did not run a check may rely on it.
        const bool must_wait = has_bystanders && may_fail(statement);
        output.push_back(std::move(statement));
        if (must_wait) output.push_back(barrier());
      } else if (is_thread_loop(statement)) {
        enter(statement, around, busy);
        output.push_back(std::move(statement));
      } else {
        const bool is_followed = around.empty() || waits(statement) || breaks_out(statement);
        for_each_block(statement, [&](Block& inner) { separate(inner, around, busy); });
        If* branch = statement.as<If>();
        if (!branch || is_followed) return output.push_back(std::move(statement));
        append(output, guarded(std::move(branch->then_block), branch->condition));
        append(output, guarded(std::move(branch->else_block), negation(branch->condition)));
      }
    });
  }

private:
  static bool waits(Statement& statement) { return has_statement(statement, is_collective); }

  static bool stands_apart(Statement& statement) {
    return breaks_out(statement) || waits(statement) || has_statement(statement, is_thread_loop);
  }

  static bool may_fail(Statement& root) {
    return has_statement(root, [](const Statement& statement) {
      return statement.as<Check>() || (call_in(statement) && is_subroutine_call(call_in(statement)));
    });
  }

  static bool is_same_for_all(const Value& value, const List<Span>& around) {
    return !reads_memory(value) && !any_of(around, [&](const Span& loop) { return depends_on(value, loop.variable); });
  }

  /// Barriers may come to lie between the thread loops in a serial loop, which all threads must then run alike.
  static bool is_followed_by_all(Statement& statement, const List<Span>& around) {
    const Loop* loop = statement.as<Loop>();
    return !loop || is_thread_loop(statement) || waits(statement) ||
           (is_same_for_all(bundle({loop->begin, loop->end}), around) && !breaks(loop->body));
  }

  static void drop_thread_loops(Statement& root) {
    for_each_statement(root, [](Statement& statement) {
      if (is_thread_loop(statement)) statement.as<Loop>()->style = {};
    });
  }

  /// The first thread is then always among those that run the loop.
  Statement skipped_if_empty(Statement statement) {
    const Loop& loop = *statement.as<Loop>();
    if (!not_empty_.insert(loop.variable)) return statement;
    const Value runs = lt(loop.begin, loop.end);
    return If{runs, block_of(std::move(statement)), {}};
  }

  /// Makes the condition or the bounds of `statement` known to the threads that have not computed them.
  static void share_header(Statement& statement, const List<Span>& around, Block& output) {
    if (call_in(statement) || (!around.empty() && !waits(statement) && !breaks_out(statement))) return;
    Block stores;
    for_each_value(statement, [&](Value& value) {
      if (around.empty() ? !loads_own_memory(value) : is_same_for_all(value, around)) return;
      const Cell cell("agreed", value.type(), Scope::shared);
      output.push_back(cell.allocation());
      stores.push_back(cell.set(std::exchange(value, cell.get())));
    });
    if (stores.empty() || around.empty()) return append(output, std::move(stores));
    Value is_first = always();
    for (const Span& loop : around) is_first = both(is_first, eq(loop.variable, 0));
    // The first barrier is for those that have yet to read what an earlier iteration agreed on.
    append(output, {barrier(), If{is_first, std::move(stores), {}}, barrier()});
  }

  static bool loads_own_memory(const Value& value) {
    return any_of(collect(value, Feature::load, Kind::load),
                  [](const Value& access) { return buffer_of(access)->scope == Scope::local; });
  }

  /// `busy` is how many threads certainly run the loops around it.
  void enter(Statement& statement, List<Span> around, std::int64_t busy) {
    Loop& loop = *statement.as<Loop>();
    busy *= static_cast<std::int64_t>(as_integer(loop.end).value_or(0));
    around.push_back(loop.span());
    const bool is_whole = threads_ == Threads::concurrent && busy == grid_.thread_count();
    if (any_statement(loop.body, is_thread_loop) || (waits(statement) && !is_whole)) separate(loop.body, around, busy);
    else loop.body = marked(LoopKind::gpu_stage, "run", std::move(loop.body));
  }

  /// Moves a condition that differs between threads into the runs of `block`.
  static Block guarded(Block block, const Value& condition) {
    for (Statement& statement : block) {
      Loop* loop = statement.as<Loop>();
      if (!loop) continue;
      loop->end = rewrite(loop->end, Feature::load, Kind::load,
                          [&](const Value& access) { return with_guard(access, both(condition, guard_of(access))); });
      loop->body =
          is_run(statement) ? only_if(condition, std::move(loop->body)) : guarded(std::move(loop->body), condition);
    }
    return block;
  }

  const Grid& grid_;
  Threads threads_;
  ValueSet not_empty_;
};

} // namespace weft::detail::gpu
