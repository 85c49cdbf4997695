// For Math::fast: spares min and max the work of passing a NaN on. It runs after reductions have been vectorized.
//
//   min(a, b)   ->   select(a < b, a, b)
#pragma once

#include "weft/ir/statement.hpp"

namespace weft::detail {

inline void assume_numbers(Block& block) {
  const auto compare = [](const Value& node) {
    if (!node.type().is_float() || (!node.is(Kind::min) && !node.is(Kind::max))) return node;
    return choose(node.is(Kind::min) ? lt(node[0], node[1]) : lt(node[1], node[0]), node[0], node[1]);
  };
  ValueMap<Value> done;
  transform_values(block, [&](const Value& value) {
    return rewrite(value, [](const Value& node) { return node->depth > 1; }, compare, done);
  });
}

} // namespace weft::detail
