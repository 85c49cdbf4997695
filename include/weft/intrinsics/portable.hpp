// What intrinsics become on a target that has no rule for them, written in weft itself.
#pragma once

#include "weft/intrinsics/halves.hpp"
#include "weft/intrinsics/math/rules.hpp"
#include "weft/intrinsics/packed_dp4a.hpp"
#include "weft/intrinsics/table.hpp"

#include <cstdint>
#include <limits>
#include <type_traits>

namespace weft::detail {

/// Adds the bits in pairs, then in nibbles, then in bytes, and the multiplication sums the bytes.
template <std::unsigned_integral U> Expr<std::int32_t> portable_popcount(Expr<U> x) {
  constexpr U ones = std::numeric_limits<U>::max();
  x -= (x >> 1) & (ones / 3);
  x = (x & (ones / 5)) + ((x >> 2) & (ones / 5));
  x = (x + (x >> 4)) & (ones / 17);
  return cast<std::int32_t>((x * (ones / 255)) >> (std::numeric_limits<U>::digits - 8));
}

/// Copies the highest set bit into all those below it, which leaves only the leading zeros.
template <std::unsigned_integral U> Expr<std::int32_t> portable_clz(Expr<U> x) {
  for (int distance = 1; distance < std::numeric_limits<U>::digits; distance *= 2) x |= x >> distance;
  return popcount(~x);
}

template <std::unsigned_integral U> Expr<std::int32_t> portable_ctz(const Expr<U>& x) { return popcount(~x & (x - 1)); }

template <Integer T> Expr<std::make_unsigned_t<T>> without_sign(const Expr<T>& x) {
  return cast<std::make_unsigned_t<T>>(x);
}

/// `sqrt` and `fma` have none: they must be correctly rounded, and every target has its own.
inline const List<Rule>& portable_rules() {
  static const List<Rule> rules = with_dp4a(halves::with_expansions(math::with_expansions(erase_table(
      boost::hana::make_map(row(op::clz, [](const auto& x) { return portable_clz(without_sign(x)); }),
                            row(op::ctz, [](const auto& x) { return portable_ctz(without_sign(x)); }),
                            row(op::popcount, [](const auto& x) { return portable_popcount(without_sign(x)); }))))));
  return rules;
}

} // namespace weft::detail
