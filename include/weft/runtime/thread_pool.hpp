// Runs parallel loops on the calling thread and whichever workers are free.
//
// Nobody waits for work that has not been started: the caller claims all the shares that no helper has. So a launch
// ends however many helpers turn up, and neither nested loops nor concurrent callers can deadlock.
#pragma once

#include "weft/ir/loop_style.hpp"
#include "weft/runtime/thread_support.hpp"
#include "weft/support/limits.hpp"
#include "weft/support/owned.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <utility>

namespace weft::detail {

/// One parallel loop. `body` runs `count` iterations, `first`, `first + step` and so on, and returns 0 on success.
struct Task {
  int (*body)(const void* closure, void* context, std::int64_t first, std::int64_t count, std::int64_t step);
  const void* closure;
  std::int64_t count;
  /// The fewest iterations that are worth a thread.
  std::int64_t grain;
  Distribution distribution;
};

namespace pool {

/// The threads that this one may use for loops inside the share that it is running; 0 outside any launch.
inline thread_local int nested_threads = 0;

inline std::int64_t grains_in(const Task& task) {
  return task.grain > 1 ? (task.count <= task.grain ? 1 : task.count / task.grain) : task.count;
}

/// How one task is cut up. Each member of the team has a home, the same in every launch so that its cache stays warm.
/// A home's shares halve in size: the large ones cost little to claim, and the small ones even out the finish.
struct Shares {
  Shares(const Task& whole, int team) : task(whole) {
    constexpr std::int64_t most_per_home = 6;
    const std::int64_t grains = grains_in(task);
    homes = task.count > 0 ? std::min<std::int64_t>(grains, team) : 0;
    if (homes > 1 && task.distribution != Distribution::interleaved)
      per_home = std::min(most_per_home, std::int64_t{64} - std::countl_zero(static_cast<Bits>(grains / homes)));
  }

  int run(std::int64_t home, std::int64_t share, void* context) const {
    const std::int64_t longer = task.count % homes;
    const std::int64_t size = task.count / homes + (home < longer ? 1 : 0);
    if (task.distribution == Distribution::interleaved) return task.body(task.closure, context, home, size, homes);
    const std::int64_t end = task.count / homes * home + std::min(home, longer) + size;
    const std::int64_t before = size >> share;
    const std::int64_t after = share + 1 < per_home ? before / 2 : 0;
    return task.body(task.closure, context, end - before, before - after, 1);
  }

  const Task& task;
  std::int64_t homes = 0;
  std::int64_t per_home = 1;
};

/// Numbers the shares of one home through all phases, so that nothing needs resetting at a barrier.
struct alignas(cache_line) Cursor {
  /// Claims the next share in [begin, end), or returns `end`.
  std::int64_t claim(std::int64_t begin, std::int64_t end) {
    for (std::int64_t seen = next.load(std::memory_order_relaxed); seen < end;) {
      const std::int64_t mine = std::max(seen, begin);
      if (next.compare_exchange_weak(seen, mine + 1, std::memory_order_relaxed)) return mine;
    }
    return end;
  }

  std::atomic<std::int64_t> next{0};
};

/// One launch, on its caller's stack.
class Job {
public:
  Job(std::span<const Task> tasks, void* context, std::span<Cursor> cursors, int nested)
      : tasks_(tasks), context_(context), cursors_(cursors), nested_(nested) {}

  /// Member 0 is the caller. The last phase is complete only once all members have returned.
  void work(std::int64_t member) noexcept {
    const int outer = std::exchange(nested_threads, nested_);
    std::int64_t first_share = 0;
    std::int64_t due = 0;
    for (const Task& task : tasks_) {
      const Shares shares(task, static_cast<int>(cursors_.size()));
      const std::int64_t done = member == 0 || shares.homes > 1 ? run_unclaimed(shares, first_share, member) : 0;
      if (&task == &tasks_.back()) break;
      first_share += shares.per_home;
      due += shares.homes * shares.per_home;
      if (done > 0 && finished_.fetch_add(done) + done == due) barrier_.notify();
      else barrier_.await([&] { return finished_ >= due; });
    }
    nested_threads = outer;
  }

  int status() const { return status_.load(std::memory_order_relaxed); }

private:
  /// After a failure shares are still claimed and counted, so that the barriers open.
  std::int64_t run_unclaimed(const Shares& shares, std::int64_t begin, std::int64_t member) {
    const std::int64_t end = begin + shares.per_home;
    std::int64_t done = 0;
    for (std::int64_t visited = 0; visited < shares.homes; ++visited) {
      const std::int64_t home = (member + visited) % shares.homes;
      Cursor& cursor = cursors_[static_cast<std::size_t>(home)];
      for (std::int64_t share = cursor.claim(begin, end); share < end; share = cursor.claim(begin, end), ++done) {
        if (status() != 0) continue;
        if (const int failure = shares.run(home, share - begin, context_))
          status_.store(failure, std::memory_order_relaxed);
      }
    }
    return done;
  }

  std::span<const Task> tasks_;
  void* context_;
  std::span<Cursor> cursors_;
  int nested_;
  std::atomic<int> status_{0};
  alignas(cache_line) std::atomic<std::int64_t> finished_{0};
  Signal barrier_;
};

/// A thread that helps whichever caller has hired it. Workers are never destroyed, so kernels can run at any point of
/// a program's exit.
class Worker {
public:
  /// A new worker, already hired, or null if the system refuses.
  static Worker* start() noexcept {
    OwnedObject<Worker> worker(new (std::nothrow) Worker);
    const auto run = [](void* self) -> void* { static_cast<Worker*>(self)->serve(); };
    return worker && start_background_thread(worker.get()->thread_, run, worker.get()) ? worker.release() : nullptr;
  }

  bool hire() { return !hired_.load(std::memory_order_relaxed) && !hired_.exchange(true, std::memory_order_acquire); }

  void offer(Job& job, std::int64_t member, const Affinity& affinity) {
    affinity_.follow(affinity, thread_);
    job_ = &job;
    member_ = member;
    state_ = State::offered;
    ++offers_;
    changed_.notify();
  }

  /// Withdraws the offer, or if it was taken up, waits until the worker has left the job.
  void dismiss() {
    State seen = state_;
    if (seen != State::offered || !state_.compare_exchange_strong(seen, State::idle))
      changed_.await([&] { return state_ == State::idle; });
    hired_.store(false, std::memory_order_release);
  }

  std::atomic<Worker*> next_in_pool{nullptr};
  /// Belongs to whoever has hired this worker.
  Worker* next_in_team = nullptr;

private:
  enum class State : std::uint8_t { idle, offered, working };

  [[noreturn]] void serve() {
    for (std::uint64_t seen = 0;;) {
      // Waking to a withdrawn offer starts the spin afresh, or short launches would never find this thread awake.
      changed_.await([&] { return offers_ != seen; });
      seen = offers_;
      if (State offered = State::offered; !state_.compare_exchange_strong(offered, State::working)) continue;
      job_->work(member_);
      state_ = State::idle;
      changed_.notify();
    }
  }

  std::atomic<bool> hired_{false};
  pthread_t thread_{};
  Affinity affinity_;

  alignas(cache_line) std::atomic<State> state_{State::idle};
  std::atomic<std::uint64_t> offers_{0};
  Job* job_ = nullptr;
  std::int64_t member_ = 0;
  Signal changed_;
};

/// The process's workers, in a list that only grows. It takes no lock, which a fork could leave held.
inline std::atomic<Worker*> first_worker{nullptr};

/// The child of a fork has none of its parent's threads.
inline void forget_workers_on_fork() {
  static std::atomic<bool> registered{false};
  if (!registered.exchange(true)) pthread_atfork(nullptr, nullptr, [] { first_worker = nullptr; });
}

/// The workers that help with one job, for as long as this lives.
class Team {
public:
  /// Hires up to `helpers` of the pool's first `pool_size` workers, and starts those that do not exist yet.
  Team(Job& job, int helpers, int pool_size, const Affinity& affinity) {
    std::atomic<Worker*>* link = &first_worker;
    for (int position = 0, hired = 0; hired < helpers && position < pool_size; ++position) {
      Worker* worker = link->load(std::memory_order_acquire);
      const bool is_new = worker == nullptr;
      if (is_new) worker = grow(link);
      if (!worker) break;
      link = &worker->next_in_pool;
      if (!is_new && !worker->hire()) continue;
      worker->next_in_team = std::exchange(first_, worker);
      worker->offer(job, ++hired, affinity);
    }
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() {
    while (first_) std::exchange(first_, first_->next_in_team)->dismiss();
  }

private:
  static Worker* grow(std::atomic<Worker*>* link) {
    forget_workers_on_fork();
    Worker* const worker = Worker::start();
    for (Worker* rival = nullptr; worker && !link->compare_exchange_strong(rival, worker); rival = nullptr)
      link = &rival->next_in_pool;
    return worker;
  }

  Worker* first_ = nullptr;
};

inline int run_serially(std::span<const Task> tasks, void* context) {
  for (const Task& task : tasks)
    if (const int status = task.count > 0 ? task.body(task.closure, context, 0, task.count, 1) : 0) return status;
  return 0;
}

inline int run_on_team(std::span<const Task> tasks, void* context, int threads, std::int64_t grains) {
  const Affinity affinity = Affinity::of_this_thread();
  const int all = std::min(threads > 0 ? threads : affinity.cores(), limits::threads);
  const int allowed = nested_threads > 0 ? std::min(nested_threads, all) : all;
  const auto size = static_cast<int>(std::min<std::int64_t>(allowed, grains));
  if (size == 1) return run_serially(tasks, context);

  constexpr int most_on_stack = 32;
  Cursor few[most_on_stack];
  const auto count = static_cast<std::size_t>(size);
  const OwnedArray<Cursor> many(size > most_on_stack ? new (std::nothrow) Cursor[count] : nullptr);
  const std::span<Cursor> cursors(many ? many.get() : few, many ? count : std::min(count, std::size(few)));

  Job job(tasks, context, cursors, allowed / size);
  {
    const Team team(job, static_cast<int>(cursors.size()) - 1, std::max(all, online_cores()) - 1, affinity);
    job.work(0);
  }
  return job.status();
}

} // namespace pool

/// Runs `tasks` in order, with a barrier after each, on up to `threads` threads; 0 stands for the cores that the caller
/// may run on. Returns 0, or the status of a body that failed, after which no later task starts.
inline int run_tasks(std::span<const Task> tasks, void* context, int threads) noexcept {
  std::int64_t grains = 1;
  if (threads != 1 && pool::nested_threads != 1)
    for (const Task& task : tasks) grains = std::max(grains, pool::grains_in(task));
  return grains == 1 ? pool::run_serially(tasks, context) : pool::run_on_team(tasks, context, threads, grains);
}

} // namespace weft::detail
