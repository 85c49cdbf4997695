// Traversals of expressions. They visit a shared node once, and do not recurse.
#pragma once

#include "weft/ir/value.hpp"
#include "weft/support/function_ref.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail {

using Filter = FunctionRef<bool(const Value&)>;
using Transform = FunctionRef<Value(const Value&)>;

/// Visits parents before their operands, from left to right, and goes on below where `visit` says so.
inline void walk(const Value& root, Filter visit) {
  ValueSet seen;
  for (List<const Value*> pending{&root}; !pending.empty();) {
    const Value& next = *pending.back();
    pending.pop_back();
    if (!seen.insert(next) || !visit(next)) continue;
    for (std::size_t i = next->operands.size(); i-- > 0;) pending.push_back(&next[i]);
  }
}

/// Rebuilds `root` from the leaves up. `transform` receives each node that `enter` accepts, with its
/// operands already rewritten; any other node stays, with all that is below it. Results are kept in
/// `done`, so that several expressions can be rewritten without losing what they share.
inline Value rewrite(const Value& root, Filter enter, Transform transform, ValueMap<Value>& done) {
  struct Frame {
    const Value* value;
    Values operands;
  };
  List<Frame> stack(1, Frame{nullptr, {}});
  const auto start = [&](const Value& value) {
    if (!enter(value)) stack.back().operands.push_back(value);
    else if (const auto* known = done.find(value)) stack.back().operands.push_back(known->second);
    else stack.push_back({&value, {}});
  };
  for (start(root); stack.size() > 1;) {
    const Value& value = *stack.back().value;
    if (const std::size_t ready = stack.back().operands.size(); ready < value->operands.size()) {
      start(value[ready]);
      continue;
    }
    Value result = transform(with_operands(value, std::move(stack.back().operands)));
    done.emplace(value, result);
    stack.pop_back();
    stack.back().operands.push_back(std::move(result));
  }
  return stack.back().operands.back();
}

inline Value rewrite(const Value& root, Filter enter, Transform transform) {
  ValueMap<Value> done;
  return rewrite(root, enter, transform, done);
}

/// Rewrites the nodes of one kind, which is one that `feature` announces.
inline Value rewrite(const Value& root, Feature feature, Kind kind, Transform transform) {
  if (!root.has(feature)) return root;
  return rewrite(
      root, [&](const Value& value) { return value.has(feature); },
      [&](const Value& value) { return value.is(kind) ? transform(value) : value; });
}

/// The distinct nodes of one kind, which is one that `feature` announces.
inline Values collect(const Value& root, Feature feature, Kind kind) {
  Values found;
  if (!root.has(feature)) return found;
  walk(root, [&](const Value& value) {
    if (value.is(kind)) found.push_back(value);
    return value.has(feature);
  });
  return found;
}

/// Replaces variables, all at once.
class Substitution {
public:
  Substitution() = default;
  Substitution(const Value& variable, const Value& value) { bind(variable, value); }
  Substitution(const Values& variables, const Values& values) {
    for (std::size_t i = 0; i < variables.size(); ++i) bind(variables[i], values[i]);
  }

  /// No expression that was substituted before may contain `variable`.
  void bind(const Value& variable, const Value& value) {
    lowest_ = std::min(lowest_, variable->level);
    done_[variable] = value;
  }

  Value operator()(const Value& root) const {
    if (root->level < lowest_) return root;
    return rewrite(
        root, [&](const Value& value) { return value->level >= lowest_; }, [](const Value& value) { return value; },
        done_);
  }

private:
  std::uint64_t lowest_ = UINT64_MAX;
  mutable ValueMap<Value> done_;
};

inline Value substitute(const Value& root, const Value& variable, const Value& value) {
  return Substitution(variable, value)(root);
}

inline bool depends_on(const Value& root, const Value& variable) {
  if (root->level <= variable->level) return root->level == variable->level;
  bool found = false;
  walk(root, [&](const Value& value) {
    found = found || value->level == variable->level;
    return !found && value->level > variable->level;
  });
  return found;
}

inline bool depends_on_any(const Value& root, const Values& variables) {
  return any_of(variables, [&](const Value& variable) { return depends_on(root, variable); });
}

/// The distinct variables in `root`, from left to right.
inline Values variables_in(const Value& root) {
  Values found;
  walk(root, [&](const Value& value) {
    if (value.is(Kind::variable)) found.push_back(value);
    return value->level != 0;
  });
  return found;
}

inline Values transformed(Values values, Transform transform) {
  for (Value& value : values) value = transform(value);
  return values;
}

} // namespace weft::detail
