// The operators of weft/ops.hpp, against plain loops and the examples in ONNX's specification.
#include "support/numbers.hpp"
#include "support/thrown.hpp"
#include "weft/ops.hpp"

#include <numbers>

using namespace weft;
using namespace weft::test;

namespace {

using Int = std::int64_t;
using At = const Indices&;

double total(Int count, const std::function<double(Int)>& term) {
  double result = 0;
  for (Int k = 0; k < count; ++k) result += term(k);
  return result;
}

Numbers softmax_of(const Numbers& x, std::size_t axis) {
  return {x.shape, [&](At at) {
            return 1 / total(x.shape[axis], [&, other = at](Int k) mutable {
                     other[axis] = k;
                     return std::exp(x(other) - x(at));
                   });
          }};
}

/// The elements under one window, or `outside`, for images with channels first.
std::vector<double> window(const Numbers& x, At at, const ops::Pooling& a, double outside) {
  std::vector<double> found;
  for_each_position({a.kernel_shape[0], a.kernel_shape[1]}, [&](At k) {
    const Int y = at[2] * a.strides[0] + k[0] * a.dilations[0] - a.pads[0];
    const Int z = at[3] * a.strides[1] + k[1] * a.dilations[1] - a.pads[1];
    if (y >= x.shape[2] + a.pads[2] || z >= x.shape[3] + a.pads[3]) return;
    if (y >= 0 && y < x.shape[2] && z >= 0 && z < x.shape[3]) found.push_back(x({at[0], at[1], y, z}));
    else if (!std::isnan(outside)) found.push_back(outside);
  });
  return found;
}

Numbers convolved(const Numbers& x, const Numbers& w, const ops::Convolution& a, Int height, Int width) {
  const ops::Pooling taps{{w.shape[2], w.shape[3]}, a.strides, a.pads, a.dilations};
  return {{x.shape[0], w.shape[0], height, width}, [&](At at) {
            return total(w.shape[1], [&](Int c) {
              const Int channel = at[1] / (w.shape[0] / a.groups) * w.shape[1] + c;
              const std::vector<double> under = window(x, {at[0], channel, at[2], at[3]}, taps, 0);
              return total(w.shape[2] * w.shape[3], [&](Int k) {
                return under.at(static_cast<std::size_t>(k)) * w({at[1], c, k / w.shape[3], k % w.shape[3]});
              });
            });
          }};
}

/// {a, b, c, d} becomes {a, c, d, b}.
Numbers channels_last(const Numbers& x) {
  return {{x.shape[0], x.shape[2], x.shape[3], x.shape[1]}, [&](At i) { return x({i[0], i[3], i[1], i[2]}); }};
}

} // namespace

TEST_SUITE_BEGIN("portable");

TEST_CASE("ops: broadcasting, and moving elements") {
  Trial trial;
  const Numbers a = scattered({2, 1, 5}), b = scattered({3, 1}, 1, 9), c = scattered({2, 3, 4});
  const auto A = trial.fixed<float, 3>(a);
  const auto B = trial.sized_at_call<float, 2>(b);
  const auto C = trial.sized_at_call<float, 3>(c);
  trial.expect(ops::relu(ops::divide(ops::subtract(ops::multiply(A, B), A), ops::add(B, B))),
               {{2, 3, 5},
                [&](At i) {
                  const double x = a({i[0], 0, i[2]}), y = b({i[1], 0});
                  return std::max((x * y - x) / (y + y), 0.);
                }},
               1e-6);
  trial.expect(ops::transpose(C, {1, -1, 0}), {{3, 4, 2}, [&](At i) { return c({i[2], i[0], i[1]}); }});
  trial.expect(ops::reshape(ops::reshape(C, {0, 2, -1, 2}), {-1, 3}), {{8, 3}, c.data});
  trial.expect(ops::concatenate({C, ops::relu(C), C}, -2), {{2, 9, 4}, [&](At i) {
                                                              const double x = c({i[0], i[1] % 3, i[2]});
                                                              return i[1] / 3 == 1 ? std::max(x, 0.) : x;
                                                            }});
  const Numbers picks({2, 2}, {0, -1, -3, 2});
  trial.expect(ops::gather(C, trial.fixed<int, 2>(picks), 1),
               {{2, 2, 2, 4}, [&](At i) { return c({i[0], (static_cast<Int>(picks({i[1], i[2]})) + 3) % 3, i[3]}); }});

  const auto row = trial.sized_at_call<int, 1>({{4}, {1, 2, 3, 4}});
  using enum ops::PadMode;
  trial.expect(
      ops::concatenate({ops::pad(row, {2, -1}, constant, 9), ops::pad(row, {5, 7}, reflect),
                        ops::pad(row, {-1, 2}, edge), ops::pad(row, {5, -1}, wrap)},
                       0),
      {{34}, {9, 9, 1, 2, 3, 2, 3, 4, 3, 2, 1, 2, 3, 4, 3, 2, 1, 2, 3, 4, 3, 2, 3, 4, 4, 4, 2, 3, 1, 2, 3, 1, 2, 3}});
  trial.run(target());
}

TEST_CASE("ops: products, convolutions and pools") {
  Trial trial;
  const Numbers a = scattered({2, 1, 3, 5}), b = scattered({3, 5, 4}), v = scattered({5}, -128, 127, 1);
  const auto B = trial.fixed<float, 3>(b);
  const auto V = trial.sized_at_call<std::int8_t, 1>(v);
  trial.expect(ops::matmul(trial.sized_at_call<float, 4>(a), B),
               {{2, 3, 3, 4},
                [&](At i) { return total(5, [&](Int k) { return a({i[0], 0, i[2], k}) * b({i[1], k, i[3]}); }); }});
  trial.expect(ops::matmul<float>(V, B),
               {{3, 4}, [&](At i) { return total(5, [&](Int k) { return v({k}) * b({i[0], k, i[1]}); }); }});
  trial.expect(ops::matmul<int>(V, V), {{}, [&](At) { return total(5, [&](Int k) { return v({k}) * v({k}); }); }});

  const Numbers x = scattered({2, 4, 7, 6}), w = scattered({6, 2, 3, 2}), bias = scattered({6});
  const auto X = trial.sized_at_call<float, 4>(x);
  const ops::Convolution grouped{.strides = {2, 1}, .pads = {1, 0, 2, 1}, .dilations = {1, 2}, .groups = 2};
  const Numbers plain = convolved(x, w, grouped, 4, 5);
  trial.expect(ops::conv2d(X, trial.fixed<float, 4>(w), trial.fixed<float, 1>(bias), grouped),
               {plain.shape, [&](At i) { return plain(i) + bias({i[1]}); }});
  const Numbers full = scattered({3, 4, 2, 3});
  const auto last = trial.fixed<float, 4>(channels_last(x));
  const auto filters = trial.fixed<float, 4>({{2, 3, 4, 3}, [&](At i) { return full({i[3], i[2], i[0], i[1]}); }});
  trial.expect(
      ops::conv2d(last, filters,
                  {.strides = {1, 2}, .auto_pad = ops::AutoPad::same_lower, .layout = ops::Layout::channels_last}),
      channels_last(convolved(x, full, {.strides = {1, 2}, .pads = {1, 1, 0, 0}}, 7, 3)));

  // Down the rows, ceil_mode adds a window. Along them, the one that it would add starts in the padding.
  ops::Pooling pooling{.kernel_shape = {3, 2}, .strides = {2, 3}, .pads = {1, 0, 0, 1}, .ceil_mode = true};
  const auto pooled = [&](double outside, double (*fold)(const std::vector<double>&)) {
    return Numbers({2, 4, 4, 2}, [&](At i) { return fold(window(x, i, pooling, outside)); });
  };
  const auto mean = [](const std::vector<double>& all) {
    return total(std::ssize(all), [&](Int k) { return all.begin()[k]; }) / static_cast<double>(all.size());
  };
  trial.expect(ops::max_pool(X, pooling),
               pooled(not_a_number, [](const auto& all) { return *std::max_element(all.begin(), all.end()); }));
  trial.expect(ops::average_pool(X, pooling), pooled(not_a_number, mean), 1e-6);
  pooling.count_include_pad = true;
  pooling.layout = ops::Layout::channels_last;
  trial.expect(ops::average_pool(last, pooling), channels_last(pooled(0, mean)), 1e-6);
  trial.run(target());
}

TEST_CASE("ops: softmax, layer norm, GELU and attention") {
  Trial trial;
  const Numbers x = scattered({2, 3, 19}, 800, 840), scale = scattered({3, 19}), bias = scattered({19});
  const auto X = trial.sized_at_call<float, 3>(x);
  trial.expect(ops::softmax(X, 1), softmax_of(x, 1), 1e-6);
  trial.expect(ops::layer_norm(X, trial.fixed<float, 2>(scale), trial.fixed<float, 1>(bias), {.axis = -2}),
               {x.shape,
                [&](At i) {
                  const auto at = [&](Int k) { return x({i[0], k / 19, k % 19}); };
                  const double mean = total(57, at) / 57;
                  const double variance = total(57, [&](Int k) { return std::pow(at(k) - mean, 2); }) / 57;
                  return (x(i) - mean) / std::sqrt(variance + 1e-5) * scale({i[1], i[2]}) + bias({i[2]});
                }},
               2e-5);
  const auto z = [](At i) { return static_cast<double>(i[0] - 20) / 4; };
  const auto Z = trial.fixed<float, 1>({{41}, z});
  trial.expect(ops::gelu(Z), {{41}, [&](At i) { return z(i) / 2 * (1 + std::erf(z(i) / std::numbers::sqrt2)); }}, 1e-6);
  trial.expect(ops::gelu(Z, ops::Approximation::tanh),
               {{41},
                [&](At i) {
                  return z(i) / 2 *
                         (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (z(i) + 0.044715 * std::pow(z(i), 3))));
                }},
               1e-6);

  // Four heads share two of keys and values. The mask hides every key from the second query.
  const Numbers q = scattered({4, 3, 6}), k = scattered({2, 5, 6}), v = scattered({2, 5, 2});
  const Numbers mask({3, 5}, {1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 1, 0, 1, 1, 1});
  const Numbers weights =
      softmax_of({{4, 3, 5},
                  [&](At i) {
                    const double dot = total(6, [&](Int d) { return q({i[0], i[1], d}) * k({i[0] / 2, i[2], d}); });
                    return i[2] > i[1] || mask({i[1], i[2]}) == 0 ? -500 : 3 * std::tanh(dot / std::sqrt(6.) / 3);
                  }},
                 2);
  trial.expect(ops::attention(trial.fixed<f16, 3>(q), trial.fixed<f16, 3>(k), trial.fixed<f16, 3>(v),
                              trial.fixed<bool, 2>(mask), {.is_causal = true, .softcap = 3}),
               {{4, 3, 2},
                [&](At i) {
                  return i[1] == 1 ? 0
                                   : total(5, [&](Int j) { return weights({i[0], i[1], j}) * v({i[0] / 2, j, i[2]}); });
                }},
               1e-3);
  trial.run(target());
}

TEST_CASE("ops: cumsum, scatter_nd and top-k") {
  Trial trial;
  const auto X = trial.fixed<f16, 2>({{2, 3}, {1, 2, 3, 4, 5, 6}});
  trial.expect(ops::cumsum(X, -1, {.exclusive = true, .reverse = true}), {{2, 3}, {5, 3, 0, 11, 6, 0}});
  const auto to = trial.sized_at_call<Int, 2>({{3, 1}, {-1, 0, 1}});
  const auto rows = trial.fixed<f16, 2>({{3, 3}, {9, 9, 9, 7, 0, 7, 8, 2, 8}});
  trial.expect(ops::scatter_nd(X, to, rows), {{2, 3}, {7, 0, 7, 8, 2, 8}});
  trial.expect(ops::scatter_nd(X, to, rows, Combine::min), {{2, 3}, {1, 0, 3, 4, 2, 6}});

  // Many ties, a NaN, and runs that are longer than both k and one thread's share of a merge.
  Numbers x = scattered({301, 2}, -20, 20);
  x[{150, 1}] = not_a_number;
  std::vector<Int> orders[2];
  for (const Int column : {0, 1}) {
    std::vector<Int>& order = orders[column];
    for (Int row = 0; row < 301; ++row) order.push_back(row);
    const auto key = [&](Int row) { return std::isnan(x({row, column})) ? 99 : x({row, column}); };
    std::sort(order.begin(), order.end(), [&](Int a, Int b) { return std::pair{-key(a), a} < std::pair{-key(b), b}; });
  }
  const auto [values, indices] = ops::top_k(trial.sized_at_call<float, 2>(x), 70, {.axis = 0});
  trial.expect(values, {{70, 2}, [&](At i) { return x({orders[i[1]].begin()[i[0]], i[1]}); }});
  trial.expect(indices, {{70, 2}, [&](At i) { return static_cast<double>(orders[i[1]].begin()[i[0]]); }});
  trial.run(target(2));
}

TEST_CASE("ops: non-maximum suppression") {
  Trial trial;
  // Boxes 0 to 2 overlap, as do 3 and 4. Some name their corners in the other order.
  const auto boxes = trial.fixed<float, 3>(
      {{1, 6, 4}, {1, 1, 0, 0, 0, .1, 1, 1.1, 0, .9, 1, -.1, 0, 10, 1, 11, 1, 10.1, 0, 11.1, 1, 101, 0, 100}});
  const auto scores = trial.fixed<float, 3>({{1, 2, 6}, {.9, .75, .6, .95, .5, .25, .1, .8, .8, .5, .7, .6}});
  const auto [selected, count] = ops::non_max_suppression(
      boxes, scores, {.max_output_boxes_per_class = 3, .iou_threshold = .5f, .score_threshold = .25f});
  trial.expect(selected, {{6, 3}, {0, 0, 3, 0, 0, 0, 0, 1, 1, 0, 1, 4, 0, 1, 5, -1, -1, -1}});
  trial.expect(count, {{}, std::vector{5.}});
  trial.run(target(2));
}

TEST_CASE("ops: shapes that are wrong only at the call throw there, with the operator's line") {
  const Dim m{"m"}, n{"n"};
  const auto A = placeholder<float>({m}, "A"), B = placeholder<float>({n}, "B");
  const auto [dot, line] = std::pair{ops::matmul(A, B), std::to_string(__LINE__)};
  const auto kernel = build(target(), args(A, B, dot));
  float result = 77;
  CHECK_ERROR_HAS(kernel(std::vector<float>(2), std::vector<float>(3), result), "ops_test.cpp:" + line,
                  "rows of 2 elements by columns of 3");
  CHECK(result == 77);
}

TEST_SUITE_END();

#ifdef WEFT_CPU
TEST_CASE("ops: sort is stable at every length") {
  const auto A = placeholder<std::int8_t>({Dim("n")}, "A");
  const auto [values, indices] = ops::sort(A);
  const auto kernel = build(Cpu{}, args(A, values, indices));
  for (std::size_t size = 0; size < 140; ++size) {
    std::vector<std::int8_t> data(size), sorted(size);
    std::vector<Int> places(size);
    std::vector<std::pair<std::int8_t, Int>> expected, found;
    for (std::size_t i = 0; i < size; ++i) expected.emplace_back(data[i] = static_cast<std::int8_t>(i * i * 40), i);
    std::sort(expected.begin(), expected.end());
    kernel(data, sorted, places);
    for (std::size_t i = 0; i < size; ++i) found.emplace_back(sorted[i], places[i]);
    CHECK((found == expected));
  }
}
#endif

TEST_CASE("ops: shapes and attributes that are known to be wrong throw at once") {
  const auto A = placeholder<float>({2, 3}), B = placeholder<float>({2, 4});
  const auto X = placeholder<float>({1, 4, 5, 5});
  CHECK_ERROR_HAS(ops::add(A, B), "ops_test.cpp:" + std::to_string(__LINE__), "cannot broadcast an extent of 4 to 3");
  CHECK_ERROR_HAS(ops::matmul(A, B), "ops_test.cpp", "rows of 3 elements by columns of 2");
  CHECK_ERROR_HAS(ops::softmax(A, 2), "ops_test.cpp", "axis 2 of a tensor of rank 2");
  CHECK_ERROR_HAS(ops::transpose(A, {1, -1}), "axis 1 twice");
  CHECK_ERROR_HAS(ops::reshape(A, {4, -1}), "6 elements into 4");
  CHECK_ERROR_HAS(ops::reshape(A, {-1, -1}), "cannot infer both");
  CHECK_ERROR_HAS(ops::concatenate({A, B}, 0), "extents of 3 and 4 in dimension 1");
  CHECK_ERROR_HAS(ops::pad(A, {-2, 0, -1, 0}), "remove 3 elements of 2");
  CHECK_ERROR_HAS(ops::conv2d(X, X, {.groups = 2}), "1 output channels into 2 groups");
  CHECK_ERROR_HAS(ops::conv2d(X, placeholder<float>({1, 3, 1, 1})), "4 input channels", "are for 3");
  CHECK_ERROR_HAS(ops::max_pool(X, {.kernel_shape = {2, 2}, .strides = {0, 1}}), "positive stride");
  CHECK_ERROR_HAS(ops::max_pool(X, {.kernel_shape = {9, 2}}), "window of 9 in a padded extent of 5");
  CHECK_ERROR_HAS(require(A(0, 0) > 0, A, "positive"), "depends on an index or on a tensor's elements");
  const Dim n;
  CHECK(known_value(n + 3 - n) == 3);
  CHECK(known_value(n >= 0) == true);
  CHECK(!known_value(n > 0));
}
