// Lets `dp4a` do the addition around it, so that each step of `sum(dp4a(a, b, 0), k)` is one instruction.
//
//   total + dp4a(a, b, 0)   ->   dp4a(a, b, total)
#pragma once

#include "weft/intrinsics/dispatch.hpp"
#include "weft/intrinsics/dp4a.hpp"
#include "weft/ir/statement.hpp"

namespace weft::detail {

inline void fuse_dot_products(Block& block) {
  const auto starts_at_zero = [](const Value& term) {
    return is_intrinsic_call(term) && name_of(term) == Dp4a::name && is_zero(term[2]);
  };
  const auto fuse = [&](const Value& node) {
    if (!node.is(Kind::add)) return node;
    if (starts_at_zero(node[1])) return with_operands(node[1], {node[1][0], node[1][1], node[0]});
    return starts_at_zero(node[0]) ? with_operands(node[0], {node[0][0], node[0][1], node[1]}) : node;
  };
  ValueMap<Value> done;
  transform_values(block, [&](const Value& value) {
    return rewrite(value, [](const Value& node) { return node.has(Feature::call); }, fuse, done);
  });
}

} // namespace weft::detail
