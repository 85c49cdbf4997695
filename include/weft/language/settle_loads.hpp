// Decides where each element that a procedure subscripted is checked. It is loaded where it was written, but whether it
// is wanted shows only later: it may be assigned, or be on the untaken side of a `select`.
//
//   x = h[i];  g[0] = x                  ->   x = h(i);  g(0) = x
//   x = h[i];  g[0] = select(c, x, 0)    ->   x = h(i) if i is in range;  g(0) = select(c, (check i, x), 0)
//   x = h[i];  h[i] = 1                  ->   h(i) = 1
#pragma once

#include "weft/ir/guards.hpp"
#include "weft/ir/procedure.hpp"

#include <cstddef>

namespace weft::detail {

/// Until this has run, each such load is `let x = recalled(read, x)`, and its uses are that same marker.
class LoadSettler {
public:
  static void settle(Block& block) {
    LoadSettler settler;
    settler.find_uses(block);
    settler.rewrite_loads(block);
  }

private:
  static constexpr auto is_recalled = [](const Value& node) { return is_marker(node, Marker::recalled); };

  static Let* as_load(Statement& statement) {
    Let* let = statement.as<Let>();
    return let && is_recalled(let->value) && let->value[1] == let->variable ? let : nullptr;
  }

  void find_uses(Block& block) {
    ValueSet recent; // loaded since the last statement that could keep a use from being reached
    const auto note = [&](const Value& node, const Value& guard) {
      used_.insert(node[1]);
      if (is_true(guard) && recent.contains(node[1])) certain_.insert(node[1]);
      return node;
    };
    for (Statement& statement : block) {
      if (const Let* let = as_load(statement)) {
        recent.insert(let->variable);
        continue;
      }
      for_each_value(statement, [&](Value& value) { GuardedRewriter(is_recalled, note)({value}, always()); });
      const Evaluate* evaluate = statement.as<Evaluate>();
      const Let* let = statement.as<Let>();
      const bool goes_on = statement.as<Store>() || statement.as<Allocate>() ||
                           (let && !is_subroutine_call(let->value)) ||
                           (evaluate && is_marker(evaluate->value, Marker::assign));
      if (!goes_on) recent = {};
      for_each_block(statement, [&](Block& inner) { find_uses(inner); });
    }
  }

  /// Gives 0 for any element that is out of range, and checks nothing.
  static Value silenced(const Value& root) {
    const Value plain =
        rewrite(root, Feature::call, Kind::call, [](const Value& node) { return is_recalled(node) ? node[1] : node; });
    return rewrite(plain, Feature::read, Kind::read, [](const Value& access) {
      Value is_inside = always();
      Values indices = indices_of(access);
      for (std::size_t axis = 0; axis < indices.size(); ++axis) {
        is_inside = both(is_inside, within(indices[axis], subject<Stage>(access).shape[axis]));
        indices[axis] = unary(Kind::unchecked, indices[axis]);
      }
      return choose(is_inside, read(stage_of(access), access->payload, std::move(indices)), zero(access.type()));
    });
  }

  void rewrite_loads(Block& block) {
    expand(block, [&](Statement& statement, Block& output) {
      if (Let* let = as_load(statement)) {
        if (!used_.contains(let->variable)) return;
        let->value = certain_.contains(let->variable) ? Value(let->value[0]) : silenced(let->value[0]);
      }
      for_each_value(statement, [&](Value& value) {
        value = rewrite(value, Feature::call, Kind::call, [&](const Value& node) {
          return is_recalled(node) && certain_.contains(node[1]) ? node[1] : node;
        });
      });
      for_each_block(statement, [&](Block& inner) { rewrite_loads(inner); });
      output.push_back(std::move(statement));
    });
  }

  ValueSet used_;
  /// Those that are sure to be used, and so can be checked where they are loaded.
  ValueSet certain_;
};

} // namespace weft::detail
