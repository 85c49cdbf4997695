// Turns the checks in device code into stores to the status buffer. The first thread to fail claims it,
// and each one that fails leaves the loops whose bounds it has loaded.
#pragma once

#include "weft/lower/gpu/launch_plan.hpp"
#include "weft/lower/gpu/nests.hpp"
#include "weft/lower/layout.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace weft::detail::gpu {

inline Block failure_report(const Check& check, LaunchPlan& plan) {
  constexpr Type word = type_of<std::uint32_t>;
  if (!plan.status) plan.status = share(Buffer("status", word, BufferRole::output));
  const auto site = detail::find(plan.failures.begin(), plan.failures.end(), check.failure) - plan.failures.begin();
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

class FailureReporter {
public:
  explicit FailureReporter(LaunchPlan& plan) : plan_(plan) {}

  void operator()(Block& body) {
    visit(body);
    // `drop_dead_code` removes the flag if no loop tests it.
    body.insert(body.begin(), Store{failed_, first_, literal(false)});
    body.insert(body.begin(), Allocate{{failed_}, index(1), Memory::stack});
  }

private:
  /// Returns whether a check in `block` may fail.
  bool visit(Block& block) {
    bool may_fail = false;
    expand(block, [&](Statement& statement, Block& output) {
      bool fails_inside = false;
      for_each_block(statement, [&](Block& inner) { fails_inside = visit(inner) || fails_inside; });
      // Bad data may have made the loop endless.
      if (Loop* loop = statement.as<Loop>(); loop && fails_inside && reads_memory(bundle({loop->begin, loop->end})) &&
                                             !has_statement(statement, is_collective))
        loop->body.push_back(Evaluate{native_effect(stop_name, void_type, {load(failed_, first_)})});
      const Check* check = statement.as<Check>();
      may_fail = may_fail || fails_inside || check;
      if (!check) return output.push_back(std::move(statement));
      Block report = failure_report(*check, plan_);
      report.push_back(Store{failed_, first_, literal(true)});
      append(output, only_if(is_zero(check->condition) ? always() : negation(check->condition), std::move(report)));
    });
    return may_fail;
  }

  LaunchPlan& plan_;
  Ref<Buffer> failed_ = temporary_buffer("failed", bool_type, BufferRole::temporary);
  Value first_ = literal(std::int32_t{0});
};

} // namespace weft::detail::gpu
