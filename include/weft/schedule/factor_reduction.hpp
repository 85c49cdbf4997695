// The plain function behind `rfactor`.
#pragma once

#include "weft/schedule/reduction_factoring.hpp"
#include "weft/support/entry.hpp"

#include <utility>

namespace weft::detail {

// NOLINTNEXTLINE(misc-definitions-in-headers): where this is not inline, only src/runtime.cpp includes it
WEFT_ENTRY std::pair<TensorHandle, TensorHandle> factor_reduction(const TensorHandle& tensor, const Plan& plan,
                                                                  LoopId kept, const Location& where) {
  const ReductionFactoring factoring(plan, plan.stage->definition, kept, where);
  const Ref<Stage> partial = factoring.partial();
  return take_over(tensor, partial, factoring.total(partial));
}

} // namespace weft::detail
