// The box of a stage's elements that a block of statements reads.
#pragma once

#include "weft/analysis/bounds.hpp"

#include <cstddef>

namespace weft::detail {

/// The half-open range of each dimension; the spans have no variables.
using Region = List<Span>;

inline Region whole_region(const Stage& stage) {
  Region region;
  for (const Value& extent : stage.shape) region.push_back({{}, index(0), extent});
  return region;
}

inline Values reads_of(Statement& statement, const Stage& stage) {
  Values found;
  for_each_value(statement, [&](Value& root) {
    for (const Value& access : collect(root, Feature::read, Kind::read))
      if (access->subject.get() == &stage) found.push_back(access);
  });
  return found;
}

/// For each dimension of a stage, the least and the greatest index of each of some reads.
struct RegionEnds {
  explicit RegionEnds(const Stage& stage) : lows(stage.shape.size()), highs(stage.shape.size()) {}

  /// Their hull, inside the stage's shape.
  Region region(const Stage& stage, Facts& facts) const {
    Region region;
    Simplifier simplifier(facts);
    for (std::size_t axis = 0; axis < lows.size(); ++axis) {
      if (lows[axis].empty()) return Region(lows.size(), {{}, index(0), index(0)});
      Value low = lows[axis][0];
      Value high = highs[axis][0];
      for (const Value& other : lows[axis]) low = simplifier(minimum(low, other));
      for (const Value& other : highs[axis]) high = simplifier(maximum(high, other));
      // Ends that may be far outside the shape are pulled in, so that arithmetic on them cannot wrap.
      if (facts.range(low).high > limits::size << 4) low = minimum(low, stage.shape[axis]);
      if (facts.range(high).low < -(limits::size << 4)) high = maximum(high, -1);
      const Value end =
          facts.may_wrap(high + 1) ? minimum(high, stage.shape[axis] - 1) + 1 : minimum(high + 1, stage.shape[axis]);
      region.push_back({{}, simplifier(maximum(low, 0)), simplifier(end)});
    }
    return region;
  }

  List<Values> lows;
  List<Values> highs;
};

/// Covers every element of `stage` that `block` reads, and lies inside the stage's shape. Any such
/// box can be computed safely, so it may be larger than needed. `facts` hold at the block's start.
inline Region region_read(Block& block, const Stage& stage, Facts& facts) {
  RegionEnds ends(stage);
  List<Span> loops;
  const auto visit = [&](const auto& self, Block& statements) -> void {
    for (Statement& statement : statements) {
      const Values reads = reads_of(statement, stage);
      for (std::size_t axis = 0; axis < stage.shape.size(); ++axis) {
        ValueSet seen;
        for (const Value& access : reads) {
          if (!seen.insert(access[axis])) continue;
          const Interval interval = bounds_over(access[axis], loops, facts);
          ends.lows[axis].push_back(interval.low);
          ends.highs[axis].push_back(interval.high);
        }
      }
      const Loop* loop = statement.as<Loop>();
      if (loop) loops.push_back(loop->span());
      for_each_block(statement, [&](Block& inner) { self(self, inner); });
      if (loop) loops.pop_back();
    }
  };
  visit(visit, block);

  return ends.region(stage, facts);
}

/// The same, but the box may be in terms of the reads of memory in `evaluated`, which are known to be safe here.
inline Region region_read(Block block, const Stage& stage, const Value& evaluated, Facts& facts) {
  ValueMap<Value> hidden;
  Substitution reveal;
  Simplifier simplifier(facts); // so that two spellings of one read match
  walk(simplifier(evaluated), [&](const Value& node) {
    if (!node.is(Kind::read) && !node.is(Kind::invoke)) return true;
    reveal.bind(hidden[node] = variable("loaded", node.type(), SymbolRole::parameter), node);
    return false;
  });
  transform_values(block, [&](const Value& value) {
    return rewrite(
        simplifier(value), [](const Value& node) { return node.has(Feature::read); },
        [](const Value& node) { return node; }, hidden);
  });
  Region region = region_read(block, stage, facts);
  for (Span& span : region) span = {{}, reveal(span.begin), reveal(span.end)};
  return region;
}

} // namespace weft::detail
