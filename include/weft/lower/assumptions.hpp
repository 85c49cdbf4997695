// Takes the user's `assume`s out of a stage's expressions, and draws on them to simplify and to prove reads in range.
//
//   A(assume(0 <= I(i) && I(i) < n, I(i)))   ->   A(I(i)), which needs no check
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/intrinsics/operations.hpp"
#include "weft/ir/guards.hpp"
#include "weft/ir/invoke.hpp"

#include <utility>

namespace weft::detail {

/// `likely` wraps a condition in a call, which would hide it from the prover.
inline Value without_rarely(const Value& condition) {
  return rewrite(
      condition, [](const Value& node) { return node.type().is_bool() && node.has(Feature::call); },
      [](const Value& node) {
        if (node.is(Kind::logical_not) && node[0].is(Kind::logical_not)) return node[0][0];
        return node.is(Kind::call) && node->subject == operation_of<Rarely>() ? node[0] : node;
      });
}

class Assumptions {
public:
  /// `roots` run when `guard` holds, and none of their reads has a guard of its own yet.
  static Assumptions take_from(Values& roots, const Value& guard, Facts& facts) {
    Assumptions found;
    const auto is_assume = [](const Value& node) { return is_marker(node, Marker::assume); };
    if (!any_of(collect(bundle(roots), Feature::call, Kind::call), is_assume)) return found;
    const auto take = [&](const Value& node, const Value& own_guard) {
      found.known_.push_back({plain(own_guard, facts), plain(node[0], facts)});
      return node[1];
    };
    roots = GuardedRewriter(is_assume, take)(roots, guard);
    if (has_effects(bundle(roots))) return found; // the simplifier may drop an operand
    const Facts::Scope scope(facts);
    found.enter(guard, facts);
    Simplifier simplifier(facts);
    roots = transformed(roots, [&](const Value& root) { return simplifier(root); });
    return found;
  }

  /// Whether `claim` follows wherever `guard` holds.
  bool prove(const Value& claim, const Value& guard, Facts& facts) const {
    if (known_.empty()) return false;
    const Facts::Scope scope(facts);
    const Value goal = plain(claim, facts);
    enter(guard, facts);
    return facts.proves(goal);
  }

private:
  struct Known {
    Value guard;
    Value condition;
  };

  /// One spelling for a value, whichever guards and checks it has been given. They do not change it where it is used.
  static Value plain(const Value& root, Facts& facts) {
    const auto unguarded = [](const Value& node) {
      return node.is(Kind::checked) ? node[0] : node.is(Kind::read) ? with_guard(node, always()) : node;
    };
    return simplify(rewrite(without_rarely(root), [](const Value&) { return true; }, unguarded), facts);
  }

  void enter(const Value& guard, Facts& facts) const {
    facts.assume(plain(guard, facts));
    for (const Known& known : known_)
      if (facts.proves(known.guard)) facts.assume(known.condition);
  }

  List<Known> known_;
};

} // namespace weft::detail
