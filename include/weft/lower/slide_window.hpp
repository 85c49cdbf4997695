// Sizes the storage of a stage that is stored outside the loop where it is computed, and lets each
// iteration skip what the one before has computed.
//
//   for y: rows [y, y + 3)   ->   for y: rows [y == 0 ? y : y + 2, y + 3), in a ring of 4 rows
#pragma once

#include "weft/analysis/region.hpp"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace weft::detail {

struct Window {
  /// What to compute in each iteration.
  Region fresh;
  /// The storage of each dimension: the index of its first element, its extent, and its ring's size or 0.
  Values origins;
  Values extents;
  List<std::int64_t> folds;
};

struct Slide {
  std::size_t loop;
  std::size_t axis;
};

/// A region slides along the innermost loop that moves it, if that moves one dimension, and forwards.
inline std::optional<Slide> find_slide(const Region& region, const List<Span>& loops, Facts& facts) {
  for (std::size_t i = loops.size(); i-- > 0;) {
    const Value& moving = loops[i].variable;
    const auto moves = [&](const Span& span) { return depends_on(span.end - span.begin, moving); };
    const auto axis = detail::find_if(region.begin(), region.end(), moves);
    if (axis == region.end()) continue;
    if (detail::any_of(axis + 1, region.end(), moves) ||
        detail::any_of(loops.begin() + static_cast<std::ptrdiff_t>(i) + 1, loops.end(), moves))
      break;
    const Facts::Scope scope(facts);
    for (const Span& loop : loops) facts.enter(loop);
    facts.assume(lt(loops[i].begin, moving));
    if (!facts.proves(simplify(le(substitute(axis->begin, moving, moving - 1), axis->begin), facts))) break;
    return Slide{i, static_cast<std::size_t>(axis - region.begin())};
  }
  return std::nullopt;
}

/// Where the part of `needed` begins that the iteration of `loop` before this one has not computed. Each case is
/// simplified apart, so that the tests of the readers' windows do not pile up.
inline Value first_fresh(const Span& needed, const Span& loop, const List<Span>& loops, Facts& facts) {
  const Facts::Scope scope(facts);
  for (const Span& around : loops) facts.enter(around);
  const Value at_first = simplify(substitute(needed.begin, loop.variable, loop.begin), facts);
  facts.assume(lt(loop.begin, loop.variable));
  const Value done = substitute(needed.end, loop.variable, loop.variable - 1);
  return choose(le(loop.variable, loop.begin), at_first, simplify(maximum(needed.begin, done), facts));
}

/// `loops` lie between the storage, where `facts` hold, and the computation.
inline Window slide_window(const Region& region, const List<Span>& loops, std::optional<Slide> slide,
                           bool may_fold_rows, Facts& facts) {
  // A constant extent gives constant strides, and lets small buffers live on the stack or in registers.
  // Large tiles are sized at run time, so that a small problem takes little memory.
  constexpr Wide largest_constant = Wide{1} << 16;
  Wide room = Wide{1} << 22;
  const auto constant_bound = [&](const Span& span) -> std::int64_t {
    const Facts::Scope scope(facts);
    for (const Span& loop : loops) facts.enter(loop);
    const Wide most = facts.upper(simplify(span.end - span.begin, facts));
    return most <= std::min(largest_constant, room) ? static_cast<std::int64_t>(std::max<Wide>(most, 1)) : 0;
  };
  Window window{region, Values(region.size()), Values(region.size()), List<std::int64_t>(region.size())};
  for (std::size_t axis = region.size(); axis-- > 0;) {
    Span stored = region[axis];
    std::int64_t bound = constant_bound(stored);
    if (slide && slide->axis == axis) {
      const Span& loop = loops[slide->loop];
      window.fresh[axis].begin = first_fresh(stored, loop, loops, facts);
      if (bound && (may_fold_rows || axis + 1 < region.size())) {
        bound = window.folds[axis] = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(bound)));
      } else {
        stored.begin = substitute(stored.begin, loop.variable, loop.begin);
        bound = constant_bound(stored);
      }
    }
    room = std::max<Wide>(room / std::max<std::int64_t>(bound, 1), 1);
    window.origins[axis] = stored.begin;
    Value extent = bound ? index(bound) : stored.end - stored.begin;
    if (!loops.empty()) extent = bounds_over(extent, loops, facts).high;
    window.extents[axis] = simplify(maximum(extent, 0), facts);
  }
  return window;
}

/// Makes each long row of a ring an odd number of lines of the cache, if it holds floats. The rows are then aligned,
/// and fall in different sets.
inline void align_rows(Window& window, Facts& facts) {
  constexpr std::int64_t line = 16;
  if (window.folds.size() < 2 || window.folds[window.folds.size() - 2] == 0) return;
  Value& row = window.extents.back();
  if (const Wide most = facts.range(row).high; most > 16 * Wide{line} && most < limits::size << 4)
    row = simplify(ceil_div(row, 2 * line) * (2 * line) + line, facts);
}

} // namespace weft::detail
