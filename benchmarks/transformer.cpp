// The rows for attention and for a whole encoder layer, written with weft's operators and no schedule.
#include "onednn.hpp"
#include "report.hpp"
#include "workloads.hpp"

#include <weft/ops.hpp>
#include <weft/weft.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

using namespace weft;

namespace bench {
namespace {

using onednn::Matrices;
using onednn::Work;

constexpr int heads = 12, head_size = 64;

/// Spread evenly over [-limit, limit].
Buffer<float> noise(std::size_t count, float limit, std::uint64_t seed) {
  constexpr int steps = 1000;
  Buffer<float> result = small_integers<float>(count, -steps, 2 * steps + 1, seed);
  for (float& element : result) element *= limit / steps;
  return result;
}

void require_close(const std::string& row, const Buffer<float>& ours, const Buffer<float>& theirs) {
  constexpr float tolerance = 1e-4f; // the results are about 1, and sum thousands of terms in different orders
  const auto is_close = [](float a, float b) { return std::abs(a - b) <= tolerance; };
  require(std::equal(ours.begin(), ours.end(), theirs.begin(), is_close), row + ": weft and oneDNN disagree");
}

Work in_order(std::vector<Work> steps) {
  return [all = std::move(steps)] {
    for (const Work& step : all) step();
  };
}

/// `scores` has room for those of all the heads in `queries`.
Work attend(const Matrices& queries, const Matrices& keys, const Matrices& values, float* scores,
            const Matrices& result) {
  const Matrices weights{.data = scores, .rows = queries.rows, .columns = keys.rows, .batch = queries.batch};
  return in_order({onednn::matmul(queries, keys.transposed(), weights, {.scale = 1 / std::sqrt(float{head_size})}),
                   onednn::softmax(scores, scores, weights.batch * weights.rows, weights.columns),
                   onednn::matmul(weights, values, result)});
}

void time_attention(Report& report, int threads) {
  const Row row{"transformer", "attention, 12 heads of 512x64", threads, 1.1};
  if (!report.wants(row.name())) return;
  constexpr int tokens = 512;
  auto Q = placeholder<float>({heads, tokens, head_size}, "Q");
  auto K = placeholder<float>(Q.shape(), "K");
  auto V = placeholder<float>(Q.shape(), "V");
  const auto kernel = build(Cpu{.threads = threads}, args(Q, K, V, ops::attention(Q, K, V)));

  const std::size_t size = area(heads * tokens, head_size);
  Buffer<float> q = noise(size, 2, 1), k = noise(size, 2, 2), v = noise(size, 4, 3);
  Buffer<float> ours = not_numbers(size), theirs = ours, scores(area(heads * tokens, tokens));
  const auto whole = [](Buffer<float>& data) { return view(data.data(), {heads, tokens, head_size}); };
  const auto with_weft = [&] { kernel(whole(q), whole(k), whole(v), whole(ours)); };

  onednn::use_threads(threads);
  // A head at a time keeps the scores in a cache, and all at once takes fewer calls.
  const auto in_batches_of = [&](int batch) {
    std::vector<Work> steps;
    for (int head = 0; head < heads; head += batch) {
      const auto part = [&](Buffer<float>& data) {
        return Matrices{
            .data = &data[area(head * tokens, head_size)], .rows = tokens, .columns = head_size, .batch = batch};
      };
      steps.push_back(attend(part(q), part(k), part(v), scores.data(), part(theirs)));
    }
    return in_order(std::move(steps));
  };
  with_weft();
  std::vector<Peer> peers;
  for (const int batch : {1, threads * 2, heads}) {
    const Work way = in_batches_of(batch);
    way();
    require_close(row.name(), ours, theirs);
    peers.push_back({"oneDNN", sampler(way)});
  }
  report.score(row, sampler(with_weft), peers, in_milliseconds);
}

/// BERT-base.
namespace encoder {

constexpr int tokens = 128, width = heads * head_size, hidden = 4 * width;
constexpr float epsilon = 1e-12f;

/// A linear layer, or with one row of weights the scales and shifts of a normalization.
struct Parameters {
  Parameters(int inputs, int outputs, std::uint64_t seed)
      : rows(inputs), columns(outputs),
        weights(noise(area(inputs, outputs), 2 / std::sqrt(static_cast<float>(inputs)), seed)),
        bias(noise(area(1, outputs), 1, seed + 100)) {}

  int rows, columns;
  Buffer<float> weights, bias;
};

struct Layer {
  /// The queries, the keys and the values come from one product.
  Parameters project{width, 3 * width, 1}, merge{width, width, 2}, expand{width, hidden, 3}, contract{hidden, width, 4};
  Parameters first_norm{1, width, 5}, second_norm{1, width, 6};
  Buffer<float> input = noise(area(tokens, width), 2, 7);
};

Work with_weft(Layer& layer, Buffer<float>& result, int threads) {
  ArgumentList arguments;
  std::vector<AnyArgument> data;
  const auto matrix = [&](Buffer<float>& from, int rows, int columns) {
    const auto tensor = placeholder<float>({rows, columns});
    arguments.push_back(tensor);
    data.emplace_back(view(from.data(), {rows, columns}));
    return tensor;
  };
  const auto vector = [&](Buffer<float>& from) {
    const auto tensor = placeholder<float>({from.size()});
    arguments.push_back(tensor);
    data.emplace_back(from);
    return tensor;
  };
  const auto linear = [&](const Tensor<float, 2>& x, Parameters& own) {
    return ops::add(ops::matmul(x, matrix(own.weights, own.rows, own.columns)), vector(own.bias));
  };
  const auto normalize = [&](const Tensor<float, 2>& x, Parameters& own) {
    return ops::layer_norm(x, vector(own.weights), vector(own.bias), {.epsilon = epsilon});
  };

  auto X = matrix(layer.input, tokens, width);
  auto projected = linear(X, layer.project);
  const auto part = [&](int which) {
    return compute({heads, tokens, head_size},
                   [&](auto h, auto t, auto d) { return projected(t, which * width + h * head_size + d); });
  };
  auto attended = ops::attention(part(0), part(1), part(2));
  auto joined = compute({tokens, width}, [&](auto t, auto c) { return attended(c / head_size, t, c % head_size); });
  auto middle = normalize(ops::add(linear(joined, layer.merge), X), layer.first_norm);
  auto widened = ops::gelu(linear(middle, layer.expand));
  auto Y = normalize(ops::add(linear(widened, layer.contract), middle), layer.second_norm);
  arguments.push_back(Y);
  data.emplace_back(view(result.data(), {tokens, width}));
  const AnyKernel kernel = build(Cpu{.threads = threads}, arguments);
  return [kernel, data] { kernel(data); };
}

/// What lies between oneDNN's primitives.
struct Activations {
  Buffer<float> projected = not_numbers(area(tokens, 3 * width)), scores = not_numbers(area(heads * tokens, tokens));
  Buffer<float> joined = not_numbers(area(tokens, width)), summed = joined, middle = joined;
  Buffer<float> widened = not_numbers(area(tokens, hidden));
};

Work with_onednn(Layer& layer, Activations& between, Buffer<float>& result) {
  auto& [projected, scores, joined, summed, middle, widened] = between;
  const auto linear = [](Buffer<float>& from, Parameters& own, Buffer<float>& to, onednn::Extras extras) {
    extras.b_is_constant = true;
    extras.bias = own.bias.data();
    return onednn::matmul({from.data(), tokens, own.rows}, {own.weights.data(), own.rows, own.columns},
                          {to.data(), tokens, own.columns}, extras);
  };
  const auto normalize = [](Buffer<float>& from, Parameters& own, Buffer<float>& to) {
    return onednn::layer_norm(from.data(), own.weights.data(), own.bias.data(), to.data(), tokens, width, epsilon);
  };
  const auto by_head = [](float* first, int row_stride) {
    return Matrices{first, tokens, head_size, row_stride, 1, heads, head_size};
  };
  const auto part = [&](int which) { return by_head(&between.projected[area(which, width)], 3 * width); };
  return in_order({linear(layer.input, layer.project, projected, {}),
                   attend(part(0), part(1), part(2), scores.data(), by_head(joined.data(), width)),
                   linear(joined, layer.merge, summed, {.addend = layer.input.data()}),
                   normalize(summed, layer.first_norm, middle), linear(middle, layer.expand, widened, {.gelu = true}),
                   linear(widened, layer.contract, summed, {.addend = middle.data()}),
                   normalize(summed, layer.second_norm, result)});
}

} // namespace encoder

void time_encoder(Report& report, int threads) {
  const Row row{"transformer", "BERT-base encoder layer, 128 tokens", threads, 1};
  if (!report.wants(row.name())) return;
  encoder::Layer layer;
  encoder::Activations between;
  Buffer<float> ours = not_numbers(layer.input.size()), theirs = ours;
  onednn::use_threads(threads);
  const Work weft = encoder::with_weft(layer, ours, threads), peer = encoder::with_onednn(layer, between, theirs);
  weft();
  peer();
  require_close(row.name(), ours, theirs);
  report.score(row, sampler(weft), {{"oneDNN", sampler(peer)}}, in_milliseconds);
}

} // namespace

void time_transformers(Report& report) {
  for (const int threads : {1, 2}) time_attention(report, threads);
  for (const int threads : {1, 2}) time_encoder(report, threads);
}

} // namespace bench
