// The peers on an NVIDIA GPU: the driver's own copy, and cuBLAS. Both load at run time, so that the benchmark can be
// carried to a machine with no toolkit. They work on the default stream of the first device.
#pragma once

#include <cstddef>
#include <cublas_v2.h>
#include <cuda.h>
#include <dlfcn.h>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <weft/support/half.hpp>

namespace bench {

/// The first of these libraries that loads. It stays loaded.
inline void* open_library(std::initializer_list<const char*> names) {
  for (const char* name : names)
    if (void* library = dlopen(name, RTLD_NOW)) return library;
  throw std::runtime_error(std::string("cannot load ") + *names.begin() + ". Add its folder to LD_LIBRARY_PATH.");
}

/// Both libraries return 0 for success.
template <class Function, class... Arguments> void call_in(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<Function*>(dlsym(library, name));
  if (!function) throw std::runtime_error(std::string("there is no ") + name);
  if (const int status = function(arguments...)) throw std::runtime_error(name + (" gave " + std::to_string(status)));
}

#define BENCH_CALL(library, function, ...) call_in<decltype(function)>(library, #function, __VA_ARGS__)

/// Elements on the device. They make its primary context current, and keep it so.
template <class T> class NvidiaArray {
public:
  explicit NvidiaArray(std::size_t count) : bytes_(count * sizeof(T)) {
    CUdevice device = 0;
    CUcontext context = nullptr;
    BENCH_CALL(driver_, cuInit, 0U);
    BENCH_CALL(driver_, cuDeviceGet, &device, 0);
    BENCH_CALL(driver_, cuDevicePrimaryCtxRetain, &context, device);
    BENCH_CALL(driver_, cuCtxPushCurrent_v2, context);
    BENCH_CALL(driver_, cuMemAlloc_v2, &address_, bytes_);
  }
  NvidiaArray(const NvidiaArray&) = delete;
  NvidiaArray& operator=(const NvidiaArray&) = delete;
  ~NvidiaArray() { reinterpret_cast<decltype(cuMemFree_v2)*>(dlsym(driver_, "cuMemFree_v2"))(address_); }

  T* data() const { return reinterpret_cast<T*>(address_); } // NOLINT(performance-no-int-to-ptr)

  void copy_from(const NvidiaArray& other) const {
    BENCH_CALL(driver_, cuMemcpyDtoDAsync_v2, address_, other.address_, bytes_, nullptr);
  }

private:
  void* driver_ = open_library({"libcuda.so.1"});
  std::size_t bytes_;
  CUdeviceptr address_ = 0;
};

/// In its default mode, which computes in full single precision.
class Cublas {
public:
  Cublas() { BENCH_CALL(library_, cublasCreate_v2, &handle_); }
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;
  ~Cublas() { reinterpret_cast<decltype(cublasDestroy_v2)*>(dlsym(library_, "cublasDestroy_v2"))(handle_); }

  /// Of square, row-major matrices. cuBLAS takes them for their transposes, so the operands change places.
  void multiply(const NvidiaArray<float>& a, const NvidiaArray<float>& b, const NvidiaArray<float>& c, int side) const {
    const float one = 1, zero = 0;
    BENCH_CALL(library_, cublasSgemm_v2, handle_, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, b.data(), side,
               a.data(), side, &zero, c.data(), side);
  }

  /// The same for f16, which it sums in float on the tensor cores.
  void multiply(const NvidiaArray<weft::f16>& a, const NvidiaArray<weft::f16>& b, const NvidiaArray<weft::f16>& c,
                int side) const {
    // In C++ the header overloads this name, so its type is spelled out.
    using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                                const void*, cudaDataType, int, const void*, cudaDataType, int, const void*, void*,
                                cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
    static_assert(requires { static_cast<Gemm*>(cublasGemmEx); });
    const float one = 1, zero = 0;
    call_in<Gemm>(library_, "cublasGemmEx", handle_, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, b.data(),
                  CUDA_R_16F, side, a.data(), CUDA_R_16F, side, &zero, c.data(), CUDA_R_16F, side, CUBLAS_COMPUTE_32F,
                  CUBLAS_GEMM_DEFAULT);
  }

private:
  void* library_ = open_library({"libcublas.so.13", "libcublas.so.12"});
  cublasHandle_t handle_ = nullptr;
};

#undef BENCH_CALL

} // namespace bench
