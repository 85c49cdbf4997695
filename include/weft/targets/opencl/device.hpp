// OpenCL's devices, buffers, queues and events, in the form that the runtime uses.
#pragma once

#include "weft/runtime/device.hpp"
#include "weft/targets/opencl/api.hpp"
#include "weft/targets/opencl/features.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace weft::detail::opencl {

struct ClAllocation final : Allocation {
  explicit ClAllocation(cl::Buffer memory) : buffer(std::move(memory)), root(buffer()) {}

  const void* space() const override { return root; }
  std::uint64_t alignment_bits() const override { return position; }

  Held<cl::Buffer> buffer;
  /// The buffer of which it is a sub-buffer, or else itself.
  cl_mem root;
  std::uint64_t position = 0;
};

inline const cl::Buffer& buffer_at(const DevicePointer& pointer) {
  return static_cast<const ClAllocation*>(pointer.allocation)->buffer;
}

struct ClTimestamp final : Timestamp {
  explicit ClTimestamp(cl::Event marker) : event(std::move(marker)) {}

  double seconds_since(const Timestamp& earlier) const override {
    const cl_ulong elapsed = nanoseconds() - static_cast<const ClTimestamp&>(earlier).nanoseconds();
    return 1e-9 * static_cast<double>(static_cast<std::int64_t>(elapsed));
  }

  cl_ulong nanoseconds() const {
    cl_ulong time = 0;
    check("wait for an event", [&] { return event.wait(); });
    check("time an event", [&] { return event.getProfilingInfo(CL_PROFILING_COMMAND_END, &time); });
    return time;
  }

  Held<cl::Event> event;
};

struct ClQueue final : Queue {
  explicit ClQueue(cl::CommandQueue commands) : queue(std::move(commands)) {}

  void upload(DevicePointer to, const void* from, std::int64_t bytes) const override {
    check("copy to the device",
          [&] { return queue.enqueueWriteBuffer(buffer_at(to), CL_FALSE, size(to.offset), size(bytes), from); });
  }

  void download(void* to, DevicePointer from, std::int64_t bytes) const override {
    check("copy from the device",
          [&] { return queue.enqueueReadBuffer(buffer_at(from), CL_FALSE, size(from.offset), size(bytes), to); });
  }

  void copy(DevicePointer to, DevicePointer from, std::int64_t bytes) const override {
    check("copy on the device", [&] {
      return queue.enqueueCopyBuffer(buffer_at(from), buffer_at(to), size(from.offset), size(to.offset), size(bytes));
    });
  }

  Ref<Timestamp> record() const override {
    if (!has(CL_QUEUE_PROFILING_ENABLE))
      fail("cannot record an event on this queue. Create it with CL_QUEUE_PROFILING_ENABLE.");
    cl::Event marker;
    check("record an event", [&] { return queue.enqueueMarkerWithWaitList(nullptr, &marker); });
    flush();
    return share(ClTimestamp(std::move(marker)));
  }

  void wait() const override {
    check("finish its work", [&] { return queue.finish(); });
  }

  /// A driver may otherwise hold work back until somebody waits for it.
  void flush() const {
    check("start its work", [&] { return queue.flush(); });
  }

  bool has(cl_command_queue_properties property) const {
    return (query<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES) & property) != 0;
  }

  static std::size_t size(std::int64_t bytes) { return static_cast<std::size_t>(bytes); }

  Held<cl::CommandQueue> queue;
};

inline gpu::DeviceLimits limits_of(const cl::Device& device) {
  const auto threads = query<std::vector<std::size_t>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  gpu::DeviceLimits limits;
  limits.threads_in_block = static_cast<std::int64_t>(query<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
  for (std::size_t axis = 0; axis < 3; ++axis) limits.threads[axis] = static_cast<std::int64_t>(threads.at(axis));
  // OpenCL states no limit on a grid. Drivers count threads in 32 bits, and some count blocks along y and z in 16.
  limits.blocks[0] = std::min<std::int64_t>(INT32_MAX, UINT32_MAX / limits.threads_in_block);
  limits.shared_bytes = static_cast<std::int64_t>(query<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE));
  limits.vector_bytes = 16;
  // No version or extension says which threads of a block make up a subgroup, so none are known to shuffle.
  limits.subgroup = 1;
  const auto version = query<std::string>(device, CL_DEVICE_VERSION);
  limits.needs_plain_barriers = version.find("pocl") != std::string::npos || version.find("PoCL") != std::string::npos;
  return limits;
}

/// Throws for a device that can run no kernel at all.
inline Features features_of(const cl::Device& device) {
  const auto floats = query<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  const std::string extensions = query<std::string>(device, CL_DEVICE_EXTENSIONS);
  const std::string version = query<std::string>(device, CL_DEVICE_VERSION);
  Features features{.device_name = query<std::string>(device, CL_DEVICE_NAME),
                    .limits = limits_of(device),
                    .doubles = extensions.find("cl_khr_fp64") != std::string::npos,
                    .subnormals = (floats & CL_FP_DENORM) != 0,
                    .infinities = (floats & CL_FP_INF_NAN) != 0,
                    .fast_fma = (floats & CL_FP_FMA) != 0,
                    .rounded_division = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
                    .long_atomics = extensions.find("cl_khr_int64_base_atomics") != std::string::npos,
                    .extended_long_atomics = extensions.find("cl_khr_int64_extended_atomics") != std::string::npos};
  const auto require = [&](bool present, const char* feature) {
    if (!present) fail("the OpenCL device '{}' lacks {}, which weft needs.", {features.device_name, feature});
  };
  require(!version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1"), "version 1.2");
  require(query<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) != 0, "a compiler");
  require(query<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) != 0, "little-endian memory");
  const bool is_full = query<std::string>(device, CL_DEVICE_PROFILE) == "FULL_PROFILE";
  require(is_full || extensions.find("cles_khr_int64") != std::string::npos, "64-bit integers");
  require((floats & CL_FP_ROUND_TO_NEAREST) != 0, "rounding to nearest");
  return features;
}

struct ClDevice final : Device {
  /// Makes a context of its own if `given` is null.
  ClDevice(const cl::Device& which, const cl::Context& given)
      : device(which), features(features_of(which)),
        largest_buffer(query<cl_ulong>(which, CL_DEVICE_MAX_MEM_ALLOC_SIZE)),
        context(given() ? given : create<cl::Context>("open the device", which, nullptr, nullptr, nullptr)),
        first_uses(create<cl::CommandQueue>("create a queue", context, device, cl_command_queue_properties{0})) {}

  std::string name() const override { return features.device_name; }

  Ref<Allocation> allocate(std::int64_t bytes) const override {
    if (static_cast<cl_ulong>(bytes) > largest_buffer)
      fail("cannot allocate {} bytes on '{}': a buffer there holds at most {} (CL_DEVICE_MAX_MEM_ALLOC_SIZE).",
           {bytes, name(), largest_buffer});
    const std::string doing = text("allocate {} bytes", {bytes});
    ClAllocation made(
        create<cl::Buffer>(doing, context, cl_mem_flags{CL_MEM_READ_WRITE}, ClQueue::size(bytes), nullptr));
    // Some drivers find the memory only at its first use, when the pool could no longer make room.
    check(doing, [&] { return first_uses.enqueueFillBuffer(made.buffer, cl_uchar{0}, 0, 1); });
    check(doing, [&] { return first_uses.finish(); });
    return share(std::move(made));
  }

  Ref<Queue> new_queue() const override {
    const cl_command_queue_properties timed = CL_QUEUE_PROFILING_ENABLE;
    return share(ClQueue(create<cl::CommandQueue>("create a queue", context, device, timed)));
  }

  Ref<Allocation> wrap(cl_mem handle, std::int64_t bytes) const {
    if (!handle) fail("cannot wrap a null cl_mem.");
    ClAllocation wrapped(cl::Buffer(handle, true));
    const cl::Buffer& buffer = wrapped.buffer;
    require_own(query<cl::Context>(buffer, CL_MEM_CONTEXT), "buffer");
    if (const auto size = query<std::size_t>(buffer, CL_MEM_SIZE); size < ClQueue::size(bytes))
      fail("cannot wrap a buffer of {} bytes: that shape takes {}.", {size, bytes});
    if (const auto parent = query<cl::Memory>(buffer, CL_MEM_ASSOCIATED_MEMOBJECT); parent()) wrapped.root = parent();
    // A device may use the host's memory as it lies, which is then all the alignment that there is.
    void* const host = query<void*>(buffer, CL_MEM_HOST_PTR);
    wrapped.position = host ? reinterpret_cast<std::uintptr_t>(host) : query<std::size_t>(buffer, CL_MEM_OFFSET);
    return share(std::move(wrapped));
  }

  Ref<Queue> wrap(cl_command_queue handle) const {
    if (!handle) fail("cannot launch on a null cl_command_queue.");
    ClQueue wrapped(cl::CommandQueue(handle, true));
    require_own(query<cl::Context>(wrapped.queue, CL_QUEUE_CONTEXT), "queue");
    if (query<cl::Device>(wrapped.queue, CL_QUEUE_DEVICE)() != device())
      fail("this queue is for another device of its context than '{}'. Set OpenCL::device to match.", {name()});
    if (wrapped.has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
      fail("cannot launch on an out-of-order queue. Create it without CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE.");
    return share(std::move(wrapped));
  }

  void require_own(const cl::Context& owner, const char* what) const {
    if (owner() != context())
      fail("this {} belongs to another context. Give that to weft, as in OpenCL{.context = context}.", {what});
  }

  cl::Device device;
  Features features;
  cl_ulong largest_buffer;
  cl::Context context;
  cl::CommandQueue first_uses;
};

} // namespace weft::detail::opencl
