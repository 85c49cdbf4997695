// Moves the tests of data-dependent indices out of expressions, into statements just before them.
//
//   B[i] = A[checked(I[i], n)]   ->   check 0 <= I[i] && I[i] < n;  B[i] = A[I[i]]
#pragma once

#include "weft/ir/statement.hpp"

namespace weft::detail {

inline void extract_checks(Block& block) {
  expand(block, [](Statement& statement, Block& output) {
    ValueMap<Value> done;
    const auto extract = [&](const Value& node) {
      if (!node.is(Kind::checked)) return node;
      output.push_back(Check{either(negation(guard_of(node)), within(node[0], node[1])),
                             Ref<Failure>(node->subject.get()), node[0], node[1]});
      return node[0];
    };
    for_each_value(statement, [&](Value& value) {
      value = rewrite(value, [](const Value& node) { return node.has(Feature::checked); }, extract, done);
    });
    for_each_block(statement, [](Block& inner) { extract_checks(inner); });
    output.push_back(std::move(statement));
  });
}

} // namespace weft::detail
