// Builds the loops of a planned nest, each as narrow as the nest's constraints make it.
#pragma once

#include "weft/lower/layout.hpp"
#include "weft/lower/plan_loops.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

class LoopBuilder {
public:
  LoopBuilder(const PlannedNest& nest, Facts& facts) : nest_(nest), facts_(facts) {
    while (first_reduction_ < count() && is_spatial(first_reduction_)) ++first_reduction_;
  }

  /// The whole nest of a stage that is no reduction.
  Block store_elements(const Layouts& layouts) {
    const Definition& definition = nest_.definition;
    return loops(0, count(), Part::all, [&] { return store_tuple(layouts, definition.axes, definition.values); });
  }

protected:
  using Body = FunctionRef<Block()>;
  enum class Part : std::uint8_t { all, spatial };

  std::size_t count() const { return nest_.loops.size(); }
  const Loop& loop(std::size_t i) const { return nest_.loops[i].loop; }
  bool is_spatial(std::size_t i) const { return nest_.loops[i].role == LoopRole::spatial; }

  /// A constraint belongs to the innermost loop that it mentions, and one on the reduction lies inside it.
  std::size_t owner(const LoopSpace::Constraint& constraint) const {
    const std::size_t outermost = constraint.role == LoopRole::reduction ? first_reduction_ : 0;
    if (outermost == count()) return count(); // rfactor can leave a reduction with no loops
    std::size_t i = count() - 1;
    while (i > outermost && !depends_on(constraint.condition, loop(i).variable)) --i;
    return i;
  }

  /// What a constraint of an inner loop requires of loop `outer`, so that it does not run on with
  /// nothing to do; or null. The inner loops only add to the left side, so it must hold with them at 0.
  Value implied(const LoopSpace::Constraint& constraint, std::size_t outer) const {
    const Value& condition = constraint.condition;
    if (constraint.role != nest_.loops[outer].role || !condition.is(Kind::less) || condition[0].type() != index_type)
      return {};
    Values inner;
    for (std::size_t i = outer + 1; i < count(); ++i) inner.push_back(loop(i).variable);
    Linear left = modular_form(condition[0]);
    erase_if(left.terms, [&](const Term& term) { return term.coefficient > 0 && contains(inner, term.atom); });
    const Value result = lt(left.value(), condition[1]);
    return depends_on_any(result, inner) || reads_memory(condition[0]) ? Value() : result;
  }

  Value simplified_in(const Span& span, const Value& value) const {
    const Facts::Scope scope(facts_);
    facts_.enter(span);
    return simplify(value, facts_);
  }

  /// The loops in [from, to) around `body`. Constraints narrow their bounds where they can.
  Block loops(std::size_t from, std::size_t to, Part part, Body body) {
    if (from == to) return body();
    if (part == Part::spatial && !is_spatial(from)) return loops(from + 1, to, part, body);
    Loop result = loop(from);
    Span span{result.variable, result.begin, simplify(result.end, facts_)};
    Value guard = always();
    result.may_overrun = is_spatial(from);
    for (const LoopSpace::Constraint& constraint : nest_.constraints) {
      if (owner(constraint) < from || (part == Part::spatial && constraint.role != LoopRole::spatial)) continue;
      const bool is_own = owner(constraint) == from;
      const Value condition = is_own ? constraint.condition : implied(constraint, from);
      if (!condition) continue;
      Span narrowed = span;
      if (narrow(narrowed, simplified_in(span, condition), facts_) &&
          (!result.has_width() || narrowed.begin == span.begin))
        span = narrowed;
      else if (is_own) guard = both(guard, condition);
      result.may_overrun = result.may_overrun && constraint.role == LoopRole::spatial;
    }
    result.begin = span.begin = simplify(span.begin, facts_);
    result.end = span.end = simplify(span.end, facts_);
    const Facts::Scope scope(facts_);
    facts_.enter(span);
    guard = simplify(guard, facts_);
    result.body = loops(from + 1, to, part, body);
    if (!is_true(guard)) result.body = block_of(If{guard, std::move(result.body), {}});
    return block_of(std::move(result));
  }

  const PlannedNest& nest_;
  Facts& facts_;
  std::size_t first_reduction_ = 0;
};

} // namespace weft::detail
