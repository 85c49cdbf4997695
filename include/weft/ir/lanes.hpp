// Takes vectors apart and puts them together. A `Vec` is a vector from the start, and a vectorized loop over `Vec`s
// lays them one after another, as they are in memory.
#pragma once

#include "weft/ir/make.hpp"
#include "weft/ir/operation.hpp"
#include "weft/ir/traverse.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

inline List<int> consecutive_lanes(int first, int count) {
  List<int> lanes;
  for (int lane = first; lane < first + count; ++lane) lanes.push_back(lane);
  return lanes;
}

/// Scalars or vectors of one scalar type, one after another.
inline Value concatenated(Values parts) {
  if (parts.size() == 1) return parts[0];
  int lanes = 0;
  for (const Value& part : parts) lanes += part.type().lanes;
  return shuffle(std::move(parts), consecutive_lanes(0, lanes));
}

/// An operand of a shuffle, and a lane of that operand.
struct LaneSource {
  std::size_t operand = 0;
  int lane = 0;
};

inline LaneSource source_of(const Value& shuffled, int lane) {
  LaneSource source{0, subject<Lanes>(shuffled).indices[static_cast<std::size_t>(lane)]};
  while (source.lane >= shuffled[source.operand].type().lanes) source.lane -= shuffled[source.operand++].type().lanes;
  return source;
}

using LaneOf = FunctionRef<Value(const Value& operand, int lane)>;

/// One lane of a bit cast that changes the number of lanes. Low bits come first.
inline Value regrouped_lane(Type to, const Value& vector, int lane, LaneOf lane_of) {
  const Type from = vector.type().scalar();
  const Type to_word = to.with_category(Category::unsigned_integer);
  const auto word = [&](int which) {
    return reinterpret(from.with_category(Category::unsigned_integer), lane_of(vector, which));
  };
  if (to.bits < from.bits) {
    const int parts = from.bits / to.bits;
    const Value whole = word(lane / parts);
    return reinterpret(
        to, convert(to_word, binary(Kind::shift_right, whole, integer(whole.type(), Wide{lane % parts} * to.bits))));
  }
  const int parts = to.bits / from.bits;
  Value whole = convert(to_word, word(lane * parts));
  for (int part = 1; part < parts; ++part) {
    const Value piece = convert(to_word, word(lane * parts + part));
    whole = binary(Kind::bit_or, whole, binary(Kind::shift_left, piece, integer(to_word, Wide{part} * from.bits)));
  }
  return reinterpret(to, whole);
}

/// One lane of `node` as a scalar, given those of its operands. A scalar's only lane is 0. `node` is an operation: not
/// a variable, a read or a load.
inline Value lane_from(const Value& node, int lane, LaneOf lane_of) {
  const Type type = node.type().scalar();
  switch (node->kind) {
  case Kind::shuffle: {
    const LaneSource source = source_of(node, lane);
    return lane_of(node[source.operand], source.lane);
  }
  case Kind::broadcast: return lane_of(node[0], lane % node[0].type().lanes);
  case Kind::ramp: return lane_of(node[0], 0) + lane_of(node[1], 0) * lane;
  case Kind::bit_cast:
    if (node[0].type().lanes != node.type().lanes) return regrouped_lane(type, node[0], lane, lane_of);
    break;
  default: break;
  }
  Values operands;
  for (const Value& operand : node->operands)
    operands.push_back(lane_of(operand, operand.type().is_vector() ? lane : 0));
  return make(node->kind, type, std::move(operands), node->subject, node->payload);
}

/// Looks through the nodes that only move lanes, so that what was a scalar is that scalar again.
inline Value extract_lane(Value vector, int lane) {
  while (vector.type().is_vector() && (vector.is(Kind::shuffle) || vector.is(Kind::broadcast))) {
    const LaneSource source =
        vector.is(Kind::shuffle) ? source_of(vector, lane) : LaneSource{0, lane % vector[0].type().lanes};
    vector = Value(vector[source.operand]);
    lane = source.lane;
  }
  if (vector.is(Kind::ramp)) return lane == 0 ? vector[0] : vector[0] + vector[1] * lane;
  return vector.type().is_vector() ? shuffle({vector}, {lane}) : vector;
}

/// A shuffle, or the scalar that it comes to.
inline Value pick_lanes(Values parts, List<int> picked) {
  Value shuffled = shuffle(std::move(parts), std::move(picked));
  if (shuffled.type().is_vector()) return shuffled;
  const LaneSource source = source_of(shuffled, 0);
  return extract_lane(shuffled[source.operand], source.lane);
}

/// Computes each lane apart. `root` reads nothing.
inline Value scalarized(const Value& root) {
  const auto is_vector = [](const Value& value) { return value.type().is_vector(); };
  const auto split = [&](const Value& node) {
    if (!is_vector(node) && !any_of(node->operands, is_vector)) return node;
    if (node.is(Kind::call) &&
        (subject<Operation>(node).linkage == Linkage::external || node[0].type().lanes != node.type().lanes))
      return node; // it takes whole vectors
    Values lanes;
    for (int lane = 0; lane < node.type().lanes; ++lane)
      lanes.push_back(
          lane_from(node, lane, [](const Value& operand, int which) { return extract_lane(operand, which); }));
    return concatenated(std::move(lanes));
  };
  return rewrite(root, [](const Value& node) { return node->depth > 1; }, split);
}

/// Each lane of `vector`, `copies` times in a row.
inline Value stretched(const Value& vector, int copies) {
  const int lanes = vector.type().lanes * copies;
  if (copies == 1) return vector;
  if (!vector.type().is_vector()) return broadcast(vector, lanes);
  if (vector.is(Kind::broadcast) && !vector[0].type().is_vector()) return broadcast(vector[0], lanes);
  List<int> picked;
  for (int lane = 0; lane < lanes; ++lane) picked.push_back(lane / copies);
  return shuffle({vector}, std::move(picked));
}

/// Whether some lane of `condition` has the value `wanted`.
inline Value in_some_lane(const Value& condition, bool wanted) {
  if (condition.is(Kind::broadcast)) return in_some_lane(condition[0], wanted);
  Value result = literal(false);
  for (int lane = 0; lane < condition.type().lanes; ++lane) {
    const Value own = extract_lane(condition, lane);
    result = either(result, wanted ? own : negation(own));
  }
  return result;
}

} // namespace weft::detail
