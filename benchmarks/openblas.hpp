// OpenBLAS, as the peer and the reference for matrix products.
#pragma once

#include "workloads.hpp"

#include <cblas.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <string_view>
#include <utility>

namespace bench {

inline void multiply_with_openblas(Product& product) {
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, product.m, product.n, product.k, 1, product.a.data(),
              product.k, product.b.data(), product.n, 0, product.c.data(), product.n);
}

/// `multiply` writes `product.c`, which starts as NaNs.
template <std::invocable Multiply> void check_against_openblas(Product& product, Multiply multiply) {
  multiply_with_openblas(product);
  const Buffer<float> expected = std::exchange(product.c, not_numbers(product.c.size()));
  multiply();
  require(product.c == expected, "the matrix product differs from OpenBLAS's");
}

/// On a processor newer than itself OpenBLAS falls back to kernels without FMA, which anything would beat.
inline bool openblas_knows_this_cpu() {
#if defined(__x86_64__)
  constexpr std::array<std::string_view, 6> with_fma{"Haswell",  "Zen",        "Excavator",
                                                     "SkylakeX", "Cooperlake", "SapphireRapids"};
  return !__builtin_cpu_supports("avx2") || std::count(with_fma.begin(), with_fma.end(), openblas_get_corename()) > 0;
#else
  return true;
#endif
}

inline constexpr const char* openblas_advice =
    "OpenBLAS chose slow kernels for this processor. Set OPENBLAS_CORETYPE to Haswell, or to SkylakeX with AVX-512.";

} // namespace bench
