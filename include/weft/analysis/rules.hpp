// The simplifier's rewrite rules. The tests walk this same table, so a new rule brings its own test.
#pragma once

#include "weft/ir/make.hpp"

#include <array>
#include <cstdint>
#include <utility>

namespace weft::detail {

/// The types that a rule's wildcards x, y, z and c may have. `p` is always a bool.
enum class RuleDomain : std::uint8_t { any, integer, signed_integer, floating, boolean };

constexpr bool covers(RuleDomain domain, Type type) {
  switch (domain) {
  case RuleDomain::integer: return type.is_integer();
  case RuleDomain::signed_integer: return type.is_signed();
  case RuleDomain::floating: return type.is_float();
  case RuleDomain::boolean: return type.is_bool();
  default: return true;
  }
}

/// `c` and `d` match only constants.
enum class Wildcard : std::uint8_t { x, y, z, c, d, p };
using Bindings = std::array<Value, 6>;

/// The table of rules is never destroyed, so a pattern need not free its operands, and costs far less to compile.
struct Pattern {
  Pattern(int literal) : number(literal) {}
  Pattern(Wildcard name) : kind(Kind::variable), number(static_cast<int>(name)) {}
  Pattern(Kind operation, List<Pattern> parts) : kind(operation), operands(new List<Pattern>(std::move(parts))) {}

  bool match(const Value& value, Bindings& bindings) const {
    if (kind == Kind::constant) return as_integer(value) == number;
    if (kind == Kind::variable) {
      const auto name = static_cast<Wildcard>(number);
      Value& bound = bindings.at(static_cast<std::size_t>(number));
      if ((name == Wildcard::c || name == Wildcard::d) && !value.is(Kind::constant)) return false;
      if (!bound) bound = value;
      return bound == value;
    }
    if (!value.is(kind)) return false;
    for (std::size_t i = 0; i < operands->size(); ++i)
      if (!(*operands)[i].match(value[i], bindings)) return false;
    return true;
  }

  /// Numbers take `type`, except in the operands of a comparison, where they take that of `x`.
  Value build(const Bindings& bindings, Type type) const {
    if (kind == Kind::constant) return integer(type, number);
    if (kind == Kind::variable) return bindings.at(static_cast<std::size_t>(number));
    const auto part = [&](std::size_t which) {
      return (*operands)[which].build(bindings, is_comparison(kind) ? bindings[0].type() : type);
    };
    if (kind == Kind::select) return choose((*operands)[0].build(bindings, bool_type), part(1), part(2));
    return operands->size() == 1 ? unary(kind, part(0)) : binary(kind, part(0), part(1));
  }

  Kind kind = Kind::constant;
  int number = 0;
  const List<Pattern>* operands = nullptr;
};

struct RewriteRule {
  RuleDomain domain;
  Pattern before;
  Pattern after;
  /// Must be proved from the facts at hand.
  Pattern condition;
  /// Must be proved not to wrap.
  Pattern exact;
};

namespace patterns {

using P = const Pattern&;
inline Pattern operator+(P a, P b) { return {Kind::add, {a, b}}; }
inline Pattern operator-(P a, P b) { return {Kind::sub, {a, b}}; }
inline Pattern operator*(P a, P b) { return {Kind::mul, {a, b}}; }
inline Pattern operator/(P a, P b) { return {Kind::floor_div, {a, b}}; }
inline Pattern operator%(P a, P b) { return {Kind::floor_mod, {a, b}}; }
inline Pattern operator<(P a, P b) { return {Kind::less, {a, b}}; }
inline Pattern operator<=(P a, P b) { return {Kind::less_equal, {a, b}}; }
inline Pattern operator&&(P a, P b) { return {Kind::logical_and, {a, b}}; }
inline Pattern operator||(P a, P b) { return {Kind::logical_or, {a, b}}; }
inline Pattern operator!(P a) { return {Kind::logical_not, {a}}; }
inline Pattern least(P a, P b) { return {Kind::min, {a, b}}; }
inline Pattern most(P a, P b) { return {Kind::max, {a, b}}; }
inline Pattern pick(P condition, P a, P b) { return {Kind::select, {condition, a, b}}; }
inline Pattern of(Kind kind, P a, P b) { return {kind, {a, b}}; }

/// Here `/` and `%` round down. Constants are on the right of commutative operations, and sums of
/// indices are already in normal form.
inline List<RewriteRule> make_rules() {
  const Pattern x = Wildcard::x, y = Wildcard::y, z = Wildcard::z, c = Wildcard::c, d = Wildcard::d, p = Wildcard::p;
  List<RewriteRule> rules;
  RuleDomain domain = RuleDomain::any;
  const auto rule = [&](P before, P after, P condition = 1, P exact = 0) {
    rules.push_back({domain, before, after, condition, exact});
  };

  rule(pick(1, x, y), x);
  rule(pick(0, x, y), y);
  rule(pick(p, x, x), x);
  rule(pick(!p, x, y), pick(p, y, x));
  rule(pick(p, pick(p, x, y), z), pick(p, x, z));
  rule(pick(p, x, pick(p, y, z)), pick(p, x, z));

  domain = RuleDomain::boolean;
  rule(x && 1, x);
  rule(x && 0, 0);
  rule(x || 1, 1);
  rule(x || 0, x);
  rule(x && x, x);
  rule(x || x, x);
  rule((x && y) && y, x && y);
  rule(!!x, x);
  rule(of(Kind::bit_and, x, y), x && y);
  rule(of(Kind::bit_or, x, y), x || y);

  domain = RuleDomain::floating;
  rule(least(x, x), x);
  rule(most(x, x), x);
  rule({Kind::negate, {{Kind::negate, {x}}}}, x);

  domain = RuleDomain::integer;
  rule(x + 0, x);
  rule(x - 0, x);
  rule(x - x, 0);
  rule(x * 0, 0);
  rule(x * 1, x);
  rule((x + c) + d, x + (c + d));
  rule((x * c) * d, x * (c * d));
  rule(of(Kind::shift_left, x, 0), x);
  rule(of(Kind::shift_right, x, 0), x);
  rule(!(x < y), y <= x);
  rule(!(x <= y), y < x);

  rule(least(x, y), x, x <= y);
  rule(least(x, y), y, y <= x);
  rule(most(x, y), x, y <= x);
  rule(most(x, y), y, x <= y);
  rule(least(least(x, y), z), least(x, z), z <= y);
  rule(least(least(x, y), z), least(y, z), z <= x);
  rule(most(most(x, y), z), most(x, z), y <= z);
  rule(most(most(x, y), z), most(y, z), x <= z);

  rule(x / 1, x);
  rule(x % 1, 0);
  rule(of(Kind::div, x, y), x / y, 0 <= x && 0 <= y);
  rule(of(Kind::mod, x, y), x % y, 0 <= x && 0 <= y);
  rule(of(Kind::ceil_div, x, c), (x + (c - 1)) / c, 0 < c, x + (c - 1));
  rule(x / y, 0, 0 <= x && x < y);
  rule(x % y, x, 0 <= x && x < y);
  rule((x / c) / d, x / (c * d), 0 < c && 0 < d, c * d);
  rule((x % c) % d, x % d, 0 < d && 0 < c && c % d <= 0);

  domain = RuleDomain::signed_integer;
  rule(x / y, -1, x < 0 && 0 < y && 0 - y <= x);
  rule(x % y, x + y, x < 0 && 0 < y && 0 - y <= x);
  return rules;
}

} // namespace patterns

/// Never destroyed, so that a kernel can still be built while the program exits.
inline const List<RewriteRule>& rewrite_rules() {
  static const auto* const rules = new List<RewriteRule>(patterns::make_rules());
  return *rules;
}

} // namespace weft::detail
