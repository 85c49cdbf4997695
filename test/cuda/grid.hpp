// Runs a grid on one CPU thread, in an order that makes a missing barrier show.
//
// Each warp runs as far as it can before the next one starts, and each thread as far as it can within its warp.
// Neighbouring blocks go through their threads in opposite orders.
#pragma once

#include "fiber.hpp"
#include "interface.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

namespace stand_in {

/// One runs at a time.
class Grid {
public:
  /// Says what went wrong, or is empty.
  static std::string run(const Kernel& kernel, Triple blocks, Triple threads, const unsigned long long* words,
                         bool backwards) {
    *kernel.thread = {{}, {}, threads, blocks, barrier, shuffle, in_warp, fault};
    Grid grid(kernel, words);
    running = &grid;
    const std::uint64_t count = size_of(blocks);
    for (std::uint64_t i = 0; i < count && grid.fault_.empty(); ++i) {
      kernel.thread->block = position(backwards ? count - 1 - i : i, blocks);
      grid.run_block(backwards != (i % 2 == 1));
    }
    running = nullptr;
    return grid.fault_;
  }

private:
  static constexpr unsigned warp_size = 32;
  static constexpr unsigned poison = 0xCDCD'CDCD;

  enum class State : std::uint8_t { ready, at_shuffle, at_warp_work, at_barrier, finished };

  struct Lane {
    Triple index{};
    State state = State::ready;
    /// Null until the thread has to wait: one that never does leaves its fiber to the next.
    Fiber* fiber = nullptr;
    /// The line of a barrier, or the mask of a shuffle.
    int where = 0;
    unsigned sent = 0;
    unsigned received = 0;
    void* operands = nullptr;
    void (*work)(void* const*) = nullptr;
  };

  /// One pass over a warp.
  struct Turns {
    Lane* lanes = nullptr;
    std::size_t count = 0;
    bool backwards = false;
    std::size_t taken = 0;

    bool are_over() const { return taken == count; }
    Lane& next() const { return lanes[backwards ? count - 1 - taken : taken]; }
  };

  Grid(const Kernel& kernel, const unsigned long long* words)
      : kernel_(kernel), words_(words), lanes_(size_of(kernel.thread->block_size)) {
    for (std::size_t i = 0; i < lanes_.size(); ++i) lanes_[i].index = position(i, kernel.thread->block_size);
  }

  static std::uint64_t size_of(Triple extents) { return std::uint64_t{extents.x} * extents.y * extents.z; }

  static Triple position(std::uint64_t i, Triple extents) {
    return {static_cast<unsigned>(i % extents.x), static_cast<unsigned>(i / extents.x % extents.y),
            static_cast<unsigned>(i / extents.x / extents.y)};
  }

  void run_block(bool backwards) {
    std::fill(kernel_.shared_begin, kernel_.shared_end, static_cast<char>(poison));
    const std::size_t warps = (lanes_.size() + warp_size - 1) / warp_size;
    do {
      for (Lane& lane : lanes_) lane.state = State::ready;
      for (std::size_t i = 0; i < warps && fault_.empty(); ++i) {
        const std::size_t first = (backwards ? warps - 1 - i : i) * warp_size;
        run_warp(&lanes_[first], std::min<std::size_t>(warp_size, lanes_.size() - first), backwards);
      }
      if (fault_.empty() && !agree(lanes_.data(), lanes_.size()))
        fault_ = "the threads of a block do not all reach one barrier";
    } while (fault_.empty() && lanes_.front().state == State::at_barrier);
  }

  static bool agree(const Lane* lanes, std::size_t count) {
    return std::all_of(lanes, lanes + count, [&](const Lane& lane) {
      return lane.state == lanes->state && (lane.state == State::finished || lane.where == lanes->where);
    });
  }

  void run_warp(Lane* lanes, std::size_t count, bool backwards) {
    for (;;) {
      for (turns_ = {lanes, count, backwards}; !turns_.are_over() && fault_.empty();) resume_next();
      if (fault_.empty() && run_warp_work(lanes, count)) continue;
      const auto shuffles = [](const Lane& lane) { return lane.state == State::at_shuffle; };
      if (!fault_.empty() || std::none_of(lanes, lanes + count, shuffles)) return;
      if (!agree(lanes, count)) fault_ = "the threads of a warp do not all reach one shuffle";
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t other = i ^ static_cast<std::size_t>(lanes[i].where);
        lanes[i].received = other < count ? lanes[other].sent : poison;
      }
    }
  }

  /// Returns whether there was any, and it has run.
  bool run_warp_work(const Lane* lanes, std::size_t count) {
    const auto waits = [](const Lane& lane) { return lane.state == State::at_warp_work; };
    if (std::none_of(lanes, lanes + count, waits)) return false;
    const auto takes_part = [&](const Lane& lane) { return waits(lane) && lane.work == lanes->work; };
    if (count != warp_size || !std::all_of(lanes, lanes + count, takes_part)) {
      fault_ = "the 32 threads of a warp do not all reach one of its instructions";
      return false;
    }
    std::array<void*, warp_size> operands{};
    std::transform(lanes, lanes + count, operands.begin(), [](const Lane& lane) { return lane.operands; });
    lanes->work(operands.data());
    return true;
  }

  void take_turn() {
    current_ = &turns_.next();
    ++turns_.taken;
    kernel_.thread->index = current_->index;
  }

  void resume_next() {
    take_turn();
    if (!current_->fiber) current_->fiber = idle_fiber();
    scheduler_.switch_to(*current_->fiber);
    if (current_->state == State::finished) idle_.push_back(std::exchange(current_->fiber, nullptr));
  }

  /// Gives the fiber of a thread that has ended to the next, if that has yet to start, which saves two switches.
  bool hand_over() {
    if (turns_.are_over() || turns_.next().fiber) return false;
    current_->state = State::finished;
    turns_.next().fiber = std::exchange(current_->fiber, nullptr);
    take_turn();
    return true;
  }

  Fiber* idle_fiber() {
    static auto& fibers = *new std::deque<Fiber>; // kernels may run while the program exits
    if (idle_.empty()) {
      if (started_ == fibers.size()) fibers.emplace_back();
      Fiber& fresh = fibers[started_++];
      fresh.start(fresh.stack, run_threads);
      return &fresh;
    }
    Fiber* const fiber = idle_.back();
    idle_.pop_back();
    return fiber;
  }

  static void pause(State state, int where = 0) {
    Lane& lane = *running->current_;
    lane.state = state;
    lane.where = where;
    lane.fiber->switch_to(running->scheduler_);
  }

  static void run_threads() {
    for (;; pause(State::finished)) {
      do running->kernel_.run(running->words_);
      while (running->hand_over());
    }
  }

  static void barrier(int line) { pause(State::at_barrier, line); }

  static unsigned shuffle(unsigned members, unsigned value, int mask) {
    if (members != 0xFFFF'FFFF || mask < 0 || mask >= int{warp_size})
      fault("a shuffle is not of one whole warp", "", 0);
    running->current_->sent = value;
    pause(State::at_shuffle, mask);
    return running->current_->received;
  }

  static void in_warp(void* own, void (*work)(void* const*)) {
    running->current_->operands = own;
    running->current_->work = work;
    pause(State::at_warp_work);
  }

  static void fault(const char* what, const char* file, unsigned line) {
    running->fault_ = line == 0 ? what : std::string(file) + ":" + std::to_string(line) + ": " + what;
    pause(State::finished);
  }

  static inline Grid* running = nullptr;

  const Kernel& kernel_;
  const unsigned long long* words_;
  std::vector<Lane> lanes_;
  Turns turns_;
  Lane* current_ = nullptr;
  Suspended scheduler_;
  std::vector<Fiber*> idle_;
  std::size_t started_ = 0;
  std::string fault_;
};

} // namespace stand_in
