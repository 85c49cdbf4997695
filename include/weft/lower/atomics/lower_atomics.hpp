// The pass for atomics, and the operations that lead to it.
#pragma once

#include "weft/lower/atomics/copy_per_block.hpp"
#include "weft/lower/atomics/copy_per_thread.hpp"
#include "weft/lower/atomics/keep_in_words.hpp"
#include "weft/lower/gpu/drop_dead_code.hpp"

#include <cstdint>
#include <limits>
#include <utility>

namespace weft::detail {
namespace atomics {

inline void drop_unused_results(Block& body) {
  const HashSet<const Entity*> used = gpu::entities_used(body);
  for_each_statement(body, [&](Statement& statement) {
    const Let* let = statement.as<Let>();
    if (let && atomic_in(statement) && !used.contains(let->variable->subject.get())) statement = Evaluate{let->value};
  });
}

inline void lower(Block& body, const AtomicSetting& setting) {
  drop_unused_results(body);
  const CopyPlanner planner(body, setting);
  if (setting.machine.is_gpu) copy_per_block(body, planner, setting);
  else if (setting.machine.threaded) copy_per_thread(body, planner, setting.facts);
  Expander{setting}(body);
  if (setting.machine.is_gpu) keep_in_words(body);
}

inline Value formula_of(Atomic kind, const Values& x) {
  constexpr Kind operators[]{Kind::add, Kind::min, Kind::max, Kind::bit_and, Kind::bit_or, Kind::bit_xor};
  if (kind == Atomic::compare_exchange) return choose(eq(x[0], x[1]), x[2], x[0]);
  return kind == Atomic::exchange ? x[1] : binary(operators[static_cast<std::uint8_t>(kind)], x[0], x[1]);
}

/// Null for those whose order matters.
inline Value identity_of(Atomic kind, Type type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (kind >= Atomic::exchange) return {};
  if (type.is_float())
    return from_pattern(type, rounded_to(type, kind == Atomic::add   ? -0.0
                                               : kind == Atomic::min ? infinity
                                                                     : -infinity));
  if (kind == Atomic::min || kind == Atomic::max)
    return integer(type, kind == Atomic::min ? type.highest() : type.lowest());
  return integer(type, kind == Atomic::bit_and ? -1 : 0);
}

} // namespace atomics

// NOLINTBEGIN(misc-definitions-in-headers): where these are not inline, only src/runtime.cpp includes them
WEFT_ENTRY Ref<Operation> atomic_operation(Atomic kind, Type type) {
  AtomicOperation operation(kind);
  operation.parameters = {variable("old", type), variable("operand", type)};
  if (kind == Atomic::compare_exchange) operation.parameters.push_back(variable("desired", type));
  operation.formula = atomics::formula_of(kind, operation.parameters);
  operation.identity = atomics::identity_of(kind, type);
  operation.lower = atomics::lower;
  return share(std::move(operation));
}

WEFT_ENTRY Ref<Operation> combining_operation(const Value& old, const Value& operand, const Value& formula,
                                              const Value& identity) {
  for (std::uint8_t kind = 0; Atomic{kind} != Atomic::compare_exchange; ++kind) {
    const bool is_swapped =
        Atomic{kind} != Atomic::exchange && formula == atomics::formula_of(Atomic{kind}, {operand, old});
    if (is_swapped || formula == atomics::formula_of(Atomic{kind}, {old, operand}))
      return atomic_operation(Atomic{kind}, old.type());
  }
  const auto is_foreign = [&](const Value& used) { return used != old && used != operand && !is_known_at_call(used); };
  if (formula.has(Feature::read) || formula.has(Feature::reduce) || any_of(variables_in(formula), is_foreign))
    fail("a combiner cannot use tensors, indices or extern calls. Compute its result from its two operands.");
  AtomicOperation operation(Atomic::update);
  operation.parameters = {old, operand};
  operation.formula = formula;
  operation.identity = identity;
  operation.lower = atomics::lower;
  return share(std::move(operation));
}
// NOLINTEND(misc-definitions-in-headers)

} // namespace weft::detail
