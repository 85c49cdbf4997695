// The reference evaluator: what a program means, computed in the plainest way. Tests hold every
// target and every schedule to it.
#pragma once

#include "weft/ir/arithmetic.hpp"
#include "weft/ir/lanes.hpp"
#include "weft/ir/stage.hpp"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

namespace weft::detail {

/// Recurses to the depth of the program: give deep ones a large stack. It computes one lane of a `Vec` at a time, and
/// in a `Tuple` the lanes follow one another.
class Evaluator {
public:
  using Tuple = std::vector<Bits>;
  using Point = std::vector<std::int64_t>;

  void bind(const Value& variable, Bits bits) { variables_[variable] = bits; }

  /// Supplies an input's elements, in row-major order.
  void bind(const Ref<Stage>& input, Tuple elements) { inputs_[input.get()] = std::move(elements); }

  Bits operator()(const Value& value) {
    ValueMap<Bits> known;
    return evaluate(value, known);
  }

  Point shape_of(const Stage& stage) {
    Point extents;
    for (const Value& extent : stage.shape) {
      extents.push_back(from_bits<std::int64_t>((*this)(extent)));
      if (extents.back() < 0) fail(stage.where, "'{}' has a negative extent.", {stage.name});
    }
    return extents;
  }

  /// All the elements of one slot, in row-major order.
  Tuple elements(const Ref<Stage>& stage, std::size_t slot) {
    const Point extents = shape_of(*stage);
    Tuple result;
    if (std::find(extents.begin(), extents.end(), 0) != extents.end()) return result;
    for (Point point(extents.size(), 0);;) {
      for (int lane = 0; lane < stage->types[slot].lanes; ++lane) result.push_back(element(*stage, slot, point, lane));
      std::size_t axis = point.size();
      while (axis > 0 && ++point[axis - 1] == extents[axis - 1]) point[--axis] = 0;
      if (axis == 0) return result;
    }
  }

private:
  Bits evaluate(const Value& value, ValueMap<Bits>& known) {
    if (value.is(Kind::constant)) return value->payload;
    if (value.is(Kind::variable)) return variables_.at(value);
    if (const auto found = known.find(value)) return found->second;
    const Bits result = compute_node(value, known);
    known.emplace(value, result);
    return result;
  }

  Bits compute_node(const Value& value, ValueMap<Bits>& known) {
    const auto operand = [&](std::size_t which) { return evaluate(value[which], known); };
    switch (value->kind) {
    case Kind::select: return operand(operand(0) ? 1 : 2);
    case Kind::logical_and: return operand(0) ? operand(1) : 0;
    case Kind::logical_or: return operand(0) ? 1 : operand(1);
    case Kind::unchecked: return operand(0);
    case Kind::read: return lane_of(value, 0, known);
    case Kind::shuffle: return lane_of(value[source_of(value, 0).operand], source_of(value, 0).lane, known);
    case Kind::bit_cast:
      if (value[0].type().is_vector()) return lane_of(value, 0, known);
      break;
    default: break;
    }
    const Tuple operands = evaluate_all(value->operands, known);
    if (!is_computable(value)) fail("the reference evaluator cannot run code that belongs to a target.");
    return value_of(value, operands);
  }

  Bits lane_of(const Value& value, int lane, ValueMap<Bits>& known) {
    if (value.is(Kind::variable)) return variables_.at(extract_lane(value, lane));
    if (!value.is(Kind::read))
      return evaluate(
          lane_from(value, lane, [](const Value& operand, int which) { return extract_lane(operand, which); }), known);
    const Tuple indices = evaluate_all(indices_of(value), known);
    return element(subject<Stage>(value), value->payload, Point(indices.begin(), indices.end()), lane);
  }

  void bind_all(const Values& variables, const Tuple& tuple) {
    auto next = tuple.begin();
    for (const Value& variable : variables)
      for (int lane = 0; lane < variable.type().lanes; ++lane) bind(extract_lane(variable, lane), *next++);
  }

  Tuple evaluate_all(const Values& values, ValueMap<Bits>& known) {
    Tuple result;
    for (const Value& value : values)
      for (int lane = 0; lane < value.type().lanes; ++lane)
        result.push_back(evaluate(extract_lane(value, lane), known));
    return result;
  }

  Tuple evaluate_all(const Values& values) {
    ValueMap<Bits> known;
    return evaluate_all(values, known);
  }

  Bits element(const Stage& stage, std::size_t slot, const Point& point, int lane) {
    const Point extents = shape_of(stage);
    std::size_t offset = 0;
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      if (point[axis] < 0 || point[axis] >= extents[axis])
        fail(stage.where, "index {} is outside dimension {} of '{}'.", {point[axis], axis, stage.name});
      offset = offset * static_cast<std::size_t>(extents[axis]) + static_cast<std::size_t>(point[axis]);
    }
    const Type type = stage.types[slot];
    offset = offset * type.lanes + static_cast<std::size_t>(lane);
    if (stage.source == Source::input) return inputs_.at(&stage).at(offset);
    if (stage.source == Source::constant) {
      const auto bytes = static_cast<std::size_t>(type.scalar().bytes());
      Bits bits = 0;
      std::memcpy(&bits, &stage.data[offset * bytes], bytes);
      return wrap_to(type, bits);
    }
    Tuple& tuple = computed_[{&stage, point}];
    if (tuple.empty()) tuple = compute_element(stage.definition, point);
    const Type computed = stage.definition.values[slot].type();
    auto position = static_cast<std::size_t>(lane);
    for (std::size_t earlier = 0; earlier < slot; ++earlier) position += stage.types[earlier].lanes;
    return computed == type ? tuple[position] : apply_cast(type, computed, tuple[position]);
  }

  /// Stages may share variables, so a reader's bindings are put back afterwards.
  Tuple compute_element(const Definition& definition, const Point& point) {
    if (definition.form) fail("the reference evaluator cannot run a scan.");
    const ValueMap<Bits> outer = variables_;
    for (std::size_t axis = 0; axis < point.size(); ++axis) bind(definition.axes[axis], to_bits(point[axis]));
    Tuple result = evaluate_all(definition.reduction ? definition.reduction->reducer.identity : definition.values);
    if (definition.reduction) fold(*definition.reduction, definition.values, 0, result);
    variables_ = outer;
    return result;
  }

  void fold(const Reduction& reduction, const Values& values, std::size_t depth, Tuple& so_far) {
    if (depth < reduction.axes.size()) {
      const Span& axis = reduction.axes[depth];
      const auto end = from_bits<std::int64_t>((*this)(axis.end));
      for (auto k = from_bits<std::int64_t>((*this)(axis.begin)); k < end; ++k) {
        bind(axis.variable, to_bits(k));
        fold(reduction, values, depth + 1, so_far);
      }
    } else if ((*this)(reduction.where)) {
      const Tuple next = evaluate_all(values);
      bind_all(reduction.reducer.left, so_far);
      bind_all(reduction.reducer.right, next);
      so_far = evaluate_all(reduction.reducer.combined);
    }
  }

  ValueMap<Bits> variables_;
  std::map<const Stage*, Tuple> inputs_;
  std::map<std::pair<const Stage*, Point>, Tuple> computed_;
};

} // namespace weft::detail
