// Estimates the density at each of n points in space, as the sum of a Gaussian around every point. The n x n terms are
// never stored, and there is no schedule: the same program runs on every device that is here.
#include <weft/weft.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

using namespace weft;

int main() {
  const Dim n{"n"};
  const auto points = placeholder<float>({n, 3}, "points");
  const auto width = param<float>("width");
  const auto density = compute(
      {n},
      [&](auto i) {
        const auto j = reduce_axis(n);
        Expr<float> squared_distance;
        for (int axis = 0; axis < 3; ++axis) {
          const auto gap = points(i, axis) - points(j, axis);
          squared_distance += gap * gap;
        }
        return sum(exp(squared_distance * (-0.5f / (width * width))), j);
      },
      "density");

  constexpr int count = 500;
  constexpr float sigma = 0.25f;
  Array<float, 2> cloud({count, 3});
  std::mt19937 random(1);
  std::generate_n(cloud.data(), cloud.size(), [&] { return std::normal_distribution<float>()(random); });

  std::vector<double> expected;
  for (int i = 0; i < count; ++i) {
    double total = 0;
    for (int j = 0; j < count; ++j) {
      const double gap = std::hypot(cloud(i, 0) - cloud(j, 0), cloud(i, 1) - cloud(j, 1), cloud(i, 2) - cloud(j, 2));
      total += std::exp(-0.5 * gap * gap / (sigma * sigma));
    }
    expected.push_back(total);
  }

  for (const Target& target : devices()) {
    std::vector<float> result(count);
    build(target, args(points, width, density))(cloud, sigma, result);

    double worst = 0;
    for (std::size_t i = 0; i < result.size(); ++i) {
      const double error = std::abs(result[i] / expected[i] - 1);
      if (!(error <= worst)) worst = error;
    }
    std::printf("%s: the density at the first point is %.4f; the worst relative error is %.1e\n", target.name().c_str(),
                result[0], worst);
    if (!(worst < 1e-5)) return 1;
  }
  return 0;
}
