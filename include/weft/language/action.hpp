// The two things besides values that a kernel can hand around: actions, and the addresses of elements.
#pragma once

#include "weft/language/recorder.hpp"

#include <utility>

namespace weft {

/// Something for a kernel to do that has no value. It happens only where `after` or `Builder::run` names it.
class [[nodiscard]] Action {
private:
  friend detail::Access;
  Action(detail::Access, detail::Value value) : inside_(std::move(value)) {}

  detail::Value inside_;
};

/// Where an element lies. An extern function receives it as a `T*`, and `T` is const unless a procedure may change it.
template <class T> class [[nodiscard]] Address {
private:
  friend detail::Access;
  Address(detail::Access, detail::Value value) : inside_(std::move(value)) {}
  Address(detail::Access, std::pair<detail::Recording, detail::Value> inside)
      : inside_(std::move(inside.second)), recording_(std::move(inside.first)) {}

  /// The procedure in which it was taken. One that a rule receives has none.
  friend const detail::Recording& recording_of(const Address& address) { return address.recording_; }

  detail::Value inside_;
  detail::Recording recording_;
};

namespace detail {

inline Value address_of_element(const Value& element, const char* function) {
  const Value& place = is_marker(element, Marker::recalled) ? element[0] : element;
  if (!place.is(Kind::read))
    fail("{} needs an element of a tensor, such as A(i, j). Compute this value in a tensor first.", {function});
  return marked(Marker::address_of, pointer_type, {place});
}

} // namespace detail
} // namespace weft
