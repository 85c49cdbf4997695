// The rows for the math functions, on data in the cache, against SLEEF's 1-ULP functions for AVX2.
#include "math/functions.hpp"
#include "report.hpp"
#include "workloads.hpp"

#include <immintrin.h>
#include <sleef.h>

#include <cmath>
#include <cstdio>
#include <optional>
#include <string>

namespace bench {
namespace {

template <class T> using Loop = void (*)(const accuracy::Points<T>&, std::vector<T>&);

struct Sleef {
  const char* name;
  Loop<float> of_float;
  Loop<double> of_double;
};

#define LOOP(T, suffix, function, ...)                                                                                 \
  [](const accuracy::Points<T>& points, std::vector<T>& results) {                                                     \
    const T* const xs = points.x.data();                                                                               \
    const T* const ys = points.y.data();                                                                               \
    auto* const zs = results.data();                                                                                   \
    for (std::size_t i = 0, count = results.size(); i < count; i += 32 / sizeof(T)) {                                  \
      [[maybe_unused]] const auto x = _mm256_loadu_##suffix(xs + i), y = _mm256_loadu_##suffix(ys + i);                \
      _mm256_storeu_##suffix(zs + i, function(__VA_ARGS__));                                                           \
    }                                                                                                                  \
  }
#define PEER(name, ...)                                                                                                \
  {#name, LOOP(float, ps, Sleef_##name##f8_u10avx2, __VA_ARGS__),                                                      \
   LOOP(double, pd, Sleef_##name##d4_u10avx2, __VA_ARGS__)}

constexpr Sleef peers[] = {PEER(exp, x),  PEER(log, x), PEER(sin, x),   PEER(cos, x),
                           PEER(tanh, x), PEER(erf, x), PEER(pow, x, y)};

/// Gives the speedup.
template <class T>
double time_function(Report& report, const std::string& row, const char* name, Loop<T> peer,
                     std::optional<double> target) {
  constexpr int count = 4096;
  const accuracy::Function& function = accuracy::function_named(name);
  std::mt19937_64 random(1);
  const auto draw = [&] { return accuracy::uniform(random, function.low, function.high); };
  accuracy::Points<T> points;
  for (int i = 0; i < count; ++i) {
    const double x = draw();
    points.add(x, draw());
  }
  const auto kernel = accuracy::build_map(function.formula<T>(), 0);
  std::vector<T> ours(count), theirs(count);
  const Comparison times =
      in_turn(sampler([&] { kernel(points.x, points.y, ours); }), sampler([&] { peer(points, theirs); }), 7);
  const double error = accuracy::worst_of(function, points, ours).error;
  require(error <= function.bound, "A math function broke its bound.");
  char errors[32];
  std::snprintf(errors, sizeof errors, ", ULP %.2f vs %.2f", error, accuracy::worst_of(function, points, theirs).error);
  report.compare(row + errors, "SLEEF", times, {.name = "ns each", .per_second = 1e9 / count}, target);
  return times.speedup;
}

template <class T>
void time_type(Report& report, const std::string& type, Loop<T> Sleef::* loop, std::optional<double> each,
               double mean) {
  double product = 1;
  std::size_t timed = 0;
  for (const Sleef& peer : peers) {
    const std::string row = type + " " + peer.name;
    if (!report.wants("math " + row)) continue;
    product *= time_function(report, row, peer.name, peer.*loop, each);
    ++timed;
  }
  if (timed == std::size(peers))
    report.summarize("math " + type + ", geometric mean", std::pow(product, 1 / static_cast<double>(timed)), mean);
}

} // namespace

void time_math(Report& report) {
  time_type<float>(report, "float", &Sleef::of_float, 1.2, 2);
  time_type<double>(report, "double", &Sleef::of_double, std::nullopt, 1);
}

} // namespace bench
