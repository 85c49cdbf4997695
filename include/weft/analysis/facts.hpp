// What is known about integers at one place in a program, and what follows from it.
//
// A fact is a linear form that is at most 0. To bound a form, its innermost atom is eliminated with
// each fact that has the same atom innermost, in the manner of Fourier and Motzkin.
#pragma once

#include "weft/analysis/linear.hpp"
#include "weft/analysis/range.hpp"
#include "weft/ir/statement.hpp"
#include "weft/support/optional.hpp"

#include <cstddef>
#include <optional>
#include <utility>

namespace weft::detail {

/// All reasoning is over exact integers: an operation that may wrap is an atom.
class Facts {
public:
  /// Forgets, when it ends, all that was learnt during its life.
  class Scope {
  public:
    explicit Scope(Facts& facts)
        : facts_(facts), forms_(facts.forms_.size()), truths_(facts.truths_.size()), ranges_(facts.range_log_.size()),
          restrictions_(facts.restrictions_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      facts_.forms_.resize(forms_);
      facts_.truths_.resize(truths_);
      facts_.restrictions_.resize(restrictions_);
      for (; facts_.range_log_.size() > ranges_; facts_.range_log_.pop_back()) {
        const auto& [value, before] = facts_.range_log_.back();
        if (before) facts_.ranges_.at(value) = *before;
        else facts_.ranges_.erase(value);
      }
    }

  private:
    Facts& facts_;
    std::size_t forms_, truths_, ranges_, restrictions_;
  };

  void enter(const Span& loop) {
    restrict(loop.variable, {lower(loop.begin), upper(loop.end) - 1});
    assume(lt(loop.begin, loop.end));
    assume(le(loop.begin, loop.variable));
    assume(lt(loop.variable, loop.end));
  }

  void restrict(const Value& value, const Range& limit) {
    const Analysis before = analyse(value);
    const Range narrowed = intersection(before.range, limit);
    if (before.range.inside(limit) || narrowed.low > narrowed.high) return; // no news, or unreachable code
    restrictions_.push_back(value->level);
    remember(value, {narrowed, before.wraps, restrictions_.size()});
  }

  void assume(const Value& condition) {
    for (const Value& part : conjuncts(condition)) {
      if (part.type().is_vector()) continue;
      truths_.push_back(part);
      for (Linear& form : inequalities(part).value_or(List<Linear>{})) {
        if (form.terms.empty()) continue;
        if (const Term& term = form.terms.back(); form.terms.size() == 1) {
          const Wide limit = floor_quotient(-form.constant, magnitude(term.coefficient));
          restrict(term.atom,
                   term.coefficient > 0 ? Range{unbounded_range.low, limit} : Range{-limit, unbounded_range.high});
        }
        forms_.push_back(std::move(form));
      }
    }
  }

  Range range(const Value& value) { return analyse(value).range; }
  bool may_wrap(const Value& value) { return analyse(value).wraps; }

  Linear exact_form(const Value& value) {
    return linearize(value, [&](const Value& node) { return !may_wrap(node); });
  }

  Range range(const Linear& form) {
    Range sum{form.constant, form.constant};
    for (const auto& [atom, coefficient] : form.terms) {
      const Range own = range(atom);
      sum.low += coefficient * (coefficient > 0 ? own.low : own.high);
      sum.high += coefficient * (coefficient > 0 ? own.high : own.low);
    }
    return sum;
  }

  /// Whether `form.value()`, and each partial sum on the way, is computed without wrapping.
  bool fits(const Linear& form) {
    Wide total = magnitude(form.constant);
    for (const Term& term : form.terms) total += magnitude(term.coefficient) * range(term.atom).largest_magnitude();
    return total <= index_type.highest();
  }

  /// Constant bounds, tighter and slower than `range`.
  Wide upper(const Value& value) { return std::min(upper(exact_form(value), unbounded_range.low), range(value).high); }
  Wide lower(const Value& value) {
    return std::max(-upper(exact_form(value).times(-1), unbounded_range.low), range(value).low);
  }

  bool proves(const Value& condition) { return proves(condition, true); }
  bool refutes(const Value& condition) { return proves(condition, false); }

  /// An integer comparison as forms that are all at most 0 exactly when it has the value `wanted`.
  Optional<List<Linear>> inequalities(const Value& condition, bool wanted = true) {
    if (condition.is(Kind::logical_not)) return inequalities(condition[0], !wanted);
    if (!is_comparison(condition->kind) || !condition[0].type().is_integer() || condition.type().is_vector())
      return std::nullopt;
    Linear difference = exact_form(condition[0]);
    difference.add(exact_form(condition[1]), -1);
    List<Linear> forms;
    if (condition.is(Kind::equal) || condition.is(Kind::not_equal)) {
      if (condition.is(Kind::equal) != wanted) return std::nullopt;
      split_cases(difference.times(-1), forms);
    } else {
      if (!wanted) difference = difference.times(-1);
      difference.constant += condition.is(Kind::less) == wanted ? 1 : 0;
    }
    split_cases(difference, forms);
    return forms;
  }

private:
  struct Analysis {
    Range range;
    bool wraps;
    /// How many of the restrictions it takes into account.
    std::size_t restrictions = 0;
  };

  void remember(const Value& value, const Analysis& analysis) {
    const auto [entry, fresh] = ranges_.emplace(value, analysis);
    range_log_.emplace_back(value, fresh ? Optional<Analysis>() : entry->second);
    entry->second = analysis;
  }

  Analysis analyse(const Value& value) {
    if (const auto known = as_integer(value)) return {{*known, *known}, false};
    Range limit = range_of(value.type());
    if (const auto* known = ranges_.find(value)) {
      const auto since = restrictions_.begin() + static_cast<std::ptrdiff_t>(known->second.restrictions);
      const auto may_apply = [&](std::uint64_t level) { return level <= value->level; };
      if (value->operands.empty() || !detail::any_of(since, restrictions_.end(), may_apply)) return known->second;
      limit = known->second.range;
    }
    const Range exact = node_range(value, [&](const Value& operand) { return range(operand); });
    const bool wraps = !exact.inside(range_of(value.type())) || exact.low > exact.high;
    const Range both = intersection(exact, limit);
    const Analysis analysis{wraps || both.low > both.high ? limit : both, wraps, restrictions_.size()};
    remember(value, analysis);
    return analysis;
  }

  /// Whether the term is the greater of two, so that a bound on it must hold for both.
  static bool is_greatest_of(const Term& term) { return term.atom.is(term.coefficient > 0 ? Kind::max : Kind::min); }

  Linear replaced(const Linear& form, const Term& term, const Value& replacement) {
    Linear result = form.without(term);
    const Linear inner = exact_form(replacement);
    if (is_moderate(inner, term.coefficient)) result.add(inner, term.coefficient);
    else result.add(replacement, term.coefficient);
    return result;
  }

  /// Keeps all arithmetic on forms far from the limits of `Wide`.
  static bool is_moderate(const Linear& form, Wide factor) {
    constexpr Wide largest = Wide{1} << 54;
    const Wide limit = largest / magnitude(factor);
    return form.terms.size() <= 16 && magnitude(form.constant) <= limit << 16 &&
           all_of(form.terms, [&](const Term& term) { return magnitude(term.coefficient) <= limit; });
  }

  void split_cases(const Linear& form, List<Linear>& cases, int depth = 0) {
    const auto greatest = detail::find_if(form.terms.begin(), form.terms.end(), is_greatest_of);
    if (greatest == form.terms.end() || depth == 4) return cases.push_back(form);
    for (const Value& operand : greatest->atom->operands)
      split_cases(replaced(form, *greatest, operand), cases, depth + 1);
  }

  bool proves(const Value& condition, bool wanted, int depth = 0) {
    if (const auto known = as_integer(condition)) return (*known != 0) == wanted;
    if (wanted && contains(truths_, condition)) return true;
    if (depth > 8) return false;
    if (condition.is(Kind::logical_not)) return proves(condition[0], !wanted, depth + 1);
    if (condition.is(Kind::logical_and) || condition.is(Kind::logical_or)) {
      const bool first = proves(condition[0], wanted, depth + 1);
      return first == (condition.is(Kind::logical_and) == wanted) ? proves(condition[1], wanted, depth + 1) : first;
    }
    if (const auto forms = inequalities(condition, wanted))
      return all_of(*forms, [&](const Linear& form) { return upper(form, 0) <= 0; });
    const bool differs = condition.is(wanted ? Kind::not_equal : Kind::equal) && condition[0].type().is_integer();
    return differs && (proves(lt(condition[0], condition[1])) || proves(lt(condition[1], condition[0])));
  }

  Wide upper(const Linear& form, Wide goal) {
    int fuel = 120;
    return upper(form, goal, fuel);
  }

  /// A bound on `form`. The search stops once it is as low as `goal`, or has used up its fuel.
  Wide upper(const Linear& form, Wide goal, int& fuel) {
    const Range rough = range(form);
    if (rough.high <= goal || form.terms.empty() || --fuel < 0 || !is_moderate(form, 1)) return rough.high;
    Wide best = rough.high;
    const auto eliminate = [&](const Term& term, const Linear& fact) {
      const Wide scale = fact.coefficient_of(term.atom) * (term.coefficient > 0 ? 1 : -1);
      if (best <= goal || scale <= 0 || !is_moderate(form, scale) || !is_moderate(fact, term.coefficient)) return;
      Linear next = form.times(scale);
      next.add(fact, -magnitude(term.coefficient));
      const Wide scaled_goal = goal == unbounded_range.low ? goal : goal * scale + scale - 1;
      best = std::min(best, floor_quotient(upper(next, scaled_goal, fuel), scale));
    };
    const auto greatest = detail::find_if(form.terms.begin(), form.terms.end(), is_greatest_of);
    const Term& term = greatest == form.terms.end() ? form.terms.back() : *greatest;
    for (std::size_t i = forms_.size(); i-- > 0;)
      if (forms_[i].terms.back().atom == term.atom) eliminate(term, Linear(forms_[i]));
    for (const Linear& fact : defining_facts(term)) eliminate(term, fact);
    if (best <= goal) return best;
    if (term.atom.is(Kind::min) || term.atom.is(Kind::max) || term.atom.is(Kind::select))
      return std::min(best, upper_by_cases(form, term, goal, fuel));
    if (const Range own = range(term.atom); form.terms.size() > 1) {
      Linear rest = form.without(term);
      rest.constant += term.coefficient * (term.coefficient > 0 ? own.high : own.low);
      if (range(rest).low <= goal || goal == unbounded_range.low) best = std::min(best, upper(rest, goal, fuel));
    }
    return best;
  }

  Wide upper_by_cases(const Linear& form, const Term& term, Wide goal, int& fuel) {
    const Value& atom = term.atom;
    const auto with = [&](const Value& operand) { return upper(replaced(form, term, operand), goal, fuel); };
    if (atom.is(Kind::select)) {
      constexpr int cost_of_assuming = 12;
      fuel -= cost_of_assuming;
      const auto under = [&](const Value& condition, const Value& operand) {
        const Scope scope(*this);
        assume(condition);
        return with(operand);
      };
      const Wide first = under(atom[0], atom[1]);
      return std::max(first, under(negation(atom[0]), atom[2]));
    }
    const Wide first = with(atom[0]);
    if (is_greatest_of(term)) return std::max(first, with(atom[1]));
    return first <= goal ? first : std::min(first, with(atom[1]));
  }

  /// What holds of a quotient or a remainder by its definition.
  List<Linear> defining_facts(const Term& term) {
    const Value& atom = term.atom;
    if (!atom.is(Kind::floor_div) && !atom.is(Kind::floor_mod)) return {};
    const Range divisor = range(atom[1]);
    if (divisor.low <= 0) return {};
    if (atom.is(Kind::floor_mod)) {
      Linear below = exact_form(atom[1]).times(-1);
      below.add(Linear{{{atom, 1}}, 1});
      return {below};
    }
    if (divisor.low != divisor.high || divisor.high > limits::size) return {};
    Linear remainder = exact_form(atom[0]);
    remainder.add(atom, -divisor.low);
    if (term.coefficient > 0) return {remainder.times(-1)};
    remainder.constant -= divisor.low - 1;
    return {remainder};
  }

  List<Linear> forms_;
  Values truths_;
  /// The level of each value whose range was restricted, which tells the cached ranges that are out of date.
  List<std::uint64_t> restrictions_;
  ValueMap<Analysis> ranges_;
  List<std::pair<Value, Optional<Analysis>>> range_log_;
};

/// Visits the blocks directly inside `statement`, each with the facts that hold in it.
inline void for_each_block(Statement& statement, Facts& facts, FunctionRef<void(Block&)> visit) {
  if (auto* loop = statement.as<Loop>()) {
    const Facts::Scope scope(facts);
    facts.enter(loop->span());
    visit(loop->body);
  } else if (auto* branch = statement.as<If>()) {
    for (Block* block : {&branch->then_block, &branch->else_block}) {
      const Facts::Scope scope(facts);
      facts.assume(block == &branch->then_block ? branch->condition : negation(branch->condition));
      visit(*block);
    }
  } else {
    for_each_block(statement, visit);
  }
}

} // namespace weft::detail
