// The rows for normalizations, image pipelines and long reductions with no schedule. Sizes are known only at the call.
#include "eigen.hpp"
#include "halide_process.hpp"
#include "image_pipelines.hpp"
#include "onednn.hpp"
#include "report.hpp"

#include <weft/ops.hpp>
#include <weft/weft.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <string>

using namespace weft;

namespace bench {
namespace {

using Work = std::function<void()>;

/// In [-4, 4), with 24 bits each.
Buffer<float> fractions(std::size_t count, std::uint64_t seed) {
  Buffer<float> result = small_integers<float>(count, -(1 << 23), 1 << 24, seed);
  for (float& element : result) element *= 0x1p-21f;
  return result;
}

struct Activations {
  static constexpr int rows = 512, columns = 1024;
  Buffer<float> x = fractions(area(rows, columns), 21), scale = fractions(columns, 22), bias = fractions(columns, 23);
  Buffer<float> y = not_numbers(x.size());

  auto input() { return view(x.data(), {rows, columns}); }
  auto output() { return view(y.data(), {rows, columns}); }

  /// The two must agree to five digits, or to `slack` where terms cancel.
  void compare(Report& report, const Row& row, const Work& ours, const Work& theirs, float slack) {
    ours();
    const Buffer<float> first = y;
    std::fill(y.begin(), y.end(), 0.f);
    theirs();
    const auto agree = [&](float a, float b) { return std::abs(a - b) <= 1e-5f * std::abs(b) + slack; };
    require(std::equal(first.begin(), first.end(), y.begin(), agree), row.name() + ": weft and oneDNN disagree");
    report.score(row, sampler(ours), {{"oneDNN", sampler(theirs)}}, in_microseconds);
  }
};

void time_activations(Report& report, int threads) {
  constexpr int rows = Activations::rows, columns = Activations::columns;
  constexpr float epsilon = 1e-5f;
  const Cpu cpu{.threads = threads};
  const Dim m{"m"}, n{"n"};
  const auto X = placeholder<float>({m, n}, "X");
  onednn::use_threads(threads);
  Activations data;
  float *x = data.x.data(), *y = data.y.data();

  if (const Row row{"activation", "softmax 512x1024", threads, 1.3}; report.wants(row.name())) {
    const auto kernel = build(cpu, args(X, ops::softmax(X)));
    data.compare(report, row, [&] { kernel(data.input(), data.output()); }, onednn::softmax(x, y, rows, columns), 0);
  }
  if (const Row row{"activation", "layer norm 512x1024", threads, 1}; report.wants(row.name())) {
    const auto scale = placeholder<float>({n}, "scale"), bias = placeholder<float>({n}, "bias");
    const auto kernel = build(cpu, args(X, scale, bias, ops::layer_norm(X, scale, bias, {.epsilon = epsilon})));
    data.compare(
        report, row, [&] { kernel(data.input(), data.scale, data.bias, data.output()); },
        onednn::layer_norm(x, data.scale.data(), data.bias.data(), y, rows, columns, epsilon), 1e-5f);
  }
  if (const Row row{"activation", "GELU 512x1024", threads, 1.2}; report.wants(row.name())) {
    const auto kernel = build(cpu, args(X, ops::gelu(X)));
    data.compare(report, row, [&] { kernel(data.input(), data.output()); }, onednn::gelu(x, y, rows, columns), 1e-5f);
  }
}

void time_images(Report& report, int threads) {
  using images::channels, images::height, images::width;
  const Cpu cpu{.threads = threads};
  const Dim h{"h"}, w{"w"};
  const auto photograph = placeholder<float>({channels, h, w}, "image");
  const auto compare = [&](const Row& row, const char* name, const auto& data, const Work& ours) {
    ours();
    data.check();
    report.score(row, sampler(ours), {{"Halide", halide(std::string("image-") + name, threads)}}, in_milliseconds);
  };

  if (const Row row{"image", "blur 1536x2560", threads, 1}; report.wants(row.name())) {
    const auto image = placeholder<std::uint16_t>({h, w}, "image");
    const auto kernel = build(cpu, args(image, images::blur(image)));
    images::Blur data;
    compare(row, "blur", data, [&] {
      kernel(view(data.image.data(), {height, width}),
             view(data.result.data(), {height - data.margin, width - data.margin}));
    });
  }
  if (const Row row{"image", "Harris corners 1536x2560", threads, 1}; report.wants(row.name())) {
    const auto kernel = build(cpu, args(photograph, images::harris(photograph)));
    images::Harris data;
    compare(row, "harris", data, [&] {
      kernel(view(data.image.data(), {channels, height, width}),
             view(data.result.data(), {height - data.margin, width - data.margin}));
    });
  }
  if (const Row row{"image", "unsharp mask 1536x2560", threads, 1}; report.wants(row.name())) {
    const auto kernel = build(cpu, args(photograph, images::unsharp(photograph)));
    images::Unsharp data;
    compare(row, "unsharp", data, [&] {
      kernel(view(data.image.data(), {channels, height, width}), view(data.result.data(), {channels, height, width}));
    });
  }
}

void time_reductions(Report& report, int threads) {
  constexpr std::size_t size = std::size_t{1} << 24;
  const Cpu cpu{.threads = threads};
  const Dim n{"n"};
  const auto X = placeholder<float>({n}, "X"), Y = placeholder<float>({n}, "Y");
  const auto k = reduce_axis(n);
  const auto compare = [&](const Row& row, auto& result, auto expected, const Work& ours, const Work& theirs) {
    for (const Work& way : {ours, theirs}) {
      result = -1;
      way();
      require(result == expected, row.name() + ": a result is wrong");
    }
    report.score(row, sampler(ours), {{"Eigen", sampler(theirs)}}, in_milliseconds);
  };

  float total = 0;
  if (const Row row{"reduction", "sum of 2^24", threads, 1}; report.wants(row.name())) {
    const Buffer<float> x = small_integers<float>(size, -8, 17, 31);
    const auto kernel = build(cpu, args(X, compute({}, [&] { return sum(X[k], k); })));
    compare(
        row, total, std::accumulate(x.begin(), x.end(), 0.f), [&] { kernel(x, std::span(&total, 1)); },
        eigen::sum(x, total, threads));
  }
  if (const Row row{"reduction", "dot of 2^24", threads, 1}; report.wants(row.name())) {
    const Buffer<float> x = small_integers<float>(size, -8, 17, 32), y = small_integers<float>(size, -8, 17, 33);
    const auto kernel = build(cpu, args(X, Y, compute({}, [&] { return sum(X[k] * Y[k], k); })));
    compare(
        row, total, std::inner_product(x.begin(), x.end(), y.begin(), 0.f), [&] { kernel(x, y, std::span(&total, 1)); },
        eigen::dot(x, y, total, threads));
  }
  if (const Row row{"reduction", "argmin of 2^24", threads, 1}; report.wants(row.name())) {
    const Buffer<float> x = fractions(size, 34);
    const auto kernel = build(cpu, args(X, compute({}, [&] { return argmin(X[k], k); })));
    std::int64_t position = 0;
    compare(
        row, position, std::min_element(x.begin(), x.end()) - x.begin(), [&] { kernel(x, std::span(&position, 1)); },
        eigen::argmin(x, position, threads));
  }
}

} // namespace

void time_fusions(Report& report) {
  for (const auto time : {time_activations, time_images, time_reductions})
    for (const int threads : {1, 2}) time(report, threads);
}

} // namespace bench
