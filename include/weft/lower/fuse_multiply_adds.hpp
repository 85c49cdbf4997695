// Contracts a * b + c. Doing it here, and not in the back end, gives a vector body and its scalar tail
// the same bits, and leaves the expansions of intrinsics exactly as they were written.
#pragma once

#include "weft/ir/operation.hpp"
#include "weft/ir/statement.hpp"

namespace weft::detail {

inline void fuse_multiply_adds(Block& block) {
  const Ref<Operation> fma = share(Operation("fma", Linkage::native));
  const auto fuse = [&](const Value& node) {
    if (!node.type().is_float() || node.type().is_half() || (!node.is(Kind::add) && !node.is(Kind::sub))) return node;
    const auto signed_as_right = [&](const Value& value) {
      return node.is(Kind::sub) ? unary(Kind::negate, value) : value;
    };
    if (node[1].is(Kind::mul)) return call(fma, node.type(), {signed_as_right(node[1][0]), node[1][1], node[0]});
    if (node[0].is(Kind::mul)) return call(fma, node.type(), {node[0][0], node[0][1], signed_as_right(node[1])});
    return node;
  };
  ValueMap<Value> done;
  transform_values(block, [&](const Value& value) {
    return rewrite(value, [](const Value& node) { return node->depth > 2; }, fuse, done);
  });
}

} // namespace weft::detail
