// Stands in for the CUDA driver, and runs on the CPU what the stand-in for NVRTC has compiled. It takes every liberty
// that a real driver may: above all, nothing in a stream happens until somebody waits for it.
//
// Device 0 has compute capability 9.0. Device 1 is newer than any NVRTC, so it takes only PTX.
#include "grid.hpp"
#include "memory.hpp"

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <dlfcn.h>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-*): the driver's names

struct CUstream_st {
  CUcontext context = nullptr;
  bool waits_for_default = true;
  std::vector<std::function<void()>> pending{};
};

struct CUctx_st {
  int device;
  int capability;
  /// Of a kernel. Unlike a real one it ends with the wait that reports it, so that it fails only one test.
  CUresult failure = CUDA_SUCCESS;
  CUstream_st default_stream{this};
  std::set<CUstream> streams{};
};

struct CUevent_st {
  using Time = std::optional<std::chrono::steady_clock::time_point>;

  CUcontext context;
  std::shared_ptr<Time> time{};
  CUstream stream = nullptr;
};

struct CUfunc_st {
  CUcontext context;
  std::string name;
  const stand_in::Kernel* kernel;
};

struct CUmod_st {
  CUcontext context;
  void* library;
  std::deque<CUfunc_st> functions{};
};

namespace {

struct State {
  std::mutex mutex;
  bool is_initialized = false;
  std::array<CUctx_st, 2> contexts{{{0, 90}, {1, 990}}};
  stand_in::Heap heap;
  std::uint64_t launches = 0;
};

State& state = *new State;

/// The stack of current contexts. It has no destructor, because callers may come while their thread exits.
thread_local std::array<CUcontext, 8> pushed;
thread_local std::size_t depth = 0;

CUcontext current() { return depth == 0 ? nullptr : pushed[depth - 1]; }

CUresult require(bool holds, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) { return holds ? CUDA_SUCCESS : otherwise; }

template <class Action> CUresult on_device(CUdevice device, const Action& action) {
  const std::lock_guard lock(state.mutex);
  if (!state.is_initialized) return CUDA_ERROR_NOT_INITIALIZED;
  if (device < 0 || device >= static_cast<int>(state.contexts.size())) return CUDA_ERROR_INVALID_DEVICE;
  action(state.contexts[static_cast<std::size_t>(device)]);
  return CUDA_SUCCESS;
}

template <class Action> CUresult in_context(const Action& action) {
  const std::lock_guard lock(state.mutex);
  if (!current()) return CUDA_ERROR_INVALID_CONTEXT;
  return action();
}

void drain(CUstream stream) {
  for (const auto& work : std::exchange(stream->pending, {})) work();
}

void drain_all() {
  drain(&current()->default_stream);
  for (CUstream stream : current()->streams) drain(stream);
}

/// Null unless it is a stream of the current context.
CUstream resolve(CUstream stream) {
  if (!stream || stream == CU_STREAM_LEGACY) return &current()->default_stream;
  return current()->streams.contains(stream) ? stream : nullptr;
}

CUresult enqueue(CUstream handle, std::function<void()> work) {
  CUstream stream = resolve(handle);
  if (!stream) return CUDA_ERROR_INVALID_HANDLE;
  CUstream legacy = &current()->default_stream;
  if (stream != legacy && stream->waits_for_default) drain(legacy);
  for (CUstream other : current()->streams)
    if (stream == legacy && other->waits_for_default) drain(other);
  stream->pending.push_back(std::move(work));
  return CUDA_SUCCESS;
}

const stand_in::Block* block_at(CUdeviceptr pointer, std::size_t bytes) {
  const stand_in::Block* block = state.heap.find(pointer, bytes);
  return block && block->device == current()->device ? block : nullptr;
}

char* on_host(CUdeviceptr pointer, std::size_t bytes) {
  const stand_in::Block* block = block_at(pointer, bytes);
  return block ? block->on_host(pointer) : nullptr;
}

CUresult enqueue_copy(void* to, const void* from, std::size_t bytes, CUstream stream) {
  return to && from ? enqueue(stream, [=] { std::memcpy(to, from, bytes); }) : CUDA_ERROR_INVALID_VALUE;
}

void run(const CUfunc_st& function, stand_in::Triple blocks, stand_in::Triple threads, std::vector<CUdeviceptr> words) {
  std::string fault;
  std::vector<const stand_in::Block*> touched;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!function.kernel->parameters[i].is_pointer || words[i] == 0) continue;
    if (const stand_in::Block* block = block_at(words[i], 0))
      words[i] = reinterpret_cast<CUdeviceptr>(touched.emplace_back(block)->on_host(words[i]));
    else fault = "an argument points to no memory of this device";
  }
  if (fault.empty())
    fault = stand_in::Grid::run(*function.kernel, blocks, threads, words.data(), ++state.launches % 2 == 0);
  std::fflush(stdout);
  for (const stand_in::Block* block : touched)
    if (!block->is_intact()) fault = "a store is outside its buffer";
  if (fault.empty()) return;
  std::fprintf(stderr, "CUDA stand-in: in %s, %s\n", function.name.c_str(), fault.c_str());
  function.context->failure = CUDA_ERROR_LAUNCH_FAILED;
}

CUresult describe(CUresult error, const char** name, const char** meaning) {
#define ERROR_CASE(code, words)                                                                                        \
  case code:                                                                                                           \
    *name = #code;                                                                                                     \
    *meaning = words;                                                                                                  \
    return CUDA_SUCCESS
  switch (error) {
    ERROR_CASE(CUDA_ERROR_INVALID_VALUE, "invalid argument");
    ERROR_CASE(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
    ERROR_CASE(CUDA_ERROR_NOT_INITIALIZED, "initialization error");
    ERROR_CASE(CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected");
    ERROR_CASE(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal");
    ERROR_CASE(CUDA_ERROR_INVALID_IMAGE, "device kernel image is invalid");
    ERROR_CASE(CUDA_ERROR_INVALID_CONTEXT, "invalid device context");
    ERROR_CASE(CUDA_ERROR_NO_BINARY_FOR_GPU, "no kernel image is available for execution on the device");
    ERROR_CASE(CUDA_ERROR_INVALID_HANDLE, "invalid resource handle");
    ERROR_CASE(CUDA_ERROR_NOT_FOUND, "named symbol not found");
    ERROR_CASE(CUDA_ERROR_NOT_READY, "device not ready");
    ERROR_CASE(CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure");
  default: return CUDA_ERROR_INVALID_VALUE;
  }
}

} // namespace

CUresult cuGetErrorName(CUresult error, const char** name) {
  const char* meaning = nullptr;
  return describe(error, name, &meaning);
}

CUresult cuGetErrorString(CUresult error, const char** meaning) {
  const char* name = nullptr;
  return describe(error, &name, meaning);
}

CUresult cuInit(unsigned flags) {
  const std::lock_guard lock(state.mutex);
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  state.is_initialized = !visible || *visible;
  return state.is_initialized ? require(flags == 0) : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetCount(int* count) {
  return on_device(0, [&](CUctx_st&) { *count = static_cast<int>(state.contexts.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return on_device(ordinal, [&](CUctx_st&) { *device = ordinal; });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return on_device(device, [&](CUctx_st&) {
    std::snprintf(name, static_cast<std::size_t>(length), "CUDA stand-in %d, on the CPU", device);
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const bool is_major = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
  if (!is_major && attribute != CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) return CUDA_ERROR_INVALID_VALUE;
  return on_device(device, [&](CUctx_st& own) { *value = is_major ? own.capability / 10 : own.capability % 10; });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return on_device(device, [&](CUctx_st& own) { *context = &own; });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = current();
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  if (!context || depth == pushed.size()) return CUDA_ERROR_INVALID_CONTEXT;
  pushed[depth++] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  if (depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  *context = pushed[--depth];
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* pointer, std::size_t bytes) {
  return in_context([&] {
    if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    *pointer = state.heap.allocate(bytes, current()->device);
    return require(*pointer != 0, CUDA_ERROR_OUT_OF_MEMORY);
  });
}

/// It does not wait, as a real driver need not, so work that still uses the memory faults.
CUresult cuMemFree(CUdeviceptr pointer) {
  return in_context([&] { return require(state.heap.release(pointer)); });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** answers, CUdeviceptr pointer) {
  return in_context([&] {
    const stand_in::Block* block = state.heap.find(pointer, 1);
    for (unsigned i = 0; i < count; ++i) {
      const auto answer = [&](auto value) { std::memcpy(answers[i], &value, sizeof value); };
      switch (attributes[i]) {
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: answer(block ? unsigned{CU_MEMORYTYPE_DEVICE} : 0U); break;
      case CU_POINTER_ATTRIBUTE_IS_MANAGED: answer(0U); break;
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: answer(block ? block->device : CU_DEVICE_INVALID); break;
      case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: answer(block ? block->address : 0); break;
      case CU_POINTER_ATTRIBUTE_RANGE_SIZE: answer(block ? block->bytes : 0); break;
      default: return CUDA_ERROR_INVALID_VALUE;
      }
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
  return in_context([&] { return enqueue_copy(on_host(to, bytes), from, bytes, stream); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return in_context([&] { return enqueue_copy(to, on_host(from, bytes), bytes, stream); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  if (to < from + bytes && from < to + bytes) return CUDA_ERROR_INVALID_VALUE;
  return in_context([&] { return enqueue_copy(on_host(to, bytes), on_host(from, bytes), bytes, stream); });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return in_context([&] {
    *stream = *current()->streams.insert(new CUstream_st{current(), flags != CU_STREAM_NON_BLOCKING}).first;
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return in_context([&] {
    if (current()->streams.erase(stream) == 0) return CUDA_ERROR_INVALID_HANDLE;
    drain(std::unique_ptr<CUstream_st>(stream).get());
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return in_context([&] {
    *context = resolve(stream) ? current() : stream->context;
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return in_context([&] {
    if (!resolve(stream)) return CUDA_ERROR_INVALID_HANDLE;
    drain(resolve(stream));
    return std::exchange(current()->failure, CUDA_SUCCESS);
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return in_context([&] {
    *event = new CUevent_st{current()};
    return require(flags == CU_EVENT_DEFAULT);
  });
}

CUresult cuEventDestroy(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return in_context([&] {
    if (event->context != current()) return CUDA_ERROR_INVALID_HANDLE;
    event->time = std::make_shared<CUevent_st::Time>();
    event->stream = resolve(stream);
    return enqueue(stream, [time = event->time] { *time = std::chrono::steady_clock::now(); });
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return in_context([&] {
    if (event->time && !*event->time) drain(event->stream);
    return CUDA_SUCCESS;
  });
}

// The header names only the second version, and drivers keep both.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return in_context([&] {
    if (!start->time || !end->time) return CUDA_ERROR_INVALID_HANDLE;
    if (!*start->time || !*end->time) return CUDA_ERROR_NOT_READY;
    *milliseconds = std::chrono::duration<float, std::milli>(**end->time - **start->time).count();
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context([&] {
    const char* const marker = std::strstr(static_cast<const char*>(image), stand_in::image_marker);
    if (!marker) return CUDA_ERROR_INVALID_IMAGE;
    const char* const architecture = marker + std::strlen(stand_in::image_marker);
    const int capability = std::atoi(std::strchr(architecture, '_') + 1);
    const bool is_portable = std::string_view(architecture).starts_with("compute_");
    if (capability > current()->capability || (!is_portable && capability / 10 != current()->capability / 10))
      return CUDA_ERROR_NO_BINARY_FOR_GPU;
    void* const library = dlopen(std::strchr(architecture, ' ') + 1, RTLD_NOW | RTLD_LOCAL);
    if (library) *module = new CUmod_st{current(), library};
    else std::fprintf(stderr, "CUDA stand-in: %s\n", dlerror());
    return require(library != nullptr, CUDA_ERROR_INVALID_IMAGE);
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return in_context([&] {
    if (module->context != current()) return CUDA_ERROR_INVALID_HANDLE;
    drain_all();
    dlclose(std::unique_ptr<CUmod_st>(module)->library);
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return in_context([&] {
    const void* const kernel = dlsym(module->library, (std::string(stand_in::symbol_prefix) + name).c_str());
    if (!kernel) return CUDA_ERROR_NOT_FOUND;
    module->functions.push_back({module->context, name, static_cast<const stand_in::Kernel*>(kernel)});
    *function = &module->functions.back();
    return CUDA_SUCCESS;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  return in_context([&] {
    if (function->context != current()) return CUDA_ERROR_INVALID_HANDLE;
    const stand_in::Kernel& kernel = *function->kernel;
    const auto fits = [](std::uint64_t count, std::uint64_t limit) { return count >= 1 && count <= limit; };
    if (!fits(blocks_x, INT32_MAX) || !fits(blocks_y, 65'535) || !fits(blocks_z, 65'535) || !fits(threads_z, 64) ||
        !fits(std::uint64_t{threads_x} * threads_y * threads_z, std::min(kernel.most_threads, 1024U)) || shared_bytes ||
        extra)
      return CUDA_ERROR_INVALID_VALUE;
    std::vector<CUdeviceptr> words(kernel.parameter_count);
    for (std::size_t i = 0; i < words.size(); ++i) std::memcpy(&words[i], parameters[i], kernel.parameters[i].bytes);
    return enqueue(stream,
                   [=] { run(*function, {blocks_x, blocks_y, blocks_z}, {threads_x, threads_y, threads_z}, words); });
  });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-*)
