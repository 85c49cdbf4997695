// Drops from a device function the named values and the temporaries that nothing uses, such as the members of a tuple
// that its reader ignores. Device compilers warn of them.
#pragma once

#include "weft/ir/procedure.hpp"
#include "weft/ir/statement.hpp"

namespace weft::detail::gpu {

inline HashSet<const Entity*> entities_used(Block& block) {
  Values roots;
  for_each_statement(
      block, [&](Statement& statement) { for_each_value(statement, [&](Value& value) { roots.push_back(value); }); });
  HashSet<const Entity*> used;
  walk(bundle(std::move(roots)), [&](const Value& node) {
    if (node->subject) used.insert(node->subject.get());
    return true;
  });
  return used;
}

/// `unread` are the buffers of outer blocks that nothing loads. Returns whether it dropped anything.
inline bool drop_unused(Block& block, Buffers unread) {
  const bool defines =
      any_of(block, [](const Statement& statement) { return statement.as<Let>() || statement.as<Allocate>(); });
  const HashSet<const Entity*> used = defines ? entities_used(block) : HashSet<const Entity*>();
  bool dropped = false;
  const auto is_dead = [&](Statement& statement) {
    for_each_block(statement, [&](Block& inner) { dropped = drop_unused(inner, unread) || dropped; });
    if (const auto* let = statement.as<Let>(); let && !used.contains(let->variable->subject.get())) {
      if (!any_of(collect(let->value, Feature::call, Kind::call), is_effect_call)) return true;
      statement = Evaluate{let->value};
    }
    if (const auto* allocate = statement.as<Allocate>(); allocate && !used.contains(allocate->tenants.front().get()))
      return unread.push_back(allocate->tenants.front()), true;
    if (const auto* store = statement.as<Store>()) return contains(unread, store->buffer);
    if (const auto* branch = statement.as<If>()) return branch->then_block.empty() && branch->else_block.empty();
    return statement.as<Loop>() && statement.as<Loop>()->body.empty();
  };
  expand(block, [&](Statement& statement, Block& output) {
    if (is_dead(statement)) dropped = true;
    else output.push_back(std::move(statement));
  });
  return dropped;
}

inline void drop_dead_code(Block& body) {
  while (drop_unused(body, {})) {
  }
}

} // namespace weft::detail::gpu
