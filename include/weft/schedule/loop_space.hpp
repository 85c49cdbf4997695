// The arithmetic of splits and fuses: how far each loop runs, and what the stage's axes are in terms of the loops.
//
//   split(i, io, ii, 8) of n:   io < ceildiv(n, 8),  ii < 8,  i = io * 8 + ii,  where io * 8 + ii < n
#pragma once

#include "weft/ir/make.hpp"
#include "weft/schedule/plan.hpp"

#include <algorithm>
#include <cstdint>

namespace weft::detail {

/// Every loop counts from 0. Extents and positions are indexed by `LoopId`.
class LoopSpace {
public:
  /// `own_extents` are those of the stage's own loops. One that is negative stands for an empty loop.
  LoopSpace(const Plan& plan, const Values& own_extents)
      : extents(plan.loops.size()), plan_(plan), strides_(extents.size()) {
    // A factor is cut down to the most that its loop can run, so that products of factors cannot wrap.
    List<std::int64_t> most(extents.size(), limits::size);
    for (std::size_t id = 0; id < own_extents.size(); ++id) {
      extents[id] = own_extents[id];
      if (const auto known = as_integer(extents[id]))
        most[id] = static_cast<std::int64_t>(std::clamp<Wide>(*known, 1, limits::size));
    }
    constexpr std::int64_t longest_idle = limits::lanes;
    const bool fuses =
        any_of(plan.relations, [](const Relation& relation) { return relation.derivation == Derivation::fuse; });
    for (const auto& [derivation, whole, outer, inner, amount] : plan.relations) {
      if (derivation == Derivation::fuse) {
        extents[whole] = unary(Kind::size, maximum(extents[outer], 0) * maximum(extents[inner], 0));
        most[whole] = static_cast<std::int64_t>(std::min<Wide>(Wide{most[outer]} * most[inner], limits::size));
        continue;
      }
      const LoopId fixed = derivation == Derivation::split_by_factor ? inner : outer;
      const LoopId rest = fixed == inner ? outer : inner;
      most[fixed] = std::min(amount, most[whole]);
      most[rest] = (most[whole] + most[fixed] - 1) / most[fixed];
      extents[fixed] = index(most[fixed]);
      extents[rest] = ceil_div(extents[whole], most[fixed]);
      strides_[outer] = extents[inner];
      // A constraint can end a long inner loop early, but not a fused one, nor the outer loop of parts.
      if (most[fixed] > longest_idle && (fuses || fixed == outer))
        extents[fixed] = minimum(extents[whole], extents[fixed]);
    }
  }

  /// Works out `positions` and `constraints`, given a value for each loop in `Plan::order`.
  void solve(const Values& remaining) {
    positions = Values(extents.size());
    for (std::size_t i = 0; i < remaining.size(); ++i) positions[plan_.order[i]] = remaining[i];
    for (std::size_t i = plan_.relations.size(); i-- > 0;) {
      const auto& [derivation, whole, outer, inner, amount] = plan_.relations[i];
      if (derivation == Derivation::fuse) {
        positions[outer] = floor_div(positions[whole], extents[inner]);
        positions[inner] = floor_mod(positions[whole], extents[inner]);
      } else {
        positions[whole] = positions[outer] * strides_[outer] + positions[inner];
        constraints.push_back({lt(positions[whole], extents[whole]), plan_.loops[whole].role});
      }
    }
  }

  /// Keeps a split from running past the loop that it splits.
  struct Constraint {
    Value condition;
    LoopRole role;
  };

  Values extents;
  Values positions;
  List<Constraint> constraints;

private:
  const Plan& plan_;
  /// For the outer loop of each split, how far one of its iterations moves.
  Values strides_;
};

/// The number of points in `span`, or a negative number for none. It cannot wrap where the span is empty.
inline Value extent_of(const Span& span) {
  return is_zero(span.begin) ? span.end : maximum(span.end, span.begin) - span.begin;
}

} // namespace weft::detail
