// Pseudo-random numbers for the search, and for its sample data.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::detail::tuning {

/// SplitMix64.
class Random {
public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t word = state_ += 0x9E37'79B9'7F4A'7C15U;
    word = (word ^ word >> 30) * 0xBF58'476D'1CE4'E5B9U;
    word = (word ^ word >> 27) * 0x94D0'49BB'1331'11EBU;
    return word ^ word >> 31;
  }

  std::size_t below(std::size_t count) { return bits() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  /// In [0, 1).
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

private:
  std::uint64_t state_;
};

} // namespace weft::detail::tuning
