// Symbolic bounds of an index over the iterations of loops.
//
//   io * 8 + ii - 1  over  ii in [0, min(n - io * 8, 8))   ->   [io * 8 - 1, min(n - 2, io * 8 + 6)]
#pragma once

#include "weft/analysis/simplify.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail {

/// Both ends are included. They mean nothing where the loops run no iteration.
struct Interval {
  Value low;
  Value high;
};

inline bool reads_memory(const Value& value) {
  return value.has(Feature::read) || value.has(Feature::load) || value.has(Feature::checked);
}

/// Bounds expressions over one loop, whose facts have been entered. A bound never reads memory, since
/// it may be evaluated where the read would not be safe.
class BoundsOver {
public:
  /// With no loop, this only takes the reads of memory out.
  BoundsOver(Facts& facts, const Span* loop) : facts_(facts), loop_(loop) {}

  Interval operator()(const Value& value) {
    if (!varies(value)) return {value, value};
    if (const auto* known = done_.find(value)) return known->second;
    Interval result = facts_.may_wrap(value) ? Interval{} : of_exact(value);
    if (!result.low) {
      const Range range = intersection(facts_.range(value), range_of(index_type));
      result = {integer(index_type, range.low), integer(index_type, range.high)};
    }
    return done_[value] = result;
  }

  /// A condition that does not vary, and implies that `condition` holds in every iteration.
  Value certainly(const Value& condition) {
    if (!varies(condition)) return condition;
    Value result = always();
    for (const Value& part : conjuncts(condition)) {
      const bool ordering = (part.is(Kind::less) || part.is(Kind::less_equal)) && part[0].type() == index_type;
      if (!ordering && varies(part)) return literal(false);
      result = both(result, varies(part) ? binary(part->kind, (*this)(part[0]).high, (*this)(part[1]).low) : part);
    }
    return result;
  }

private:
  bool varies(const Value& value) const { return reads_memory(value) || (loop_ && depends_on(value, loop_->variable)); }

  Interval of_exact(const Value& value) {
    if (value.type() != index_type) return {};
    switch (value->kind) {
    case Kind::variable: return {BoundsOver(facts_, nullptr)(loop_->begin).low, last_iteration()};
    case Kind::add:
    case Kind::sub:
    case Kind::negate: return of_sum(value);
    case Kind::mul: return value[1].is(Kind::constant) ? of_sum(value) : of_monotonic(value);
    case Kind::div:
    case Kind::floor_div:
    case Kind::ceil_div:
    case Kind::shift_right: return of_monotonic(value);
    case Kind::floor_mod: return of_remainder(value);
    case Kind::size: return (*this)(value[0]);
    case Kind::min:
    case Kind::max: {
      const Interval a = (*this)(value[0]), b = (*this)(value[1]);
      return {binary(value->kind, a.low, b.low), binary(value->kind, a.high, b.high)};
    }
    case Kind::select: {
      const Interval a = (*this)(value[1]), b = (*this)(value[2]);
      const Value first = certainly(value[0]);
      if (!varies(value[0])) return {choose(first, a.low, b.low), choose(first, a.high, b.high)};
      return {choose(first, a.low, minimum(a.low, b.low)), choose(first, a.high, maximum(a.high, b.high))};
    }
    default: return {};
    }
  }

  Value last_iteration() {
    const Value end = BoundsOver(facts_, nullptr)(loop_->end).high;
    return end - 1; // it wraps only if the loop is empty
  }

  Interval of_sum(const Value& value) {
    const Linear form = facts_.exact_form(value);
    if (form.coefficient_of(value) != 0 || !facts_.fits(form)) return {};
    Value low = integer(index_type, form.constant);
    Value high = low;
    for (const auto& [atom, coefficient] : form.terms) {
      Interval own = (*this)(convert(index_type, atom));
      if (coefficient < 0) std::swap(own.low, own.high);
      low = low + own.low * integer(index_type, coefficient);
      high = high + own.high * integer(index_type, coefficient);
    }
    return {low, high};
  }

  /// An operation that grows with its first operand, provided that the second is fixed and not negative.
  Interval of_monotonic(const Value& value) {
    const bool swapped = value.is(Kind::mul) && varies(value[1]);
    const Value& fixed = value[swapped ? 0 : 1];
    if (varies(fixed)) return {};
    const Interval moving = (*this)(value[swapped ? 1 : 0]);
    const Value a = binary(value->kind, moving.low, fixed), b = binary(value->kind, moving.high, fixed);
    return facts_.range(fixed).low >= 0 ? Interval{a, b} : Interval{minimum(a, b), maximum(a, b)};
  }

  Interval of_remainder(const Value& value) {
    const Value& divisor = value[1];
    if (varies(divisor)) return {};
    const Value low = facts_.range(divisor).low >= 0 ? index(0) : minimum(divisor, -1) + 1;
    return {low, facts_.may_wrap(divisor - 1) ? maximum(divisor, 1) - 1 : maximum(divisor - 1, 0)};
  }

  Facts& facts_;
  const Span* loop_;
  ValueMap<Interval> done_;
};

/// The bounds of `value` over `loops`, outermost first, whose facts have not been entered. It skips those before
/// `from`.
inline Interval bounds_over(const Value& value, const List<Span>& loops, Facts& facts, std::size_t from = 0) {
  if (from == loops.size()) return BoundsOver(facts, nullptr)(simplify(value, facts));
  Interval outer;
  {
    const Facts::Scope scope(facts);
    facts.enter(loops[from]);
    const Interval inner = bounds_over(value, loops, facts, from + 1);
    BoundsOver bounds(facts, &loops[from]);
    outer = {bounds(inner.low).low, bounds(inner.high).high};
  }
  Simplifier simplifier(facts);
  return {simplifier(outer.low), simplifier(outer.high)};
}

/// Narrows `loop` to the iterations where `condition` holds, if that is an inequality which is linear
/// in the loop's variable. The loop's facts have not been entered.
inline bool narrow(Span& loop, const Value& condition, Facts& facts) {
  const Facts::Scope scope(facts);
  facts.enter(loop);
  const auto forms = facts.inequalities(condition);
  if (!forms) return false;
  Span result = loop;
  for (const Linear& form : *forms) {
    const Wide slope = form.coefficient_of(loop.variable);
    const Value rest = form.without({loop.variable, slope}).value();
    if (slope == 0 || !facts.fits(form) || depends_on(rest, loop.variable)) return false;
    const Value step = integer(index_type, magnitude(slope));
    if (slope > 0) result.end = minimum(result.end, floor_div(step - rest, step));
    else result.begin = maximum(result.begin, ceil_div(rest, step));
  }
  loop = result;
  return true;
}

} // namespace weft::detail
