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

/// The reference values of a run. Over so short a span nearly every function is a parabola, to far more digits than a
/// float has, which saves most of the time. Five more points confirm that to a thousandth of an ULP.
void fill_run(Reference reference, bool is_smooth, const float* x, __m256d* wanted) {
  if (is_smooth) {
    const __m256d nodes = reference(__m256d{x[0], x[127], x[254], x[255]});
    const double curve = (nodes[2] - 2 * nodes[1] + nodes[0]) / (2 * 127 * 127);
    const double slope = (nodes[1] - nodes[0]) / 127 - 127 * curve;
    const bool is_flat = nodes[0] == nodes[2] || (std::isnan(nodes[0]) && std::isnan(nodes[2]));
    const auto parabola = [&](__m256d at) {
      return is_flat ? _mm256_set1_pd(nodes[0]) : (curve * at + slope) * at + nodes[0];
    };
    const auto confirms = [&](__m256d at, __m256d value) {
      const __m256d near = _mm256_cmp_pd(magnitude(parabola(at) - value), ulp_of(value) * 1e-3, _CMP_LT_OQ);
      const __m256i same = _mm256_cmpeq_epi64(_mm256_castpd_si256(parabola(at)), _mm256_castpd_si256(value));
      return _mm256_movemask_pd(_mm256_or_pd(near, _mm256_castsi256_pd(same))) == 0xF;
    };
    if (confirms(__m256d{0, 127, 254, 255}, nodes) &&
        confirms(__m256d{1, 53, 140, 201}, reference(__m256d{x[1], x[53], x[140], x[201]}))) {
      __m256d at{0, 1, 2, 3};
      for (std::uint32_t i = 0; i < run / 4; ++i, at += 4) wanted[i] = parabola(at);
      return;
    }
  }
  for (std::size_t i = 0; i < run / 4; ++i) wanted[i] = reference(_mm256_cvtps_pd(_mm_loadu_ps(x + 4 * i)));
}

Worst sweep(const Function& function, Reference reference, const Setting& setting) {
  constexpr std::uint32_t block = 16 * run;
  const Map<float> kernel = build_map(function.of_float, 16, setting.target, setting.math);
  std::vector<float> x(block), results(block);
  __m256d wanted[block / 4];
  Worst worst;
  for (std::uint64_t first = 0; first >> 32 == 0; first += block) {
    for (std::uint32_t i = 0; i < block; ++i) x[i] = std::bit_cast<float>(static_cast<std::uint32_t>(first) + i);
    if (setting.math == Math::fast && !is_ordinary(x.front()) && !is_ordinary(x.back())) continue;
    kernel(x, x, results);
    for (std::uint32_t i = 0; i < block; i += run) fill_run(reference, function.bound > 0, &x[i], &wanted[i / 4]);
    for (std::uint32_t i = 0; i < block; i += 4) {
      const int lanes = suspects(_mm_loadu_ps(&results[i]), wanted[i / 4], worst.error);
      if (lanes == 0 || (setting.math == Math::fast && (lanes & ordinary(wanted[i / 4])) == 0)) continue;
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
