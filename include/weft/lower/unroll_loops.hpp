// Replaces each unrolled loop with copies of its body.
//
//   unrolled i in [0, min(n, 2)): f(i)   ->   if 0 < n: f(0);  if 1 < n: f(1)
#pragma once

#include "weft/ir/statement.hpp"

#include <cstdint>
#include <utility>

namespace weft::detail {

inline void unroll_loops(Block& block) {
  expand(block, [](Statement& statement, Block& output) {
    for_each_block(statement, [](Block& inner) { unroll_loops(inner); });
    Loop* loop = statement.as<Loop>();
    if (!loop || loop->style.kind != LoopKind::unrolled) return output.push_back(std::move(statement));
    std::int64_t statements = 0;
    for_each_statement(loop->body, [&](Statement& inner) { statements += inner.as<If>() ? 0 : loop->width; });
    if (statements > limits::unrolled)
      fail("unrolling loop '{}' would make more than {} statements. Unroll fewer or shorter loops.",
           {name_of(loop->variable), limits::unrolled});
    // The copies run one after another, so one allocation serves them all.
    erase_if(loop->body, [&](const Statement& inner) {
      const auto* allocate = inner.as<Allocate>();
      if (!allocate || !allocate->bytes.is(Kind::constant)) return false;
      output.push_back(*allocate);
      return true;
    });
    for (std::int64_t i = 0; i < loop->width; ++i) {
      Block copy = loop->body;
      transform_values(copy, Substitution(loop->variable, index(i)));
      output.push_back(If{lt(index(i), loop->end), std::move(copy), {}});
    }
  });
}

} // namespace weft::detail
