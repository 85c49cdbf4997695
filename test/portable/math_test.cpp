// The math functions keep their bounds against MPFR on every target: 2 ULP on the CPU, and 4 on any other.
#include "math/edges.hpp"
#include "math/functions.hpp"
#include "support/target.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <string>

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

TEST_SUITE_BEGIN("portable");

TEST_CASE_TEMPLATE("heavy: math functions keep their bounds", T, float, double) {
  const bool flushes = flushes_subnormals<T>();
  const std::string name = target().name();
  for (Function function : functions) {
    if (name != "cpu") function.bound *= 2;
    if (function.name == std::string("sqrt") && (name == "vulkan" || name == "opencl")) function.bound = 4;
    const Points<T> points = points_for<T>(function, flushes);
    const Worst worst = worst_of(function, points, points.through(build_map(function.formula<T>(), 0, target())));
    INFO(std::string(function.name), " at ", worst.x, ", ", worst.y);
    CHECK(worst.error <= function.bound);
  }
}

TEST_CASE("heavy: approximations keep their bounds") {
  const bool flushes = flushes_subnormals<float>();
  for (const auto& [name, bound] : approximations) {
    const Function& function = function_named(name);
    const Points<float> points = points_for<float>(function, flushes);
    const Map<float> kernel = build_map(function.of_float, 0, target(), weft::Math::fast);
    const Worst worst = worst_of(function, points, points.through(kernel), weft::Math::fast);
    INFO(std::string(function.name), " at ", worst.x, ", ", worst.y);
    CHECK(worst.error <= bound);
  }
}

TEST_SUITE_END();

} // namespace
} // namespace accuracy
