// An array that stays on a target's device between calls.
#pragma once

#include "weft/runtime/array.hpp"
#include "weft/runtime/entry_points.hpp"
#include "weft/runtime/host_data.hpp"
#include "weft/runtime/target.hpp"

#ifndef WEFT_COMPILE_ONCE
#include "weft/runtime/device_data.hpp"
#endif

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

/// A braced list of integers of any types, or a `std::array`.
template <std::size_t Rank> struct ShapeList {
  template <Integer... Ts> ShapeList(Ts... numbers) : values{static_cast<std::int64_t>(numbers)...} {
    static_assert(sizeof...(Ts) == Rank, "weft: give the DeviceArray one extent for each dimension.");
  }
  template <Integer T> ShapeList(const std::array<T, Rank>& numbers) {
    for (std::size_t axis = 0; axis != Rank; ++axis) values[axis] = static_cast<std::int64_t>(numbers[axis]);
  }

  std::array<std::int64_t, Rank> values{};
};

/// What a user hands `DeviceArray::wrap`.
template <class T, class Element> struct Wrapped {
  using Buffer = Element*;
};
template <DeviceTarget T, class Element> struct Wrapped<T, Element> {
  using Buffer = typename Backend<T>::NativeBuffer;
};

} // namespace detail

/// It can be moved and swapped, but not copied. Its slices and views are `DeviceArray`s too, which share its memory
/// and keep it alive. `T` is const for one that kernels may only read.
template <detail::ViewElement T, std::size_t Rank> class DeviceArray {
public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  /// Fit only to be assigned.
  DeviceArray() = default;

  /// Row-major zeros: `DeviceArray<float, 2> a(Cuda{}, {m, n})`.
  DeviceArray(const Target& target, const detail::ShapeList<Rank>& shape,
              detail::Location where = detail::Location::current())
      : geometry_(shape.values) {
    detail::at_location(where, [&] { memory_ = detail::allocate_zeros(device_of(target), bytes_in(shape)); });
  }

  /// Row-major elements at the start of the caller's own buffer, which must outlive all that uses it. Copies nothing.
  template <detail::ConcreteTarget Settings>
  static DeviceArray wrap(const Settings& target, const typename detail::Wrapped<Settings, T>::Buffer& buffer,
                          const detail::ShapeList<Rank>& shape, detail::Location where = detail::Location::current()) {
    return detail::at_location(where, [&] {
      detail::DeviceMemory memory{device_of(Target(target)), {}, bytes_in(shape)};
      if (memory.bytes > 0) {
        if constexpr (detail::DeviceTarget<Settings>)
          memory.allocation = detail::Backend<Settings>::wrap_buffer(target, buffer, memory.bytes);
        else memory.allocation = detail::wrap_host_memory(buffer);
      }
      return DeviceArray(detail::Geometry<Rank>(shape.values), std::move(memory));
    });
  }

  DeviceArray(DeviceArray&& other) noexcept { swap(other); }
  DeviceArray& operator=(DeviceArray&& other) noexcept {
    DeviceArray(std::move(other)).swap(*this);
    return *this;
  }
  ~DeviceArray() = default;

  void swap(DeviceArray& other) noexcept {
    std::swap(geometry_, other.geometry_);
    std::swap(memory_, other.memory_);
  }
  friend void swap(DeviceArray& a, DeviceArray& b) noexcept { a.swap(b); }

  std::array<std::int64_t, Rank> shape() const { return geometry_.as_array(geometry_.extents); }
  std::array<std::int64_t, Rank> strides() const { return geometry_.as_array(geometry_.strides); }
  /// The number of elements.
  std::size_t size() const { return geometry_.size(); }

  /// `data` is a `View` or an `Array` of the same shape, or a contiguous range with all the elements in row-major
  /// order. Transfers return when they are done, and do not wait for streams.
  template <class Data> void upload(const Data& data, detail::Location where = detail::Location::current()) {
    static_assert(!std::is_const_v<T>, "weft: cannot upload into a DeviceArray of const elements.");
    transfer<detail::Transfer::upload>(data, where);
  }

  template <class Data>
    requires(!std::same_as<std::remove_cvref_t<Data>, detail::Location>)
  void download(Data&& data, detail::Location where = detail::Location::current()) const {
    transfer<detail::Transfer::download>(data, where);
  }

  [[nodiscard]] Array<value_type, Rank> download(detail::Location where = detail::Location::current()) const {
    Array<value_type, Rank> result(shape(), where);
    download(result, where);
    return result;
  }

  /// The indices [begin, end) of one dimension.
  [[nodiscard]] DeviceArray slice(detail::AnyInteger axis, detail::AnyInteger begin, detail::AnyInteger end,
                                  detail::Location where = detail::Location::current()) {
    return sliced<T>(axis.value, begin.value, end.value, where);
  }
  [[nodiscard]] DeviceArray<const T, Rank> slice(detail::AnyInteger axis, detail::AnyInteger begin,
                                                 detail::AnyInteger end,
                                                 detail::Location where = detail::Location::current()) const {
    return sliced<const T>(axis.value, begin.value, end.value, where);
  }

  /// The same memory with any other layout, starting `offset` elements after this array's first.
  template <std::size_t Count>
  [[nodiscard]] DeviceArray<T, Count> view(const detail::AnyInteger (&shape)[Count],
                                           const detail::AnyInteger (&strides)[Count], detail::AnyInteger offset = 0,
                                           detail::Location where = detail::Location::current()) {
    return part<T>(detail::Geometry<Count>(shape, strides), offset.value, where);
  }
  template <std::size_t Count>
  [[nodiscard]] DeviceArray<const T, Count>
  view(const detail::AnyInteger (&shape)[Count], const detail::AnyInteger (&strides)[Count],
       detail::AnyInteger offset = 0, detail::Location where = detail::Location::current()) const {
    return part<const T>(detail::Geometry<Count>(shape, strides), offset.value, where);
  }

private:
  template <detail::ViewElement, std::size_t> friend class DeviceArray;
  friend const detail::Geometry<Rank>& geometry_of(const DeviceArray& array) { return array.geometry_; }
  friend const detail::DeviceMemory& memory_of(const DeviceArray& array) { return array.memory_; }

  DeviceArray(const detail::Geometry<Rank>& geometry, detail::DeviceMemory memory)
      : geometry_(geometry), memory_(std::move(memory)) {}

  static std::int64_t bytes_in(const detail::ShapeList<Rank>& shape) {
    return detail::array_bytes({shape.values.data(), Rank}, sizeof(T));
  }

  template <detail::Transfer Direction, class Data> void transfer(Data& data, const detail::Location& where) const {
    constexpr detail::Actual actual = detail::actual_of<Data&>;
    constexpr bool fits = actual.form != detail::Form::none && actual.form != detail::Form::resident &&
                          actual.type == detail::actual_of<DeviceArray>.type &&
                          (actual.form != detail::Form::shaped || actual.rank == Rank);
    static_assert(fits, "weft: upload and download take host data of the DeviceArray's element type: a contiguous "
                        "range, or a view or an Array of its rank.");
    static_assert(!fits || actual.writable || Direction == detail::Transfer::upload,
                  "weft: cannot download into const data.");
    if constexpr (fits) detail::at_location(where, [&] { detail::transfer(Direction, *this, data); });
  }

  template <class Element, std::size_t Count>
  DeviceArray<Element, Count> part(const detail::Geometry<Count>& layout, std::int64_t offset,
                                   const detail::Location& where) const {
    const auto cut = [&] {
      return detail::part_of(memory_, {layout.extents, Count}, layout.strides, offset, sizeof(T));
    };
    return DeviceArray<Element, Count>(layout, detail::at_location(where, cut));
  }

  template <class Element>
  DeviceArray<Element, Rank> sliced(std::int64_t axis, std::int64_t begin, std::int64_t end,
                                    const detail::Location& where) const {
    if (axis < 0 || axis >= std::int64_t{Rank} || begin < 0 || begin > end || end > geometry_.extents[axis])
      detail::fail(where, "cannot slice [{}, {}) from dimension {} of a DeviceArray of shape {}.",
                   {begin, end, axis, detail::braced(geometry_.extents, Rank)});
    detail::Geometry<Rank> layout = geometry_;
    layout.extents[axis] = end - begin;
    return part<Element>(layout, layout.size() > 0 ? begin * layout.strides[axis] : 0, where);
  }

  detail::Geometry<Rank> geometry_;
  detail::DeviceMemory memory_;
};

} // namespace weft
