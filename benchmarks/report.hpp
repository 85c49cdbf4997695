// The table that the benchmark prints, and the choice of its rows.
#pragma once

#include "timing.hpp"

#include <algorithm>
#include <cstdio>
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

inline constexpr Unit in_seconds{"s", 1}, in_milliseconds{"ms", 1e3}, in_nanoseconds{"ns", 1e9};

class Report {
public:
  explicit Report(std::vector<std::string> filters) : filters_(std::move(filters)) {
    std::printf("%-34s %9s %9s %-8s %-9s %7s %7s\n", "row", "weft", "peer", "unit", "peer is", "speedup", "target");
  }

  bool wants(const std::string& row) const {
    const auto matches = [&](const std::string& filter) { return row.find(filter) != std::string::npos; };
    return filters_.empty() || std::any_of(filters_.begin(), filters_.end(), matches);
  }

  void compare(const std::string& row, const char* peer, const Comparison& times, Unit unit,
               std::optional<double> target) {
    std::printf("%-34s %9.2f %9.2f %-8s %-9s", row.c_str(), unit.of(times.weft), unit.of(times.peer), unit.name, peer);
    end_with_speedup(times.speedup, target);
  }

  void summarize(const std::string& row, double speedup, double target) {
    std::printf("%-73s", row.c_str());
    end_with_speedup(speedup, target);
  }

  void expect_none(const std::string& row, std::size_t count, const char* unit) {
    std::printf("%-34s %9zu %9s %-26s %7d", row.c_str(), count, "", unit, 0);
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
  int rows_ = 0;
  int misses_ = 0;
};

/// Each of these adds the rows that `report` wants.
void time_kernels(Report& report);
void time_math(Report& report);
void time_user_files(Report& report);

} // namespace bench
