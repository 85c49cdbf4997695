// Microkernels: small computations with implementations of their own, which `tensorize` puts in the place of loops.
#pragma once

#include "weft/intrinsics/extern.hpp"
#include "weft/language/procedure.hpp"
#include "weft/schedule/microkernel_parts.hpp"
#include "weft/schedule/record.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace weft {

/// The result of a microkernel, as an implementation sees it, or an operand if `Held` is const.
template <class Held, std::size_t Rank> class Tile : public Tensor<std::remove_const_t<Held>, Rank> {
  using T = std::remove_const_t<Held>;

public:
  /// All its `N` elements, row by row.
  template <std::size_t N> Expr<detail::ElementOr<detail::WithLanes<T, N>>> as_vec() const {
    detail::checked_type<detail::WithLanes<T, N>>();
    return detail::as_expr<detail::ElementOr<detail::WithLanes<T, N>>>(detail::elements_of(stage(), N));
  }

  /// Of its first element. The tile is dense, but for the dimensions whose `stride` the implementation uses.
  Address<Held> address() const {
    const detail::Value first = detail::read(stage(), 0, detail::Values(Rank, detail::index(0)));
    return detail::Access::make<Address<Held>>(detail::address_of_element(first, "address"));
  }

  /// The distance in elements from one index of `dimension` to the next.
  Index stride(std::size_t dimension) const {
    if (dimension >= Rank) detail::fail("a tile of rank {} has no dimension {}.", {Rank, dimension});
    return detail::as_expr<std::int64_t>(strides_[dimension]);
  }

private:
  template <class, class...> friend class Microkernel;

  Tile(const detail::MicrokernelParts& parts, std::size_t which)
      : Tensor<T, Rank>(detail::Access{}, {parts.tiles[which]}), strides_(parts.strides[which]) {}

  const detail::Ref<detail::Stage>& stage() const { return detail::handle_of(*this).stage; }

  detail::Values strides_;
};

/// Made by `microkernel`. Each function returns a copy with one more implementation: a lambda that takes the result's
/// `Tile` and then the operands'. It returns the result's new elements, row by row, or an `Action` that writes them.
/// Or it takes a `Builder&` first, and the result as a `Mutable`, and writes statements.
template <class Result, class... Operands> class [[nodiscard]] Microkernel {
  using Location = detail::Location;
  using Routine = detail::Routine;
  using ResultTile = Tile<typename Result::value_type, Result::rank>;
  template <class T> using TileOf = Tile<const typename T::value_type, T::rank>;

public:
  /// Does the whole computation. What the result's tile held is not defined.
  template <class Lambda> Microkernel body(Lambda&& lambda, Location where = Location::current()) const {
    return with<Operands...>(Routine::body, lambda, std::index_sequence_for<Operands...>{}, where);
  }

  /// Folds the reduction's terms into the totals that the result's tile holds.
  template <class Lambda> Microkernel update(Lambda&& lambda, Location where = Location::current()) const {
    return with<Operands...>(Routine::update, lambda, std::index_sequence_for<Operands...>{}, where);
  }

  /// Sets the totals to the reduction's identity, which weft otherwise does. The lambda takes no operands.
  template <class Lambda> Microkernel reset(Lambda&& lambda, Location where = Location::current()) const {
    return with<>(Routine::reset, lambda, std::index_sequence<>{}, where);
  }

private:
  friend detail::Access;
  Microkernel(detail::Access, detail::MicrokernelParts parts) : inside_(std::move(parts)) {}

  template <class X, class Run> static detail::Value returned([[maybe_unused]] const Run& run) {
    using T = typename Result::value_type;
    static_assert(std::same_as<X, Action> || detail::Operand<X>,
                  "weft: a microkernel's implementation returns the result's elements, as an expression or a Vec, or "
                  "the Action of a call_extern that writes them.");
    if constexpr (std::same_as<X, Action>) return detail::Access::inside(run());
    else if constexpr (detail::Operand<X>) return detail::value_as<detail::WithLanes<T, detail::lanes_of<X>>>(run());
    else return {};
  }

  template <class... Taken, class Lambda, std::size_t... Is>
  Microkernel with(Routine routine, Lambda& lambda, std::index_sequence<Is...>, const Location& where) const {
    using Totals = detail::MutableLike<Result>;
    detail::Implementation implementation;
    if constexpr (std::is_invocable_v<Lambda&, const ResultTile&, const TileOf<Taken>&...>) {
      const auto run = [&] { return lambda(ResultTile(inside_, 0), TileOf<Taken>(inside_, Is + 1)...); };
      const auto value = [&] { return returned<std::remove_cvref_t<decltype(run())>>(run); };
      implementation = detail::implementation_of(inside_, value, where);
    } else if constexpr (std::is_invocable_v<Lambda&, Builder&, Totals&, const TileOf<Taken>&...>) {
      const auto body = [&](Builder& builder, Totals& totals) {
        lambda(builder, totals, TileOf<Taken>(inside_, Is + 1)...);
      };
      const Result result = procedure(ResultTile(inside_, 0), body, {}, where);
      implementation = {detail::handle_of(result).stage, detail::Delivery::procedure};
    } else {
      static_assert(detail::never<Lambda>, "weft: a microkernel's implementation takes the result's tile, and then one "
                                           "for each operand unless it is the reset. A Builder& may come first.");
    }
    return {detail::Access{}, detail::implemented(inside_, routine, std::move(implementation), where)};
  }

  detail::MicrokernelParts inside_;
};

/// `computation` has a constant shape, and reads only the placeholders `operands`. Give it implementations next.
template <class T, std::size_t Rank, class... Ts, std::size_t... Ranks>
Microkernel<Tensor<T, Rank>, Tensor<Ts, Ranks>...> microkernel(const Tensor<T, Rank>& computation,
                                                               const Input<Ts, Ranks>&... operands) {
  static_assert((detail::Primitive<T> && ... && detail::Primitive<Ts>),
                "weft: a microkernel's tensors hold scalars. Make the lanes of a Vec a last dimension.");
  const detail::Ref<detail::Stage>& stage = detail::handle_of(computation).stage;
  return detail::Access::make<Microkernel<Tensor<T, Rank>, Tensor<Ts, Ranks>...>>(
      detail::declare_microkernel(stage, {detail::handle_of(operands).stage...}, stage->where));
}

namespace detail {

template <class A, class B> void check_dot_product() {
  constexpr bool are_bytes = Integer<A> && Integer<B> && sizeof(A) == 1 && sizeof(B) == 1;
  static_assert(are_bytes || (std::same_as<A, std::int16_t> && std::same_as<B, std::int16_t>),
                "weft: dot_product multiplies two 8-bit integers of either sign, or two std::int16_t. Declare any "
                "other with microkernel.");
}

} // namespace detail

/// For `sum(cast<int>(a(k)) * cast<int>(b(k)), k)` over four bytes or two `std::int16_t`: `dp4a` or its like. It is
/// exact on every target.
template <class A, class B>
Microkernel<Tensor<std::int32_t, 0>, Tensor<A, 1>, Tensor<B, 1>>
dot_product(detail::Location where = detail::Location::current()) {
  detail::check_dot_product<A, B>();
  return detail::Access::make<Microkernel<Tensor<std::int32_t, 0>, Tensor<A, 1>, Tensor<B, 1>>>(
      detail::declare_dot_product(detail::type_of<A>, detail::type_of<B>, {}, where));
}

/// The same for `b(j, k)`, with a lane of a vector for each `j`.
template <class A, class B>
Microkernel<Tensor<std::int32_t, 1>, Tensor<A, 1>, Tensor<B, 2>>
dot_product(std::int64_t lanes, detail::Location where = detail::Location::current()) {
  detail::check_dot_product<A, B>();
  return detail::Access::make<Microkernel<Tensor<std::int32_t, 1>, Tensor<A, 1>, Tensor<B, 2>>>(
      detail::declare_dot_product(detail::type_of<A>, detail::type_of<B>, lanes, where));
}

} // namespace weft
