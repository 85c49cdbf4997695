// What an intrinsic means on f16 and bf16: its meaning on float, rounded, wherever that is the right answer.
#pragma once

#include "weft/ir/arithmetic.hpp"

#include <cmath>
#include <concepts>
#include <cstdint>
#include <string_view>

namespace weft::detail {

/// Even in double the sum may be inexact and land on a tie, so it is moved one place toward what was lost.
inline Bits half_fma(Type type, Bits a, Bits b, Bits c) {
  const double product = floating_value(type, a) * floating_value(type, b);
  const double addend = floating_value(type, c);
  const double sum = product + addend;
  const double lost = std::fabs(product) > std::fabs(addend) ? addend - (sum - product) : product - (sum - addend);
  const bool moves = !is_nan(lost) && lost != 0 && to_bits(sum) % 2 == 0;
  return rounded_to(type, moves ? std::nextafter(sum, lost * HUGE_VAL) : sum);
}

inline Bits half_nextafter(Type type, Bits from, Bits toward) {
  const double x = floating_value(type, from);
  const double y = floating_value(type, toward);
  if (is_nan(x)) return from;
  if (is_nan(y) || x == y) return toward;
  if (x == 0) return (toward & HalfFormat::sign_bit) + 1;
  return (x < y) == (x > 0) ? from + 1 : from - 1;
}

template <class Tag, Half T, class... Rest> auto half_meaning(T first, Rest... rest) {
  constexpr std::string_view name = Tag::name;
  if constexpr (name == "fma") {
    return from_bits<T>(half_fma(type_of<T>, first.bits, rest.bits...));
  } else if constexpr (name == "nextafter") {
    return from_bits<T>(half_nextafter(type_of<T>, first.bits, rest.bits...));
  } else {
    const auto result = Tag::meaning(static_cast<float>(first), static_cast<float>(rest)...);
    if constexpr (std::same_as<decltype(result), const float>) return T(result);
    else return result;
  }
}

} // namespace weft::detail
