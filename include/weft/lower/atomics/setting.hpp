// The way from the drivers of lowering to the pass for atomics, and what that pass is told.
#pragma once

#include "weft/analysis/facts.hpp"
#include "weft/intrinsics/atomic_operations.hpp"
#include "weft/lower/lowered.hpp"

namespace weft::detail {

struct AtomicSetting {
  const Program& program;
  const Machine& machine;
  const List<Rule>& target_rules;
  const List<BoundTensor>& tensors;
  Facts& facts;
};

/// The operation of some atomic in `body`, or null.
inline const AtomicOperation* find_atomic(Block& body) {
  const AtomicOperation* found = nullptr;
  for_each_statement(body, [&](Statement& statement) {
    if (const Value* atomic = atomic_in(statement)) found = &subject<AtomicOperation>(*atomic);
  });
  return found;
}

} // namespace weft::detail
