// Puts what relies on a check of a stage under its condition. Mapping the stage to threads may then take the
// statements apart, or leave the check to one thread, and still no thread makes the access.
//
//   check c;  B[i] = A[I[i]]   ->   if c: B[i] = A[I[i]]   else: check c
#pragma once

#include "weft/lower/gpu/nests.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail::gpu {

/// Whether `check` loads with an index that one of the `earlier` ones tests.
inline bool relies_on(const Check& check, const Block& earlier) {
  bool relies = false;
  for (const Value& access : collect(check.condition, Feature::load, Kind::load))
    walk(bundle(access->operands), [&](const Value& node) {
      relies = relies || any_of(earlier, [&](const Statement& other) { return other.as<Check>()->first == node; });
      return !relies;
    });
  return relies;
}

/// It must directly follow `extract_checks`, while each index is still spelt as in its check.
inline void confine_checks(Block& block) {
  Block output;
  for (std::size_t i = 0; i < block.size();) {
    List<Block> rounds;
    for (; i < block.size() && block[i].as<Check>(); ++i) {
      if (rounds.empty() || relies_on(*block[i].as<Check>(), rounds.back())) rounds.emplace_back();
      rounds.back().push_back(std::move(block[i]));
    }
    if (rounds.empty()) {
      if (!is_loop(block[i], LoopKind::procedure))
        for_each_block(block[i], [](Block& inner) { confine_checks(inner); });
      // Lanes that are checked one by one gain nothing from being together, and each would get a copy of the report.
      if (is_loop(block[i], LoopKind::vectorized) && has_statement(block[i], is_check)) block[i].as<Loop>()->style = {};
      output.push_back(std::move(block[i++]));
      continue;
    }
    Block guarded;
    for (; i < block.size(); ++i) guarded.push_back(std::move(block[i]));
    confine_checks(guarded);
    for (; !rounds.empty(); rounds.pop_back()) {
      Value hold = always();
      for (const Statement& check : rounds.back()) hold = both(hold, check.as<Check>()->condition);
      if (rounds.back().size() == 1) rounds.back().front().as<Check>()->condition = literal(false);
      guarded = block_of(If{hold, std::move(guarded), std::move(rounds.back())});
    }
    append(output, std::move(guarded));
  }
  block = std::move(output);
}

} // namespace weft::detail::gpu
