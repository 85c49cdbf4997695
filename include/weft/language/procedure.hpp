// `procedure`, which defines tensors by statements.
#pragma once

#include "weft/language/builder.hpp"
#include "weft/language/compute.hpp"

#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace weft {

/// A procedure that has no outputs. It runs if it is given to `build`, after the arguments.
class [[nodiscard]] Procedure {
private:
  friend detail::Access;
  Procedure(detail::Access, detail::Ref<detail::Stage> stage) : inside_(std::move(stage)) {}

  detail::Ref<detail::Stage> inside_;
};

namespace detail {

template <class T, std::size_t Rank> Tensor<T, Rank> as_plain_tensor(const Tensor<T, Rank>&);

/// `Tensor`, for an `Input` too.
template <class X> using TensorLike = decltype(as_plain_tensor(std::declval<const X&>()));
template <class X> using MutableLike = Mutable<typename X::value_type, X::rank>;

template <class Lambda, std::size_t... Is, class... Starts>
Recorded record(Lambda& body, const std::string& name, const Location& where, std::index_sequence<Is...>,
                const Starts&... starts) {
  constexpr bool is_callable = std::is_invocable_v<Lambda&, Builder&, MutableLike<Starts>&...>;
  report<unless(is_callable, Mistake::procedure_lambda)>();
  const auto erased = [&](const Recording& recording, [[maybe_unused]] const Stages& targets) {
    auto builder = Access::make<Builder>(recording);
    [[maybe_unused]] std::tuple<MutableLike<Starts>...> outputs{
        Access::make<MutableLike<Starts>>(std::pair{recording, targets[Is]})...};
    if constexpr (is_callable) body(builder, std::get<Is>(outputs)...);
  };
  return record_procedure({handle_of(starts)...}, erased, name, where);
}

template <class T, std::size_t Rank>
Tensor<ElementOr<T>, Rank> zeros_of(Values extents, const std::string& name, const Location& where) {
  const auto element = [](const Values&) { return Values{zero(checked_type<T>())}; };
  return as_tensor<ElementOr<T>, Rank>(compute_stage(std::move(extents), element, name, where)[0]);
}

} // namespace detail

template <class T, std::size_t Rank>
Tensor<detail::ElementOr<T>, Rank> zeros(const detail::Extent (&shape)[Rank], const std::string& name = "zeros",
                                         detail::Location where = detail::Location::current()) {
  return detail::zeros_of<T, Rank>(detail::extents_of(shape), name, where);
}

template <class T, std::size_t Rank>
Tensor<detail::ElementOr<T>, Rank> zeros(const Shape<Rank>& shape, const std::string& name = "zeros",
                                         detail::Location where = detail::Location::current()) {
  return detail::zeros_of<T, Rank>(detail::extents_of(shape), name, where);
}

template <class T>
Tensor<detail::ElementOr<T>, 0> zeros(detail::NoExtents, const std::string& name = "zeros",
                                      detail::Location where = detail::Location::current()) {
  return detail::zeros_of<T, 0>({}, name, where);
}

/// A copy of `start`, as `body(builder, copy)` leaves it. Without a name, it has that of `start`.
template <class T, std::size_t Rank, class Lambda>
Tensor<T, Rank> procedure(const Tensor<T, Rank>& start, Lambda&& body, const std::string& name = {},
                          detail::Location where = detail::Location::current()) {
  return detail::as_tensor<T, Rank>(detail::record(body, name, where, std::index_sequence<0>{}, start).results[0]);
}

/// The same, starting from zeros.
template <class T, std::size_t Rank, class Lambda>
Tensor<detail::ElementOr<T>, Rank> procedure(const detail::Extent (&shape)[Rank], Lambda&& body,
                                             const std::string& name = "tensor",
                                             detail::Location where = detail::Location::current()) {
  return procedure(zeros<T>(shape, name, where), body, name, where);
}

template <class T, std::size_t Rank, class Lambda>
Tensor<detail::ElementOr<T>, Rank> procedure(const Shape<Rank>& shape, Lambda&& body,
                                             const std::string& name = "tensor",
                                             detail::Location where = detail::Location::current()) {
  return procedure(zeros<T>(shape, name, where), body, name, where);
}

template <class T, class Lambda>
Tensor<detail::ElementOr<T>, 0> procedure(detail::NoExtents shape, Lambda&& body, const std::string& name = "tensor",
                                          detail::Location where = detail::Location::current()) {
  return procedure(zeros<T>(shape, name, where), body, name, where);
}

/// Several outputs, of any types and shapes: `body(builder, copies...)`.
template <class... Starts, class Lambda>
std::tuple<detail::TensorLike<Starts>...> procedure(const std::tuple<Starts...>& starts, Lambda&& body,
                                                    detail::Location where = detail::Location::current()) {
  return [&]<std::size_t... Is>(std::index_sequence<Is...> each) {
    const detail::Recorded recorded = detail::record(body, {}, where, each, std::get<Is>(starts)...);
    return std::tuple{detail::Access::make<detail::TensorLike<Starts>>(recorded.results[Is])...};
  }(std::index_sequence_for<Starts...>{});
}

/// No outputs: `body(builder)` is there for its requirements, prints and extern calls.
template <class Lambda> Procedure procedure(Lambda&& body, detail::Location where = detail::Location::current()) {
  return detail::Access::make<Procedure>(detail::record(body, {}, where, std::index_sequence<>{}).procedure);
}

} // namespace weft

#ifndef WEFT_COMPILE_ONCE
#include "weft/language/record_procedure.hpp"
#endif
