// Simplifies an expression with the facts at hand: folds constants, puts sums of indices in normal
// form, decides comparisons, and applies the rule table. It never changes a value.
//
//   floordiv(io * 8 + ii, 8)  with 0 <= ii < 8   ->   io
#pragma once

#include "weft/analysis/facts.hpp"
#include "weft/analysis/rules.hpp"
#include "weft/ir/arithmetic.hpp"
#include "weft/ir/lanes.hpp"
#include "weft/ir/traverse.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {

/// It remembers results, so it must not outlive the facts that held when it was first used.
class Simplifier {
public:
  explicit Simplifier(Facts& facts) : facts_(facts) {}

  Value operator()(const Value& root) {
    return rewrite(
        // Copies of an `invoke` run as one only while they look alike.
        root, [](const Value& value) { return !value.is(Kind::constant) && !value.is(Kind::invoke); },
        [&](const Value& value) {
          const Value next = step(value);
          if (!next || next == value || ++steps_ > most_steps) return value;
          Value result = (*this)(next);
          --steps_;
          return done_[result] = result;
        },
        done_);
  }

private:
  /// Bounds the rewrites that follow from one another, should some ever undo others.
  static constexpr int most_steps = 64;

  /// One rewrite of a node whose operands are simple, or null.
  Value step(const Value& value) {
    const Type type = value.type();
    if (type.is_vector()) return decided_vector(value);
    // Indices and conditions that pass through a `Vec` are then open to the analyses, and to a GPU's host.
    if (value->features == 0 && any_of(value->operands, [](const Value& part) { return part.type().is_vector(); }))
      return scalarized(value);
    if (const Value constant = folded(value)) return constant;
    if (is_commutative(value) && value[0].is(Kind::constant)) return with_operands(value, {value[1], value[0]});
    if (type.is_integer() && !value.has(Feature::checked))
      if (const Range range = facts_.range(value); range.low == range.high) return integer(type, range.low);
    if (type.is_bool() && (is_comparison(value->kind) || value.is(Kind::variable))) {
      if (facts_.proves(value)) return literal(true);
      if (facts_.refutes(value)) return literal(false);
    }
    if (const Value special = simplified_by_kind(value); special && special != value) return special;
    return by_rule(value);
  }

  /// Arithmetic on vectors is left to the target's compiler; this drops only what a condition rules out.
  static Value decided_vector(const Value& value) {
    if (value.is(Kind::select) && as_integer(value[0])) return value[is_true(value[0]) ? 1 : 2];
    return (value.is(Kind::read) || value.is(Kind::load)) && is_zero(guard_of(value)) ? zero(value.type()) : Value();
  }

  static bool is_commutative(const Value& value) {
    constexpr std::array kinds{Kind::add, Kind::mul, Kind::min, Kind::max, Kind::logical_and, Kind::logical_or};
    return !value.type().is_float() && detail::find(kinds.begin(), kinds.end(), value->kind) != kinds.end();
  }

  /// An intrinsic is not folded, since a rule may yet give it another meaning.
  static Value folded(const Value& value) {
    if (value.is(Kind::call) || !is_computable(value)) return {};
    std::array<Bits, 3> operands{};
    for (std::size_t i = 0; i < value->operands.size(); ++i) {
      if (!value[i].is(Kind::constant)) return {};
      operands.at(i) = value[i]->payload;
    }
    return from_pattern(value.type(), value_of(value, operands));
  }

  Value simplified_by_kind(const Value& value) {
    const bool is_index = value.type() == index_type;
    switch (value->kind) {
    case Kind::add:
    case Kind::sub:
    case Kind::mul:
    case Kind::negate: return is_index ? normal_sum(value) : Value();
    case Kind::floor_div:
    case Kind::floor_mod: return is_index ? without_multiples(value) : Value();
    case Kind::cast: {
      const bool lossless = value[0].is(Kind::cast) && value[0].type().is_integer() &&
                            value[0][0].type().is_integer() && !facts_.may_wrap(value[0]);
      return lossless ? convert(value.type(), value[0][0]) : Value();
    }
    case Kind::shuffle: return pick_lanes(value->operands, subject<Lanes>(value).indices);
    case Kind::size: return facts_.range(value[0]).inside(size_range) ? value[0] : Value();
    case Kind::read:
    case Kind::load: return is_zero(guard_of(value)) ? zero(value.type()) : Value();
    default: return {};
    }
  }

  Value normal_sum(const Value& value) {
    constexpr std::size_t most_terms = 16;
    const Linear form = modular_form(value);
    const auto is_huge = [](const Term& term) { return magnitude(term.coefficient) > limits::size; };
    if (form.terms.size() > most_terms || any_of(form.terms, is_huge)) return {};
    for (const Term& term : form.terms) {
      if (const Value shorter = pushed_into_extreme(form, term)) return shorter;
      // x - floordiv(x, c) * c is left alone, but floordiv(x, c) * c + floormod(x, c) is x.
      if (!term.atom.is(Kind::floor_mod) || !term.atom[1].is(Kind::constant)) continue;
      const Term quotient{floor_div(term.atom[0], term.atom[1]), *as_integer(term.atom[1]) * term.coefficient};
      if (quotient.coefficient != 0 && form.coefficient_of(quotient.atom) == quotient.coefficient)
        return form.without(term).without(quotient).value() + term.atom[0] * integer(index_type, term.coefficient);
    }
    return form.value();
  }

  /// min(a, b) + r becomes min(a + r, b + r) where that lets terms cancel.
  Value pushed_into_extreme(const Linear& form, const Term& term) {
    if ((!term.atom.is(Kind::min) && !term.atom.is(Kind::max)) || form.terms.size() < 2 || !facts_.fits(form))
      return {};
    std::size_t before = form.terms.size() - 1;
    std::size_t after = 0;
    Values cases;
    for (const Value& operand : term.atom->operands) {
      const Linear inner = facts_.exact_form(operand);
      Linear sum = form.without(term);
      sum.add(inner, term.coefficient);
      if (magnitude(term.coefficient) > 1024 || !facts_.fits(sum)) return {};
      before += inner.terms.size();
      after += sum.terms.size();
      cases.push_back(sum.value());
    }
    if (after >= before) return {};
    return binary(term.atom.is(Kind::min) == (term.coefficient > 0) ? Kind::min : Kind::max, cases[0], cases[1]);
  }

  /// Takes the multiples of a constant divisor out of the dividend.
  Value without_multiples(const Value& value) {
    const Wide divisor = as_integer(value[1]).value_or(0);
    const Linear dividend = facts_.exact_form(value[0]);
    if (divisor <= 1 || !facts_.fits(dividend)) return {};
    Linear quotient;
    Linear rest;
    rest.constant = dividend.constant;
    for (const auto& [atom, coefficient] : dividend.terms) {
      if (coefficient % divisor == 0) quotient.add(atom, coefficient / divisor);
      else rest.add(atom, coefficient);
    }
    const Range range = facts_.range(rest);
    if (const Wide low = floor_quotient(range.low, divisor); low == floor_quotient(range.high, divisor)) {
      quotient.constant = low;
      rest.constant -= low * divisor;
      return value.is(Kind::floor_div) ? quotient.value() : rest.value();
    }
    if (quotient.terms.empty()) return {};
    const Value remaining = binary(value->kind, rest.value(), value[1]);
    return value.is(Kind::floor_div) ? quotient.value() + remaining : remaining;
  }

  Value by_rule(const Value& value) {
    for (const RewriteRule& rule : rewrite_rules()) {
      if (!value.is(rule.before.kind)) continue;
      Bindings bindings;
      if (!rule.before.match(value, bindings) || !covers(rule.domain, bindings[0].type())) continue;
      if (rule.exact.kind != Kind::constant && facts_.may_wrap(rule.exact.build(bindings, value.type()))) continue;
      if (rule.condition.kind == Kind::constant ||
          facts_.proves(with_constants_folded(rule.condition.build(bindings, bool_type))))
        return rule.after.build(bindings, value.type());
    }
    return {};
  }

  /// Only a rule's own few nodes, at the top, can be left to fold.
  static Value with_constants_folded(const Value& value, int depth = 4) {
    if (depth == 0 || value->level != 0) {
      if (!value.is(Kind::logical_and)) return value;
      return binary(Kind::logical_and, with_constants_folded(value[0]), with_constants_folded(value[1]));
    }
    const Value node = with_operands(value, transformed(value->operands, [&](const Value& operand) {
                                       return with_constants_folded(operand, depth - 1);
                                     }));
    const Value constant = folded(node);
    return constant ? constant : node;
  }

  Facts& facts_;
  ValueMap<Value> done_;
  int steps_ = 0;
};

inline Value simplify(const Value& value, Facts& facts) { return Simplifier(facts)(value); }

} // namespace weft::detail
