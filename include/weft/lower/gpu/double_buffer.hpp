// Fetches a loop's next tile into registers before it uses the present one, and stores it in the buffer's other half
// afterwards. That hides the latency of the loads, and leaves one barrier in each iteration.
//
//   for k: { tile = f(k);  use tile }
//   ->   tile[0] = f(0);  for k: { barrier;  next = f(k + 1);  use tile[k % 2];  tile[(k + 1) % 2] = next }
#pragma once

#include "weft/lower/gpu/assign_memory.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail::gpu {

class DoubleBufferer {
public:
  DoubleBufferer(const KernelMemory& memory, const DeviceLimits& limits, Facts& facts)
      : memory_(memory), limits_(limits), facts_(facts) {}

  void operator()(Block& block) {
    expand(block, [&](Statement& statement, Block& output) {
      if (Loop* loop = statement.as<Loop>()) pipeline(*loop, output);
      if (const Ref<Buffer> buffer = doubled_by(statement))
        fail("cannot double-buffer '{}': it is not computed at a serial loop. Compute it at one.", {buffer->name});
      for_each_block(statement, [&](Block& inner) { (*this)(inner); });
      output.push_back(std::move(statement));
    });
  }

private:
  static Ref<Buffer> doubled_by(const Statement& statement) {
    const Allocate* allocate = statement.as<Allocate>();
    return allocate && allocate->tenants.front()->half > 0 ? allocate->tenants.front() : Ref<Buffer>();
  }

  static bool stores_to(Statement& root, const Buffers& buffers) {
    return has_statement(root, [&](const Statement& inner) {
      return inner.as<Store>() && contains(buffers, inner.as<Store>()->buffer);
    });
  }

  /// Adds to `before` what must run ahead of the loop.
  void pipeline(Loop& loop, Block& before) {
    Buffers doubled;
    Buffers others;
    erase_if(loop.body, [&](const Statement& statement) {
      const Ref<Buffer> buffer = doubled_by(statement);
      if (buffer) before.push_back(statement);
      if (statement.as<Allocate>()) append(buffer ? doubled : others, statement.as<Allocate>()->tenants);
      return static_cast<bool>(buffer);
    });
    if (doubled.empty()) return;
    append(others, doubled);

    Block producers;
    Block consumers;
    for (Statement& statement : loop.body) {
      for (const Ref<Buffer>& buffer : doubled)
        shift_accesses(statement, buffer, floor_mod(loop.variable, 2) * buffer->half);
      (stores_to(statement, doubled) ? producers : consumers).push_back(std::move(statement));
    }
    for (Statement& producer : producers) require_independent(producer, others);
    append(before, only_if(lt(loop.begin, loop.end), in_iteration(producers, loop, loop.begin)));

    Block fetches;
    Block commits;
    loop.body = block_of(barrier());
    for (Statement& producer : in_iteration(producers, loop, loop.variable + 1))
      stage(std::move(producer), loop.body, fetches, commits);
    const Value has_next = lt(loop.variable + 1, loop.end);
    append(loop.body, only_if(has_next, std::move(fetches)));
    append(loop.body, std::move(consumers));
    append(loop.body, only_if(has_next, std::move(commits)));
  }

  void require_independent(Statement& producer, const Buffers& of_iteration) const {
    bool independent =
        !has_statement(producer, [&](const Statement& inner) { return memory_.begins_team_buffer(inner); });
    std::string name;
    for_each_statement(producer, [&](Statement& inner) {
      if (inner.as<Store>() && inner.as<Store>()->buffer->half > 0) name = inner.as<Store>()->buffer->name;
      for_each_load(
          inner, [&](const Value& access) { independent = independent && !contains(of_iteration, buffer_of(access)); });
    });
    if (!independent)
      fail("cannot double-buffer '{}': it reads memory that the same iteration writes.\n"
           "Inline what it reads, or compute that outside the loop.",
           {name});
  }

  static Block in_iteration(Block block, const Loop& loop, const Value& iteration) {
    transform_values(block, Substitution(loop.variable, iteration));
    return block;
  }

  /// The one store in a nest of conditions and unrolled or vectorized loops, which are added to `loops`; or null.
  static Store* sole_store(Statement& statement, List<const Loop*>& loops) {
    Loop* loop = statement.as<Loop>();
    If* branch = statement.as<If>();
    if (loop) loops.push_back(loop);
    Block* body = loop && loop->has_width()              ? &loop->body
                  : branch && branch->else_block.empty() ? &branch->then_block
                                                         : nullptr;
    return body && body->size() == 1 ? sole_store(body->front(), loops) : statement.as<Store>();
  }

  /// Whether the device can run `store` in the background. `loops` are those around it.
  bool is_copied_ahead(const Store& store, const List<const Loop*>& loops) const {
    if (!limits_.copies_ahead || loops.empty() || !store.value.is(Kind::load) || !is_true(guard_of(store.value)))
      return false;
    const Loop& lanes = *loops.back();
    const auto is_dense = [&](const Value& position) {
      return !depends_on(modular_form(position).without({lanes.variable, 1}).value(), lanes.variable);
    };
    return lanes.style.kind == LoopKind::vectorized && buffer_of(store.value)->scope == Scope::global &&
           lanes.width * store.value.type().bytes() % limits_.vector_bytes == 0 && is_dense(store.position) &&
           is_dense(store.value[0]);
  }

  /// Splits `producer` in two, with registers in between, if it is plain enough. Otherwise it all comes first.
  void stage(Statement producer, Block& allocations, Block& fetches, Block& commits) {
    for_each_statement(producer, [](Statement& inner) {
      if (Store* store = inner.as<Store>(); store && store->buffer->half > 0) store->caching = Caching::ahead;
    });
    List<const Loop*> loops;
    if (Store* store = sole_store(producer, loops); store && !is_copied_ahead(*store, loops)) {
      Values indices;
      Values extents;
      for (const Loop* loop : loops) {
        indices.push_back(loop->variable);
        extents.push_back(index(loop->width));
      }
      const Layouts next{Layout::dense(
          temporary_buffer(store->buffer->name + ".next", store->buffer->held(), BufferRole::temporary), extents)};
      allocations.push_back(allocation(next[0].buffer, extents, facts_));
      const Value value = std::exchange(store->value, load_tuple(next, indices)[0]);
      commits.push_back(producer);
      *store = {next[0].buffer, next[0].position(indices), value};
    }
    fetches.push_back(std::move(producer));
  }

  const KernelMemory& memory_;
  const DeviceLimits& limits_;
  Facts& facts_;
};

} // namespace weft::detail::gpu
