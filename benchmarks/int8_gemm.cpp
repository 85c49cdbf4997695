// The rows for the exact product of bytes, against a product of floats and against oneDNN's of bytes.
#include "int8_gemm.hpp"

#include "onednn.hpp"
#include "openblas.hpp"
#include "report.hpp"

#include <dnnl.h>

#include <cstdint>
#include <cstdio>
#include <string>

namespace bench {
namespace {

constexpr int size = 1024;

/// The operands take every value of their types.
struct Bytes {
  Buffer<std::uint8_t> a = small_integers<std::uint8_t>(area(size, size), 0, 256, 1);
  Buffer<std::int8_t> b = small_integers<std::int8_t>(area(size, size), -128, 256, 2);
  Buffer<std::int32_t> c = Buffer<std::int32_t>(area(size, size));

  Buffer<std::int32_t> exact_product() const {
    Buffer<std::int32_t> product(c.size());
    for (int i = 0; i < size; ++i)
      for (int k = 0; k < size; ++k)
        for (int j = 0; j < size; ++j)
          product[area(i, size) + area(j, 1)] += a[area(i, size) + area(k, 1)] * b[area(k, size) + area(j, 1)];
    return product;
  }

  std::size_t differences_from(const Buffer<std::int32_t>& expected) const {
    std::size_t count = 0;
    for (std::size_t i = 0; i < c.size(); ++i) count += c[i] != expected[i];
    return count;
  }
};

void time_on(Report& report, int threads) {
  const std::string row = "int8 gemm 1024^3" + on_threads(threads);
  if (!report.wants(row)) return;
  require(openblas_knows_this_cpu(), openblas_advice);
  openblas_set_num_threads(threads);
  onednn::use_threads(threads);

  Bytes bytes;
  Product floats{size, size, size};
  const auto kernel = example::build_int8_gemm(weft::Cpu{.threads = threads});
  const auto with_weft = [&] {
    const auto square = [](auto& buffer) { return weft::view(buffer.data(), {size, size}); };
    kernel(square(bytes.a), square(bytes.b), square(bytes.c));
  };
  const auto with_onednn = [&] {
    const std::int32_t offset = 0;
    require(dnnl_gemm_u8s8s32('N', 'N', 'F', size, size, size, 1, bytes.a.data(), size, 0, bytes.b.data(), size, 0, 0,
                              bytes.c.data(), size, &offset) == dnnl_success,
            "oneDNN cannot multiply bytes here");
  };
  const Buffer<std::int32_t> expected = bytes.exact_product();
  with_weft();
  require(bytes.differences_from(expected) == 0, "the product of bytes is wrong");
  with_onednn();
  const std::size_t wrong = bytes.differences_from(expected);

  constexpr int rounds = 11;
  const Sampler weft = sampler(with_weft);
  report.compare(row + ", against sgemm", "OpenBLAS",
                 in_turn(weft, sampler([&] { multiply_with_openblas(floats); }), rounds), in_milliseconds, 1.4);
  report.compare(row + ", against int8", "oneDNN", in_turn(weft, sampler(with_onednn), rounds), in_milliseconds, {});
  std::printf("  weft is exact; oneDNN has %zu of %zu elements wrong\n", wrong, expected.size());
}

} // namespace

void time_int8_gemm(Report& report) {
  for (const int threads : {1, 2}) time_on(report, threads);
}

} // namespace bench
