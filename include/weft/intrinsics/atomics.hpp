// Atomic updates of the elements that a procedure may change, and the rules that replace them.
#pragma once

#include "weft/intrinsics/atomic_operations.hpp"
#include "weft/intrinsics/extern.hpp"
#include "weft/language/mutable.hpp"

#include <concepts>
#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

template <Atomic Which> struct AtomicTag {
  static constexpr bool takes_floats = Which <= Atomic::max;
  template <class T> static constexpr bool accepts = sizeof(T) >= 4 && (Integer<T> || (takes_floats && Floating<T>));
};

/// The type of the element that `At` lets an atomic update, or void.
template <class At> struct AtomicTrait {
  using type = void;
};
template <class T> struct AtomicTrait<Place<T>> {
  using type = T;
};
template <Element T> struct AtomicTrait<Address<T>> {
  using type = T;
};

/// What a caller might give an atomic, rightly or not.
template <class At>
concept AtomicPlace = Expression<At> || is_address<At>;

/// After a mistake, a likely type.
template <class At>
using AtomicElement = std::conditional_t<Element<typename AtomicTrait<At>::type>, typename AtomicTrait<At>::type,
                                         std::conditional_t<Expression<At>, ElementOf<At>, int>>;

template <class T> Value updated_at(const Place<T>& element, const Ref<Operation>& operation, Values operands) {
  return element.apply(operation, type_of<T>, std::move(operands));
}

/// In a rule there is no procedure to append to, so this runs where its value is used, as an extern call does.
template <class T> Value updated_at(const Address<T>& at, const Ref<Operation>& operation, Values operands) {
  operands.insert(operands.begin(), Access::inside(at));
  if (const Recording& recording = recording_of(at))
    return recording->run(call(operation, type_of<T>, std::move(operands)));
  operands.push_back(always());
  return make(Kind::invoke, type_of<T>, std::move(operands), operation);
}

/// `operation` is from `atomic_operation` or `combining_operation`, and `T` any scalar type.
template <class T, Operand X>
Expr<T> update_atomically(const Place<T>& element, const X& operand, const Ref<Operation>& operation) {
  return as_expr<T>(updated_at(element, operation, {value_as<T>(operand)}));
}

template <Atomic Which, class At, class... Xs>
Expr<AtomicElement<At>> call_atomic(const At& at, const Xs&... operands) {
  using T = AtomicElement<At>;
  using Tag = AtomicTag<Which>;
  constexpr bool is_mutable = !std::is_void_v<typename AtomicTrait<At>::type>;
  constexpr bool is_accepted = Tag::template accepts<T>;
  static_assert(is_mutable, "weft: an atomic updates an element of a procedure's output or array. "
                            "Subscript that in the call, as in atomic_add(h[i], x).");
  static_assert(!is_mutable || is_accepted || !Tag::takes_floats,
                "weft: atomic_add, atomic_min and atomic_max need 32- or 64-bit integers, float or double. "
                "Give the array one of those types.");
  static_assert(!is_mutable || is_accepted || Tag::takes_floats,
                "weft: this atomic needs 32- or 64-bit integers. Give the array such a type, and use bit_cast.");
  if constexpr (!is_mutable || !is_accepted) return {};
  else return as_expr<T>(updated_at(at, atomic_operation(Which, type_of<T>), {value_as<T>(operands)...}));
}

/// `Lambda` as a rule for elements of type `T`. `Name` is `std::string` or nothing.
template <Atomic Which, class T, class Lambda, class... Name> struct AtomicRule {
  static constexpr bool compares = Which == Atomic::compare_exchange;
  static constexpr bool applies = [] {
    if constexpr (!AtomicTag<Which>::template accepts<T>) return false;
    else if constexpr (compares) return std::is_invocable_v<const Lambda&, Name..., Address<T>, Expr<T>, Expr<T>>;
    else return std::is_invocable_v<const Lambda&, Name..., Address<T>, Expr<T>>;
  }();

  static auto apply(const Lambda& lambda, const Values& x) {
    const auto at = Access::make<Address<T>>(x[0]);
    if constexpr (compares) return lambda(Name(name_of(Which))..., at, as_expr<T>(x[1]), as_expr<T>(x[2]));
    else return lambda(Name(name_of(Which))..., at, as_expr<T>(x[1]));
  }

  static void add(List<Rule>& rules, const Lambda& lambda) {
    if constexpr (applies) {
      constexpr bool is_right = is_expression_of<T, decltype(apply(lambda, {}))>();
      report<unless(is_right, Mistake::rule_result)>();
      if constexpr (is_right) {
        const auto expand = [lambda](const Values& x) { return own_value(apply(lambda, x)); };
        Rule& added = rules.emplace_back(untyped_rule(name_of(Which), type_of<T>, expand));
        added.signature = {pointer_type, type_of<T>};
        if (compares) added.signature.push_back(type_of<T>);
      }
    }
  }
};

template <Atomic Which, class... Name, class Lambda, class... Ts>
void add_atomic_rules(List<Rule>& rules, const Lambda& lambda, Types<Ts...>) {
  static_assert((AtomicRule<Which, Ts, Lambda, Name...>::applies || ...),
                "weft: the lambda of an atomic's rule takes an Address<T>, then an Expr<T> for each operand, "
                "with a T that the atomic accepts.");
  (AtomicRule<Which, Ts, Lambda, Name...>::add(rules, lambda), ...);
}

} // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
/// An atomic's tag, and its function, which gives the value that the element had just before.
#define WEFT_ATOMIC(function, kind, arity)                                                                             \
  namespace op {                                                                                                       \
  inline constexpr detail::AtomicTag<detail::Atomic::kind> function{};                                                 \
  }                                                                                                                    \
  template <detail::AtomicPlace At, detail::Operand... Xs>                                                             \
    requires(sizeof...(Xs) == (arity))                                                                                 \
  Expr<detail::AtomicElement<At>> function(const At& element, const Xs&... operands) {                                 \
    return detail::call_atomic<detail::Atomic::kind>(element, operands...);                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)

WEFT_ATOMIC(atomic_add, add, 1)
WEFT_ATOMIC(atomic_min, min, 1)
WEFT_ATOMIC(atomic_max, max, 1)
WEFT_ATOMIC(atomic_and, bit_and, 1)
WEFT_ATOMIC(atomic_or, bit_or, 1)
WEFT_ATOMIC(atomic_xor, bit_xor, 1)
WEFT_ATOMIC(atomic_exchange, exchange, 1)
/// `atomic_compare_exchange(h[i], expected, desired)`
WEFT_ATOMIC(atomic_compare_exchange, compare_exchange, 2)

#undef WEFT_ATOMIC

/// Makes `lambda(address, operands...)` the implementation of an atomic, for the types that it takes.
template <detail::Atomic Which, class Lambda> [[nodiscard]] Rules rule(detail::AtomicTag<Which>, const Lambda& lambda) {
  detail::List<detail::Rule> rules;
  detail::add_atomic_rules<Which>(rules, std::decay_t<const Lambda>(lambda), detail::Numbers{});
  return detail::Access::make<Rules>(std::move(rules));
}

/// One rule for several atomics. Before the address, `lambda` takes the atomic's name as a `std::string`.
template <detail::Atomic... Each, class Lambda>
[[nodiscard]] Rules rule(const std::tuple<detail::AtomicTag<Each>...>&, const Lambda& lambda) {
  detail::List<detail::Rule> rules;
  (detail::add_atomic_rules<Each, std::string>(rules, lambda, detail::Numbers{}), ...);
  return detail::Access::make<Rules>(std::move(rules));
}

} // namespace weft
