// The matrix products that the benchmark times, with their data and their peers.
#pragma once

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

namespace bench {

enum class Layout : std::uint8_t { plain, transposed };
enum class Sizes : std::uint8_t { at_the_call, fixed };

/// `layout` is that of B.
struct Sgemm {
  int m, n, k;
  Layout layout;
  Sizes sizes;
  int threads;

  bool is_plain() const { return layout == Layout::plain; }
  bool is_fixed() const { return sizes == Sizes::fixed; }

  std::string work() const {
    return "sgemm " + std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k) +
           (is_plain() ? "" : ", B transposed") + (is_fixed() ? ", fixed size" : "");
  }

  /// The product, written plainly.
  auto arguments() const {
    using namespace weft;
    const auto size = [&](int extent, const char* name) { return is_fixed() ? Index(extent) : Index(Dim{name}); };
    const Index M = size(m, "M"), N = size(n, "N"), K = size(k, "K");
    auto A = placeholder<float>({M, K}, "A");
    auto B = placeholder<float>({is_plain() ? K : N, is_plain() ? N : K}, "B");
    auto r = reduce_axis(K);
    auto C = compute({M, N}, [&](auto i, auto j) { return sum(A(i, r) * (is_plain() ? B(r, j) : B(j, r)), r); }, "C");
    return args(A, B, C);
  }
};

inline std::vector<Sgemm> sgemm_rows() {
  constexpr std::array<std::array<int, 3>, 5> shapes{
      {{256, 256, 256}, {1024, 1024, 1024}, {1000, 1001, 999}, {128, 3072, 768}, {8, 4096, 1024}}};
  std::vector<Sgemm> rows;
  for (const auto& [m, n, k] : shapes)
    for (const Layout layout : {Layout::plain, Layout::transposed})
      for (const int threads : {1, 2}) rows.push_back({m, n, k, layout, Sizes::at_the_call, threads});
  for (const int threads : {1, 2}) rows.push_back({16, 16, 16, Layout::plain, Sizes::fixed, threads});
  return rows;
}

/// Each of `ways` must write what the first does to `result`, which starts as NaNs.
inline void require_agreement(const std::string& row, Buffer<float>& result, const std::vector<onednn::Work>& ways) {
  Buffer<float> expected;
  for (const onednn::Work& way : ways) {
    std::fill(result.begin(), result.end(), std::numeric_limits<float>::quiet_NaN());
    way();
    if (expected.empty()) expected = result;
    require(result == expected, row + ": weft and its peers disagree");
  }
}

/// Checks the kernel that `make` returns for views of A, B and C, and gives `judge` its sampler, the peers' and a unit.
template <class Make, class Judge> void contest(const Sgemm& sgemm, const Make& make, const Judge& judge) {
  require(openblas_knows_this_cpu(), openblas_advice);
  openblas_set_num_threads(sgemm.threads);
  onednn::use_threads(sgemm.threads);

  const int m = sgemm.m, n = sgemm.n, k = sgemm.k;
  const bool is_plain = sgemm.is_plain();
  Product data{m, n, k};
  const onednn::Matrices a{data.a.data(), m, k}, c{data.c.data(), m, n};
  const onednn::Matrices stored{data.b.data(), is_plain ? k : n, is_plain ? n : k};
  const onednn::Matrices b = is_plain ? stored : stored.transposed();
  const auto with_views = [&](const auto& use) {
    return use(weft::view(a.data, {m, k}), weft::view(b.data, {stored.rows, stored.columns}),
               weft::view(c.data, {m, n}));
  };
  const auto kernel = with_views(make);
  const auto with_weft = [&] { with_views(kernel); };
  const auto with_openblas = [&] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, is_plain ? CblasNoTrans : CblasTrans, m, n, k, 1, a.data, k, b.data,
                stored.columns, 0, c.data, n);
  };
  const onednn::Work primitive = onednn::matmul(a, b, c), function = onednn::sgemm(a, b, c);
  require_agreement(sgemm.work(), data.c, {with_openblas, with_weft, primitive, function});
  const std::vector<Peer> peers{
      {"OpenBLAS", sampler(with_openblas)}, {"oneDNN", sampler(primitive)}, {"oneDNN", sampler(function)}};
  judge(sampler(with_weft), peers, Unit{.name = "GFLOP/s", .work = data.gigaflop()});
}

} // namespace bench
