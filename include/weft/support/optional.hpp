// A value or nothing: like std::optional, but far fewer functions to compile where `T` has a destructor.
#pragma once

#include <new>
#include <optional>

namespace weft::detail {

template <class T> class Optional {
public:
  Optional() {} // NOLINT(modernize-use-equals-default): the union would delete it
  Optional(std::nullopt_t) {}
  Optional(T value) : value_(static_cast<T&&>(value)), has_value_(true) {}
  Optional(const Optional& other) : has_value_(other.has_value_) {
    if (has_value_) new (&value_) T(other.value_);
  }
  Optional(Optional&& other) noexcept : has_value_(other.has_value_) {
    if (has_value_) new (&value_) T(static_cast<T&&>(other.value_));
  }
  Optional& operator=(Optional other) noexcept {
    this->~Optional();
    return *new (this) Optional(static_cast<Optional&&>(other));
  }
  ~Optional() {
    if (has_value_) value_.~T();
  }

  explicit operator bool() const { return has_value_; }
  bool has_value() const { return has_value_; }
  T value_or(T otherwise) const { return has_value_ ? value_ : otherwise; }

  T& operator*() { return value_; }
  const T& operator*() const { return value_; }
  T* operator->() { return &value_; }
  const T* operator->() const { return &value_; }

private:
  union {
    T value_;
  };
  bool has_value_ = false;
};

} // namespace weft::detail
