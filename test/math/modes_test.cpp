// What each of the three math modes allows, and what it does not.
#include "math/edges.hpp"
#include "math/functions.hpp"
#include "support/workbench.hpp"

#include <string>

namespace accuracy {
namespace {

using namespace weft;
using Operand = const Expr<float>&;

std::vector<float> under(Math math, Formula<float> formula, const Points<float>& points, int lanes = 8) {
  return points.through(build_map(formula, lanes, Cpu{.threads = 1}, math));
}

TEST_CASE("modes: only strict never contracts") {
  const Formula<float> formula = [](Operand x, Operand y) { return x * x - y; };
  const Points<float> points{{1 + 0x1p-13F}, {1 + 0x1p-12F}};
  const bool can_fuse = build_map(function_named("exp").of_float, 1).source().find("llvm.fma") != std::string::npos;
  for (const int lanes : {1, 8}) {
    CHECK(under(Math::strict, formula, points, lanes)[0] == 0);
    CHECK(under(Math::precise, formula, points, lanes)[0] == (can_fuse ? 0x1p-26F : 0));
    CHECK(under(Math::fast, formula, points, lanes)[0] == (can_fuse ? 0x1p-26F : 0));
  }
}

TEST_CASE("modes: only fast approximates, within its bounds, and only float") {
  for (const Approximation& approximation : approximations) {
    const Function& function = function_named(approximation.name);
    Points<float> points = edges<float>(function.arity);
    add_samples(points, function, 200, 6);
    const std::vector<float> results = under(Math::fast, function.of_float, points);
    const Worst worst = worst_of(function, points, results, Math::fast);
    INFO(std::string(function.name), " at ", worst.x, ", ", worst.y);
    CHECK(worst.error <= approximation.bound);
    CHECK(worst.error > function.bound);
    CHECK(same(results, under(Math::fast, function.of_float, points, 1)));
  }
  const Function& exp = function_named("exp");
  const Points<float> floats = edges<float>(1);
  CHECK(same(under(Math::strict, exp.of_float, floats), under(Math::precise, exp.of_float, floats)));
  const Points<double> doubles = edges<double>(1);
  CHECK(worst_of(exp, doubles, doubles.through(build_map(exp.of_double, 4, Cpu{}, Math::fast))).error <= exp.bound);
}

TEST_CASE("modes: approximations keep the landmarks, and saturate") {
  const auto fast = [](const char* name, const std::vector<float>& x, std::vector<float> y = {}) {
    y.resize(x.size());
    return under(Math::fast, function_named(name).of_float, {x, y});
  };
  using Floats = std::vector<float>;
  CHECK(fast("exp", {0, -200, -1e30F, -test::infinity, 200}) == Floats{1, 0, 0, 0, test::infinity});
  CHECK(fast("exp2", {10, -3}) == Floats{1024, 0.125F});
  CHECK(fast("log2", {1, 1024}) == Floats{0, 10});
  CHECK(fast("tanh", {0, 50, -1e30F}) == Floats{0, 1, -1});
  CHECK(fast("erf", {0, 5, -1e30F}) == Floats{0, 1, -1});
  CHECK(fast("sigmoid", {0, 89, -1000}) == Floats{0.5F, 1, 0});
  CHECK(fast("pow", {-2, -2, 0, 0}, {3, -1, 0, 0.5F}) == Floats{-8, -0.5F, 1, 0});
}

TEST_CASE("modes: only fast spares min and max the test for NaN") {
  const Formula<float> formula = [](Operand x, Operand y) { return 10 * min(x, y) + fmax(x, y); };
  const auto minds_nan = [&](Math math) {
    const std::string source = build_map(formula, 8, Cpu{}, math).source();
    return source.find("fcmp uno") != std::string::npos || source.find("llvm.minimum") != std::string::npos;
  };
  CHECK(minds_nan(Math::precise));
  CHECK(!minds_nan(Math::fast));
  CHECK(under(Math::fast, formula, {{1, 4}, {2, 3}}) == std::vector<float>{12, 34});
}

} // namespace
} // namespace accuracy
