// OpenCL C, built for a device and ready to launch.
#pragma once

#include "weft/targets/gpu/c_printer.hpp"
#include "weft/targets/gpu/driver.hpp"
#include "weft/targets/opencl/device.hpp"

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <utility>

namespace weft::detail::opencl {

class ClCode final : public gpu::Code {
public:
  /// Refers to `functions`.
  ClCode(const ClDevice& device, const gpu::CSource& source, const gpu::Functions& functions) : functions_(functions) {
    auto program = create<cl::Program>("take the kernel's source", device.context, source.code, false);
    // Some drivers print their warnings.
    const char* const options = device.features.rounded_division ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
    if (!succeeds([&] { return program.build(device.device, options); })) {
      std::string log;
      check("compile the kernel", [&] { return program.getBuildInfo(device.device, CL_PROGRAM_BUILD_LOG, &log); });
      fail("OpenCL cannot compile the kernel for '{}'. Check any preamble and extern calls.\n{}", {device.name(), log});
    }
    for (const std::string& name : source.names)
      kernels_.push_back(create<cl::Kernel>("load the kernel", program, name.c_str()));
  }

  void launch(const Queue& queue, std::size_t which, const gpu::Extents& blocks, std::span<const DevicePointer> buffers,
              std::span<const Bits> scalars) const override {
    const gpu::DeviceFunction& function = *functions_[which];
    const auto& own = static_cast<const ClQueue&>(queue);
    const std::lock_guard lock(mutex_);
    cl::Kernel& kernel = kernels_[which];
    cl_uint position = 0;
    const auto pass = [&](const void* value, std::int64_t bytes) {
      check("pass an argument", [&] { return kernel.setArg(position++, static_cast<std::size_t>(bytes), value); });
    };
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      cl_mem memory = buffers[i].allocation ? buffer_at(buffers[i])() : nullptr;
      const cl_long first = buffers[i].offset / function.buffers[i]->element.bytes();
      pass(static_cast<const void*>(&memory), sizeof(cl_mem));
      pass(&first, sizeof first);
    }
    // A value's low bytes come first.
    for (std::size_t i = 0; i < scalars.size(); ++i) pass(&scalars[i], function.scalars[i].type().bytes());
    const cl::NDRange all = threads_in(blocks, function);
    const cl::NDRange each = threads_in({1, 1, 1}, function);
    check("launch the kernel", [&] { return own.queue.enqueueNDRangeKernel(kernel, cl::NullRange, all, each); });
    own.flush();
  }

private:
  static cl::NDRange threads_in(const gpu::Extents& blocks, const gpu::DeviceFunction& function) {
    const auto along = [&](std::size_t axis) {
      return static_cast<std::size_t>(blocks[axis] * function.threads[axis]);
    };
    return {along(0), along(1), along(2)};
  }

  gpu::Functions functions_;
  /// A kernel holds its arguments until it is enqueued.
  mutable std::mutex mutex_;
  mutable List<Held<cl::Kernel>> kernels_;
};

} // namespace weft::detail::opencl
