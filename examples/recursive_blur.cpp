// Blurs an image with a recursive filter, whose cost does not grow with its radius: each pixel moves part of the way
// from the pixel before it. One pass in each of the four directions makes that symmetric.
#include <weft/weft.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>

using namespace weft;

namespace {

Tensor<float, 2> smooth(const Tensor<float, 2>& image, const Expr<float>& weight, Along along) {
  // A line starts from its own first pixel, so the edges do not darken.
  return scan(
      image.shape(), image, [&](auto before, auto y, auto x) { return before + weight * (image(y, x) - before); },
      along);
}

/// The same in plain C++, in place.
void smooth(float* line, std::int64_t length, std::int64_t stride, float weight) {
  for (std::int64_t i = 1; i < length; ++i)
    line[i * stride] = std::lerp(line[(i - 1) * stride], line[i * stride], weight);
  for (std::int64_t i = length - 1; i > 0; --i)
    line[(i - 1) * stride] = std::lerp(line[i * stride], line[(i - 1) * stride], weight);
}

} // namespace

int main() {
  const auto image = placeholder<float>({Dim("height"), Dim("width")}, "image");
  const auto weight = param<float>("weight");
  Tensor<float, 2> blurred = image;
  for (const int axis : {0, 1})
    for (const bool backward : {false, true}) blurred = smooth(blurred, weight, {axis, backward});
  const auto blur = build(Cpu{}, args(image, weight, blurred));

  constexpr int height = 300, width = 451;
  Array<float, 2> checkers({height, width}), result({height, width});
  for (int y = 0; y < height; ++y)
    for (int x = 0; x < width; ++x) checkers(y, x) = static_cast<float>((y / 20 + x / 20) % 2);
  blur(checkers, 0.1f, result);

  for (int x = 0; x < width; ++x) smooth(&checkers(0, x), height, width, 0.1f);
  for (int y = 0; y < height; ++y) smooth(&checkers(y, 0), width, 1, 0.1f);
  const auto is_close = [](float a, float b) { return std::abs(a - b) < 1e-5f; };
  std::printf("the centre of a white square fell from 1 to %.3f\n", result(150, 210));
  return std::equal(result.begin(), result.end(), checkers.begin(), is_close) ? 0 : 1;
}
