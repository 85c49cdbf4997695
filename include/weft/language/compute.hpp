// `compute`, which defines a tensor by a lambda for its elements.
#pragma once

#include "weft/language/tensor.hpp"
#include "weft/language/tuple.hpp"
#include "weft/support/entry.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

/// One tensor for each of the values that `body` returns, given the indices.
WEFT_ENTRY List<TensorHandle> compute_stage(Values extents, FunctionRef<Values(const Values&)> body,
                                            const std::string& name, const Location& where);

template <std::size_t> using IndexAt = const Index&;

/// How `Lambda` behaves when it is given `Rank` indices.
template <class Lambda, std::size_t Rank, class = std::make_index_sequence<Rank>> struct Body;

template <class Lambda, std::size_t Rank, std::size_t... Is> struct Body<Lambda, Rank, std::index_sequence<Is...>> {
  static constexpr bool is_callable = std::is_invocable_v<Lambda&, IndexAt<Is>...>;

  static auto call(Lambda& lambda, [[maybe_unused]] const Values& axes) {
    return lambda(static_cast<IndexAt<Is>>(as_expr<std::int64_t>(axes[Is]))...);
  }
};

/// What `Lambda` returns. If it does not take `Rank` indices, its result for the number that it does
/// take keeps the rest of the user's code valid.
template <class Lambda, std::size_t Rank, std::size_t Next = 0> constexpr auto body_result() {
  constexpr std::size_t most_guessed = 8;
  if constexpr (Body<Lambda, Rank>::is_callable)
    return std::type_identity<decltype(Body<Lambda, Rank>::call(std::declval<Lambda&>(), {}))>{};
  else if constexpr (Next <= most_guessed) return body_result<Lambda, Next, Next + 1>();
  else return std::type_identity<float>{};
}

template <class Lambda, std::size_t Rank> struct Computation {
  using Returned = typename decltype(body_result<Lambda, Rank>())::type;
  using Results = Members<std::conditional_t<std::is_void_v<Returned>, float, Returned>>;
  template <class T> using TensorOf = Tensor<T, Rank>;
  using Tensors = typename Results::template As<TensorOf>;

  static Tensors run(Values extents, Lambda& lambda, const std::string& name, const Location& where) {
    // A lambda that returns nothing has most likely tried to assign its element.
    constexpr Mistake mistake = unless(Body<Lambda, Rank>::is_callable, Mistake::lambda_arity) |
                                unless(!std::is_void_v<Returned>, Mistake::assigned_element) |
                                unless(Results::are_operands, Mistake::lambda_result);
    report<mistake>();
    if constexpr (mistake == Mistake::none) {
      const auto body = [&](const Values& axes) { return Results::values(Body<Lambda, Rank>::call(lambda, axes)); };
      return Results::template wrap<TensorOf>(compute_stage(std::move(extents), body, name, where));
    } else {
      return {};
    }
  }
};

} // namespace detail

/// The tensor whose element at `(i...)` is `lambda(i...)`; a tuple of tensors if that is a tuple.
/// The lambda runs once, before this returns.
template <std::size_t Rank, class Lambda>
typename detail::Computation<Lambda, Rank>::Tensors compute(const detail::Extent (&shape)[Rank], Lambda&& lambda,
                                                            const std::string& name = "tensor",
                                                            detail::Location where = detail::Location::current()) {
  return detail::Computation<Lambda, Rank>::run(detail::extents_of(shape), lambda, name, where);
}

template <std::size_t Rank, class Lambda>
typename detail::Computation<Lambda, Rank>::Tensors compute(const Shape<Rank>& shape, Lambda&& lambda,
                                                            const std::string& name = "tensor",
                                                            detail::Location where = detail::Location::current()) {
  return detail::Computation<Lambda, Rank>::run(detail::extents_of(shape), lambda, name, where);
}

/// The return type is deduced, so that a lambda meant for another overload is not tried with no indices.
template <class Lambda>
auto compute(detail::NoExtents, Lambda&& lambda, const std::string& name = "tensor",
             detail::Location where = detail::Location::current()) {
  return detail::Computation<Lambda, 0>::run({}, lambda, name, where);
}

} // namespace weft

#ifndef WEFT_COMPILE_ONCE
#include "weft/language/compute_stage.hpp"
#endif
