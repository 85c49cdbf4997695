// The types of IR values, and their correspondence with C++ types.
#pragma once

#include "weft/support/half.hpp"
#include "weft/support/limits.hpp"
#include "weft/support/vec.hpp"

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

namespace weft::detail {

/// Holds every value of every integer type, and sums and products of indices that may wrap.
__extension__ using Wide = __int128;

enum class Category : std::uint8_t {
  none,
  boolean,
  signed_integer,
  unsigned_integer,
  floating, ///< IEEE 754, of 16, 32 or 64 bits
  bfloat,
  pointer,
};

struct Type {
  Category category = Category::none;
  std::uint8_t bits = 0;
  std::uint16_t lanes = 1;

  constexpr bool operator==(const Type&) const = default;

  constexpr bool is_bool() const { return category == Category::boolean; }
  constexpr bool is_signed() const { return category == Category::signed_integer; }
  constexpr bool is_unsigned() const { return category == Category::unsigned_integer; }
  constexpr bool is_integer() const { return is_signed() || is_unsigned(); }
  constexpr bool is_float() const { return category == Category::floating || category == Category::bfloat; }
  /// f16 or bf16.
  constexpr bool is_half() const { return is_float() && bits == 16; }
  constexpr bool is_vector() const { return lanes > 1; }

  constexpr Type with_lanes(std::int64_t count) const { return {category, bits, static_cast<std::uint16_t>(count)}; }
  constexpr Type with_category(Category other) const { return {other, bits, lanes}; }
  constexpr Type scalar() const { return with_lanes(1); }

  /// Size in memory, where a bool takes a byte.
  constexpr std::int64_t bytes() const { return std::int64_t{(bits + 7) / 8} * lanes; }

  /// The extremes of an integer or bool type.
  constexpr Wide lowest() const { return is_signed() ? -(Wide{1} << (bits - 1)) : 0; }
  constexpr Wide highest() const { return (Wide{1} << (bits - (is_signed() ? 1 : 0))) - 1; }
};

/// Whether `wide` holds every value of `narrow`, and is of the same family.
constexpr bool holds(Type wide, Type narrow) {
  if (wide.is_integer() && narrow.is_integer())
    return wide.lowest() <= narrow.lowest() && wide.highest() >= narrow.highest();
  if (wide.is_float() && narrow.is_half() && wide.bits > 16) return true;
  return wide.category == narrow.category && wide.bits >= narrow.bits;
}

template <class T>
concept Integer = std::integral<T> && !std::same_as<std::remove_cv_t<T>, bool> && sizeof(T) <= 8;

template <class T>
concept Half = std::same_as<T, f16> || std::same_as<T, bf16>;

template <class T>
concept Floating = std::same_as<T, float> || std::same_as<T, double> || Half<T>;

template <class T>
concept Number = Integer<T> || Floating<T>;

template <class T>
concept Primitive = (Number<T> || std::same_as<T, bool>) && std::same_as<T, std::remove_cv_t<T>>;

template <class T> inline constexpr bool is_valid_vec = false;
template <Primitive T, std::size_t N> inline constexpr bool is_valid_vec<Vec<T, N>> = N >= 2 && N <= limits::components;

/// What an expression or a tensor may hold.
template <class T>
concept Element = Primitive<T> || is_valid_vec<T>;

template <Element T>
inline constexpr Type type_of = std::same_as<T, bool>   ? Type{Category::boolean, 1}
                                : std::same_as<T, bf16> ? Type{Category::bfloat, 16}
                                : Floating<T>           ? Type{Category::floating, sizeof(T) * 8}
                                : std::is_signed_v<T>   ? Type{Category::signed_integer, sizeof(T) * 8}
                                                        : Type{Category::unsigned_integer, sizeof(T) * 8};

template <Primitive T, std::size_t N>
  requires is_valid_vec<Vec<T, N>>
inline constexpr Type type_of<Vec<T, N>> = type_of<T>.with_lanes(N);

inline constexpr Type bool_type = type_of<bool>;
inline constexpr Type index_type = type_of<std::int64_t>;
inline constexpr Type pointer_type{Category::pointer, 64};
inline constexpr Type void_type{};

/// One scalar of a type that is known from context. An integer is extended to 64 bits by its own
/// signedness; a floating-point number keeps its bit pattern in the low bits.
using Bits = std::uint64_t;

template <Primitive T> constexpr Bits to_bits(T value) {
  if constexpr (std::same_as<T, float>) return std::bit_cast<std::uint32_t>(value);
  else if constexpr (std::same_as<T, double>) return std::bit_cast<Bits>(value);
  else if constexpr (Half<T>) return value.bits;
  else return static_cast<Bits>(static_cast<std::int64_t>(value));
}

template <Primitive T> constexpr T from_bits(Bits bits) {
  if constexpr (std::same_as<T, float>) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  else if constexpr (std::same_as<T, double>) return std::bit_cast<double>(bits);
  else if constexpr (Half<T>) return std::bit_cast<T>(static_cast<std::uint16_t>(bits));
  else return static_cast<T>(bits);
}

constexpr HalfFormat format_of(Type half) { return half.category == Category::bfloat ? bf16_format : f16_format; }

/// Keeps the low bits that `type` has room for, and extends them.
constexpr Bits wrap_to(Type type, Bits bits) {
  const int spare = 64 - type.bits;
  if (type.is_signed()) return static_cast<Bits>(static_cast<std::int64_t>(bits << spare) >> spare);
  return bits << spare >> spare;
}

constexpr Wide integer_value(Type type, Bits bits) {
  return type.is_signed() ? Wide{static_cast<std::int64_t>(bits)} : Wide{bits};
}

/// "i32", "f32x8", "bool".
inline std::string to_string(Type type) {
  std::string name = "void";
  if (type.is_bool()) name = "bool";
  else if (type.category == Category::pointer) name = "pointer";
  else if (type.category == Category::bfloat) name = "bf16";
  else if (type.bits) name = (type.is_float() ? "f" : type.is_signed() ? "i" : "u") + std::to_string(type.bits);
  return type.is_vector() ? name + "x" + std::to_string(type.lanes) : name;
}

} // namespace weft::detail
