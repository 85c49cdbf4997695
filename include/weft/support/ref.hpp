// Shared ownership of immutable objects, with destruction that does not recurse.
#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <utility>

namespace weft::detail {

class Counted {
public:
  Counted() = default;
  Counted(const Counted&) noexcept {}
  Counted& operator=(const Counted&) = delete;
  virtual ~Counted() = default;

  void retain() const noexcept { owners_.fetch_add(1, std::memory_order_relaxed); }
  void release() const noexcept {
    if (owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy(this);
  }

private:
  /// Objects that die while another is being destroyed queue up, so any chain takes constant stack.
  static void destroy(const Counted* object) noexcept {
    thread_local const Counted* queue = nullptr;
    thread_local bool draining = false;
    object->next_dead_ = std::exchange(queue, object);
    if (std::exchange(draining, true)) return;
    while (queue) delete std::exchange(queue, queue->next_dead_);
    draining = false;
  }

  mutable std::atomic<std::uint32_t> owners_{0};
  mutable const Counted* next_dead_ = nullptr;
};

/// `T` derives from `Counted`, and may be incomplete until the reference is followed.
template <class T> class Ref {
public:
  Ref() = default;
  explicit Ref(const Counted* object) noexcept : object_(object) {
    if (object_) object_->retain();
  }
  template <std::derived_from<T> Derived> Ref(const Ref<Derived>& other) noexcept : Ref(other.get()) {}
  Ref(const Ref& other) noexcept : Ref(other.object_) {}
  Ref(Ref&& other) noexcept : object_(other.object_) { other.object_ = nullptr; }
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_) object_->release();
  }

  const T* get() const { return static_cast<const T*>(object_); }
  const T* operator->() const { return static_cast<const T*>(object_); }
  const T& operator*() const { return *get(); }
  explicit operator bool() const { return object_ != nullptr; }
  bool operator==(const Ref&) const = default;

private:
  const Counted* object_ = nullptr;
};

/// Freezes `object` on the heap.
template <std::derived_from<Counted> T> Ref<T> share(T object) { return Ref<T>(new T(std::move(object))); }

} // namespace weft::detail
