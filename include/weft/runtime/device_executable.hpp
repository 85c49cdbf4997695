// What a target makes of a program for a device with memory of its own.
#pragma once

#include "weft/runtime/backlog.hpp"
#include "weft/runtime/device.hpp"
#include "weft/runtime/executable.hpp"

namespace weft::detail {

/// Where one tensor of a call is.
struct Home {
  /// Null in host memory.
  const DeviceMemory* memory = nullptr;
  /// Whether its inner stride is not 1, or it is an input that an output would overwrite too early.
  bool needs_copy = false;
};

class DeviceExecutable : public Executable {
public:
  const DeviceExecutable* on_device() const final { return this; }

  /// Throws if there is none.
  virtual Ref<Device> device() const = 0;

  /// Does not wait. `words` are all those of a call that has passed its checks. `homes` has an entry for each
  /// argument, or is null if all are in host memory.
  virtual void enqueue(Backlog& backlog, const Bits* words, const Home* homes) const = 0;
};

} // namespace weft::detail
