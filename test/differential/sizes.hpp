// Symbolic sizes whose ranges are known, so that a random read can be kept inside its tensor.
#pragma once

#include "weft/language/tensor.hpp"

#include <cstdint>
#include <optional>

namespace weft::test::differential {

using namespace weft::detail;

/// A `Dim`, and the values that calls give it.
struct Dimension {
  Value variable;
  std::int64_t least = 0;
  std::int64_t most = 0;
};

/// `scale * dimension + offset`.
struct Size {
  std::int64_t offset = 0;
  std::int64_t scale = 0;
  Dimension dimension{};

  std::int64_t least() const { return scale * dimension.least + offset; }
  std::int64_t most() const { return scale * dimension.most + offset; }
  Size plus(std::int64_t more) const { return {offset + more, scale, dimension}; }

  Value value() const {
    if (scale == 0) return index(offset);
    const Value scaled = scale == 1 ? dimension.variable : dimension.variable * scale;
    return offset == 0 ? scaled : scaled + offset;
  }

  bool fits_in(const Size& other) const {
    if (scale == 0) return offset <= other.least();
    return dimension.variable == other.dimension.variable && scale <= other.scale && least() <= other.least();
  }
};

struct RandomTensor {
  TensorHandle handle;
  List<Size> shape;
  /// For an input of indices or lengths, what its elements lie below.
  std::optional<Size> below{};

  Type type() const { return handle.stage->types[handle.slot]; }
};

} // namespace weft::test::differential
