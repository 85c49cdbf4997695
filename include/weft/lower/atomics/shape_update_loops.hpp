// On a CPU, speeds up a short innermost loop whose atomics have become plain updates. Its iterations had to run one at
// a time so far. Now it is vectorized if it updates along a row, and unrolled otherwise.
//
//   for i in [0, n): h[A[i]] += 1   ->   for o in [0, n / 8): unrolled k: h[A[o * 8 + k]] += 1;  the rest as before
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/ir/procedure.hpp"
#include "weft/lower/lowered.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace weft::detail::atomics {

/// Whether `body` only names values, checks them and stores, in a few operations on scalars.
inline bool is_short_and_plain(Block& body) {
  constexpr int most_operations = 128;
  int operations = 0;
  const bool does_more = any_statement(body, [&](Statement& statement) {
    bool is_plain = statement.as<Let>() || statement.as<Check>() || statement.as<Store>() || statement.as<If>();
    for_each_value(statement, [&](Value& root) {
      walk(root, [&](const Value& node) {
        const bool leaves = node.is(Kind::call) && subject<Operation>(node).linkage == Linkage::external;
        is_plain = is_plain && !leaves && !is_effect_call(node) && !node.type().is_vector();
        return ++operations <= most_operations;
      });
    });
    return !is_plain;
  });
  return !does_more && operations <= most_operations;
}

/// The only store in `loop`, if each iteration has an element to itself, just after that of the one before.
inline const Store* store_along_row(Loop& loop, Facts& facts) {
  const Store* const store = loop.body.back().as<Store>();
  if (!store || store->buffer->components > 1) return nullptr;
  const Value& position = store->position;
  bool is_independent = true;
  for (Statement& statement : loop.body) {
    const Let* let = statement.as<Let>();
    if (let ? depends_on(position, let->variable) : !statement.as<Check>() && &statement != &loop.body.back())
      return nullptr;
    for_each_load(statement, [&](const Value& access) {
      is_independent = is_independent && (buffer_of(access) != store->buffer || access[0] == position);
    });
  }
  const Value step = simplify(substitute(position, loop.variable, loop.variable + 1) - position, facts);
  return is_independent && as_integer(step) == 1 ? store : nullptr;
}

inline Block shape_update_loop(Loop loop, const Machine& machine, Facts& facts) {
  constexpr std::int64_t copies = 8;
  const Value count = loop.end - loop.begin;
  if (loop.style.kind != LoopKind::serial || !is_short_and_plain(loop.body) || facts.may_wrap(count))
    return block_of(std::move(loop));
  const Store* const dense = store_along_row(loop, facts);
  const std::int64_t width = dense ? machine.vector_bytes / dense->buffer->element.bytes() : copies;
  if (facts.upper(count) < width) return block_of(std::move(loop));

  const Value outer = variable(name_of(loop.variable) + ".outer"), inner = variable(name_of(loop.variable) + ".inner");
  Loop group = serial_loop({inner, index(0), index(width)}, loop.body);
  transform_values(group.body, Substitution(loop.variable, loop.begin + outer * width + inner));
  group.style.kind = dense ? LoopKind::vectorized : LoopKind::unrolled;
  group.width = width;
  const Value groups = floor_div(maximum(count, 0), width);
  loop.begin = loop.begin + groups * width;
  return {serial_loop({outer, index(0), groups}, block_of(std::move(group))), std::move(loop)};
}

} // namespace weft::detail::atomics
