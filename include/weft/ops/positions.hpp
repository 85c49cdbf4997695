// What lets an operator be written once for tensors of any rank: indices as an array, and axes that count from the end.
#pragma once

#include "weft/intrinsics/operations.hpp"
#include "weft/language/language.hpp"

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <string>
#include <tuple>
#include <type_traits>

namespace weft::ops::detail {

/// Each operator takes its caller's line last, for its errors to name.
using Caller = std::source_location;

template <std::size_t Rank> using Position = std::array<Index, Rank>;

/// The type to add in: 16-bit floats would round after each step.
template <class T> using Working = std::conditional_t<std::same_as<T, f16> || std::same_as<T, bf16>, float, T>;

/// `compute`, for a lambda that takes its indices as one `Position`.
template <std::size_t Rank, class Element>
auto generate(const Shape<Rank>& shape, const Element& element, const std::string& name, const Caller& caller) {
  return compute(shape, [&](const auto&... i) { return element(Position<Rank>{i...}); }, name, caller);
}

template <class Readable, std::size_t Rank> auto read(const Readable& x, const Position<Rank>& at) {
  return std::apply(x, at);
}

/// A position or a shape, with another entry for one axis.
template <class Indices> Indices with(Indices indices, std::size_t axis, const Index& entry) {
  indices.at(axis) = entry;
  return indices;
}

/// Whether `condition` holds in every call. False means only that it may not.
inline bool surely(const Expr<bool>& condition) { return known_value(condition).value_or(false); }

/// An axis of `x`, where -1 is the last.
template <class T, std::size_t Rank>
std::size_t axis_of(const Tensor<T, Rank>& x, std::int64_t axis, const std::string& name, const Caller& caller) {
  constexpr auto rank = static_cast<std::int64_t>(Rank);
  std::ignore = require(-rank <= axis && axis < rank, x, name + " cannot use axis {} of a tensor of rank {}.", axis,
                        rank, caller);
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

/// An index from data, where -1 is the last. One that is out of range stays as it is, for the error to show.
template <class I> Index counted_from_either_end(const Expr<I>& index, const Index& extent) {
  static_assert(std::integral<I> && !std::same_as<I, bool>, "weft: indices must be integers. Convert them with cast.");
  const Index position = cast<std::int64_t>(index);
  if constexpr (std::is_signed_v<I>) return select(-extent <= position && position < 0, position + extent, position);
  else return position;
}

} // namespace weft::ops::detail
