// Reading by `A(i, j)` and `A[i][j]`, for tensors and for anything else that reads like one.
#pragma once

#include "weft/language/expr.hpp"

#include <cstddef>
#include <type_traits>
#include <utility>

namespace weft::detail {

template <class Readable, class T, std::size_t Missing> class Subscripted;

/// What a `Readable` gives for a full list of indices.
template <class Readable, class T> struct Subscript {
  using Result = Expr<T>;
  static Result of(const Readable& source, Values indices) {
    return as_expr<T>(Access::element(source, std::move(indices)));
  }
};

/// What is left of `Readable` once it lacks `Missing` more subscripts.
template <class Readable, class T, std::size_t Missing>
using Remainder =
    std::conditional_t<Missing == 0, typename Subscript<Readable, T>::Result, Subscripted<Readable, T, Missing>>;

/// A `Readable`, for which `Access::element` gives the value at a list of indices, with some of them.
template <class Readable, class T, std::size_t Missing> class Subscripted {
public:
  /// It passes for an expression, so that using it as one can be explained.
  using ExpressionOf = T;

  Subscripted(Readable source, Values indices) : source_(std::move(source)), indices_(std::move(indices)) {}

  template <class X> Remainder<Readable, T, (Missing > 0 ? Missing - 1 : 0)> operator[](const X& subscript) const {
    if constexpr (Missing <= 1) {
      return (*this)(subscript);
    } else {
      Values indices = indices_;
      indices.push_back(index_value<Mistake::subscript_type>(subscript));
      return {source_, std::move(indices)};
    }
  }

  template <class... Xs> Remainder<Readable, T, 0> operator()(const Xs&... subscripts) const {
    report<unless(sizeof...(Xs) == Missing, Mistake::index_count)>();
    Values indices = indices_;
    (indices.push_back(index_value<Mistake::subscript_type>(subscripts)), ...);
    return Subscript<Readable, T>::of(source_, std::move(indices));
  }

  template <Operand X> void operator=(const X&) { // NOLINT(misc-unconventional-assign-operator)
    report<unless(never<X>, Mistake::index_count)>();
  }

private:
  Readable source_;
  Values indices_;
};

template <class Readable, class T, std::size_t Missing> Value value_of(const Subscripted<Readable, T, Missing>&) {
  report<unless(never<T>, Mistake::index_count)>();
  return {};
}

template <class Readable, class T, std::size_t Rank>
using FirstSubscript = Remainder<Readable, T, (Rank > 0 ? Rank - 1 : 0)>;

} // namespace weft::detail
