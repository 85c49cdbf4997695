// Makes `Vec` expressions and rearranges their lanes. All else applies to them lane by lane.
#pragma once

#include "weft/ir/invoke.hpp"
#include "weft/ir/lanes.hpp"
#include "weft/language/operators.hpp"

#include <cstddef>

namespace weft {
namespace detail {

template <class... Xs> inline constexpr std::size_t total_lanes = (lanes_of<Xs> + ...);

/// An expression of `N` lanes of the scalar type in which operands meet.
template <std::size_t N, class... Xs> using Joined = Expr<ElementOr<WithLanes<CommonScalar<Xs...>, N>>>;

/// The lanes `picked` of all those of `parts`.
inline Value picked_from(const Values& parts, const List<int>& picked) {
  return keeping_effects(parts, pick_lanes(parts, picked));
}

template <std::size_t N, class... Xs> Joined<N, Xs...> join_lanes(const List<int>& picked, const Xs&... parts) {
  using T = CommonScalar<Xs...>;
  constexpr Mistake mistake =
      unless(Element<WithLanes<T, N>>, Mistake::element_type) | mixing_mistake<LaneOperand<Xs>...>();
  report<mistake>();
  if constexpr (mistake != Mistake::none) return {};
  else return as_expr<WithLanes<T, N>>(picked_from({value_as<WithLanes<T, lanes_of<Xs>>>(parts)...}, picked));
}

} // namespace detail

/// Concatenates scalars and `Vec`s, whose types mix as in arithmetic: `make_vec(x, y, z)`, `make_vec(rgb, 255)`.
template <detail::Operand... Xs>
  requires(sizeof...(Xs) > 0)
detail::Joined<detail::total_lanes<Xs...>, Xs...> make_vec(const Xs&... parts) {
  constexpr std::size_t count = detail::total_lanes<Xs...>;
  return detail::join_lanes<count>(detail::consecutive_lanes(0, count), parts...);
}

/// `N` copies of a scalar, or of a `Vec`, one after another.
template <std::size_t N, detail::Operand X> detail::Joined<N * detail::lanes_of<X>, X> broadcast(const X& part) {
  using Result = detail::WithLanes<detail::ScalarOf<X>, N * detail::lanes_of<X>>;
  detail::checked_type<Result>();
  return detail::as_expr<detail::ElementOr<Result>>(detail::broadcast(detail::own_value(part), N));
}

/// Picks lanes from the concatenation of `parts`: `shuffle<2, 1, 0>(rgb)`, `shuffle<0, 4, 1, 5>(a, b)`.
template <int... Picked, detail::Operand... Xs>
  requires(sizeof...(Picked) > 0 && sizeof...(Xs) > 0)
detail::Joined<sizeof...(Picked), Xs...> shuffle(const Xs&... parts) {
  constexpr int count = detail::total_lanes<Xs...>;
  detail::report<detail::unless(((Picked >= 0 && Picked < count) && ...), detail::Mistake::missing_lane)>();
  return detail::join_lanes<sizeof...(Picked)>({Picked...}, parts...);
}

} // namespace weft
