// The memory for one kernel's temporaries.
#pragma once

#include "weft/support/limits.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <new>
#include <utility>

namespace weft::detail::cpu {

/// Keeps a few large blocks between calls. The C library would return them to the system, and every
/// call would fault their pages in again, which can take longer than the kernel.
class Heap {
public:
  static constexpr std::size_t alignment = 64;
  static constexpr std::size_t smallest_kept = std::size_t{32} << 10;
  static constexpr std::size_t most_bytes_kept = std::size_t{128} << 20;
  static constexpr std::size_t most_blocks_kept = 64;

  Heap() = default;
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap() {
    for (std::size_t i = 0; i < count_; ++i) destroy(kept_[i]);
  }

  /// Null if there is not enough memory.
  void* allocate(std::size_t bytes) noexcept {
    if (bytes >= std::size_t{limits::size}) return nullptr;
    if (Header* block = bytes >= smallest_kept ? reuse(bytes) : nullptr) return block + 1;
    void* memory = ::operator new(sizeof(Header) + bytes, std::align_val_t{alignment}, std::nothrow);
    return memory ? new (memory) Header{bytes} + 1 : nullptr;
  }

  void release(void* memory) noexcept {
    if (!memory) return;
    Header* block = static_cast<Header*>(memory) - 1;
    if (block->bytes < smallest_kept || block->bytes > most_bytes_kept) return destroy(block);
    const std::lock_guard lock(mutex_);
    while (count_ == most_blocks_kept || kept_bytes_ + block->bytes > most_bytes_kept) destroy(take(0));
    kept_[count_++] = block;
    kept_bytes_ += block->bytes;
  }

  std::size_t kept_bytes() const {
    const std::lock_guard lock(mutex_);
    return kept_bytes_;
  }

private:
  struct alignas(alignment) Header {
    std::size_t bytes;
  };

  static void destroy(Header* block) noexcept { ::operator delete(block, std::align_val_t{alignment}); }

  /// The smallest block that is large enough, and of those the latest, which is likeliest to be in a cache.
  Header* reuse(std::size_t bytes) noexcept {
    const std::lock_guard lock(mutex_);
    std::size_t best = count_;
    for (std::size_t i = 0; i < count_; ++i)
      if (kept_[i]->bytes >= bytes && (best == count_ || kept_[i]->bytes <= kept_[best]->bytes)) best = i;
    return best == count_ ? nullptr : take(best);
  }

  Header* take(std::size_t position) noexcept {
    Header* block = kept_[position];
    for (--count_; position < count_; ++position) kept_[position] = kept_[position + 1];
    kept_bytes_ -= block->bytes;
    return block;
  }

  mutable std::mutex mutex_;
  /// The oldest comes first.
  std::array<Header*, most_blocks_kept> kept_{};
  std::size_t count_ = 0;
  std::size_t kept_bytes_ = 0;
};

} // namespace weft::detail::cpu
