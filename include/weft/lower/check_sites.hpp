// Checks that a stage can be computed and stored where its schedule says, and words the refusals.
#pragma once

#include "weft/lower/pipeline.hpp"
#include "weft/schedule/directives.hpp"

#include <algorithm>
#include <cstddef>
#include <string>

namespace weft::detail {

/// The position of a site's loop in the nest of its stage.
inline std::size_t position_of(const Site& site, const Step& guest, const Pipeline& pipeline) {
  const std::string& host = site.stage->name;
  if (!pipeline.has(site.stage) || pipeline.position(site.stage) <= pipeline.position(guest.stage))
    fail(
        site.where,
        "cannot place '{}' in a loop of '{}', which does not read it in this kernel.\nName a stage that does, or compute it at root.",
        {guest.stage->name, host});
  const Step& step = pipeline[site.stage];
  if (step.is_inlined())
    fail(
        site.where,
        "cannot place '{}' in a loop of '{}', which is inlined and has no loops.\nName the stage that '{}' is inlined into.",
        {guest.stage->name, host, host});
  const List<LoopId>& order = step.plan->order;
  if (const auto id = find_loop(*step.plan, site.loop))
    return static_cast<std::size_t>(detail::find(order.begin(), order.end(), *id) - order.begin());
  List<std::string> names;
  for (const LoopId id : order) names.push_back(in_quotes(step.plan->loops[id].name));
  fail(site.where,
       "cannot place '{}' at loop '{}' of '{}': the schedule that build received has the loops {}.\nName one of them.",
       {guest.stage->name, site.loop, host, join(names)});
}

/// How many loops of `host` enclose all of `step`.
inline std::size_t depth_inside(const Step& step, const Ref<Stage>& host, const Pipeline& pipeline) {
  if (!step.plan) return 0; // a procedure
  if (step.stage == host) return step.plan->order.size();
  for (const Step* guest = &step; guest->plan->placement == Placement::at_site;
       guest = &pipeline[guest->plan->compute_site->stage])
    if (guest->plan->compute_site->stage == host) return position_of(*guest->plan->compute_site, *guest, pipeline) + 1;
  return 0;
}

inline void check_compute_site(const Step& step, const List<const Step*>& readers, const Pipeline& pipeline) {
  const Site& site = *step.plan->compute_site;
  const std::size_t position = position_of(site, step, pipeline);
  const Step* outermost = nullptr;
  std::size_t shared = position + 1;
  for (const Step* reader : readers) {
    const std::size_t depth = depth_inside(*reader, site.stage, pipeline);
    if (depth < shared) outermost = reader;
    shared = std::min(shared, depth);
  }
  if (!outermost) return;
  const Plan& host = *pipeline[site.stage].plan;
  std::string advice = "Compute it at root";
  for (std::size_t i = 0; i < shared; ++i) advice += ", or at loop " + in_quotes(host.loops[host.order[i]].name);
  fail(site.where, "cannot compute '{}' at loop '{}' of '{}': '{}' {}reads it, outside that loop.\n{}{}.",
       {step.stage->name, site.loop, site.stage->name, outermost->stage->name, readers.size() > 1 ? "also " : "",
        advice, step.definition.reduction ? "" : ", or inline it"});
}

} // namespace weft::detail
