// Rewrites the division family in terms of shifts, masks and truncating division, unsigned and narrow
// where ranges allow, so that no emitter has to know the others.
//
//   floordiv(x, 8) -> x >> 3        floormod(x, y) -> u64(x) % u64(y)   where 0 <= x and 0 <= y
#pragma once

#include "weft/analysis/facts.hpp"

#include <bit>
#include <cstdint>

namespace weft::detail {

inline Value lowered_division(const Value& node, Facts& facts) {
  const Type type = node.type();
  const Value& a = node[0];
  const Value& b = node[1];
  const bool is_remainder = node.is(Kind::floor_mod);
  const Wide constant = as_integer(b).value_or(0);
  if (constant > 0 && std::has_single_bit(static_cast<Bits>(constant)) && !node.is(Kind::ceil_div))
    return is_remainder ? binary(Kind::bit_and, a, integer(type, constant - 1))
                        : binary(Kind::shift_right, a, integer(type, std::countr_zero(static_cast<Bits>(constant))));
  const Range both_ranges = hull(facts.range(a), facts.range(b));
  if (both_ranges.low >= 0 && !node.is(Kind::ceil_div)) {
    Type plain = type.with_category(Category::unsigned_integer);
    if (type.bits == 64 && both_ranges.high <= type_of<std::uint32_t>.highest()) plain.bits = 32;
    return convert(type, binary(is_remainder ? Kind::mod : Kind::div, convert(plain, a), convert(plain, b)));
  }
  const Value quotient = binary(Kind::div, a, b);
  const Value remainder = binary(Kind::mod, a, b);
  const Value is_inexact = ne(remainder, 0);
  const Value is_negative = lt(facts.range(b).low > 0 ? remainder : binary(Kind::bit_xor, remainder, b), 0);
  if (node.is(Kind::ceil_div)) return quotient + convert(type, both(is_inexact, negation(is_negative)));
  const Value rounded_up = both(is_inexact, is_negative);
  return is_remainder ? choose(rounded_up, remainder + b, remainder) : quotient - convert(type, rounded_up);
}

inline void lower_division(Block& block, Facts& facts) {
  ValueMap<Value> done;
  const auto lower = [&](const Value& node) {
    if (node.is(Kind::size)) return node[0];
    return node.is(Kind::floor_div) || node.is(Kind::floor_mod) || node.is(Kind::ceil_div)
               ? lowered_division(node, facts)
               : node;
  };
  for (Statement& statement : block) {
    for_each_block(statement, facts, [&](Block& inner) { lower_division(inner, facts); });
    for_each_value(statement, [&](Value& value) {
      value = rewrite(value, [](const Value& node) { return node->depth > 1; }, lower, done);
    });
  }
}

} // namespace weft::detail
