// Reductions, both as part of a stage and packed into an expression node.
#pragma once

#include "weft/ir/make.hpp"
#include "weft/ir/traverse.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

/// A variable and the half-open range that it runs over, which is empty unless `begin < end`.
struct Span {
  Value variable;
  Value begin;
  Value end;
};

/// Whether the automatic schedule may change the order in which a reducer meets its elements.
enum class Order : std::uint8_t {
  fixed,    ///< a user's reducer, of which nothing is known
  rounding, ///< a change affects only rounding
  free,
};

/// Folds tuples. `combined` is written in terms of the variables `left` (so far) and `right` (next).
struct Reducer {
  Values identity;
  Values left;
  Values right;
  Values combined;
  Order order = Order::fixed;

  Values combine(const Values& so_far, const Values& next) const {
    Substitution operands(left, so_far);
    for (std::size_t i = 0; i < right.size(); ++i) operands.bind(right[i], next[i]);
    return transformed(combined, operands);
  }
};

struct ReductionPasses;

/// The parts of the compiler that only reductions need. They are reached through a reduction, so a user's file that
/// makes none does not compile them.
extern const ReductionPasses reduction_passes;

struct Reduction {
  /// Outermost first. The bounds of an axis may use those before it.
  List<Span> axes;
  Reducer reducer;
  /// Only the points where this holds take part.
  Value where = always();
  /// Unless void, the type that the total is rounded to, once: a sum of 16-bit floats folds floats.
  Type rounding = void_type;
  const ReductionPasses* passes = &reduction_passes;

  Type result_for(const Value& folded) const { return rounding == void_type ? folded.type() : rounding; }
};

/// The subject of a `reduce` node: the variables that it binds. Its expressions are the node's
/// operands, so that any traversal reaches them.
struct Binder : Entity {
  using Entity::Entity;
  Values axes;
  Values left;
  Values right;
  Order order = Order::fixed;
  Type rounding;
  const ReductionPasses* passes = &reduction_passes;
};

/// One `reduce` node for each member of the tuple `values`. The axes are renamed, so that a user's
/// axis can serve many reductions, even one inside another.
inline Values pack_reduction(std::string name, const Reduction& reduction, const Values& values) {
  Binder binder(std::move(name));
  Values operands = values;
  append(operands, reduction.reducer.identity);
  append(operands, reduction.reducer.combined);
  Substitution rename;
  for (const Span& axis : reduction.axes) {
    append(operands, {axis.begin, axis.end});
    binder.axes.push_back(variable(name_of(axis.variable)));
    rename.bind(axis.variable, binder.axes.back());
  }
  operands = transformed(std::move(operands), rename);
  binder.left = reduction.reducer.left;
  binder.right = reduction.reducer.right;
  binder.order = reduction.reducer.order;
  binder.rounding = reduction.rounding;
  const Ref<Binder> shared = share(std::move(binder));
  Values members;
  for (std::size_t slot = 0; slot < values.size(); ++slot)
    members.push_back(make(Kind::reduce, reduction.result_for(values[slot]), operands, shared, slot));
  return members;
}

/// The reduction in a `reduce` node, and the tuple that it reduces.
inline std::pair<Reduction, Values> unpack_reduction(const Value& node) {
  const auto& binder = subject<Binder>(node);
  const auto count = static_cast<std::ptrdiff_t>(binder.left.size());
  const auto tuple = [&](std::ptrdiff_t which) {
    return Values(node->operands.begin() + which * count, node->operands.begin() + (which + 1) * count);
  };
  Reduction reduction{.axes = {}, .reducer = {tuple(1), binder.left, binder.right, tuple(2), binder.order}};
  reduction.rounding = binder.rounding;
  std::size_t next = 3 * binder.left.size();
  for (const Value& axis : binder.axes) {
    reduction.axes.push_back({axis, node[next], node[next + 1]});
    next += 2;
  }
  return {std::move(reduction), tuple(0)};
}

/// The first member of the tuple that `node` belongs to, which stands for them all.
inline Value whole_reduction(const Value& node) {
  return node->payload == 0 ? node : make(Kind::reduce, node[0].type(), node->operands, node->subject);
}

/// Whether `values` are all members of the same reduction.
inline bool is_one_reduction(const Values& values) {
  return all_of(values, [&](const Value& value) {
    return value.is(Kind::reduce) && whole_reduction(value) == whole_reduction(values[0]);
  });
}

/// The variables in `root` that no reduction in it binds.
inline Values free_variables(const Value& root) {
  Values variables = variables_in(root);
  for (const Value& node : collect(root, Feature::reduce, Kind::reduce)) {
    const auto& binder = subject<Binder>(node);
    erase_if(variables, [&](const Value& candidate) {
      return contains(binder.axes, candidate) || contains(binder.left, candidate) || contains(binder.right, candidate);
    });
  }
  return variables;
}

/// Variables stand in for the outermost reductions of some expressions, which hides their insides from a traversal.
class HiddenReductions {
public:
  explicit HiddenReductions(const Values& values) {
    ValueMap<Value> hidden;
    for (const Value& value : values)
      walk(value, [&](const Value& node) {
        if (node.is(Kind::reduce) && !hidden.contains(node))
          nodes_.emplace(hidden[node] = variable("reduction", node.type()), node);
        return node.has(Feature::reduce) && !node.is(Kind::reduce);
      });
    outlines = transformed(values, [&](const Value& value) {
      return rewrite(
          value, [](const Value& node) { return node.has(Feature::reduce); }, [](const Value& node) { return node; },
          hidden);
    });
  }

  bool is_stand_in(const Value& node) const { return nodes_.contains(node); }
  const Value& operator[](const Value& stand_in) const { return nodes_.at(stand_in); }

  Values outlines;

private:
  ValueMap<Value> nodes_;
};

} // namespace weft::detail
