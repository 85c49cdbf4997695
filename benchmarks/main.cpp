// Times weft against its peers. Arguments pick rows by any part of their names. With --tune or --tune=SECONDS first,
// it times the matrix products alone, after tuning each.
//
// Exits with 1 if a result is wrong or nothing ran, and with 2 if a target was missed.
#include "onednn.hpp"
#include "paths.hpp"
#include "report.hpp"
#include "workloads.hpp"

#include <cblas.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <iomanip>
#include <optional>
#include <sstream>
#include <string>

namespace {

std::string peers() {
  const std::string openblas = openblas_get_config(); // its name and version come first
  return openblas.substr(0, openblas.find(' ', openblas.find(' ') + 1)) + " (" + openblas_get_corename() + "), " +
         bench::onednn::version() + ", " + bench::paths::other_peers;
}

void sum_up_scores(bench::Report& report) {
  constexpr double target = 1.2;
  const double mean = report.mean_score(&bench::Score::work);
  report.summarize("auto, geometric mean of the rows, each capped at 2", mean, target);
  report.summarize("auto, the same with equal weight for each kind of work", report.mean_score(&bench::Score::kind),
                   target);
  std::ostringstream footnote;
  footnote << "Geometric mean " << std::fixed << std::setprecision(2) << mean << "×, each bar capped at 2×. "
           << peers();
  std::ofstream file(bench::paths::chart);
  bench::Chart(report.scores()).draw(file, "Speedup with no schedule and no tuning", footnote.str());
  bench::require(file.flush().good(), std::string("cannot write ") + bench::paths::chart);
  std::printf("The chart is in %s\n\n", bench::paths::chart);
}

void time_untuned(bench::Report& report) {
  bench::time_contractions(report);
  bench::time_transformers(report);
  bench::time_fusions(report);
  if (!report.scores().empty()) sum_up_scores(report);
  bench::time_kernels(report);
  bench::time_int8_gemm(report);
  bench::time_histogram(report);
#ifdef WEFT_TIME_MATH
  bench::time_math(report);
#endif
  bench::time_user_files(report);
}

/// The seconds that `--tune` or `--tune=5` asks for.
std::optional<double> seconds_of_tuning(const std::string& argument) {
  constexpr double usual = 60;
  if (argument == "--tune") return usual;
  if (!argument.starts_with("--tune=")) return {};
  char* end = nullptr;
  const double seconds = std::strtod(argument.c_str() + argument.find('=') + 1, &end);
  bench::require(seconds > 0 && *end == '\0', "--tune takes a positive number of seconds, as in --tune=5.");
  return seconds;
}

} // namespace

int main(int argc, char** argv) try {
  std::printf("%s\nMedians of samples taken in turn; the speedup is the median of the peer's time over weft's.\n\n",
              peers().c_str());
  const std::optional<double> tuning = seconds_of_tuning(argc > 1 ? argv[1] : "");
  bench::Report report({argv + (tuning ? 2 : 1), argv + argc});
  if (tuning) bench::time_tuning(report, *tuning);
  else time_untuned(report);
  bench::require(report.rows() > 0,
                 "No row matches. Try auto, sgemm, tiled, chain, blur, int8, histogram, math, build, call or compile.");
  std::printf("\n%d of %d rows missed their targets.\n", report.misses(), report.rows());
  return report.misses() == 0 ? 0 : 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
