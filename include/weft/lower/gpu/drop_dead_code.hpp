// Drops from a device function the named values and the temporaries that nothing uses, such as the members of a tuple
// that its reader ignores. Device compilers warn of them.
#pragma once

#include "weft/ir/operation.hpp"
#include "weft/ir/statement.hpp"

namespace weft::detail::gpu {

inline bool is_dead(Statement& statement, const HashSet<const Entity*>& used) {
  const auto is_unused = [&](const Ref<Buffer>& buffer) {
    return buffer->scope != Scope::global && !used.contains(buffer.get());
  };
  if (const auto* let = statement.as<Let>()) {
    const bool has_effect = let->value.is(Kind::call) && subject<Operation>(let->value).effect != Effect::none;
    const bool is_used = used.contains(let->variable->subject.get());
    if (has_effect && !is_used) statement = Evaluate{let->value};
    return !has_effect && !is_used;
  }
  if (const auto* store = statement.as<Store>()) return is_unused(store->buffer);
  if (const auto* allocate = statement.as<Allocate>()) return is_unused(allocate->tenants.front());
  if (const auto* branch = statement.as<If>()) return branch->then_block.empty() && branch->else_block.empty();
  return statement.as<Loop>() && statement.as<Loop>()->body.empty();
}

/// Returns whether it dropped anything.
inline bool drop_unused(Block& block, const HashSet<const Entity*>& used) {
  bool dropped = false;
  for (Statement& statement : block)
    for_each_block(statement, [&](Block& inner) { dropped = drop_unused(inner, used) || dropped; });
  const std::size_t before = block.size();
  expand(block, [&](Statement& statement, Block& output) {
    if (!is_dead(statement, used)) output.push_back(std::move(statement));
  });
  return dropped || block.size() < before;
}

inline void drop_dead_code(Block& body) {
  for (bool dropped = true; dropped;) {
    Values roots;
    for_each_statement(
        body, [&](Statement& statement) { for_each_value(statement, [&](Value& value) { roots.push_back(value); }); });
    HashSet<const Entity*> used;
    walk(bundle(std::move(roots)), [&](const Value& node) {
      if (node->subject) used.insert(node->subject.get());
      return true;
    });
    dropped = drop_unused(body, used);
  }
}

} // namespace weft::detail::gpu
