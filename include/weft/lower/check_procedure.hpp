// Makes the accesses of a procedure safe, statement by statement, as `check_accesses.hpp` does those of a stage. One is
// checked before the kernel starts only if nothing but sizes and loop counters decides whether it is reached.
#pragma once

#include "weft/ir/procedure.hpp"
#include "weft/lower/access_checker.hpp"
#include "weft/lower/guard_calls.hpp"

#include <utility>

namespace weft::detail {

class ProcedureChecker {
public:
  static void check(Step& step, Facts& facts, Prologue& prologue) {
    ProcedureBody body = body_of(step.definition);
    ProcedureChecker(step, facts, prologue).check(body.block, always());
    step.definition.statements = share(std::move(body));
  }

private:
  ProcedureChecker(const Step& step, Facts& facts, Prologue& prologue)
      : step_(step), facts_(facts), prologue_(prologue) {}

  /// `block` runs only if `where` holds.
  void check(Block& block, Value where) {
    for (Statement& statement : block) {
      if (Loop* loop = statement.as<Loop>()) {
        loops_.push_back({loop->variable, plain(loop->begin), plain(loop->end)});
        check(loop->body, breaks(loop->body) ? both(where, unknown_) : where);
        loops_.pop_back();
      } else if (If* branch = statement.as<If>()) {
        check(branch->then_block, both(where, plain(branch->condition)));
        check(branch->else_block, both(where, negation(plain(branch->condition))));
      } else if (auto* subroutine = statement.as<Subroutine>()) {
        check(subroutine->body, both(where, unknown_));
      }
      const Check* required = statement.as<Check>();
      const Value afterwards = required ? both(where, plain(required->condition)) : where;
      secure(statement, where);
      where = afterwards;
    }
  }

  /// What the prover may learn from. A call that is still there could give another result the next time.
  static Value plain(const Value& value) {
    if (value.has(Feature::invoke)) return loaded_variable("call", value.type());
    return without_waivers(without_rarely(value));
  }

  void secure(Statement& statement, const Value& where) {
    Values values;
    for_each_value(statement, [&](Value& value) { values.push_back(value); });
    if (values.empty()) return;
    values = CallGuard::guarded(AccessChecker(step_, loops_, where, facts_, prologue_)(values, always()), always());
    auto next = values.begin();
    for_each_value(statement, [&](Value& value) { value = *next++; });
  }

  const Step& step_;
  Facts& facts_;
  Prologue& prologue_;
  List<Span> loops_;
  /// Stands for a condition that only the running kernel knows.
  Value unknown_ = loaded_variable("reached", bool_type);
};

} // namespace weft::detail
