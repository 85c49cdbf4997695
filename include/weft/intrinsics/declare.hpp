// Lets a user declare an intrinsic as the library does: with a tag that has a name and types, and with rules for it.
#pragma once

#include "weft/intrinsics/rule.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

namespace weft {

/// The base of a tag. Each of `Signatures` is a function type over element types, such as `float(float, int)`.
///
///   struct Scale : Intrinsic<float(float, int), double(double, int)> {
///     static constexpr const char* name = "scale";
///     static Rules rules();                    // optional: its portable body, and the rules for single targets
///     static auto meaning(auto x, int n);      // optional: what the reference evaluator computes
///   };
template <class... Signatures> struct Intrinsic {
  using Accepted = detail::Types<Signatures...>;
  using Positions = void;

  static Rules rules() { return {}; }
};

namespace detail {

template <class Tag>
concept DeclaredTag = IntrinsicTag<Tag> && std::is_void_v<typename Tag::Positions>;

enum class Fit : std::uint8_t { none, lossless, by_lanes, exact };

template <class Signature> struct DeclaredOverload;

template <class R, class... Parameters> struct DeclaredOverload<R(Parameters...)> {
  /// A signature of scalars also takes `Vec`s, lane by lane.
  static constexpr bool is_scalar = Primitive<R> && (Primitive<Parameters> && ...);
  template <class T, class... Xs> using For = WithLanes<T, is_scalar ? most_lanes<int, Xs...> : 1>;
  template <class... Xs> using Result = For<R, Xs...>;

  template <class... Xs> static constexpr Fit fit() {
    if constexpr (sizeof...(Xs) == sizeof...(Parameters)) {
      if (((conversion_mistake<For<Parameters, Xs...>, Xs>() != Mistake::none) || ...)) return Fit::none;
      if (((Expression<Xs> && !std::same_as<ScalarOf<Xs>, ScalarOf<Parameters>>) || ...)) return Fit::lossless;
      return std::same_as<Result<Xs...>, R> ? Fit::exact : Fit::by_lanes;
    }
    return Fit::none;
  }

  template <class Tag, std::size_t... Is> static Operation::Meaning meaning_of(std::index_sequence<Is...>) {
    if constexpr (!requires(Parameters... operands) {
                    requires is_scalar;
                    Tag::meaning(operands...);
                  })
      return nullptr;
    else return [](Type, std::span<const Bits> x) { return to_bits<R>(Tag::meaning(from_bits<Parameters>(x[Is])...)); };
  }

  template <class Tag, class... Xs> static Value call_with(const Xs&... operands) {
    static const Ref<Operation> shared = [] {
      Operation operation(Tag::name, Linkage::intrinsic, Effect::none,
                          meaning_of<Tag>(std::index_sequence_for<Parameters...>{}));
      operation.declaration = share(Declaration(type_of<R>, rules_of(Tag::rules())));
      return share(std::move(operation));
    }();
    return call(shared, type_of<Result<Xs...>>, {value_as<For<Parameters, Xs...>>(operands)...});
  }
};

/// The first of the signatures that the operands fit best.
template <class... Xs, class First, class... Rest> constexpr auto best_overload(Types<First, Rest...>) {
  [[maybe_unused]] constexpr Fit own = DeclaredOverload<First>::template fit<Xs...>();
  if constexpr (((DeclaredOverload<Rest>::template fit<Xs...>() <= own) && ...)) return DeclaredOverload<First>{};
  else return best_overload<Xs...>(Types<Rest...>{});
}

template <class Tag, class... Xs> using BestOverload = decltype(best_overload<Xs...>(typename Tag::Accepted{}));

} // namespace detail

/// Calls the intrinsic that `Tag` declares. Operands convert to its signature where that loses nothing.
template <detail::DeclaredTag Tag, detail::Operand... Xs>
Expr<typename detail::BestOverload<Tag, Xs...>::template Result<Xs...>> call_intrinsic(Tag, const Xs&... operands) {
  using Chosen = detail::BestOverload<Tag, Xs...>;
  constexpr bool fits = Chosen::template fit<Xs...>() != detail::Fit::none;
  detail::report<detail::unless(fits, detail::Mistake::intrinsic_operands)>();
  if constexpr (!fits) return {};
  else return detail::as_expr<typename Chosen::template Result<Xs...>>(Chosen::template call_with<Tag>(operands...));
}

} // namespace weft
