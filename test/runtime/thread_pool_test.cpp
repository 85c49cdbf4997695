// The thread pool on its own, with bodies that a sanitizer can see into.
#include "weft/runtime/thread_pool.hpp"

#include "support/sanitizers.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <set>
#include <sys/wait.h>
#include <thread>
#include <vector>

namespace {

using std::int64_t;
using weft::Distribution;
using weft::detail::run_tasks;
using weft::detail::Task;

/// `share(first, count, step)` must outlive the task.
template <class Share>
Task task_of(const Share& share, int64_t count, int64_t grain = 1, Distribution distribution = Distribution::chunked) {
  const auto body = [](const void* closure, void*, int64_t first, int64_t length, int64_t step) -> int {
    return (*static_cast<const Share*>(closure))(first, length, step);
  };
  return {body, &share, count, grain, distribution};
}

template <class Body> auto each(Body body) {
  return [body](int64_t first, int64_t count, int64_t step) {
    for (int64_t i = 0; i < count; ++i) body(static_cast<std::size_t>(first + i * step));
    return 0;
  };
}

int run(const std::vector<Task>& tasks, int threads) { return run_tasks(tasks, nullptr, threads); }

/// Whether `threads` iterations were all running at one time. Each calls `visit`.
template <class Visit> bool all_meet(int threads, Visit visit) {
  std::atomic<int> arrived{0};
  std::atomic<bool> met{true};
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  const auto meet = each([&](std::size_t) {
    visit();
    for (++arrived; arrived < threads && met; std::this_thread::yield())
      if (std::chrono::steady_clock::now() > deadline) met = false;
  });
  return run({task_of(meet, threads)}, threads) == 0 && met;
}

bool all_meet(int threads) {
  return all_meet(threads, [] {});
}

bool nested_loops_cover_a_square(int threads, int64_t rows) {
  constexpr std::size_t columns = 37;
  std::vector<int> visits(static_cast<std::size_t>(rows) * columns);
  const auto outer = each([&](std::size_t row) {
    const auto inner = each([&](std::size_t column) { ++visits[row * columns + column]; });
    run({task_of(inner, columns), task_of(inner, columns)}, threads);
  });
  return run({task_of(outer, rows)}, threads) == 0 && visits == std::vector<int>(visits.size(), 2);
}

} // namespace

TEST_CASE("the pool runs each iteration once") {
  for (const Distribution distribution : {Distribution::chunked, Distribution::interleaved})
    for (const int threads : {0, 1, 2, 3, 8, 40})
      for (const int64_t count : {-3, 0, 1, 2, 7, 64, 1001})
        for (const int64_t grain : {0, 1, 5}) {
          CAPTURE(threads);
          CAPTURE(count);
          CAPTURE(grain);
          std::vector<int> visits(static_cast<std::size_t>(std::max<int64_t>(count, 0)));
          const auto visit = each([&](std::size_t i) { ++visits.at(i); });
          REQUIRE(run({task_of(visit, count, grain, distribution)}, threads) == 0);
          REQUIRE(visits == std::vector<int>(visits.size(), 1));
        }
}

TEST_CASE("shares are a few contiguous chunks, or interleaved by the size of the team") {
  std::mutex mutex;
  std::multiset<int64_t> steps;
  int64_t total = 0;
  const auto note = [&](int64_t, int64_t count, int64_t step) {
    const std::lock_guard lock(mutex);
    steps.insert(step);
    total += count;
    return 0;
  };
  constexpr int64_t count = (int64_t{1} << 47) - 1;
  SUBCASE("chunked") {
    run({task_of(note, count)}, 3);
    CHECK(steps.count(1) == steps.size());
    CHECK(steps.size() > 3);
    CHECK(steps.size() <= 24);
  }
  SUBCASE("interleaved") {
    run({task_of(note, count, 1, Distribution::interleaved)}, 3);
    CHECK(steps == std::multiset<int64_t>{3, 3, 3});
  }
  CHECK(total == count);
}

TEST_CASE("one grain of work stays on the caller, in one piece") {
  std::vector<std::thread::id> runners;
  const auto note = [&](int64_t, int64_t, int64_t) { return runners.push_back(std::this_thread::get_id()), 0; };
  run({task_of(note, 100, 100), task_of(note, 1)}, 8);
  CHECK(runners == std::vector(2, std::this_thread::get_id()));
}

TEST_CASE("each phase sees all that the one before it wrote") {
  constexpr std::size_t size = 96;
  for (const int threads : {2, 5}) {
    std::vector<int> a(size);
    std::vector<int> b(size);
    const auto forth = each([&](std::size_t i) { b[i] = a[size - 1 - i] + 1; });
    const auto back = each([&](std::size_t i) { a[i] = b[(i + 41) % size] + 1; });
    const std::vector<Task> phases{task_of(forth, size), task_of(back, 0),
                                   task_of(back, size, 1, Distribution::interleaved), task_of(forth, size, size),
                                   task_of(back, size, 40)};
    for (int round = 0; round < 500; ++round) run(phases, threads);
    CHECK(a == std::vector<int>(size, 2000));
  }
}

TEST_CASE("a barrier holds while one share is slow enough for the others to sleep") {
  std::atomic<int> finished{0};
  std::atomic<int> early{0};
  const auto first = each([&](std::size_t i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(i == 3 ? 30 : 2));
    ++finished;
  });
  const auto second = each([&](std::size_t) { early += finished < 4 ? 1 : 0; });
  run({task_of(first, 4), task_of(second, 4)}, 4);
  CHECK(early == 0);
}

TEST_CASE("a failure is returned, and skips the later phases") {
  for (const int threads : {1, 2, 8}) {
    std::atomic<int> later{0};
    const auto fail = [](int64_t first, int64_t count, int64_t) { return first <= 77 && 77 < first + count ? 5 : 0; };
    const auto count = each([&](std::size_t) { ++later; });
    CHECK(run({task_of(fail, 100), task_of(count, 100)}, threads) == 5);
    CHECK(later == 0);
  }
}

TEST_CASE("as many threads as were asked for take part, even from sleep and on fewer cores") {
  CHECK(all_meet(2));
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  CHECK(all_meet(2));
  CHECK(all_meet(12));
}

TEST_CASE("nested loops and concurrent callers finish") {
  std::atomic<int> wrong{0};
  std::vector<std::thread> callers;
  for (const int threads : {0, 1, 2, 2, 3, 8, 8, 8})
    callers.emplace_back([&wrong, threads] {
      for (int round = 0; round < 60; ++round) wrong += nested_loops_cover_a_square(threads, 1 + round % 5) ? 0 : 1;
    });
  for (std::thread& caller : callers) caller.join();
  CHECK(wrong == 0);
}

#ifdef __linux__
TEST_CASE("workers follow the caller's affinity mask") {
  const auto mask = [] {
    cpu_set_t current;
    sched_getaffinity(0, sizeof current, &current);
    return current;
  };
  const auto everyone_has = [&](const cpu_set_t& wanted) {
    std::atomic<int> others{0};
    const bool met = all_meet(3, [&] {
      const cpu_set_t own = mask();
      others += CPU_EQUAL(&own, &wanted) ? 0 : 1;
    });
    return met && others == 0;
  };
  const cpu_set_t all = mask();
  cpu_set_t one{};
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
  CHECK(everyone_has(all));

  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  CHECK(everyone_has(one));
  std::atomic<int> shares{0};
  const auto count = [&](int64_t, int64_t, int64_t) { return ++shares, 0; };
  run({task_of(count, 10'000, 1, Distribution::interleaved)}, 0);
  CHECK(shares == 1);

  REQUIRE(sched_setaffinity(0, sizeof all, &all) == 0);
  CHECK(everyone_has(all));
  shares = 0;
  run({task_of(count, 10'000, 1, Distribution::interleaved)}, 0);
  CHECK(shares == CPU_COUNT(&all));
}
#endif

// Sanitizers cannot follow threads that start after a fork.
#ifndef WEFT_TEST_SANITIZED
TEST_CASE("the child of a fork gets workers of its own, which still work as it exits") {
  REQUIRE(all_meet(3));
  const pid_t child = fork();
  if (child == 0) {
    std::atexit([] { _exit(all_meet(3) ? 42 : 1); });
    std::exit(0);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(WIFEXITED(status));
  CHECK(WEXITSTATUS(status) == 42);
}
#endif
