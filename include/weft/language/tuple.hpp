// Treats one operand and a `std::tuple` of operands alike.
#pragma once

#include "weft/language/expr.hpp"

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace weft::detail {

template <class X> using MemberOf = ElementOr<ElementOf<std::remove_cvref_t<X>>>;

/// Describes `X`, which is one operand here and a tuple of them below.
template <class X> struct Members {
  static constexpr std::size_t count = 1;
  static constexpr bool are_operands = Operand<X>;

  /// The same arrangement of `Wrapper<T>`, for the element type `T` of each member.
  template <template <class> class Wrapper> using As = Wrapper<MemberOf<X>>;

  /// The members of `other`, which has as many, converted to the types of these.
  template <class Other> static Values values(const Other& other) {
    return {value_as<MemberOf<X>>(Members<Other>::template member<0>(other))};
  }

  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): like std::get, it refers into its argument
  template <std::size_t> static const X& member(const X& whole) { return whole; }

  template <template <class> class Wrapper, class List> static As<Wrapper> wrap(const List& insides) {
    return Access::make<As<Wrapper>>(insides[0]);
  }
};

template <class... Xs> struct Members<std::tuple<Xs...>> {
  static constexpr std::size_t count = sizeof...(Xs);
  static constexpr bool are_operands = count > 0 && (Operand<std::remove_cvref_t<Xs>> && ...);

  template <template <class> class Wrapper> using As = std::tuple<Wrapper<MemberOf<Xs>>...>;

  template <class Other> static Values values(const Other& other) {
    return [&]<std::size_t... Is>(std::index_sequence<Is...>) {
      return Values{value_as<MemberOf<Xs>>(Members<Other>::template member<Is>(other))...};
    }(std::index_sequence_for<Xs...>{});
  }

  template <std::size_t I> static const auto& member(const std::tuple<Xs...>& whole) { return std::get<I>(whole); }

  template <template <class> class Wrapper, class List> static As<Wrapper> wrap(const List& insides) {
    return [&]<std::size_t... Is>(std::index_sequence<Is...>) {
      return As<Wrapper>{Access::make<Wrapper<MemberOf<Xs>>>(insides[Is])...};
    }(std::index_sequence_for<Xs...>{});
  }
};

/// An `Expr` for an operand, or a tuple of them for a tuple.
template <class X> using ExprsOf = typename Members<X>::template As<Expr>;

template <class X> ExprsOf<X> as_exprs(const Values& values) { return Members<X>::template wrap<Expr>(values); }

} // namespace weft::detail
