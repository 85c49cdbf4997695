// Prefetches, at the top of a loop, the part of a tensor that a later iteration will read or write.
#pragma once

#include "weft/analysis/region.hpp"
#include "weft/lower/layout.hpp"
#include "weft/lower/lowered.hpp"
#include "weft/lower/plan_loops.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

inline Evaluate prefetch_of(const Ref<Buffer>& buffer, const Value& position) {
  return {call(share(Operation("prefetch", Linkage::native, Effect::memory)), void_type, {address(buffer, position)})};
}

/// A stand-in for the body of `nest.loops[position]`, which reads the elements of its own stage that the body writes.
inline Block own_accesses(const PlannedNest& nest, std::size_t position, const Ref<Stage>& stage) {
  Block block = block_of(Evaluate{read(stage, 0, nest.definition.axes)});
  for (std::size_t i = nest.loops.size(); --i > position;) {
    if (nest.loops[i].role != LoopRole::spatial) continue;
    Loop loop = nest.loops[i].loop;
    loop.body = std::move(block);
    block = block_of(std::move(loop));
  }
  return block;
}

/// `region` is what one iteration uses, and `facts` hold inside `loop`. A prefetch cannot fault, so the last iterations
/// need no guard.
inline void insert_prefetch(Loop& loop, const Region& region, std::int64_t distance, const Layout& layout,
                            const Machine& machine, Facts& facts) {
  constexpr Wide most_unrolled = 16;
  // A gather may read anywhere, and fetching all of a tensor in each iteration would take quadratic time.
  if (!any_of(region, [&](const Span& span) { return depends_on(span.begin, loop.variable); })) return;
  const std::int64_t line = std::max<std::int64_t>(machine.cache_line_bytes / layout.buffer->held().bytes(), 1);
  const Values steps = fresh_axes(region.size());
  const Substitution ahead(loop.variable, loop.variable + distance);
  Values indices;
  for (std::size_t axis = 0; axis < region.size(); ++axis)
    indices.push_back(ahead(region[axis].begin) + steps[axis] * (axis + 1 == region.size() ? line : 1));
  Block block = block_of(prefetch_of(layout.buffer, extract_lane(layout.position(indices), 0)));
  for (std::size_t axis = region.size(); axis-- > 0;) {
    const Value count =
        simplify(ceil_div(region[axis].end - region[axis].begin, axis + 1 == region.size() ? line : 1), facts);
    Loop over = serial_loop({steps[axis], index(0), count}, std::move(block));
    if (const Wide most = facts.upper(count); most <= most_unrolled) {
      over.style.kind = LoopKind::unrolled;
      over.width = static_cast<std::int64_t>(std::max<Wide>(most, 0));
      over.end = index(over.width);
    }
    block = block_of(std::move(over));
  }
  append(block, std::move(loop.body));
  loop.body = std::move(block);
}

} // namespace weft::detail
