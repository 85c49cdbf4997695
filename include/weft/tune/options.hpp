// What `tune` is told, and what it reports.
#pragma once

#include "weft/runtime/host_data.hpp"
#include "weft/tune/progress.hpp"
#include "weft/tune/record_file.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft {

struct TuneOptions {
  /// The search ends at the first of these two budgets, or when it has tried the whole space. With neither, it takes
  /// ten seconds. `trials` includes those that the records already hold.
  std::optional<double> seconds{};
  std::optional<std::int64_t> trials{};
  /// The path of a file to resume from, and to append each trial to.
  std::string records{};
  /// Those of a typical call, which are only read. They may be left out if all shapes are fixed and none is a scalar.
  std::vector<AnyArgument> arguments{};
  /// The relative error that a floating-point output may have. By default it depends on the type.
  std::optional<double> tolerance{};
  Progress progress = Progress::on_terminal;
};

struct TuneReport {
  /// The winner's, as a record has them: "width=16 rows.1=4".
  std::string choices;
  /// What `automatic_schedule` gives for the winner.
  std::string schedule;
  /// Of one call. The second is 0 if the default choices were skipped.
  double seconds = 0;
  double default_seconds = 0;
  /// 0 where `count_flops` has no answer.
  double gflops = 0;

  /// The candidates that were tried now, and how many of those were skipped.
  std::int64_t trials = 0;
  std::int64_t illegal = 0;
  std::int64_t wrong = 0;
  std::int64_t slow = 0;
  /// For each that was skipped, its choices and the reason.
  std::vector<std::string> skipped;
  /// The trials that the records already held.
  std::int64_t resumed = 0;
  std::vector<DamagedLine> damaged_lines;
};

template <class BuiltKernel> struct Tuned : TuneReport {
  BuiltKernel kernel;
};

} // namespace weft
