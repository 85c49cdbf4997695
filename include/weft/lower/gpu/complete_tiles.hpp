// Runs a whole tile of registers where only part of it is needed, if the rest can load only from inside temporaries.
// A thread at the edge then runs the same code as the others, with no test for each element.
//
//   unrolled j in [0, min(n, 8)): acc[j] += a * shared[j]   ->   unrolled j in [0, 8): the same
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/ir/statement.hpp"

namespace weft::detail::gpu {

class TileCompleter {
public:
  explicit TileCompleter(Facts& facts) : facts_(facts) {}

  void operator()(Block& block) {
    for (Statement& statement : block) {
      if (const auto* allocate = statement.as<Allocate>(); allocate && allocate->memory == Memory::stack)
        sizes_[allocate->tenants.front().get()] =
            as_integer(allocate->bytes).value_or(0) / allocate->tenants.front()->element.bytes();
      if (List<Loop*> nest; can_complete(statement, nest))
        for (Loop* loop : nest) loop->end = index(loop->width);
      for_each_block(statement, facts_, [&](Block& inner) { (*this)(inner); });
    }
  }

private:
  /// Adds the loops around the store to `nest`.
  bool can_complete(Statement& statement, List<Loop*>& nest) {
    if (statement.as<Store>()) return !nest.empty() && is_harmless(statement, nest);
    Loop* loop = statement.as<Loop>();
    if (!loop || !loop->has_width() || !loop->may_overrun || loop->body.size() != 1) return false;
    nest.push_back(loop);
    const Facts::Scope scope(facts_);
    facts_.enter({loop->variable, index(0), index(loop->width)});
    return can_complete(loop->body.front(), nest);
  }

  bool is_inside(const Ref<Buffer>& buffer, const Value& position) {
    const auto* size = sizes_.find(buffer.get());
    return size && !position.type().is_vector() && facts_.proves(within(position, integer(index_type, size->second)));
  }

  /// Whether each iteration of the nest, in each run of it that has another position, has an element of its own.
  bool is_own_element(const Value& position, const List<Loop*>& nest) {
    Linear form = modular_form(position);
    if (any_of(nest, [&](const Loop* loop) { return form.coefficient_of(loop->variable) == 0; })) return false;
    sort_stably(form.terms, [](const Term& a, const Term& b) { return a.coefficient < b.coefficient; });
    Wide reached = 0;
    for (const auto& [atom, stride] : form.terms) {
      const Range range = facts_.range(atom);
      if (!atom.is(Kind::variable) || stride <= reached || range.low != 0) return false;
      reached += stride * range.high;
    }
    return form.constant == 0;
  }

  bool is_harmless(Statement& statement, const List<Loop*>& nest) {
    const Store& store = *statement.as<Store>();
    bool harmless = store.buffer->scope == Scope::local && is_inside(store.buffer, store.position) &&
                    is_own_element(store.position, nest);
    for_each_load(statement,
                  [&](const Value& access) { harmless = harmless && is_inside(buffer_of(access), access[0]); });
    return harmless;
  }

  Facts& facts_;
  /// The elements in each buffer of a thread or a block.
  HashMap<const Buffer*, Wide> sizes_;
};

inline void complete_tiles(Block& block, Facts& facts) { TileCompleter{facts}(block); }

} // namespace weft::detail::gpu
