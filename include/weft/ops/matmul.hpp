// The matrix product, over any number of batch dimensions.
#pragma once

#include "weft/ops/elementwise.hpp"

#include <algorithm>
#include <cstddef>
#include <type_traits>

namespace weft::ops {
namespace detail {

/// The shape without the matrix or vector at its end.
template <std::size_t Rank> auto batches_of(const Shape<Rank>& shape) {
  Shape<std::max<std::size_t>(Rank, 2) - 2> batches;
  std::copy_n(shape.begin(), batches.size(), batches.begin());
  return batches;
}

/// A function that gives the position in `x` of one batch of the result. The caller fills in the row and the column.
template <class T, std::size_t Rank, std::size_t Batches>
auto find_batches(Tensor<T, Rank>& x, const Shape<Batches>& batches, const Caller& caller) {
  const auto own = batches_of(x.shape());
  const std::size_t skipped = Batches - own.size();
  for (std::size_t d = 0; d != own.size(); ++d)
    x = require(own[d] == batches[skipped + d] || own[d] == 1, x, "matmul cannot broadcast a batch of {} to {}.",
                own[d], batches[skipped + d], caller);
  return [=](const auto& at) {
    Position<Rank> from;
    for (std::size_t d = 0; d != own.size(); ++d) from[d] = stretched(at[skipped + d], own[d], batches[skipped + d]);
    return from;
  };
}

} // namespace detail

/// {..., m, k} times {..., k, n}, where the batch dimensions broadcast. A vector on the left is a row, one on the right
/// is a column, and the result lacks that dimension. `matmul<int>(a, b)` multiplies and adds in `int`.
template <class Result = void, class A, std::size_t RankA, class B, std::size_t RankB>
auto matmul(const Tensor<A, RankA>& left, const Tensor<B, RankB>& right,
            detail::Caller caller = detail::Caller::current()) {
  static_assert(RankA > 0 && RankB > 0, "weft: matmul does not take scalars. Use multiply.");
  using T = std::conditional_t<std::is_void_v<Result>, A, Result>;
  static_assert(!std::is_void_v<Result> || std::same_as<A, B>,
                "weft: matmul's operands differ in type. Name the result's, as in matmul<int>(a, b).");
  constexpr bool has_rows = RankA > 1, has_columns = RankB > 1;
  constexpr std::size_t depth_axis = has_columns ? RankB - 2 : 0;

  const Index depth = left.shape().back();
  Tensor<A, RankA> a =
      require(depth == right.shape()[depth_axis], left, "matmul cannot multiply rows of {} elements by columns of {}.",
              depth, right.shape()[depth_axis], caller);
  Tensor<B, RankB> b = right;
  const auto batches = detail::joined(detail::batches_of(a.shape()), detail::batches_of(b.shape()));
  const auto in_a = detail::find_batches(a, batches, caller);
  const auto in_b = detail::find_batches(b, batches, caller);

  Shape<std::max<std::size_t>({RankA, RankB, 2}) - 2 + has_rows + has_columns> shape;
  std::copy(batches.begin(), batches.end(), shape.begin());
  if constexpr (has_rows) shape.at(batches.size()) = a.shape()[RankA - 2];
  if constexpr (has_columns) shape.back() = b.shape().back();

  const auto k = reduce_axis(depth);
  const auto element = [&](const auto& at) {
    auto from_a = detail::with(in_a(at), RankA - 1, k);
    auto from_b = detail::with(in_b(at), depth_axis, k);
    if constexpr (has_rows) from_a[RankA - 2] = at[batches.size()];
    if constexpr (has_columns) from_b.back() = at.back();
    using Term = detail::Working<T>;
    return cast<T>(sum(cast<Term>(detail::read(a, from_a)) * cast<Term>(detail::read(b, from_b)), k));
  };
  return detail::generate(shape, element, "matmul", caller);
}

} // namespace weft::ops
