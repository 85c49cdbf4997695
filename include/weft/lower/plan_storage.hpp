// Gives temporaries their memory: small ones of constant size go on the stack, and the others of each
// block share heap memory where their lifetimes allow. Temporaries that nothing loads are dropped.
//
//   a = f(in);  b = g(a);  c = h(b);  out = k(c)   ->   allocate a, c;  allocate b;  ...
#pragma once

#include "weft/ir/statement.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

inline void drop_unread_temporaries(Block& root) {
  HashSet<const Entity*> loaded;
  for_each_statement(root, [&](Statement& statement) {
    for_each_load(statement, [&](const Value& access) { loaded.insert(access->subject.get()); });
  });
  const auto is_dead = [&](const Statement& statement) {
    const Ref<Buffer>* buffer = nullptr;
    if (const auto* store = statement.as<Store>()) buffer = &store->buffer;
    if (const auto* allocate = statement.as<Allocate>()) buffer = &allocate->tenants.front();
    return buffer && (*buffer)->role == BufferRole::temporary && !loaded.contains(buffer->get());
  };
  erase_if(root, is_dead);
  for_each_statement(
      root, [&](Statement& statement) { for_each_block(statement, [&](Block& block) { erase_if(block, is_dead); }); });
}

/// The smallest come first, since they are the ones that may end up in registers.
inline void choose_stack_buffers(Block& root) {
  List<std::pair<Wide, Allocate*>> candidates;
  for_each_statement(root, [&](Statement& statement) {
    if (auto* allocate = statement.as<Allocate>(); allocate && allocate->bytes.is(Kind::constant))
      candidates.emplace_back(*as_integer(allocate->bytes), allocate);
  });
  sort_stably(candidates, [](const auto& a, const auto& b) { return a.first < b.first; });
  Wide total = 0;
  for (const auto& [bytes, allocate] : candidates) {
    total += std::max<Wide>(bytes, allocate->tenants.front()->alignment);
    if (bytes <= limits::stack_buffer && total <= limits::stack_total) allocate->memory = Memory::stack;
  }
}

/// Allocations move to the top of the block, so that none comes between two parallel loops. One whose size is loaded
/// stays behind the statements that check or store what it loads.
inline void share_heap_memory(Block& block) {
  struct Lifetime {
    std::size_t first;
    std::size_t last;
    /// What a subroutine uses must last as long as it can be called.
    void reach(std::size_t position) { last = std::max(last, position); }
  };
  Block allocations;
  Block rest;
  for (Statement& statement : block) {
    for_each_block(statement, [](Block& inner) { share_heap_memory(inner); });
    const Allocate* allocate = statement.as<Allocate>();
    (allocate && !allocate->bytes.has(Feature::load) ? allocations : rest).push_back(std::move(statement));
  }
  HashMap<const Buffer*, Lifetime> lifetimes;
  for (std::size_t i = 0; i < rest.size() && allocations.size() > 1; ++i)
    for (const Ref<Buffer>& buffer : buffers_used(rest[i]))
      lifetimes.emplace(buffer.get(), Lifetime{i, i}).first->second.reach(rest[i].as<Subroutine>() ? rest.size() : i);

  block.clear();
  List<std::size_t> busy_until;
  for (Statement& statement : allocations) {
    const Allocate& wanted = *statement.as<Allocate>();
    const Lifetime life = lifetimes[wanted.tenants.front().get()];
    std::size_t slot = wanted.memory == Memory::heap ? 0 : block.size();
    while (slot < block.size() &&
           (block[slot].as<Allocate>()->memory != Memory::heap || busy_until[slot] >= life.first))
      ++slot;
    if (slot == block.size()) {
      block.push_back(wanted);
      busy_until.push_back(life.last);
      continue;
    }
    Allocate& shared = *block[slot].as<Allocate>();
    shared.tenants.push_back(wanted.tenants.front());
    if (shared.bytes != wanted.bytes) shared.bytes = maximum(shared.bytes, wanted.bytes);
    busy_until[slot] = life.last;
  }
  append(block, std::move(rest));
}

inline void plan_storage(Block& root) {
  drop_unread_temporaries(root);
  choose_stack_buffers(root);
  share_heap_memory(root);
}

} // namespace weft::detail
