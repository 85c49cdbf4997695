// The rows for matrix products and a convolution with no schedule.
#include "onednn.hpp"
#include "report.hpp"
#include "sgemm_rows.hpp"

#include <weft/weft.hpp>

#include <vector>

using namespace weft;

namespace bench {
namespace {

void time_product(Report& report, const Sgemm& sgemm) {
  const bool is_fixed = sgemm.is_fixed();
  const Row row{is_fixed ? "small product" : "product", sgemm.work(), sgemm.threads, is_fixed ? 2 : 0.9};
  if (!report.wants(row.name())) return;
  const auto make = [&](const auto&...) { return build(Cpu{.threads = sgemm.threads}, sgemm.arguments()); };
  contest(sgemm, make, [&](const Sampler& ours, const std::vector<Peer>& peers, Unit unit) {
    report.score(row, ours, peers, unit);
  });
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
  for (const Sgemm& sgemm : sgemm_rows()) time_product(report, sgemm);
  for (const int threads : {1, 2}) time_convolution(report, threads);
}

} // namespace bench
