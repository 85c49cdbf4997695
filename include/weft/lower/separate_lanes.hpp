// Runs the calls in a vectorized loop lane by lane, in a serial loop of their own. The rest stays vectorized.
//
//   vectorized x: result[x] = f(x);  B[x] = result[x] * 2
//   ->   for x: result[x] = f(x);   vectorized x: B[x] = result[x] * 2
#pragma once

#include "weft/ir/operation.hpp"
#include "weft/ir/statement.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {

inline bool is_external_call(const Value& value) {
  return value.is(Kind::call) && subject<Operation>(value).linkage == Linkage::external;
}

inline bool has_scalar_call(Statement& root) {
  bool found = false;
  for_each_statement(root, [&](Statement& statement) {
    const Let* let = statement.as<Let>();
    found = found || statement.as<Evaluate>() || (let && is_external_call(let->value));
  });
  return found;
}

/// The statements inside any conditions that enclose all of `body`.
inline Block& guarded_core(Block& body) {
  If* branch = body.size() == 1 ? body.front().as<If>() : nullptr;
  return branch && branch->else_block.empty() ? guarded_core(branch->then_block) : body;
}

inline Block separate_lanes(Loop loop) {
  if (!any_of(loop.body, has_scalar_call)) return block_of(std::move(loop));
  Loop serial = serial_loop(loop.span(), loop.body);
  Block& first = guarded_core(serial.body);
  Block& second = guarded_core(loop.body);
  const auto count = first.rend() - detail::find_if(first.rbegin(), first.rend(), has_scalar_call);
  const auto is_let = [](const Statement& statement) { return statement.as<Let>() != nullptr; };
  if (first.begin() + count == first.end() || detail::any_of(first.begin(), first.begin() + count, is_let))
    return block_of(std::move(serial));
  first.erase(first.begin() + count, first.end());
  second.erase(second.begin(), second.begin() + count);
  return {std::move(serial), std::move(loop)};
}

} // namespace weft::detail
