// Brings each kernel into the one form that later passes know, with its threads mapped and its barriers in place:
//
//   allocate slices;  kernel: block z, y, x: thread z, y, x: { allocate shared;  the code of one thread }
#pragma once

#include "weft/lower/gpu/double_buffer.hpp"
#include "weft/lower/gpu/insert_barriers.hpp"
#include "weft/lower/gpu/lower_exchanges.hpp"
#include "weft/lower/gpu/map_runs.hpp"
#include "weft/lower/gpu/map_threads.hpp"
#include "weft/lower/gpu/separate_runs.hpp"
#include "weft/lower/gpu/settle_loops.hpp"

#include <array>
#include <cstddef>
#include <utility>

namespace weft::detail::gpu {

/// Has the temporaries in `body` say where they are: a buffer's scope was a wish so far.
inline void settle_scopes(Block& body, const KernelMemory& memory) {
  BufferMap settled;
  const auto is_in = [](const Block& allocations, const Ref<Buffer>& buffer) {
    return any_of(allocations,
                  [&](const Statement& statement) { return statement.as<Allocate>()->tenants.front() == buffer; });
  };
  for_each_statement(body, [&](Statement& statement) {
    const Allocate* allocate = statement.as<Allocate>();
    if (!allocate) return;
    const Ref<Buffer>& buffer = allocate->tenants.front();
    settled.emplace(buffer.get(), in_scope(*buffer, is_in(memory.global, buffer)   ? Scope::global
                                                    : is_in(memory.shared, buffer) ? Scope::shared
                                                                                   : Scope::local));
  });
  replace_buffers(body, settled);
}

inline void remove_team_allocations(Block& block, const KernelMemory& memory) {
  erase_if(block, [&](const Statement& statement) { return memory.begins_team_buffer(statement); });
  for (Statement& statement : block)
    for_each_block(statement, [&](Block& inner) { remove_team_allocations(inner, memory); });
}

/// The code of one thread, for a kernel that computes stages.
inline Block mapped_stages(Block body, Grid& grid, KernelMemory& memory, const DeviceLimits& limits, Facts& facts) {
  memory = MemoryAssigner(grid, limits, facts).assign(body);
  Block mapped = ThreadMapper(grid, memory, facts).map(std::move(body));
  DoubleBufferer{memory, limits, facts}(mapped);
  BarrierInserter([&](const Ref<Buffer>& buffer) { return contains(memory.team, buffer); },
                  [&](Statement& statement) {
                    return has_statement(statement, [&](const Statement& inner) {
                      return memory.begins_team_buffer(inner) || is_barrier(inner);
                    });
                  })(mapped);
  return mapped;
}

/// Has all the threads of the block clear its shared arrays.
inline void deal_out_fills(Block& block, Grid& grid) {
  for_each_statement(block, [&](Statement& statement) {
    if (!is_loop(statement, LoopKind::gpu_cooperative)) return;
    const List<Loop*> nest = grid_of(*statement.as<Loop>());
    const Value count = iterations_of(nest), turn = variable("turn");
    const std::array<Value, 3> thread{variable("x"), variable("y"), variable("z")};
    Value position = turn;
    for (std::size_t axis = 3; axis-- > 0;) position = position * grid.threads[axis] + thread[axis];
    Block work;
    if (const Store* store = fill_in(statement))
      work = only_if(lt(position, count),
                     block_of(Store{store->buffer, store->buffer->element_at(position * store->buffer->components),
                                    store->value}));
    work = block_of(serial_loop({turn, index(0), ceil_div(count, grid.thread_count())}, std::move(work)));
    for (std::size_t axis = 0; axis < 3; ++axis)
      work = block_of(loop_of(LoopKind::gpu_thread,
                              {thread[axis], index(0), grid.widths[thread[axis]] = index(grid.threads[axis])},
                              std::move(work), axis));
    statement = std::move(work.front());
  });
}

/// The code of one thread, for a launch of a procedure. Barriers keep the order of what its block's thread loops do;
/// within one of those, they are the user's to place.
inline Block mapped_procedure(Block body, Grid& grid, KernelMemory& memory, const DeviceLimits& limits, Facts& facts) {
  for_each_statement(body, [](Statement& statement) {
    if (is_loop(statement, LoopKind::vectorized) && has_statement(statement, is_check))
      statement.as<Loop>()->style = {};
  });
  Block* const block =
      is_loop(body.back(), LoopKind::gpu_block) ? &grid_of(*body.back().as<Loop>()).back()->body : nullptr;
  if (block) {
    deal_out_fills(*block, grid);
    ExchangeLowerer(grid, limits)(*block);
    RunSeparator(grid, Threads::concurrent).separate(*block);
  }
  memory = MemoryAssigner(grid, limits, facts).assign(body);
  pass_offsets(body);
  const auto holds_thread_loop = [](Statement& statement) {
    bool found = false;
    for_each_block(statement, [&](Block& inner) { found = found || any_statement(inner, is_thread_loop); });
    return found;
  };
  if (block && grid.thread_count() > 1)
    BarrierInserter([&](const Ref<Buffer>& buffer) { return !contains(memory.own, buffer); },
                    holds_thread_loop)(*block);
  return RunMapper(grid).map(std::move(body));
}

inline Block formed_kernel(Loop kernel, const DeviceLimits& limits, Facts& facts) {
  Grid grid = GridMeasurer(limits, facts).measure(kernel);
  KernelMemory memory;
  const auto map = any_of(kernel.body, starts_procedure) ? mapped_procedure : mapped_stages;
  Block mapped = map(std::move(kernel.body), grid, memory, limits, facts);
  remove_team_allocations(mapped, memory);

  Block body = memory.shared;
  append(body, std::move(mapped));
  for (std::size_t axis = 0; axis < 3; ++axis)
    if (grid.threads[axis] > 1)
      body = block_of(loop_of(LoopKind::gpu_thread, {grid.thread_index[axis], index(0), index(grid.threads[axis])},
                              std::move(body), axis));
  for (std::size_t axis = 0; axis < 3; ++axis)
    if (grid.blocks[axis])
      body = block_of(
          loop_of(LoopKind::gpu_block, {grid.block_index[axis], index(0), grid.blocks[axis]}, std::move(body), axis));
  kernel.body = std::move(body);
  Block result = memory.global;
  result.push_back(std::move(kernel));
  settle_scopes(result, memory);
  return result;
}

inline void form_kernels(Block& root, const DeviceLimits& limits, Facts& facts) {
  expand(root, [&](Statement& statement, Block& output) {
    if (is_kernel(statement)) return append(output, formed_kernel(std::move(*statement.as<Loop>()), limits, facts));
    for_each_block(statement, facts, [&](Block& inner) { form_kernels(inner, limits, facts); });
    output.push_back(std::move(statement));
  });
}

} // namespace weft::detail::gpu
