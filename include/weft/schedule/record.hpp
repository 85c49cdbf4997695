// Records a user's directives in a plan, by loop name. The schedule's type has checked the names; this checks values.
#pragma once

#include "weft/language/tensor.hpp"
#include "weft/schedule/axis.hpp"
#include "weft/schedule/directives.hpp"
#include "weft/support/optional.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace weft::detail {

/// Gives the caller's line to the error for an empty tensor.
template <class T, std::size_t Rank> TensorHandle located_handle(const Tensor<T, Rank>& tensor, const Location& where) {
  return at_location(where, [&] { return handle_of(tensor); });
}

inline Plan record_loops(const TensorHandle& tensor, List<std::string> names, const Location& where) {
  Plan plan = plan_for(tensor.stage, std::move(names), where);
  for (const Ref<Counted>& carried : tensor.carried) plan.redirections.emplace_back(carried.get());
  return plan;
}

inline LoopId loop_named(const Plan& plan, const std::string& name) {
  const std::optional<LoopId> loop = find_loop(plan, name);
  expect(loop.has_value(), "a schedule's type and its plan to list the same loops");
  return *loop;
}

/// A loop that a split or a fuse is about to consume.
inline LoopId consumable_loop(const Plan& plan, const std::string& name, const Location& where) {
  const LoopId loop = loop_named(plan, name);
  for (const Prefetch& prefetch : plan.prefetches)
    if (prefetch.loop == loop)
      fail(where, "cannot split or fuse loop '{}' of '{}': it {} '{}'. Do that at one of the resulting loops.",
           {name, plan.stage->name, prefetch.packer ? "packs" : "prefetches", prefetch.tensor->name});
  return loop;
}

inline Plan record_split(Plan plan, const std::string& whole, std::string outer, std::string inner, Factor factor,
                         const Location& where) {
  if (factor.amount <= 0) {
    const bool in_parts = factor.derivation == Derivation::split_in_parts;
    fail(where,
         in_parts ? "cannot split loop '{}' of '{}' into {} parts. Use 1 part or more."
                  : "cannot split loop '{}' of '{}' by a factor of {}. Use a factor of 1 or more.",
         {whole, plan.stage->name, factor.amount});
  }
  const LoopId loop = consumable_loop(plan, whole, where);
  split(plan, loop, std::move(outer), std::move(inner), factor.derivation, factor.amount);
  return plan;
}

inline Plan record_fuse(Plan plan, const std::string& outer, const std::string& inner, std::string fused,
                        const Location& where) {
  fuse(plan, consumable_loop(plan, outer, where), consumable_loop(plan, inner, where), std::move(fused));
  return plan;
}

inline Plan record_reorder(Plan plan, const List<std::string>& names) {
  List<LoopId> loops;
  for (const std::string& name : names) loops.push_back(loop_named(plan, name));
  reorder(plan, loops);
  return plan;
}

inline Plan record_style(Plan plan, const std::string& loop, LoopStyle style) {
  plan.loops[loop_named(plan, loop)].style = std::move(style);
  return plan;
}

inline Plan record_cooperation(Plan plan, std::int64_t lanes, const Location& where) {
  if (lanes < 1 || lanes > limits::lanes)
    fail(where, "the threads cannot load '{}' with {} lanes each. Use 1 to {}.",
         {plan.stage->name, lanes, limits::lanes});
  for (const LoopId id : plan.order)
    if (plan.loops[id].role == LoopRole::spatial) plan.loops[id].style.kind = LoopKind::gpu_cooperative;
  plan.cooperative_lanes = lanes;
  return plan;
}

inline Plan record_padding(Plan plan, std::int64_t elements, const Location& where) {
  if (elements < 0 || elements > limits::padding)
    fail(where, "cannot pad the rows of '{}' with {} elements. Use 0 to {}.",
         {plan.stage->name, elements, limits::padding});
  plan.padding = elements;
  return plan;
}

inline Plan record_double_buffer(Plan plan) {
  plan.double_buffered = true;
  return plan;
}

inline Plan record_tensor_cores(Plan plan, std::string loop, const Location& where) {
  plan.tensor_cores = Site{plan.stage, std::move(loop), where};
  return plan;
}

inline Plan record_placement(Plan plan, Placement placement, Optional<Site> site = {}) {
  plan.placement = placement;
  plan.compute_site = std::move(site);
  return plan;
}

/// No site stands for the root.
inline Plan record_storage(Plan plan, Optional<Site> site) {
  plan.store_root = !site;
  plan.store_site = std::move(site);
  return plan;
}

inline Plan record_pack(Plan plan, const Ref<Stage>& tensor, const std::string& loop, const Location& where) {
  plan.prefetches.push_back({tensor, loop_named(plan, loop), 0, where, pack_operand});
  return plan;
}

inline Plan record_prefetch(Plan plan, const Ref<Stage>& tensor, const std::string& loop, std::int64_t distance,
                            const Location& where) {
  if (distance < 0)
    fail(where, "cannot prefetch '{}' at loop '{}' of '{}' with a distance of {}. Use a distance of 0 or more.",
         {tensor->name, loop, plan.stage->name, distance});
  plan.prefetches.push_back({tensor, loop_named(plan, loop), distance, where});
  return plan;
}

} // namespace weft::detail
