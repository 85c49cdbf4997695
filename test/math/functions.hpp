// The math functions beside their MPFR counterparts, and how to measure one against the other.
#pragma once

#include <mpfr.h>
#include <weft/weft.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <string_view>
#include <vector>

namespace accuracy {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// A function of one operand ignores the second.
template <class T> using Formula = weft::Expr<T> (*)(const weft::Expr<T>&, const weft::Expr<T>&);
template <class T> using Map = weft::Kernel<weft::In<T, 1>, weft::In<T, 1>, weft::Out<T, 1>>;

struct Function {
  const char* name;
  int arity;
  double bound; ///< in ULP; 0 stands for the correctly rounded result
  double low;   ///< with `high`, where the function is most used
  double high;
  Formula<float> of_float;
  Formula<double> of_double;
  int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr);

  template <class T> Formula<T> formula() const {
    if constexpr (sizeof(T) == sizeof(float)) return of_float;
    else return of_double;
  }
};

inline int exact_sigmoid(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  mpfr_neg(result, x, mode);
  mpfr_exp(result, result, mode);
  mpfr_add_ui(result, result, 1, mode);
  return mpfr_ui_div(result, 1, result, mode);
}

/// MPFR's own gives +inf for -0, and C's -inf.
inline int exact_rsqrt(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  mpfr_sqrt(result, x, mode);
  return mpfr_ui_div(result, 1, result, mode);
}

#define ROW(name, arity, bound, low, high, exact, ...)                                                                 \
  {#name,                                                                                                              \
   arity,                                                                                                              \
   bound,                                                                                                              \
   low,                                                                                                                \
   high,                                                                                                               \
   [](const weft::Expr<float>& x, [[maybe_unused]] const weft::Expr<float>& y) { return weft::name(__VA_ARGS__); },    \
   [](const weft::Expr<double>& x, [[maybe_unused]] const weft::Expr<double>& y) { return weft::name(__VA_ARGS__); },  \
   [](mpfr_ptr result, mpfr_srcptr x, [[maybe_unused]] mpfr_srcptr y) {                                                \
     return (exact)(result, __VA_ARGS__, MPFR_RNDN);                                                                   \
   }}
#define UNARY(name, bound, low, high, exact) ROW(name, 1, bound, low, high, exact, x)
#define BINARY(name, bound, low, high, exact) ROW(name, 2, bound, low, high, exact, x, y)

inline constexpr Function functions[] = {
    UNARY(exp, 2, -80, 80, mpfr_exp),
    UNARY(exp2, 2, -20, 20, mpfr_exp2),
    UNARY(exp10, 2, -20, 20, mpfr_exp10),
    UNARY(expm1, 2, -2, 2, mpfr_expm1),
    UNARY(log, 2, 0, 4, mpfr_log),
    UNARY(log2, 2, 0, 4, mpfr_log2),
    UNARY(log10, 2, 0, 4, mpfr_log10),
    UNARY(log1p, 2, -1, 2, mpfr_log1p),
    BINARY(pow, 2, 0, 20, mpfr_pow),
    UNARY(sqrt, 0, 0, 4, mpfr_sqrt),
    UNARY(rsqrt, 2, 0, 4, exact_rsqrt),
    UNARY(cbrt, 2, -8, 8, mpfr_cbrt),
    BINARY(hypot, 2, -4, 4, mpfr_hypot),
    UNARY(sin, 2, -100, 100, mpfr_sin),
    UNARY(cos, 2, -100, 100, mpfr_cos),
    UNARY(tan, 2, -100, 100, mpfr_tan),
    UNARY(asin, 2, -1, 1, mpfr_asin),
    UNARY(acos, 2, -1, 1, mpfr_acos),
    UNARY(atan, 2, -3, 3, mpfr_atan),
    BINARY(atan2, 2, -4, 4, mpfr_atan2),
    UNARY(sinh, 2, -3, 3, mpfr_sinh),
    UNARY(cosh, 2, -3, 3, mpfr_cosh),
    UNARY(tanh, 2, -5, 5, mpfr_tanh),
    UNARY(asinh, 2, -3, 3, mpfr_asinh),
    UNARY(acosh, 2, 1, 3, mpfr_acosh),
    UNARY(atanh, 2, -1, 1, mpfr_atanh),
    UNARY(erf, 2, -4, 4, mpfr_erf),
    UNARY(erfc, 2, -2, 10, mpfr_erfc),
    UNARY(sigmoid, 2, -10, 10, exact_sigmoid),
    UNARY(floor, 0, -4, 4, mpfr_rint_floor),
    UNARY(ceil, 0, -4, 4, mpfr_rint_ceil),
    UNARY(trunc, 0, -4, 4, mpfr_rint_trunc),
    UNARY(round, 0, -4, 4, mpfr_rint_round),
    UNARY(nearbyint, 0, -4, 4, mpfr_rint),
    UNARY(rint, 0, -4, 4, mpfr_rint),
    UNARY(abs, 0, -4, 4, mpfr_abs),
    BINARY(fmod, 0, -100, 100, mpfr_fmod),
};

#undef BINARY
#undef UNARY
#undef ROW

inline const Function& function_named(std::string_view name) {
  return *std::find_if(std::begin(functions), std::end(functions), [&](const Function& f) { return f.name == name; });
}

/// The bounds under Math::fast, in ULP.
struct Approximation {
  const char* name;
  double bound;
};

inline constexpr Approximation approximations[] = {
    {"exp", 128},  {"exp2", 64}, {"exp10", 128}, {"log", 32},  {"log2", 32}, {"log10", 32},    {"pow", 4096},
    {"rsqrt", 32}, {"sin", 32},  {"cos", 32},    {"tanh", 32}, {"erf", 32},  {"sigmoid", 128},
};

/// Whether Math::fast makes a promise about an operand or a result of this size.
inline bool is_ordinary(double x) { return x == 0 || (std::fabs(x) >= 0x1p-125 && std::fabs(x) <= 0x1p127); }

/// With 0 lanes, the schedule is the automatic one.
template <class T, class Target>
Map<T> build_map(Formula<T> formula, int lanes, const Target& target, weft::Math math = weft::Math::precise) {
  using namespace weft;
  const Dim n{"n"};
  const auto X = placeholder<T>({n}, "X");
  const auto Y = placeholder<T>({n}, "Y");
  const auto Z = compute({n}, [&](const Index& i) { return formula(X[i], Y[i]); }, "Z");
  if (lanes == 0) return build(target, args(X, Y, Z), Options{.math = math});
  const auto [i, outer, lane] = axes<"i", "outer", "lane">();
  return build(target, args(X, Y, Z), schedule(Z, i).split(i, outer, lane, lanes).vectorize(lane),
               Options{.math = math});
}

#ifdef WEFT_CPU
template <class T> Map<T> build_map(Formula<T> formula, int lanes) {
  return build_map(formula, lanes, weft::Cpu{.threads = 1});
}
#endif

template <class T> struct Points {
  std::vector<T> x, y;

  void add(double first, double second) {
    x.push_back(static_cast<T>(first));
    y.push_back(static_cast<T>(second));
  }

  std::vector<T> through(const Map<T>& kernel) const {
    std::vector<T> z(x.size());
    kernel(x, y, z);
    return z;
  }
};

/// Does not use a standard distribution, whose results differ between libraries.
inline double uniform(std::mt19937_64& random, double low, double high) {
  return low + (high - low) * std::ldexp(static_cast<double>(random() >> 1), -63);
}

/// Draws from where `function` is most used, from all magnitudes, and from where algorithms are weakest.
template <class T> void add_samples(Points<T>& points, const Function& function, int rounds, std::uint64_t seed) {
  using Limits = std::numeric_limits<T>;
  std::mt19937_64 random(seed);
  const auto between = [&](double low, double high) { return uniform(random, low, high); };
  const auto magnitude = [&](double low, double high) {
    const double size = std::exp2(between(low, high));
    return random() % 2 == 0 ? size : -size;
  };
  const auto any = [&] { return magnitude(Limits::min_exponent - Limits::digits, Limits::max_exponent); };
  const auto add = [&](auto draw) {
    const double first = draw();
    points.add(first, draw());
  };
  const double reach = std::log(double{Limits::max()}) * 1.06;
  for (int round = 0; round < rounds; ++round) {
    add([&] { return between(function.low, function.high); });
    add(any);
    add([&] { return magnitude(-4, 2); });
    add([&] { return magnitude(-40, 45); });
    add([&] { return between(-reach, reach); });
    add([&] { return 1 + magnitude(-Limits::digits, 0); });
    add([&] { return std::round(magnitude(0, 40)) * 1.5707963267948966; });
    const double base = between(0.6, 1.5); // with the largest exponents that it can bear
    points.add(base, between(-reach, reach) / std::log(base));
  }
}

/// A number with far more digits than a double.
class Precise {
public:
  explicit Precise(double value = 0) {
    mpfr_init2(number_, 128);
    mpfr_set_d(number_, value, MPFR_RNDN);
  }
  Precise(const Precise&) = delete;
  Precise& operator=(const Precise&) = delete;
  ~Precise() { mpfr_clear(number_); }

  mpfr_ptr get() { return number_; }

private:
  mpfr_t number_;
};

/// In units of the last place of the true result. A wrong NaN, infinity or sign counts as an infinite error.
template <class T> double error_of(const Function& function, T x, T y, T got, weft::Math math = weft::Math::precise) {
  using Limits = std::numeric_limits<T>;
  Precise exact;
  function.exact(exact.get(), Precise(x).get(), Precise(y).get());
  const auto nearest = static_cast<T>(mpfr_get_d(exact.get(), MPFR_RNDN));
  if (math == weft::Math::fast && !(is_ordinary(x) && is_ordinary(y) && is_ordinary(nearest))) return 0;
  if (std::isnan(nearest) || std::isnan(got)) return std::isnan(nearest) == std::isnan(got) ? 0 : infinity;
  if (std::signbit(nearest) != std::signbit(got)) return infinity;
  if (function.bound == 0 || !mpfr_regular_p(exact.get()) || std::isinf(nearest)) return got == nearest ? 0 : infinity;
  const long last_place = std::max<long>(mpfr_get_exp(exact.get()), Limits::min_exponent) - Limits::digits;
  mpfr_sub_d(exact.get(), exact.get(), got, MPFR_RNDN);
  mpfr_mul_2si(exact.get(), exact.get(), -last_place, MPFR_RNDN);
  return std::fabs(mpfr_get_d(exact.get(), MPFR_RNDN));
}

struct Worst {
  double error = 0;
  double x = 0;
  double y = 0;
};

template <class T>
Worst worst_of(const Function& function, const Points<T>& points, const std::vector<T>& results,
               weft::Math math = weft::Math::precise) {
  Worst worst;
  for (std::size_t i = 0; i < results.size(); ++i)
    if (const double error = error_of(function, points.x[i], points.y[i], results[i], math); error > worst.error)
      worst = {error, points.x[i], points.y[i]};
  return worst;
}

} // namespace accuracy
