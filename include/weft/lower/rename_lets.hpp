// Gives each Let a variable of its own. Passes copy statements freely, and emitters remember the value
// of an expression by its structure, so one variable must not take two values in one block.
#pragma once

#include "weft/ir/statement.hpp"

#include <algorithm>
#include <cstddef>

namespace weft::detail {

inline void rename_lets(Block& block, Values from = {}, Values to = {}) {
  for (Statement& statement : block) {
    if (!from.empty()) {
      const Substitution rename(from, to);
      for_each_value(statement, [&](Value& value) { value = rename(value); });
    }
    for_each_block(statement, [&](Block& inner) { rename_lets(inner, from, to); });
    if (auto* let = statement.as<Let>()) {
      const auto slot = static_cast<std::size_t>(detail::find(from.begin(), from.end(), let->variable) - from.begin());
      if (slot == from.size()) from.push_back(let->variable);
      to.resize(from.size());
      let->variable = to[slot] =
          variable(name_of(let->variable), let->variable.type(), subject<Symbol>(let->variable).role);
    }
  }
}

} // namespace weft::detail
