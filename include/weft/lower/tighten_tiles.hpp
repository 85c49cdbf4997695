// Takes the overhead out of the loops that only update a tile of accumulators. Each height that the tile can have at an
// edge gets a loop with no test inside, and the loop of a whole tile takes several steps at a time.
//
//   for k: row 0; if 1 < n: row 1; if 2 < n: row 2
//   ->   if 2 < n: (for k: rows 0 to 2); else if 1 < n: (for k: rows 0 and 1); else for k: row 0
#pragma once

#include "weft/analysis/bounds.hpp"
#include "weft/lower/simplify_loops.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

/// The store in `statement`, if that only updates one vector of a tile; or else null.
inline const Store* tile_update(const Statement& statement) {
  const auto* lanes = statement.as<Loop>();
  if (!lanes || lanes->style.kind != LoopKind::vectorized || lanes->body.size() != 1) return nullptr;
  const auto* store = lanes->body.front().as<Store>();
  return store && store->buffer->accumulates() ? store : nullptr;
}

/// Whether the body of `loop` is updates, and then more of them under conditions that are the same throughout, each of
/// which implies the one before.
inline bool has_optional_rows(const Loop& loop, Facts& facts) {
  constexpr std::size_t most_rows = 8; // the code grows with their square
  Values conditions;
  for (const Statement& statement : loop.body) {
    if (conditions.empty() && tile_update(statement)) continue;
    const If* row = statement.as<If>();
    if (!row || !row->else_block.empty() || !all_of(row->then_block, tile_update) || row->condition->features != 0 ||
        depends_on(row->condition, loop.variable))
      return false;
    const Facts::Scope scope(facts);
    facts.assume(row->condition);
    if (!conditions.empty() && !facts.proves(conditions.back())) return false;
    conditions.push_back(row->condition);
  }
  return !conditions.empty() && conditions.size() < most_rows;
}

inline Block by_height(Loop loop) {
  Block rows = std::exchange(loop.body, {});
  Block versions;
  for (Statement& statement : rows) {
    If* row = statement.as<If>();
    if (!row) {
      loop.body.push_back(std::move(statement));
      continue;
    }
    if (versions.empty()) versions = block_of(loop);
    append(loop.body, std::move(row->then_block));
    versions = block_of(If{row->condition, block_of(loop), std::move(versions)});
  }
  return versions;
}

/// Whether `loop` updates a large tile just once, with so little work that stepping its pointers would show.
inline bool is_one_step(Loop& loop, Facts& facts) {
  constexpr std::size_t fewest_updates = 4;
  constexpr std::uint32_t longest_loop_to_leave = 16;
  ValueSet updated;
  return loop.body.size() >= fewest_updates && is_zero(loop.begin) && !reads_memory(loop.end) &&
         facts.upper(loop.end) > longest_loop_to_leave && all_of(loop.body, [&](const Statement& statement) {
           const Store* store = tile_update(statement);
           return store && !store->value.has(Feature::call) && updated.insert(store->position);
         });
}

/// The terms of `position` that stay the same throughout `loop`, if a stride is among them; or else null.
inline Value start_of_row(const Value& position, const Loop& loop, const Value& lane) {
  Linear start = modular_form(position);
  start.constant = 0;
  erase_if(start.terms, [&](const Term& term) { return depends_on_any(term.atom, {loop.variable, lane}); });
  const bool has_stride = any_of(start.terms, [](const Term& term) { return term.atom.is(Kind::mul); });
  return has_stride && !reads_memory(position) ? start.value() : Value();
}

/// Names the start of each row that `loop` reads, just before it, and hides from LLVM how they are related. It would
/// derive them from the stride, which lives through the whole kernel and may be on the stack, anew at every step.
inline Block with_row_starts(Loop loop) {
  const Ref<Operation> opaque = share(Operation("opaque", Linkage::native, Effect::memory));
  Block block;
  ValueMap<Value> names;
  for (Statement& statement : loop.body) {
    if (!tile_update(statement)) continue;
    Loop& lanes = *statement.as<Loop>();
    Value& update = lanes.body.front().as<Store>()->value;
    update = rewrite(update, Feature::load, Kind::load, [&](const Value& access) {
      const Value start = access[0].type().is_vector() ? Value() : start_of_row(access[0], loop, lanes.variable);
      if (!start) return access;
      if (!names.contains(start)) {
        names[start] = variable("row");
        block.push_back(Let{names[start], call(opaque, index_type, {start})});
      }
      return with_operands(access, {names[start] + modular_form(access[0] - start).value(), access[1]});
    });
  }
  block.push_back(std::move(loop));
  return block;
}

inline Block in_longer_steps(Loop loop, Facts& facts) {
  constexpr std::int64_t steps = 4;
  const Value passes = simplify(floor_div(maximum(loop.end, 0), steps), facts);
  Loop longer = serial_loop({loop.variable, index(0), passes}, {});
  for (std::int64_t step = 0; step < steps; ++step) {
    Block copy = loop.body;
    transform_values(copy, Substitution(loop.variable, loop.variable * steps + step));
    append(longer.body, std::move(copy));
  }
  loop.begin = passes * steps;
  Block both_loops = block_of(std::move(longer));
  both_loops.push_back(std::move(loop));
  simplify_loops(both_loops, facts);
  return both_loops;
}

/// Whether `loop` saves a row of accumulators under a mask. Such a store is slow, and a tile that lacks only rows needs
/// none.
inline bool saves_with_mask(const Loop& loop, Facts& facts) {
  const Store* store = loop.body.size() == 1 ? loop.body.front().as<Store>() : nullptr;
  return loop.style.kind == LoopKind::vectorized && store && !store->buffer->accumulates() &&
         store->value.is(Kind::load) && buffer_of(store->value)->accumulates() && !loop.end.is(Kind::constant) &&
         !reads_memory(loop.end) && facts.upper(loop.end) >= loop.width;
}

inline If by_width(Loop loop) {
  Loop whole = loop;
  whole.end = index(loop.width);
  const Value is_whole = le(whole.end, loop.end);
  return {is_whole, block_of(std::move(whole)), block_of(std::move(loop))};
}

inline void tighten_tiles(Block& block, Facts& facts) {
  expand(block, [&](Statement& statement, Block& output) {
    for_each_block(statement, facts, [&](Block& inner) { tighten_tiles(inner, facts); });
    Loop* loop = statement.as<Loop>();
    const bool is_serial = loop && loop->style.kind == LoopKind::serial;
    if (is_serial && has_optional_rows(*loop, facts)) append(output, by_height(std::move(*loop)));
    else if (is_serial && is_one_step(*loop, facts)) append(output, in_longer_steps(std::move(*loop), facts));
    else if (loop && saves_with_mask(*loop, facts)) output.push_back(by_width(std::move(*loop)));
    else output.push_back(std::move(statement));
  });
}

/// Comes after whatever else looks at the positions of the loads.
inline void name_row_starts(Block& block) {
  constexpr std::size_t fewest_updates = 16;
  expand(block, [&](Statement& statement, Block& output) {
    for_each_block(statement, [](Block& inner) { name_row_starts(inner); });
    Loop* loop = statement.as<Loop>();
    const auto is_update = [](const Statement& inner) { return tile_update(inner) || inner.as<Evaluate>(); };
    if (loop && loop->style.kind == LoopKind::serial && loop->body.size() >= fewest_updates &&
        all_of(loop->body, is_update))
      append(output, with_row_starts(std::move(*loop)));
    else output.push_back(std::move(statement));
  });
}

} // namespace weft::detail
