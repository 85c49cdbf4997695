// What intrinsics become on a target that has no rule for them.
#pragma once

#include "weft/intrinsics/halves.hpp"
#include "weft/intrinsics/math/rules.hpp"
#include "weft/intrinsics/packed_dp4a.hpp"

namespace weft::detail {

/// `sqrt` and `fma` have none: they must be correctly rounded, and every target has its own.
inline const List<Rule>& portable_rules() {
  static const List<Rule> rules = with_dp4a(halves::with_expansions(math::with_expansions({})));
  return rules;
}

} // namespace weft::detail
