// The CUDA target: kernels compiled by NVRTC and launched through the driver, both of which load at run time.
#pragma once

#include "weft/lower/program.hpp"
#include "weft/runtime/device.hpp"
#include "weft/runtime/executable.hpp"
#include "weft/runtime/target.hpp"
#include "weft/support/entry.hpp"
#include "weft/support/error.hpp"

#include <cstdint>
#include <string>
#include <string_view>

struct CUstream_st;

namespace weft {

struct Cuda {
  /// As CUDA numbers them. Work runs in the device's primary context, which the CUDA runtime uses too.
  int device = 0;
  /// What to compile for, such as "sm_90" or "compute_80". With one, `build` needs no GPU. By default, the device's.
  std::string arch{};
  /// CUDA C++ that comes before the kernels, to define the `__device__` functions that they call as externs.
  std::string preamble{};
};

namespace detail {
namespace cuda {

/// A device pointer, as either of CUDA's two interfaces spells it.
struct Address {
  Address(const void* pointer) : bits(reinterpret_cast<std::uintptr_t>(pointer)) {}
  Address(unsigned long long pointer) : bits(pointer) {}

  std::uint64_t bits;
};

WEFT_ENTRY bool is_available(const Cuda& target) noexcept;
WEFT_ENTRY List<std::string> device_names();
WEFT_ENTRY Ref<Device> device_of(const Cuda& target);
WEFT_ENTRY Ref<Allocation> wrap_memory(const Cuda& target, Address first, std::int64_t bytes);
WEFT_ENTRY Ref<Queue> wrap_stream(const Cuda& target, CUstream_st* stream);
WEFT_ENTRY Compiled compile(const Cuda& target, const Program& program);

} // namespace cuda

template <> struct Backend<Cuda> {
  static constexpr std::string_view name = "cuda";
  using NativeBuffer = cuda::Address;
  using NativeQueue = CUstream_st*;

  static Cuda parse(std::string_view option) { return {.device = parse_device_number(name, option)}; }
  static bool available(const Cuda& target) noexcept { return cuda::is_available(target); }
  static List<std::string> devices() { return cuda::device_names(); }
  static Ref<Device> device(const Cuda& target) { return cuda::device_of(target); }
  static Compiled compile(const Cuda& target, const Program& program) { return cuda::compile(target, program); }
  static Ref<Queue> wrap_queue(const Cuda& target, NativeQueue stream) { return cuda::wrap_stream(target, stream); }

  static Ref<Allocation> wrap_buffer(const Cuda& target, NativeBuffer first, std::int64_t bytes) {
    return cuda::wrap_memory(target, first, bytes);
  }
};

template <class Dependent> Cuda linked_target(Slot<1, Dependent>);

} // namespace detail
} // namespace weft

#ifndef WEFT_COMPILE_ONCE
#include "weft/targets/cuda/entry_points.hpp"
#include "weft/targets/gpu/compile.hpp"
#endif
