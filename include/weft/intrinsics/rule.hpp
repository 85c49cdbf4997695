// Rules, which say what code an intrinsic becomes. Users, targets and portable expansions all use them.
#pragma once

#include "weft/intrinsics/intrinsic.hpp"

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <tuple>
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
  /// For an intrinsic that lists whole signatures, the types of all the operands.
  List<Type> signature{};
  /// If not empty, the name of the one target that it is for.
  std::string target{};
  /// Whether it is for an intrinsic that a user declared, which may have the name of a built-in.
  bool is_declared = false;

  Value expand(const Values& operands) const { return apply(*lambda, operands); }
};

/// What the operation of an intrinsic that a user declared points to.
struct Declaration : Counted {
  Declaration(Type returns, List<Rule> own) : result(returns), rules(std::move(own)) {}

  /// Of the signature that the operation stands for.
  Type result;
  List<Rule> rules;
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

  /// All of `parts`. Where several apply, one for the target beats one for all targets, and otherwise the last wins.
  Rules(std::initializer_list<Rules> parts) {
    for (const Rules& part : parts) detail::append(inside_, part.inside_);
  }

  /// The same rules, ignored by every target but the one named `target`, such as "cuda".
  [[nodiscard]] Rules only_for(const std::string& target, detail::Location where = detail::Location::current()) const {
    if (target != "cpu" && target != "cuda" && target != "opencl" && target != "vulkan")
      detail::fail(where, "there is no target named '{}'. Use cpu, cuda, opencl or vulkan.", {target});
    Rules result = *this;
    detail::erase_if(result.inside_,
                     [&](const detail::Rule& own) { return !own.target.empty() && own.target != target; });
    for (detail::Rule& own : result.inside_) own.target = target;
    return result;
  }

private:
  friend detail::Access;
  Rules(detail::Access, detail::List<detail::Rule> rules) : inside_(std::move(rules)) {}

  detail::List<detail::Rule> inside_;
};

namespace detail {

inline const List<Rule>& rules_of(const Rules& rules) { return Access::inside(rules); }

template <class T, std::size_t> using Repeated = T;

/// One way to call `Tag`. `Entry` is from its `Accepted`: the type of all the operands, or a whole signature.
template <class Tag, class Entry, class Positions = typename Tag::Positions> struct Overload;

template <class Tag, class T, std::size_t... Is> struct Overload<Tag, T, std::index_sequence<Is...>> {
  using Result = ResultOf<Tag, T>;
  using Parameters = Types<Repeated<T, Is>...>;
  using Positions = std::index_sequence<Is...>;
  static Rule key() { return {Tag::name, type_of<T>, {}, nullptr}; }
};

template <class Tag, class R, class First, class... Rest> struct Overload<Tag, R(First, Rest...), void> {
  using Result = R;
  using Parameters = Types<First, Rest...>;
  using Positions = std::index_sequence_for<First, Rest...>;
  static Rule key() { return {Tag::name, type_of<First>, {}, nullptr, {type_of<First>, type_of<Rest>...}}; }
};

template <class T> struct Converted {
  Converted(const Expr<T>&);
};

template <class... Parameters> struct Rival {
  Types<> operator()(Parameters...) const;
};

template <class Lambda, class Parameters, class Positions, class... Name> struct RuleProbe;

/// Adds, for each operand, a rival overload that needs a conversion there. Only an exact match in `Lambda` beats them
/// all, so a rule for `Expr<double>` does not capture `float`. `Name` is `std::string` or nothing.
template <class Lambda, class... Ts, std::size_t... Is, class... Name>
struct RuleProbe<Lambda, Types<Ts...>, std::index_sequence<Is...>, Name...> {
  template <std::size_t At>
  struct RivalAt : Rival<Name..., std::conditional_t<Is == At, Converted<Ts>, Expr<Ts>>...> {};
  struct Contest : Lambda, RivalAt<Is>... {
    using Lambda::operator();
    using RivalAt<Is>::operator()...;
  };

  static constexpr bool takes() {
    if constexpr (!std::is_invocable_v<const Contest&, Name..., Expr<Ts>...>) return false;
    else return !std::same_as<std::invoke_result_t<const Contest&, Name..., Expr<Ts>...>, Types<>>;
  }

  static decltype(auto) apply(const Lambda& lambda, [[maybe_unused]] const char* name, const Values& operands) {
    return lambda(Name(name)..., as_expr<Ts>(operands[Is])...);
  }
};

template <class Result, class Returned> constexpr bool is_expression_of() {
  if constexpr (Expression<Returned>) return type_of<ElementOf<Returned>> == type_of<Result>;
  else return false;
}

template <class Tag, class Probe, class Lambda> Value apply_held(const Counted& held, const Values& operands) {
  return own_value(Probe::apply(static_cast<const Held<Lambda>&>(held).lambda, Tag::name, operands));
}

template <class Tag, class Entry, class Lambda, class... Name>
using ProbeFor =
    RuleProbe<Lambda, typename Overload<Tag, Entry>::Parameters, typename Overload<Tag, Entry>::Positions, Name...>;

template <class Tag, class Entry, class Lambda, class... Name>
void add_rule(List<Rule>& rules, const Ref<Counted>& held) {
  using Probe = ProbeFor<Tag, Entry, Lambda, Name...>;
  if constexpr (Probe::takes()) {
    using Returned = std::remove_cvref_t<decltype(Probe::apply(std::declval<const Lambda&>(), "", {}))>;
    constexpr bool right = is_expression_of<typename Overload<Tag, Entry>::Result, Returned>();
    report<unless(right, Mistake::rule_result)>();
    if constexpr (right) {
      Rule& added = rules.emplace_back(Overload<Tag, Entry>::key());
      added.is_declared = requires { Tag::rules(); };
      added.lambda = held;
      added.apply = apply_held<Tag, Probe, Lambda>;
    }
  }
}

template <class Tag, class Lambda, class Entry, class Names> inline constexpr bool takes_entry = false;
template <class Tag, class Lambda, class Entry, class... Name>
inline constexpr bool takes_entry<Tag, Lambda, Entry, Types<Name...>> = ProbeFor<Tag, Entry, Lambda, Name...>::takes();

/// Adds a rule for each of `Entries` that `lambda` takes.
template <class Tag, class... Name, class Lambda, class... Entries>
void add_rules(List<Rule>& rules, const Lambda& lambda, Types<Entries...>) {
  report<unless((takes_entry<Tag, Lambda, Entries, Types<Name...>> || ...), Mistake::rule_operands)>();
  const Ref<Counted> held(new Held<Lambda>(lambda));
  (add_rule<Tag, Entries, Lambda, Name...>(rules, held), ...);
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

/// One rule for several intrinsics. Before the operands, `lambda` takes the intrinsic's name as a `std::string`.
template <detail::IntrinsicTag... Tags, class Lambda>
[[nodiscard]] Rules rule(const std::tuple<Tags...>&, const Lambda& lambda) {
  detail::List<detail::Rule> rules;
  (detail::add_rules<Tags, std::string>(rules, lambda, typename Tags::Accepted{}), ...);
  return detail::Access::make<Rules>(std::move(rules));
}

} // namespace weft
