// Replaces the calls to intrinsics that the user's rules left: by the target's rule, else the portable expansion.
//
//   clz(x)   ->   ctlz(x) on a CPU, or popcount(~(x | x >> 1 | ...)) and so on where there is no rule
#pragma once

#include "weft/intrinsics/expansions.hpp"
#include "weft/intrinsics/halves.hpp"
#include "weft/intrinsics/lane_by_lane.hpp"
#include "weft/intrinsics/rule.hpp"
#include "weft/ir/invoke.hpp"
#include "weft/ir/traverse.hpp"

#include <string>

namespace weft::detail {

inline bool is_intrinsic_call(const Value& value) {
  return value.is(Kind::call) && value->subject && subject<Operation>(value).linkage == Linkage::intrinsic;
}

/// The last of `rules` that applies to the call `node`, or null.
inline const Rule* find_rule(const List<Rule>& rules, const Value& node) {
  for (auto candidate = rules.rbegin(); candidate != rules.rend(); ++candidate)
    if (candidate->type == node[0].type() && candidate->operation == name_of(node)) return &*candidate;
  return nullptr;
}

/// Leaves no intrinsic, and no arithmetic on 16-bit floats. It recurses once for each expansion that uses another,
/// never along `root`.
inline Value lower_intrinsics(const Value& root, const List<Rule>& target_rules, const std::string& target_name,
                              ValueMap<Value>& done, Arithmetic arithmetic = {}, int expansions = 0) {
  constexpr int longest_chain = 32;
  expect(expansions < longest_chain, "rules that do not expand into one another without end");
  const auto lower = [&](const Value& given) {
    const auto become = [&](const Value& expansion) {
      for (const Value& operand : given->operands) done.emplace(operand, operand); // they are lowered already
      return lower_intrinsics(expansion, target_rules, target_name, done, arithmetic, expansions + 1);
    };
    if (const Value in_float = halves::arithmetic(given)) return become(in_float);
    // These two are left only in shapes, which `gather_stages` and `check_accesses` do not rewrite.
    if (is_marker(given, Marker::assume)) return given[1];
    if (is_intrinsic_call(given) && subject<Operation>(given).declaration)
      fail("a shape cannot use '{}'. Make shapes of the built-in operations.", {name_of(given)});
    const bool is_fmod = given.is(Kind::mod) && given.type().is_float();
    Value node = is_fmod ? call(operation_of<Fmod>(), given.type(), given->operands) : given;
    if (!is_intrinsic_call(node)) return node;
    if (const Rule* own = find_rule(target_rules, node)) return become(own->expand(node->operands));
    if (const Value portable = expanded(node, arithmetic)) return become(portable);
    if (!node[0].type().is_half())
      fail("the target '{}' has no '{}' for {}. Give build a rule for it.",
           {target_name, name_of(node), to_string(node[0].type())});
    return become(halves::through_float(node));
  };
  return rewrite(
      root, [](const Value& value) { return value->depth > 1; },
      [&](const Value& node) { return lane_by_lane(node, lower); }, done);
}

} // namespace weft::detail

#ifndef WEFT_COMPILE_ONCE
#include "weft/intrinsics/portable.hpp"
#endif
