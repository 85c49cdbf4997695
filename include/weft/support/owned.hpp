// Sole ownership of a C library's handle, or of an object on the heap.
#pragma once

#include <cstdio>

namespace weft::detail {

/// Calls `dispose` on a handle that is not null.
template <class Handle, auto dispose> class Owned {
public:
  Owned() = default;
  explicit Owned(Handle handle) : handle_(handle) {}
  Owned(Owned&& other) noexcept : handle_(other.release()) {}
  Owned& operator=(Owned&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Owned() { reset(); }

  Handle get() const { return handle_; }
  explicit operator bool() const { return handle_ != nullptr; }

  Handle release() noexcept {
    const Handle handle = handle_;
    handle_ = nullptr;
    return handle;
  }

  void reset(Handle handle = nullptr) noexcept {
    if (handle_) dispose(handle_);
    handle_ = handle;
  }

private:
  Handle handle_ = nullptr;
};

template <class T> void delete_object(T* object) { delete object; }
template <class T> void delete_array(T* array) { delete[] array; }
template <class T> using OwnedObject = Owned<T*, delete_object<T>>;
template <class T> using OwnedArray = Owned<T*, delete_array<T>>;

inline void close_file(std::FILE* file) { std::fclose(file); }
using OwnedFile = Owned<std::FILE*, close_file>;

} // namespace weft::detail
