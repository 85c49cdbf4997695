// Submits work in order, and completes it on the host once the device has: downloads, timestamps and reports.
#pragma once

#include "weft/targets/vulkan/context.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <string>
#include <utility>

namespace weft::detail::vulkan {

/// What the host does once a submission has run. It also keeps alive whatever the submission uses.
struct Completion : Counted {
  /// May throw, for `wait` to report.
  virtual void run(const Context& context, const Recorder& recorder) const = 0;
  /// Whether it is going to write any of the host's bytes in [first, last).
  virtual bool writes(std::uintptr_t /*first*/, std::uintptr_t /*last*/) const { return false; }
};

struct Transfer final : Completion {
  Transfer(Ref<Region> through, void* to, std::size_t count)
      : staging(std::move(through)), destination(to), bytes(count) {}

  void run(const Context&, const Recorder&) const override {
    if (destination) std::memcpy(destination, staging->start.mapped, bytes);
  }

  bool writes(std::uintptr_t first, std::uintptr_t last) const override {
    const auto start = reinterpret_cast<std::uintptr_t>(destination);
    return destination && start < last && first < start + bytes;
  }

  Ref<Region> staging;
  /// Null for an upload.
  void* destination;
  std::size_t bytes;
};

struct ClockReading final : Completion {
  void run(const Context& context, const Recorder& recorder) const override {
    const auto flags = vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait;
    check(context.device.getQueryPoolResults(*recorder.query, 0, 1, sizeof ticks, &ticks, sizeof ticks, flags, api()),
          "vkGetQueryPoolResults");
    is_read = true;
  }

  mutable std::uint64_t ticks = 0;
  mutable bool is_read = false;
};

class CommandQueue final : public Queue {
public:
  CommandQueue(const Context& owner, vk::Queue queue) : context(owner), queue_(queue) {}
  CommandQueue(const CommandQueue&) = delete;

  /// What is pending must not be freed under the device, but nobody wants its results.
  ~CommandQueue() override {
    if (!pending_.empty() && !is_exiting) static_cast<void>(wait_for(pending_.back()));
  }

  void upload(DevicePointer to, const void* from, std::int64_t bytes) const override {
    finish_writing(from, bytes);
    in_pieces(bytes, [&](std::size_t done, std::size_t count, const Ref<Region>& staging) {
      std::memcpy(staging->start.mapped, static_cast<const std::byte*>(from) + done, count);
      submit_copy(spot_of(to) + done, staging->start, count, share(Transfer(staging, nullptr, count)), count);
    });
  }

  void download(void* to, DevicePointer from, std::int64_t bytes) const override {
    in_pieces(bytes, [&](std::size_t done, std::size_t count, const Ref<Region>& staging) {
      const Ref<Completion> delivery = share(Transfer(staging, static_cast<std::byte*>(to) + done, count));
      submit_copy(staging->start, spot_of(from) + done, count, delivery, count);
    });
  }

  void copy(DevicePointer to, DevicePointer from, std::int64_t bytes) const override {
    submit_copy(spot_of(to), spot_of(from), static_cast<std::size_t>(bytes), {}, 0);
  }

  Ref<Timestamp> record() const override;

  void wait() const override {
    const std::lock_guard lock(mutex_);
    while (!pending_.empty()) complete_oldest();
    if (!failure_.empty()) fail("{}", {std::exchange(failure_, {})});
  }

  /// `completion` may be null. It holds on to `staged_bytes` of host memory.
  void submit(Recorder recorder, FunctionRef<void(vk::CommandBuffer)> work, Ref<Completion> completion,
              std::size_t staged_bytes) const {
    const std::lock_guard lock(mutex_);
    while (!pending_.empty() && (is_full() || has_run(pending_.front()))) complete_oldest();
    pending_.reserve(most_pending);
    context.submit(queue_, recorder, work);
    pending_.push_back({std::move(recorder), std::move(completion), staged_bytes});
    staged_bytes_ += staged_bytes;
  }

  std::uint64_t ticks_of(const ClockReading& reading) const {
    const std::lock_guard lock(mutex_);
    while (!reading.is_read && !pending_.empty()) complete_oldest();
    if (!reading.is_read) fail("cannot tell the time of an event that came after a failure.");
    return reading.ticks;
  }

  const Context& context;

private:
  static constexpr std::size_t most_pending = 256;
  static constexpr std::size_t most_staged_bytes = 8 * Heap::largest_slab;

  struct Pending {
    Recorder recorder;
    Ref<Completion> completion;
    std::size_t staged_bytes;
  };

  bool is_full() const { return pending_.size() >= most_pending || staged_bytes_ >= most_staged_bytes; }

  /// Any failure shows again when the submission is waited for.
  bool has_run(const Pending& work) const {
    return api().vkGetFenceStatus(context.device, *work.recorder.done) != VK_NOT_READY;
  }

  vk::Result wait_for(const Pending& work) const {
    return context.device.waitForFences(1, &*work.recorder.done, VK_TRUE, UINT64_MAX, api());
  }

  /// After a failure nothing more is completed, so that the host's memory gets no wrong results.
  void complete_oldest() const {
    const vk::Result result = wait_for(pending_.front());
    Pending work = std::move(pending_.front());
    pending_.erase(pending_.begin());
    staged_bytes_ -= work.staged_bytes;
    try {
      check(result, "vkWaitForFences");
      if (work.completion && failure_.empty()) work.completion->run(context, work.recorder);
      context.recycle(std::move(work.recorder));
    } catch (const Error& error) {
      if (failure_.empty()) failure_ = error.what();
    }
  }

  /// An upload reads the host's memory at once, so it must come after any download into it.
  void finish_writing(const void* memory, std::int64_t bytes) const {
    const auto first = reinterpret_cast<std::uintptr_t>(memory);
    const auto is_in_the_way = [&](const Pending& work) {
      return work.completion && work.completion->writes(first, first + static_cast<std::uintptr_t>(bytes));
    };
    const std::lock_guard lock(mutex_);
    while (any_of(pending_, is_in_the_way)) complete_oldest();
  }

  /// The host fills or empties one piece while the device moves another.
  void in_pieces(std::int64_t bytes,
                 FunctionRef<void(std::size_t done, std::size_t count, const Ref<Region>& staging)> move) const {
    const auto total = static_cast<std::size_t>(bytes);
    for (std::size_t done = 0; done < total; done += Heap::largest_slab) {
      const std::size_t count = std::min<std::size_t>(total - done, Heap::largest_slab);
      move(done, count, context.host_memory.allocate(count));
    }
  }

  void submit_copy(const Spot& to, const Spot& from, std::size_t bytes, Ref<Completion> completion,
                   std::size_t staged_bytes) const {
    vk::BufferCopy range;
    range.srcOffset = from.offset;
    range.dstOffset = to.offset;
    range.size = bytes;
    const auto work = [&](vk::CommandBuffer commands) {
      commands.copyBuffer(from.buffer, to.buffer, 1, &range, api());
    };
    submit(context.take_recorder(), work, std::move(completion), staged_bytes);
  }

  vk::Queue queue_;
  mutable std::mutex mutex_;
  /// The oldest comes first.
  mutable List<Pending> pending_;
  mutable std::size_t staged_bytes_ = 0;
  mutable std::string failure_;
};

struct QueueTime final : Timestamp {
  QueueTime(const CommandQueue& on, Ref<ClockReading> clock) : queue(&on), reading(std::move(clock)) {}

  double seconds_since(const Timestamp& earlier) const override {
    const auto& start = static_cast<const QueueTime&>(earlier);
    const std::uint64_t difference = queue->ticks_of(*reading) - start.queue->ticks_of(*start.reading);
    const Type counter{Category::signed_integer, static_cast<std::uint8_t>(queue->context.timestamp_bits)};
    return static_cast<double>(from_bits<std::int64_t>(wrap_to(counter, difference))) *
           queue->context.hardware.seconds_per_tick;
  }

  Ref<CommandQueue> queue;
  Ref<ClockReading> reading;
};

inline Ref<Timestamp> CommandQueue::record() const {
  if (context.timestamp_bits == 0)
    fail("'{}' has no timestamps (timestampValidBits is 0). Wait, and use the host's clock.",
         {context.hardware.features.device});
  Recorder recorder = context.take_recorder();
  if (!recorder.query) {
    vk::QueryPoolCreateInfo info;
    info.queryType = vk::QueryType::eTimestamp;
    info.queryCount = 1;
    recorder.query = create(context.device, &vk::Device::createQueryPool<Api>, info, "vkCreateQueryPool");
  }
  const auto work = [query = *recorder.query](vk::CommandBuffer commands) {
    commands.resetQueryPool(query, 0, 1, api());
    commands.writeTimestamp(vk::PipelineStageFlagBits::eBottomOfPipe, query, 0, api());
  };
  const Ref<ClockReading> reading = share(ClockReading());
  submit(std::move(recorder), work, reading, 0);
  return share(QueueTime(*this, reading));
}

} // namespace weft::detail::vulkan
