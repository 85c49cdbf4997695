// Eigen's reductions. This file alone is compiled for the processor at hand.
#include "eigen.hpp"

#include <Eigen/Core>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

namespace bench::eigen {
namespace {

/// Runs `part(i)` on thread `i`. Helpers spin between the runs of a batch, as those of a pool do.
class Team {
public:
  Team(int threads, std::function<void(int)> part) : part_(std::move(part)) {
    for (int i = 1; i < threads; ++i) helpers_.emplace_back([this, i] { help(i); });
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() {
    round_ = dismissed;
    round_.notify_all();
  }

  void run() {
    busy_ = helpers_.size();
    ++round_;
    round_.notify_all();
    part_(0);
    while (busy_ > 0) continue;
  }

private:
  static constexpr int dismissed = -1;

  void help(int i) {
    using Clock = std::chrono::steady_clock;
    for (int done = 0;; ++done) {
      for (const auto until = Clock::now() + std::chrono::milliseconds(1); round_ == done && Clock::now() < until;)
        continue;
      round_.wait(done);
      if (round_ == dismissed) return;
      part_(i);
      --busy_;
    }
  }

  std::function<void(int)> part_;
  std::atomic<int> round_{0};
  std::atomic<std::size_t> busy_{0};
  std::vector<std::jthread> helpers_;
};

using Vector = Eigen::Map<const Eigen::VectorXf>;

Vector share_of(std::span<const float> x, int part, int parts) {
  const Eigen::Index begin = std::ssize(x) * part / parts, end = std::ssize(x) * (part + 1) / parts;
  return {x.data() + begin, end - begin};
}

/// Gives `finish` the results of `reduce(part)`.
template <class Reduce, class Finish> Work in_parts(int threads, Reduce reduce, Finish finish) {
  const auto results = std::make_shared<std::vector<decltype(reduce(0))>>(threads);
  const auto team =
      std::make_shared<Team>(threads, [=](int i) { (*results)[static_cast<std::size_t>(i)] = reduce(i); });
  return [=] {
    team->run();
    finish(*results);
  };
}

auto add_up_in(float& result) {
  return [&result](const std::vector<float>& parts) { result = Vector(parts.data(), std::ssize(parts)).sum(); };
}

} // namespace

Work sum(std::span<const float> x, float& result, int threads) {
  return in_parts(threads, [=](int i) { return share_of(x, i, threads).sum(); }, add_up_in(result));
}

Work dot(std::span<const float> x, std::span<const float> y, float& result, int threads) {
  return in_parts(
      threads, [=](int i) { return share_of(x, i, threads).dot(share_of(y, i, threads)); }, add_up_in(result));
}

Work argmin(std::span<const float> x, std::int64_t& result, int threads) {
  const auto least_of = [=](int i) {
    const Vector share = share_of(x, i, threads);
    Eigen::Index position = 0;
    share.minCoeff(&position);
    return share.data() + position;
  };
  return in_parts(threads, least_of, [x, &result](const std::vector<const float*>& parts) {
    const float* least = parts[0];
    for (const float* part : parts) least = *part < *least ? part : least;
    result = least - x.data();
  });
}

} // namespace bench::eigen
