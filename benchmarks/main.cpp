// Times weft against its peers. Arguments pick rows by any part of their names.
//
// Exits with 1 if a result is wrong or nothing ran, and with 2 if a target was missed.
#include "onednn.hpp"
#include "paths.hpp"
#include "report.hpp"
#include "workloads.hpp"

#include <cblas.h>

#include <cstdio>
#include <exception>
#include <fstream>
#include <iomanip>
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

} // namespace

int main(int argc, char** argv) try {
  std::printf("%s\nMedians of samples taken in turn; the speedup is the median of the peer's time over weft's.\n\n",
              peers().c_str());
  bench::Report report({argv + 1, argv + argc});
  bench::time_contractions(report);
  bench::time_fusions(report);
  if (!report.scores().empty()) sum_up_scores(report);
  bench::time_kernels(report);
  bench::time_int8_gemm(report);
  bench::time_histogram(report);
#ifdef WEFT_TIME_MATH
  bench::time_math(report);
#endif
  bench::time_user_files(report);
  bench::require(report.rows() > 0,
                 "No row matches. Try auto, sgemm, tiled, chain, blur, int8, histogram, math, build, call or compile.");
  std::printf("\n%d of %d rows missed their targets.\n", report.misses(), report.rows());
  return report.misses() == 0 ? 0 : 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
