// A value or nothing: like std::optional, but far fewer functions to compile where `T` has a destructor.
#pragma once

#include <new>
#include <optional>

namespace weft::detail {

template <class T> class Optional {
public:
  Optional() {} // NOLINT(modernize-use-equals-default): the union would delete it
  Optional(std::nullopt_t) {}
  Optional(T value) : content(static_cast<T&&>(value)), has_value_(true) {}
  Optional(const Optional& other) : has_value_(other.has_value_) {
    if (has_value_) new (&content) T(other.content);
  }
  Optional(Optional&& other) noexcept : has_value_(other.has_value_) {
    if (has_value_) new (&content) T(static_cast<T&&>(other.content));
  }
  Optional& operator=(Optional other) noexcept {
    this->~Optional();
    return *new (this) Optional(static_cast<Optional&&>(other));
  }
  ~Optional() {
    if (has_value_) content.~T();
  }

  explicit operator bool() const { return has_value_; }
  bool has_value() const { return has_value_; }
  T value_or(const T& otherwise) const { return has_value_ ? content : otherwise; }

  T& operator*() { return content; }
  const T& operator*() const { return content; }
  T* operator->() { return &content; }
  const T* operator->() const { return &content; }

private:
  union {
    T content;
  };
  bool has_value_ = false;
};

} // namespace weft::detail
