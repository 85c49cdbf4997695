// Times weft against its peers. Arguments pick rows by any part of their names.
//
// Exits with 1 if a result is wrong or nothing ran, and with 2 if a target was missed.
#include "report.hpp"
#include "workloads.hpp"

#include <cblas.h>

#include <cstdio>
#include <exception>

int main(int argc, char** argv) try {
  std::printf("%s\nMedians of samples taken in turn; the speedup is the median of the peer's time over weft's.\n\n",
              openblas_get_config());
  bench::Report report({argv + 1, argv + argc});
  bench::time_kernels(report);
#ifdef WEFT_TIME_MATH
  bench::time_math(report);
#endif
  bench::time_user_files(report);
  bench::require(report.rows() > 0, "No row matches. Try sgemm, tiled, chain, blur, math, build, call or compile.");
  std::printf("\n%d of %d rows missed their targets.\n", report.misses(), report.rows());
  return report.misses() == 0 ? 0 : 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
