// Walks the simplifier's rule table, and holds each rule and each range to the reference arithmetic.
#include "support/evaluation.hpp"
#include "weft/analysis/facts.hpp"
#include "weft/analysis/rules.hpp"
#include "weft/ir/print.hpp"

#include <doctest/doctest.h>

#include <array>
#include <limits>
#include <random>

namespace weft::detail {
namespace {

using test::evaluate_at;

/// Mostly small numbers and extremes, so that conditions hold often and wrapping is met.
Value random_constant(Type type, std::mt19937_64& random) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr std::array floats{0.0, -0.0, 1.0, -2.5, infinity, -infinity, std::numeric_limits<double>::quiet_NaN()};
  if (type.is_float()) return from_pattern(type, rounded_to(type, floats.at(random() % floats.size())));
  const Wide small = Wide{random() % 17} - 8;
  switch (random() % 6) {
  case 0: return integer(type, type.highest() + small);
  case 1: return from_pattern(type, random());
  default: return integer(type, small);
  }
}

/// How many of the samples met the rule's condition.
int check_rule(const RewriteRule& rule, Type type, std::mt19937_64& random) {
  int applied = 0;
  for (int sample = 0; sample < 400; ++sample) {
    Bindings bindings;
    for (Value& bound : bindings) bound = random_constant(type, random);
    bindings.back() = random_constant(bool_type, random);
    if (!evaluate_at(rule.condition.build(bindings, bool_type), {}, {})) continue;
    if (rule.exact.kind != Kind::constant && Facts().may_wrap(rule.exact.build(bindings, type))) continue;
    ++applied;
    const Value before = rule.before.build(bindings, type);
    const Value after = rule.after.build(bindings, before.type());
    Bindings matched;
    if (!rule.before.match(before, matched) || before.type() != after.type() ||
        evaluate_at(before, {}, {}) != evaluate_at(after, {}, {}))
      FAIL(to_string(type), ": ", to_string(before), " is not ", to_string(after));
  }
  return applied;
}

TEST_CASE("every rewrite rule keeps the value") {
  std::mt19937_64 random(1); // NOLINT(cert-msc51-cpp): the test must be repeatable
  for (std::size_t row = 0; row < rewrite_rules().size(); ++row) {
    CAPTURE(row);
    const RewriteRule& rule = rewrite_rules()[row];
    for (const Type type :
         {bool_type, type_of<std::int8_t>, type_of<std::uint8_t>, index_type, type_of<std::uint64_t>, type_of<float>})
      if (covers(rule.domain, type)) CHECK(check_rule(rule, type, random) > 0);
  }
}

TEST_CASE("the range of every integer operation holds its values") {
  std::mt19937_64 random(2); // NOLINT(cert-msc51-cpp): the test must be repeatable
  for (const Type type : {type_of<std::int8_t>, type_of<std::uint8_t>, index_type, type_of<std::uint64_t>}) {
    const Value x = variable("x", type);
    const Value y = variable("y", type);
    for (auto code = static_cast<int>(Kind::add); code <= static_cast<int>(Kind::shift_right); ++code) {
      const Value node = binary(static_cast<Kind>(code), x, y);
      int outside = 0;
      for (int sample = 0; sample < 600; ++sample) {
        Facts facts;
        std::vector<Bits> point;
        for (const Value& operand : {x, y}) {
          std::array<Wide, 3> picks{};
          for (Wide& pick : picks) pick = as_integer(random_constant(type, random)).value_or(0);
          std::sort(picks.begin(), picks.end());
          facts.restrict(operand, {picks[0], picks[2]});
          point.push_back(static_cast<Bits>(picks.at(random() % 3)));
        }
        const Wide value = test::integer_at(node, {x, y}, point);
        outside += Range{value, value}.inside(facts.range(node)) ? 0 : 1;
      }
      CHECK_MESSAGE(outside == 0, to_string(type), " ", to_string(node));
    }
  }
}

} // namespace
} // namespace weft::detail
