// Runs a procedure's block and thread loops on a CPU. Blocks are a parallel loop. The threads of each take turns, all
// of them running up to one barrier before any goes past it, so that each needs its own element of every variable.
//
//   thread t: { v = A[t];  s[t] = v;  barrier;  B[t] = s[n - t] + v }
//   ->   for t: { v[t] = A[t];  s[t] = v[t] };   for t: B[t] = s[n - t] + v[t]
#pragma once

#include "weft/language/block_statements.hpp"
#include "weft/lower/gpu/lower_exchanges.hpp"
#include "weft/lower/gpu/separate_runs.hpp"
#include "weft/lower/gpu/settle_loops.hpp"

#include <cstddef>
#include <span>
#include <utility>

namespace weft::detail {
namespace gpu {

class TurnTaker {
public:
  TurnTaker(const Grid& grid, Facts& facts) : grid_(grid), facts_(facts) {}

  /// The runs of `block` have been separated. `around` are the thread loops that it was in.
  void split(Block& block, const List<Span>& around) {
    for (std::size_t i = 0; i < block.size() && !around.empty(); ++i)
      if (auto* allocate = block[i].as<Allocate>()) copy_for_each(around, *allocate, std::span(block).subspan(i + 1));
    expand(block, [&](Statement& statement, Block& output) {
      if (is_barrier(statement)) return;
      if (!statement.as<Allocate>() && !breaks_out(statement) && !has_statement(statement, is_barrier_statement))
        return append(output, for_each_thread(around, std::move(statement)));
      if (is_thread_loop(statement)) {
        Loop& loop = *statement.as<Loop>();
        List<Span> inner = around;
        inner.push_back(loop.span());
        split(loop.body, inner);
        return append(output, std::move(loop.body));
      }
      for_each_block(statement, [&](Block& inner) { split(inner, around); });
      output.push_back(std::move(statement));
    });
  }

private:
  static constexpr auto is_barrier_statement = [](const Statement& statement) { return is_barrier(statement); };

  void copy_for_each(const List<Span>& around, Allocate& allocate, std::span<Statement> users) const {
    const Ref<Buffer> buffer = allocate.tenants.front();
    if (buffer->scope == Scope::shared) return;
    const Value elements = simplify(floor_div(allocate.bytes, buffer->held().bytes()), facts_);
    Values extents{elements};
    Value thread = index(0);
    for (const Span& loop : around)
      thread = thread * extents.emplace_back(grid_.widths.at(loop.variable)) + loop.variable;
    for (Statement& user : users) shift_accesses(user, buffer, thread * elements);
    allocate = allocation(buffer, extents, facts_);
  }

  static Block for_each_thread(const List<Span>& around, Statement statement) {
    Block block = block_of(std::move(statement));
    for (auto loop = around.rbegin(); loop != around.rend(); ++loop)
      block = block_of(serial_loop(*loop, std::move(block)));
    return block;
  }

  const Grid& grid_;
  Facts& facts_;
};

inline void make_serial(Block& block) {
  expand(block, [](Statement& statement, Block& output) {
    for_each_block(statement, [](Block& inner) { make_serial(inner); });
    Loop* loop = statement.as<Loop>();
    if (is_run(statement)) return append(output, std::move(loop->body));
    if (loop && loop->style.is_for_gpu()) loop->style = {};
    if (auto* allocate = statement.as<Allocate>()) allocate->memory = Memory::heap; // until `plan_storage` chooses
    output.push_back(std::move(statement));
  });
}

inline Statement grid_on_cpu(Loop outermost, bool is_threaded, Facts& facts) {
  constexpr DeviceLimits limits{.threads = {1'024, 1'024, 1'024}, .threads_in_block = 1'024};
  const List<Loop*> nest = grid_of(outermost);
  const Value block = variable("block"), count = iterations_of(nest);
  Loop blocks = serial_loop({block, index(0), count}, iteration_of(nest, block));
  const Grid grid = GridMeasurer(limits, facts).measure(blocks);
  if (any_statement(blocks.body, is_collective_call)) {
    inline_subroutines(blocks.body, [](Statement&) { return true; }); // their scopes would be cut apart
    ExchangeLowerer(grid, limits)(blocks.body);
    RunSeparator(grid, Threads::in_turn).separate(blocks.body);
    TurnTaker(grid, facts).split(blocks.body, {});
  }
  make_serial(blocks.body);
  if (is_threaded) blocks.style.kind = LoopKind::parallel;
  return blocks;
}

inline void replace_grids(Block& block, bool is_threaded, Facts& facts) {
  for (Statement& statement : block) {
    if (spreads_work(statement) && has_statement(statement, is_for_blocks)) {
      settle_grid(statement);
      statement = grid_on_cpu(std::move(*statement.as<Loop>()), is_threaded, facts);
    } else {
      for_each_block(statement, facts, [&](Block& inner) { replace_grids(inner, is_threaded, facts); });
    }
  }
}

} // namespace gpu

inline void run_threads_in_turn(Block& body, bool is_threaded, Facts& facts) {
  gpu::check_blocks(body);
  gpu::replace_grids(body, is_threaded, facts);
}

// NOLINTNEXTLINE(misc-definitions-in-headers): where this is not inline, only src/runtime.cpp includes it
WEFT_ENTRY void allow_threads(const Recording& recording) { recording->run_threads_with(run_threads_in_turn); }

} // namespace weft::detail
