// Devices, memory, streams and events, all in a device's primary context.
#pragma once

#include "weft/runtime/device.hpp"
#include "weft/targets/cuda/driver_api.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>

namespace weft::detail::cuda {

struct Memory final : Allocation {
  explicit Memory(CUcontext context, CUdeviceptr start = 0) : first(start), owned(context) {}

  /// Addresses are unique across devices, and wrapped memory may overlap any other.
  const void* space() const override { return &driver_api(); }
  std::uint64_t alignment_bits() const override { return first; }

  CUdeviceptr first;
  InContext<CUdeviceptr, &DriverApi::release> owned;
};

inline CUdeviceptr address_of(DevicePointer pointer) {
  if (!pointer.allocation) return 0;
  return static_cast<const Memory*>(pointer.allocation)->first + static_cast<CUdeviceptr>(pointer.offset);
}

class Event final : public Timestamp {
public:
  Event(CUcontext context, CUstream stream) : event_(context) {
    const Current current(context);
    driver_api().create_event(&event_.handle, CU_EVENT_DEFAULT);
    driver_api().record_event(event_.handle, stream);
  }

  double seconds_since(const Timestamp& earlier) const override {
    CUevent start = static_cast<const Event&>(earlier).event_.handle;
    const Current current(event_.context);
    driver_api().wait_for_event(start);
    driver_api().wait_for_event(event_.handle);
    float milliseconds = 0;
    driver_api().elapsed_time(&milliseconds, start, event_.handle);
    return double{milliseconds} / 1000;
  }

private:
  InContext<CUevent, &DriverApi::destroy_event> event_;
};

class StreamQueue final : public Queue {
public:
  /// It orders itself with the legacy default stream, so that it sees what the caller's `cudaMemcpy` has written.
  explicit StreamQueue(CUcontext context) : owned_(context) {
    const Current current(context);
    driver_api().create_stream(&owned_.handle, CU_STREAM_DEFAULT);
    stream_ = owned_.handle;
  }

  StreamQueue(CUcontext context, CUstream borrowed) : owned_(context), stream_(borrowed) {}

  CUstream stream() const { return stream_; }

  void upload(DevicePointer to, const void* from, std::int64_t bytes) const override {
    const Current current(owned_.context);
    driver_api().upload(address_of(to), from, static_cast<std::size_t>(bytes), stream_);
  }

  void download(void* to, DevicePointer from, std::int64_t bytes) const override {
    const Current current(owned_.context);
    driver_api().download(to, address_of(from), static_cast<std::size_t>(bytes), stream_);
  }

  void copy(DevicePointer to, DevicePointer from, std::int64_t bytes) const override {
    const Current current(owned_.context);
    driver_api().copy(address_of(to), address_of(from), static_cast<std::size_t>(bytes), stream_);
  }

  Ref<Timestamp> record() const override { return Ref<Timestamp>(new Event(owned_.context, stream_)); }

  void wait() const override {
    const Current current(owned_.context);
    driver_api().wait_for_stream(stream_);
  }

private:
  InContext<CUstream, &DriverApi::destroy_stream> owned_;
  CUstream stream_ = nullptr;
};

class Gpu final : public Device {
public:
  explicit Gpu(int ordinal) : ordinal_(ordinal) { driver_api().get_device(&device_, ordinal); }

  std::string name() const override {
    std::array<char, 256> characters{};
    driver_api().device_name(characters.data(), static_cast<int>(characters.size()) - 1, device_);
    return characters.data();
  }

  /// 90 stands for 9.0.
  int capability() const {
    int major = 0;
    int minor = 0;
    driver_api().device_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device_);
    driver_api().device_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device_);
    return 10 * major + minor;
  }

  /// A context takes memory on its device, so listing devices makes none. Once made, it stays.
  CUcontext context() const {
    const std::lock_guard lock(mutex_);
    if (!context_) driver_api().retain_primary_context(&context_, device_);
    return context_;
  }

  Ref<Allocation> allocate(std::int64_t bytes) const override {
    auto* const memory = new Memory(context());
    Ref<Allocation> owner(memory);
    const Current current(memory->owned.context);
    const CUresult result = driver_api().allocate.unchecked(&memory->first, static_cast<std::size_t>(bytes));
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
      fail("the CUDA device '{}' is out of memory: it cannot allocate {} bytes.", {name(), bytes});
    driver_api().allocate.check(result);
    memory->owned.handle = memory->first;
    return owner;
  }

  Ref<Queue> new_queue() const override { return Ref<Queue>(new StreamQueue(context())); }

  Ref<Allocation> wrap(CUdeviceptr first, std::int64_t bytes) const {
    unsigned kind = 0;
    unsigned is_managed = 0;
    int owner = 0;
    CUdeviceptr start = 0;
    std::size_t size = 0;
    std::array questions{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                         CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                         CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    std::array<void*, questions.size()> answers{&kind, &is_managed, &owner, &start, &size};
    const Current current(context());
    driver_api().pointer_attributes(questions.size(), questions.data(), answers.data(), first);
    if (kind == 0) fail("cannot wrap a pointer that CUDA did not allocate. For memory on the host, use a view.");
    if (kind == CU_MEMORYTYPE_DEVICE && !is_managed && owner != ordinal_)
      fail("cannot wrap memory of CUDA device {} for device {}. Use Cuda{.device = {}}.", {owner, ordinal_, owner});
    if (const CUdeviceptr left = start + size - first; size != 0 && left < static_cast<CUdeviceptr>(bytes))
      fail("cannot wrap {} bytes of a CUDA allocation that ends after {}.", {bytes, left});
    return Ref<Allocation>(new Memory(context(), first));
  }

  Ref<Queue> wrap(CUstream stream) const {
    if (stream == CU_STREAM_PER_THREAD)
      fail("cannot launch on cudaStreamPerThread: it is another stream in each thread that may wait. Create a stream.");
    const Current current(context());
    CUcontext owner = nullptr;
    driver_api().stream_context(stream, &owner);
    if (owner != context())
      fail("cannot wrap a stream of another context. Create it in the primary context of CUDA device {}.", {ordinal_});
    return Ref<Queue>(new StreamQueue(owner, stream));
  }

private:
  int ordinal_;
  CUdevice device_ = 0;
  mutable std::mutex mutex_;
  mutable CUcontext context_ = nullptr;
};

struct Gpus {
  Gpus() {
    int count = 0;
    driver_api().count_devices(&count);
    for (int ordinal = 0; ordinal < count; ++ordinal) all.emplace_back(new Gpu(ordinal));
  }

  List<Ref<Gpu>> all;
};

inline const Gpu& find_gpu(int ordinal) {
  const List<Ref<Gpu>>& all = immortal<Gpus>().all;
  if (ordinal < 0 || static_cast<std::size_t>(ordinal) >= all.size())
    fail("there is no CUDA device {}: this machine has {}, numbered from 0.", {ordinal, counted(all.size(), "device")});
  return *all[static_cast<std::size_t>(ordinal)];
}

} // namespace weft::detail::cuda
