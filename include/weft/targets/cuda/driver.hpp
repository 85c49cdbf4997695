// Compiles device functions for CUDA, and launches them.
#pragma once

#include "weft/cuda.hpp"
#include "weft/targets/cuda/device.hpp"
#include "weft/targets/cuda/dialect.hpp"
#include "weft/targets/cuda/intrinsics.hpp"
#include "weft/targets/cuda/nvrtc.hpp"
#include "weft/targets/gpu/c_printer.hpp"
#include "weft/targets/gpu/driver.hpp"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <utility>

namespace weft::detail::cuda {

class LoadableModule final : public gpu::Code {
public:
  LoadableModule(int device, std::string image, const gpu::Strings& names, const gpu::Functions& functions)
      : device_(device), image_(std::move(image)) {
    for (std::size_t i = 0; i < names.size(); ++i) kernels_.push_back({names[i], functions[i]->threads});
  }

  /// Until this is called, no GPU is needed.
  void load() const {
    const std::lock_guard lock(mutex_);
    if (is_loaded_) return;
    module_.context = find_gpu(device_).context();
    const Current current(module_.context);
    if (!module_.handle) {
      CUmodule loaded = nullptr;
      driver_api().load_module(&loaded, image_.c_str());
      module_.handle = loaded;
    }
    for (Entry& kernel : kernels_) driver_api().find_function(&kernel.handle, module_.handle, kernel.name.c_str());
    is_loaded_ = true;
  }

  void launch(const Queue& queue, std::size_t function, const gpu::Extents& blocks,
              std::span<const DevicePointer> buffers, std::span<const Bits> scalars) const override {
    static_assert(std::endian::native == std::endian::little, "the driver reads a narrow scalar from a word's start");
    load();
    List<Bits> words;
    List<void*> parameters;
    words.reserve(buffers.size() + scalars.size());
    parameters.reserve(buffers.size() + scalars.size());
    for (const DevicePointer& buffer : buffers) parameters.push_back(&words.emplace_back(address_of(buffer)));
    for (const Bits scalar : scalars) parameters.push_back(&words.emplace_back(scalar));

    const Entry& kernel = kernels_[function];
    const auto along = [](const gpu::Extents& extents, std::size_t axis) {
      return static_cast<unsigned>(extents[axis]);
    };
    const Current current(module_.context);
    driver_api().launch(kernel.handle, along(blocks, 0), along(blocks, 1), along(blocks, 2), along(kernel.threads, 0),
                        along(kernel.threads, 1), along(kernel.threads, 2), /*dynamic shared bytes*/ 0,
                        static_cast<const StreamQueue&>(queue).stream(), parameters.data(), nullptr);
  }

private:
  struct Entry {
    std::string name;
    gpu::Extents threads;
    CUfunction handle = nullptr;
  };

  int device_;
  std::string image_;
  mutable std::mutex mutex_;
  mutable bool is_loaded_ = false;
  mutable InContext<CUmodule, &DriverApi::unload_module> module_{nullptr};
  mutable List<Entry> kernels_;
};

inline Architecture architecture_of(const Cuda& target) {
  if (!target.arch.empty()) return Architecture::named(target.arch);
  return Architecture::of_device(find_gpu(target.device).capability());
}

class CudaDriver final : public gpu::Driver {
public:
  explicit CudaDriver(const Cuda& target) : target_(target), architecture_(architecture_of(target)) {}

  Machine machine() const override {
    return {.name = "Cuda", .fused_multiply_add = true, .rounded_division = true, .has_tensor_cores = has_matrices()};
  }

  /// The sizes are the same for every compute capability that NVRTC knows.
  gpu::DeviceLimits limits() const override {
    return {.blocks = {INT32_MAX, 65'535, 65'535},
            .threads = {1024, 1024, 64},
            .threads_in_block = 1024,
            .shared_bytes = std::int64_t{48} << 10,
            .subgroup = 32,
            .vector_bytes = 16,
            .copies_ahead = has_matrices()};
  }

  List<Rule> rules(Math math) const override { return native_rules(architecture_.capability, math); }
  std::string source(const gpu::Functions& functions) const override { return print(functions).code; }
  Ref<Device> device() const override { return Ref<Device>(&find_gpu(target_.device)); }

  Ref<gpu::Code> compile(const gpu::Functions& functions) const override {
    const gpu::CSource printed = print(functions);
    const Ref<LoadableModule> module(
        new LoadableModule(target_.device, Compilation(printed.code, architecture_).image(), printed.names, functions));
    if (target_.arch.empty()) module->load();
    return module;
  }

private:
  bool has_matrices() const { return architecture_.capability >= first_with_matrices; }

  gpu::CSource print(gpu::Functions functions) const {
    List<gpu::DeviceFunction> changed;
    changed.reserve(functions.size());
    if (has_matrices())
      for (const gpu::DeviceFunction*& function : functions)
        function = &changed.emplace_back(with_background_copies(*function));
    CudaDialect dialect;
    return print_c(dialect, functions, target_.preamble);
  }

  Cuda target_;
  Architecture architecture_;
};

} // namespace weft::detail::cuda
