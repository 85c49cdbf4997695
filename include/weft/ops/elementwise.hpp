// Broadcasting, and the operators that work element by element.
#pragma once

#include "weft/ops/positions.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numbers>
#include <string>

namespace weft::ops {
namespace detail {

/// Where an operand of extent `own` is read, for index `i` of a result of extent `whole`.
inline Index stretched(const Index& i, const Index& own, const Index& whole) {
  if (surely(own == whole)) return i;
  return surely(own == 1) ? Index(0) : select(own == 1, 0, i);
}

/// The extent to which two extents broadcast.
inline Index joined(const Index& a, const Index& b) {
  if (surely(a == b) || surely(b == 1) || surely(a != 1)) return a;
  return surely(a == 1) || surely(b != 1) ? b : select(a == 1, b, a);
}

/// The extent of the dimension that is `back` from the end, counting the last as 1. Missing dimensions have extent 1.
template <std::size_t Rank> Index extent_from_end(const Shape<Rank>& shape, std::size_t back) {
  return back <= Rank ? shape[Rank - back] : Index(1);
}

template <std::size_t A, std::size_t B> Shape<std::max(A, B)> joined(const Shape<A>& a, const Shape<B>& b) {
  Shape<std::max(A, B)> shape;
  for (std::size_t back = 1; back <= shape.size(); ++back)
    shape.at(shape.size() - back) = joined(extent_from_end(a, back), extent_from_end(b, back));
  return shape;
}

/// A function that reads `x` at any position of `shape`, which it must broadcast to. The dimensions align at the end.
template <class T, std::size_t Own, std::size_t Rank>
auto broadcast_to(Tensor<T, Own> x, const Shape<Rank>& shape, const std::string& name, const Caller& caller) {
  static_assert(Own <= Rank, "weft: this operand has more dimensions than the tensor that it must broadcast to.");
  for (std::size_t d = 0; d != Own; ++d) {
    const Index own = x.shape()[d], whole = shape[Rank - Own + d];
    x = require(own == whole || own == 1, x, name + " cannot broadcast an extent of {} to {}.", own, whole, caller);
  }
  return [x, shape](const Position<Rank>& at) {
    Position<Own> from;
    for (std::size_t d = 0; d != Own; ++d) from[d] = stretched(at[Rank - Own + d], x.shape()[d], shape[Rank - Own + d]);
    return read(x, from);
  };
}

} // namespace detail

/// `f` of each element.
template <class T, std::size_t Rank, std::invocable<Expr<T>> Function>
auto elementwise(const Tensor<T, Rank>& x, const Function& f, const std::string& name = "elementwise",
                 detail::Caller caller = detail::Caller::current()) {
  return detail::generate(x.shape(), [&](const auto& at) { return f(detail::read(x, at)); }, name, caller);
}

/// `f` of each pair of elements. Shapes align at the end, and an extent of 1, or a missing one, stretches to the other.
template <class A, std::size_t RankA, class B, std::size_t RankB, class Function>
auto elementwise(const Tensor<A, RankA>& a, const Tensor<B, RankB>& b, const Function& f,
                 const std::string& name = "elementwise", detail::Caller caller = detail::Caller::current()) {
  const auto shape = detail::joined(a.shape(), b.shape());
  const auto left = detail::broadcast_to(a, shape, name, caller);
  const auto right = detail::broadcast_to(b, shape, name, caller);
  return detail::generate(shape, [&](const auto& at) { return f(left(at), right(at)); }, name, caller);
}

template <class A, std::size_t RankA, class B, std::size_t RankB>
auto add(const Tensor<A, RankA>& a, const Tensor<B, RankB>& b, detail::Caller caller = detail::Caller::current()) {
  return elementwise(a, b, std::plus{}, "add", caller);
}

template <class A, std::size_t RankA, class B, std::size_t RankB>
auto subtract(const Tensor<A, RankA>& a, const Tensor<B, RankB>& b, detail::Caller caller = detail::Caller::current()) {
  return elementwise(a, b, std::minus{}, "subtract", caller);
}

template <class A, std::size_t RankA, class B, std::size_t RankB>
auto multiply(const Tensor<A, RankA>& a, const Tensor<B, RankB>& b, detail::Caller caller = detail::Caller::current()) {
  return elementwise(a, b, std::multiplies{}, "multiply", caller);
}

template <class A, std::size_t RankA, class B, std::size_t RankB>
auto divide(const Tensor<A, RankA>& a, const Tensor<B, RankB>& b, detail::Caller caller = detail::Caller::current()) {
  return elementwise(a, b, std::divides{}, "divide", caller);
}

template <class T, std::size_t Rank>
Tensor<T, Rank> relu(const Tensor<T, Rank>& x, detail::Caller caller = detail::Caller::current()) {
  return elementwise(x, [](const Expr<T>& element) { return max(element, 0); }, "relu", caller);
}

enum class Approximation : std::uint8_t { none, tanh };

template <class T, std::size_t Rank>
Tensor<T, Rank> gelu(const Tensor<T, Rank>& x, Approximation approximation = Approximation::none,
                     detail::Caller caller = detail::Caller::current()) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const auto activation = [&](const Expr<detail::Working<T>>& v) {
    const auto step = approximation == Approximation::none ? erf(v * (sqrt2 / 2))
                                                           : tanh(sqrt2 * inv_sqrtpi * (v + 0.044715 * v * v * v));
    const auto half = 0.5 * v;
    return cast<T>(half + half * step);
  };
  return elementwise(x, activation, "gelu", caller);
}

} // namespace weft::ops
