// Makes an expression fit for a statement of a procedure: its calls, its reductions and its long chains of operations
// become statements before that one. Later statements that share those parts reuse their results.
//
//   h[0] = f(x) + sum(A[k], k)   ->   value = f(x);  total = 0;  for k: total += A[k];  h[0] = value + total
#pragma once

#include "weft/language/unfold_reductions.hpp"
#include "weft/support/stack.hpp"

#include <algorithm>
#include <cstdint>

namespace weft::detail {

class ExpressionUnfolder {
public:
  ExpressionUnfolder(ReductionUnfolder& reductions, OpenBlocks& blocks) : reductions_(reductions), blocks_(blocks) {}

  Value operator()(Value value) {
    deepest_ = std::max(deepest_, value->depth);
    if (value.has(Feature::invoke) || value.has(Feature::reduce))
      with_stack_for(value->depth, [&] { value = reductions_(without_effects(value)); });
    if (is_long(value)) value = without_long_chains(value);
    return in_scope(value);
  }

  /// Runs `ready`, which needs no more unfolding. Returns a name for the result, unless that is void.
  Value evaluated(const Value& ready) {
    reductions_.leave_gap();
    if (ready.type() != void_type) return blocks_.named(loaded_variable("value", ready.type()), ready);
    blocks_.append(Evaluate{ready});
    return {};
  }

  /// The depth of the deepest expression so far.
  std::uint32_t deepest() const { return deepest_; }

private:
  static bool is_long(const Value& node) { return node->depth >= 32; }

  static Value replaced(const Value& root, Filter enter, ValueMap<Value>& done) {
    return rewrite(root, enter, [](const Value& node) { return node; }, done);
  }

  /// The nodes that `is_wanted` picks and that no `select` can skip, each after those that it uses.
  static Values certain_in(const Value& root, Filter enter, Filter is_wanted) {
    ValueSet certain;
    const auto note = [&](const Value& node, const Value& guard) {
      if (is_true(guard)) certain.insert(node);
      return node;
    };
    with_stack_for(root->depth, [&] { GuardedRewriter(is_wanted, note)({root}, always()); });
    Values in_order;
    rewrite(root, enter,
            [&](const Value& node) { return certain.contains(node) ? in_order.emplace_back(node) : node; });
    return in_order;
  }

  /// Enters in `done` the parts of `root` that earlier statements have worked out. Returns those above them.
  Values reuse_results(const Value& root, Filter enter, ValueMap<Value>& done) const {
    Values others;
    walk(root, [&](const Value& node) {
      if (!enter(node)) return false;
      const Value result = blocks_.result_of(node);
      if (result) done.emplace(node, result);
      else others.push_back(node);
      return !result;
    });
    return others;
  }

  Value in_scope(const Value& value) const {
    for (const Value& used : variables_in(value))
      if (!is_known_at_call(used)) blocks_.require_visible(*used->subject);
    for (const Value& access : collect(value, Feature::read, Kind::read))
      if (subject<Stage>(access).source == Source::array) blocks_.require_visible(*access->subject);
    return value;
  }

  /// A call that may be skipped becomes a statement together with the `select` that decides.
  Value without_effects(const Value& root) {
    const auto enter = [](const Value& node) { return node.has(Feature::invoke) && !node.is(Kind::reduce); };
    const auto is_new = [&](const Value& node) { return enter(node) && !blocks_.result_of(node); };
    const auto may_act = [&](const Value& node) {
      const bool is_choice = node.is(Kind::select) || node.is(Kind::logical_and) || node.is(Kind::logical_or);
      return is_effect(node) || (is_choice && enter(node));
    };
    ValueMap<Value> done;
    reuse_results(root, enter, done);
    for (const Value& node : certain_in(root, is_new, may_act)) {
      const Value rest = replaced(node, enter, done);
      if (!has_effects(rest)) continue;
      const Value result = evaluated(in_scope(reductions_(rest)));
      done[node] = result ? result : literal(false);
      if (result) blocks_.remember(node, result);
    }
    return replaced(root, enter, done);
  }

  /// Where a C++ loop extends one expression and stores it each time, each statement would otherwise hold all of it.
  Value without_long_chains(const Value& root) {
    const auto enter = [](const Value& node) { return is_long(node); };
    const auto is_operation = [](const Value& node) {
      if (node.is(Kind::call) && (subject<Operation>(node).linkage != Linkage::intrinsic || is_effect_call(node)))
        return false;
      return is_long(node) && !node.is(Kind::read) && !node.is(Kind::bundle) && !node.has(Feature::invoke) &&
             !is_known_at_call(node);
    };
    ValueMap<Value> shortened, names;
    const Values originals = reuse_results(root, enter, shortened);
    const Value rest = replaced(root, enter, shortened);
    for (const Value& node : certain_in(rest, enter, is_operation))
      if (const Value part = replaced(node, enter, names); is_long(part))
        names[node] = blocks_.named(loaded_variable("value", node.type()), in_scope(part));
    for (const Value& node : originals)
      if (const auto* name = names.find(shortened.at(node)); name && name->second.is(Kind::variable))
        blocks_.remember(node, name->second);
    return replaced(rest, enter, names);
  }

  ReductionUnfolder& reductions_;
  OpenBlocks& blocks_;
  std::uint32_t deepest_ = 0;
};

} // namespace weft::detail
