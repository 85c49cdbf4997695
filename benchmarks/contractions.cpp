// The rows for matrix products and a convolution with no schedule.
#include "onednn.hpp"
#include "openblas.hpp"
#include "report.hpp"

#include <weft/weft.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

using namespace weft;

namespace bench {
namespace {

enum class Layout : std::uint8_t { plain, transposed };
enum class Sizes : std::uint8_t { at_the_call, fixed };

auto build_product(const Index& M, const Index& N, const Index& K, Layout layout, int threads) {
  const bool is_plain = layout == Layout::plain;
  auto A = placeholder<float>({M, K}, "A");
  auto B = placeholder<float>({is_plain ? K : N, is_plain ? N : K}, "B");
  auto k = reduce_axis(K);
  auto C = compute({M, N}, [&](auto i, auto j) { return sum(A(i, k) * (is_plain ? B(k, j) : B(j, k)), k); }, "C");
  return build(Cpu{.threads = threads}, args(A, B, C));
}

/// Each of `ways` must write what the first does to `result`, which starts as NaNs.
void require_agreement(const std::string& row, Buffer<float>& result, const std::vector<onednn::Work>& ways) {
  Buffer<float> expected;
  for (const onednn::Work& way : ways) {
    std::fill(result.begin(), result.end(), std::numeric_limits<float>::quiet_NaN());
    way();
    if (expected.empty()) expected = result;
    require(result == expected, row + ": weft and its peers disagree");
  }
}

void time_product(Report& report, int m, int n, int k, Layout layout, Sizes sizes, int threads) {
  const bool is_plain = layout == Layout::plain, is_fixed = sizes == Sizes::fixed;
  const std::string shape = std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k);
  const Row row{is_fixed ? "small product" : "product",
                "sgemm " + shape + (is_plain ? "" : ", B transposed") + (is_fixed ? ", fixed size" : ""), threads,
                is_fixed ? 2 : 0.9};
  if (!report.wants(row.name())) return;
  require(openblas_knows_this_cpu(), openblas_advice);
  openblas_set_num_threads(threads);
  onednn::use_threads(threads);

  Product data{m, n, k};
  const auto kernel =
      is_fixed ? build_product(m, n, k, layout, threads) : build_product(Dim{"M"}, Dim{"N"}, Dim{"K"}, layout, threads);
  const onednn::Matrices a{data.a.data(), m, k}, c{data.c.data(), m, n};
  const onednn::Matrices stored{data.b.data(), is_plain ? k : n, is_plain ? n : k};
  const onednn::Matrices b = is_plain ? stored : stored.transposed();
  const auto with_weft = [&] {
    kernel(view(a.data, {m, k}), view(b.data, {stored.rows, stored.columns}), view(c.data, {m, n}));
  };
  const auto with_openblas = [&] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, is_plain ? CblasNoTrans : CblasTrans, m, n, k, 1, a.data, k, b.data,
                stored.columns, 0, c.data, n);
  };
  const onednn::Work primitive = onednn::matmul(a, b, c), function = onednn::sgemm(a, b, c);
  require_agreement(row.name(), data.c, {with_openblas, with_weft, primitive, function});
  report.score(row, sampler(with_weft),
               {{"OpenBLAS", sampler(with_openblas)}, {"oneDNN", sampler(primitive)}, {"oneDNN", sampler(function)}},
               {.name = "GFLOP/s", .work = data.gigaflop()});
}

void time_convolution(Report& report, int threads) {
  const Row row{"convolution", "convolution 3x3 + bias + ReLU", threads, 0.9};
  if (!report.wants(row.name())) return;
  constexpr int batch = 5, height = 80, width = 100, inputs = 128, outputs = 128, window = 3, rim = window - 1;
  auto X = placeholder<float>({batch, height + rim, width + rim, inputs}, "X");
  auto W = placeholder<float>({window, window, inputs, outputs}, "W");
  auto B = placeholder<float>({outputs}, "B");
  auto r = reduce_axis(window), s = reduce_axis(window), c = reduce_axis(inputs);
  auto Y = compute({batch, height, width, outputs}, [&](auto n, auto y, auto x, auto o) {
    return max(sum(X(n, y + r, x + s, c) * W(r, s, c, o), r, s, c) + B[o], 0);
  });
  const auto kernel = build(Cpu{.threads = threads}, args(X, W, B, Y));

  auto image = small_integers<float>(area(batch * (height + rim), (width + rim) * inputs), -8, 17, 1);
  auto weights = small_integers<float>(area(window * window * inputs, outputs), -8, 17, 2);
  auto bias = small_integers<float>(outputs, -100, 201, 3);
  auto result = not_numbers(area(batch * height * width, outputs));
  const auto with_weft = [&] {
    kernel(view(image.data(), {batch, height + rim, width + rim, inputs}),
           view(weights.data(), {window, window, inputs, outputs}), bias,
           view(result.data(), {batch, height, width, outputs}));
  };
  onednn::use_threads(threads);
  const onednn::Staged peer = onednn::convolution({batch, height, width, inputs, outputs, window}, image.data(),
                                                  weights.data(), bias.data(), result.data());
  peer.run();
  require_agreement(row.name(), result, {peer.fetch, with_weft});
  report.score(row, sampler(with_weft), {{"oneDNN", sampler(peer.run)}},
               {.name = "GFLOP/s", .work = 2e-9 * window * window * inputs * static_cast<double>(result.size())});
}

} // namespace

void time_contractions(Report& report) {
  constexpr std::array<std::array<int, 3>, 5> shapes{
      {{256, 256, 256}, {1024, 1024, 1024}, {1000, 1001, 999}, {128, 3072, 768}, {8, 4096, 1024}}};
  for (const auto& [m, n, k] : shapes)
    for (const Layout layout : {Layout::plain, Layout::transposed})
      for (const int threads : {1, 2}) time_product(report, m, n, k, layout, Sizes::at_the_call, threads);
  for (const int threads : {1, 2}) time_product(report, 16, 16, 16, Layout::plain, Sizes::fixed, threads);
  for (const int threads : {1, 2}) time_convolution(report, threads);
}

} // namespace bench
