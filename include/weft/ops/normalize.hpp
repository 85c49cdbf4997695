// Softmax and layer normalization: a reduction of each row, and then a pass over that row.
#pragma once

#include "weft/ops/elementwise.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft::ops {
namespace detail {

/// The numerators of a softmax. Taking away the row's maximum changes no share, but keeps exp from overflowing.
template <class T, std::size_t Rank>
Tensor<Working<T>, Rank> powers_of(const Tensor<T, Rank>& x, std::size_t along, const Caller& caller) {
  const auto k = reduce_axis(x.shape()[along]);
  const auto power = [&](const auto& at) {
    return exp(cast<Working<T>>(read(x, at)) - reduce_max(read(x, with(at, along, k)), k));
  };
  return generate(x.shape(), power, "powers", caller);
}

} // namespace detail

template <class T, std::size_t Rank>
Tensor<T, Rank> softmax(const Tensor<T, Rank>& x, std::int64_t axis = -1,
                        detail::Caller caller = detail::Caller::current()) {
  using detail::read, detail::with;
  const std::size_t along = detail::axis_of(x, axis, "softmax", caller);
  const auto k = reduce_axis(x.shape()[along]);
  const auto powers = detail::powers_of(x, along, caller);
  const auto share = [&](const auto& at) {
    return cast<T>(read(powers, at) * (1 / sum(read(powers, with(at, along, k)), k)));
  };
  return detail::generate(x.shape(), share, "softmax", caller);
}

struct LayerNorm {
  /// The first of the dimensions that are normalized together. They run to the last.
  std::int64_t axis = -1;
  double epsilon = 1e-5;
};

namespace detail {

/// `finish(normalized element, position)`.
template <class T, std::size_t Rank, class Finish>
Tensor<T, Rank> normalize(const Tensor<T, Rank>& x, const LayerNorm& attributes, const Finish& finish,
                          const Caller& caller) {
  const std::size_t first = axis_of(x, attributes.axis, "layer_norm", caller);
  const auto element = [&](const Position<Rank>& at) {
    Position<Rank> row = at;
    std::vector<ReduceAxis> axes;
    Index count = 1;
    for (std::size_t d = first; d != Rank; ++d) {
      row[d] = axes.emplace_back(reduce_axis(x.shape()[d]));
      count *= x.shape()[d];
    }
    const auto mean_of = [&](Expr<Working<T>> term) {
      for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) term = sum(term, *axis);
      return term / cast<Working<T>>(count);
    };
    // Two passes: the mean square less the squared mean would cancel, where the mean is large.
    const auto mean = mean_of(read(x, row));
    const auto deviation = read(x, row) - mean;
    return cast<T>(finish((read(x, at) - mean) * (1 / sqrt(mean_of(deviation * deviation) + attributes.epsilon)), at));
  };
  return generate(x.shape(), element, "layer_norm", caller);
}

} // namespace detail

/// (x - mean) / sqrt(variance + epsilon) * scale + bias, where `scale` and `bias` broadcast to the shape of `x`.
template <class T, std::size_t Rank, std::size_t ScaleRank, std::size_t BiasRank>
Tensor<T, Rank> layer_norm(const Tensor<T, Rank>& x, const Tensor<T, ScaleRank>& scale, const Tensor<T, BiasRank>& bias,
                           const LayerNorm& attributes = {}, detail::Caller caller = detail::Caller::current()) {
  const auto gain = detail::broadcast_to(scale, x.shape(), "layer_norm", caller);
  const auto offset = detail::broadcast_to(bias, x.shape(), "layer_norm", caller);
  const auto finish = [&](const auto& value, const auto& at) { return value * gain(at) + offset(at); };
  return detail::normalize(x, attributes, finish, caller);
}

template <class T, std::size_t Rank, std::size_t ScaleRank>
Tensor<T, Rank> layer_norm(const Tensor<T, Rank>& x, const Tensor<T, ScaleRank>& scale,
                           const LayerNorm& attributes = {}, detail::Caller caller = detail::Caller::current()) {
  const auto gain = detail::broadcast_to(scale, x.shape(), "layer_norm", caller);
  return detail::normalize(x, attributes, [&](const auto& value, const auto& at) { return value * gain(at); }, caller);
}

} // namespace weft::ops
