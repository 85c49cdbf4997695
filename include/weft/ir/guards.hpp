// Finds the conditions under which `select`, `&&` and `||` let a subexpression run.
//
//   select(c, f(x), y) && z      x runs under c, y under !c, and z under the select's result
//
// With a `Vec` for a condition, a side runs if any lane takes it.
#pragma once

#include "weft/ir/lanes.hpp"
#include "weft/ir/traverse.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

/// Rewrites the nodes that `is_sensitive` picks, telling `transform` the guard of each. A node that
/// runs on every path is rewritten once, with the weaker guard, so sharing survives. It recurses to
/// the depth of the expression.
class GuardedRewriter {
public:
  using Guarded = FunctionRef<Value(const Value& node, const Value& guard)>;

  GuardedRewriter(Filter is_sensitive, Guarded transform) : is_sensitive_(is_sensitive), transform_(transform) {}

  /// Rewrites expressions that all run when `guard` holds.
  Values operator()(const Values& roots, const Value& guard) {
    if (++contexts_ > limits::guards)
      fail("a stage's reads run under more than {} combinations of conditions. Split it into stages.",
           {limits::guards});
    contexts_open_.emplace_back();
    for (const Value& node : certain_nodes(roots)) {
      Value result = rebuild(node, guard);
      contexts_open_.back().emplace(node, std::move(result));
    }
    Values results = transformed(roots, [&](const Value& root) { return result_for(root); });
    contexts_open_.pop_back();
    return results;
  }

private:
  struct Summary {
    bool sensitive = false;
    /// Nodes below that hold something sensitive, and run whenever this one does.
    Values certain;
  };

  static bool is_lazy(const Value& node, std::size_t operand) {
    return operand > 0 && (node.is(Kind::select) || node.is(Kind::logical_and) || node.is(Kind::logical_or));
  }

  static bool is_shallower(const Value& a, const Value& b) { return a->depth < b->depth; }

  const Summary& summary(const Value& node) {
    if (const auto* known = summaries_.find(node)) return known->second;
    Summary result{is_sensitive_(node), {}};
    for (std::size_t i = 0; i < node->operands.size(); ++i) {
      if (!summary(node[i]).sensitive) continue;
      result.sensitive = true;
      if (!is_lazy(node, i)) result.certain.push_back(node[i]);
    }
    if (node.is(Kind::select) && summary(node[1]).sensitive && summary(node[2]).sensitive)
      append(result.certain, certain_in_both(node[1], node[2]));
    return summaries_.emplace(node, std::move(result)).first->second;
  }

  /// The outermost nodes that run whenever either of the two does. It descends both at once, deepest
  /// node first, so that it stops where they meet.
  Values certain_in_both(const Value& first, const Value& second) {
    std::array<ValueSet, 2> reached;
    reached[0].insert(first);
    reached[1].insert(second);
    std::array<Values, 2> heaps{Values{first}, Values{second}};
    Values shared;
    while (!heaps[0].empty() && !heaps[1].empty()) {
      const std::size_t side = is_shallower(heaps[0].front(), heaps[1].front()) ? 1 : 0;
      Values& heap = heaps[side];
      std::pop_heap(heap.begin(), heap.end(), is_shallower);
      const Value node = std::move(heap.back());
      heap.pop_back();
      if (reached[1 - side].contains(node)) {
        if (side == 0) shared.push_back(node); // ties go to this side, so it meets each shared node first
        continue;
      }
      for (const Value& part : summary(node).certain) {
        if (!reached[side].insert(part)) continue;
        heap.push_back(part);
        std::push_heap(heap.begin(), heap.end(), is_shallower);
      }
    }
    return shared;
  }

  /// What runs whenever `roots` do and is not rewritten yet. Shallow nodes come first, so each is
  /// ready before any branch asks for it.
  Values certain_nodes(const Values& roots) {
    Values found;
    ValueSet seen;
    for (Values pending(roots.rbegin(), roots.rend()); !pending.empty();) {
      const Value node = std::move(pending.back());
      pending.pop_back();
      if (!seen.insert(node) || result_for(node)) continue;
      found.push_back(node);
      pending.insert(pending.end(), summary(node).certain.rbegin(), summary(node).certain.rend());
    }
    sort_stably(found, [](const Value& a, const Value& b) { return a->depth < b->depth; });
    return found;
  }

  /// Null if `node` has yet to be rewritten.
  Value result_for(const Value& node) {
    if (!summary(node).sensitive) return node;
    for (auto done = contexts_open_.rbegin(); done != contexts_open_.rend(); ++done)
      if (const auto* known = done->find(node)) return known->second;
    return {};
  }

  Value rebuild(const Value& node, const Value& guard) {
    Values operands;
    for (std::size_t i = 0; i < node->operands.size(); ++i) {
      Value operand = result_for(node[i]);
      if (!operand) {
        const bool if_true = i == 1 && !node.is(Kind::logical_or);
        operand = (*this)({node[i]}, both(guard, in_some_lane(operands[0], if_true)))[0];
      }
      operands.push_back(std::move(operand));
    }
    const Value result = with_operands(node, std::move(operands));
    return is_sensitive_(node) ? transform_(result, guard) : result;
  }

  Filter is_sensitive_;
  Guarded transform_;
  ValueMap<Summary> summaries_;
  /// The results under each guard that is in force, weakest first.
  List<ValueMap<Value>> contexts_open_;
  std::size_t contexts_ = 0;
};

} // namespace weft::detail
