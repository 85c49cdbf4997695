// The OpenCL target's driver and its entry points.
#pragma once

#include "weft/opencl.hpp"
#include "weft/targets/gpu/driver.hpp"
#include "weft/targets/opencl/code.hpp"
#include "weft/targets/opencl/dialect.hpp"
#include "weft/targets/opencl/find_device.hpp"
#include "weft/targets/opencl/intrinsics.hpp"

#include <cstdint>
#include <string>

namespace weft::detail {
namespace opencl {

inline Ref<ClDevice> open_device(const OpenCL& target) { return device_list().open(target.device, target.context); }

class ClDriver final : public gpu::Driver {
public:
  ClDriver(const OpenCL& target, Math math) : device_(open_device(target)), preamble_(target.preamble), math_(math) {}

  Machine machine() const override {
    const Features& features = device_->features;
    return {.name = "OpenCL", .fused_multiply_add = features.fast_fma, .rounded_division = features.rounded_division};
  }

  gpu::DeviceLimits limits() const override { return device_->features.limits; }
  List<Rule> rules(Math) const override { return native_rules(device_->features); }
  std::string source(const gpu::Functions& functions) const override { return print(functions).code; }
  Ref<Device> device() const override { return device_; }

  Ref<gpu::Code> compile(const gpu::Functions& functions) const override {
    return Ref<gpu::Code>(new ClCode(*device_, print(functions), functions));
  }

private:
  gpu::CSource print(const gpu::Functions& functions) const {
    OpenClC dialect(device_->features, math_);
    return gpu::print_c(dialect, functions, preamble_);
  }

  Ref<ClDevice> device_;
  std::string preamble_;
  Math math_;
};

} // namespace opencl

// NOLINTBEGIN(misc-definitions-in-headers): where these are not inline, only src/opencl.cpp includes them
WEFT_ENTRY Compiled compile_for_opencl(const OpenCL& target, const Program& program) {
  return gpu::compile_for_gpu(Ref<gpu::Driver>(new opencl::ClDriver(target, program.options.math)), program);
}

WEFT_ENTRY List<std::string> opencl_device_names() { return opencl::device_list().names(); }
WEFT_ENTRY Ref<Device> opencl_device(const OpenCL& target) { return opencl::open_device(target); }

WEFT_ENTRY Ref<Allocation> wrap_opencl_buffer(const OpenCL& target, _cl_mem* buffer, std::int64_t bytes) {
  return opencl::open_device(target)->wrap(buffer, bytes);
}

WEFT_ENTRY Ref<Queue> wrap_opencl_queue(const OpenCL& target, _cl_command_queue* queue) {
  return opencl::open_device(target)->wrap(queue);
}
// NOLINTEND(misc-definitions-in-headers)

} // namespace weft::detail
