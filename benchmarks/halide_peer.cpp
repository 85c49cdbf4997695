// Halide's side of the benchmark, with the same algorithms and schedules as kernels.cpp, and the pipelines of
// fusions.cpp under the best of several schedules.
//
// `halide_peer WORK THREADS` checks its result, and then answers each byte that it reads with one sample, as a double.
#include "halide_images.hpp"
#include "timing.hpp"
#include "workloads.hpp"

#include <Halide.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <limits>
#include <string>
#include <vector>

namespace {

using Halide::Func;
using Halide::ImageParam;
using Halide::Var;

/// Found once: left to itself, `realize` looks the target up on every call.
const Halide::Target& host() {
  static const Halide::Target target = Halide::get_host_target().with_feature(Halide::Target::JIT);
  return target;
}

void serve(const bench::Sampler& sample) {
  while (std::getchar() != EOF) {
    const double seconds = sample();
    std::fwrite(&seconds, sizeof seconds, 1, stdout);
    std::fflush(stdout);
  }
}

Halide::Pipeline affine(const ImageParam& x) {
  Var i;
  Func y;
  y(i) = 2 * x(i) + 1;
  y.vectorize(i, host().natural_vector_size<float>());
  return y;
}

/// The tail is shifted inwards, which is what Halide compiles soonest.
Halide::Pipeline tiled_product(const ImageParam& A, const ImageParam& B) {
  Var i, j, io, jo, ii, ji;
  Halide::RDom k(0, A.width());
  Func accumulator, C;
  accumulator(j, i) += A(k, i) * B(j, k);
  C(j, i) = accumulator(j, i);
  C.tile(j, i, jo, io, ji, ii, 16, 6).parallel(io).unroll(ii).vectorize(ji);
  accumulator.compute_at(C, jo).unroll(i).vectorize(j);
  accumulator.update().reorder(j, i, k).unroll(i).vectorize(j);
  return C;
}

/// Times the compilation of a fresh pipeline, but not its definition.
template <class Define> void serve_builds(Define define) {
  serve([&] {
    Halide::Pipeline pipeline = define();
    return bench::seconds_for([&] { pipeline.compile_jit(host()); });
  });
}

struct AffineBuffers {
  explicit AffineBuffers(int size) : data{size} { input.set(x); }

  bench::Affine data;
  Halide::Buffer<float> x{data.x.data(), data.size}, y{data.y.data(), data.size};
  ImageParam input{Halide::Float(32), 1};
};

void serve_affine_builds() {
  AffineBuffers buffers(1001);
  affine(buffers.input).realize(buffers.y, host());
  buffers.data.check();
  serve_builds([&] { return affine(buffers.input); });
}

void serve_product_builds() {
  bench::Product product{50, 51, 52};
  ImageParam A(Halide::Float(32), 2), B(Halide::Float(32), 2);
  A.set(Halide::Buffer<float>(product.a.data(), product.k, product.m));
  B.set(Halide::Buffer<float>(product.b.data(), product.n, product.k));
  Halide::Buffer<float> output(product.c.data(), product.n, product.m);
  tiled_product(A, B).realize(output, host());
  product.check();
  serve_builds([&] { return tiled_product(A, B); });
}

/// The quickest call that Halide 14's JIT offers its users: a compiled pipeline, bound inputs, an existing output.
void serve_calls() {
  AffineBuffers buffers(bench::tiny_size);
  Halide::Pipeline pipeline = affine(buffers.input);
  const Halide::Target& target = host();
  halide_buffer_t* const output = buffers.y.raw_buffer();
  const auto call = [&] { pipeline.realize(output, target); };
  call();
  buffers.data.check();
  serve(bench::sampler(call));
}

void serve_blur() {
  using bench::Blur;
  ImageParam image(Halide::UInt(16), 2);
  Var x, y, yo, yi;
  Func rows, blurred;
  rows(x, y) = (image(x, y) + image(x + 1, y) + image(x + 2, y)) / 3;
  blurred(x, y) = (rows(x, y) + rows(x, y + 1) + rows(x, y + 2)) / 3;
  blurred.split(y, yo, yi, Blur::strip_rows).parallel(yo).vectorize(x, Blur::lanes);
  rows.store_at(blurred, yo).compute_at(blurred, yi).vectorize(x, Blur::lanes);

  Blur data;
  image.set(Halide::Buffer<std::uint16_t>(data.image.data(), Blur::width, Blur::height));
  Halide::Buffer<std::uint16_t> output(data.blurred.data(), Blur::blurred_width, Blur::blurred_height);
  const auto call = [&] { blurred.realize(output, host()); };
  call();
  data.check();
  serve(bench::sampler(call));
}

namespace images = bench::images;
using images::HalidePipelines;
using images::Strips;

/// With HALIDE_PEER_SEARCH set, all that were searched, and not only the best of them.
std::vector<Strips> candidates(std::vector<Strips> best) {
  if (!std::getenv("HALIDE_PEER_SEARCH")) return best;
  std::vector<Strips> all;
  for (const int rows : {32, 128})
    for (const int columns : {0, 512})
      for (const int vectors : {1, 2})
        for (const bool is_other_way : {false, true}) all.push_back({rows, columns, vectors, is_other_way});
  return all;
}

/// Checks the result of each schedule, and serves the one that is the fastest here and now.
template <class Data, class T>
void serve_fastest(Func (HalidePipelines::*define)(const ImageParam&) const, const std::vector<Strips>& schedules,
                   Data& data, const Halide::Buffer<T>& image, Halide::Buffer<T> result) {
  constexpr int rounds = 15;
  ImageParam input(image.type(), image.dimensions());
  input.set(image);
  std::vector<Func> pipelines;
  for (const Strips& strips : schedules) {
    pipelines.push_back((HalidePipelines{strips}.*define)(input));
    result.fill(0);
    pipelines.back().realize(result, host());
    data.check();
  }
  std::vector<double> least(pipelines.size(), std::numeric_limits<double>::infinity());
  for (int round = 0; round < rounds; ++round)
    for (std::size_t i = 0; i < least.size(); ++i)
      least[i] = std::min(least[i], bench::seconds_for([&] { pipelines[i].realize(result, host()); }));
  for (std::size_t i = 0; i < least.size() && std::getenv("HALIDE_PEER_SEARCH"); ++i)
    std::fprintf(stderr, "{%d, %d, %d, %d}: %.3f ms\n", schedules[i].rows, schedules[i].columns, schedules[i].vectors,
                 int{schedules[i].is_other_way}, least[i] * 1e3);
  Func& fastest = pipelines[static_cast<std::size_t>(std::min_element(least.begin(), least.end()) - least.begin())];
  serve(bench::sampler([&] { fastest.realize(result, host()); }));
}

void serve_image(const std::string& name) {
  using Halide::Buffer, images::channels, images::height, images::width;
  if (name == "blur") {
    images::Blur data;
    serve_fastest(&HalidePipelines::blur, candidates({{32, 0, 2, false}, {32, 0, 2, true}}), data,
                  Buffer<std::uint16_t>(data.image.data(), width, height),
                  Buffer<std::uint16_t>(data.result.data(), width - data.margin, height - data.margin));
  } else if (name == "harris") {
    images::Harris data;
    serve_fastest(&HalidePipelines::harris, candidates({{32, 0, 2, true}, {128, 0, 2, true}}), data,
                  Buffer<float>(data.image.data(), width, height, channels),
                  Buffer<float>(data.result.data(), width - data.margin, height - data.margin));
  } else {
    images::Unsharp data;
    serve_fastest(&HalidePipelines::unsharp, candidates({{32, 0, 1, true}, {128, 0, 2, true}}), data,
                  Buffer<float>(data.image.data(), width, height, channels),
                  Buffer<float>(data.result.data(), width, height, channels));
  }
}

} // namespace

int main(int argc, char** argv) try {
  bench::require(argc == 3, "usage: halide_peer WORK THREADS");
  const std::string work = argv[1];
  setenv("HL_NUM_THREADS", argv[2], 1);
  if (work == "blur") serve_blur();
  else if (work.starts_with("image-")) serve_image(work.substr(work.find('-') + 1));
  else if (work == "build-affine") serve_affine_builds();
  else if (work == "build-product") serve_product_builds();
  else if (work == "call") serve_calls();
  else bench::require(false, "unknown work: " + work);
  return 0;
} catch (const Halide::Error& error) {
  std::fprintf(stderr, "Halide: %s\n", error.what());
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "Halide: %s\n", error.what());
  return 1;
}
