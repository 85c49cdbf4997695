// The extents of a tensor.
#pragma once

#include "weft/ir/arithmetic.hpp"
#include "weft/ir/lanes.hpp"
#include "weft/ir/traverse.hpp"
#include "weft/language/expr.hpp"

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <utility>

namespace weft {

/// What `shape()` returns: `Rank` indices, outermost first.
template <std::size_t Rank> struct Shape : std::array<Index, Rank> {
  Index operator[](std::size_t dimension) const {
    if (dimension >= Rank) detail::fail("a shape of rank {} has no dimension {}.", {Rank, dimension});
    return this->data()[dimension];
  }
};

namespace detail {

/// One entry of a braced shape: an integer or an integer expression, of any type.
struct Extent {
  template <Operand X> Extent(const X& size) : value(index_value<Mistake::size_type>(size)) {}
  Value value;
};

/// The shape `{}`, which no array can stand for.
struct NoExtents {};

inline Values extents_of(std::span<const Extent> extents) {
  Values values;
  for (const Extent& extent : extents) values.push_back(extent.value);
  return values;
}

template <std::size_t Rank> Values extents_of(const Shape<Rank>& extents) {
  Values values;
  for (const Index& extent : extents) values.push_back(value_of(extent));
  return values;
}

template <std::size_t Rank> Shape<Rank> as_shape(const Values& extents) {
  Shape<Rank> shape;
  auto extent = extents.begin();
  for (Index& entry : shape) entry = as_expr<std::int64_t>(*extent++);
  return shape;
}

/// `value` as a constant, if constants are all that it has. Intrinsics wait for their rules.
inline Value folded(const Value& value) {
  if (value->level != 0 || value->features != 0) return value;
  return rewrite(
      scalarized(value), [](const Value& node) { return !node.is(Kind::constant); },
      [](const Value& node) {
        if (node.is(Kind::unchecked)) return node[0];
        List<Bits> operands;
        for (const Value& operand : node->operands) operands.push_back(operand->payload);
        return from_pattern(node.type(), value_of(node, operands));
      });
}

inline Values checked_shape(Values extents, const std::string& name, const Location& where) {
  for (std::size_t dimension = 0; dimension < extents.size(); ++dimension) {
    Value& extent = extents[dimension];
    if (!is_known_at_call(extent))
      fail(where,
           "extent {} of '{}' depends on an index or on a tensor's elements.\n"
           "Make shapes of integers, Dims and integer params only.",
           {dimension, name});
    extent = folded(scalarized(extent));
    if (const auto size = as_integer(extent); size && (*size < 0 || *size >= limits::size))
      fail(where, "extent {} of '{}' is {}, but an extent cannot be negative, or 2^47 or more.",
           {dimension, name, static_cast<std::int64_t>(*size)});
  }
  return extents;
}

} // namespace detail
} // namespace weft

// Allows `auto [rows, columns] = A.shape();`.
template <std::size_t Rank> struct std::tuple_size<weft::Shape<Rank>> : std::integral_constant<std::size_t, Rank> {};
template <std::size_t I, std::size_t Rank> struct std::tuple_element<I, weft::Shape<Rank>> {
  using type = weft::Index;
};
