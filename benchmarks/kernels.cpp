// The rows for how fast kernels run, and for what it costs to build and to call one.
#include "allocations.hpp"
#include "halide_process.hpp"
#include "openblas.hpp"
#include "report.hpp"
#include "sgemm.hpp"

#include <weft/weft.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>

using namespace weft;

namespace bench {
namespace {

void multiply(const example::Sgemm& kernel, Product& product) {
  const int m = product.m, n = product.n, k = product.k;
  kernel(view(product.a.data(), {m, k}), view(product.b.data(), {k, n}), view(product.c.data(), {m, n}));
}

double compare_with_openblas(Report& report, const std::string& row, const example::Sgemm& kernel, int threads,
                             Product product, double target) {
  require(openblas_knows_this_cpu(), openblas_advice);
  openblas_set_num_threads(threads);
  const auto with_weft = [&] { multiply(kernel, product); };
  check_against_openblas(product, with_weft);
  const Comparison times = in_turn(sampler(with_weft), sampler([&] { multiply_with_openblas(product); }));
  report.compare(row, "OpenBLAS", times, {.name = "GFLOP/s", .work = product.gigaflop()}, target);
  return times.speedup;
}

void time_sgemm(Report& report, int threads, int m, int n, int k) {
  const std::string shape = std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k);
  const std::string row = "sgemm " + shape + on_threads(threads);
  if (!report.wants(row)) return;
  compare_with_openblas(report, row, example::build_sgemm(Cpu{.threads = threads}), threads, {m, n, k}, 0.95);
}

/// A product with register tiles and nothing else. Like `affine`, it returns the step that builds the kernel, so that
/// this step can be timed alone.
auto tiled_product() {
  Dim M{"M"}, N{"N"}, K{"K"};
  auto A = placeholder<float>({M, K}, "A");
  auto B = placeholder<float>({K, N}, "B");
  auto r = reduce_axis(K);
  auto C = compute({M, N}, [&](auto y, auto x) { return sum(A(y, r) * B(r, x), r); });

  auto [i, j, k, io, ii, jo, ji] = axes<"i", "j", "k", "io", "ii", "jo", "ji">();
  auto [accumulator, out] = cache_write(C);
  auto tiles = schedule(out, i, j).tile(i, j, io, jo, ii, ji, 6, 16).parallel(io).unroll(ii).vectorize(ji);
  auto inner = schedule(accumulator, i, j, k).reorder(k, i, j).unroll(i).vectorize(j).compute_at(tiles, jo);
  return [=] { return build(Cpu{.threads = 1}, args(A, B, C), tiles, inner); };
}

auto affine() {
  auto X = placeholder<float>({Dim{"n"}}, "X");
  auto Y = compute(X.shape(), [&](auto i) { return 2 * X[i] + 1; }, "Y");
  return [=] { return build(Cpu{}, args(X, Y)); };
}

void time_tiled_products(Report& report) {
  constexpr std::array sizes{96, 128, 160, 192, 224, 256};
  double speedups = 1;
  std::size_t timed = 0;
  for (const int size : sizes) {
    const std::string row = "tiled " + std::to_string(size) + "^3" + on_threads(1);
    if (!report.wants(row)) continue;
    speedups *= compare_with_openblas(report, row, tiled_product()(), 1, {size, size, size}, 0.85);
    ++timed;
  }
  if (timed == sizes.size()) report.summarize("tiled, geometric mean", std::pow(speedups, 1.0 / sizes.size()), 1);
}

void time_chain(Report& report) {
  const std::string row = "chain on 256 MiB" + on_threads(1);
  if (!report.wants(row)) return;
  auto X = placeholder<float>({Dim{"n"}}, "X");
  auto scaled = compute(X.shape(), [&](auto i) { return X[i] * 3; }, "scaled");
  auto shifted = compute(X.shape(), [&](auto i) { return scaled[i] + 7; }, "shifted");
  auto clipped = compute(X.shape(), [&](auto i) { return max(shifted[i], 0); }, "clipped");
  const auto kernel = build(Cpu{.threads = 1}, args(X, clipped));

  constexpr std::size_t bytes = std::size_t{256} << 20;
  const Buffer<float> x = small_integers<float>(bytes / sizeof(float), -100, 201, 5);
  Buffer<float> y = not_numbers(x.size());
  const auto call = [&] { kernel(x, y); };
  // The first call is the one to count: later ones could reuse a temporary.
  const Allocations first_call = allocations_during(call);
  const auto is_right = [](float from, float to) { return to == std::max(from * 3 + 7, 0.f); };
  require(std::equal(x.begin(), x.end(), y.begin(), is_right), "the chain's result is wrong");

  const Comparison times = in_turn(sampler(call), sampler([&] { std::memcpy(y.data(), x.data(), bytes); }));
  report.compare(row, "memcpy", times, {.name = "GB/s", .work = 2e-9 * bytes}, 0.9);
  report.expect_none("chain, temporary storage", first_call.bytes, "bytes");
}

auto build_blur(int threads) {
  Dim height{"height"}, width{"width"};
  auto image = placeholder<std::uint16_t>({height, width}, "image");
  auto across = [&](auto y, auto x) { return (image(y, x) + image(y, x + 1) + image(y, x + 2)) / 3; };
  auto rows = compute({height, width - 8}, across, "rows");
  auto down = [&](auto y, auto x) { return (rows(y, x) + rows(y + 1, x) + rows(y + 2, x)) / 3; };
  auto blurred = compute({height - 2, width - 8}, down, "blurred");

  auto [y, x, yo, yi, xo, xi] = axes<"y", "x", "yo", "yi", "xo", "xi">();
  auto strips = schedule(blurred, y, x)
                    .split(y, yo, yi, Blur::strip_rows)
                    .split(x, xo, xi, Blur::lanes)
                    .parallel(yo)
                    .vectorize(xi);
  auto window =
      schedule(rows, y, x).split(x, xo, xi, Blur::lanes).vectorize(xi).store_at(strips, yo).compute_at(strips, yi);
  return build(Cpu{.threads = threads}, args(image, blurred), strips, window);
}

void time_blur(Report& report, int threads) {
  const std::string row = "blur u16 2568x1922" + on_threads(threads);
  if (!report.wants(row)) return;
  const auto kernel = build_blur(threads);
  Blur data;
  const auto call = [&] {
    kernel(view(data.image.data(), {Blur::height, Blur::width}),
           view(data.blurred.data(), {Blur::blurred_height, Blur::blurred_width}));
  };
  call();
  data.check();
  report.compare(row, "Halide", in_turn(sampler(call), halide("blur", threads)), in_milliseconds, 1);
}

/// Times the build of a fresh pipeline, but neither its definition nor the kernel's destruction.
template <std::invocable Define> Sampler building(Define define) {
  return [define] {
    const auto build_kernel = define();
    decltype(build_kernel()) kernel;
    return seconds_for([&] { kernel = build_kernel(); });
  };
}

void time_builds(Report& report) {
  if (const std::string row = "build element-wise"; report.wants(row)) {
    Affine data{1001};
    affine()()(data.x, data.y);
    data.check();
    report.compare(row, "Halide", in_turn(building(affine), halide("build-affine")), in_milliseconds, 5);
  }
  if (const std::string row = "build matrix product"; report.wants(row)) {
    Product product{50, 51, 52};
    multiply(tiled_product()(), product);
    product.check();
    report.compare(row, "Halide", in_turn(building(tiled_product), halide("build-product")), in_milliseconds, 2);
  }
}

void time_call(Report& report) {
  const std::string row = "call a tiny kernel";
  if (!report.wants(row)) return;
  const auto kernel = affine()();
  Affine data{tiny_size};
  const auto call = [&] { kernel(data.x, data.y); };
  const Allocations first_call = allocations_during(call);
  data.check();
  report.compare(row, "Halide", in_turn(sampler(call), halide("call")), in_nanoseconds, 2);
  report.expect_none("call, heap allocations", first_call.count + allocations_during(call).count, "");
}

} // namespace

void time_kernels(Report& report) {
  for (const int threads : {1, 2}) {
    time_sgemm(report, threads, 1024, 1024, 1024);
    time_sgemm(report, threads, 1000, 1001, 999);
  }
  time_tiled_products(report);
  time_chain(report);
  for (const int threads : {1, 2}) time_blur(report, threads);
  time_builds(report);
  time_call(report);
}

} // namespace bench
