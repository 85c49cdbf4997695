// Makes one load or store of the lanes that turn out to be neighbours in memory.
//
//   make_vec(B[p], B[p + n], B[p + 1], B[p + n + 1])   ->   shuffle<0, 2, 1, 3>(B[ramp(p, 1)], B[ramp(p + n, 1)])
#pragma once

#include "weft/analysis/linear.hpp"
#include "weft/ir/lanes.hpp"
#include "weft/ir/statement.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail::tensorize {

/// Consecutive positions, and for each a lane that has it.
struct Run {
  Value first;
  List<int> lanes;

  Value position() const {
    return lanes.size() == 1 ? first : ramp(first, index(1), static_cast<std::int64_t>(lanes.size()));
  }
};

/// `positions` are in normal form. Of several lanes with one position, only the last is in a run.
inline List<Run> runs_of(const Values& positions) {
  const auto moved = [](const Value& position, Wide by) {
    Linear form = modular_form(position);
    form.constant += by;
    return form.value();
  };
  ValueMap<std::size_t> lane_at;
  for (std::size_t lane = 0; lane < positions.size(); ++lane) lane_at[moved(positions[lane], 0)] = lane;
  List<Run> runs;
  for (std::size_t lane = 0; lane < positions.size(); ++lane) {
    const Value& first = positions[lane];
    if (lane_at.at(moved(first, 0)) != lane || lane_at.contains(moved(first, -1))) continue;
    List<int> lanes;
    while (const auto* next = lane_at.find(moved(first, lanes.size()))) lanes.push_back(static_cast<int>(next->second));
    runs.push_back({first, std::move(lanes)});
  }
  return runs;
}

/// A lane of a `Vec` in memory is a scalar there too.
inline Value as_scalar_load(const Value& lane) {
  if (!lane.is(Kind::shuffle) || lane->operands.size() > 1 || !lane[0].is(Kind::load) || !is_true(guard_of(lane[0])))
    return lane;
  return load(buffer_of(lane[0]), extract_lane(lane[0][0], source_of(lane, 0).lane));
}

/// A vector of the scalars `given`.
inline Value packed(const Values& given) {
  const Values lanes = transformed(given, [](const Value& lane) { return as_scalar_load(lane); });
  const Value& first = lanes[0];
  const auto count = static_cast<int>(lanes.size());
  if (all_of(lanes, [&](const Value& lane) { return lane == first; })) return broadcast(first, count);
  const auto is_alike = [&](const Value& lane) {
    return lane.is(first->kind) && lane->subject == first->subject && lane[0].type() == first[0].type() &&
           (lane.is(Kind::cast) || is_true(guard_of(lane)));
  };
  if ((!first.is(Kind::cast) && !first.is(Kind::load)) || !all_of(lanes, is_alike)) return concatenated(lanes);
  const Values operands = transformed(lanes, [](const Value& lane) { return lane[0]; });
  if (first.is(Kind::cast)) return convert(first.type().with_lanes(count), packed(operands));

  Values loads;
  ValueMap<std::size_t> loaded_at;
  for (const Run& run : runs_of(operands)) {
    loads.push_back(load(buffer_of(first), run.position()));
    for (const int lane : run.lanes)
      loaded_at.emplace(modular_form(operands[static_cast<std::size_t>(lane)]).value(), loaded_at.size());
  }
  List<int> picked;
  for (const Value& position : operands)
    picked.push_back(static_cast<int>(loaded_at.at(modular_form(position).value())));
  const bool is_in_order = picked == consecutive_lanes(0, count);
  return is_in_order ? concatenated(std::move(loads)) : shuffle(std::move(loads), std::move(picked));
}

/// Stores each lane of `vector` at its own position.
inline Block packed_stores(const Ref<Buffer>& buffer, const Values& positions, const Value& vector) {
  const List<Run> runs = runs_of(positions);
  if (runs.size() == 1 && runs[0].lanes == consecutive_lanes(0, vector.type().lanes))
    return block_of(Store{buffer, runs[0].position(), vector});
  // All is computed first, since a store may change what it loads.
  const Value name = variable("lanes", vector.type());
  Block block = block_of(Let{name, vector});
  for (const Run& run : runs) block.push_back(Store{buffer, run.position(), pick_lanes({name}, run.lanes)});
  return block;
}

} // namespace weft::detail::tensorize
