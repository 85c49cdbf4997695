// Makes the reads in some expressions safe: proves each in range, has it checked before the kernel writes, or marks it
// to be checked as it is used.
#pragma once

#include "weft/analysis/bounds.hpp"
#include "weft/ir/guards.hpp"
#include "weft/lower/assumptions.hpp"
#include "weft/lower/pipeline.hpp"

#include <cstddef>
#include <string>
#include <utility>

namespace weft::detail {

inline Value without_waivers(const Value& root) {
  return rewrite(
      root, [](const Value&) { return true; },
      [](const Value& node) { return node.is(Kind::unchecked) ? node[0] : node; });
}

/// Builds the checks that run once, before anything is written.
class Prologue {
public:
  explicit Prologue(Facts facts) : facts_(std::move(facts)) {}

  /// Requires `position` in [0, extent) at each point of `loops` where `guard` holds. Bounds settle it
  /// where they are exact or in range; otherwise the points are searched, so no sound call is refused.
  void require(const Value& position, const Value& extent, const Value& guard, List<Span> loops,
               const Ref<Failure>& failure) {
    Value runs = always();
    Value rest = always();
    for (const Value& part : conjuncts(guard)) {
      const auto owner = detail::find_if(loops.rbegin(), loops.rend(),
                                         [&](const Span& loop) { return depends_on(part, loop.variable); });
      if (owner == loops.rend()) runs = both(runs, part);
      else if (!narrow_within(loops, *owner, part)) rest = both(rest, part);
    }
    bool is_box = is_true(rest);
    for (const Span& loop : loops) {
      if (is_known_at_call(loop.end - loop.begin)) runs = both(runs, lt(loop.begin, loop.end));
      else is_box = false;
    }
    if (is_box && is_affine(position, loops)) {
      const Interval ends = bounds_over(position, loops, facts_);
      for (const Value& end : {ends.low, ends.high}) {
        const Value holds = simplify(either(negation(runs), within(end, extent)), facts_);
        if (!is_true(holds) && seen_.insert(holds)) block.push_back(Check{holds, failure, end, extent});
      }
      return;
    }
    const Value holds = either(negation(rest), within(position, extent));
    if (!seen_.insert(both(runs, holds)) && is_box) return;
    Block search = block_of(Check{holds, failure, position, extent});
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
      if (depends_on(search, loop->variable))
        search = block_of(serial_loop({loop->variable, loop->begin, loop->end}, std::move(search)));
      else search = block_of(If{lt(loop->begin, loop->end), std::move(search), {}});
    }
    block.push_back(If{both(runs, negation(surely_within(position, extent, loops))), std::move(search), {}});
  }

  Block block;

private:
  bool narrow_within(const List<Span>& loops, Span& owner, const Value& condition) {
    const Facts::Scope scope(facts_);
    for (const Span* outer = loops.data(); outer != &owner; ++outer) facts_.enter(*outer);
    return narrow(owner, condition, facts_);
  }

  bool is_affine(const Value& position, const List<Span>& loops) {
    const Facts::Scope scope(facts_);
    for (const Span& loop : loops) facts_.enter(loop);
    const Linear form = facts_.exact_form(position);
    return facts_.fits(form) && all_of(form.terms, [](const Term& term) {
             return term.atom.is(Kind::variable) || is_known_at_call(term.atom);
           });
  }

  /// A product of sizes could wrap, and then it has no bounds. It has them where the sizes are small.
  Value surely_within(const Value& position, const Value& extent, const List<Span>& loops) {
    Values expressions{position};
    for (const Span& loop : loops)
      if (depends_on(position, loop.variable)) append(expressions, {loop.begin, loop.end});
    const Values scalars = variables_in(bundle(expressions));
    for (const int bits : {63, 47, 30, 20, 14}) {
      const Facts::Scope scope(facts_);
      const Range small{-(Wide{1} << bits), Wide{1} << bits};
      Value are_small = always();
      for (const Value& scalar : scalars) {
        if (!is_known_at_call(scalar) || scalar.type() != index_type || facts_.range(scalar).inside(small)) continue;
        are_small = both(are_small,
                         both(le(integer(index_type, small.low), scalar), le(scalar, integer(index_type, small.high))));
        facts_.restrict(scalar, small);
      }
      const Interval ends = bounds_over(position, loops, facts_);
      if (as_integer(ends.low) != index_type.lowest() && as_integer(ends.high) != index_type.highest())
        return both(are_small, both(le(index(0), ends.low), lt(ends.high, extent)));
    }
    return literal(false);
  }

  Facts facts_;
  ValueSet seen_;
};

/// Handles expressions of one stage that are evaluated at each point of `loops` where `where` holds.
class AccessChecker {
public:
  AccessChecker(const Step& step, List<Span> loops, Value where, Facts& facts, Prologue& prologue)
      : step_(step), loops_(std::move(loops)), where_(std::move(where)), facts_(facts), scope_(facts),
        prologue_(prologue) {
    for (const Span& loop : loops_) facts_.enter(loop);
    facts_.assume(where_);
  }

  Values operator()(Values roots, const Value& guard) {
    assumptions_ = Assumptions::take_from(roots, guard, facts_);
    const auto is_unsafe = [&](const Value& node) {
      if (!node.is(Kind::read)) return node.is(Kind::unchecked);
      const auto& stage = subject<Stage>(node);
      for (std::size_t axis = 0; axis < stage.shape.size(); ++axis)
        if (!is_proved(node[axis], stage, axis)) return true;
      return false;
    };
    const auto secure = [&](const Value& node, const Value& own_guard) {
      return node.is(Kind::read) ? secured(node, without_rarely(own_guard)) : node;
    };
    return transformed(GuardedRewriter(is_unsafe, secure)(roots, guard),
                       [](const Value& root) { return without_waivers(root); });
  }

private:
  bool is_proved(const Value& position, const Stage& stage, std::size_t axis) {
    // The condition of a partial reduction bounds its position as that was written.
    return stage.source == Source::inner || facts_.proves(within(simplify(position, facts_), stage.shape[axis])) ||
           (!is_true(where_) && facts_.proves(within(position, stage.shape[axis])));
  }

  static bool is_waived(const Value& position) {
    bool found = false;
    walk(position, [&](const Value& node) {
      found = found || node.is(Kind::unchecked);
      return !node.is(Kind::read);
    });
    return found;
  }

  bool depends_on_data(const Value& value) const {
    const auto is_index = [&](const Value& scalar) {
      return is_known_at_call(scalar) || any_of(loops_, [&](const Span& loop) { return loop.variable == scalar; });
    };
    const Values scalars = variables_in(value);
    return reads_memory(value) || !all_of(scalars, is_index);
  }

  Value secured(const Value& access, const Value& guard) {
    const auto& stage = subject<Stage>(access);
    const Facts::Scope scope(facts_);
    facts_.assume(guard);
    const bool runs_by_data = depends_on_data(both(where_, guard)) ||
                              any_of(loops_, [](const Span& loop) { return reads_memory(loop.end - loop.begin); });
    Values indices = indices_of(access);
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      Value& position = indices[axis];
      if (is_waived(position) || is_proved(position, stage, axis)) continue;
      if (assumptions_.prove(within(position, stage.shape[axis]), guard, facts_)) continue;
      const Stage& reader = step_.stage->original();
      const auto failure =
          share(Failure(text("'{}' {} '{}' out of range: index {} in dimension {}, whose extent is {}.",
                             {reader.name, step_.definition.statements ? "indexes" : "reads", stage.original().name,
                              "{}", axis, "{}"}),
                        reader.where));
      if (runs_by_data || depends_on_data(position))
        position = make(Kind::checked, index_type, {position, stage.shape[axis], guard}, failure);
      else prologue_.require(position, stage.shape[axis], without_waivers(both(where_, guard)), loops_, failure);
    }
    return read(stage_of(access), access->payload, std::move(indices), guard);
  }

  const Step& step_;
  List<Span> loops_;
  Value where_;
  Facts& facts_;
  Facts::Scope scope_;
  Prologue& prologue_;
  Assumptions assumptions_;
};

} // namespace weft::detail
