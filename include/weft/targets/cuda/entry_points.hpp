// Defines the functions that cuda.hpp declares.
#pragma once

#include "weft/cuda.hpp"
#include "weft/targets/cuda/driver.hpp"

#include <cstdint>
#include <exception>
#include <string>

namespace weft::detail::cuda {

// NOLINTBEGIN(misc-definitions-in-headers): where these are not inline, only src/cuda.cpp includes them

WEFT_ENTRY bool is_available(const Cuda& target) noexcept {
  try {
    const int capability = find_gpu(target.device).capability();
    return architecture_of(target).runs_on(capability);
  } catch (const std::exception&) {
    return false;
  }
}

WEFT_ENTRY List<std::string> device_names() {
  try {
    List<std::string> names;
    for (const Ref<Gpu>& gpu : immortal<Gpus>().all) names.push_back(gpu->name());
    return names;
  } catch (const Error&) {
    return {};
  }
}

WEFT_ENTRY Ref<Device> device_of(const Cuda& target) { return Ref<Device>(&find_gpu(target.device)); }

WEFT_ENTRY Ref<Allocation> wrap_memory(const Cuda& target, Address first, std::int64_t bytes) {
  return find_gpu(target.device).wrap(first.bits, bytes);
}

WEFT_ENTRY Ref<Queue> wrap_stream(const Cuda& target, CUstream_st* stream) {
  return find_gpu(target.device).wrap(stream);
}

WEFT_ENTRY Compiled compile(const Cuda& target, const Program& program) {
  const auto driver = [&] { return Ref<gpu::Driver>(new CudaDriver(target)); };
  return gpu::compile_for_gpu(at_location(program.where, driver), program);
}

// NOLINTEND(misc-definitions-in-headers)

} // namespace weft::detail::cuda
