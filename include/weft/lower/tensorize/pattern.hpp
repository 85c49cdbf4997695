// A microkernel's computation, checked and taken apart, so that loops can be compared with it.
#pragma once

#include "weft/analysis/linear.hpp"
#include "weft/analysis/range.hpp"
#include "weft/ir/invoke.hpp"
#include "weft/ir/print.hpp"
#include "weft/ir/stage.hpp"
#include "weft/schedule/microkernel_parts.hpp"

#include <cstddef>
#include <cstdint>
#include <string>

namespace weft::detail::tensorize {

/// The elements in a tile of constant `shape`.
inline std::int64_t volume_of(const Values& shape) {
  Wide volume = 1;
  for (const Value& extent : shape) volume = std::min<Wide>(volume * *as_integer(extent), limits::size);
  return static_cast<std::int64_t>(volume);
}

/// The indices of the element at `position` in a dense tile.
inline Values indices_at(Value position, const Values& shape) {
  Values indices(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; position = floor_div(position, shape[axis]))
    indices[axis] = axis == 0 ? position : floor_mod(position, shape[axis]);
  return indices;
}

/// One step of a computation, such as "C(i) = C(i) + A(i, k) * B(k)".
inline std::string formula_of(const std::string& name, const Definition& definition) {
  List<std::string> indices;
  for (const Value& axis : definition.axes) indices.push_back(to_string(axis));
  const std::string element = text("{}({})", {name, join(indices)});
  Values values = definition.values;
  if (definition.reduction) {
    const auto so_far = [&](const Value& value) { return variable(element, value.type()); };
    values = definition.reduction->reducer.combine(transformed(values, so_far), values);
  }
  return text("{} = {}", {element, to_string(values.size() == 1 ? values[0] : bundle(values))});
}

class Pattern {
public:
  /// Throws unless any loops that match `parts.computation` have an element for each of every operand's.
  explicit Pattern(const MicrokernelParts& parts)
      : stage(parts.computation), operands(parts.tiles.begin() + 1, parts.tiles.end()), where_(parts.where) {
    if (!stage->is_computed() || stage->types.size() != 1) reject("it is not a tensor of its own that compute defines");
    const Definition& definition = stage->definition;
    for (std::size_t axis = 0; axis < stage->shape.size(); ++axis)
      axes.push_back({definition.axes[axis], index(0), stage->shape[axis]});
    if (definition.reduction) append(axes, definition.reduction->axes);
    for (const Span& axis : axes)
      if (!is_zero(axis.begin)) reject("a reduction axis does not start at 0");
    require_tile(stage->name, extents());
    if (axes.empty()) reject("it has no loops");
    if (definition.reduction && bundle({reducer()->identity[0], reducer()->combined[0]}).has(Feature::read))
      reject("its reducer reads a tensor");
    if (definition.reduction && definition.reduction->rounding != void_type)
      reject("its totals have 16 bits. Sum floats: a stage that matches still rounds its own result");
    if (has_effects(value())) reject("it has a call_extern or a print");
    for (const Value& access : definition.reads())
      if (!contains(operands, stage_of(access)))
        reject(text("it reads '{}', which is not listed as an operand", {name_of(access)}));
    for (const Ref<Stage>& operand : operands) check_operand(operand);
  }

  const Value& value() const { return stage->definition.values[0]; }
  std::size_t rank() const { return stage->shape.size(); }
  const Reducer* reducer() const {
    return stage->definition.reduction ? &stage->definition.reduction->reducer : nullptr;
  }
  std::size_t operand_of(const Value& access) const {
    return static_cast<std::size_t>(detail::find(operands.begin(), operands.end(), stage_of(access)) -
                                    operands.begin());
  }

  Values extents() const {
    Values found;
    for (const Span& axis : axes) found.push_back(axis.end);
    return found;
  }

  Values reads_of(const Ref<Stage>& operand) const {
    Values reads = collect(value(), Feature::read, Kind::read);
    erase_if(reads, [&](const Value& access) { return stage_of(access) != operand; });
    return reads;
  }

  std::string description() const {
    List<std::string> ranges;
    for (const Span& axis : axes) ranges.push_back(to_string(lt(axis.variable, axis.end)));
    return text("{}, for {}", {formula_of(stage->name, stage->definition), join(ranges)});
  }

  Ref<Stage> stage;
  Stages operands;
  /// The spatial ones, then those of the reduction.
  List<Span> axes;

private:
  /// The elements of an operand that one read visits.
  using Box = List<Range>;

  [[noreturn]] void reject(const std::string& reason) const {
    fail(where_, "'{}' cannot be a microkernel: {}.", {stage->name, reason});
  }

  void require_tile(const std::string& name, const Values& shape) const {
    for (const Value& extent : shape)
      if (as_integer(extent).value_or(0) < 1)
        reject(text("'{}' has the extent {}. Use positive integers", {name, to_string(extent)}));
    if (any_of(shape, [](const Value& extent) { return *as_integer(extent) > limits::unrolled; }))
      reject(text("'{}' has an extent of more than {}", {name, limits::unrolled}));
  }

  Box box_of(const Value& access) const {
    Box box;
    List<Span> unused = axes;
    for (const Value& position : indices_of(access)) {
      const Linear form = modular_form(position);
      Range range{form.constant, form.constant};
      for (const Term& term : form.terms) {
        const Span* axis = detail::find_if(unused.begin(), unused.end(),
                                           [&](const Span& candidate) { return candidate.variable == term.atom; });
        if (axis == unused.end() || term.coefficient != 1)
          reject(text("it reads {}. Make each index a sum of axes and a constant, and use no axis twice",
                      {to_string(access)}));
        range.high += *as_integer(axis->end) - 1;
        unused.erase(axis);
      }
      const Wide extent = *as_integer(stage_of(access)->shape[box.size()]);
      if (!range.inside({0, extent - 1})) reject(text("it reads {} out of range", {to_string(access)}));
      if (form.terms.empty() && extent > 1)
        reject(text("it reads {} at a constant index. Make that row an operand of its own", {to_string(access)}));
      box.push_back(range);
    }
    return box;
  }

  /// An implementation may load any element of an operand, so each must stand for one that the loops read.
  void check_operand(const Ref<Stage>& operand) const {
    std::size_t listed = 0;
    for (const Ref<Stage>& other : operands) listed += other == operand ? 1 : 0;
    if (listed > 1) reject(text("'{}' is listed twice", {operand->name}));
    require_tile(operand->name, operand->shape);
    if (volume_of(operand->shape) > limits::tile)
      reject(text("'{}' has more than {} elements", {operand->name, limits::tile}));
    List<Box> boxes;
    for (const Value& access : reads_of(operand)) boxes.push_back(box_of(access));
    for (std::int64_t element = 0; element < volume_of(operand->shape); ++element) {
      const auto covers = [&](const Box& box) {
        Wide rest = element;
        for (std::size_t axis = box.size(); axis-- > 0; rest /= *as_integer(operand->shape[axis]))
          if (const Wide position = rest % *as_integer(operand->shape[axis]);
              position < box[axis].low || position > box[axis].high)
            return false;
        return true;
      };
      if (!any_of(boxes, covers)) reject(text("it does not read all of '{}'. Make that smaller", {operand->name}));
    }
  }

  Location where_;
};

} // namespace weft::detail::tensorize
