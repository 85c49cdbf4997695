// The table that the benchmark prints, and the choice of its rows.
#pragma once

#include "chart.hpp"
#include "timing.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace bench {

/// Shows a time as a time, or as a rate.
struct Unit {
  const char* name;
  double per_second = 0; ///< for a time, how many make a second
  double work = 0;       ///< for a rate, how much one run does

  double of(double seconds) const { return work > 0 ? work / seconds : seconds * per_second; }
};

inline constexpr Unit in_seconds{"s", 1}, in_milliseconds{"ms", 1e3}, in_microseconds{"us", 1e6},
    in_nanoseconds{"ns", 1e9};

inline std::string on_threads(int threads) {
  return threads == 1 ? ", 1 thread" : ", " + std::to_string(threads) + " threads";
}

/// A row of the table of automatic schedules.
struct Row {
  /// The rows of one kind count as one in the second of the table's means.
  std::string kind;
  std::string work;
  int threads;
  double target;

  std::string name() const { return "auto " + work + on_threads(threads); }
};

class Report {
public:
  explicit Report(std::vector<std::string> filters) : filters_(std::move(filters)) {
    std::printf("%-54s %9s %9s %-8s %-9s %7s %7s\n", "row", "weft", "peer", "unit", "peer is", "speedup", "target");
  }

  bool wants(const std::string& row) const {
    const auto matches = [&](const std::string& filter) { return row.find(filter) != std::string::npos; };
    return filters_.empty() || std::any_of(filters_.begin(), filters_.end(), matches);
  }

  void compare(const std::string& row, const char* peer, const Comparison& times, Unit unit,
               std::optional<double> target) {
    std::printf("%-54s %9.2f %9.2f %-8s %-9s", row.c_str(), unit.of(times.weft), unit.of(times.peer), unit.name, peer);
    end_with_speedup(times.speedup, target);
  }

  /// Times weft in turn with the fastest of `peers`. The row for one thread comes first.
  void score(const Row& row, const Sampler& weft, const std::vector<Peer>& peers, Unit unit) {
    constexpr int rounds = 11;
    const Peer& peer = fastest_of(peers);
    Comparison times = in_turn(weft, peer.sample, rounds);
    // A pool that spins is many times slower while two of its threads share a core, which is no win for weft.
    const double on_one_thread = peer_seconds_.emplace(row.work, times.peer).first->second;
    if (times.peer > on_one_thread) times = in_turn(weft, peer.sample, rounds);
    if (times.peer > on_one_thread) times = {times.weft, on_one_thread, on_one_thread / times.weft};
    compare(row.name(), peer.name, times, unit, row.target);
    scores_.push_back({row.kind, row.work, row.threads, peer.name, times.speedup});
  }

  const std::vector<Score>& scores() const { return scores_; }

  /// The geometric mean of the scores, each capped so that no single win hides losses, with equal weight for each value
  /// of `group`.
  double mean_score(std::string Score::* group) const {
    constexpr double cap = 2;
    std::map<std::string, std::vector<double>> groups;
    for (const Score& score : scores_) groups[score.*group].push_back(std::min(score.speedup, cap));
    double logarithm = 0;
    for (const auto& [name, speedups] : groups)
      for (const double speedup : speedups)
        logarithm += std::log(speedup) / static_cast<double>(speedups.size() * groups.size());
    return std::exp(logarithm);
  }

  void summarize(const std::string& row, double speedup, double target) {
    std::printf("%-93s", row.c_str());
    end_with_speedup(speedup, target);
  }

  void expect_none(const std::string& row, std::size_t count, const char* unit) {
    std::printf("%-54s %9zu %9s %-26s %7d", row.c_str(), count, "", unit, 0);
    end_row(count == 0);
  }

  int rows() const { return rows_; }
  int misses() const { return misses_; }

private:
  void end_with_speedup(double speedup, std::optional<double> target) {
    std::printf(" %7.3f", speedup);
    if (target) std::printf(" %7.2f", *target);
    end_row(speedup >= target.value_or(0));
  }

  void end_row(bool met) {
    std::puts(met ? "" : "  MISSED");
    std::fflush(stdout);
    ++rows_;
    misses_ += !met;
  }

  std::vector<std::string> filters_;
  std::vector<Score> scores_;
  /// For each piece of work, in its first row.
  std::map<std::string, double> peer_seconds_;
  int rows_ = 0;
  int misses_ = 0;
};

/// Each of these adds the rows that `report` wants.
void time_contractions(Report& report);
void time_histogram(Report& report);
void time_fusions(Report& report);
void time_int8_gemm(Report& report);
void time_kernels(Report& report);
void time_math(Report& report);
/// Tunes each row for `seconds` first.
void time_tuning(Report& report, double seconds);
void time_transformers(Report& report);
void time_user_files(Report& report);

} // namespace bench
