// The built-in intrinsics: for each, its description, its tag in `weft::op`, and its function.
#pragma once

#include "weft/intrinsics/intrinsic.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

/// One row. `reference` is its meaning, in terms of the C++ scalars `x...`.
#define WEFT_INTRINSIC(function, Tag, Accepted, arity, reference)                                                      \
  namespace detail {                                                                                                   \
  struct Tag : Intrinsic<Accepted, arity> {                                                                            \
    static constexpr const char* name = #function;                                                                     \
    static auto meaning(auto... x) { return reference; }                                                               \
  };                                                                                                                   \
  }                                                                                                                    \
  namespace op {                                                                                                       \
  inline constexpr detail::Tag function{};                                                                             \
  }                                                                                                                    \
  template <class... Xs>                                                                                               \
    requires(detail::Operands<Xs...> && sizeof...(Xs) == (arity))                                                      \
  detail::CallOf<detail::Tag, Xs...> function(const Xs&... operands) {                                                 \
    return detail::call_intrinsic<detail::Tag>(operands...);                                                           \
  }

namespace weft {

namespace detail {
template <Integer T> constexpr auto without_sign(T value) { return static_cast<std::make_unsigned_t<T>>(value); }
} // namespace detail

WEFT_INTRINSIC(clz, Clz, Integers, 1, std::countl_zero(without_sign(x)...))
WEFT_INTRINSIC(ctz, Ctz, Integers, 1, std::countr_zero(without_sign(x)...))
WEFT_INTRINSIC(popcount, Popcount, Integers, 1, std::popcount(without_sign(x)...))
WEFT_INTRINSIC(sqrt, Sqrt, Floats, 1, std::sqrt(x...))

} // namespace weft

#undef WEFT_INTRINSIC
