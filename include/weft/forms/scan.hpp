// `scan` and `prefix_scan`, which define a tensor by a recurrence along one of its axes.
#pragma once

#include "weft/forms/combine.hpp"
#include "weft/language/compute.hpp"
#include "weft/support/entry.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace weft {

/// Where a scan runs. An axis of -1 is the last.
struct Along {
  std::int64_t axis = 0;
  bool backward = false;
};

namespace detail {

WEFT_ENTRY List<TensorHandle> scan_stage(Values extents, FunctionRef<Values(const Values& indices)> initial,
                                         FunctionRef<Values(const Values& state, const Values& indices)> step,
                                         Along along, const std::string& name, const Location& where);

WEFT_ENTRY List<TensorHandle> prefix_stage(const List<TensorHandle>& inputs, const Reducer& reducer, Along along,
                                           const std::string& name, const Location& where);

template <std::size_t Rank> struct OfRank {
  template <class T> using Of = Tensor<T, Rank>;
};

template <class X>
concept ScanState = Members<X>::are_operands;

/// `initial` as a lambda of the indices, if it is not one already.
template <class Initial> auto as_lambda(const Initial& initial) {
  if constexpr (ScanState<Initial>) return [&initial](const auto&...) { return initial; };
  else return initial;
}

template <std::size_t Rank, class Initial, class Step, std::size_t... Is>
auto make_scan(Values extents, Initial initial, Step& step, Along along, const std::string& name, const Location& where,
               std::index_sequence<Is...>) {
  using Start = Computation<Initial, Rank>;
  using State = typename Start::Results::template As<Expr>;
  constexpr bool starts = Body<Initial, Rank>::is_callable && Start::Results::are_operands;
  constexpr bool steps = std::is_invocable_v<Step&, const State&, IndexAt<Is>...>;
  static_assert(starts, "weft: a scan starts from a value, a std::tuple of values, or a lambda that takes one index "
                        "for each dimension and returns those.");
  static_assert(!starts || steps, "weft: a scan's step takes the state, and then one index for each dimension.");
  if constexpr (starts && steps) {
    using Next = std::remove_cvref_t<std::invoke_result_t<Step&, const State&, IndexAt<Is>...>>;
    constexpr bool matches = Members<Next>::are_operands && Members<Next>::count == Members<State>::count;
    static_assert(matches, "weft: a scan's step must return the next state: as many values as the scan starts from.");
    if constexpr (matches) {
      const auto first = [&](const Values& at) {
        return Members<State>::values(Body<Initial, Rank>::call(initial, at));
      };
      const auto next = [&](const Values& state, const Values& at) {
        return Members<State>::values(step(static_cast<const State&>(as_exprs<State>(state)),
                                           static_cast<IndexAt<Is>>(as_expr<std::int64_t>(at[Is]))...));
      };
      return Start::Results::template wrap<Start::template TensorOf>(
          scan_stage(std::move(extents), first, next, along, name, where));
    } else {
      return typename Start::Tensors{};
    }
  } else {
    return typename Start::Tensors{};
  }
}

} // namespace detail

/// The tensor whose element at `(i...)` is `step(state, i...)`, where `state` is the element before it along one axis.
/// The first has `initial` for that: a value, or a lambda of its indices. A tuple of values gives a tuple of tensors.
template <std::size_t Rank, class Initial, class Step>
auto scan(const Shape<Rank>& shape, const Initial& initial, Step&& step, Along along = {},
          const std::string& name = "scan", detail::Location where = detail::Location::current()) {
  return detail::make_scan<Rank>(detail::extents_of(shape), detail::as_lambda(initial), step, along, name, where,
                                 std::make_index_sequence<Rank>{});
}

template <std::size_t Rank, class Initial, class Step>
auto scan(const detail::Extent (&shape)[Rank], const Initial& initial, Step&& step, Along along = {},
          const std::string& name = "scan", detail::Location where = detail::Location::current()) {
  return scan(detail::as_shape<Rank>(detail::extents_of(shape)), initial, step, along, name, where);
}

/// Each element of `tensor`, combined with all those before it along one axis. The work can be shared out.
template <class T, std::size_t Rank>
Tensor<T, Rank> prefix_scan(const Tensor<T, Rank>& tensor, Combine combine, Along along = {},
                            const std::string& name = "scan", detail::Location where = detail::Location::current()) {
  using namespace detail;
  if (combine == Combine::overwrite)
    fail(where, "'{}' cannot scan with overwrite, which would change nothing.", {name});
  const Reducer reducer = reducer_for(combine, type_of<T>, name, where);
  return as_tensor<T, Rank>(prefix_stage({handle_of(tensor)}, reducer, along, name, where)[0]);
}

/// The same with your own `reducer`, which must be associative, and need not be commutative. For a reducer of tuples,
/// pass a tuple of tensors. The results have the shape of the first.
template <class... Tensors, class State>
auto prefix_scan(const std::tuple<Tensors...>& tensors, const detail::UserReducer<State>& reducer, Along along = {},
                 const std::string& name = "scan", detail::Location where = detail::Location::current()) {
  using namespace detail;
  constexpr std::size_t rank = std::tuple_element_t<0, std::tuple<Tensors...>>::rank;
  static_assert(((Tensors::rank == rank) && ...), "weft: the tensors of one scan must have the same rank.");
  UserReducer<State>::state_of(std::tuple<Expr<typename Tensors::value_type>...>{}); // checks the types
  const auto handles = std::apply([](const auto&... each) { return List<TensorHandle>{handle_of(each)...}; }, tensors);
  return Members<State>::template wrap<OfRank<rank>::template Of>(
      prefix_stage(handles, reducer.erased(), along, name, where));
}

template <class T, std::size_t Rank, class State>
auto prefix_scan(const Tensor<T, Rank>& tensor, const detail::UserReducer<State>& reducer, Along along = {},
                 const std::string& name = "scan", detail::Location where = detail::Location::current()) {
  return prefix_scan(std::tuple{tensor}, reducer, along, name, where);
}

} // namespace weft

#ifndef WEFT_COMPILE_ONCE
#include "weft/forms/scan_stage.hpp"
#endif
