// Random choices that a seed reproduces with any standard library.
#pragma once

#include "weft/support/list.hpp"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

namespace weft::test::differential {

using detail::List;

/// The order in which a call's arguments are evaluated varies between compilers, so draw at most once in each call.
class Random {
public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// SplitMix64.
  std::uint64_t bits() {
    std::uint64_t word = state_ += 0x9E37'79B9'7F4A'7C15U;
    word = (word ^ word >> 30) * 0xBF58'476D'1CE4'E5B9U;
    word = (word ^ word >> 27) * 0x94D0'49BB'1331'11EBU;
    return word ^ word >> 31;
  }

  std::size_t below(std::size_t count) { return bits() % count; }
  bool chance(std::size_t percent) { return below(100) < percent; }

  /// Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(below(static_cast<std::size_t>(high - low + 1)));
  }

  template <class T> T pick(std::initializer_list<T> options) { return options.begin()[below(options.size())]; }
  template <class T> T pick(const List<T>& options) { return options[below(options.size())]; }

  template <class T> void shuffle(List<T>& items) {
    for (std::size_t count = items.size(); count > 1; --count) std::swap(items[count - 1], items[below(count)]);
  }

private:
  std::uint64_t state_;
};

} // namespace weft::test::differential
