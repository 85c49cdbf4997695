// Rules, which say what code an intrinsic becomes. Users, targets and portable expansions all use them.
#pragma once

#include "weft/intrinsics/intrinsic.hpp"

#include <concepts>
#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

/// Replaces calls to the intrinsic named `operation` whose operands have the scalar type `type`.
struct Rule {
  std::string operation;
  Type type;
  /// A `Held` lambda, and the function that knows its type.
  Ref<Counted> lambda;
  Value (*apply)(const Counted& lambda, const Values& operands);

  Value expand(const Values& operands) const { return apply(*lambda, operands); }
};

template <class Lambda> struct Held : Counted {
  explicit Held(const Lambda& original) : lambda(original) {}
  Lambda lambda;
};

/// A rule whose `expand` takes and gives untyped values.
template <class Expand> Rule untyped_rule(const char* operation, Type type, const Expand& expand) {
  return {operation, type, share(Held<Expand>(expand)), [](const Counted& held, const Values& operands) {
            return static_cast<const Held<Expand>&>(held).lambda(operands);
          }};
}

} // namespace detail

/// What `rule` returns, to be given to `build`.
class Rules {
public:
  /// Changes nothing.
  Rules() = default;

private:
  friend detail::Access;
  Rules(detail::Access, detail::List<detail::Rule> rules) : inside_(std::move(rules)) {}

  detail::List<detail::Rule> inside_;
};

namespace detail {

inline const List<Rule>& rules_of(const Rules& rules) { return Access::inside(rules); }

template <class T, std::size_t> using Repeated = T;

template <class Lambda, class T, class Positions> struct RuleProbe;

/// Adds an overload that needs a conversion. An exact match in `Lambda` beats it, but one that needs
/// a conversion too is ambiguous, so a rule for `Expr<double>` does not capture `float`.
template <class Lambda, class T, std::size_t... Is> struct RuleProbe<Lambda, T, std::index_sequence<Is...>> {
  struct Converted {
    Converted(const Expr<T>&);
  };
  struct Contest : Lambda {
    using Lambda::operator();
    Converted operator()(Repeated<Converted, Is>...) const;
  };

  static constexpr bool takes() {
    if constexpr (!std::is_invocable_v<const Contest&, Repeated<Expr<T>, Is>...>) return false;
    else return !std::same_as<std::invoke_result_t<const Contest&, Repeated<Expr<T>, Is>...>, Converted>;
  }

  static decltype(auto) apply(const Lambda& lambda, const Values& operands) {
    return lambda(as_expr<T>(operands[Is])...);
  }
};

template <class Result, class Returned> constexpr bool is_expression_of() {
  if constexpr (Expression<Returned>) return type_of<ElementOf<Returned>> == type_of<Result>;
  else return false;
}

template <class Probe, class Lambda> Value apply_held(const Counted& held, const Values& operands) {
  return own_value(Probe::apply(static_cast<const Held<Lambda>&>(held).lambda, operands));
}

template <class Tag, class T, class Lambda> void add_rule(List<Rule>& rules, const Ref<Counted>& held) {
  using Probe = RuleProbe<Lambda, T, typename Tag::Positions>;
  if constexpr (Probe::takes()) {
    using Returned = std::remove_cvref_t<decltype(Probe::apply(std::declval<const Lambda&>(), {}))>;
    constexpr bool right = is_expression_of<ResultOf<Tag, T>, Returned>();
    report<unless(right, Mistake::rule_result)>();
    if constexpr (right) rules.push_back({Tag::name, type_of<T>, held, apply_held<Probe, Lambda>});
  }
}

/// Adds a rule for each of the types `Ts` that `lambda` takes.
template <class Tag, class Lambda, class... Ts> void add_rules(List<Rule>& rules, const Lambda& lambda, Types<Ts...>) {
  report<unless((RuleProbe<Lambda, Ts, typename Tag::Positions>::takes() || ...), Mistake::rule_operands)>();
  const Ref<Counted> held(new Held<Lambda>(lambda));
  (add_rule<Tag, Ts, Lambda>(rules, held), ...);
}

} // namespace detail

/// Makes `lambda` the implementation of an intrinsic, such as `op::sqrt`, for the types that it takes.
/// It is copied, and runs during `build`. Inside it, intrinsics have their built-in meaning.
template <detail::IntrinsicTag Tag, class Lambda> [[nodiscard]] Rules rule(Tag, const Lambda& lambda) {
  detail::List<detail::Rule> rules;
  detail::add_rules<Tag>(rules, lambda, typename Tag::Accepted{});
  return detail::Access::make<Rules>(std::move(rules));
}

template <detail::IntrinsicTag Tag, class Result, class... Parameters>
[[nodiscard]] Rules rule(Tag tag, Result (*function)(Parameters...)) {
  return rule(tag, [function](Parameters... operands) { return function(operands...); });
}

} // namespace weft
