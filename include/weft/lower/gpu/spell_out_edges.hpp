// weft's operations are total, and those of C and SPIR-V are not. This writes out each edge case that ranges cannot
// rule out, so that no emitter has to.
//
//   a / b   ->   b == 0 ? 0 : a / (b == 0 ? 1 : b)          x << n   ->   n < 32 ? x << (n & 31) : 0
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/lower/lower_division.hpp"

#include <cstdint>

namespace weft::detail::gpu {

class EdgeSpeller {
public:
  explicit EdgeSpeller(Facts& facts) : facts_(facts) {}

  Value operator()(const Value& root) {
    return rewrite(
        root, [](const Value& node) { return node->depth > 1; }, [&](const Value& node) { return spelt(node); }, done_);
  }

private:
  Value spelt(const Value& node) {
    if (node.is(Kind::size)) return node[0];
    if (node->kind < Kind::cast || node->kind > Kind::less_equal) return node;
    const Type from = node[0].type();
    if (node.is(Kind::cast))
      return from.is_float() && !node.type().is_float() ? from_floating(node.type(), node[0]) : node;
    if (from.is_bool()) return of_booleans(node);
    if (from.is_float()) return node.is(Kind::min) || node.is(Kind::max) ? floating_extreme(node) : node;
    if (node.is(Kind::bit_cast) && node.type().is_bool()) return ne(node[0], 0);
    switch (node->kind) {
    case Kind::less:
    case Kind::less_equal: return from == index_type ? balanced(node) : node;
    case Kind::div:
    case Kind::mod: return division(node);
    case Kind::floor_div:
    case Kind::floor_mod:
    case Kind::ceil_div: return rounded_division(node);
    case Kind::shift_left:
    case Kind::shift_right: return shift(node);
    default: return node;
    }
  }

  /// The analyses write `t < min(n - base, 256)`, and people `base + t < n`.
  Value balanced(const Value& comparison) {
    const Value& right = comparison[1];
    if (right.is(Kind::min) && facts_.proves(binary(comparison->kind, comparison[0], right[1])))
      return balanced(binary(comparison->kind, comparison[0], right[0]));
    Linear difference = facts_.exact_form(comparison[0]);
    difference.add(facts_.exact_form(right), -1);
    Linear moved{{}, difference.constant < 0 ? -difference.constant : 0};
    for (const Term& term : difference.terms) {
      if (term.atom.type() != index_type) return comparison;
      if (term.coefficient < 0) moved.add(term.atom, -term.coefficient);
    }
    if (!facts_.fits(difference)) return comparison;
    difference.add(moved);
    return binary(comparison->kind, difference.value(), moved.value());
  }

  static Value of_booleans(const Value& node) {
    switch (node->kind) {
    case Kind::bit_cast: return convert(node.type(), node[0]);
    case Kind::bit_not: return negation(node[0]);
    case Kind::min:
    case Kind::bit_and: return binary(Kind::logical_and, node[0], node[1]);
    case Kind::max:
    case Kind::bit_or: return binary(Kind::logical_or, node[0], node[1]);
    case Kind::bit_xor: return ne(node[0], node[1]);
    case Kind::less: return binary(Kind::logical_and, negation(node[0]), node[1]);
    case Kind::less_equal: return binary(Kind::logical_or, negation(node[0]), node[1]);
    default: return node;
    }
  }

  static Value floating_extreme(const Value& node) {
    const auto beats = [&](const Value& a, const Value& b) { return node.is(Kind::min) ? lt(a, b) : lt(b, a); };
    const Value& a = node[0];
    const Value& b = node[1];
    if (b.is(Kind::constant) && !is_nan(floating_value(b.type(), b->payload))) return choose(beats(b, a), b, a);
    return choose(either(beats(a, b), ne(a, a)), a, b);
  }

  static Value from_floating(Type to, const Value& x) {
    const auto real = [&](Wide bound) {
      return from_pattern(x.type(), rounded_to(x.type(), static_cast<double>(bound)));
    };
    if (to.is_bool()) return ne(x, real(0));
    const Value is_low = lt(x, real(to.lowest()));
    const Value is_high = le(real(to.highest() + 1), x);
    const Value fits = both(le(real(to.lowest()), x), lt(x, real(to.highest() + 1)));
    const Value truncated = convert(to, choose(fits, x, real(0)));
    return choose(is_high, integer(to, to.highest()),
                  to.is_signed() ? choose(is_low, integer(to, to.lowest()), truncated) : truncated);
  }

  /// Divides by 1 in place of 0 and -1. That already gives the right remainder.
  Value division(const Value& node) {
    const Value& a = node[0];
    const Value& b = node[1];
    const Range divisor = facts_.range(b);
    const auto is = [&](Wide number) {
      return divisor.low <= number && number <= divisor.high ? eq(b, integer(b.type(), number)) : literal(false);
    };
    const Value is_trap = either(is(0), is(-1));
    if (is_zero(is_trap)) return node;
    Value result = binary(node->kind, a, choose(is_trap, integer(b.type(), 1), b));
    if (node.is(Kind::mod)) return result;
    if (!is_zero(is(-1))) result = choose(is(-1), unary(Kind::negate, a), result);
    return is_zero(is(0)) ? result : choose(is(0), zero(a.type()), result);
  }

  /// Where no operand is negative, the plain operators say it best, and indices keep their type.
  Value rounded_division(const Value& node) {
    const Value& a = node[0];
    const Value& b = node[1];
    if (facts_.range(b).low > 0 && node.is(Kind::ceil_div) && !facts_.may_wrap(a + (b - 1)))
      return rounded_division(floor_div(a + simplify(b - 1, facts_), b));
    const Wide constant = as_integer(b).value_or(0);
    const bool is_shift = constant > 0 && (constant & (constant - 1)) == 0;
    if (!is_shift && !node.is(Kind::ceil_div) && facts_.range(b).low >= 0 && facts_.lower(a) >= 0)
      return division(binary(node.is(Kind::floor_div) ? Kind::div : Kind::mod, a, b));
    done_[a] = a; // both are spelt out already
    done_[b] = b;
    return (*this)(lowered_division(node, facts_));
  }

  Value shift(const Value& node) {
    const Type type = node.type();
    const Value& count = node[1];
    if (facts_.range(count).inside({0, type.bits - 1})) return node;
    const Value last = integer(type, type.bits - 1);
    const Value in_range = type.is_signed() ? both(le(zero(type), count), le(count, last)) : le(count, last);
    if (node.is(Kind::shift_right) && type.is_signed())
      return binary(node->kind, node[0], choose(in_range, count, last));
    return choose(in_range, binary(node->kind, node[0], binary(Kind::bit_and, count, last)), zero(type));
  }

  Facts& facts_;
  ValueMap<Value> done_;
};

inline void spell_out_edges(Block& block, Facts& facts) {
  EdgeSpeller speller(facts);
  for (Statement& statement : block) {
    for_each_block(statement, facts, [&](Block& inner) { spell_out_edges(inner, facts); });
    for_each_value(statement, [&](Value& value) { value = speller(value); });
  }
}

} // namespace weft::detail::gpu
