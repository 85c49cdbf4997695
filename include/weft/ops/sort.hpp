// Sorting and top-k, by a merge sort in which each pass is one parallel loop.
#pragma once

#include "weft/language/procedure.hpp"
#include "weft/ops/rearrange.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>

namespace weft::ops {

struct Sort {
  std::int64_t axis = -1;
  bool descending = false;
};

struct TopK {
  std::int64_t axis = -1;
  bool largest = true;
};

namespace detail {

/// Two sorted runs of one row, which are to become one that starts where the first does.
struct Merge {
  Index left, left_end, right, right_end;
};

/// Writes the outputs [begin, end) of `merge`, by `move(from, to)`. `overtakes(j, i)` is whether element `j`, of the
/// right run, comes before element `i` of the left.
template <class Overtakes, class Move>
void merge_part(Builder& b, const Merge& merge, const Index& begin, const Index& end, const Overtakes& overtakes,
                const Move& move) {
  // The outputs before `begin` are the left run up to some `i`, and as much of the right run as makes up the number.
  const auto partner = [&](const Index& i) { return merge.right + begin - i; };
  auto i = b.variable(max(merge.left, begin - (merge.right_end - merge.right)));
  auto high = b.variable(min(begin, merge.left_end));
  b.while_loop([&] { return i < high; },
               [&] {
                 const Index middle = (i + high) >> 1;
                 const Expr<bool> is_too_far = overtakes(partner(middle) - 1, middle);
                 high = select(is_too_far, middle, high);
                 i = select(is_too_far, i, middle + 1);
               });
  auto j = b.variable(partner(i));
  b.for_each(begin, end, [&](const Index& to) {
    const Expr<bool> is_right = j < merge.right_end && (i >= merge.left_end || overtakes(j, i));
    move(select(is_right, j, i), to);
    i += cast<std::int64_t>(!is_right);
    j += cast<std::int64_t>(is_right);
  });
}

/// The first `count` elements of each row once it is sorted, and where they were. A run never keeps more than those.
template <class T>
auto sort_rows(const Tensor<T, 2>& x, const Index& count, bool descending, const std::string& name,
               const Caller& caller) {
  constexpr std::int64_t longest_part = 64;
  const Index rows = x.shape()[0], n = x.shape()[1], passes = 64 - clz(max(n - 1, 0));
  // Each pass reads one half of these, and writes the other.
  const auto halves = std::tuple{compute(
                                     {2, rows, n}, [&](auto, auto row, auto i) { return x(row, i); }, "keys", caller),
                                 compute({2, rows, n}, [](auto, auto, auto i) { return i; }, "places", caller)};
  const auto sort = [&](Builder& b, auto keys, auto places) {
    b.for_each(passes, [&](const Index& pass) {
      const Index half = pass & 1, width = Index(1) << pass, kept = min(width, count);
      const Index part = min(2 * width, longest_part), parts = ceildiv(n, part);
      b.parallel_for(rows * parts, [&](const Index& task) {
        const Index row = unchecked(task / parts), begin = task % parts * part, left = begin & -(2 * width);
        const Index right = min(left + width, n), end = min(min(begin + part, left + count), n);
        const auto key = [&](const Index& i) { return Expr<T>(keys(half, row, unchecked(min(i, n - 1)))); };
        const auto overtakes = [&](const Index& j, const Index& i) {
          const Expr<T> low = key(descending ? i : j), high = key(descending ? j : i);
          return low < high || (low == low && high != high); // NOLINT(misc-redundant-expression): NaN is the greatest
        };
        const auto move = [&](const Index& from, const Index& to) {
          keys(1 - half, row, unchecked(to)) = key(from);
          places(1 - half, row, unchecked(to)) = places(half, row, unchecked(from));
        };
        const Merge merge{left, min(left + kept, n), right, min(right + kept, n)};
        b.if_then(begin < end, [&] { merge_part(b, merge, begin, end, overtakes, move); });
      });
    });
  };
  const auto sorted = procedure(halves, sort, caller);
  const auto first = [&](const auto& both, const std::string& label) {
    return compute({rows, count}, [&](auto row, auto i) { return both(passes & 1, row, i); }, label, caller);
  };
  return std::tuple{first(get<0>(sorted), name), first(get<1>(sorted), name + ".indices")};
}

/// The same along any axis.
template <class T, std::size_t Rank>
std::tuple<Tensor<T, Rank>, Tensor<std::int64_t, Rank>> sort_along(const Tensor<T, Rank>& x, std::size_t axis,
                                                                   const Index& count, bool descending,
                                                                   const std::string& name, const Caller& caller) {
  std::array<std::int64_t, Rank> exchange{};
  std::iota(exchange.begin(), exchange.end(), 0);
  std::swap(exchange[axis], exchange.back());
  const auto turned = transpose(x, exchange, caller);
  const Shape<Rank> shape = turned.shape();
  const auto rows = reshape(turned, {volume(shape, 0, Rank - 1), shape.back()}, Zero::is_zero, caller);
  const auto restore = [&](const auto& sorted) {
    return transpose(reshape(sorted, with(shape, Rank - 1, count), Zero::is_zero, caller), exchange, caller);
  };
  const auto [values, indices] = sort_rows(rows, count, descending, name, caller);
  return {restore(values), restore(indices)};
}

} // namespace detail

/// The sorted elements, and the index that each had. Equal elements keep their order, and NaN is the greatest.
template <class T, std::size_t Rank>
std::tuple<Tensor<T, Rank>, Tensor<std::int64_t, Rank>> sort(const Tensor<T, Rank>& x, const Sort& attributes = {},
                                                             detail::Caller caller = detail::Caller::current()) {
  const std::size_t axis = detail::axis_of(x, attributes.axis, "sort", caller);
  return detail::sort_along(x, axis, x.shape()[axis], attributes.descending, "sort", caller);
}

/// The first `k` of what `sort` gives, from the largest unless told otherwise.
template <class T, std::size_t Rank>
std::tuple<Tensor<T, Rank>, Tensor<std::int64_t, Rank>> top_k(const Tensor<T, Rank>& x, const Index& k,
                                                              const TopK& attributes = {},
                                                              detail::Caller caller = detail::Caller::current()) {
  const std::size_t axis = detail::axis_of(x, attributes.axis, "top_k", caller);
  const Index n = x.shape()[axis];
  const auto enough = require(0 <= k && k <= n, x, "top_k cannot take {} of {} elements.", k, n, caller);
  return detail::sort_along(enough, axis, k, attributes.largest, "top_k", caller);
}

} // namespace weft::ops
