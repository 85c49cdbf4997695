// Adds to a target's rules those that its arithmetic and the math mode allow. The target's own still win.
#pragma once

#include "weft/intrinsics/math/rules.hpp"
#include "weft/lower/lowered.hpp"

namespace weft::detail {

inline List<Rule> choose_rules(const Machine& machine, Math mode, const List<Rule>& target_rules) {
  List<Rule> rules;
  if (machine.fused_multiply_add) {
    math::add_expansions(rules, math::with_fused_fma);
    math::add_expansions(rules, math::of_float_with_fused_fma, {&type_of<float>, 1});
  }
  if (machine.rounded_division) math::add_expansions(rules, math::with_rounded_division);
  if (mode == Math::fast) {
    math::add_expansions(rules, math::approximations, {&type_of<float>, 1});
    math::add_expansions(rules, math::without_nan);
  }
  append(rules, target_rules);
  return rules;
}

} // namespace weft::detail
