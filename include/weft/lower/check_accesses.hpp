// Makes every read safe. An index is proved in range, or checked once before the kernel writes, or,
// where it depends on data, checked as it is used.
//
//   select(i < m, A(i), B(C(i)))   ->   select(i < m, A(i) if i < m, B(checked(C(i))) if m <= i)
//
// Afterwards each read that needs a guard carries it, so all expressions may be evaluated eagerly,
// and any part of a stage's shape may be computed, under any schedule.
#pragma once

#include "weft/ir/procedure.hpp"
#include "weft/lower/access_checker.hpp"
#include "weft/lower/guard_calls.hpp"

#include <utility>

namespace weft::detail {

/// The loops that `value` needs. A schedule may evaluate it outside all the others, even empty ones.
inline List<Span> loops_needed(const Value& value, const List<Span>& domain) {
  List<Span> needed;
  Value users = convert(index_type, value);
  for (auto loop = domain.rbegin(); loop != domain.rend(); ++loop) {
    if (!depends_on(users, loop->variable)) continue;
    needed.insert(needed.begin(), *loop);
    users = users + loop->begin + loop->end;
  }
  return needed;
}

/// Returns the checks that must run first.
inline Block check_accesses(Pipeline& pipeline) {
  Facts facts = pipeline.facts_at_call();
  Prologue prologue(facts);
  for (Step& step : pipeline.steps) {
    if (step.definition.statements) body_of(step.definition).passes->check(step, facts, prologue);
    if (!step.stage->is_computed()) continue;
    if (const auto& [condition, message, first, second] = step.stage->precondition; condition)
      prologue.block.push_back(Check{condition, share(Failure(message, step.stage->where)), first, second});
    Definition& definition = step.definition;
    const auto alone = [&](const Value& value, const Value& guard) {
      return AccessChecker(step, loops_needed(choose(guard, value, value), step.domain()), always(), facts,
                           prologue)({value}, guard)[0];
    };
    const Value guard = definition.guard = alone(definition.guard, always());
    Reduction* reduction = definition.reduction ? &*definition.reduction : nullptr;
    if (reduction) {
      for (Span& axis : reduction->axes) axis = {axis.variable, alone(axis.begin, guard), alone(axis.end, guard)};
      for (Value& identity : reduction->reducer.identity) identity = alone(identity, guard);
      reduction->where = alone(reduction->where, guard);
    }
    AccessChecker checker(step, step.domain(), reduction ? reduction->where : always(), facts, prologue);
    definition.values = checker(definition.values, guard);
    if (reduction) reduction->reducer.combined = checker(reduction->reducer.combined, guard);
    guard_calls(step);
    definition.guard = always();
  }
  return std::move(prologue.block);
}

} // namespace weft::detail
