// `scatter`, which sends values to the elements of a tensor that their indices name.
#pragma once

#include "weft/forms/combine.hpp"
#include "weft/language/builder.hpp"
#include "weft/language/compute.hpp"
#include "weft/schedule/schedule.hpp"
#include "weft/support/entry.hpp"

#include <concepts>
#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace weft {

/// What `scatter` returns: a tensor whose schedule has `Loops` loops, over the updates.
template <class T, std::size_t Rank, std::size_t Loops> class Scattered : public Tensor<T, Rank> {
public:
  Scattered() = default;

private:
  friend detail::Access;
  Scattered(detail::Access key, detail::TensorHandle handle) : Tensor<T, Rank>(key, std::move(handle)) {}
};

namespace detail {

/// `update` gives the indices, the value and the condition. The reducer's identity may be null.
WEFT_ENTRY TensorHandle scatter_stages(const TensorHandle& start, Values extents,
                                       FunctionRef<Values(const Values&)> update, const Reducer& reducer,
                                       const std::string& name, const Location& where);

WEFT_ENTRY Plan scatter_plan(const TensorHandle& result, List<std::string> names, const Location& where);

template <class T, class Combiner>
Reducer scatter_reducer(const Combiner& combiner, const std::string& name, const Location& where) {
  if constexpr (std::same_as<Combiner, Combine>) {
    return reducer_for(combiner, type_of<T>, name, where);
  } else if constexpr (std::same_as<Combiner, UserReducer<Expr<T>>>) {
    return combiner.erased();
  } else {
    constexpr bool combines =
        !requires { combiner.erased(); } && std::is_invocable_v<const Combiner&, Expr<T>, Expr<T>>;
    static_assert(combines, "weft: scatter combines with a Combine, a reducer of the tensor's element type, or a "
                            "lambda that takes the element and the value.");
    Reducer erased;
    if constexpr (combines) erased = reducer(Expr<T>(), combiner, name, where).erased();
    erased.identity = {Value()};
    return erased;
  }
}

template <class Update, std::size_t Rank> inline constexpr bool is_update = false;
template <class... Xs, std::size_t Rank>
inline constexpr bool is_update<std::tuple<Xs...>, Rank> =
    Members<std::tuple<Xs...>>::are_operands && (sizeof...(Xs) == Rank + 1 || sizeof...(Xs) == Rank + 2);

template <class T, class... Xs, std::size_t... Is>
Values update_of(const std::tuple<Xs...>& update, std::index_sequence<Is...>) {
  constexpr std::size_t rank = sizeof...(Is);
  Values values{index_value<Mistake::subscript_type>(std::get<Is>(update))..., value_as<T>(std::get<rank>(update)),
                always()};
  if constexpr (sizeof...(Xs) > rank + 1) values.back() = one_condition(std::get<rank + 1>(update));
  return values;
}

} // namespace detail

/// A copy of `start`, with one update for each point of `shape`. `update(i...)` returns a `std::tuple` of the element's
/// indices, the value and, optionally, whether to update at all. The element becomes `combiner(element, value)`.
template <class T, std::size_t Rank, std::size_t Loops, class Update, class Combiner>
Scattered<T, Rank, Loops> scatter(const Tensor<T, Rank>& start, const Shape<Loops>& shape, Update&& update,
                                  const Combiner& combiner, const std::string& name = "scatter",
                                  detail::Location where = detail::Location::current()) {
  using namespace detail;
  using Lambda = Body<std::remove_reference_t<Update>, Loops>;
  report<unless(Lambda::is_callable, Mistake::lambda_arity)>();
  if constexpr (Lambda::is_callable) {
    constexpr bool is_whole = is_update<decltype(Lambda::call(update, {})), Rank>;
    static_assert(is_whole, "weft: scatter's lambda must return a std::tuple of one index for each dimension of the "
                            "tensor, then the value, and optionally a condition.");
    if constexpr (is_whole) {
      const auto erased = [&](const Values& at) {
        return update_of<T>(Lambda::call(update, at), std::make_index_sequence<Rank>{});
      };
      return Access::make<Scattered<T, Rank, Loops>>(scatter_stages(located_handle(start, where), extents_of(shape),
                                                                    erased, scatter_reducer<T>(combiner, name, where),
                                                                    name, where));
    }
  }
  return {};
}

template <class T, std::size_t Rank, std::size_t Loops, class Update, class Combiner>
Scattered<T, Rank, Loops> scatter(const Tensor<T, Rank>& start, const detail::Extent (&shape)[Loops], Update&& update,
                                  const Combiner& combiner, const std::string& name = "scatter",
                                  detail::Location where = detail::Location::current()) {
  return scatter(start, detail::as_shape<Loops>(detail::extents_of(shape)), update, combiner, name, where);
}

/// Names the loops over a scatter's updates.
template <class T, std::size_t Rank, std::size_t Loops, auto First, auto... Rest>
auto schedule(const Scattered<T, Rank, Loops>& tensor, Axis<First> first, Axis<Rest>...) {
  using namespace detail;
  constexpr bool is_counted = 1 + sizeof...(Rest) == Loops;
  static_assert(is_counted, "weft: a scatter's schedule names one loop for each dimension of its updates.");
  constexpr Fault fault =
      first_fault({{is_counted, Fault::reported}, {all_distinct<Axis<First>, Axis<Rest>...>, Fault::duplicate_loop}});
  const Tensor<T, Rank>& plain = tensor;
  const Location where = location_of(first);
  if constexpr (fault != Fault::none) return ScheduleAccess::reject<fault>(plain);
  else
    return ScheduleAccess::make(
        own_loops<Loops, Axis<First>, Axis<Rest>...>(std::make_index_sequence<Loops>{}), plain,
        scatter_plan(located_handle(plain, where), {first.name(), Axis<Rest>::name()...}, where));
}

} // namespace weft

#ifndef WEFT_COMPILE_ONCE
#include "weft/forms/scatter_stages.hpp"
#endif
