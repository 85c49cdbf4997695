// Aligned host memory, and the limits on the shapes that it may hold.
#pragma once

#include "weft/support/error.hpp"
#include "weft/support/limits.hpp"

#include <cstddef>
#include <cstdint>
#include <new>
#include <string>
#include <utility>

namespace weft::detail {

/// "{2, 3}"
inline std::string braced(const std::int64_t* numbers, std::size_t count) {
  List<std::string> items(count);
  for (std::size_t i = 0; i < count; ++i) items[i] = std::to_string(numbers[i]);
  return "{" + join(items) + "}";
}

/// The number of elements, or -1 if that or an extent is outside [0, limits::size).
inline std::int64_t element_count(const std::int64_t* extents, std::size_t rank) {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (extents[axis] < 0 || extents[axis] >= limits::size) return -1;
    if (__builtin_mul_overflow(count, extents[axis], &count)) count = limits::size; // a later 0 still gives 0
  }
  return count < limits::size ? count : -1;
}

class Storage {
public:
  /// A cache line, and the widest vector.
  static constexpr std::align_val_t alignment{64};

  Storage() = default;

  /// The memory is not initialized.
  explicit Storage(std::size_t bytes) : bytes_(::operator new(bytes, alignment, std::nothrow)) {
    if (!bytes_) fail("cannot allocate {} bytes.", {bytes});
  }

  Storage(Storage&& other) noexcept : bytes_(std::exchange(other.bytes_, nullptr)) {}
  Storage& operator=(Storage other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Storage() { ::operator delete(bytes_, alignment); }

  [[gnu::always_inline]] void* get() const { return bytes_; }

private:
  void* bytes_ = nullptr;
};

} // namespace weft::detail
