// The idle queues and temporaries of a device. Making either takes longer than most kernels run.
#pragma once

#include "weft/runtime/device.hpp"
#include "weft/support/error.hpp"
#include "weft/support/hash_map.hpp"
#include "weft/support/immortal.hpp"

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

namespace weft::detail {

struct PooledBlock {
  Ref<Allocation> allocation;
  std::int64_t bytes = 0;
};

/// Removes the smallest block that is large enough, unless more than half of it would be wasted.
inline PooledBlock take_fitting(List<PooledBlock>& blocks, std::int64_t bytes) {
  PooledBlock* best = nullptr;
  for (PooledBlock& block : blocks)
    if (block.bytes >= bytes && block.bytes / 2 <= bytes && (!best || block.bytes < best->bytes)) best = &block;
  if (!best) return {};
  PooledBlock taken = std::move(*best);
  blocks.erase(best);
  return taken;
}

/// No work is pending on anything that it holds.
class DevicePool {
public:
  static constexpr std::int64_t most_bytes_kept = std::int64_t{1} << 30;
  static constexpr std::size_t most_blocks_kept = 64;

  static DevicePool& of(const Device& device) {
    struct Pools {
      std::mutex mutex;
      HashMap<const Device*, DevicePool*> by_device;
    };
    Pools& pools = immortal<Pools>();
    const std::lock_guard lock(pools.mutex);
    DevicePool*& pool = pools.by_device[&device];
    if (!pool) pool = new DevicePool(device);
    return *pool;
  }

  /// New memory. If there is too little, it frees what is idle and tries again.
  Ref<Allocation> allocate(std::int64_t bytes) {
    bytes += -bytes & 3; // an atomic on a narrow element takes the whole word around it
    try {
      return device_->allocate(bytes);
    } catch (const Error&) {
      const std::lock_guard lock(mutex_);
      if (blocks_.empty()) throw;
      blocks_.clear();
    }
    return device_->allocate(bytes);
  }

  PooledBlock take_block(std::int64_t bytes) {
    {
      const std::lock_guard lock(mutex_);
      if (PooledBlock block = take_fitting(blocks_, bytes); block.allocation) return block;
    }
    return {allocate(bytes), bytes};
  }

  void put(PooledBlock block) {
    if (block.bytes > most_bytes_kept) return;
    const std::lock_guard lock(mutex_);
    blocks_.push_back(std::move(block));
    while (blocks_.size() > most_blocks_kept || kept_bytes() > most_bytes_kept) blocks_.erase(blocks_.begin());
  }

  Ref<Queue> take_queue() {
    const std::lock_guard lock(mutex_);
    if (queues_.empty()) return device_->new_queue();
    Ref<Queue> queue = std::move(queues_.back());
    queues_.pop_back();
    return queue;
  }

  void put(Ref<Queue> queue) {
    const std::lock_guard lock(mutex_);
    queues_.push_back(std::move(queue));
  }

private:
  explicit DevicePool(const Device& device) : device_(&device) {}

  std::int64_t kept_bytes() const {
    std::int64_t total = 0;
    for (const PooledBlock& block : blocks_) total += block.bytes;
    return total;
  }

  Ref<Device> device_;
  std::mutex mutex_;
  List<Ref<Queue>> queues_;
  /// The oldest comes first.
  List<PooledBlock> blocks_;
};

} // namespace weft::detail
