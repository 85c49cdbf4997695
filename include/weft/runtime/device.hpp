// What each target provides for memory and for ordering work. Any thread may use any of it at any time.
#pragma once

#include "weft/support/ref.hpp"

#include <cstdint>
#include <string>

namespace weft::detail {

/// Memory on a device, either weft's own or wrapped.
struct Allocation : Counted {
  /// Stands for the address of its first byte where only alignment matters.
  virtual std::uint64_t alignment_bits() const { return 0; }
};

struct DevicePointer {
  /// Null for a tensor with no elements.
  const Allocation* allocation = nullptr;
  /// In bytes, and a multiple of the element's size.
  std::int64_t offset = 0;
};

/// A point in a queue's work.
struct Timestamp : Counted {
  /// Waits for this point. `earlier` is of the same device.
  virtual double seconds_since(const Timestamp& earlier) const = 0;
};

/// Runs its work in order. The caller keeps memory alive, on the host too, until `wait` returns.
struct Queue : Counted {
  virtual void upload(DevicePointer to, const void* from, std::int64_t bytes) const = 0;
  virtual void download(void* to, DevicePointer from, std::int64_t bytes) const = 0;
  virtual void copy(DevicePointer to, DevicePointer from, std::int64_t bytes) const = 0;
  virtual Ref<Timestamp> record() const = 0;
  virtual void wait() const = 0;
};

/// Targets that name the same device share one of these, for as long as the process lives.
struct Device : Counted {
  virtual std::string name() const = 0;
  /// `bytes` is positive. The memory is aligned to at least 64 bytes.
  virtual Ref<Allocation> allocate(std::int64_t bytes) const = 0;
  virtual Ref<Queue> new_queue() const = 0;
};

} // namespace weft::detail
