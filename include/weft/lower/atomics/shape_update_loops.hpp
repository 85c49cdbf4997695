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

inline bool steps_by_one(const Value& position, const Value& counter, Facts& facts) {
  return as_integer(simplify(substitute(position, counter, counter + 1) - position, facts)) == 1;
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
  return is_independent && steps_by_one(position, loop.variable, facts) ? store : nullptr;
}

/// Updates keep the ports for memory busy, so the eight iterations of `group` take their bytes of an input from one
/// word. Only the loads of the first statement are sure to be in range. Returns what must come before the group.
inline Block load_bytes_together(Loop& group, Facts& facts) {
  constexpr Type word = type_of<std::uint64_t>;
  Block before;
  ValueMap<Value> bytes;
  for_each_load(group.body.front(), [&](const Value& access) {
    const Ref<Buffer> buffer = buffer_of(access);
    if (buffer->role != BufferRole::input || buffer->element.bits != 8 || !is_true(guard_of(access)) ||
        !collect(access[0], Feature::load, Kind::load).empty() || !steps_by_one(access[0], group.variable, facts))
      return;
    const Value all = loaded_variable(buffer->name, word);
    const Value first = substitute(access[0], group.variable, index(0));
    before.push_back(Let{all, reinterpret(word, load(buffer, ramp(first, index(1), word.bytes())))});
    bytes[access] = convert(access.type(), binary(Kind::shift_right, all, convert(word, group.variable * 8)));
  });
  transform_values(group.body, [&](const Value& value) {
    return rewrite(value, Feature::load, Kind::load,
                   [&](const Value& access) { return bytes.contains(access) ? bytes.at(access) : access; });
  });
  return before;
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
  Block body = dense ? Block() : load_bytes_together(group, facts);
  body.push_back(std::move(group));
  const Value groups = floor_div(maximum(count, 0), width);
  loop.begin = loop.begin + groups * width;
  return {serial_loop({outer, index(0), groups}, std::move(body)), std::move(loop)};
}

} // namespace weft::detail::atomics
