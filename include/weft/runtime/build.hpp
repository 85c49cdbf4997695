// Compiles tensors into a kernel.
#pragma once

#include "weft/intrinsics/rule.hpp"
#include "weft/language/procedure.hpp"
#include "weft/lower/program.hpp"
#include "weft/lower/user_pass.hpp"
#include "weft/runtime/arguments.hpp"
#include "weft/runtime/import.hpp"
#include "weft/runtime/kernel.hpp"
#include "weft/runtime/target.hpp"
#include "weft/schedule/schedule.hpp"

#include <concepts>
#include <type_traits>
#include <utility>

namespace weft {

/// `weft/tune.hpp` defines it, so that a file without records compiles nothing for them.
class TuningRecords;

namespace detail {

template <class T>
concept BuildExtra = AnySchedule<T> || std::same_as<T, Schedules> || std::same_as<T, Rules> ||
                     std::same_as<T, Options> || std::same_as<T, LlvmModule> || std::same_as<T, Pass> ||
                     std::same_as<T, Procedure> || std::same_as<T, TuningRecords>;

template <class... Extras> inline constexpr bool has_records = (... || std::same_as<Extras, TuningRecords>);

template <BuildExtra T> void add_extra(Program& program, const T& extra) {
  if constexpr (std::same_as<T, Options>) program.options = extra;
  else if constexpr (std::same_as<T, Procedure>) program.procedures.push_back(Access::inside(extra));
  else if constexpr (std::same_as<T, LlvmModule>) program.imports.push_back(Access::inside(extra));
  else if constexpr (std::same_as<T, Pass>) program.passes.push_back(Access::inside(extra));
  else if constexpr (std::same_as<T, Rules>)
    for (const Rule& rule : rules_of(extra)) program.rules.push_back(rule);
  else if constexpr (std::same_as<T, Schedules>)
    for (const Plan& plan : plans_of(extra)) program.plans.push_back(plan);
  else if constexpr (AnySchedule<T>) program.plans.push_back(plan_of(extra));
}

inline Ref<Built> build_program(const Target& target, const Program& program) {
  return Ref<Built>(new Built(at_location(program.where, [&] { return compile_for(target, program); })));
}

/// The first parameter of `build`. It sees the type of the target, and so can reject a schedule for the other kind.
template <bool NeedsCpu, bool NeedsGpu> struct SuitedTarget : Located<Target> {
  template <std::convertible_to<Target> From>
  SuitedTarget(From&& from, Location caller = Location::current()) : Located(std::forward<From>(from), caller) {
    using Given = std::remove_cvref_t<From>;
    if constexpr (ConcreteTarget<Given>) {
      constexpr bool is_cpu = Backend<Given>::name == "cpu";
      static_assert(!is_cpu || !NeedsGpu,
                    "weft: bind and cooperative are for GPUs. To build for Cpu, use parallel and vectorize instead.");
      static_assert(is_cpu || !NeedsCpu,
                    "weft: parallel is for Cpu. To build for a GPU, bind the loop to block_x or thread_x instead.");
    }
  }
};

template <class... Extras> using TargetFor = SuitedTarget<(... || needs_cpu<Extras>), (... || needs_gpu<Extras>)>;

/// It is for no target yet.
template <class... Extras> Program program_of(const ArgumentList& arguments, const Extras&... extras) {
  constexpr bool known = (BuildExtra<Extras> && ...);
  static_assert(known,
                "weft: after args(...), pass build only schedules, Schedules, rules, passes, imports and Options.");
  static_assert(!known || (0 + ... + int{std::same_as<Extras, Options>}) <= 1, "weft: pass build at most one Options.");
  Program program{parameters_of(arguments), {}, {}, {}, {}};
  if constexpr (known) (add_extra(program, extras), ...);
  return program;
}

inline Program aimed_at(const Located<Target>& target, Program program) {
  program.where = target.where;
  program.target = target.value.name();
  return program;
}

template <class... Extras>
Ref<Built> build_erased(const Located<Target>& target, const ArgumentList& arguments, const Extras&... extras) {
  const Program program = aimed_at(target, program_of(arguments, extras...));
  if constexpr (has_records<Extras...>) return build_with_records(target, program, extras...);
  else return build_program(target.value, program);
}

} // namespace detail

/// `extras` are schedules, `Schedules`, rules, passes, imported LLVM IR, `TuningRecords` and `Options`, in any order.
template <class... Roles, class... Extras>
Kernel<Roles...> build(const detail::TargetFor<Extras...>& target, const detail::TypedArguments<Roles...>& arguments,
                       const Extras&... extras) {
  return Kernel<Roles...>(detail::build_erased(target, arguments.list, extras...));
}

template <std::same_as<ArgumentList> Erased, class... Extras>
AnyKernel build(const detail::TargetFor<Extras...>& target, const Erased& arguments, const Extras&... extras) {
  return AnyKernel(detail::build_erased(target, arguments, extras...));
}

} // namespace weft

#ifndef WEFT_COMPILE_ONCE
#include "weft/autoschedule/reduction_passes.hpp"
#include "weft/intrinsics/portable.hpp"
#include "weft/lower/atomics/lower_atomics.hpp"
#include "weft/lower/pack_operands.hpp"
#include "weft/lower/procedure_passes.hpp"
#include "weft/lower/run_threads_in_turn.hpp"
#endif
