// Gives each call that leaves the kernel the condition under which it runs, and lists those with effects at the top of
// their stage, from left to right, where no simplification can lose them.
//
//   select(c, f(x), 0) * 0   ->   after(f(x) if c, select(c, f(x) if c, 0) * 0)
#pragma once

#include "weft/ir/guards.hpp"
#include "weft/ir/invoke.hpp"
#include "weft/lower/pipeline.hpp"

#include <utility>

namespace weft::detail {

class CallGuard {
public:
  static Values guarded(const Values& roots, const Value& guard) {
    if (!bundle(roots).has(Feature::invoke)) return roots;
    CallGuard self;
    const auto is_invoke = [](const Value& node) { return node.is(Kind::invoke); };
    const auto secure = [](const Value& node, const Value& own) { return with_guard(node, own); };
    // Guards are found in no particular order, so a pass of its own meets the uses of a call from left to right.
    const Value uses = bundle(GuardedRewriter(is_invoke, secure)(roots, guard));
    const Value results = rewrite(uses, Feature::invoke, Kind::invoke,
                                  [&](const Value& node) { return is_effect(node) ? self.once(node) : node; });
    Values effects;
    rewrite(results, Feature::invoke, Kind::invoke,
            [&](const Value& node) { return is_effect(node) ? effects.emplace_back(node) : node; });
    return transformed(results->operands, [&](const Value& result) { return sequenced(effects, result); });
  }

private:
  struct Earlier {
    Value has_run;
    Value result;
  };

  /// One call may be used under several conditions. It runs for the first that holds, and the others take its result.
  Value once(const Value& node) {
    const Value& guard = guard_of(node);
    Earlier& earlier = earlier_[node->subject.get()];
    if (!earlier.result) return (earlier = {guard, node}).result;
    if (is_true(earlier.has_run)) return earlier.result;
    Value result = with_guard(node, both(guard, negation(earlier.has_run)));
    if (node.type() != void_type) result = choose(earlier.has_run, earlier.result, result);
    return (earlier = {either(earlier.has_run, guard), result}).result;
  }

  HashMap<const Entity*, Earlier> earlier_;
};

inline void guard_calls(Step& step) {
  Definition& definition = step.definition;
  // A schedule evaluates these as often as it likes.
  const auto repeatable = [&](const Value& value, const Value& guard) {
    if (has_effects(value))
      fail(step.stage->where,
           "a call_extern or a print decides the bounds or the identity of the reduction '{}', or whether it runs.\n"
           "Compute that value in a tensor of its own, or use call_pure_extern.",
           {step.stage->original().name});
    return CallGuard::guarded({value}, guard)[0];
  };
  const Value guard = repeatable(definition.guard, always());
  definition.values = CallGuard::guarded(definition.values, guard);
  if (!definition.reduction) return;
  Reduction& reduction = *definition.reduction;
  for (Span& axis : reduction.axes) axis = {axis.variable, repeatable(axis.begin, guard), repeatable(axis.end, guard)};
  for (Value& identity : reduction.reducer.identity) identity = repeatable(identity, guard);
  reduction.where = repeatable(reduction.where, guard);
  reduction.reducer.combined = CallGuard::guarded(reduction.reducer.combined, guard);
}

} // namespace weft::detail
