// What the integer intrinsics mean, on C++ scalars.
#pragma once

#include "weft/ir/type.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace weft::detail {

template <Integer T> constexpr auto without_sign(T value) { return static_cast<std::make_unsigned_t<T>>(value); }

/// The integer of twice the width, for a `T` of up to 32 bits.
template <class T, class Unsigned = std::conditional_t<
                       sizeof(T) == 1, std::uint16_t, std::conditional_t<sizeof(T) == 2, std::uint32_t, std::uint64_t>>>
using Widened = std::conditional_t<std::is_signed_v<T>, std::make_signed_t<Unsigned>, Unsigned>;

template <Integer T> T saturated(Wide exact) {
  return static_cast<T>(std::clamp(exact, type_of<T>.lowest(), type_of<T>.highest()));
}

template <Integer T> T plain_rotate_left(T x, T count) {
  return static_cast<T>(std::rotl(without_sign(x), static_cast<int>(count & 63)));
}
template <Integer T> T plain_rotate_right(T x, T count) {
  return static_cast<T>(std::rotr(without_sign(x), static_cast<int>(count & 63)));
}

/// The groups of `group` bits in `x`, in the opposite order.
template <Integer T> T plain_reverse(T x, int group) {
  Bits result = 0;
  for (int at = 0; at < type_of<T>.bits; at += group) result = result << group | (to_bits(x) >> at) % (1U << group);
  return from_bits<T>(result);
}

template <Integer T> T plain_multiply_high(T a, T b) {
  __extension__ using Product = unsigned __int128; // two of the largest operands would overflow `Wide`
  return static_cast<T>(static_cast<Product>(a) * static_cast<Product>(b) >> type_of<T>.bits);
}

template <Integer T> Widened<T> plain_widening_multiply(T a, T b) { return static_cast<Widened<T>>(Wide{a} * b); }
template <Integer T> T plain_saturating_add(T a, T b) { return saturated<T>(Wide{a} + b); }
template <Integer T> T plain_saturating_sub(T a, T b) { return saturated<T>(Wide{a} - b); }
template <Integer T> T plain_rounding_average(T a, T b) { return static_cast<T>((Wide{a} + b + 1) >> 1); }
template <Integer T> auto plain_absolute_difference(T a, T b) {
  return static_cast<std::make_unsigned_t<T>>(a < b ? Wide{b} - a : Wide{a} - b);
}

/// Each result type makes an operation of its own.
constexpr const char* saturating_cast_name(Type to) {
  constexpr const char* names[2][4] = {
      {"saturating_cast<u8>", "saturating_cast<u16>", "saturating_cast<u32>", "saturating_cast<u64>"},
      {"saturating_cast<i8>", "saturating_cast<i16>", "saturating_cast<i32>", "saturating_cast<i64>"}};
  return names[to.is_signed() ? 1 : 0][std::countr_zero(to.bits) - 3];
}

} // namespace weft::detail
