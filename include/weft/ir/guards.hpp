// Finds the conditions under which `select`, `&&` and `||` let a subexpression run.
//
//   select(c, f(x), y) && z      x runs under c, y under !c, and z under the select's result
#pragma once

#include "weft/ir/make.hpp"
#include "weft/ir/traverse.hpp"

#include <cstddef>
#include <deque>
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
      fail("a stage's reads run under more than {} combinations of conditions. Split it into stages.", {limits::guards});
    stack_.push_back({guard, {}});
    for (const Value& root : roots)
      for (const Value& node : Values(summary(root).certain)) visit(node);
    Values results = transformed(roots, [&](const Value& root) { return visit(root); });
    stack_.pop_back();
    return results;
  }

private:
  struct Summary {
    bool sensitive = false;
    /// The outermost nodes that hold something sensitive and run on every path.
    Values certain;
  };

  struct Context {
    Value guard;
    ValueMap<Value> done;
  };

  static bool is_lazy(const Value& node, std::size_t operand) {
    return operand > 0 && (node.is(Kind::select) || node.is(Kind::logical_and) || node.is(Kind::logical_or));
  }

  const Summary& summary(const Value& node) {
    if (const auto known = summaries_.find(node); known != summaries_.end()) return known->second;
    Summary result{is_sensitive_(node), {}};
    bool branches = false;
    for (std::size_t i = 0; i < node->operands.size(); ++i) {
      const bool sensitive = summary(node[i]).sensitive;
      result.sensitive = result.sensitive || sensitive;
      branches = branches || (sensitive && is_lazy(node, i));
    }
    if (branches) result.certain = certain_in_branches(node);
    else if (result.sensitive) result.certain = certain_in_operands(node);
    return summaries_.emplace(node, std::move(result)).first->second;
  }

  /// Straight-line code is certain as a whole; otherwise just its certain parts are listed, so that
  /// they are all rewritten before any branch asks for them.
  Values certain_in_operands(const Value& node) {
    Values parts;
    bool whole = true;
    for (const Value& operand : node->operands) {
      const Summary& inner = summary(operand);
      whole = whole && (!inner.sensitive || (inner.certain.size() == 1 && inner.certain[0] == operand));
      for (const Value& part : inner.certain)
        if (!contains(parts, part)) parts.push_back(part);
    }
    return whole || is_sensitive_(node) ? Values{node} : parts;
  }

  Values certain_in_branches(const Value& node) {
    Values parts = summary(node[0]).certain;
    if (!node.is(Kind::select)) return parts;
    ValueSet in_first;
    walk_certain(node[1], [&](const Value& part) { return in_first.insert(part).second; });
    walk_certain(node[2], [&](const Value& part) {
      if (in_first.contains(part) && !contains(parts, part)) parts.push_back(part);
      return !in_first.contains(part);
    });
    return parts;
  }

  void walk_certain(const Value& root, Filter visit_part) {
    for (const Value& part : summary(root).certain)
      walk(part, [&](const Value& node) {
        const Summary& inner = summary(node);
        return inner.certain.size() == 1 && inner.certain[0] == node && visit_part(node);
      });
  }

  Value visit(const Value& node) {
    if (!summary(node).sensitive) return node;
    for (const Context& context : stack_)
      if (const auto known = context.done.find(node); known != context.done.end()) return known->second;
    const Value guard = stack_.back().guard;
    Values operands;
    for (std::size_t i = 0; i < node->operands.size(); ++i) {
      if (!is_lazy(node, i) || !summary(node[i]).sensitive) {
        operands.push_back(visit(node[i]));
        continue;
      }
      const bool if_true = i == 1 && !node.is(Kind::logical_or);
      operands.push_back((*this)({node[i]}, both(guard, if_true ? operands[0] : negation(operands[0])))[0]);
    }
    Value result = with_operands(node, std::move(operands));
    if (is_sensitive_(node)) result = transform_(result, guard);
    return stack_.back().done[node] = result;
  }

  Filter is_sensitive_;
  Guarded transform_;
  ValueMap<Summary> summaries_;
  std::deque<Context> stack_;
  std::size_t contexts_ = 0;
};

} // namespace weft::detail
