// The functions of the CUDA driver that weft calls.
#pragma once

#include "weft/support/immortal.hpp"
#include "weft/targets/cuda/library.hpp"

#include <cuda.h>
#include <string>
#include <string_view>

namespace weft::detail::cuda {

/// cuda.h gives the types. The symbols are spelled out, because the ones that its macros choose depend on the
/// toolkit's version and on whether the user's file asks for a default stream per thread.
struct DriverApi {
  template <class Signature> using Function = Checked<DriverApi, Signature>;

  DriverApi() { initialize(0); }
  DriverApi(const DriverApi&) = delete;

  void check(CUresult result, std::string_view symbol) const {
    if (result == CUDA_SUCCESS) return;
    const char* name = nullptr;
    const char* meaning = nullptr;
    const bool is_known = error_name.unchecked(result, &name) == CUDA_SUCCESS &&
                          error_meaning.unchecked(result, &meaning) == CUDA_SUCCESS;
    fail("{} failed with {}.{}",
         {symbol.substr(0, symbol.find('_')),
          is_known ? text("{}: {}", {name, meaning}) : text("CUDA error {}", {static_cast<int>(result)}),
          advice(result)});
  }

  static const char* advice(CUresult result) {
    switch (result) {
    case CUDA_ERROR_NO_DEVICE: return " Run on a machine with an NVIDIA GPU, and check CUDA_VISIBLE_DEVICES.";
    case CUDA_ERROR_STUB_LIBRARY: return " Take the toolkit's stubs out of LD_LIBRARY_PATH.";
    case CUDA_ERROR_NO_BINARY_FOR_GPU: return " Leave Cuda::arch empty to compile for this device.";
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION: return " Update the driver, or use an NVRTC that is no newer than it.";
    default: return "";
    }
  }

  Library library{
      "the CUDA driver", {"libcuda.so.1"}, "To run on CUDA, use a machine with an NVIDIA GPU and its driver."};

  Function<decltype(cuGetErrorName)> error_name{this, "cuGetErrorName"};
  Function<decltype(cuGetErrorString)> error_meaning{this, "cuGetErrorString"};
  Function<decltype(cuInit)> initialize{this, "cuInit"};

  Function<decltype(cuDeviceGetCount)> count_devices{this, "cuDeviceGetCount"};
  Function<decltype(cuDeviceGet)> get_device{this, "cuDeviceGet"};
  Function<decltype(cuDeviceGetName)> device_name{this, "cuDeviceGetName"};
  Function<decltype(cuDeviceGetAttribute)> device_attribute{this, "cuDeviceGetAttribute"};
  Function<decltype(cuDevicePrimaryCtxRetain)> retain_primary_context{this, "cuDevicePrimaryCtxRetain"};
  Function<decltype(cuCtxPushCurrent)> push_context{this, "cuCtxPushCurrent_v2"};
  Function<decltype(cuCtxPopCurrent)> pop_context{this, "cuCtxPopCurrent_v2"};

  Function<decltype(cuMemAlloc)> allocate{this, "cuMemAlloc_v2"};
  Function<decltype(cuMemFree)> release{this, "cuMemFree_v2"};
  Function<decltype(cuPointerGetAttributes)> pointer_attributes{this, "cuPointerGetAttributes"};
  Function<decltype(cuMemcpyHtoDAsync)> upload{this, "cuMemcpyHtoDAsync_v2"};
  Function<decltype(cuMemcpyDtoHAsync)> download{this, "cuMemcpyDtoHAsync_v2"};
  Function<decltype(cuMemcpyDtoDAsync)> copy{this, "cuMemcpyDtoDAsync_v2"};

  Function<decltype(cuStreamCreate)> create_stream{this, "cuStreamCreate"};
  Function<decltype(cuStreamDestroy)> destroy_stream{this, "cuStreamDestroy_v2"};
  Function<CUresult(CUstream, CUcontext*)> stream_context{this, "cuStreamGetCtx"};
  Function<decltype(cuStreamSynchronize)> wait_for_stream{this, "cuStreamSynchronize"};

  Function<decltype(cuEventCreate)> create_event{this, "cuEventCreate"};
  Function<decltype(cuEventDestroy)> destroy_event{this, "cuEventDestroy_v2"};
  Function<decltype(cuEventRecord)> record_event{this, "cuEventRecord"};
  Function<decltype(cuEventSynchronize)> wait_for_event{this, "cuEventSynchronize"};
  Function<decltype(cuEventElapsedTime)> elapsed_time{this, "cuEventElapsedTime"};

  Function<decltype(cuModuleLoadData)> load_module{this, "cuModuleLoadData"};
  Function<decltype(cuModuleUnload)> unload_module{this, "cuModuleUnload"};
  Function<decltype(cuModuleGetFunction)> find_function{this, "cuModuleGetFunction"};
  Function<decltype(cuLaunchKernel)> launch{this, "cuLaunchKernel"};
};

/// Throws if there is no driver, or if it finds no device.
inline const DriverApi& driver_api() { return immortal<DriverApi>(); }

/// Makes a context current on this thread, and then puts back the caller's own.
class Current {
public:
  explicit Current(CUcontext context) { driver_api().push_context(context); }
  Current(const Current&) = delete;
  ~Current() {
    CUcontext popped = nullptr;
    driver_api().pop_context.unchecked(&popped);
  }
};

/// Owns something that lives in a context. `dispose` is a member of `DriverApi`.
template <class Handle, auto dispose> class InContext {
public:
  explicit InContext(CUcontext owner) : context(owner) {}
  InContext(const InContext&) = delete;

  /// There is nobody to tell of a failure, and at the program's exit the driver may be gone already.
  ~InContext() {
    if (!handle) return;
    const DriverApi& api = driver_api();
    if (api.push_context.unchecked(context) != CUDA_SUCCESS) return;
    (api.*dispose).unchecked(handle);
    api.pop_context.unchecked(&context);
  }

  CUcontext context;
  Handle handle{};
};

} // namespace weft::detail::cuda
