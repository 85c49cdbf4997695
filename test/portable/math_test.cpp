// The math functions keep their bounds against MPFR on every target: 2 ULP on the CPU, and 4 on any other.
#include "math/edges.hpp"
#include "math/functions.hpp"
#include "support/target.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

namespace accuracy {
namespace {

using weft::Expr;
using weft::test::target;

template <class T> bool flushes_subnormals() {
  const Points<T> least{{std::numeric_limits<T>::denorm_min()}, {3}};
  const Formula<T> product = [](const Expr<T>& x, const Expr<T>& y) { return x * y; };
  return least.through(build_map(product, 0, target()))[0] == 0;
}

/// A device that flushes subnormals promises nothing where an operand or the result is one.
template <class T> Points<T> points_for(const Function& function, bool flushes) {
  Points<T> all = edges<T>(function.arity);
  add_samples(all, function, 50, 7);
  return flushes ? without_subnormals(all, function) : all;
}

template <class T> struct Trial {
  Formula<T> formula;
  Points<T> points;
  std::vector<T> results = {};
};

/// One kernel has all the formulas, and a third input says which of them each point goes through.
template <class T> void run(std::span<Trial<T>> trials, int lanes, weft::Math math = weft::Math::precise) {
  using namespace weft;
  const Dim n{"n"};
  const auto X = placeholder<T>({n}, "X");
  const auto Y = placeholder<T>({n}, "Y");
  const auto which = placeholder<int>({n}, "which");
  const auto Z = compute({n}, [&](const Index& i) {
    Expr<T> result;
    for (std::size_t k = 0; k < trials.size(); ++k)
      result = select(which[i] == k, trials[k].formula(X[i], Y[i]), result);
    return result;
  });
  std::vector<T> x, y;
  std::vector<int> choices;
  for (int k = 0; const Trial<T>& trial : trials) {
    x.insert(x.end(), trial.points.x.begin(), trial.points.x.end());
    y.insert(y.end(), trial.points.y.begin(), trial.points.y.end());
    choices.resize(x.size(), k++);
  }
  std::vector<T> z(x.size());
  const auto [i, outer, lane] = axes<"i", "outer", "lane">();
  const auto plain = schedule(Z, i);
  const Schedules directives = lanes == 1 ? Schedules(plain) : plain.split(i, outer, lane, lanes).vectorize(lane);
  build(target(), args(X, Y, which, Z), directives, Options{.math = math})(x, y, choices, z);
  for (auto next = z.begin(); Trial<T> & trial : trials) {
    trial.results.assign(next, next + std::ssize(trial.points.x));
    next += std::ssize(trial.results);
  }
}

/// A driver's time to compile a kernel grows faster than the kernel's length.
template <class T> void run_in_groups(std::vector<Trial<T>>& trials, weft::Math math) {
  constexpr std::size_t group = 13;
  for (std::size_t first = 0; first < trials.size(); first += group)
    run(std::span(trials).subspan(first, std::min(group, trials.size() - first)), 1, math);
}

template <class T> void check_bound(const Function& function, const Trial<T>& trial, double bound, weft::Math math) {
  const Worst worst = worst_of(function, trial.points, trial.results, math);
  INFO(std::string(function.name), " at ", worst.x, ", ", worst.y);
  CHECK(worst.error <= bound);
}

template <class T> struct Exact {
  const char* name;
  Formula<T> formula;
  T (*expected)(T, T);
};

template <class T> std::vector<Exact<T>> exact_functions() {
  using E = const Expr<T>&;
  return {
      {"%", [](E x, E y) { return x % y; }, [](T x, T y) { return std::fmod(x, y); }},
      {"copysign", [](E x, E y) { return copysign(x, y); }, [](T x, T y) { return std::copysign(x, y); }},
      {"nextafter", [](E x, E y) { return nextafter(x, y); }, [](T x, T y) { return std::nextafter(x, y); }},
      {"fma", [](E x, E y) { return fma(x, y, -1); }, [](T x, T y) { return std::fma(x, y, T{-1}); }},
      // Between zeros either may win, and adding 0 makes them one.
      {"fmin", [](E x, E y) { return fmin(x, y) + 0; }, [](T x, T y) { return std::fmin(x, y) + 0; }},
      {"fmax", [](E x, E y) { return fmax(x, y) + 0; }, [](T x, T y) { return std::fmax(x, y) + 0; }},
      {"isnan", [](E x, E) { return weft::cast<T>(isnan(x)); }, [](T x, T) -> T { return std::isnan(x); }},
      {"isinf", [](E x, E) { return weft::cast<T>(isinf(x)); }, [](T x, T) -> T { return std::isinf(x); }},
      {"isfinite", [](E x, E) { return weft::cast<T>(isfinite(x)); }, [](T x, T) -> T { return std::isfinite(x); }},
      {"ldexp", [](E x, E y) { return ldexp(x, weft::cast<std::int64_t>(y)); },
       [](T x, T y) { return std::ldexp(x, std::isnan(y) ? 0 : static_cast<int>(std::clamp<T>(y, -9999, 9999))); }},
  };
}

/// Vulkan's fma may round twice.
template <class T> bool is_unfused(const Exact<T>& function, T x, T y, T got) {
  const volatile T product = x * y;
  return target().name() == "vulkan" && function.name == std::string("fma") && same<T>(got, product - 1);
}

TEST_SUITE_BEGIN("portable");

TEST_CASE_TEMPLATE("heavy: math functions keep their bounds", T, float, double) {
  const bool flushes = flushes_subnormals<T>();
  const std::string name = target().name();
  std::vector<Trial<T>> trials;
  for (const Function& function : functions)
    trials.push_back({function.formula<T>(), points_for<T>(function, flushes)});
  run_in_groups(trials, weft::Math::precise);
  for (std::size_t k = 0; Function function : functions) {
    if (name != "cpu") function.bound *= 2;
    if (function.name == std::string("sqrt") && (name == "vulkan" || name == "opencl")) function.bound = 4;
    check_bound(function, trials[k++], function.bound, weft::Math::precise);
  }
}

TEST_CASE("heavy: approximations keep their bounds") {
  const bool flushes = flushes_subnormals<float>();
  std::vector<Trial<float>> trials;
  for (const Approximation& approximation : approximations) {
    const Function& function = function_named(approximation.name);
    trials.push_back({function.of_float, points_for<float>(function, flushes)});
  }
  run_in_groups(trials, weft::Math::fast);
  for (std::size_t k = 0; const auto& [name, bound] : approximations)
    check_bound(function_named(name), trials[k++], bound, weft::Math::fast);
}

TEST_CASE_TEMPLATE("heavy: exact functions agree with C", T, float, double) {
  const bool flushes = flushes_subnormals<T>();
  const auto is_flushed = [&](T x) { return flushes && std::fpclassify(x) == FP_SUBNORMAL; };
  Points<T> points = edges<T>(2);
  add_samples(points, function_named("fmod"), 200, 3);
  const std::vector<Exact<T>> exact = exact_functions<T>();
  std::vector<Trial<T>> trials;
  trials.reserve(exact.size());
  for (const Exact<T>& function : exact) trials.push_back({function.formula, points});
  for (const int lanes : target().name() == "cpu" ? std::vector{1, 8} : std::vector{1}) {
    run(std::span(trials), lanes);
    for (std::size_t k = 0; k < exact.size(); ++k)
      for (std::size_t i = 0; i < points.x.size(); ++i) {
        const T x = points.x[i], y = points.y[i], got = trials[k].results[i], wanted = exact[k].expected(x, y);
        if (same(got, wanted) || is_flushed(x) || is_flushed(y) || is_flushed(wanted) ||
            is_unfused(exact[k], x, y, got))
          continue;
        FAIL_CHECK(std::string(exact[k].name), " at ", x, ", ", y, " gives ", got, " for ", wanted);
        break;
      }
  }
}

TEST_CASE_TEMPLATE("rounding an integer returns it, and abs wraps", T, std::int8_t, std::int64_t, std::uint64_t) {
  using E = const Expr<T>&;
  constexpr T lowest = std::numeric_limits<T>::min();
  constexpr T highest = std::numeric_limits<T>::max();
  const Points<T> points{{lowest, static_cast<T>(-3), 0, highest}, std::vector<T>(4)};
  std::vector<Trial<T>> trials{{[](E x, E) { return floor(ceil(trunc(round(nearbyint(rint(x)))))); }, points},
                               {[](E x, E) { return abs(x); }, points}};
  run(std::span(trials), 3);
  CHECK(trials[0].results == points.x);
  CHECK(trials[1].results == std::vector<T>{lowest, static_cast<T>(lowest < 0 ? 3 : -3), 0, highest});
}

TEST_SUITE_END();

} // namespace
} // namespace accuracy
