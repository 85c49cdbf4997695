// Finds the strided vector loads in one block that together cover a square of memory, and loads its rows instead.
//
//   A[ramp(i, s)], A[ramp(i + 1, s)], ...   ->   rows A[ramp(i, 1)], A[ramp(i + s, 1)], ..., transposed in registers
#pragma once

#include "weft/lower/densify_accesses.hpp"
#include "weft/lower/transpose_vectors.hpp"

#include <bit>
#include <cstddef>
#include <utility>

namespace weft::detail {

/// The ramp `position`, `elements` further on and in normal form.
inline Value moved_ramp(const Value& position, std::size_t elements) {
  Linear start = modular_form(position[0]);
  start.constant += elements;
  return ramp(start.value(), position[1], position.type().lanes);
}

/// `block` has only stores and lets, so all its unguarded loads take place.
inline void transpose_squares(Block& block) {
  constexpr int widest = 16;
  Buffers stored;
  Values named;
  for (const Statement& statement : block) {
    if (const auto* store = statement.as<Store>()) stored.push_back(store->buffer);
    else named.push_back(statement.as<Let>()->variable);
  }
  Values columns;
  ValueMap<Value> as_written;
  for (Statement& statement : block) {
    for_each_load(statement, [&](const Value& access) {
      const Value& position = access[0];
      const auto lanes = static_cast<unsigned>(position.type().lanes);
      const Wide stride = constant_stride(position);
      if (!position.is(Kind::ramp) || (stride != 0 && magnitude(stride) <= widest_dense_stride) || lanes > widest ||
          !std::has_single_bit(lanes) || !is_true(guard_of(access)) || position.has(Feature::load) ||
          contains(stored, buffer_of(access)) || depends_on_any(position, named))
        return;
      columns.push_back(load(buffer_of(access), moved_ramp(position, 0)));
      as_written[columns.back()] = access;
    });
  }
  Block rows;
  ValueMap<Value> replacements;
  for (const Value& first : columns) {
    const Value& position = first[0];
    const auto lanes = static_cast<std::size_t>(position.type().lanes);
    Values square;
    while (square.size() < lanes) {
      const auto* next = as_written.find(load(buffer_of(first), moved_ramp(position, square.size())));
      if (!next || replacements.contains(next->second)) break;
      square.push_back(next->second);
    }
    if (square.size() < lanes) continue;
    Values loaded;
    for (int row = 0; row < position.type().lanes; ++row) {
      loaded.push_back(variable("row", first.type()));
      const Value start = extract_lane(position, row);
      rows.push_back(Let{loaded.back(), load(buffer_of(first), ramp(start, index(1), position.type().lanes))});
    }
    loaded = transposed_vectors(std::move(loaded));
    for (std::size_t column = 0; column < lanes; ++column) replacements[square[column]] = loaded[column];
  }
  if (rows.empty()) return;
  transform_values(block, [&](const Value& value) {
    return rewrite(
        value, [](const Value& node) { return node.has(Feature::load); }, [](const Value& node) { return node; },
        replacements);
  });
  append(rows, std::move(block));
  block = std::move(rows);
}

inline void transpose_loads(Block& block) {
  for (Statement& statement : block) for_each_block(statement, [](Block& inner) { transpose_loads(inner); });
  const auto is_plain = [](const Statement& statement) {
    const Let* let = statement.as<Let>();
    return statement.as<Store>() || (let && !(let->value.is(Kind::call) && let->value.has(Feature::load)));
  };
  if (block.size() > 1 && all_of(block, is_plain)) transpose_squares(block);
}

} // namespace weft::detail
