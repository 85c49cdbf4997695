// The steps from which the automatic schedule for GPUs builds its plans. Each is one or two public directives.
#pragma once

#include "weft/autoschedule/access_patterns.hpp"
#include "weft/autoschedule/default_plan.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail::gpu {

/// Enough threads for their accesses to fill a line of memory.
inline constexpr std::int64_t row_threads = 32;

inline std::int64_t power_of_two_from(std::int64_t count) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

/// The threads in a block, where nothing asks for another number. A power of two.
inline std::int64_t usual_threads(const Machine& machine) {
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::min<std::int64_t>(machine.block_threads, 256))));
}

inline void annotate(Plan& plan, LoopId loop, LoopKind kind, std::size_t axis = 0) {
  plan.loops[loop].style.kind = kind;
  plan.loops[loop].style.axis = axis;
}

/// Returns an inner loop of `factor` iterations, and leaves `loop` naming the outer one.
inline LoopId split_off(Plan& plan, LoopId& loop, std::int64_t factor, LoopKind kind = LoopKind::serial,
                        std::size_t axis = 0) {
  const std::string name = plan.loops[loop].name;
  const auto [outer, inner] = split(plan, loop, name + "o", name + "i", Derivation::split_by_factor, factor);
  annotate(plan, inner, kind, axis);
  loop = outer;
  return inner;
}

/// `loops` are adjacent, and there is at least one.
inline LoopId fuse_all(Plan& plan, const List<LoopId>& loops) {
  LoopId all = loops.front();
  for (std::size_t i = 1; i < loops.size(); ++i) all = fuse(plan, all, loops[i], text("fused{}", {i}));
  return all;
}

inline List<LoopId> first_loops(std::size_t count) {
  List<LoopId> loops;
  for (LoopId loop = 0; loop < count; ++loop) loops.push_back(loop);
  return loops;
}

inline Site site_at(const Plan& plan, LoopId loop) { return {plan.stage, plan.loops[loop].name, plan.where}; }

inline Plan placed_at(Plan plan, const Site& site) {
  plan.placement = Placement::at_site;
  plan.compute_site = site;
  return plan;
}

/// The plan of a tile that all the threads of a block compute, `lanes` neighbours each at a time.
inline Plan cooperative_at(const Step& step, const Site& site, std::int64_t lanes, std::int64_t padding) {
  Plan plan = placed_at(default_plan(step), site);
  for (LoopId axis = 0; axis < step.stage->shape.size(); ++axis) annotate(plan, axis, LoopKind::gpu_cooperative);
  plan.cooperative_lanes = lanes;
  plan.padding = padding;
  return plan;
}

/// What a tile of `stage` takes of shared memory, in which each tensor starts on a line of its own.
inline std::int64_t tile_bytes(const Stage& stage, Lengths extents, std::int64_t padding) {
  constexpr std::int64_t line = 64;
  if (!extents.empty()) extents.back() += padding;
  std::int64_t bytes = 0;
  for (const Type type : stage.types)
    bytes += (volume_of(extents, 0, extents.size()) * type.bytes() + line - 1) / line * line;
  return bytes;
}

inline Values reads_from(const Values& reads, const Ref<Stage>& tensor) {
  Values own = reads;
  erase_if(own, [&](const Value& access) { return stage_of(access) != tensor; });
  return own;
}

} // namespace weft::detail::gpu
