// A kernel's device functions: the usual ones compiled together at once, and each of the others at its first launch.
#pragma once

#include "weft/support/stack.hpp"
#include "weft/targets/gpu/driver.hpp"
#include "weft/targets/gpu/strided_copy.hpp"

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <utility>

namespace weft::detail::gpu {

class DeviceCode {
public:
  /// Needs `on_large_stack`, and refers to `functions`.
  DeviceCode(Ref<Driver> driver, const List<DeviceFunction>& functions)
      : driver_(std::move(driver)), functions_(functions) {
    for (const DeviceFunction& function : functions) {
      positions_.push_back(usual_.size());
      if (!function.is_fallback) usual_.push_back(&function);
    }
    if (!usual_.empty()) usual_code_ = driver_->compile(usual_);
  }

  const Driver& driver() const { return *driver_; }

  std::string source() const {
    std::string result;
    on_large_stack([&] { result = driver_->source(usual_); });
    return result;
  }

  void launch(const Queue& queue, std::size_t which, const Extents& blocks, std::span<const DevicePointer> buffers,
              std::span<const Bits> scalars) const {
    const DeviceFunction& function = functions_[which];
    if (function.is_fallback)
      late(text("fallback {}", {which}), [&] { return function; }).launch(queue, 0, blocks, buffers, scalars);
    else usual_code_->launch(queue, positions_[which], blocks, buffers, scalars);
  }

  /// Copies between tensors of the same shape, with any strides.
  void copy(const Queue& queue, const Placed& to, const Placed& from) const {
    const StridedCopy work(to, from, driver_->limits());
    late(work.variant(), [&] { return work.function(); }).launch(queue, 0, work.blocks, work.buffers, work.scalars);
  }

private:
  /// The function stays, since a driver's code may refer to it.
  struct Late {
    DeviceFunction function;
    Ref<Code> code;
  };

  const Code& late(const std::string& key, FunctionRef<DeviceFunction()> define) const {
    const std::lock_guard lock(mutex_);
    Late& entry = late_[key];
    const auto compile = [&] {
      entry.function = define();
      entry.code = driver_->compile({&entry.function});
    };
    if (!entry.code) on_large_stack(compile);
    return *entry.code;
  }

  Ref<Driver> driver_;
  const List<DeviceFunction>& functions_;
  Functions usual_;
  /// Of each function among `usual_`.
  List<std::size_t> positions_;
  Ref<Code> usual_code_;
  mutable std::mutex mutex_;
  mutable HashMap<std::string, Late> late_;
};

} // namespace weft::detail::gpu
