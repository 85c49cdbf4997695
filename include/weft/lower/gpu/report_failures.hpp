// Turns the checks in device code into stores to the status buffer. The first thread to fail claims it.
#pragma once

#include "weft/lower/gpu/launch_plan.hpp"
#include "weft/lower/gpu/nests.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace weft::detail::gpu {

inline Block failure_report(const Check& check, LaunchPlan& plan) {
  constexpr Type word = type_of<std::uint32_t>;
  if (!plan.status) plan.status = share(Buffer("status", word, BufferRole::output));
  const auto site = std::find(plan.failures.begin(), plan.failures.end(), check.failure) - plan.failures.begin();
  if (!contains(plan.failures, check.failure)) plan.failures.push_back(check.failure);

  const auto at = [](std::size_t position) { return literal(static_cast<std::int32_t>(position)); };
  Block details = block_of(Store{plan.status, at(StatusLayout::failure), integer(word, site)});
  for (const auto& [position, number] :
       {std::pair(StatusLayout::first, check.first), {StatusLayout::second, check.second}}) {
    details.push_back(Store{plan.status, at(position), convert(word, number)});
    details.push_back(
        Store{plan.status, at(position + 1), convert(word, binary(Kind::shift_right, number, index(word.bits)))});
  }
  const Value claimed = variable("claimed", word);
  Block report =
      block_of(Let{claimed, native_effect("atomic_exchange", word,
                                          {address(plan.status, at(StatusLayout::claimed)), integer(word, 1)})});
  report.push_back(If{eq(claimed, 0), std::move(details), {}});
  return report;
}

inline void report_failures(Block& block, LaunchPlan& plan) {
  expand(block, [&](Statement& statement, Block& output) {
    for_each_block(statement, [&](Block& inner) { report_failures(inner, plan); });
    const Check* check = statement.as<Check>();
    if (!check) return output.push_back(std::move(statement));
    append(output,
           only_if(is_zero(check->condition) ? always() : negation(check->condition), failure_report(*check, plan)));
  });
}

} // namespace weft::detail::gpu
