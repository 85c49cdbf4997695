// The host as a device, so that streams and device arrays work on the CPU as they do on a GPU.
#pragma once

#include "weft/runtime/entry_points.hpp"
#include "weft/runtime/storage.hpp"
#include "weft/runtime/thread_support.hpp"
#include "weft/support/immortal.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <utility>

namespace weft::detail {

struct HostAllocation final : Allocation {
  explicit HostAllocation(std::size_t bytes) : owned(bytes), first(static_cast<std::byte*>(owned.get())) {}
  explicit HostAllocation(void* wrapped) : first(static_cast<std::byte*>(wrapped)) {}

  const void* space() const override { return nullptr; }
  std::uint64_t alignment_bits() const override { return reinterpret_cast<std::uintptr_t>(first); }

  Storage owned;
  std::byte* first;
};

class HostTimestamp final : public Timestamp {
public:
  void reach() const {
    nanoseconds_ = Signal::now();
    reached_.notify();
  }

  double seconds_since(const Timestamp& earlier) const override {
    return 1e-9 * static_cast<double>(time() - static_cast<const HostTimestamp&>(earlier).time());
  }

private:
  std::int64_t time() const {
    reached_.await([&] { return nanoseconds_ >= 0; });
    return nanoseconds_;
  }

  mutable std::atomic<std::int64_t> nanoseconds_{-1};
  mutable Signal reached_;
};

/// A thread runs the jobs, and ends when there are none.
class HostQueue final : public Queue {
public:
  /// Does not run `call` if an earlier one has thrown since the last wait.
  void submit_call(std::function<void()> call) const {
    submit([this, action = std::move(call)] {
      if (!failure_) action();
    });
  }

  void upload(DevicePointer to, const void* from, std::int64_t bytes) const override { move(at(to), from, bytes); }
  void download(void* to, DevicePointer from, std::int64_t bytes) const override { move(to, at(from), bytes); }
  void copy(DevicePointer to, DevicePointer from, std::int64_t bytes) const override { move(at(to), at(from), bytes); }

  Ref<Timestamp> record() const override {
    const Ref<HostTimestamp> point(new HostTimestamp);
    submit([point] { point->reach(); });
    return point;
  }

  void wait() const override {
    idle_.await([&] { return !running_; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

private:
  static std::byte* at(const DevicePointer& pointer) {
    return static_cast<const HostAllocation*>(pointer.allocation)->first + pointer.offset;
  }

  void move(void* to, const void* from, std::int64_t bytes) const {
    wait();
    std::memmove(to, from, static_cast<std::size_t>(bytes));
  }

  void submit(std::function<void()> job) const {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
    if (running_) return;
    pthread_t thread{};
    if (!start_background_thread(thread, work, const_cast<HostQueue*>(this))) {
      jobs_.clear();
      fail("cannot start a thread for a stream: the process is out of memory or threads.");
    }
    running_ = true;
  }

  static void* work(void* erased) {
    const Ref<HostQueue> queue(static_cast<const HostQueue*>(erased)); // it may be dropped as soon as it is idle
    while (queue->run_batch()) {
    }
    queue->idle_.notify();
    return nullptr;
  }

  bool run_batch() const {
    List<std::function<void()>> batch;
    {
      const std::lock_guard lock(mutex_);
      batch = std::move(jobs_);
      running_ = !batch.empty();
    }
    for (const std::function<void()>& job : batch) {
      try {
        job();
      } catch (...) {
        failure_ = std::current_exception();
      }
    }
    return !batch.empty();
  }

  mutable std::mutex mutex_;
  mutable List<std::function<void()>> jobs_;
  mutable std::atomic<bool> running_{false};
  mutable Signal idle_;
  /// The thread's while it is running, and the waiter's otherwise.
  mutable std::exception_ptr failure_;
};

struct HostDevice final : Device {
  HostDevice() { retain(); }

  std::string name() const override { return "CPU"; }
  Ref<Allocation> allocate(std::int64_t bytes) const override {
    return Ref<Allocation>(new HostAllocation(static_cast<std::size_t>(bytes)));
  }
  Ref<Queue> new_queue() const override { return Ref<Queue>(new HostQueue); }
};

WEFT_ENTRY Ref<Device> host_device() { return Ref<Device>(&immortal<HostDevice>()); }

WEFT_ENTRY Ref<Allocation> wrap_host_memory(const void* first) {
  if (!first) fail("cannot wrap a null pointer.");
  return Ref<Allocation>(new HostAllocation(const_cast<void*>(first)));
}

} // namespace weft::detail
