// Simplifies every expression with what its enclosing loops and conditions imply, and removes the
// loops, branches and checks that this decides.
#pragma once

#include "weft/analysis/simplify.hpp"

#include <utility>

namespace weft::detail {

inline void simplify_loops(Block& block, Facts& facts);

inline void append_branch(If branch, Block& output) {
  if (branch.then_block.empty() && branch.else_block.empty()) return;
  If* previous = output.empty() ? nullptr : output.back().as<If>();
  if (!previous || previous->condition != branch.condition || branch.condition.has(Feature::load))
    return output.push_back(std::move(branch));
  append(previous->then_block, std::move(branch.then_block));
  append(previous->else_block, std::move(branch.else_block));
}

/// A vectorized loop stays a loop unless its extent is exactly 1, so that its accesses keep their shape.
inline bool runs_at_most_once(const Loop& loop, Facts& facts) {
  if (loop.chunk_end || loop.style.is_for_gpu() || loop.begin.has(Feature::load) || facts.may_wrap(loop.begin + 1) ||
      breaks(loop.body))
    return false;
  return facts.proves(loop.style.kind == LoopKind::vectorized ? eq(loop.end, loop.begin + 1)
                                                              : le(loop.end, loop.begin + 1));
}

inline void simplify_statement(Statement& statement, Block& output, Simplifier& simplifier, Facts& facts) {
  for_each_value(statement, [&](Value& value) { value = simplifier(value); });
  const auto splice = [&](Block& inner) {
    for (Statement& next : inner) simplify_statement(next, output, simplifier, facts);
  };
  Loop* loop = statement.as<Loop>();
  If* branch = statement.as<If>();
  if (const Check* check = statement.as<Check>(); check && is_true(check->condition)) return;
  if (branch && branch->condition.is(Kind::constant))
    return splice(is_true(branch->condition) ? branch->then_block : branch->else_block);
  if (loop && facts.proves(le(loop->end, loop->begin))) return;
  if (loop && runs_at_most_once(*loop, facts)) {
    transform_values(loop->body, Substitution(loop->variable, loop->begin));
    Statement once = If{lt(loop->begin, loop->end), std::move(loop->body), {}};
    return simplify_statement(once, output, simplifier, facts);
  }
  for_each_block(statement, facts, [&](Block& inner) { simplify_loops(inner, facts); });
  if (branch) append_branch(std::move(*branch), output);
  else if (!loop || !loop->body.empty()) output.push_back(std::move(statement));
}

inline void simplify_loops(Block& block, Facts& facts) {
  Simplifier simplifier(facts);
  expand(block, [&](Statement& statement, Block& output) { simplify_statement(statement, output, simplifier, facts); });
}

} // namespace weft::detail
