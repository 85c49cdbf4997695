// The elements that candidates are run on, and the comparison of what they give with what they should.
#pragma once

#include "weft/ir/arithmetic.hpp"
#include "weft/ir/print.hpp"
#include "weft/tune/random.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

namespace weft::detail::tuning {

/// Dense elements on the host. A `std::vector` copies and compares them quickly even where nothing is optimized.
using Bytes = std::vector<unsigned char>;

enum class Signs : std::uint8_t { mixed, positive };

/// Small integers, or multiples of 1/8 in [-1, 1] but 0. Their sums and products are exact in any order, unless they
/// are very long, and every term of them counts.
inline void fill_with_samples(Bytes& bytes, Type type, Signs signs, Random& random) {
  constexpr std::size_t kinds = 16;
  const Type scalar = type.scalar();
  Bits samples[kinds];
  for (std::size_t i = 0; i < kinds; ++i) {
    const std::size_t magnitude = i / 2;
    const double divisor = signs == Signs::mixed && i % 2 != 0 ? -8 : 8;
    samples[i] = scalar.is_float() ? rounded_to(scalar, static_cast<double>(magnitude + 1) / divisor)
                                   : wrap_to(scalar, magnitude);
  }
  const auto size = static_cast<std::size_t>(scalar.bytes());
  for (unsigned char *next = bytes.data(), *const end = next + bytes.size(); next != end; next += size)
    std::memcpy(next, &samples[random.below(kinds)], size); // the low bytes come first, on all hosts that have a target
}

/// It looks at the bits, since this may be compiled with -ffast-math.
inline bool is_finite(double value) { return to_bits(value) << 1 < Bits{0x7FF} << 53; }

/// Allows for the rounding of a reduction that is taken in another order.
inline double usual_tolerance(Type type) {
  if (type.is_half()) return type.category == Category::bfloat ? 2e-2 : 4e-3;
  return type.bits == 32 ? 1e-4 : 1e-10;
}

/// What one output should hold.
class ExpectedOutput {
public:
  ExpectedOutput() = default;

  /// An error is measured against the element's own size plus the typical one, so that terms may cancel.
  ExpectedOutput(Bytes bytes, Type type, double tolerance)
      : bytes_(std::move(bytes)), type_(type.scalar()), tolerance_(tolerance) {
    if (!type_.is_float()) return;
    std::vector<double> sizes;
    for (std::size_t i = 0; i < count(); i += count() / most_sampled + 1)
      if (const double size = std::abs(number(bytes_, i)); size > 0 && is_finite(size)) sizes.push_back(size);
    std::sort(sizes.begin(), sizes.end());
    if (!sizes.empty()) typical_ = sizes[sizes.size() / 2];
  }

  /// Differs in every element, so it shows one that a candidate leaves unwritten.
  Bytes opposite() const {
    Bytes bytes = bytes_;
    const auto size = static_cast<std::size_t>(type_.bytes());
    const Bits marker = type_.is_float() ? rounded_to(type_, -HUGE_VAL) : 0;
    for (unsigned char *next = bytes.data(), *const end = next + bytes.size(); next != end; next += size)
      if (!type_.is_float()) *next ^= 1U;
      else if (std::memcmp(next, &marker, size) == 0) std::memset(next, 0, size);
      else std::memcpy(next, &marker, size);
    return bytes;
  }

  bool has_nan() const {
    for (std::size_t i = 0, total = type_.is_float() ? count() : 0; i < total; i += total / most_sampled + 1)
      if (is_nan(number(bytes_, i))) return true;
    return false;
  }

  /// The first wrong element, in words, or nothing.
  std::string difference(const Bytes& actual) const {
    if (actual == bytes_) return {};
    for (std::size_t i = 0, total = count(); i < total; ++i)
      if (!is_close(bits(actual, i), bits(bytes_, i)))
        return text("holds {} at element {}, not {}",
                    {constant_text(type_, bits(actual, i)), i, constant_text(type_, bits(bytes_, i))});
    return {};
  }

private:
  static constexpr std::size_t most_sampled = 4'093;

  std::size_t count() const { return bytes_.size() / static_cast<std::size_t>(type_.bytes()); }

  Bits bits(const Bytes& bytes, std::size_t i) const {
    const auto size = static_cast<std::size_t>(type_.bytes());
    Bits element = 0;
    std::memcpy(&element, &bytes[i * size], size);
    return type_.is_signed() ? wrap_to(type_, element) : element;
  }

  double number(const Bytes& bytes, std::size_t i) const { return floating_value(type_, bits(bytes, i)); }

  bool is_close(Bits actual, Bits expected) const {
    if (actual == expected || !type_.is_float()) return actual == expected;
    const double got = floating_value(type_, actual);
    const double wanted = floating_value(type_, expected);
    if (is_nan(got) || is_nan(wanted)) return is_nan(got) && is_nan(wanted);
    return is_finite(wanted) && is_finite(got) && std::abs(got - wanted) <= tolerance_ * (std::abs(wanted) + typical_);
  }

  Bytes bytes_;
  Type type_;
  double tolerance_ = 0;
  /// The median size of those that are finite and not 0.
  double typical_ = 0;
};

} // namespace weft::detail::tuning
