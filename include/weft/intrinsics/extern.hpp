// Calls from a kernel to code outside it: functions by name, LLVM's intrinsics, and C++ callables.
#pragma once

#include "weft/ir/invoke.hpp"
#include "weft/language/mutable.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

template <class X> inline constexpr bool is_address = false;
template <class T> inline constexpr bool is_address<Address<T>> = true;

template <class X>
concept HostPointer = std::is_pointer_v<std::decay_t<X>>;

/// The C++ type in which a function receives an operand of type `X`.
template <class X> struct ReceivedTrait {
  using type = ElementOf<std::decay_t<const X>>;
};
template <class T> struct ReceivedTrait<Address<T>> {
  using type = T*;
};
template <class X> using Received = typename ReceivedTrait<X>::type;

template <class Parameter, class X> constexpr bool is_passable() {
  if constexpr (std::is_pointer_v<Parameter>)
    return (is_address<X> || HostPointer<X>) && std::convertible_to<Received<X>, Parameter>;
  else if constexpr (Element<Parameter> && Operand<X>) return conversion_mistake<Parameter, X>() == Mistake::none;
  else return false;
}

template <class Parameter, class X> Value passed_as(const X& operand) {
  if constexpr (is_address<X>) {
    return Access::inside(operand);
  } else if constexpr (HostPointer<X>) {
    const Parameter pointer = operand;
    return from_pattern(pointer_type, reinterpret_cast<std::uintptr_t>(pointer));
  } else {
    return value_as<Parameter>(operand);
  }
}

template <class T> using Outcome = std::conditional_t<std::is_void_v<T>, Action, Expr<ElementOr<T>>>;

template <class T> constexpr Type type_or_void() {
  if constexpr (std::is_void_v<T>) return void_type;
  else return type_of<ElementOr<T>>;
}

/// LLVM's intrinsics that are total and treat each lane alike, so that they can run on whole vectors.
inline bool is_lanewise(const std::string& name, Type result, const Values& operands) {
  constexpr std::string_view names =
      " fabs sqrt fma fmuladd floor ceil trunc rint nearbyint round roundeven copysign minnum maxnum minimum maximum"
      " ctpop bswap bitreverse fshl fshr smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat ";
  return is_llvm_intrinsic(name) && names.find(" " + name.substr(name.find('.') + 1) + " ") != std::string_view::npos &&
         !operands.empty() && all_of(operands, [&](const Value& operand) { return operand.type() == result; });
}

inline Value call_named(const std::string& name, Effect effect, Type result, Values operands) {
  if (name.empty() || any_of(name, [](char c) { return static_cast<unsigned char>(c) <= ' '; }))
    fail("'{}' is not the name of a function. Give its symbol, such as \"expf\".", {name});
  const auto is_half = [](const Value& operand) { return operand.type().is_half(); };
  if (!is_llvm_intrinsic(name) && (result.is_half() || any_of(operands, is_half)))
    fail("'{}' cannot take or return f16 or bf16. Use cast<float>(e), or bit_cast<std::uint16_t>(e).", {name});
  if (effect == Effect::none && is_lanewise(name, result, operands))
    return call(share(Operation(name, Linkage::native)), result, std::move(operands));
  return invoke_of(Operation(name, Linkage::external, effect), result, std::move(operands));
}

template <Effect effect, class T> constexpr bool check_result() {
  constexpr bool is_known = Element<T> || std::is_void_v<T>;
  static_assert(is_known, "weft: an extern function returns an element type or void. For one that is called by name, "
                          "give the type, as in call_extern<float>(\"name\", x).");
  constexpr bool is_useful = effect != Effect::none || !std::is_void_v<T>;
  static_assert(is_useful, "weft: a pure function that returns void does nothing. Use call_extern.");
  return is_known && is_useful;
}

template <Effect effect, class T, class... Xs> Outcome<T> call_by_name(const std::string& name, const Xs&... operands) {
  constexpr bool passable = (is_passable<Received<Xs>, Xs>() && ...);
  static_assert(passable, "weft: an extern function takes expressions, numbers, pointers and address_of(A(i)).");
  if constexpr (!check_result<effect, T>() || !passable) return Access::make<Outcome<T>>(Value());
  else
    return Access::make<Outcome<T>>(
        call_named(name, effect, type_or_void<T>(), {passed_as<Received<Xs>>(operands)...}));
}

/// Stands for a result type that the user did not give.
struct Deduced {};

template <class Result, class... Parameters> struct Prototype {
  using Returns = std::remove_cvref_t<Result>;
};

template <class R, class... Ps> Prototype<R, std::remove_cvref_t<Ps>...> prototype_of(R (*)(Ps...));
template <class R, class F, class... Ps> Prototype<R, std::remove_cvref_t<Ps>...> prototype_of(R (F::*)(Ps...) const);

/// A generic lambda takes its operands as they come. Anything that cannot be called seems to return `Deduced`.
template <class F, class... Xs> constexpr auto prototype_for() {
  if constexpr (requires(F f) { prototype_of(f); }) return decltype(prototype_of(std::declval<F>())){};
  else if constexpr (requires { prototype_of(&F::operator()); }) return decltype(prototype_of(&F::operator())){};
  else if constexpr (std::invocable<const F&, Received<Xs>...>)
    return Prototype<std::invoke_result_t<const F&, Received<Xs>...>, Received<Xs>...>{};
  else return Prototype<Deduced>{};
}

template <class T> T take_from(const std::byte*& frame) {
  T value;
  std::memcpy(static_cast<void*>(&value), std::exchange(frame, frame + sizeof value), sizeof value);
  return value;
}

template <class F, class Result, class... Parameters> struct HeldCallable final : Callable {
  explicit HeldCallable(F original) : function(std::move(original)) {}

  void run([[maybe_unused]] std::byte* frame) const override {
    [[maybe_unused]] const std::byte* next = frame;
    const std::tuple<Parameters...> operands{take_from<Parameters>(next)...}; // braces read from left to right
    if constexpr (std::is_void_v<Result>) {
      std::apply(function, operands);
    } else {
      const Result result = std::apply(function, operands);
      std::memcpy(frame, &result, sizeof result);
    }
  }

  F function;
};

template <class T, class F, class... Xs>
using ResultOfCall =
    std::conditional_t<std::same_as<T, Deduced>, typename decltype(prototype_for<F, Xs...>())::Returns, T>;

template <class T, class F, class Returned, class... Parameters, class... Xs>
constexpr bool check_call(Prototype<Returned, Parameters...>, std::type_identity<Xs>...) {
  constexpr bool callable = !std::same_as<Returned, Deduced> && std::invocable<const F&, const Parameters&...>;
  static_assert(callable, "weft: a kernel cannot call this. Pass a name, a function, or a "
                          "lambda that is not mutable and takes its operands by value.");
  constexpr bool counted = callable && sizeof...(Parameters) == sizeof...(Xs);
  static_assert(!callable || counted,
                "weft: wrong number of operands. Give one for each of the function's parameters.");
  if constexpr (counted) {
    constexpr bool passable = (is_passable<Parameters, Xs>() && ...);
    static_assert(passable, "weft: an operand does not fit the function's parameter. Convert it with cast<T>(e), and "
                            "take address_of(A(i)) as a const T*.");
    constexpr bool agrees = std::same_as<T, std::remove_cvref_t<Returned>>;
    static_assert(!passable || agrees, "weft: the function does not return this type. Leave the type out.");
    return passable && agrees;
  }
  return false;
}

template <Effect effect, class T, class F, class Returned, class... Parameters, class... Xs>
Outcome<T> call_callable(F function, Prototype<Returned, Parameters...> prototype, const Xs&... operands) {
  Value result;
  if constexpr (check_call<T, F>(decltype(prototype){}, std::type_identity<Xs>{}...)) {
    if constexpr (check_result<effect, T>()) {
      if constexpr (std::is_pointer_v<F>)
        if (!function) fail("a kernel cannot call a null function pointer.");
      Operation operation("callable", Linkage::external, effect);
      operation.callable = Ref<Callable>(new HeldCallable<F, T, Parameters...>(std::move(function)));
      result = invoke_of(std::move(operation), type_or_void<T>(), {passed_as<Parameters>(operands)...});
    }
  }
  return Access::make<Outcome<T>>(std::move(result));
}

template <class F>
concept Unnamed = !std::convertible_to<const F&, std::string>;

template <class X> Value step_of(const X& step) {
  static_assert(std::same_as<X, Action> || Operand<X>, "weft: after takes actions and expressions, and then a value.");
  if constexpr (std::same_as<X, Action>) return Access::inside(step);
  else if constexpr (Operand<X>) return own_value(step);
  else return {};
}

template <class... Xs> using Last = std::tuple_element_t<sizeof...(Xs) - 1, std::tuple<Xs...>>;

} // namespace detail

/// Calls the function `name`, which returns `T` and takes exactly the operands' types. It runs once for each element
/// that evaluates it, after its operands. A name that starts with "llvm." is one of LLVM's intrinsics.
template <class T = detail::Deduced, class... Xs>
detail::Outcome<T> call_extern(const std::string& name, const Xs&... operands) {
  return detail::call_by_name<detail::Effect::memory, T>(name, operands...);
}

/// The same for a function that has no effect, and whose calls may therefore be merged, repeated or dropped.
template <class T = detail::Deduced, class... Xs>
detail::Outcome<T> call_pure_extern(const std::string& name, const Xs&... operands) {
  return detail::call_by_name<detail::Effect::none, T>(name, operands...);
}

/// Calls a function pointer or a function object from a CPU kernel, which owns a copy of it. What it throws stops the
/// kernel and reaches the kernel's caller.
template <class T = detail::Deduced, detail::Unnamed F, class... Xs>
detail::Outcome<detail::ResultOfCall<T, F, Xs...>> call_extern(F function, const Xs&... operands) {
  return detail::call_callable<detail::Effect::memory, detail::ResultOfCall<T, F, Xs...>>(
      std::move(function), detail::prototype_for<F, Xs...>(), operands...);
}

template <class T = detail::Deduced, detail::Unnamed F, class... Xs>
detail::Outcome<detail::ResultOfCall<T, F, Xs...>> call_pure_extern(F function, const Xs&... operands) {
  return detail::call_callable<detail::Effect::none, detail::ResultOfCall<T, F, Xs...>>(
      std::move(function), detail::prototype_for<F, Xs...>(), operands...);
}

/// The index is checked as that of a read is. The rest of the element's row follows it in memory.
template <detail::Expression X> Address<const detail::ElementOf<X>> address_of(const X& element) {
  return detail::Access::make<Address<const detail::ElementOf<X>>>(
      detail::address_of_element(detail::own_value(element), "address_of"));
}

/// A function may also write through the address of an element that a procedure can change.
template <class T> Address<T> address_of(const detail::Place<T>& element) {
  return detail::Access::make<Address<T>>(
      std::pair{element.recording(), detail::address_of_element(element.element(), "address_of")});
}

/// The last argument, once the actions and expressions before it have run.
template <class First, class... Rest>
Expr<detail::ElementOr<detail::ElementOf<detail::Last<First, Rest...>>>> after(const First& first,
                                                                               const Rest&... rest) {
  using Result = detail::Last<First, Rest...>;
  static_assert(!std::same_as<Result, Action>, "weft: the last argument of after is its value. Add one, such as 0.");
  detail::Values steps{detail::step_of(first), detail::step_of(rest)...};
  const detail::Value value = steps.back();
  steps.pop_back();
  return detail::as_expr<detail::ElementOr<detail::ElementOf<Result>>>(detail::sequenced(std::move(steps), value));
}

} // namespace weft
