// Measures the largest error of each math function. Arguments name functions, and none stands for all.
//
// For float, a function of one operand is run on all 2^32 operands, beside a vector function in double. The rest is
// sampled, against MPFR. Exits with 1 if a bound is broken. The name "integers" checks all pairs of 16-bit integers.
//
//   --quick     samples everything, and less
//   --fast      measures the approximations of Math::fast
//   --unfused   compiles for a processor with no fused multiply-add
//   --loose     compiles for the least accurate arithmetic that Vulkan allows
#include "math/edges.hpp"
#include "math/functions.hpp"
#include "math/lesser_cpu.hpp"
#include "sweep_integers.hpp"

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

using weft::Math;
using weft::detail::LesserCpu;

struct Setting {
  weft::Target target = weft::Cpu{.threads = 1};
  Math math = Math::precise;
  bool quick = false;
};

__m256d magnitude(__m256d x) { return _mm256_andnot_pd(_mm256_set1_pd(-0.0), x); }
__m256d ulp_of(__m256d x) {
  return _mm256_max_pd(_mm256_and_pd(x, _mm256_set1_pd(infinity)), _mm256_set1_pd(0x1p-126)) * 0x1p-23;
}

/// A bit for each lane in which `got` may be wrong by more than `error`. MPFR has the last word on those.
int suspects(__m128 got, __m256d wanted, double error) {
  const __m128 nearest = _mm256_cvtpd_ps(wanted);
  const __m128 same_bits = _mm_castsi128_ps(_mm_cmpeq_epi32(_mm_castps_si128(got), _mm_castps_si128(nearest)));
  const int right = _mm_movemask_ps(same_bits) |
                    (_mm_movemask_ps(_mm_cmpunord_ps(got, got)) & _mm_movemask_ps(_mm_cmpunord_ps(nearest, nearest)));
  const __m256d distance = magnitude(_mm256_cvtps_pd(got) - wanted);
  const int close = _mm256_movemask_pd(_mm256_cmp_pd(distance, ulp_of(wanted) * error, _CMP_LT_OQ));
  return ~(right | (close & ~_mm_movemask_ps(_mm_xor_ps(got, nearest)))) & 0xF;
}

/// The lanes that Math::fast makes a promise about.
int ordinary(__m256d x) {
  const __m256d size = magnitude(x);
  return _mm256_movemask_pd(_mm256_cmp_pd(size, _mm256_set1_pd(0x1p-125), _CMP_GE_OQ)) &
         _mm256_movemask_pd(_mm256_cmp_pd(size, _mm256_set1_pd(0x1p127), _CMP_LE_OQ));
}

/// Consecutive floats in one binade.
constexpr std::uint32_t run = 256;
using Mask = int __attribute__((vector_size(32)));

/// Whether every result of a run is plainly within `error`. Over so short a span nearly every function is a parabola,
/// to far more digits than a float has. Three reference values give it, and five more confirm it to a thousandth of an
/// ULP.
bool is_plainly_within(double error, Reference reference, const float* x, const float* results) {
  const __m256d nodes = reference(__m256d{x[0], x[127], x[254], x[255]});
  const __m256d between = reference(__m256d{x[1], x[53], x[140], x[201]});
  const __m256 rounded = _mm256_set_m128(_mm256_cvtpd_ps(between), _mm256_cvtpd_ps(nodes));
  if (!std::isnormal(rounded[0])) { // zeros, infinities and NaN must fill the run
    const auto is_first = [&](__m256 y) {
      return std::isnan(rounded[0]) ? y != y : std::bit_cast<Mask>(y) == std::bit_cast<int>(float{rounded[0]});
    };
    auto all = is_first(rounded);
    for (std::uint32_t i = 0; i < run; i += 8) all &= is_first(_mm256_loadu_ps(results + i));
    if (_mm256_movemask_ps(std::bit_cast<__m256>(all)) == 0xFF) return true;
    if (std::fpclassify(rounded[0]) != FP_SUBNORMAL) return false;
  }
  const double curve = (nodes[2] - 2 * nodes[1] + nodes[0]) / (2 * 127 * 127);
  const double slope = (nodes[1] - nodes[0]) / 127 - 127 * curve;
  const double ulp = std::min(ulp_of(nodes)[0], ulp_of(nodes)[3]);
  const auto confirms = [&](__m256d at, __m256d value) {
    const __m256d distance = magnitude((curve * at + slope) * at + nodes[0] - value);
    return _mm256_movemask_pd(_mm256_cmp_pd(distance, _mm256_set1_pd(ulp / 1000), _CMP_LT_OQ)) == 0xF;
  };
  if (!confirms(__m256d{0, 127, 254, 255}, nodes) || !confirms(__m256d{1, 53, 140, 201}, between)) return false;

  // Counted in ULP from the first result, the values are small enough to compare in float. The margin covers that.
  const double span = std::fabs(nodes[3] - nodes[0]) / ulp;
  if (span + 2 * error > std::fabs(nodes[0]) / ulp / 2) return false; // it may reach zero
  const auto limit = static_cast<float>(error - 0.002 - span * 0x1p-20);
  const auto in_ulp = [&](double value) { return static_cast<float>(value / ulp); };
  const float c2 = in_ulp(curve), c1 = in_ulp(slope), c0 = in_ulp(nodes[0] - results[0]);
  const auto scale = static_cast<float>(1 / std::sqrt(ulp)); // applied twice, as 1 / ulp may exceed a float
  __m256 at{0, 1, 2, 3, 4, 5, 6, 7};
  Mask within = at == at;
  for (std::uint32_t i = 0; i < run; i += 8, at += 8) {
    const __m256 distance = (_mm256_loadu_ps(results + i) - results[0]) * scale * scale - ((c2 * at + c1) * at + c0);
    within &= _mm256_andnot_ps(_mm256_set1_ps(-0.F), distance) < limit;
  }
  return _mm256_movemask_ps(std::bit_cast<__m256>(within)) == 0xFF;
}

Worst sweep(const Function& function, Reference reference, const Setting& setting) {
  constexpr std::uint32_t block = 16 * run;
  const Map<float> kernel = build_map(function.of_float, 16, setting.target, setting.math);
  std::vector<float> x(block), results(block);
  Worst worst;
  if (function.bound > 0) { // the larger the error so far, the more runs are plainly within it
    Points<float> samples;
    add_samples(samples, function, 256, 4);
    worst = worst_of(function, samples, samples.through(kernel), setting.math);
  }
  for (std::uint64_t first = 0; first >> 32 == 0; first += block) {
    for (std::uint32_t i = 0; i < block; ++i) x[i] = std::bit_cast<float>(static_cast<std::uint32_t>(first) + i);
    if (setting.math == Math::fast && !is_ordinary(x.front()) && !is_ordinary(x.back())) continue;
    kernel(x, x, results);
    for (std::uint32_t i = 0; i < block; i += 4) {
      if (i % run == 0 && function.bound > 0 && is_plainly_within(worst.error, reference, &x[i], &results[i])) {
        i += run - 4;
        continue;
      }
      const __m256d wanted = reference(_mm256_cvtps_pd(_mm_loadu_ps(&x[i])));
      const int lanes = suspects(_mm_loadu_ps(&results[i]), wanted, worst.error);
      if (lanes == 0 || (setting.math == Math::fast && (lanes & ordinary(wanted)) == 0)) continue;
      for (std::uint32_t k = i; k < i + 4; ++k)
        if (const double error = error_of(function, x[k], x[k], results[k], setting.math); error > worst.error)
          worst = {error, x[k]};
      if (worst.error == infinity) return worst;
    }
  }
  return worst;
}

template <class T> Worst sample(const Function& function, const Setting& setting) {
  Points<T> points = edges<T>(function.arity);
  add_samples(points, function, setting.quick ? 1 << 13 : 1 << 15, 4);
  return worst_of(function, points, points.through(build_map(function.formula<T>(), 8, setting.target, setting.math)),
                  setting.math);
}

/// Gives whether the function keeps its bound.
bool measure(const Function& function, double bound, const Setting& setting) {
  bool kept = true;
  const auto print = [&](const char* how, const Worst& worst) {
    std::printf("%-10s %-15s %5.3f ULP at %a", function.name, how, worst.error, worst.x);
    if (function.arity == 2) std::printf(", %a", worst.y);
    std::puts(worst.error <= bound ? "" : "  BROKEN");
    std::fflush(stdout);
    kept = kept && worst.error <= bound;
  };
  if (setting.quick || function.arity == 2) print("float, sampled", sample<float>(function, setting));
  for (const Named& named : references)
    if (!setting.quick && named.name == function.name) print("float, all", sweep(function, named.reference, setting));
  if (setting.math != Math::fast) print("double, sampled", sample<double>(function, setting));
  return kept;
}

} // namespace

int main(int argc, char** argv) {
  std::vector<std::string_view> names(argv + 1, argv + argc);
  const auto given = [&](std::string_view option) { return std::erase(names, option) > 0; };
  Setting setting;
  setting.quick = given("--quick");
  if (given("--fast")) setting.math = Math::fast;
  if (given("--unfused")) setting.target = LesserCpu{LesserCpu::Lack::extensions};
  const bool is_loose = given("--loose");
  if (is_loose) setting.target = LesserCpu{LesserCpu::Lack::rounding};
  const auto is_wanted = [&](std::string_view name) {
    return names.empty() ? !(is_loose && name == "sqrt") : std::find(names.begin(), names.end(), name) != names.end();
  };
  bool kept = true;
  if (setting.math == Math::fast) {
    for (const auto& [name, bound] : approximations)
      if (is_wanted(name)) kept &= measure(function_named(name), bound, setting);
    return kept ? 0 : 1;
  }
  for (const Function& function : functions)
    if (is_wanted(function.name)) kept &= measure(function, function.bound * (is_loose ? 2 : 1), setting);
  if (is_wanted("integers") && !setting.quick) kept &= sweep_integers(LesserCpu{LesserCpu::Lack::rules});
  return kept ? 0 : 1;
}
