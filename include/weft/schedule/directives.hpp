// The directives that reshape a plan's loops. The typed schedule and the automatic one both use them.
#pragma once

#include "weft/schedule/plan.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace weft::detail {

inline std::size_t reduction_rank(const Stage& stage) {
  return stage.definition.reduction ? stage.definition.reduction->axes.size() : 0;
}

/// The stage's own loops in their own order, under `names`: spatial ones, then reduction ones.
inline Plan plan_for(Ref<Stage> stage, List<std::string> names, Location where) {
  if (stage->source == Source::result)
    fail(where,
         "cannot schedule '{}': a procedure's loops are as it wrote them.\n"
         "If it is a scatter, schedule what scatter returned, and keep that in an auto.",
         {stage->name});
  if (!stage->is_computed())
    fail(where,
         "cannot schedule '{}': it is {}, so it has no loops. Schedule a stage that reads it, or a copy of it "
         "made by cache_read.",
         {stage->name, stage->source == Source::input ? "an input" : "a constant"});
  const std::size_t rank = stage->shape.size();
  const std::size_t reduced = reduction_rank(*stage);
  if (names.size() != rank + reduced)
    fail(where, "the schedule of '{}' names {}, but it has {} and {}. Give it {}.",
         {stage->name, counted(names.size(), "loop"), counted(rank, "spatial loop"), counted(reduced, "reduction loop"),
          counted(rank + reduced, "name")});
  Plan plan;
  plan.stage = std::move(stage);
  plan.where = where;
  for (LoopId id = 0; id < names.size(); ++id) {
    plan.loops.push_back({std::move(names[id]), id < rank ? LoopRole::spatial : LoopRole::reduction});
    plan.order.push_back(id);
  }
  return plan;
}

/// Looks among the loops that remain.
inline std::optional<LoopId> find_loop(const Plan& plan, std::string_view name) {
  for (const LoopId id : plan.order)
    if (plan.loops[id].name == name) return id;
  return std::nullopt;
}

/// The number of loops outside `loop`.
inline std::size_t depth_of(const Plan& plan, LoopId loop) {
  const auto found = detail::find(plan.order.begin(), plan.order.end(), loop);
  expect(found != plan.order.end(), "a loop that remains");
  return static_cast<std::size_t>(found - plan.order.begin());
}

inline LoopId add_loop(Plan& plan, std::string name, LoopRole role) {
  plan.loops.push_back({std::move(name), role});
  return plan.loops.size() - 1;
}

/// Returns the outer and the inner loop, which take the place of `whole`.
inline std::pair<LoopId, LoopId> split(Plan& plan, LoopId whole, std::string outer_name, std::string inner_name,
                                       Derivation derivation, std::int64_t amount) {
  expect(derivation != Derivation::fuse && amount > 0, "a split by a positive amount");
  const std::size_t depth = depth_of(plan, whole);
  const LoopId outer = add_loop(plan, std::move(outer_name), plan.loops[whole].role);
  const LoopId inner = add_loop(plan, std::move(inner_name), plan.loops[whole].role);
  plan.relations.push_back({derivation, whole, outer, inner, amount});
  plan.order[depth] = inner;
  plan.order.insert(plan.order.begin() + static_cast<std::ptrdiff_t>(depth), outer);
  return {outer, inner};
}

inline LoopId fuse(Plan& plan, LoopId outer, LoopId inner, std::string name) {
  const std::size_t depth = depth_of(plan, outer);
  expect(depth_of(plan, inner) == depth + 1 && plan.loops[outer].role == plan.loops[inner].role,
         "adjacent loops of one role to fuse");
  const LoopId whole = add_loop(plan, std::move(name), plan.loops[outer].role);
  plan.relations.push_back({Derivation::fuse, whole, outer, inner, 0});
  plan.order.erase(plan.order.begin() + static_cast<std::ptrdiff_t>(depth));
  plan.order[depth] = whole;
  return whole;
}

/// Puts `loops` in this order, outermost first, in the places that they hold now. The others stay.
inline void reorder(Plan& plan, const List<LoopId>& loops) {
  auto next = loops.begin();
  for (LoopId& id : plan.order)
    if (detail::find(loops.begin(), loops.end(), id) != loops.end()) id = *next++;
  expect(next == loops.end(), "distinct loops that remain to reorder");
}

} // namespace weft::detail
