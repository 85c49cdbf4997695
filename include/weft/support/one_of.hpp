// A value of one of several types, kept on the heap: like std::variant, but cheaper to compile.
#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

namespace weft::detail {

/// Copies are deep. Moving it leaves the content where it is, and the source fit only to be assigned.
template <class... Ts> class OneOf {
public:
  template <class T>
    requires(std::same_as<T, Ts> || ...)
  OneOf(T content) : box_(new Boxed<T>(static_cast<T&&>(content))) {}
  OneOf(const OneOf& other) : box_(other.box_->clone()) {}
  OneOf(OneOf&& other) noexcept : box_(std::exchange(other.box_, nullptr)) {}
  OneOf& operator=(OneOf other) noexcept {
    std::swap(box_, other.box_);
    return *this;
  }
  ~OneOf() { delete box_; }

  /// Null if it holds another type.
  template <class T> T* as() { return box_->which == position<T> ? &static_cast<Boxed<T>*>(box_)->content : nullptr; }
  template <class T> const T* as() const { return const_cast<OneOf*>(this)->as<T>(); }

  template <class Visitor> void visit(const Visitor& visitor) const { ((as<Ts>() ? visitor(*as<Ts>()) : void()), ...); }

private:
  template <class T>
  static constexpr std::size_t position = [] {
    std::size_t before = 0;
    static_cast<void>(((!std::same_as<T, Ts> && ++before > 0) && ...));
    return before;
  }();

  struct Box {
    explicit Box(std::size_t type) : which(type) {}
    virtual ~Box() = default;
    virtual Box* clone() const = 0;
    std::size_t which;
  };

  template <class T> struct Boxed final : Box {
    explicit Boxed(T value) : Box(position<T>), content(static_cast<T&&>(value)) {}
    Box* clone() const override { return new Boxed(content); }
    T content;
  };

  Box* box_;
};

} // namespace weft::detail
