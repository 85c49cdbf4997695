// What the thread pool needs from the operating system: waiting, affinity and threads.
#pragma once

#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <initializer_list>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

namespace weft::detail {

/// Keeps data that different threads write on different cache lines.
inline constexpr std::size_t cache_line = 64;

/// Lets threads wait for a condition on sequentially consistent atomics. A waiter spins, because work tends to come in
/// bursts and waking takes tens of microseconds; then it yields, in case the thread that it awaits needs its core;
/// then it sleeps.
class Signal {
public:
  Signal() = default;
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal() {
    pthread_cond_destroy(&wakeup_);
    pthread_mutex_destroy(&mutex_);
  }

  template <class Condition> void await(const Condition& holds) noexcept {
    constexpr std::int64_t spin_nanoseconds = 20'000;
    constexpr std::int64_t yield_nanoseconds = 500'000;
    constexpr int polls_per_look_at_the_clock = 16;
    if (holds()) return;
    for (std::int64_t start = now(), waited = 0; waited < yield_nanoseconds; waited = now() - start) {
      if (waited > spin_nanoseconds) sched_yield();
      for (int poll = 0; poll < polls_per_look_at_the_clock; ++poll) {
        if (holds()) return;
        relax();
      }
    }
    pthread_mutex_lock(&mutex_);
    ++sleepers_;
    while (!holds()) pthread_cond_wait(&wakeup_, &mutex_);
    --sleepers_;
    pthread_mutex_unlock(&mutex_);
  }

  /// Call it after making a condition true.
  void notify() noexcept {
    if (sleepers_ == 0) return;
    pthread_mutex_lock(&mutex_); // a sleeper that has tested its condition holds this until it is asleep
    pthread_mutex_unlock(&mutex_);
    pthread_cond_broadcast(&wakeup_);
  }

  /// In nanoseconds.
  static std::int64_t now() noexcept {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
  }

private:
  static void relax() noexcept {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ __volatile__("isb");
#endif
  }

  std::atomic<int> sleepers_{0};
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t wakeup_ = PTHREAD_COND_INITIALIZER;
};

inline int online_cores() noexcept {
  static std::atomic<int> known{0}; // not a guarded static, whose lock a fork could leave held
  if (known == 0) known = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  return known > 0 ? known.load() : 1;
}

/// The cores that a thread may run on. Where the system does not say, that is all of them.
class Affinity {
public:
#ifdef __linux__
  static Affinity of_this_thread() noexcept {
    Affinity affinity;
    if (sched_getaffinity(0, sizeof(cpu_set_t), &affinity.mask_) != 0) CPU_ZERO(&affinity.mask_);
    return affinity;
  }

  int cores() const noexcept {
    const int count = CPU_COUNT(&mask_);
    return count > 0 ? count : online_cores();
  }

  /// Makes `thread`, whose affinity this is, run where `leader` does.
  void follow(const Affinity& leader, pthread_t thread) noexcept {
    if (CPU_EQUAL(&mask_, &leader.mask_)) return;
    mask_ = leader.mask_;
    pthread_setaffinity_np(thread, sizeof(cpu_set_t), &mask_);
  }

private:
  cpu_set_t mask_{};
#else
  static Affinity of_this_thread() noexcept { return {}; }
  int cores() const noexcept { return online_cores(); }
  void follow(const Affinity&, pthread_t) noexcept {}
#endif
};

/// Starts a detached thread that leaves the program's signals to the program's own threads.
inline bool start_background_thread(pthread_t& thread, void* (*run)(void*), void* argument) noexcept {
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF}) sigdelset(&blocked, own);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  const bool started = pthread_create(&thread, nullptr, run, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (started) pthread_detach(thread);
  return started;
}

} // namespace weft::detail
