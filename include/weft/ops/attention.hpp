// Scaled dot-product attention.
#pragma once

#include "weft/ops/matmul.hpp"
#include "weft/ops/normalize.hpp"

#include <concepts>
#include <cstddef>
#include <limits>
#include <optional>

namespace weft::ops {

struct Attention {
  /// What multiplies each dot product. By default, 1 / sqrt(head size).
  std::optional<double> scale{};
  /// Whether query `i` sees only the keys up to `i`.
  bool is_causal = false;
  /// If positive, the scores are squeezed smoothly into (-softcap, softcap).
  double softcap = 0;
};

namespace detail {

inline constexpr float hidden = -std::numeric_limits<float>::infinity();

/// Keys or values with a head for each of the queries' heads, of which consecutive ones may share.
template <class T, std::size_t Rank>
Tensor<T, Rank> for_each_head(Tensor<T, Rank> x, const Shape<Rank>& queries, const Caller& caller) {
  if constexpr (Rank > 2) {
    const Index heads = queries[Rank - 3], own = x.shape()[Rank - 3];
    if (surely(own == heads)) return x;
    x = require(heads / own * own == heads, x, "attention cannot share {} heads among {}.", own, heads, caller);
    const auto shared = [&](const auto& at) {
      return read(x, with(at, Rank - 3, unchecked(at[Rank - 3] / (heads / own))));
    };
    return generate(with(x.shape(), Rank - 3, heads), shared, "heads", caller);
  }
  return x;
}

/// How well each key suits each query, in the working type.
template <class T, std::size_t Rank>
Tensor<Working<T>, Rank> scores_of(const Tensor<T, Rank>& queries, Tensor<T, Rank> keys, const Attention& attributes,
                                   const Caller& caller) {
  static_assert(Rank >= 2, "weft: attention takes tensors of the shape {..., sequence, head size}.");
  using Score = Working<T>;
  constexpr std::size_t row = Rank - 2, column = Rank - 1;
  const Shape<Rank> shape = queries.shape();
  keys = for_each_head(keys, shape, caller);
  for (std::size_t d = 0; d != Rank; ++d)
    keys = require(d == row || keys.shape()[d] == shape[d], keys,
                   "attention got queries of extent {} and keys of extent {} in dimension " + std::to_string(d) + ".",
                   shape[d], keys.shape()[d], caller);
  const auto scale = attributes.scale ? cast<Score>(*attributes.scale) : 1 / sqrt(cast<Score>(shape[column]));
  const auto k = reduce_axis(shape[column]);
  const auto element = [&](const Position<Rank>& at) {
    const Position<Rank> query = with(at, column, k), key = with(query, row, at[column]);
    Expr<Score> score = sum(cast<Score>(read(queries, query)) * cast<Score>(read(keys, key)), k) * scale;
    if (attributes.softcap > 0) score = attributes.softcap * tanh(score / attributes.softcap);
    return attributes.is_causal ? select(at[column] <= at[row], score, hidden) : score;
  };
  return generate(with(shape, column, keys.shape()[row]), element, "scores", caller);
}

template <class Score, class T, std::size_t Rank>
Tensor<Score, Rank> attend(const Tensor<Score, Rank>& scores, Tensor<T, Rank> values, const Caller& caller) {
  values = for_each_head(values, scores.shape(), caller);
  for (std::size_t d = 0; d != Rank - 1; ++d) {
    const Index wanted = scores.shape()[d == Rank - 2 ? Rank - 1 : d];
    values = require(values.shape()[d] == wanted, values,
                     "attention got keys of extent {} and values of extent {} in dimension " + std::to_string(d) + ".",
                     wanted, values.shape()[d], caller);
  }
  // The softmax divides after the product, which has fewer elements. A row's total is at least 1 unless it is empty.
  const auto powers = powers_of(scores, Rank - 1, caller);
  const auto mixed = matmul<Score>(powers, values, caller);
  const auto k = reduce_axis(scores.shape().back());
  const auto share = [&](const auto& at) {
    return read(mixed, at) * (1 / max(sum(read(powers, with(at, Rank - 1, k)), k), 1));
  };
  return generate(mixed.shape(), share, "attention", caller);
}

} // namespace detail

/// softmax(queries * keysᵀ * scale) * values, on tensors of the shape {..., heads, sequence, head size}. The keys and
/// the values may have fewer heads, which groups of the queries' heads then share.
template <class T, std::size_t Rank>
Tensor<T, Rank> attention(const Tensor<T, Rank>& queries, const Tensor<T, Rank>& keys, const Tensor<T, Rank>& values,
                          const Attention& attributes = {}, detail::Caller caller = detail::Caller::current()) {
  auto mixed = detail::attend(detail::scores_of(queries, keys, attributes, caller), values, caller);
  if constexpr (std::same_as<T, detail::Working<T>>) return mixed;
  else return elementwise(mixed, [](const auto& element) { return cast<T>(element); }, "attention", caller);
}

/// The same, with a mask that broadcasts to {..., heads, queries, keys}: `true` where a query sees a key, or a number
/// to add to the score. A query that sees no key gives zeros.
template <class T, std::size_t Rank, class M, std::size_t MaskRank>
Tensor<T, Rank> attention(const Tensor<T, Rank>& queries, const Tensor<T, Rank>& keys, const Tensor<T, Rank>& values,
                          const Tensor<M, MaskRank>& mask, const Attention& attributes = {},
                          detail::Caller caller = detail::Caller::current()) {
  using detail::read, detail::hidden;
  const auto plain = detail::scores_of(queries, keys, attributes, caller);
  const auto mask_at = detail::broadcast_to(mask, plain.shape(), "attention", caller);
  const auto masked = [&](const auto& at) {
    if constexpr (std::same_as<M, bool>) return select(mask_at(at), read(plain, at), hidden);
    else return read(plain, at) + mask_at(at);
  };
  const auto scores = detail::generate(plain.shape(), masked, "masked", caller);
  const auto mixed = detail::attend(scores, values, caller);
  const auto k = reduce_axis(scores.shape().back());
  const auto unless_blind = [&](const auto& at) {
    return cast<T>(select(reduce_max(read(scores, detail::with(at, Rank - 1, k)), k) == hidden, 0, read(mixed, at)));
  };
  return detail::generate(mixed.shape(), unless_blind, "attention", caller);
}

} // namespace weft::ops
