// Where each element of a tensor lies in its flat buffer.
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/ir/statement.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

struct Layout {
  struct Dimension {
    Value origin;
    Value stride;
    /// If not 0, only this many consecutive indices are kept, in a ring.
    std::int64_t fold = 0;
  };

  Ref<Buffer> buffer;
  List<Dimension> dimensions;

  /// Row-major, with the first element at index 0.
  static Layout dense(Ref<Buffer> storage, const Values& extents) {
    Layout layout{std::move(storage), List<Dimension>(extents.size())};
    Value stride = index(1);
    for (std::size_t axis = extents.size(); axis-- > 0; stride = stride * extents[axis])
      layout.dimensions[axis] = {index(0), stride};
    return layout;
  }

  /// For a `Vec`, a ramp over its components.
  Value position(const Values& indices) const {
    Value sum = index(0);
    for (std::size_t axis = 0; axis < dimensions.size(); ++axis) {
      const auto& [origin, stride, fold] = dimensions[axis];
      sum = sum + (fold ? floor_mod(indices[axis], fold) : indices[axis] - origin) * stride;
    }
    return buffer->components == 1 ? sum : buffer->element_at(sum * buffer->components);
  }
};

/// One for each slot of a stage.
using Layouts = List<Layout>;

/// `extents` are not negative. A size that would wrap becomes one that no allocator can supply.
inline Allocate allocation(const Ref<Buffer>& buffer, const Values& extents, Facts& facts) {
  Value bytes = index(buffer->held().bytes());
  Value estimate = literal(1.0);
  for (const Value& extent : extents) {
    bytes = bytes * extent;
    estimate = estimate * convert(type_of<double>, extent);
  }
  if (!facts.range(bytes).inside({0, index_type.highest()}))
    bytes = choose(lt(estimate, literal(static_cast<double>(limits::size))), bytes, index(limits::size << 10));
  return {{buffer}, simplify(bytes, facts)};
}

/// Stores a tuple. All its values are computed before any is stored, since they may load what it replaces.
/// A total that was accumulated in a wider type is rounded here.
inline Block store_tuple(const Layouts& layouts, const Values& indices, Values values) {
  Block block;
  if (values.size() > 1) {
    for (Value& value : values) {
      const Value name = variable("value", value.type());
      block.push_back(Let{name, std::exchange(value, name)});
    }
  }
  for (std::size_t slot = 0; slot < values.size(); ++slot)
    block.push_back(Store{layouts[slot].buffer, layouts[slot].position(indices),
                          convert(layouts[slot].buffer->held(), values[slot])});
  return block;
}

inline Values load_tuple(const Layouts& layouts, const Values& indices) {
  Values values;
  for (const Layout& layout : layouts) values.push_back(load(layout.buffer, layout.position(indices)));
  return values;
}

} // namespace weft::detail
