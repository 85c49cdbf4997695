// What each GPU target provides for compiling and launching. The rest is shared.
#pragma once

#include "weft/lower/gpu/launch_plan.hpp"
#include "weft/runtime/device.hpp"
#include "weft/runtime/executable.hpp"
#include "weft/support/entry.hpp"

#include <cstddef>
#include <span>
#include <string>

namespace weft::detail::gpu {

using Functions = List<const DeviceFunction*>;

/// Compiled functions. Any number of threads may launch them at once.
struct Code : Counted {
  /// `function` is a position among those that were compiled. `blocks` are positive, and within the device's limits.
  virtual void launch(const Queue& queue, std::size_t function, const Extents& blocks,
                      std::span<const DevicePointer> buffers, std::span<const Bits> scalars) const = 0;
};

/// A target with its settings. `source` and `compile` run on a large stack.
struct Driver : Counted {
  virtual Machine machine() const = 0;
  virtual DeviceLimits limits() const = 0;
  virtual List<Rule> rules(Math math) const = 0;
  virtual std::string source(const Functions& functions) const = 0;
  virtual Ref<Code> compile(const Functions& functions) const = 0;
  /// Throws if there is none. `build` does not ask for it, so that a target may compile without one.
  virtual Ref<Device> device() const = 0;
};

WEFT_ENTRY Compiled compile_for_gpu(const Ref<Driver>& driver, const Program& program);

} // namespace weft::detail::gpu
