// What a procedure can assign to: the elements of its arrays, and its variables.
#pragma once

#include "weft/language/action.hpp"
#include "weft/language/recorder.hpp"

#include <cstddef>
#include <utility>

namespace weft {

template <class T, std::size_t Rank> class Mutable;

namespace detail {

/// What `h[i]` gives: the value that the element had there and then. As a temporary, it can also be assigned.
template <class T> class Place : public Expr<T> {
public:
  using StoresWhenAssigned = void;

  Place(Recording recording, const Value& element)
      : Expr<T>(Access{}, recording->load(element)), recording_(std::move(recording)) {}
  Place(const Place&) = default;
  ~Place() = default;

  // These return nothing, so that `a[i] = b[j] = x` cannot take the old value of `b[j]` for `x`.
  // NOLINTBEGIN(misc-unconventional-assign-operator)
  void operator=(const Place& other) && { recording_->store(element(), value_of(other)); }
  template <Operand X> void operator=(const X& operand) && { recording_->store(element(), value_as<T>(operand)); }
  template <class X> void operator=(const X&) & { report<unless(never<X>, Mistake::assigned_copy)>(); }
  // NOLINTEND(misc-unconventional-assign-operator)

  void operator++() && { std::move(*this) += 1; }
  void operator--() && { std::move(*this) -= 1; }
  Expr<T> operator++(int) && { return std::move(*this) += 1, *this; }
  Expr<T> operator--(int) && { return std::move(*this) -= 1, *this; }

  friend void swap(Place&& first, Place&& second) { // NOLINT(performance-noexcept-swap): it records statements
    first.recording_->store(first.element(), value_of(second));
    second.recording_->store(second.element(), value_of(first));
  }

  /// Runs `operation` on the element's address and `operands`, once and here.
  Value apply(const Ref<Operation>& operation, Type result, Values operands) const {
    operands.insert(operands.begin(), address_of_element(element(), "an update"));
    return recording_->run(call(operation, result, std::move(operands)));
  }

  const Value& element() const { return value_of(*this)[0]; }
  const Recording& recording() const { return recording_; }

private:
  Recording recording_;
};

template <class T, std::size_t Rank> struct Subscript<Mutable<T, Rank>, T> {
  using Result = Place<T>;
  static Result of(const Mutable<T, Rank>& array, Values indices) {
    const auto& [recording, stage] = Access::inside(array);
    return {recording, read(stage, 0, std::move(indices))};
  }
};

} // namespace detail

/// A tensor that a procedure may change: an output, or a local or shared array. Copies refer to the same elements.
template <class T, std::size_t Rank> class Mutable {
public:
  using value_type = T;
  static constexpr std::size_t rank = Rank;

  Shape<Rank> shape() const { return detail::as_shape<Rank>(inside_.second->shape); }

  template <class... Xs> detail::Place<T> operator()(const Xs&... subscripts) const {
    return detail::Subscripted<Mutable, T, Rank>(*this, {})(subscripts...);
  }

  template <class X> detail::FirstSubscript<Mutable, T, Rank> operator[](const X& subscript) const {
    return detail::Subscripted<Mutable, T, Rank>(*this, {})[subscript];
  }

private:
  friend detail::Access;
  using Inside = std::pair<detail::Recording, detail::Ref<detail::Stage>>;
  Mutable(detail::Access, Inside inside) : inside_(std::move(inside)) {}

  Inside inside_;
};

/// A value that a procedure may change. It behaves as a C++ variable does: each use reads it, and a copy is a new one.
template <class T> class Variable {
public:
  using ExpressionOf = T;
  using StoresWhenAssigned = void;

  // There are no moves: `std::swap` assigns to what it has moved from, and expects the other to keep its value.
  Variable(const Variable& other)
      : recording_(other.recording_), place_(recording_->declare_variable(value_of(other), name_of(other.place_))) {}
  ~Variable() = default;

  Variable& operator=(const Variable& other) { // NOLINT(bugprone-unhandled-self-assignment): it loads, then stores
    recording_->store(place_, value_of(other));
    return *this;
  }

  template <detail::Operand X> Variable& operator=(const X& operand) {
    recording_->store(place_, detail::value_as<T>(operand));
    return *this;
  }

  template <class X> void operator=(const X&) const { // NOLINT(misc-unconventional-assign-operator): it only reports
    detail::report<detail::unless(detail::never<X>, detail::Mistake::const_variable)>();
  }

  Variable& operator++() { return *this += 1; }
  Variable& operator--() { return *this -= 1; }
  Expr<T> operator++(int) { return exchanged(*this + 1); }
  Expr<T> operator--(int) { return exchanged(*this - 1); }

  /// A lane of a `Vec`.
  template <class X> auto operator[](const X& lane) const { return Expr<T>(*this)[lane]; }
  explicit operator bool() const { return static_cast<bool>(Expr<T>()); }

private:
  friend detail::Access;
  Variable(detail::Access, std::pair<detail::Recording, detail::Value> inside)
      : recording_(std::move(inside.first)), place_(std::move(inside.second)) {}

  Expr<T> exchanged(const Expr<T>& next) {
    const Expr<T> old = *this;
    *this = next;
    return old;
  }

  friend detail::Value value_of(const Variable& variable) { return variable.recording_->load(variable.place_); }

  detail::Recording recording_;
  detail::Value place_;
};

} // namespace weft
