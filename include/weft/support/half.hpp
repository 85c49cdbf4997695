// The two 16-bit floating-point types, as the host stores and converts them.
#pragma once

#include <algorithm>
#include <bit>
#include <compare>
#include <concepts>
#include <cstdint>

namespace weft {
namespace detail {

/// A sign, an exponent and a fraction in 16 bits, laid out as IEEE 754 does. Conversions work on integers, so that
/// neither the rounding mode nor -ffast-math affects them.
struct HalfFormat {
  static constexpr unsigned sign_bit = 0x8000;

  int fraction_bits;

  constexpr int bias() const { return (1 << (14 - fraction_bits)) - 1; }
  constexpr unsigned infinity() const { return (sign_bit - 1) >> fraction_bits << fraction_bits; }
  constexpr unsigned quiet_bit() const { return 1U << (fraction_bits - 1); }

  /// The pattern nearest to significand * 2^exponent, with ties to even.
  constexpr std::uint16_t nearest(bool negative, std::uint64_t significand, int exponent) const {
    const int leading = std::max(63 - std::countl_zero(significand) + exponent, 1 - bias());
    const int dropped = leading - fraction_bits - exponent;
    std::uint64_t pattern = 0;
    if (significand != 0 && dropped < 64) {
      pattern = dropped > 0 ? significand >> dropped : significand << -dropped;
      if (dropped > 0 && (significand << (64 - dropped) | (pattern & 1)) > std::uint64_t{1} << 63) ++pattern;
      // The leading 1 adds one to the exponent, and so does a carry out of the fraction.
      pattern += static_cast<std::uint64_t>(leading + bias() - 1) << fraction_bits;
    }
    return static_cast<std::uint16_t>(std::min<std::uint64_t>(pattern, infinity()) | (negative ? sign_bit : 0));
  }

  constexpr std::uint16_t nearest(double value) const {
    constexpr std::uint64_t one = std::uint64_t{1} << 52;
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const int biased = static_cast<int>(bits >> 52 & 0x7FF);
    const std::uint64_t fraction = bits & (one - 1);
    const std::uint16_t rounded = nearest(bits >> 63 != 0, one | fraction, biased - 1075);
    if (biased != 0x7FF || fraction == 0) return rounded;
    return static_cast<std::uint16_t>(rounded | quiet_bit() | fraction >> (52 - fraction_bits));
  }

  constexpr float value_of(std::uint16_t pattern) const {
    const unsigned magnitude = pattern & (sign_bit - 1);
    unsigned bits = magnitude << (23 - fraction_bits);
    if (magnitude >= infinity()) {
      bits |= 0x7F80'0000;
    } else if (magnitude != 0 && bias() != 127) {
      const int shift = std::max(std::countl_zero(bits) - 8, 0); // makes a subnormal normal
      bits = (bits << shift) + (static_cast<unsigned>(127 - bias() - shift) << 23);
    }
    return std::bit_cast<float>(bits | (pattern & sign_bit) << 16);
  }
};

inline constexpr HalfFormat f16_format{10};
inline constexpr HalfFormat bf16_format{7};

/// What `f16` and `bf16` have in common. It is trivial, as `float` is.
template <HalfFormat Format> struct HalfBase {
  HalfBase() = default;

  /// Rounds once, to nearest even.
  template <class T>
    requires(std::same_as<T, float> || std::same_as<T, double>)
  constexpr explicit HalfBase(T value) : bits(Format.nearest(static_cast<double>(value))) {}

  template <std::integral T> constexpr explicit HalfBase(T value) : bits() {
    const bool negative = std::signed_integral<T> && static_cast<std::int64_t>(value) < 0;
    const auto pattern = static_cast<std::uint64_t>(+value);
    bits = Format.nearest(negative, negative ? 0 - pattern : pattern, 0);
  }

  template <HalfFormat Other>
  constexpr explicit HalfBase(HalfBase<Other> other) : HalfBase(static_cast<float>(other)) {}

  /// Exact.
  template <std::floating_point T> constexpr explicit operator T() const {
    return static_cast<T>(Format.value_of(bits));
  }

  /// By value, as for `float`: the two zeros are equal, and NaN equals nothing.
  friend constexpr bool operator==(HalfBase a, HalfBase b) { return std::is_eq(a <=> b); }
  friend constexpr std::partial_ordering operator<=>(HalfBase a, HalfBase b) {
    return Format.value_of(a.bits) <=> Format.value_of(b.bits);
  }

  std::uint16_t bits;
};

} // namespace detail

/// IEEE 754 binary16: 5 bits of exponent and 10 of fraction.
struct f16 : detail::HalfBase<detail::f16_format> { // NOLINT(readability-identifier-naming): it is spelled like float
  using HalfBase::HalfBase;
};

/// The upper half of a float: 8 bits of exponent and 7 of fraction.
struct bf16 : detail::HalfBase<detail::bf16_format> { // NOLINT(readability-identifier-naming): as above
  using HalfBase::HalfBase;
};

} // namespace weft
