// The geometry of the tensors in a call: which bytes they cover, and whether they meet.
#pragma once

#include "weft/runtime/signature.hpp"
#include "weft/runtime/storage.hpp"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

namespace weft::detail {

/// The bytes [begin, end) hold all of a tensor's elements. An empty tensor has begin == end == 0.
struct Footprint {
  Bits begin;
  Bits end;
};

inline bool intersect(const Footprint& a, const Footprint& b) { return a.begin < b.end && b.begin < a.end; }

inline Bits unsigned_abs(std::int64_t number) { return number < 0 ? 0 - to_bits(number) : to_bits(number); }

/// A tensor argument, read from the words of a call. The stride of a dimension of extent 1 never matters.
struct Strided {
  Strided(const Formal& declared, const Bits* words)
      : formal(declared), address(words[declared.first]),
        extents(reinterpret_cast<const std::int64_t*>(words + declared.extent(0))), strides(extents + declared.rank) {}

  // NOLINTNEXTLINE(performance-no-int-to-ptr): a call's words hold addresses as integers
  void* data() const { return reinterpret_cast<void*>(address); }
  std::string shape_text() const { return braced(extents, formal.rank); }
  std::string layout_text() const { return text("shape {}, strides {}", {shape_text(), braced(strides, formal.rank)}); }

  const Formal& formal;
  Bits address;
  const std::int64_t* extents;
  const std::int64_t* strides;
};

// What follows is for tensors that are not empty and whose footprints fit in the address space.

inline bool is_dense(const Strided& tensor) {
  std::int64_t expected = 1;
  for (std::size_t axis = tensor.formal.rank; axis-- > 0; expected *= tensor.extents[axis])
    if (tensor.extents[axis] > 1 && tensor.strides[axis] != expected) return false;
  return true;
}

inline bool has_unit_inner_stride(const Strided& tensor) {
  const std::size_t rank = tensor.formal.rank;
  return rank == 0 || tensor.extents[rank - 1] == 1 || tensor.strides[rank - 1] == 1;
}

inline bool are_identical(const Strided& a, const Strided& b) {
  if (a.address != b.address || a.formal.rank != b.formal.rank || a.formal.type.bytes() != b.formal.type.bytes())
    return false;
  for (std::size_t axis = 0; axis < a.formal.rank; ++axis)
    if (a.extents[axis] != b.extents[axis] || (a.extents[axis] > 1 && a.strides[axis] != b.strides[axis])) return false;
  return true;
}

/// False if each stride steps over all that the smaller ones reach.
inline bool may_overlap_itself(const Strided& tensor) {
  for (std::size_t axis = 0; axis < tensor.formal.rank; ++axis) {
    const Bits step = unsigned_abs(tensor.strides[axis]);
    Bits reach = 0;
    for (std::size_t other = 0; other < tensor.formal.rank; ++other)
      if (other != axis && unsigned_abs(tensor.strides[other]) <= step)
        reach += unsigned_abs(tensor.strides[other]) * to_bits(tensor.extents[other] - 1);
    if (tensor.extents[axis] > 1 && step <= reach) return true;
  }
  return false;
}

/// An interval that holds each byte's address, modulo `period`.
inline Footprint footprint_modulo(const Strided& tensor, Bits period) {
  const Bits element = tensor.formal.element_bytes;
  Bits lowest = tensor.address;
  Bits length = element;
  for (std::size_t axis = 0; axis < tensor.formal.rank; ++axis) {
    const Bits step = unsigned_abs(tensor.strides[axis]) * element;
    const Bits reach = step * to_bits(tensor.extents[axis] - 1);
    if (tensor.strides[axis] < 0) lowest -= reach;
    if (step % period != 0) length += reach;
  }
  return {lowest % period, lowest % period + length};
}

/// False for views that take different parts of each row, or of each plane, of one array.
inline bool may_share_bytes(const Strided& a, const Strided& b) {
  for (const Strided* tensor : {&a, &b}) {
    for (std::size_t axis = 0; axis < tensor->formal.rank; ++axis) {
      const Bits period = unsigned_abs(tensor->strides[axis]) * tensor->formal.element_bytes;
      if (tensor->extents[axis] == 1 || period == 0) continue;
      Footprint first = footprint_modulo(a, period);
      Footprint second = footprint_modulo(b, period);
      if (second.begin < first.begin) std::swap(first, second);
      if (first.end <= second.begin && second.end <= first.begin + period) return false;
    }
  }
  return true;
}

/// `Known` is `bytes`, which makes the copy a single move, or else 0.
template <std::size_t Known>
void copy_row(Bits to, Bits to_step, Bits from, Bits from_step, std::int64_t count, Bits bytes) {
  for (; count > 0; --count, to += to_step, from += from_step)
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a call's words hold addresses as integers
    std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<const void*>(from), Known ? Known : bytes);
}

/// The two have the same type, and `from` has at least the extents of `to`.
inline void copy_elements(const Strided& to, const Strided& from) {
  const Bits element = to.formal.element_bytes;
  const auto copy = element == 1   ? copy_row<1>
                    : element == 2 ? copy_row<2>
                    : element == 4 ? copy_row<4>
                    : element == 8 ? copy_row<8>
                                   : copy_row<0>;
  if (to.formal.rank == 0) return copy(to.address, 0, from.address, 0, 1, element);
  const std::size_t last = to.formal.rank - 1;
  const auto step = [&](const Strided& tensor, std::size_t axis) { return to_bits(tensor.strides[axis]) * element; };
  List<Bits> point(last, 0);
  for (bool more = true; more;) {
    Bits target = to.address;
    Bits source = from.address;
    for (std::size_t axis = 0; axis < last; ++axis) {
      target += point[axis] * step(to, axis);
      source += point[axis] * step(from, axis);
    }
    copy(target, step(to, last), source, step(from, last), to.extents[last], element);
    std::size_t axis = last;
    while (axis > 0 && ++point[axis - 1] == to_bits(to.extents[axis - 1])) point[--axis] = 0;
    more = axis > 0;
  }
}

} // namespace weft::detail
