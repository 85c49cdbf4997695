// What each target provides for memory and for ordering work. Any thread may use any of it at any time.
#pragma once

#include "weft/support/ref.hpp"

#include <cstdint>
#include <string>

namespace weft::detail {

/// Memory on a device, either weft's own or wrapped.
struct Allocation : Counted {
  /// Two allocations can overlap only if they are in the same space. That of the host is null.
  virtual const void* space() const { return this; }
  /// The position of its first byte in its space, which stands for its address where only alignment matters.
  virtual std::uint64_t alignment_bits() const { return 0; }
};

struct DevicePointer {
  /// Null for a tensor with no elements.
  const Allocation* allocation = nullptr;
  /// In bytes, and a multiple of the element's size.
  std::int64_t offset = 0;

  DevicePointer operator+(std::int64_t bytes) const { return {allocation, offset + bytes}; }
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

/// Where the elements of a `DeviceArray` are.
struct DeviceMemory {
  Ref<Device> device;
  /// Null if it has no bytes.
  Ref<Allocation> allocation;
  std::int64_t bytes = 0;
  /// Of the element whose indices are all 0, in bytes.
  std::int64_t offset = 0;

  DevicePointer first() const { return {allocation.get(), offset}; }

  /// What the checks of a call take for the address of that element. Like a real one, it is far from 0.
  std::uint64_t address() const {
    if (!allocation) return 0;
    const std::uint64_t origin = allocation->space() ? std::uint64_t{1} << 62 : 0;
    return origin + allocation->alignment_bits() + static_cast<std::uint64_t>(offset);
  }
};

} // namespace weft::detail
