// Compiles tensors into a kernel.
#pragma once

#include "weft/intrinsics/rule.hpp"
#include "weft/lower/program.hpp"
#include "weft/runtime/arguments.hpp"
#include "weft/runtime/kernel.hpp"
#include "weft/runtime/target.hpp"
#include "weft/schedule/schedule.hpp"

#include <concepts>

namespace weft {
namespace detail {

template <class T>
concept BuildExtra = AnySchedule<T> || std::same_as<T, Schedules> || std::same_as<T, Rules> || std::same_as<T, Options>;

template <BuildExtra T> void add_extra(Program& program, const T& extra) {
  if constexpr (std::same_as<T, Options>) program.options = extra;
  else if constexpr (std::same_as<T, Rules>)
    for (const Rule& rule : rules_of(extra)) program.rules.push_back(rule);
  else if constexpr (std::same_as<T, Schedules>)
    for (const Plan& plan : plans_of(extra)) program.plans.push_back(plan);
  else program.plans.push_back(plan_of(extra));
}

inline Ref<Built> build_program(const Target& target, const Program& program) {
  return Ref<Built>(new Built(at_location(program.where, [&] { return compile_for(target, program); })));
}

template <class... Extras>
Ref<Built> build_erased(const Located<Target>& target, const ArgumentList& arguments, const Extras&... extras) {
  constexpr bool known = (BuildExtra<Extras> && ...);
  static_assert(known, "weft: after args(...), pass build only schedules, Schedules, rules and Options.");
  static_assert(!known || (0 + ... + int{std::same_as<Extras, Options>}) <= 1, "weft: pass build at most one Options.");
  Program program{parameters_of(arguments), {}, {}, {}, target.where};
  if constexpr (known) (add_extra(program, extras), ...);
  return build_program(target.value, program);
}

} // namespace detail

/// `extras` are schedules, `Schedules`, rules and `Options`, in any order.
template <class... Roles, class... Extras>
Kernel<Roles...> build(const detail::Located<Target>& target, const detail::TypedArguments<Roles...>& arguments,
                       const Extras&... extras) {
  return Kernel<Roles...>(detail::build_erased(target, arguments.list, extras...));
}

template <std::same_as<ArgumentList> Erased, class... Extras>
AnyKernel build(const detail::Located<Target>& target, const Erased& arguments, const Extras&... extras) {
  return AnyKernel(detail::build_erased(target, arguments, extras...));
}

} // namespace weft
