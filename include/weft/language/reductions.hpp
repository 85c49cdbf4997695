// Reduction axes, the built-in reductions, and users' own.
#pragma once

#include "weft/language/operators.hpp"
#include "weft/language/reducers.hpp"
#include "weft/language/shape.hpp"
#include "weft/language/tuple.hpp"

#include <concepts>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace weft {

/// An index that a reduction runs over. One axis can serve any number of reductions.
class ReduceAxis : public Index {
private:
  friend detail::Access;
  ReduceAxis(detail::Access key, detail::Span span) : Index(key, span.variable), inside_(std::move(span)) {}

  detail::Span inside_;
};

/// Runs over [begin, end), which is empty unless `begin < end`.
inline ReduceAxis reduce_axis(const detail::Extent& begin, const detail::Extent& end, std::string name = "k") {
  return detail::Access::make<ReduceAxis>(
      detail::Span{detail::variable(std::move(name)), detail::folded(begin.value), detail::folded(end.value)});
}

inline ReduceAxis reduce_axis(const detail::Extent& extent, std::string name = "k") {
  return reduce_axis(0, extent, std::move(name));
}

namespace detail {

template <class... Axes> List<Span> spans_of(const Axes&... axes) {
  constexpr bool are_axes = (std::same_as<Axes, ReduceAxis> && ...);
  report<unless(are_axes, Mistake::reduction_axis)>();
  if constexpr (are_axes) return {Access::inside(axes)...};
  else return {};
}

template <Domain domain, class X, class... Axes>
Expr<ElementOf<X>> reduce_plainly(const char* name, Kind kind, const X& operand, const Axes&... axes) {
  return as_expr<ElementOf<X>>(reduce_with(name, kind, mixed<domain>(operand)[0], spans_of(axes...)));
}

/// The accumulator that was named, or else `Default`.
template <class Named, class Default> using Accumulator = std::conditional_t<std::is_void_v<Named>, Default, Named>;

template <class X>
inline constexpr bool is_narrow = !Floating<ScalarOf<X>> && sizeof(ScalarOf<X>) < sizeof(std::int32_t);

template <class Named, class X>
using SumOf = CastOf<Accumulator<Named, std::conditional_t<is_narrow<X>, std::int32_t, ElementOf<X>>>, X>;

template <class X, class> using IndexFor = Expr<Lanewise<std::int64_t, X>>;

/// An index for one axis, and a tuple of them for several, with the lanes of `X`.
template <class X, class First, class... Rest>
using PositionIn =
    std::conditional_t<sizeof...(Rest) == 0, IndexFor<X, First>, std::tuple<IndexFor<X, First>, IndexFor<X, Rest>...>>;

template <class X, class... Axes>
Values find_extreme(const char* name, Kind kind, const X& operand, const Axes&... axes) {
  return position_of(name, kind, mixed<Domain::numbers>(operand)[0], spans_of(axes...));
}

/// What `reducer` returns. `State` is an `Expr`, or a tuple of them.
template <class State> class UserReducer {
public:
  UserReducer(std::string name, Reducer erased) : name_(std::move(name)), erased_(std::move(erased)) {}

  template <class X, class... Axes> State operator()(const X& operands, const Axes&... axes) const {
    return as_exprs<State>(reduce_over(name_, {spans_of(axes...), erased_}, state_of(operands)));
  }

  const Reducer& erased() const { return erased_; }

  template <class X> static Values state_of(const X& operands) {
    constexpr bool matches = Members<X>::are_operands && Members<X>::count == Members<State>::count;
    report<unless(matches, Mistake::reducer_shape)>();
    if constexpr (matches) return Members<State>::values(operands);
    else return {};
  }

private:
  std::string name_;
  Reducer erased_;
};

} // namespace detail

/// `sum<int>(e, k)` casts each term to `int` first. Narrow integers need such an accumulator. A sum of `f16` or
/// `bf16` accumulates in `float`, and rounds once.
template <class Accumulator = void, detail::Operand X, class... Axes>
Expr<detail::SumOf<Accumulator, X>> sum(const X& term, const Axes&... axes) {
  using namespace detail;
  report<unless(!std::is_void_v<Accumulator> || !is_narrow<X>, Mistake::narrow_sum)>();
  using T = detail::Accumulator<Accumulator, SumOf<void, X>>;
  return reduce_plainly<Domain::numbers>("sum", Kind::add, cast<T>(term), axes...);
}

template <class Accumulator = void, detail::Operand X, class... Axes>
Expr<detail::CastOf<detail::Accumulator<Accumulator, detail::ElementOf<X>>, X>> product(const X& factor,
                                                                                        const Axes&... axes) {
  using T = detail::Accumulator<Accumulator, detail::ElementOf<X>>;
  return detail::reduce_plainly<detail::Domain::numbers>("product", detail::Kind::mul, cast<T>(factor), axes...);
}

template <detail::Operand X, class... Axes> Expr<detail::ElementOf<X>> reduce_min(const X& value, const Axes&... axes) {
  return detail::reduce_plainly<detail::Domain::numbers>("reduce_min", detail::Kind::min, value, axes...);
}

template <detail::Operand X, class... Axes> Expr<detail::ElementOf<X>> reduce_max(const X& value, const Axes&... axes) {
  return detail::reduce_plainly<detail::Domain::numbers>("reduce_max", detail::Kind::max, value, axes...);
}

template <detail::Operand X, class... Axes>
Expr<detail::Lanewise<bool, X>> any(const X& condition, const Axes&... axes) {
  return cast<bool>(
      detail::reduce_plainly<detail::Domain::conditions>("any", detail::Kind::logical_or, condition, axes...));
}

template <detail::Operand X, class... Axes>
Expr<detail::Lanewise<bool, X>> all(const X& condition, const Axes&... axes) {
  return cast<bool>(
      detail::reduce_plainly<detail::Domain::conditions>("all", detail::Kind::logical_and, condition, axes...));
}

/// The first index of the least value, or of the first NaN; `begin - 1` if the range is empty.
/// Several axes give a tuple of indices.
template <detail::Operand X, class First, class... Rest>
detail::PositionIn<X, First, Rest...> argmin(const X& value, const First& axis, const Rest&... more) {
  return detail::as_exprs<detail::PositionIn<X, First, Rest...>>(
      detail::find_extreme("argmin", detail::Kind::min, value, axis, more...));
}

template <detail::Operand X, class First, class... Rest>
detail::PositionIn<X, First, Rest...> argmax(const X& value, const First& axis, const Rest&... more) {
  return detail::as_exprs<detail::PositionIn<X, First, Rest...>>(
      detail::find_extreme("argmax", detail::Kind::max, value, axis, more...));
}

/// Makes a reduction, to be called as `sum` is. `identity` is a value or a tuple of values, and fixes
/// the types. `combine(so_far, next)` runs once, here.
template <class Identity, class Combine>
detail::UserReducer<detail::ExprsOf<Identity>> reducer(const Identity& identity, Combine&& combine,
                                                       std::string name = "reduce",
                                                       detail::Location where = detail::Location::current()) {
  using namespace detail;
  using State = ExprsOf<Identity>;
  Reducer erased = start_reducer(UserReducer<State>::state_of(identity), Order::fixed);
  constexpr bool combines = std::is_invocable_v<Combine&, State, State>;
  report<unless(combines, Mistake::reducer_shape)>();
  if constexpr (combines) {
    constexpr bool returns = !std::is_void_v<std::invoke_result_t<Combine&, State, State>>;
    report<unless(returns, Mistake::reducer_shape)>();
    if constexpr (returns)
      erased.combined = at_location(where, [&] {
        return UserReducer<State>::state_of(combine(as_exprs<State>(erased.left), as_exprs<State>(erased.right)));
      });
  }
  return {std::move(name), std::move(erased)};
}

} // namespace weft
