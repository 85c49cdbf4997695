// A few scalars as one element of a tensor, as the host stores them.
#pragma once

#include <concepts>
#include <cstddef>

namespace weft {

/// `N` scalars with no padding, aligned as one of them: `Vec<std::uint8_t, 3>{255, 0, 0}`. Lanes are not checked.
template <class T, std::size_t N> struct Vec {
  using value_type = T;

  static constexpr std::size_t size() { return N; }

  template <std::integral Lane> constexpr T& operator[](Lane lane) { return lanes[lane]; }
  template <std::integral Lane> constexpr const T& operator[](Lane lane) const { return lanes[lane]; }

  constexpr T* begin() { return lanes; }
  constexpr T* end() { return lanes + N; }
  constexpr const T* begin() const { return lanes; }
  constexpr const T* end() const { return lanes + N; }

  constexpr bool operator==(const Vec&) const = default;

  T lanes[N];
};

} // namespace weft
