// The rows for a histogram that is written with atomics, against the plain loop that one would write for one thread.
#include "report.hpp"
#include "workloads.hpp"

#include <weft/weft.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

using namespace weft;

namespace bench {
namespace {

using Bytes = std::vector<std::uint8_t>;

[[gnu::noinline]] void count_plainly(const std::uint8_t* bytes, std::size_t size, int* counts) {
  std::fill_n(counts, 256, 0);
  for (std::size_t i = 0; i < size; ++i) ++counts[bytes[i]];
}

void time_on(Report& report, const std::string& row, int threads, const Bytes& bytes, double target) {
  if (!report.wants(row)) return;
  const Dim n{"n"};
  const auto A = placeholder<std::uint8_t>({n}, "A");
  const auto H =
      procedure<int>({256}, [&](Builder& b, auto h) { b.parallel_for(n, [&](auto i) { atomic_add(h[A[i]], 1); }); });
  const auto kernel = build(Cpu{.threads = threads}, args(A, H));
  std::vector<int> ours(256), theirs(256);
  const Comparison times = in_turn(sampler([&] { kernel(bytes, ours); }),
                                   sampler([&] { count_plainly(bytes.data(), bytes.size(), theirs.data()); }));
  require(ours == theirs, "The histogram is wrong.");
  report.compare(row, "C++ loop", times, {.name = "GB/s", .work = static_cast<double>(bytes.size()) * 1e-9}, target);
}

} // namespace

void time_histogram(Report& report) {
  Bytes bytes(std::size_t{1} << 24);
  std::mt19937 random(1);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  time_on(report, "histogram 16M, 1 thread", 1, bytes, 1.0);
  time_on(report, "histogram 16M, 2 threads", 2, bytes, 1.6);
}

} // namespace bench
