// What scripts/demo runs: a first kernel, then the matrix product of sgemm.hpp, checked and timed beside OpenBLAS.
#include "sgemm.hpp"

#include "openblas.hpp"
#include "timing.hpp"
#include "workloads.hpp"

#include <weft/weft.hpp>

#include <cstdint>
#include <cstdio>
#include <exception>
#include <vector>

using namespace weft;

namespace {

void show_clz() {
  auto A = placeholder<std::uint32_t>({Dim{"n"}}, "A");
  auto B = compute(A.shape(), [&](auto i) { return clz(A[i]); }, "B");
  auto kernel = build(Cpu{}, args(A, B));

  std::vector<std::uint32_t> a{0, 1, 255};
  std::vector<std::int32_t> b(3);
  kernel(a, b);
  bench::require(b == std::vector{32, 31, 24}, "clz gave a wrong result");
  std::printf("clz of {0, 1, 255} is {%d, %d, %d}: correct\n\n", b[0], b[1], b[2]);
}

void show_sgemm(const example::Sgemm& sgemm, int threads, bench::Product product) {
  const int m = product.m, n = product.n, k = product.k;
  auto with_weft = [&] {
    sgemm(view(product.a.data(), {m, k}), view(product.b.data(), {k, n}), view(product.c.data(), {m, n}));
  };
  auto with_openblas = [&] { bench::multiply_with_openblas(product); };

  openblas_set_num_threads(threads);
  bench::check_against_openblas(product, with_weft);
  const bench::Comparison times = bench::in_turn(bench::sampler(with_weft), bench::sampler(with_openblas), 5);
  std::printf("%4d x %4d x %4d %8d %9s %9.1f %9.1f %6.2f\n", m, n, k, threads, "correct",
              product.gigaflop() / times.weft, product.gigaflop() / times.peer, times.speedup);
}

} // namespace

int main() try {
  show_clz();

  std::printf("SGEMM in GFLOP/s, against %s\n", openblas_get_config());
  if (!bench::openblas_knows_this_cpu()) std::printf("%s\n", bench::openblas_advice);
  std::printf("%-18s %8s %9s %9s %9s %6s\n", "M x N x K", "threads", "result", "weft", "OpenBLAS", "ratio");
  for (const int threads : {1, 2}) {
    const example::Sgemm sgemm = example::build_sgemm(Cpu{.threads = threads});
    show_sgemm(sgemm, threads, {1024, 1024, 1024});
    show_sgemm(sgemm, threads, {1000, 1001, 999});
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
