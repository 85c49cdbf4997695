// `rfactor`: turns one loop of a reduction into a dimension, whose iterations are then independent.
//
//   S = sum(A(k), k < n),  k split into (ko, ki) by 8,  keeping ki:
//   S.partial(ki) = sum(A(ko * 8 + ki), ko, where ko * 8 + ki < n),  S.total = sum(S.partial(ki), ki)
#pragma once

#include "weft/schedule/schedule.hpp"
#include "weft/support/entry.hpp"

#include <cstddef>
#include <utility>

namespace weft {
namespace detail {

/// `plan` is one of `tensor`.
WEFT_ENTRY std::pair<TensorHandle, TensorHandle> factor_reduction(const TensorHandle& tensor, const Plan& plan,
                                                                  LoopId kept, const Location& where);

} // namespace detail

/// `auto [partial, total] = rfactor(s, loop);` where `partial` has `loop` as a new last dimension and reduces over
/// the other reduction loops of `s`, and `total` reduces over that dimension. It takes effect when a schedule of
/// either reaches `build`. The reducer must not mind the order in which it then meets the elements.
template <class T, std::size_t Rank, class... Loops, auto Label>
[[nodiscard]] std::pair<Tensor<T, Rank + 1>, Tensor<T, Rank>>
rfactor(const Schedule<Tensor<T, Rank>, Loops...>& reduction, Axis<Label> loop,
        detail::Location where = detail::Location::current()) {
  detail::report<detail::LoopList<Loops...>::template rfactor_fault<Axis<Label>>>();
  const detail::Plan& plan = detail::plan_of(reduction);
  auto [partial, total] = detail::factor_reduction(detail::handle_of(detail::ScheduleAccess::tensor(reduction)), plan,
                                                   detail::loop_named(plan, loop.name()), where);
  return {detail::as_tensor<T, Rank + 1>(std::move(partial)), detail::as_tensor<T, Rank>(std::move(total))};
}

} // namespace weft

#ifndef WEFT_COMPILE_ONCE
#include "weft/schedule/factor_reduction.hpp"
#endif
