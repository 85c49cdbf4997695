// What the automatic schedule asks of a stage: how long its loops are, what an element costs, and how its reads move.
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/intrinsics/expansions.hpp"
#include "weft/lower/pipeline.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

/// The most iterations of some loops, or `unknown_length`.
using Lengths = List<std::int64_t>;

/// Longer than any loop, so that it needs no case of its own where a long loop would do.
inline constexpr std::int64_t unknown_length = limits::size;

inline std::int64_t length_of(const Value& extent) {
  Facts facts;
  const Wide length = as_integer(simplify(extent, facts)).value_or(unknown_length);
  return static_cast<std::int64_t>(std::clamp<Wide>(length, 1, unknown_length));
}

/// Of all the loops of `step`, the spatial ones first.
inline Lengths lengths_of(const Step& step) {
  Lengths lengths;
  for (const Span& loop : step.domain()) lengths.push_back(length_of(loop.end - loop.begin));
  return lengths;
}

/// The product of the lengths in [from, to), with `guess` for each that is unknown. It saturates.
inline std::int64_t volume_of(const Lengths& lengths, std::size_t from, std::size_t to,
                              std::int64_t guess = unknown_length) {
  Wide volume = 1;
  for (std::size_t axis = from; axis < to; ++axis)
    volume = std::min<Wide>(volume * (lengths[axis] == unknown_length ? guess : lengths[axis]), unknown_length);
  return static_cast<std::int64_t>(volume);
}

/// The operations that one element takes, leaving out the arithmetic of indices.
inline std::size_t cost_of(const Definition& definition) {
  constexpr std::size_t slow_operation = 4, long_function = 16;
  std::size_t cost = 0;
  walk(bundle(definition.values), [&](const Value& node) {
    if (node.is(Kind::bundle)) return true;
    if (node->operands.empty() || is_known_at_call(node)) return false;
    const bool is_slow = node.is(Kind::call) || (node->kind >= Kind::div && node->kind <= Kind::ceil_div);
    cost += math::is_long_function(node) ? long_function : is_slow ? slow_operation : 1;
    return !node.is(Kind::read);
  });
  return cost;
}

inline constexpr double irregular = 1e30;

/// How far `position` moves, on average and away from boundaries, with each step of `axis`; or `irregular`. A quotient
/// by a size that only the call knows is taken to stand still, as the row of a flattened matrix mostly does.
inline double slope_of(const Value& position, const Value& axis, int depth = 0) {
  constexpr int deepest = 16;
  if (!depends_on(position, axis)) return 0;
  if (depth == deepest) return irregular;
  const auto slope = [&](std::size_t operand) { return slope_of(position[operand], axis, depth + 1); };
  const auto is_still = [&](std::size_t operand) { return !depends_on(position[operand], axis); };
  const auto times = [](double moving, double factor) { return moving == irregular ? irregular : moving * factor; };
  const auto constant = [&](std::size_t operand) {
    return static_cast<double>(static_cast<std::int64_t>(as_integer(position[operand]).value_or(0)));
  };
  switch (position->kind) {
  case Kind::variable: return 1;
  case Kind::cast:
  case Kind::size:
  case Kind::checked: return slope(0);
  case Kind::negate: return times(slope(0), -1);
  case Kind::add: return std::min(slope(0) + slope(1), irregular);
  case Kind::sub: return std::min(slope(0) + times(slope(1), -1), irregular);
  case Kind::mul:
    return constant(1) != 0   ? times(slope(0), constant(1))
           : constant(0) != 0 ? times(slope(1), constant(0))
                              : irregular;
  case Kind::div:
  case Kind::floor_div: return is_still(1) ? times(slope(0), constant(1) != 0 ? 1 / constant(1) : 0) : irregular;
  case Kind::mod:
  case Kind::floor_mod: return is_still(1) ? slope(0) : irregular;
  case Kind::min:
  case Kind::max: return slope(is_still(0) ? 1 : 0);
  case Kind::select: return slope(is_still(1) ? 2 : 1);
  default: return irregular;
  }
}

/// How many elements of memory `access` moves with each step of `axis`, in either direction; `irregular` if it changes
/// rows at most steps.
inline double stride_along(const Value& access, const Value& axis) {
  constexpr double seldom = 1. / 8;
  const auto speed = [&](const Value& position) {
    const double slope = slope_of(position, axis);
    return slope < 0 ? -slope : slope;
  };
  Values indices = indices_of(access);
  if (indices.empty()) return 0;
  const double along_row = speed(indices.back());
  indices.pop_back();
  return any_of(indices, [&](const Value& position) { return speed(position) > seldom; }) ? irregular : along_row;
}

/// The reads of `step`, with each axis of its reduction counting from 0, so that a window moves with its element.
inline Values reads_by_offset(const Step& step) {
  Values reads = step.definition.reads();
  if (!step.definition.reduction) return reads;
  Substitution shift;
  for (const Span& axis : step.definition.reduction->axes)
    if (!is_known_at_call(axis.begin)) shift.bind(axis.variable, axis.begin + axis.variable);
  return transformed(std::move(reads), shift);
}

} // namespace weft::detail
