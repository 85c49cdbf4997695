// Lowers `dp4a` in two steps. It first becomes a call of the same name on three 32-bit scalars, the first two with the
// bytes packed, which is what instructions take. A target has rules for that one, or leaves it to the expansion.
#pragma once

#include "weft/intrinsics/dp4a.hpp"
#include "weft/intrinsics/rule.hpp"

#include <cstdint>

namespace weft::detail {

inline Value packed_dp4a(const Values& x) {
  static const Ref<Operation> operation = share(Operation(Dp4a::name, Linkage::intrinsic));
  const Type word = x[2].type();
  return call(operation, word, {reinterpret(word, x[0]), reinterpret(word, x[1]), x[2]});
}

/// Each byte goes to the top of its word and back down, which extends it by the word's own signedness.
inline Value portable_dp4a(const Values& x) {
  const auto byte = [](const Value& word, int which) {
    const Value at_top = binary(Kind::shift_left, word, integer(word.type(), 24 - 8 * which));
    return binary(Kind::shift_right, at_top, integer(word.type(), 24));
  };
  const auto product = [&](int which) { return byte(x[0], which) * byte(x[1], which); };
  return x[2] + ((product(0) + product(1)) + (product(2) + product(3)));
}

inline List<Rule> with_dp4a(List<Rule> rules) {
  for (const Type bytes : {type_of<Dp4a::Signed>, type_of<Dp4a::Unsigned>})
    append(rules, {untyped_rule(Dp4a::name, bytes, &packed_dp4a),
                   untyped_rule(Dp4a::name, Dp4a::total_for(bytes), &portable_dp4a)});
  return rules;
}

} // namespace weft::detail
