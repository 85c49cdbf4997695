// How an intrinsic is described, and how a call to one is built.
//
// A tag derives from `Uniform`, which lists the types that it accepts. It adds a `name`, a `meaning` on C++ scalars,
// whose return type is the operation's, and its `expansions`, which `portable.hpp` defines. `declare.hpp` has the form
// for whole signatures.
#pragma once

#include "weft/intrinsics/half_meaning.hpp"
#include "weft/ir/operation.hpp"
#include "weft/language/operators.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace weft::detail {

template <class... Ts> struct Types {};

using Integers = Types<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t,
                       std::uint32_t, std::uint64_t>;
using Floats = Types<f16, bf16, float, double>;
using Numbers = Types<f16, bf16, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t,
                      std::uint32_t, std::uint64_t, float, double>;

template <class Accepted, std::size_t Arity = 1, class = std::make_index_sequence<Arity>> struct Uniform;

/// An operation on `Arity` operands, all of the same one of the types `Ts`.
template <class... Ts, std::size_t Arity, std::size_t... Is>
struct Uniform<Types<Ts...>, Arity, std::index_sequence<Is...>> {
  using Accepted = Types<Ts...>;
  using Positions = std::index_sequence<Is...>;

  static constexpr bool accepts(Type type) { return ((type == type_of<Ts>) || ...); }

  template <class Tag, class T> static auto apply(std::span<const Bits> operands) {
    if constexpr (Half<T>) return half_meaning<Tag>(from_bits<T>(operands[Is])...);
    else return Tag::meaning(from_bits<T>(operands[Is])...);
  }

  /// `Tag::meaning`, as the evaluator calls it.
  template <class Tag> static Bits evaluate(Type type, std::span<const Bits> operands) {
    Bits result = 0;
    ((result = type == type_of<Ts> ? to_bits(apply<Tag, Ts>(operands)) : result), ...);
    return result;
  }
};

template <class Tag>
concept IntrinsicTag = requires {
  typename Tag::Accepted;
  Tag::name;
};

/// The type of the result for operands of type `T`. If `Tag` does not accept those, it is `T`.
template <class Tag, class T> struct ResultTrait {
  using type = T;
};
template <class Tag, class T>
  requires(Tag::accepts(type_of<T>))
struct ResultTrait<Tag, T> {
  using type = decltype(Tag::template apply<Tag, T>({}));
};
template <class Tag, class T> using ResultOf = typename ResultTrait<Tag, T>::type;

/// Each shared library may have its own copy, so operations are told apart by name, not by address.
template <IntrinsicTag Tag> const Ref<Operation>& operation_of() {
  static const Ref<Operation> operation =
      share(Operation(Tag::name, Linkage::intrinsic, Effect::none, &Tag::template evaluate<Tag>, &Tag::expansions));
  return operation;
}

template <class Tag, class... Xs> using CallOf = Expr<Lanewise<ResultOf<Tag, CommonScalar<Xs...>>, Xs...>>;

template <IntrinsicTag Tag, class... Xs> CallOf<Tag, Xs...> call_intrinsic(const Xs&... operands) {
  using Result = ElementOf<CallOf<Tag, Xs...>>;
  report<mixing_mistake<Xs...>() | unless(Tag::accepts(type_of<CommonScalar<Xs...>>), Mistake::intrinsic_operands)>();
  return as_expr<Result>(call(operation_of<Tag>(), type_of<Result>, mixed<Domain::anything>(operands...)));
}

} // namespace weft::detail
