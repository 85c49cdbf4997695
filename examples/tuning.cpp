// Tunes a matrix product twice: the automatic schedule, and then a space of the program's own. The optional argument
// is the seconds for each. Running it again resumes from tuning.tsv.
#include <weft/tune.hpp>

#include <cstdio>
#include <cstdlib>
#include <vector>

using namespace weft;

namespace {

constexpr int M = 96, N = 128, K = 80;

/// B is packed into panels first, so the choice of their width changes the algorithm, not only its schedule.
auto packed_product(Space& space) {
  const int width = space.choose("width", {8, 16, 32, 64});
  const auto [tiles, rows] = space.split<2>("rows", M);
  const bool panels_outside = space.choose("panels_outside", {true, false});

  auto A = placeholder<float>({M, K}, "A");
  auto B = placeholder<float>({K, N}, "B");
  auto PB = compute({N / width, K, width}, [&](auto p, auto k, auto x) { return B(k, p * width + x); }, "PB");
  auto r = reduce_axis(K);
  auto C = compute({M, N}, [&](auto y, auto x) { return sum(A(y, r) * PB(x / width, r, x % width), r); }, "C");

  auto [p, i, j, k, io, ii, jo, ji] = axes<"p", "i", "j", "k", "io", "ii", "jo", "ji">();
  auto packing = schedule(PB, p, k, j).vectorize(j);
  auto loops = schedule(C, i, j, k).tile(i, j, io, jo, ii, ji, rows, width).reorder(k, ii, ji).unroll(ii).vectorize(ji);
  if (panels_outside) return Candidate(args(A, B, C), packing, loops.reorder(jo, io));
  return Candidate(args(A, B, C), packing, loops);
}

void print(const char* title, const TuneReport& report) {
  std::printf("%s: %.1f GFLOP/s, %.2f times the default's speed, after %d trials (%zu skipped)\n  %s\n", title,
              report.gflops, report.default_seconds / report.seconds, static_cast<int>(report.resumed + report.trials),
              report.skipped.size(), report.choices.c_str());
  for (const DamagedLine& line : report.damaged_lines) std::printf("%s\n", line.message.c_str());
}

} // namespace

int main(int argc, char** argv) {
  const Cpu cpu{.threads = 1};
  const TuneOptions options{.seconds = argc > 1 ? std::atof(argv[1]) : 1, .records = "tuning.tsv"};

  auto A = placeholder<float>({M, K}, "A");
  auto B = placeholder<float>({K, N}, "B");
  auto k = reduce_axis(K);
  auto C = compute({M, N}, [&](auto y, auto x) { return sum(A(y, k) * B(k, x), k); }, "C");
  const auto tuned = tune(cpu, args(A, B, C), options);
  print("automatic", tuned);
  std::printf("\n%s\n", tuned.schedule.c_str());
  print("packed", tune(cpu, packed_product, options));

  // A program that ships needs only the records.
  const TuningRecords records(options.records);
  int wrong = 0;
  for (const auto& gemm : {build(cpu, args(A, B, C), records), build(cpu, packed_product, records)}) {
    const std::vector<float> a(std::size_t{M} * K, 2), b(std::size_t{K} * N, 3);
    std::vector<float> c(std::size_t{M} * N);
    gemm(view(a.data(), {M, K}), view(b.data(), {K, N}), view(c.data(), {M, N}));
    for (const float element : c) wrong += element != 6 * K;
  }
  std::printf("%d elements are wrong\n", wrong);
  return wrong == 0 ? 0 : 1;
}
