// Times two things in turn, so that a machine whose speed drifts slows both alike.
#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <ctime>
#include <functional>
#include <limits>
#include <thread>
#include <utility>
#include <vector>

namespace bench {

/// Takes one sample: the seconds that one run of something takes.
using Sampler = std::function<double()>;

template <std::invocable Work> double seconds_for(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Waits until this process's other threads are asleep. Pools spin for a while after their last task (OpenBLAS's for
/// tens of milliseconds), and would take a core from whatever is timed next.
inline void wait_for_idle_threads() {
  constexpr int most_naps = 200;
  for (int nap = 0; nap < most_naps; ++nap) {
    const std::clock_t before = std::clock();
    // Longer than a scheduler tick, which is how often the time of a running thread is counted.
    std::this_thread::sleep_for(std::chrono::milliseconds(12));
    if (std::clock() - before < CLOCKS_PER_SEC / 1000) return;
  }
}

/// Each sample warms up caches, clocks and threads, and then gives the mean over as many runs again.
template <std::invocable Work> Sampler sampler(Work work) {
  return [work]() mutable {
    constexpr double batch_seconds = 0.015;
    long runs = 1;
    const auto batch = [&] {
      for (long run = 0; run < runs; ++run) work();
    };
    wait_for_idle_threads();
    while (seconds_for(batch) < batch_seconds) runs *= 2;
    const double seconds = seconds_for(batch) / static_cast<double>(runs);
    wait_for_idle_threads();
    return seconds;
  };
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

struct Comparison {
  double weft;    ///< median seconds
  double peer;    ///< median seconds
  double speedup; ///< the median, over the rounds, of the peer's time divided by weft's
};

struct Peer {
  const char* name;
  Sampler sample;
};

/// By the best of a few samples each, since noise only ever adds time.
inline const Peer& fastest_of(const std::vector<Peer>& peers) {
  constexpr int rounds = 3;
  std::size_t fastest = 0;
  double least = std::numeric_limits<double>::infinity();
  for (int round = 0; round < rounds && peers.size() > 1; ++round) {
    for (std::size_t i = 0; i < peers.size(); ++i) {
      const double seconds = peers[i].sample();
      if (seconds < least) fastest = i;
      least = std::min(least, seconds);
    }
  }
  return peers[fastest];
}

inline Comparison in_turn(const Sampler& weft, const Sampler& peer, int rounds = 21) {
  std::vector<double> ours, theirs, ratios;
  for (int round = 0; round < rounds; ++round) {
    const bool weft_first = round % 2 == 0;
    if (weft_first) ours.push_back(weft());
    theirs.push_back(peer());
    if (!weft_first) ours.push_back(weft());
    ratios.push_back(theirs.back() / ours.back());
  }
  return {median(std::move(ours)), median(std::move(theirs)), median(std::move(ratios))};
}

} // namespace bench
