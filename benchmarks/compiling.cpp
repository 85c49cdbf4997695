// The rows for what weft adds to the time that a user's file takes to compile.
#include "paths.hpp"
#include "process.hpp"
#include "report.hpp"

#include <string>
#include <vector>

namespace bench {
namespace {

Sampler compiling(const char* file, const std::vector<std::string>& flags) {
  std::vector<std::string> command{paths::compiler, "-std=c++20", "-O0", "-c", file, "-o", paths::scratch_object};
  command.insert(command.end(), flags.begin(), flags.end());
  return [command] { return seconds_for([&] { Process(command).finish(); }); };
}

void time_user_file(Report& report, const std::string& row, std::vector<std::string> flags, double target) {
  if (!report.wants(row)) return;
  flags.insert(flags.end(), paths::weft_flags.begin(), paths::weft_flags.end());
  const Sampler halide = compiling(paths::halide_user_file, {paths::halide_flag});
  report.compare(row, "Halide", in_turn(compiling(paths::weft_user_file, flags), halide, 5), in_seconds, target);
}

} // namespace

void time_user_files(Report& report) {
  time_user_file(report, "compile at -O0, compile-once", {"-DWEFT_COMPILE_ONCE"}, 1);
  time_user_file(report, "compile at -O0, header-only", {}, 0.25);
}

} // namespace bench
