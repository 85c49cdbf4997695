// Which C++ values can stand for which arguments of a kernel. Typed calls apply the rule as they compile, and erased
// ones as they run.
#pragma once

#include "weft/ir/type.hpp"
#include "weft/lower/program.hpp"
#include "weft/runtime/device.hpp"
#include "weft/runtime/view.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

/// A `View` or an `Array`.
template <class T>
concept Shaped = requires(T& data) {
  geometry_of(data);
  data.data();
};

/// A `DeviceArray`.
template <class T>
concept Resident = requires(T& data) { memory_of(data); };

// Like std::data and std::size, but without their extra call where nothing is optimized.
template <class Range> [[gnu::always_inline]] inline auto first_of(Range& range) -> decltype(range.data()) {
  return range.data();
}
template <class T, std::size_t Length> [[gnu::always_inline]] inline T* first_of(T (&array)[Length]) { return array; }

template <class Range> [[gnu::always_inline]] inline std::size_t elements_in(Range& range) {
  if constexpr (std::is_array_v<Range>) return std::extent_v<Range>;
  else return static_cast<std::size_t>(range.size());
}

template <class T>
concept Contiguous = requires(T& range) {
  std::size(range);
  requires std::is_pointer_v<decltype(detail::first_of(range))>;
  requires ViewElement<std::remove_pointer_t<decltype(detail::first_of(range))>>;
};

enum class Form : std::uint8_t {
  none,
  value, ///< a scalar, or the one element of a tensor of rank 0
  range, ///< a tensor of rank 1, or of rank 0 if it has one element
  shaped,
  resident,
};

/// What the type of an argument says about it.
struct Actual {
  Form form = Form::none;
  Type type{};
  std::size_t rank = 0;
  bool writable = false;
};

template <class Pointee> constexpr Actual actual_with(Form form, std::size_t rank) {
  return {form, type_of<std::remove_const_t<Pointee>>, rank, !std::is_const_v<Pointee>};
}

/// `Given` is as a forwarding reference deduces it.
template <class Given> consteval Actual classify() {
  using T = std::remove_reference_t<Given>;
  if constexpr (Resident<T>) {
    constexpr std::size_t rank = std::remove_cvref_t<decltype(geometry_of(std::declval<T&>()))>::rank;
    using Pointee = typename T::element_type;
    return actual_with<std::conditional_t<std::is_const_v<T>, const Pointee, Pointee>>(Form::resident, rank);
  } else if constexpr (Shaped<T>) {
    constexpr std::size_t rank = std::remove_cvref_t<decltype(geometry_of(std::declval<T&>()))>::rank;
    return actual_with<std::remove_pointer_t<decltype(std::declval<T&>().data())>>(Form::shaped, rank);
  } else if constexpr (Contiguous<T>) {
    return actual_with<std::remove_pointer_t<decltype(detail::first_of(std::declval<T&>()))>>(Form::range, 1);
  } else if constexpr (ViewElement<T>) {
    return actual_with<std::conditional_t<std::is_lvalue_reference_v<Given>, T, const T>>(Form::value, 0);
  } else {
    return {};
  }
}

template <class Given> inline constexpr Actual actual_of = classify<Given>();

/// What the type of a kernel says about one argument.
struct Expected {
  Direction direction = Direction::scalar;
  Type type{};
  std::size_t rank = 0;

  constexpr std::size_t words() const { return direction == Direction::scalar ? type.lanes : 1 + 2 * rank; }
};

enum class Mismatch : std::uint8_t {
  none,
  count,
  not_scalar,
  lossy_scalar,
  not_data,
  element_type,
  rank,
  const_output
};

constexpr Mismatch mismatch(const Expected& expected, const Actual& actual) {
  if (expected.direction == Direction::scalar) {
    if (actual.form != Form::value) return Mismatch::not_scalar;
    if (actual.type.lanes != expected.type.lanes) return Mismatch::element_type;
    const bool converts = actual.type == expected.type || (actual.type.is_integer() && !expected.type.is_bool()) ||
                          (actual.type.is_float() && expected.type.is_float());
    return converts ? Mismatch::none : Mismatch::lossy_scalar;
  }
  if (actual.form == Form::none || (actual.form == Form::value && expected.rank > 0)) return Mismatch::not_data;
  if (actual.type != expected.type) return Mismatch::element_type;
  if (actual.rank != expected.rank && (actual.form != Form::range || expected.rank > 0)) return Mismatch::rank;
  return is_written(expected.direction) && !actual.writable ? Mismatch::const_output : Mismatch::none;
}

/// Whether the elements of an argument that is passed as `Given` die with the expression that passes it.
template <class Given>
inline constexpr bool is_transient =
    !std::is_lvalue_reference_v<Given> && !std::ranges::enable_borrowed_range<std::remove_cv_t<Given>> &&
    !Resident<Given> && !(Shaped<Given> && std::is_trivially_copyable_v<Given>);

/// What an `AnyArgument` holds.
struct ErasedData {
  Actual actual;
  bool transient = false;
  const void* data = nullptr;
  /// A copy of a value.
  List<std::byte> bytes{};
  /// Extents, then strides.
  List<std::int64_t> geometry{};
  DeviceMemory memory{};

  Bits lane(std::size_t which) const {
    const auto size = static_cast<std::size_t>(actual.type.scalar().bytes());
    Bits bits = 0; // its low bytes come first, on all the hosts that have a target
    std::memcpy(&bits, &bytes[which * size], size);
    return wrap_to(actual.type, bits);
  }

  Bits address() const { return actual.form == Form::resident ? memory.address() : reinterpret_cast<Bits>(data); }
};

} // namespace detail

/// An argument of any type, for an `AnyKernel`. It holds a scalar by value, shares the elements of a `DeviceArray`, and
/// only refers to those of any other tensor.
class AnyArgument {
public:
  template <class Given>
    requires(detail::actual_of<Given>.form != detail::Form::none)
  AnyArgument(Given&& given) : erased_{detail::actual_of<Given>, detail::is_transient<Given>} {
    constexpr detail::Actual actual = detail::actual_of<Given>;
    if constexpr (actual.form == detail::Form::value) {
      erased_.bytes.resize(sizeof(given));
      std::memcpy(erased_.bytes.data(), &given, sizeof(given));
      if constexpr (actual.writable) erased_.data = &given;
    } else if constexpr (actual.form == detail::Form::range) {
      erased_.data = detail::first_of(given);
      erased_.geometry = {static_cast<std::int64_t>(detail::elements_in(given)), 1};
    } else {
      if constexpr (actual.form == detail::Form::resident) erased_.memory = memory_of(given);
      else erased_.data = given.data();
      const auto& geometry = geometry_of(given);
      erased_.geometry = detail::List<std::int64_t>(geometry.extents, geometry.extents + actual.rank);
      erased_.geometry.insert(erased_.geometry.end(), geometry.strides, geometry.strides + actual.rank);
    }
  }

  explicit AnyArgument(detail::ErasedData erased) : erased_(std::move(erased)) {}

private:
  friend const detail::ErasedData& contents_of(const AnyArgument& argument) { return argument.erased_; }

  detail::ErasedData erased_;
};

} // namespace weft
