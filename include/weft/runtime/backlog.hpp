// The work on a queue that nobody has waited for yet, and all that must live until somebody has.
#pragma once

#include "weft/runtime/device.hpp"
#include "weft/runtime/device_pool.hpp"
#include "weft/runtime/reports.hpp"
#include "weft/runtime/storage.hpp"
#include "weft/runtime/strided.hpp"
#include "weft/support/function_ref.hpp"
#include "weft/support/hash_map.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <utility>

namespace weft::detail {

/// For one thread at a time. Its destructor waits, so nothing is freed under a device's feet when an error unwinds.
class Backlog {
public:
  /// Without `queue`, it takes one from the device's pool.
  explicit Backlog(const Device& device, Ref<Queue> queue = {})
      : pool_(DevicePool::of(device)), pools_queue_(!queue), queue_(queue ? std::move(queue) : pool_.take_queue()) {}
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;

  ~Backlog() {
    if (busy_) settle();
    if (pools_queue_) pool_.put(std::move(queue_));
  }

  const Queue& queue() {
    busy_ = true;
    return *queue_;
  }

  void keep(const Counted* object) {
    if (object && !kept_.contains(object)) kept_.emplace(object, Ref<Counted>(object));
  }

  /// Host memory that is not initialized.
  void* host_memory(std::size_t bytes) { return host_memory_.emplace_back(bytes).get(); }

  /// Device memory for a temporary. The queue runs in order, so later work may have it as soon as it is given back.
  const Allocation* borrow(std::int64_t bytes) {
    busy_ = true;
    PooledBlock block = take_fitting(spare_, bytes);
    return borrowed_.emplace_back(block.allocation ? std::move(block) : take_block(bytes)).allocation.get();
  }

  void give_back(const Allocation* allocation) {
    for (const PooledBlock& block : borrowed_) {
      if (block.allocation.get() != allocation) continue;
      spare_.push_back(block);
      return borrowed_.erase(&block);
    }
  }

  void give_all_back() { append(spare_, std::move(borrowed_)); }

  Report add_report() {
    return reports_.add(queue(), [&](std::int64_t bytes) { return take_block(bytes); });
  }

  /// Runs `action` on the host once the work so far is done. It may throw.
  void afterwards(std::function<void()> action) { actions_.push_back(std::move(action)); }

  /// Notes that the work will change these bytes of host memory.
  void will_write(const Footprint& bytes) { written_.push_back(bytes); }

  /// Makes it safe for the host to touch these bytes.
  void settle_writes_to(const Footprint& bytes) {
    if (any_of(written_, [&](const Footprint& other) { return intersect(bytes, other); })) settle();
  }

  /// Keeps a stream that is never waited for from growing without bound.
  void settle_if_long() {
    constexpr std::size_t longest = 4'096;
    constexpr std::int64_t most_outgrown = std::int64_t{1} << 30;
    // Temporaries that grow from launch to launch leave blocks behind that nothing fits in.
    std::int64_t total = 0;
    std::int64_t largest = 0;
    for (const PooledBlock& block : spare_) {
      total += block.bytes;
      largest = std::max(largest, block.bytes);
    }
    if (actions_.size() + kept_.size() + host_memory_.size() + written_.size() > longest ||
        total - largest > most_outgrown)
      settle();
  }

  /// Keeps the exception that is being handled for `wait`, behind any failure of the work so far.
  void fail_later() {
    stopped_ = true;
    afterwards([failure = std::current_exception()] { std::rethrow_exception(failure); });
  }

  bool has_failed() const { return stopped_ || failure_; }

  /// Waits in the middle of a launch, which goes on using its memory.
  void pause() {
    try {
      queue().wait();
    } catch (...) {
      actions_.clear(); // what they would read has not arrived
      throw;
    }
  }

  /// Waits, lets go of everything, and throws the first failure since the last time.
  void wait() {
    settle();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

private:
  /// If memory runs out, it waits so that the spare blocks can be freed, and tries again.
  PooledBlock take_block(std::int64_t bytes) {
    try {
      return pool_.take_block(bytes);
    } catch (const Error&) {
      if (spare_.empty()) throw;
    }
    pause();
    spare_.clear();
    return pool_.take_block(bytes);
  }

  void attempt(FunctionRef<void()> action) noexcept {
    try {
      action();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
    }
  }

  void settle() noexcept {
    bool finished = false;
    attempt([&] { reports_.fetch(*queue_); });
    attempt([&] {
      queue_->wait();
      finished = true;
      for (const std::function<void()>& action : actions_) action();
    });
    pools_queue_ = pools_queue_ && finished;
    attempt([&] {
      give_all_back();
      reports_.release(spare_);
      for (PooledBlock& block : spare_) pool_.put(std::move(block));
    });
    spare_.clear();
    actions_.clear();
    written_.clear();
    host_memory_.clear();
    kept_.clear();
    busy_ = stopped_ = false;
  }

  DevicePool& pool_;
  bool pools_queue_;
  Ref<Queue> queue_;
  bool busy_ = false;
  bool stopped_ = false;
  HashMap<const Counted*, Ref<Counted>> kept_;
  List<Storage> host_memory_;
  Reports reports_;
  List<PooledBlock> borrowed_;
  List<PooledBlock> spare_;
  List<std::function<void()>> actions_;
  List<Footprint> written_;
  std::exception_ptr failure_;
};

} // namespace weft::detail
