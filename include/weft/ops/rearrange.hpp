// The operators that move elements without changing them. Once inlined they cost only their index arithmetic.
#pragma once

#include "weft/ops/positions.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace weft::ops {

/// Dimension `d` of the result is dimension `order[d]` of `x`.
template <class T, std::size_t Rank>
Tensor<T, Rank> transpose(const Tensor<T, Rank>& x, const std::type_identity_t<std::array<std::int64_t, Rank>>& order,
                          detail::Caller caller = detail::Caller::current()) {
  std::array<std::size_t, Rank> source{};
  Shape<Rank> shape;
  for (std::size_t d = 0; d != Rank; ++d) {
    source[d] = detail::axis_of(x, order[d], "transpose", caller);
    std::ignore = require(std::count(source.data(), &source[d], source[d]) == 0, x,
                          "transpose names axis {} twice. List each of the {} once.", source[d], Rank, caller);
    shape.at(d) = x.shape()[source[d]];
  }
  const auto element = [&](const auto& at) {
    detail::Position<Rank> from;
    for (std::size_t d = 0; d != Rank; ++d) from[source[d]] = at[d];
    return detail::read(x, from);
  };
  return detail::generate(shape, element, "transpose", caller);
}

/// Reverses the dimensions.
template <class T, std::size_t Rank>
Tensor<T, Rank> transpose(const Tensor<T, Rank>& x, detail::Caller caller = detail::Caller::current()) {
  std::array<std::int64_t, Rank> order{};
  for (std::size_t d = 0; d != Rank; ++d) order[d] = static_cast<std::int64_t>(Rank - 1 - d);
  return transpose(x, order, caller);
}

/// What an extent of 0 asks of `reshape`.
enum class Zero : std::uint8_t { copies_extent, is_zero };

namespace detail {

template <std::size_t Rank> Index volume(const Shape<Rank>& shape, std::size_t begin = 0, std::size_t end = Rank) {
  Index count = 1;
  for (std::size_t d = begin; d != end; ++d) count *= shape[d];
  return count;
}

/// `shape` with its 0s and its -1 worked out.
template <class T, std::size_t From, std::size_t To>
Shape<To> complete(Shape<To> shape, const Tensor<T, From>& x, Zero zero, const Caller& caller) {
  std::size_t open = To;
  for (std::size_t d = 0; d != To; ++d) {
    if (known_value(shape[d]) == 0 && zero == Zero::copies_extent) {
      std::ignore = require(d < From, x, "reshape cannot copy extent {} of a tensor of rank {}.", d, From, caller);
      shape.at(d) = x.shape()[d];
    } else if (known_value(shape[d]) == -1) {
      std::ignore = require(open == To, x, "reshape cannot infer both extent {} and extent {}.", open, d, caller);
      open = d;
    }
  }
  if (open != To) shape.at(open) = volume(x.shape()) / volume(with(shape, open, 1));
  return shape;
}

} // namespace detail

/// The same elements in row-major order. One extent may be -1, which stands for whatever is left.
template <class T, std::size_t From, std::size_t To>
Tensor<T, To> reshape(const Tensor<T, From>& x, const Shape<To>& extents, Zero zero = Zero::copies_extent,
                      detail::Caller caller = detail::Caller::current()) {
  using detail::surely, detail::volume;
  const Shape<From> old = x.shape();
  const Shape<To> shape = detail::complete(extents, x, zero, caller);
  const auto source = require(volume(old) == volume(shape), x, "reshape cannot turn {} elements into {}.", volume(old),
                              volume(shape), caller);
  // The dimensions that stay as they are at either end keep their indices, which spares the divisions.
  std::size_t front = 0, back = 0;
  while (front != std::min(From, To) && surely(old[front] == shape[front])) ++front;
  while (front + back != std::min(From, To) && surely(old[From - 1 - back] == shape[To - 1 - back])) ++back;
  const auto element = [&](const auto& at) {
    detail::Position<From> from;
    std::copy_n(at.begin(), front, from.begin());
    std::copy_n(at.rbegin(), back, from.rbegin());
    Index offset = 0;
    for (std::size_t d = front; d != To - back; ++d) offset = offset * shape[d] + at[d];
    for (std::size_t d = From - back; d-- != front; offset /= old[d])
      from[d] = unchecked(d == front ? offset : offset % old[d]);
    return detail::read(source, from);
  };
  return detail::generate(shape, element, "reshape", caller);
}

template <class T, std::size_t From, std::size_t To>
Tensor<T, To> reshape(const Tensor<T, From>& x, const Index (&extents)[To], Zero zero = Zero::copies_extent,
                      detail::Caller caller = detail::Caller::current()) {
  return reshape(x, Shape<To>{std::to_array(extents)}, zero, caller);
}

enum class PadMode : std::uint8_t {
  constant, ///< vv|abc|vv
  reflect,  ///< cb|abc|ba
  edge,     ///< aa|abc|cc
  wrap,     ///< bc|abc|ab
};

/// `pads` lists what to add before each dimension, and then what to add after each. Negative pads remove elements
/// first.
template <class T, std::size_t Rank, std::size_t Count>
Tensor<T, Rank> pad(const Tensor<T, Rank>& x, const Index (&pads)[Count], PadMode mode = PadMode::constant,
                    const std::type_identity_t<Expr<T>>& value = {},
                    detail::Caller caller = detail::Caller::current()) {
  static_assert(Count == 2 * Rank,
                "weft: pad takes two counts for each dimension: all those before, then those after.");
  Tensor<T, Rank> source = x;
  Shape<Rank> shape, kept;
  for (std::size_t d = 0; d != Rank; ++d) {
    shape.at(d) = x.shape()[d] + pads[d] + pads[Rank + d];
    kept.at(d) = x.shape()[d] + min(pads[d], 0) + min(pads[Rank + d], 0);
    source = require(kept[d] >= 0, source, "pad cannot remove {} elements of {}.", x.shape()[d] - kept[d], x.shape()[d],
                     caller);
    if (mode != PadMode::constant)
      source =
          require(kept[d] > 0 || shape[d] == 0, source, "pad has no element to repeat in dimension {}.", d, 0, caller);
  }
  const auto element = [&](detail::Position<Rank> at) {
    Expr<bool> is_inside = true;
    for (std::size_t d = 0; d != Rank; ++d) {
      const Index i = at[d] - max(pads[d], 0), last = kept[d] - 1;
      const Expr<bool> is_within = 0 <= i && i <= last;
      Index from = i;
      if (detail::surely(shape[d] == kept[d])) from = i;
      else if (mode == PadMode::constant) is_inside = is_inside && is_within;
      else if (mode == PadMode::edge) from = clamp(i, 0, last);
      else if (mode == PadMode::wrap) from = select(is_within, i, floormod(i, kept[d]));
      else from = select(is_within, i, min(floormod(i, 2 * last), floormod(-i, 2 * last)));
      at[d] = from - min(pads[d], 0);
    }
    return select(is_inside, detail::read(source, at), value);
  };
  return detail::generate(shape, element, "pad", caller);
}

/// Joins tensors whose other extents are the same.
template <class T, std::size_t Rank>
Tensor<T, Rank> concatenate(std::vector<Tensor<T, Rank>> parts, std::int64_t axis,
                            detail::Caller caller = detail::Caller::current()) {
  if (parts.empty()) std::ignore = require(false, constant({0}), "concatenate needs a tensor.", 0, 0, caller);
  const std::size_t along = detail::axis_of(parts[0], axis, "concatenate", caller);
  const Shape<Rank> first = parts[0].shape();
  std::vector<Index> starts{0};
  for (Tensor<T, Rank>& part : parts) {
    const Shape<Rank> own = part.shape();
    for (std::size_t d = 0; d != Rank; ++d)
      part = require(d == along || own[d] == first[d], part,
                     "concatenate cannot join extents of {} and {} in dimension " + std::to_string(d) + ".", first[d],
                     own[d], caller);
    starts.push_back(starts.back() + own[along]);
  }
  const auto element = [&](const auto& at) {
    const auto from = [&](std::size_t p) {
      return detail::read(parts[p], detail::with(at, along, at[along] - starts[p]));
    };
    Expr<T> chosen = from(parts.size() - 1);
    for (std::size_t p = parts.size() - 1; p-- != 0;) chosen = select(at[along] < starts[p + 1], from(p), chosen);
    return chosen;
  };
  return detail::generate(detail::with(first, along, starts.back()), element, "concatenate", caller);
}

template <class T, std::size_t Rank>
Tensor<T, Rank> concatenate(std::initializer_list<Tensor<T, Rank>> parts, std::int64_t axis,
                            detail::Caller caller = detail::Caller::current()) {
  return concatenate(std::vector(parts), axis, caller);
}

/// Replaces one dimension of `x` with those of `indices`, whose elements pick from it. -1 picks the last.
template <class T, std::size_t Rank, class I, std::size_t Picks>
Tensor<T, Rank + Picks - 1> gather(const Tensor<T, Rank>& x, const Tensor<I, Picks>& indices, std::int64_t axis = 0,
                                   detail::Caller caller = detail::Caller::current()) {
  const std::size_t along = detail::axis_of(x, axis, "gather", caller);
  const auto in_result = [&](std::size_t d) { return d < along ? d : d + Picks - 1; };
  Shape<Rank + Picks - 1> shape;
  for (std::size_t d = 0; d != Rank; ++d)
    if (d != along) shape.at(in_result(d)) = x.shape()[d];
  for (std::size_t d = 0; d != Picks; ++d) shape.at(along + d) = indices.shape()[d];
  const auto element = [&](const auto& at) {
    detail::Position<Picks> pick;
    for (std::size_t d = 0; d != Picks; ++d) pick[d] = at[along + d];
    detail::Position<Rank> from;
    for (std::size_t d = 0; d != Rank; ++d)
      from[d] =
          d == along ? detail::counted_from_either_end(detail::read(indices, pick), x.shape()[d]) : at[in_result(d)];
    return detail::read(x, from);
  };
  return detail::generate(shape, element, "gather", caller);
}

} // namespace weft::ops
