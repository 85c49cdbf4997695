// Measures the largest error of each math function. Arguments name functions, and none stands for all.
//
// For float, a function of one operand is run on all 2^32 operands, beside a vector function in double. The rest is
// sampled, against MPFR. With --quick, everything is sampled, and less. Exits with 1 if a bound is broken.
#include "math/edges.hpp"
#include "math/functions.hpp"

#include <immintrin.h>
#include <sleef.h>

#include <cstdio>
#include <string_view>

using namespace accuracy;

namespace {

using Reference = __m256d (*)(__m256d);

#define SLEEF(name) {#name, [](__m256d x) -> __m256d { return Sleef_##name##d4_u10avx2(x); }}
#define ROUNDING(name, mode) {#name, [](__m256d x) { return _mm256_round_pd(x, mode); }}

struct Named {
  std::string_view name;
  Reference reference;
};

constexpr Named references[] = {
    SLEEF(exp),
    SLEEF(exp2),
    SLEEF(exp10),
    SLEEF(expm1),
    SLEEF(log),
    SLEEF(log2),
    SLEEF(log10),
    SLEEF(log1p),
    SLEEF(cbrt),
    SLEEF(sin),
    SLEEF(cos),
    SLEEF(tan),
    SLEEF(asin),
    SLEEF(acos),
    SLEEF(atan),
    SLEEF(sinh),
    SLEEF(cosh),
    SLEEF(tanh),
    SLEEF(asinh),
    SLEEF(acosh),
    SLEEF(atanh),
    SLEEF(erf),
    {"erfc", [](__m256d x) -> __m256d { return Sleef_erfcd4_u15avx2(x); }},
    {"sqrt", [](__m256d x) { return _mm256_sqrt_pd(x); }},
    {"rsqrt", [](__m256d x) { return 1 / _mm256_sqrt_pd(x); }},
    {"sigmoid", [](__m256d x) { return 1 / (1 + Sleef_expd4_u10avx2(-x)); }},
    {"round", [](__m256d x) -> __m256d { return Sleef_roundd4_avx2(x); }},
    {"abs", [](__m256d x) { return _mm256_andnot_pd(_mm256_set1_pd(-0.0), x); }},
    ROUNDING(floor, _MM_FROUND_FLOOR),
    ROUNDING(ceil, _MM_FROUND_CEIL),
    ROUNDING(trunc, _MM_FROUND_TRUNC),
    ROUNDING(nearbyint, _MM_FROUND_NINT),
    ROUNDING(rint, _MM_FROUND_NINT),
};

/// A bit for each lane in which `got` may be wrong by more than `error`. MPFR has the last word on those.
int suspects(__m128 got, __m256d wanted, double error) {
  const __m128 nearest = _mm256_cvtpd_ps(wanted);
  const __m128 same_bits = _mm_castsi128_ps(_mm_cmpeq_epi32(_mm_castps_si128(got), _mm_castps_si128(nearest)));
  const int right = _mm_movemask_ps(same_bits) |
                    (_mm_movemask_ps(_mm_cmpunord_ps(got, got)) & _mm_movemask_ps(_mm_cmpunord_ps(nearest, nearest)));
  const __m256d binade = _mm256_max_pd(_mm256_and_pd(wanted, _mm256_set1_pd(infinity)), _mm256_set1_pd(0x1p-126));
  const __m256d distance = _mm256_andnot_pd(_mm256_set1_pd(-0.0), _mm256_cvtps_pd(got) - wanted);
  const int close = _mm256_movemask_pd(_mm256_cmp_pd(distance, binade * (error * 0x1p-23), _CMP_LT_OQ));
  return ~(right | (close & ~_mm_movemask_ps(_mm_xor_ps(got, nearest)))) & 0xF;
}

Worst sweep(const Function& function, Reference reference) {
  constexpr std::uint32_t block = 1 << 12;
  const Map<float> kernel = build_map(function.of_float, 8);
  std::vector<float> x(block), results(block);
  Worst worst;
  for (std::uint64_t first = 0; first >> 32 == 0; first += block) {
    for (std::uint32_t i = 0; i < block; ++i) x[i] = std::bit_cast<float>(static_cast<std::uint32_t>(first) + i);
    kernel(x, x, results);
    for (std::uint32_t i = 0; i < block; i += 4) {
      const __m256d wanted = reference(_mm256_cvtps_pd(_mm_loadu_ps(&x[i])));
      if (suspects(_mm_loadu_ps(&results[i]), wanted, worst.error) == 0) continue;
      for (std::uint32_t k = i; k < i + 4; ++k)
        if (const double error = error_of(function, x[k], x[k], results[k]); error > worst.error) worst = {error, x[k]};
      if (worst.error == infinity) return worst;
    }
  }
  return worst;
}

template <class T> Worst sample(const Function& function, int rounds) {
  Points<T> points = edges<T>(function.arity);
  add_samples(points, function, rounds, 4);
  return worst_of(function, points, points.through(build_map(function.formula<T>(), 8)));
}

} // namespace

int main(int argc, char** argv) {
  std::vector<std::string_view> names(argv + 1, argv + argc);
  const bool quick = std::erase(names, "--quick") > 0;
  const int rounds = quick ? 1 << 13 : 1 << 15;
  bool kept = true;
  for (const Function& function : functions) {
    if (!names.empty() && std::find(names.begin(), names.end(), function.name) == names.end()) continue;
    const auto print = [&](const char* how, const Worst& worst) {
      std::printf("%-10s %-15s %5.3f ULP at %a", function.name, how, worst.error, worst.x);
      if (function.arity == 2) std::printf(", %a", worst.y);
      std::puts(worst.error <= function.bound ? "" : "  BROKEN");
      std::fflush(stdout);
      kept = kept && worst.error <= function.bound;
    };
    if (quick || function.arity == 2) print("float, sampled", sample<float>(function, rounds));
    for (const Named& named : references)
      if (!quick && named.name == function.name) print("float, all", sweep(function, named.reference));
    print("double, sampled", sample<double>(function, rounds));
  }
  return kept ? 0 : 1;
}
