// Interval arithmetic on constants.
#pragma once

#include "weft/analysis/linear.hpp"
#include "weft/ir/arithmetic.hpp"
#include "weft/support/function_ref.hpp"

#include <algorithm>

namespace weft::detail {

/// Both ends are included.
struct Range {
  Wide low;
  Wide high;

  bool inside(const Range& other) const { return low >= other.low && high <= other.high; }
  Wide largest_magnitude() const { return std::max(magnitude(low), magnitude(high)); }
};

inline Range range_of(Type type) { return {type.lowest(), type.highest()}; }
inline constexpr Range size_range{0, limits::size - 1};
inline constexpr Range unbounded_range{-(Wide{1} << 100), Wide{1} << 100};

inline Range hull(const Range& a, const Range& b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
inline Range intersection(const Range& a, const Range& b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }

/// For an operation that is monotonic in each operand.
inline Range over_corners(const Range& a, const Range& b, FunctionRef<Wide(Wide, Wide)> apply) {
  const Wide first = apply(a.low, b.low);
  Range result{first, first};
  for (const Wide corner : {apply(a.low, b.high), apply(a.high, b.low), apply(a.high, b.high)})
    result = {std::min(result.low, corner), std::max(result.high, corner)};
  return result;
}

inline Range product_range(const Range& a, const Range& b) {
  constexpr Wide safe = Wide{1} << 63;
  if (a.largest_magnitude() > safe || b.largest_magnitude() > safe) return unbounded_range;
  return over_corners(a, b, [](Wide x, Wide y) { return x * y; });
}

/// The range of a binary integer operation before it wraps.
inline Range binary_range(Kind kind, int width, const Range& a, const Range& b) {
  const auto apply = [&](Wide x, Wide y) { return apply_integer(kind, width, x, y); };
  const Wide largest_remainder = std::max<Wide>(b.largest_magnitude() - 1, 0);
  const bool shifts = b.inside({0, width - 1});
  switch (kind) {
  case Kind::add:
  case Kind::sub:
  case Kind::min:
  case Kind::max: return over_corners(a, b, apply);
  case Kind::mul: return product_range(a, b);
  case Kind::div:
  case Kind::floor_div:
  case Kind::ceil_div:
    if (b.low > 0 || b.high < 0) return over_corners(a, b, apply);
    return b.low == 0 ? hull(a, {0, 0}) : Range{-a.largest_magnitude(), a.largest_magnitude()};
  case Kind::mod: return intersection(hull(a, {0, 0}), {-largest_remainder, largest_remainder});
  case Kind::floor_mod: return {b.low < 0 ? -largest_remainder : 0, b.high > 0 ? largest_remainder : 0};
  case Kind::bit_and:
    if (a.low < 0 && b.low < 0) return unbounded_range;
    return {0, a.low < 0 ? b.high : b.low < 0 ? a.high : std::min(a.high, b.high)};
  case Kind::bit_or:
  case Kind::bit_xor: return a.low < 0 || b.low < 0 ? unbounded_range : Range{0, a.high + b.high};
  case Kind::shift_left: return shifts ? product_range(a, {Wide{1} << b.low, Wide{1} << b.high}) : unbounded_range;
  case Kind::shift_right: return shifts ? over_corners(a, b, apply) : hull(a, {0, 0});
  default: return unbounded_range;
  }
}

/// The range of an integer node before it wraps, given those of its operands.
inline Range node_range(const Value& node, FunctionRef<Range(const Value&)> range) {
  if (const auto known = as_integer(node)) return {*known, *known};
  if (node->kind >= Kind::add && node->kind <= Kind::shift_right)
    return binary_range(node->kind, node.type().bits, range(node[0]), range(node[1]));
  switch (node->kind) {
  case Kind::variable: return subject<Symbol>(node).role == SymbolRole::dim ? size_range : range_of(node.type());
  case Kind::cast: return node[0].type().is_float() ? range_of(node.type()) : range(node[0]);
  case Kind::negate: return binary_range(Kind::sub, 0, {0, 0}, range(node[0]));
  case Kind::select: return hull(range(node[1]), range(node[2]));
  case Kind::broadcast: return range(node[0]);
  case Kind::shuffle: {
    Range all = range(node[0]);
    for (const Value& operand : node->operands) all = hull(all, range(operand));
    return all;
  }
  case Kind::ramp:
    return binary_range(Kind::add, 0, range(node[0]), product_range(range(node[1]), {0, node.type().lanes - 1}));
  case Kind::size: return intersection(range(node[0]), size_range);
  default: return range_of(node.type());
  }
}

} // namespace weft::detail
