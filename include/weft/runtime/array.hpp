// A row-major array in host memory that it owns.
#pragma once

#include "weft/runtime/storage.hpp"
#include "weft/runtime/view.hpp"
#include "weft/support/error.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft {

/// Starts as zeros, is aligned to 64 bytes, and copies its elements when it is copied. As a range, and through `[]`, it
/// is flat. Indices are not checked.
template <detail::Element T, std::size_t Rank> class Array {
public:
  using value_type = T;

  /// Has no elements, or one at rank 0.
  Array() {
    if constexpr (Rank == 0) allocate(detail::Location::current());
  }

  /// `Array<float, 2> a({m, n})`
  template <std::size_t Count>
  explicit Array(const detail::AnyInteger (&shape)[Count], detail::Location where = detail::Location::current()) {
    static_assert(Count == Rank, "weft: give the Array one extent for each dimension.");
    geometry_ = detail::Geometry<Rank>(shape);
    allocate(where);
  }

  template <detail::Integer Extent>
  explicit Array(const std::array<Extent, Rank>& shape, detail::Location where = detail::Location::current())
      : geometry_(shape) {
    allocate(where);
  }

  Array(const Array& other) : geometry_(other.geometry_), size_(other.size_), storage_(size_ * sizeof(T)) {
    std::copy(other.begin(), other.end(), begin());
  }
  Array(Array&& other) noexcept { swap(*this, other); }
  Array& operator=(Array other) noexcept {
    swap(*this, other);
    return *this;
  }
  ~Array() = default;

  friend void swap(Array& a, Array& b) noexcept {
    std::swap(a.geometry_, b.geometry_);
    std::swap(a.size_, b.size_);
    std::swap(a.storage_, b.storage_);
  }

  [[gnu::always_inline]] T* data() { return static_cast<T*>(storage_.get()); }
  [[gnu::always_inline]] const T* data() const { return static_cast<const T*>(storage_.get()); }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::array<std::int64_t, Rank> shape() const { return geometry_.as_array(geometry_.extents); }
  std::array<std::int64_t, Rank> strides() const { return geometry_.as_array(geometry_.strides); }

  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }

  template <detail::Integer Offset> T& operator[](Offset offset) { return data()[offset]; }
  template <detail::Integer Offset> const T& operator[](Offset offset) const { return data()[offset]; }

  template <detail::Integer... Indices> T& operator()(Indices... indices) {
    return data()[geometry_.offset(indices...)];
  }
  template <detail::Integer... Indices> const T& operator()(Indices... indices) const {
    return data()[geometry_.offset(indices...)];
  }

  View<T, Rank> view() { return {data(), geometry_}; }
  View<const T, Rank> view() const { return {data(), geometry_}; }
  operator View<T, Rank>() { return view(); }
  operator View<const T, Rank>() const { return view(); }

private:
  [[gnu::always_inline]] friend const detail::Geometry<Rank>& geometry_of(const Array& array) {
    return array.geometry_;
  }

  void allocate(const detail::Location& where) {
    const std::int64_t count = detail::element_count(geometry_.extents, Rank);
    if (count < 0)
      detail::fail(where, "cannot make an Array of shape {}: extents and their product must lie in [0, 2^47).",
                   {detail::braced(geometry_.extents, Rank)});
    size_ = static_cast<std::size_t>(count);
    storage_ = detail::at_location(where, [&] { return detail::Storage(size_ * sizeof(T)); });
    std::fill(begin(), end(), T{});
  }

  detail::Geometry<Rank> geometry_;
  std::size_t size_ = 0;
  detail::Storage storage_;
};

} // namespace weft
