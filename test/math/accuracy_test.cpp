// The math functions keep their bounds against MPFR, and give the same bits at every vector width.
#include "math/edges.hpp"
#include "math/functions.hpp"

#include <doctest/doctest.h>

#include <string>

namespace accuracy {
namespace {

using weft::Expr;

TEST_CASE_TEMPLATE("math functions keep their bounds at edges and on samples", T, float, double) {
  for (const Function& function : functions) {
    Points<T> points = edges<T>(function.arity);
    add_samples(points, function, 200, 1);
    const std::vector<T> results = points.through(build_map(function.formula<T>(), 8));
    const Worst worst = worst_of(function, points, results);
    INFO(std::string(function.name), " at ", worst.x, ", ", worst.y);
    CHECK(worst.error <= function.bound);
    CHECK(same(results, points.through(build_map(function.formula<T>(), 1))));
  }
}

TEST_CASE_TEMPLATE("slow paths give the same bits at any width", T, float, double) {
  for (const char* name : {"sin", "fmod"}) {
    const Function& function = function_named(name);
    Points<T> points = edges<T>(1);
    add_samples(points, function, 50, 2);
    const std::vector<T> scalar = points.through(build_map(function.formula<T>(), 1));
    for (const int lanes : {0, 3, 16}) CHECK(same(scalar, points.through(build_map(function.formula<T>(), lanes))));
  }
}

TEST_CASE("slow paths are behind a branch, and % needs no library call") {
  for (const Formula<float> formula :
       {function_named("sin").of_float, +[](const Expr<float>& x, const Expr<float>& y) { return x % y; }}) {
    const std::string source = build_map(formula, 8).source();
    CHECK(source.find("branch_weights") != std::string::npos);
    CHECK(source.find("frem") == std::string::npos);
  }
}

TEST_CASE("ties, remainders, negative bases and large operands give the familiar answers") {
  struct Case {
    const char* name;
    Points<float> points;
    std::vector<float> wanted;
  };
  const Points<float> ties{{0.5F, 1.5F, 2.5F, -2.5F, 0.49999997F, 8388609}, std::vector<float>(6)};
  const Case cases[] = {
      {"nearbyint", ties, {0, 2, 2, -2, 0, 8388609}},
      {"round", ties, {1, 2, 3, -3, 0, 8388609}},
      {"fmod", {{-5, 5}, {3, -3}}, {-2, 2}},
      {"pow", {{-2, -2, 0, -4, 3, 10}, {3, -1, 0, 0.5F, 2, 5}}, {-8, -0.5F, 1, std::nanf(""), 9, 100000}},
      {"tanh", {{50, -50, 1e-8F}, {0, 0, 0}}, {1, -1, 1e-8F}},
      {"sigmoid", {{89, -80, -1000}, {0, 0, 0}}, {1, 1.8048513e-35F, 0}},
      {"log10", {{10, 1000, 1e10F}, {0, 0, 0}}, {1, 3, 10}},
      {"cbrt", {{27, -8}, {0, 0}}, {3, -2}},
  };
  for (const Case& next : cases)
    for (const int lanes : {1, 8}) {
      INFO(std::string(next.name), " with ", lanes, " lanes");
      CHECK(same(next.wanted, next.points.through(build_map(function_named(next.name).of_float, lanes))));
    }
}

} // namespace
} // namespace accuracy
