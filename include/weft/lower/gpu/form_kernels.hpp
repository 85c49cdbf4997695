// Brings each kernel into the one form that later passes know, with its threads mapped and its barriers in place:
//
//   allocate slices;  kernel: block z, y, x: thread z, y, x: { allocate shared;  the code of one thread }
#pragma once

#include "weft/lower/gpu/double_buffer.hpp"
#include "weft/lower/gpu/insert_barriers.hpp"
#include "weft/lower/gpu/map_threads.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail::gpu {

/// Has the temporaries in `body` say where they are: a buffer's scope was a wish so far.
inline void settle_scopes(Block& body, const KernelMemory& memory) {
  HashMap<const Entity*, Ref<Buffer>> settled;
  const auto settle = [&](Ref<Buffer>& buffer, Scope scope) {
    Buffer copy(buffer->name, buffer->held(), buffer->role);
    copy.scope = scope;
    copy.alignment = buffer->alignment;
    const Entity* const wished = buffer.get();
    buffer = settled.emplace(wished, share(std::move(copy))).first->second;
  };
  const auto is_in = [](const Block& allocations, const Ref<Buffer>& buffer) {
    return any_of(allocations,
                  [&](const Statement& statement) { return statement.as<Allocate>()->tenants.front() == buffer; });
  };
  for_each_statement(body, [&](Statement& statement) {
    if (Allocate* allocate = statement.as<Allocate>()) {
      Ref<Buffer>& buffer = allocate->tenants.front();
      settle(buffer, is_in(memory.global, buffer)   ? Scope::global
                     : is_in(memory.shared, buffer) ? Scope::shared
                                                    : Scope::local);
    }
    for_each_value(statement, [&](Value& value) {
      value = rewrite(
          value, [](const Value& node) { return node.has(Feature::load); },
          [&](const Value& node) {
            const auto* found = node->subject ? settled.find(node->subject.get()) : nullptr;
            return found ? make(node->kind, node.type(), node->operands, found->second) : node;
          });
    });
    if (Store* store = statement.as<Store>())
      if (const auto* found = settled.find(store->buffer.get())) store->buffer = found->second;
  });
}

inline void remove_team_allocations(Block& block, const KernelMemory& memory) {
  erase_if(block, [&](const Statement& statement) { return memory.begins_team_buffer(statement); });
  for (Statement& statement : block)
    for_each_block(statement, [&](Block& inner) { remove_team_allocations(inner, memory); });
}

inline Block formed_kernel(Loop kernel, const DeviceLimits& limits, Facts& facts) {
  const Grid grid = GridMeasurer(limits, facts).measure(kernel);
  const KernelMemory memory = MemoryAssigner(grid, limits, facts).assign(kernel.body);
  Block mapped = ThreadMapper(grid, memory, facts).map(std::move(kernel.body));
  DoubleBufferer{memory, limits, facts}(mapped);
  BarrierInserter{memory}(mapped);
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

/// `root` holds only kernels and allocations.
inline void form_kernels(Block& root, const DeviceLimits& limits, Facts& facts) {
  expand(root, [&](Statement& statement, Block& output) {
    if (Loop* kernel = statement.as<Loop>()) append(output, formed_kernel(std::move(*kernel), limits, facts));
    else output.push_back(std::move(statement));
  });
}

} // namespace weft::detail::gpu
