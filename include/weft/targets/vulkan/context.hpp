// A logical device, with the memory and the command buffers that its queues share.
#pragma once

#include "weft/support/function_ref.hpp"
#include "weft/targets/vulkan/memory.hpp"

#include <cstdint>
#include <mutex>
#include <utility>

namespace weft::detail::vulkan {

/// What one submission needs. Each has a pool of its own, so that threads can record without a lock.
struct Recorder {
  Handle<vk::CommandPool> pool;
  vk::CommandBuffer commands;
  Handle<vk::Fence> done;
  /// Null until a timestamp needs it.
  Handle<vk::QueryPool> query;
};

/// Lasts as long as the process.
class Context {
public:
  Context(vk::Device logical, Hardware described, std::uint32_t family, std::uint32_t bits_of_time)
      : device(logical), hardware(std::move(described)), timestamp_bits(bits_of_time), family_(family) {
    device.getQueue(family, 0, &queue, api());
  }

  Recorder take_recorder() const {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return new_recorder();
    Recorder recorder = std::move(idle_.back());
    idle_.pop_back();
    return recorder;
  }

  /// Its work has finished.
  void recycle(Recorder recorder) const {
    check(device.resetFences(1, &*recorder.done, api()), "vkResetFences");
    check(vk::Result{api().vkResetCommandPool(device, *recorder.pool, 0)}, "vkResetCommandPool");
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(recorder));
  }

  /// Records `work` between two barriers, and submits it. They order it after all that `target` was given before, the
  /// caller's work too, and make what it writes visible to all that follows and to the host.
  void submit(vk::Queue target, const Recorder& recorder, FunctionRef<void(vk::CommandBuffer)> work) const {
    using Access = vk::AccessFlagBits;
    using Stage = vk::PipelineStageFlagBits;
    const vk::CommandBuffer commands = recorder.commands;
    const auto barrier = [&](vk::PipelineStageFlags waiting, vk::AccessFlags accesses) {
      vk::MemoryBarrier memory;
      memory.srcAccessMask = Access::eMemoryWrite;
      memory.dstAccessMask = accesses;
      commands.pipelineBarrier(Stage::eAllCommands, waiting, {}, 1, &memory, 0, nullptr, 0, nullptr, api());
    };
    vk::CommandBufferBeginInfo begin;
    begin.flags = vk::CommandBufferUsageFlagBits::eOneTimeSubmit;
    check(commands.begin(&begin, api()), "vkBeginCommandBuffer");
    barrier(Stage::eAllCommands, Access::eMemoryRead | Access::eMemoryWrite);
    work(commands);
    barrier(Stage::eAllCommands | Stage::eHost, Access::eMemoryRead | Access::eMemoryWrite | Access::eHostRead);
    check(vk::Result{api().vkEndCommandBuffer(commands)}, "vkEndCommandBuffer");

    vk::SubmitInfo submission;
    submission.commandBufferCount = 1;
    submission.pCommandBuffers = &commands;
    const std::lock_guard lock(submitting_);
    check(target.submit(1, &submission, *recorder.done, api()), "vkQueueSubmit");
  }

  /// For the end of the process, when there is nobody left to tell of a failure.
  void drain() const {
    const std::lock_guard lock(submitting_);
    static_cast<void>(api().vkQueueWaitIdle(queue));
  }

  const vk::Device device;
  const Hardware hardware;
  const std::uint32_t timestamp_bits;
  const Heap device_memory{device, hardware, Side::device};
  const Heap host_memory{device, hardware, Side::host};
  vk::Queue queue;

private:
  Recorder new_recorder() const {
    Recorder recorder;
    vk::CommandPoolCreateInfo pool;
    pool.flags = vk::CommandPoolCreateFlagBits::eTransient;
    pool.queueFamilyIndex = family_;
    recorder.pool = create(device, &vk::Device::createCommandPool<Api>, pool, "vkCreateCommandPool");
    vk::CommandBufferAllocateInfo commands;
    commands.commandPool = *recorder.pool;
    commands.commandBufferCount = 1;
    check(device.allocateCommandBuffers(&commands, &recorder.commands, api()), "vkAllocateCommandBuffers");
    recorder.done = create(device, &vk::Device::createFence<Api>, vk::FenceCreateInfo(), "vkCreateFence");
    return recorder;
  }

  std::uint32_t family_;
  mutable std::mutex mutex_;
  mutable List<Recorder> idle_;
  /// Vulkan leaves it to its user to keep two threads from submitting to one queue.
  mutable std::mutex submitting_;
};

} // namespace weft::detail::vulkan
