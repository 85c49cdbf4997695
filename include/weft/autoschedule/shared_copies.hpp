// The tiles that the automatic schedule keeps in shared memory, and the test of whether a launch can have them.
#pragma once

#include "weft/autoschedule/bind_loops.hpp"
#include "weft/autoschedule/derive_stages.hpp"
#include "weft/lower/place_stages.hpp"

#include <cstdint>

namespace weft::detail::gpu {

/// A copy in shared memory that is yet to be added to the pipeline.
struct SharedCopy {
  Ref<Stage> tensor;
  Ref<Stage> reader;
  Site site;
  std::int64_t lanes = 1;
  std::int64_t padding = 0;
  bool is_doubled = false;

  void add_to(Pipeline& pipeline) const {
    Step& copy = pipeline[add_read_cache(pipeline, tensor, Scope::shared, {reader})];
    copy.plan = cooperative_at(copy, site, lanes, padding);
    copy.plan->double_buffered = is_doubled;
  }
};

/// Whether the tiles of a launch have constant sizes that fit the device. That rests on what lowering can prove of
/// their bounds, so this places the launch on trial. `stages` have their plans, and the first is the one at root.
inline bool tiles_fit(Pipeline trial, const Stages& stages, const List<SharedCopy>& copies, const Machine& machine) {
  trial.advisor = nullptr;
  for (Step& step : trial.steps) {
    step.is_output = step.stage == stages.front();
    if (contains(stages, step.stage)) continue;
    step.plan = Plan{};
    step.plan->placement = Placement::inlined; // which leaves it out, and its reads as they are
  }
  for (const SharedCopy& copy : copies) copy.add_to(trial);
  Block launch;
  try {
    launch = place_stages(trial, {}, machine);
  } catch (const Error&) {
    return false;
  }
  Wide bytes = 0;
  for_each_statement(launch, [&](Statement& statement) {
    const Allocate* allocate = statement.as<Allocate>();
    if (!allocate || allocate->tenants.front()->scope != Scope::shared) return;
    const Wide alignment = allocate->tenants.front()->alignment;
    bytes += ceil_quotient(as_integer(allocate->bytes).value_or(limits::size), alignment) * alignment;
  });
  return bytes <= machine.shared_bytes;
}

} // namespace weft::detail::gpu
