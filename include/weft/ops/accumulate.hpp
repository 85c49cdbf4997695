// Running sums and scattered updates.
#pragma once

#include "weft/forms/scan.hpp"
#include "weft/forms/scatter.hpp"
#include "weft/ops/positions.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>

namespace weft::ops {

struct CumSum {
  /// Whether each sum leaves out its own element.
  bool exclusive = false;
  bool reverse = false;
};

template <class T, std::size_t Rank>
Tensor<T, Rank> cumsum(const Tensor<T, Rank>& x, std::int64_t axis, const CumSum& attributes = {},
                       detail::Caller caller = detail::Caller::current()) {
  using detail::read;
  const std::size_t along = detail::axis_of(x, axis, "cumsum", caller);
  const auto term = [&](const auto& at) -> Expr<detail::Working<T>> {
    if (!attributes.exclusive) return read(x, at);
    const Index before = at[along] + (attributes.reverse ? 1 : -1);
    return select(0 <= before && before < x.shape()[along], read(x, detail::with(at, along, before)), 0);
  };
  const auto terms = detail::generate(x.shape(), term, "terms", caller);
  auto sums = prefix_scan(terms, Combine::sum, {axis, attributes.reverse}, "cumsum", caller);
  if constexpr (std::same_as<T, detail::Working<T>>) return sums;
  else return detail::generate(x.shape(), [&](const auto& at) { return cast<T>(read(sums, at)); }, "cumsum", caller);
}

/// A copy of `x` with some slices updated. Each row of `indices` gives the first indices of one slice, and `updates`
/// has that slice in the row's place. Of several overwrites of one element, the last stays.
template <class T, std::size_t Rank, class I, std::size_t IndexRank, std::size_t UpdateRank>
Scattered<T, Rank, UpdateRank> scatter_nd(Tensor<T, Rank> x, const Tensor<I, IndexRank>& indices,
                                          const Tensor<T, UpdateRank>& updates, Combine reduction = Combine::overwrite,
                                          detail::Caller caller = detail::Caller::current()) {
  static_assert(IndexRank > 0 && UpdateRank + 1 >= IndexRank && UpdateRank + 1 - IndexRank <= Rank,
                "weft: scatter_nd's updates need the dimensions of its indices but the last, then those of a slice.");
  constexpr std::size_t listed = IndexRank - 1, indexed = Rank + listed - UpdateRank;
  x = require(indices.shape().back() == indexed, x, "scatter_nd got rows of {} indices, but updates that need {}.",
              indices.shape().back(), indexed, caller);
  for (std::size_t d = 0; d != UpdateRank; ++d) {
    const Index wanted = d < listed ? indices.shape()[d] : x.shape()[d - listed + indexed];
    x = require(updates.shape()[d] == wanted, x,
                "scatter_nd needs updates of extent {}, not {}, in dimension " + std::to_string(d) + ".", wanted,
                updates.shape()[d], caller);
  }
  const auto update = [&](const auto&... i) {
    const detail::Position<UpdateRank> at{i...};
    detail::Position<IndexRank> row;
    for (std::size_t d = 0; d != listed; ++d) row[d] = at[d];
    detail::Position<Rank> to;
    for (std::size_t d = 0; d != indexed; ++d)
      to[d] = detail::counted_from_either_end(detail::read(indices, detail::with(row, listed, d)), x.shape()[d]);
    for (std::size_t d = indexed; d != Rank; ++d) to[d] = at[d - indexed + listed];
    return std::tuple_cat(to, std::tuple{updates(i...)});
  };
  return scatter(x, updates.shape(), update, reduction, "scatter_nd", caller);
}

} // namespace weft::ops
