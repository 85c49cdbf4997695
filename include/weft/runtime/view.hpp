// A strided view of host memory that somebody else owns.
//
// Views are often made in the line that calls a kernel, so what that takes is inlined even without optimization.
#pragma once

#include "weft/ir/type.hpp"
#include "weft/support/error.hpp"

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace weft {
namespace detail {

/// An extent or a stride in a braced list, which may mix integer types.
struct AnyInteger {
  template <Integer T> [[gnu::always_inline]] AnyInteger(T number) : value(static_cast<std::int64_t>(number)) {}
  std::int64_t value;
};

/// The braced list `{}`, from which no array bound can be deduced.
struct EmptyList {};

template <class T>
concept ViewElement = Element<std::remove_const_t<T>>;

template <std::size_t Rank> struct Geometry {
  static constexpr std::size_t rank = Rank;

  Geometry() = default;

  /// Row-major. Strides wrap rather than overflow; a call rejects such extents.
  [[gnu::always_inline]] explicit Geometry(const AnyInteger* shape) {
    Bits stride = 1;
    for (std::size_t axis = Rank; axis-- > 0; stride *= static_cast<Bits>(shape[axis].value)) {
      extents[axis] = shape[axis].value;
      strides[axis] = static_cast<std::int64_t>(stride);
    }
  }

  [[gnu::always_inline]] Geometry(const AnyInteger* shape, const AnyInteger* steps) {
    for (std::size_t axis = 0; axis != Rank; ++axis) {
      extents[axis] = shape[axis].value;
      strides[axis] = steps[axis].value;
    }
  }

  template <Integer T> explicit Geometry(const std::array<T, Rank>& shape) {
    Bits stride = 1;
    for (std::size_t axis = Rank; axis-- > 0; stride *= static_cast<Bits>(shape[axis])) {
      extents[axis] = static_cast<std::int64_t>(shape[axis]);
      strides[axis] = static_cast<std::int64_t>(stride);
    }
  }

  std::size_t size() const {
    std::size_t count = 1;
    for (std::size_t axis = 0; axis != Rank; ++axis) count *= static_cast<std::size_t>(extents[axis]);
    return count;
  }

  template <Integer... Indices> std::int64_t offset(Indices... indices) const {
    static_assert(sizeof...(Indices) == Rank, "weft: give one index for each dimension.");
    std::int64_t total = 0;
    [[maybe_unused]] std::size_t axis = 0;
    ((total += static_cast<std::int64_t>(indices) * strides[axis++]), ...);
    return total;
  }

  static std::array<std::int64_t, Rank> as_array(const std::int64_t* numbers) {
    std::array<std::int64_t, Rank> result{};
    for (std::size_t axis = 0; axis != Rank; ++axis) result[axis] = numbers[axis];
    return result;
  }

  // In the order of a call's words. Plain arrays, since indexing a std::array is a call where nothing is optimized.
  std::int64_t extents[Rank > 0 ? Rank : 1]{};
  std::int64_t strides[Rank > 0 ? Rank : 1]{};
};

} // namespace detail

/// `T` is const for data that is only read. Strides count elements, and may be negative or 0.
template <detail::ViewElement T, std::size_t Rank> class View {
public:
  View() = default;
  [[gnu::always_inline]] View(T* first, const detail::Geometry<Rank>& geometry) : data_(first), geometry_(geometry) {}

  template <class Mutable>
    requires std::same_as<const Mutable, T>
  View(const View<Mutable, Rank>& other) : View(other.data(), geometry_of(other)) {}

  /// The element whose indices are all 0.
  [[gnu::always_inline]] T* data() const { return data_; }
  std::array<std::int64_t, Rank> shape() const { return geometry_.as_array(geometry_.extents); }
  std::array<std::int64_t, Rank> strides() const { return geometry_.as_array(geometry_.strides); }
  /// The number of elements.
  std::size_t size() const { return geometry_.size(); }

  /// Indices are not checked.
  template <detail::Integer... Indices> T& operator()(Indices... indices) const {
    return data_[geometry_.offset(indices...)];
  }

private:
  [[gnu::always_inline]] friend const detail::Geometry<Rank>& geometry_of(const View& data) { return data.geometry_; }

  T* data_ = nullptr;
  detail::Geometry<Rank> geometry_;
};

/// Row-major data: `view(pointer, {m, n})`.
template <detail::ViewElement T, std::size_t Rank>
[[gnu::always_inline]] inline View<T, Rank> view(T* data, const detail::AnyInteger (&shape)[Rank]) {
  return {data, detail::Geometry<Rank>(shape)};
}

template <detail::ViewElement T, std::size_t Rank>
[[gnu::always_inline]] inline View<T, Rank> view(T* data, const detail::AnyInteger (&shape)[Rank],
                                                 const detail::AnyInteger (&strides)[Rank]) {
  return {data, detail::Geometry<Rank>(shape, strides)};
}

template <detail::ViewElement T, detail::Integer Extent, std::size_t Rank>
View<T, Rank> view(T* data, const std::array<Extent, Rank>& shape) {
  return {data, detail::Geometry<Rank>(shape)};
}

template <detail::ViewElement T, detail::Integer Extent, detail::Integer Stride, std::size_t Rank>
View<T, Rank> view(T* data, const std::array<Extent, Rank>& shape, const std::array<Stride, Rank>& strides) {
  detail::Geometry<Rank> geometry(shape);
  for (std::size_t axis = 0; axis != Rank; ++axis) geometry.strides[axis] = static_cast<std::int64_t>(strides[axis]);
  return {data, geometry};
}

/// One element, at rank 0: `view(pointer, {})`.
template <detail::ViewElement T> View<T, 0> view(T* data, detail::EmptyList = {}, detail::EmptyList = {}) {
  return {data, {}};
}

} // namespace weft
