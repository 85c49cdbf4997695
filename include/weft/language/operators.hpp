// The operators and the basic functions on expressions, with the rules by which types mix.
#pragma once

#include "weft/language/expr.hpp"

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

/// Operands of which at least one is an expression, so that plain C++ arithmetic is left alone.
template <class... Xs>
concept Operands = (Expression<Xs> || ...) && (Operand<Xs> && ...);

/// The type that C++ would choose, where it has both.
template <class S, class T>
using Promoted = std::conditional_t<
    std::same_as<S, T>, S,
    std::common_type_t<std::conditional_t<Half<S>, float, S>, std::conditional_t<Half<T>, float, T>>>;

/// The operand whose type the other takes. If there is none, it is the type that C++ would choose.
template <class A, class B> constexpr auto dominant() {
  using S = ElementOf<A>;
  using T = ElementOf<B>;
  // clang works out an operator's result before it tests the constraints, so this must accept anything.
  if constexpr (!Operand<A> || !Operand<B>) return std::type_identity<int>{};
  else if constexpr (Expression<A> && conversion_mistake<S, B>() == Mistake::none) return std::type_identity<Expr<S>>{};
  else if constexpr (Expression<B> && conversion_mistake<T, A>() == Mistake::none) return std::type_identity<Expr<T>>{};
  else if constexpr (Expression<A> || Expression<B>) return std::type_identity<Expr<Promoted<S, T>>>{};
  else return std::type_identity<Promoted<S, T>>{};
}

template <class... Xs> struct Mix;
template <class X> struct Mix<X> {
  using type = ElementOf<X>;
};
template <class A, class B, class... Rest>
struct Mix<A, B, Rest...> : Mix<typename decltype(dominant<A, B>())::type, Rest...> {};

/// An operand like `X`, but for one of its lanes.
template <class X> using LaneOperand = std::conditional_t<Expression<X>, Expr<ScalarOf<X>>, ScalarOf<X>>;

template <class... Xs> using CommonScalar = typename Mix<LaneOperand<Xs>...>::type;
template <class... Xs> inline constexpr std::size_t most_lanes = std::max({lanes_of<Xs>...});

/// The scalar type `T` with the lanes of the operands.
template <class T, class... Xs> using Lanewise = WithLanes<T, most_lanes<Xs...>>;

template <class... Xs>
inline constexpr Mistake lane_mistake =
    unless(((lanes_of<Xs> == 1 || lanes_of<Xs> == most_lanes<Xs...>) && ...), Mistake::lane_count);

/// The element type in which operands meet, and an expression of that type.
template <class... Xs> using Common = Lanewise<CommonScalar<Xs...>, Xs...>;
template <class... Xs> using Mixed = Expr<Common<Xs...>>;

template <class... Xs> constexpr Mistake mixing_mistake() {
  using T = Common<Xs...>;
  if (lane_mistake<Xs...> != Mistake::none || !(Expression<Xs> || ...)) return lane_mistake<Xs...>;
  if ((Floating<LaneOperand<Xs>> || ...) && !((Expression<Xs> && Floating<ScalarOf<Xs>>) || ...))
    return Mistake::floating_scalar;
  return unless(((Expression<Xs> && std::same_as<ScalarOf<Xs>, ScalarOf<T>>) || ...) &&
                    ((conversion_mistake<T, Xs>() == Mistake::none) && ...),
                Mistake::lossy_mix);
}

/// What an operation applies to.
enum class Domain : std::uint8_t { anything, numbers, ordered, integers, bits, conditions };

template <Domain domain, class... Xs> constexpr Mistake domain_mistake() {
  constexpr bool any_bool =
      ((Expression<Xs> && std::same_as<ScalarOf<Xs>, bool>) || ...) || (std::same_as<ScalarOf<Xs>, bool> && ...);
  constexpr bool any_float = (Floating<ScalarOf<Xs>> || ...);
  switch (domain) {
  case Domain::numbers: return unless(!any_bool, Mistake::needs_number);
  case Domain::ordered: return unless(!any_bool, Mistake::chained_comparison);
  case Domain::integers: return unless(!any_bool && !any_float, Mistake::needs_integer);
  case Domain::bits: return unless(!any_float, Mistake::needs_integer);
  case Domain::conditions: return unless((std::same_as<ScalarOf<Xs>, bool> && ...), Mistake::needs_condition);
  default: return Mistake::none;
  }
}

/// The operands in their common type.
template <Domain domain, class... Xs> Values mixed(const Xs&... operands) {
  constexpr Mistake mistake = domain_mistake<domain, Xs...>() | mixing_mistake<Xs...>();
  report<mistake>();
  if constexpr (mistake == Mistake::none) return {value_as<Common<Xs...>>(operands)...};
  else return {};
}

template <Domain domain, class X> Expr<ElementOf<X>> apply_unary(Kind kind, const X& operand) {
  return as_expr<ElementOf<X>>(unary(kind, mixed<domain>(operand)[0]));
}

template <Domain domain, class A, class B> Mixed<A, B> apply_binary(Kind kind, const A& a, const B& b) {
  const Values operands = mixed<domain>(a, b);
  return as_expr<Common<A, B>>(binary(kind, operands[0], operands[1]));
}

template <Domain domain, class A, class B> Expr<Lanewise<bool, A, B>> apply_test(Kind kind, const A& a, const B& b) {
  const Values operands = mixed<domain>(a, b);
  return as_expr<Lanewise<bool, A, B>>(binary(kind, operands[0], operands[1]));
}

/// The count takes the type of `value`, in such a way that one outside [0, width) stays outside.
inline Value shifted(Kind kind, const Value& value, const Value& count) {
  const Type type = value.type();
  if (const auto fixed = as_integer(count))
    return binary(kind, value, integer(type, *fixed >= 0 && *fixed < type.bits ? *fixed : type.bits));
  if (count.type().bits <= type.bits) return binary(kind, value, convert(type, count));
  const Value magnitude = convert(count.type().with_category(Category::unsigned_integer), count);
  return binary(kind, value, convert(type, minimum(magnitude, type.bits)));
}

/// `value` with as many lanes as the operands `Xs` have.
template <class... Xs> Value in_lanes_of(const Value& value) {
  report<lane_mistake<Xs...>>();
  return spread_to(value.type().with_lanes(most_lanes<Xs...>), value);
}

template <class A, class B> using Shifted = Lanewise<ScalarOf<A>, A, B>;

template <class A, class B> Expr<Shifted<A, B>> apply_shift(Kind kind, const A& a, const B& count) {
  return as_expr<Shifted<A, B>>(shifted(kind, in_lanes_of<A, B>(mixed<Domain::integers>(a)[0]),
                                        in_lanes_of<A, B>(mixed<Domain::integers>(count)[0])));
}

template <class A, class B, class C> Mixed<A, B, C> clamped(const A& value, const B& low, const C& high) {
  const Values operands = mixed<Domain::numbers>(value, low, high);
  return as_expr<Common<A, B, C>>(minimum(maximum(operands[0], operands[1]), operands[2]));
}

/// What `cast<U>` makes of an `X`. A scalar `U` is the type of each lane.
template <class U, class X>
using CastOf = std::conditional_t<lanes_of<ElementOr<U>> == 1, Lanewise<ElementOr<U>, X>, U>;

template <class Target, class B>
concept Updatable = Expression<std::remove_cvref_t<Target>> && Operand<B>;

/// A temporary is an element that still holds its old value, so updating one gives nothing.
template <class Target> using Updated = std::conditional_t<std::is_reference_v<Target>, Target, void>;

/// Ends a compound assignment by `B`. `Target` is a reference only if its left side is an lvalue.
template <class Target, class B, class T>
Target& update(std::remove_reference_t<Target>& target, const Expr<T>& result) {
  using Own = ElementOf<std::remove_cvref_t<Target>>;
  constexpr bool stores = requires { typename std::remove_reference_t<Target>::StoresWhenAssigned; };
  constexpr bool is_const = std::is_const_v<std::remove_reference_t<Target>>;
  constexpr bool is_assignable = (stores && !is_const) || std::same_as<Target, Expr<Own>&>;
  report<unless(stores || std::is_reference_v<Target>, Mistake::assigned_element) |
         unless(is_assignable, stores ? Mistake::const_variable : Mistake::assigned_symbol)>();
  // Operands that do not mix have been reported already.
  if constexpr (is_assignable && (std::same_as<T, Own> || mixing_mistake<Expr<Own>, B>() == Mistake::none))
    static_cast<Target&&>(target) = result;
  return target;
}

} // namespace detail

#define WEFT_BINARY(function, kind, domain)                                                                            \
  template <class A, class B>                                                                                          \
    requires detail::Operands<A, B>                                                                                    \
  detail::Mixed<A, B> function(const A& a, const B& b) {                                                               \
    return detail::apply_binary<detail::Domain::domain>(detail::Kind::kind, a, b);                                     \
  }

WEFT_BINARY(operator+, add, numbers)
WEFT_BINARY(operator-, sub, numbers)
WEFT_BINARY(operator*, mul, numbers)
WEFT_BINARY(operator/, div, numbers)
WEFT_BINARY(operator%, mod, numbers)
WEFT_BINARY(operator&, bit_and, bits)
WEFT_BINARY(operator|, bit_or, bits)
WEFT_BINARY(operator^, bit_xor, bits)
WEFT_BINARY(floordiv, floor_div, integers)
WEFT_BINARY(floormod, floor_mod, integers)
WEFT_BINARY(ceildiv, ceil_div, integers)
WEFT_BINARY(min, min, numbers)
WEFT_BINARY(max, max, numbers)
#undef WEFT_BINARY

#define WEFT_TEST(symbol, kind, domain, left, right)                                                                   \
  template <class A, class B>                                                                                          \
    requires detail::Operands<A, B>                                                                                    \
  Expr<detail::Lanewise<bool, A, B>> operator symbol(const A & a, const B & b) {                                       \
    return detail::apply_test<detail::Domain::domain>(detail::Kind::kind, left, right);                                \
  }

WEFT_TEST(==, equal, anything, a, b)
WEFT_TEST(!=, not_equal, anything, a, b)
WEFT_TEST(<, less, ordered, a, b)
WEFT_TEST(<=, less_equal, ordered, a, b)
WEFT_TEST(>, less, ordered, b, a)
WEFT_TEST(>=, less_equal, ordered, b, a)
WEFT_TEST(&&, logical_and, conditions, a, b)
WEFT_TEST(||, logical_or, conditions, a, b)
#undef WEFT_TEST

template <class A, class B>
  requires detail::Operands<A, B>
Expr<detail::Shifted<A, B>> operator<<(const A& a, const B& count) {
  return detail::apply_shift(detail::Kind::shift_left, a, count);
}

template <class A, class B>
  requires detail::Operands<A, B>
Expr<detail::Shifted<A, B>> operator>>(const A& a, const B& count) {
  return detail::apply_shift(detail::Kind::shift_right, a, count);
}

#define WEFT_UPDATE(symbol)                                                                                            \
  template <class Target, class B>                                                                                     \
    requires detail::Updatable<Target, B>                                                                              \
  detail::Updated<Target> operator symbol##=(Target && target, const B & b) {                                          \
    return static_cast<detail::Updated<Target>>(detail::update<Target, B>(target, target symbol b));                   \
  }

WEFT_UPDATE(+)
WEFT_UPDATE(-)
WEFT_UPDATE(*)
WEFT_UPDATE(/)
WEFT_UPDATE(%)
WEFT_UPDATE(&)
WEFT_UPDATE(|)
WEFT_UPDATE(^)
WEFT_UPDATE(<<)
WEFT_UPDATE(>>)
#undef WEFT_UPDATE

template <detail::Expression X> Expr<detail::ElementOf<X>> operator+(const X& operand) {
  return detail::as_expr<detail::ElementOf<X>>(detail::mixed<detail::Domain::numbers>(operand)[0]);
}

template <detail::Expression X> Expr<detail::ElementOf<X>> operator-(const X& operand) {
  return detail::apply_unary<detail::Domain::numbers>(detail::Kind::negate, operand);
}

template <detail::Expression X> Expr<detail::ElementOf<X>> operator~(const X& operand) {
  return detail::apply_unary<detail::Domain::integers>(detail::Kind::bit_not, operand);
}

template <detail::Expression X> Expr<detail::Lanewise<bool, X>> operator!(const X& condition) {
  return detail::as_expr<detail::Lanewise<bool, X>>(
      detail::negation(detail::mixed<detail::Domain::conditions>(condition)[0]));
}

/// `min(max(value, low), high)`.
template <class A, class B, class C>
  requires detail::Operands<A, B, C>
detail::Mixed<A, B, C> clamp(const A& value, const B& low, const C& high) {
  return detail::clamped(value, low, high);
}

// These have the parameters of std::min, std::max and std::clamp, and win by being constrained.
template <detail::Expression X> detail::Mixed<X, X> min(const X& a, const X& b) {
  return detail::apply_binary<detail::Domain::numbers>(detail::Kind::min, a, b);
}

template <detail::Expression X> detail::Mixed<X, X> max(const X& a, const X& b) {
  return detail::apply_binary<detail::Domain::numbers>(detail::Kind::max, a, b);
}

template <detail::Expression X> detail::Mixed<X, X> clamp(const X& value, const X& low, const X& high) {
  return detail::clamped(value, low, high);
}

/// Only the chosen side reads tensors. A `Vec` condition chooses lane by lane, and a side reads if any lane takes it.
template <detail::Operand Condition, detail::Operand A, detail::Operand B>
Expr<detail::Lanewise<detail::CommonScalar<A, B>, Condition, A, B>> select(const Condition& condition, const A& if_true,
                                                                           const B& if_false) {
  using namespace detail;
  const Value test = mixed<Domain::conditions>(condition)[0];
  const Values sides = mixed<Domain::anything>(if_true, if_false);
  return as_expr<Lanewise<CommonScalar<A, B>, Condition, A, B>>(
      choose(test, in_lanes_of<Condition, A, B>(sides[0]), in_lanes_of<Condition, A, B>(sides[1])));
}

/// Converts a value. Integers wrap; a floating-point number truncates and saturates. For a `Vec`, `U` may
/// be the type of the result or that of its lanes.
template <class U, detail::Operand X> Expr<detail::CastOf<U, X>> cast(const X& operand) {
  using namespace detail;
  using Result = CastOf<U, X>;
  report<unless(Element<U>, Mistake::element_type) |
         unless(lanes_of<X> == 1 || lanes_of<X> == lanes_of<Result>, Mistake::lane_count)>();
  return as_expr<Result>(spread_to(type_of<Result>, own_value(operand)));
}

/// Reads the bits of a number as another type of the same size. The first lane of a `Vec` has the lowest bits.
template <class U, detail::Expression X> Expr<detail::ElementOr<U>> bit_cast(const X& operand) {
  using T = detail::ElementOf<X>;
  detail::report<detail::unless(detail::Element<U> && detail::Number<detail::ScalarOf<U>> &&
                                    detail::Number<detail::ScalarOf<T>> && sizeof(U) == sizeof(T),
                                detail::Mistake::bit_cast_size)>();
  using Result = detail::ElementOr<U>;
  return detail::as_expr<Result>(detail::reinterpret(detail::type_of<Result>, detail::own_value(operand)));
}

/// A subscript that is never checked against the tensor's extent. It must be in range.
template <detail::Operand X> Index unchecked(const X& subscript) {
  const detail::Value position = detail::index_value<detail::Mistake::subscript_type>(subscript);
  return detail::as_expr<std::int64_t>(detail::unary(detail::Kind::unchecked, position));
}

} // namespace weft
