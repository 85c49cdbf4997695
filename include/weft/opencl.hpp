// The OpenCL target: kernels in OpenCL C, for any device of version 1.2 or later.
#pragma once

#include "weft/lower/program.hpp"
#include "weft/runtime/device.hpp"
#include "weft/runtime/executable.hpp"
#include "weft/runtime/target.hpp"
#include "weft/support/entry.hpp"
#include "weft/support/error.hpp"

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

// What OpenCL's handles point to, so that the user chooses which of its headers to include, and for which version.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
struct _cl_command_queue;
struct _cl_context;
struct _cl_mem;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace weft {

struct OpenCL {
  /// A position among the devices of all platforms, with GPUs first; or among those of `context`.
  int device = 0;
  /// OpenCL C that goes before the kernels, for `call_extern` to call.
  std::string preamble{};
  /// The caller's own `cl_context`, which wrapping its buffers and queues takes. weft holds it until the process ends.
  _cl_context* context = nullptr;
};

namespace detail {

WEFT_ENTRY Compiled compile_for_opencl(const OpenCL& target, const Program& program);
WEFT_ENTRY List<std::string> opencl_device_names();
WEFT_ENTRY Ref<Device> opencl_device(const OpenCL& target);
WEFT_ENTRY Ref<Allocation> wrap_opencl_buffer(const OpenCL& target, _cl_mem* buffer, std::int64_t bytes);
WEFT_ENTRY Ref<Queue> wrap_opencl_queue(const OpenCL& target, _cl_command_queue* queue);

template <> struct Backend<OpenCL> {
  using NativeBuffer = _cl_mem*;
  using NativeQueue = _cl_command_queue*;

  static constexpr std::string_view name = "opencl";

  static OpenCL parse(std::string_view option) { return {.device = parse_device_number(name, option)}; }

  static bool available(const OpenCL& target) noexcept {
    try {
      return static_cast<bool>(device(target));
    } catch (const std::exception&) {
      return false;
    }
  }

  static Compiled compile(const OpenCL& target, const Program& program) { return compile_for_opencl(target, program); }
  static List<std::string> devices() { return opencl_device_names(); }
  static Ref<Device> device(const OpenCL& target) { return opencl_device(target); }
  static Ref<Queue> wrap_queue(const OpenCL& target, NativeQueue queue) { return wrap_opencl_queue(target, queue); }
  static Ref<Allocation> wrap_buffer(const OpenCL& target, NativeBuffer buffer, std::int64_t bytes) {
    return wrap_opencl_buffer(target, buffer, bytes);
  }
};

template <class Dependent> OpenCL linked_target(Slot<2, Dependent>);

} // namespace detail
} // namespace weft

#ifndef WEFT_COMPILE_ONCE
#include "weft/targets/gpu/compile.hpp"
#include "weft/targets/opencl/compile.hpp"
#endif
