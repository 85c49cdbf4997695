// The math and integer functions on targets that lack rules, a fused multiply-add, or correctly rounded division.
#include "math/edges.hpp"
#include "math/functions.hpp"
#include "math/integers.hpp"
#include "math/lesser_cpu.hpp"

#include <doctest/doctest.h>

#include <array>
#include <string>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace accuracy {
namespace {

using weft::Expr;
using weft::detail::LesserCpu;
using enum LesserCpu::Lack;

template <class T> Points<T> points_for(const Function& function) {
  Points<T> points = edges<T>(function.arity);
  add_samples(points, function, 100, 5);
  return points;
}

TEST_CASE_TEMPLATE("portable expansions give the bits of the native rules", T, float, double) {
  for (const char* name : {"floor", "ceil", "trunc", "round", "rint", "abs", "fmod", "pow", "sin", "erf"}) {
    const Function& function = function_named(name);
    const Points<T> points = points_for<T>(function);
    INFO(std::string(name));
    CHECK(same(points.through(build_map(function.formula<T>(), 2, LesserCpu{rules})),
               points.through(build_map(function.formula<T>(), 2))));
  }
}

TEST_CASE_TEMPLATE("portable expansions of the integer intrinsics give their meanings", T, WEFT_INTEGER_TYPES) {
  weft::test::check_integer_intrinsics<T>(LesserCpu{rules}, {4});
}

TEST_CASE_TEMPLATE("math functions keep their bounds on lesser arithmetic", T, float, double) {
  for (const Function& function : functions) {
    const Points<T> points = points_for<T>(function);
    const auto check = [&](LesserCpu::Lack lack, double bound) {
      const Worst worst =
          worst_of(function, points, points.through(build_map(function.formula<T>(), 1, LesserCpu{lack})));
      INFO(std::string(function.name), " at ", worst.x, ", ", worst.y);
      CHECK(worst.error <= bound);
    };
    check(extensions, function.bound);
    if (function.name != std::string("sqrt")) check(rounding, 2 * function.bound);
  }
}

#ifdef __SSE__
TEST_CASE_TEMPLATE("where subnormals are flushed, math functions keep their bounds on normal numbers", T, float,
                   double) {
  constexpr unsigned flush_inputs_and_results = 0x8040;
  for (const Function& function : functions) {
    if (function.name == std::string("sqrt")) continue;
    const Points<T> points = without_subnormals(points_for<T>(function), function);
    const Map<T> kernel = build_map(function.formula<T>(), 1, LesserCpu{rounding});
    const unsigned control = _mm_getcsr();
    _mm_setcsr(control | flush_inputs_and_results);
    const std::vector<T> results = points.through(kernel);
    _mm_setcsr(control);
    const Worst worst = worst_of(function, points, results);
    INFO(std::string(function.name), " at ", worst.x, ", ", worst.y);
    CHECK(worst.error <= 2 * function.bound);
  }
}
#endif

TEST_CASE("approximations keep their bounds on lesser arithmetic") {
  for (const Approximation& approximation : approximations) {
    const Function& function = function_named(approximation.name);
    const Points<float> points = points_for<float>(function);
    const Map<float> kernel = build_map(function.of_float, 1, LesserCpu{rounding}, weft::Math::fast);
    const Worst worst = worst_of(function, points, points.through(kernel), weft::Math::fast);
    INFO(std::string(function.name), " at ", worst.x, ", ", worst.y);
    CHECK(worst.error <= approximation.bound);
  }
}

TEST_CASE_TEMPLATE("fma rounds once on a processor that has no instruction for it", T, float, double) {
  constexpr T epsilon = std::numeric_limits<T>::epsilon();
  Points<T> points = points_for<T>(function_named("fmod"));
  // These products are just short of half the last place of the addend, whose last bit is set.
  for (const T step : {epsilon, -epsilon}) points.add((1 + step) * epsilon / 2, 1 - step);
  std::vector<T> wanted;
  for (std::size_t i = 0; i < points.x.size(); ++i) wanted.push_back(std::fma(points.x[i], points.y[i], 1 + epsilon));
  const Formula<T> formula = [](const Expr<T>& x, const Expr<T>& y) { return fma(x, y, 1 + epsilon); };
  for (const int lanes : {1, 4}) CHECK(same(wanted, points.through(build_map(formula, lanes, LesserCpu{extensions}))));
}

template <class... Tags> auto operations_of(Tags...) { return std::array{weft::detail::operation_of<Tags>()...}; }

TEST_CASE("float functions need no 64-bit arithmetic and no memory") {
  using namespace weft;
  using namespace weft::detail;
  const Value x = variable("x", type_of<float>);
  const List<Rule> square_root{untyped_rule(Sqrt::name, x.type(), [](const Values& operands) { return operands[0]; })};
  for (const Ref<Operation>& operation :
       operations_of(op::exp, op::exp2, op::exp10, op::expm1, op::log, op::log2, op::log10, op::log1p, op::pow,
                     op::cbrt, op::hypot, op::sin, op::cos, op::tan, op::asin, op::acos, op::atan, op::atan2, op::sinh,
                     op::cosh, op::tanh, op::asinh, op::acosh, op::atanh, op::erf, op::erfc, op::sigmoid, op::rsqrt,
                     op::floor, op::ceil, op::trunc, op::round, op::nearbyint, op::rint, op::fmod, op::fmin, op::fmax,
                     op::abs, op::copysign, op::ldexp, op::nextafter, op::isnan, op::isinf, op::isfinite))
    for (const Arithmetic arithmetic : {Arithmetic{}, Arithmetic{.is_fast = true}}) {
      INFO(operation->name);
      int widest = 0;
      ValueMap<Value> done;
      walk(lower_intrinsics(call(operation, x.type(), {x, x}), square_root, "plain", done, arithmetic),
           [&](const Value& node) {
             widest = std::max<int>(widest, node.type().bits);
             return true;
           });
      CHECK(widest == 32);
    }
}

} // namespace
} // namespace accuracy
