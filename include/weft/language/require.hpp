// What a function over tensors needs to check their shapes, whether those are fixed or known only at the call.
#pragma once

#include "weft/language/compute.hpp"
#include "weft/support/entry.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace weft {
namespace detail {

/// A constant, if `value` is provably the same in every call.
WEFT_ENTRY Value settled(const Value& value);

WEFT_ENTRY TensorHandle requiring(const TensorHandle& tensor, Precondition precondition, const Location& where);

} // namespace detail

/// The value of an integer or a condition, if it is sure to be the same in every call, as `n - n` and `n >= 0` are.
template <std::integral T> std::optional<T> known_value(const Expr<T>& expression) {
  const detail::Value value = detail::settled(detail::value_of(expression));
  if (!value.is(detail::Kind::constant)) return std::nullopt;
  return detail::from_bits<T>(value->payload);
}

/// `tensor`, provided that `condition` holds, which may use Dims and params. If it is known to be false this throws;
/// if it is not known, a kernel that reads the result checks it before it writes. `first` and `second` take the place
/// of the first two `{}` in `message`.
template <class T, std::size_t Rank>
[[nodiscard]] Tensor<T, Rank> require(const Expr<bool>& condition, const Tensor<T, Rank>& tensor, std::string message,
                                      const Index& first = 0, const Index& second = 0,
                                      detail::Location where = detail::Location::current()) {
  using namespace detail;
  Precondition precondition{value_of(condition), std::move(message), value_of(first), value_of(second)};
  return as_tensor<T, Rank>(requiring(handle_of(tensor), std::move(precondition), where));
}

} // namespace weft

#ifndef WEFT_COMPILE_ONCE
#include "weft/language/require_stage.hpp"
#endif
