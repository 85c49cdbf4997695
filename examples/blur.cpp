// A 3 x 3 box blur of an 8-bit image: two stages, a boundary condition, and a schedule that interleaves the stages.
#include <weft/weft.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <vector>

using namespace weft;
using u8 = std::uint8_t;
using u16 = std::uint16_t;

namespace {

Kernel<In<u8, 2>, Out<u8, 2>> build_blur() {
  Dim height{"height"}, width{"width"};
  auto image = placeholder<u8>({height, width}, "image");
  auto padded = repeat_edge(image);

  // There is no integer promotion: u8 + u8 is u8, and wraps. Widen before adding.
  auto wide = [&](auto y, auto x) { return cast<u16>(padded(y, x)); };
  auto across = [&](auto y, auto x) { return wide(y - 1, x - 1) + wide(y - 1, x) + wide(y - 1, x + 1); };
  auto rows = compute({height + 2, width}, across, "rows");
  auto down = [&](auto y, auto x) { return cast<u8>((rows(y, x) + rows(y + 1, x) + rows(y + 2, x)) / 9); };
  auto blurred = compute(image.shape(), down, "blurred");

  // Threads take strips of 32 rows. `rows` is stored for a strip but computed for each row of it, so each row of sums
  // is computed once and only the last three are kept.
  auto [y, x, yo, yi, xo, xi] = axes<"y", "x", "yo", "yi", "xo", "xi">();
  auto strips = schedule(blurred, y, x).split(y, yo, yi, 32).split(x, xo, xi, 16).parallel(yo).vectorize(xi);
  auto window = schedule(rows, y, x).split(x, xo, xi, 16).vectorize(xi).store_at(strips, yo).compute_at(strips, yi);
  return build(Cpu{}, args(image, blurred), strips, window);
}

constexpr int image_height = 75;
constexpr int image_width = 101;

std::size_t offset(int y, int x) {
  const int clamped = std::clamp(y, 0, image_height - 1) * image_width + std::clamp(x, 0, image_width - 1);
  return static_cast<std::size_t>(clamped);
}

int mean_around(const std::vector<u8>& image, int y, int x) {
  int total = 0;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx) total += image[offset(y + dy, x + dx)];
  return total / 9;
}

} // namespace

int main() {
  std::vector<u8> image(std::size_t{image_height} * image_width), blurred(image.size());
  for (std::size_t i = 0; i < image.size(); ++i) image[i] = static_cast<u8>(i * i % 251);

  auto blur = build_blur();
  blur(view(image.data(), {image_height, image_width}), view(blurred.data(), {image_height, image_width}));

  int wrong = 0;
  for (int y = 0; y < image_height; ++y)
    for (int x = 0; x < image_width; ++x) wrong += blurred[offset(y, x)] != mean_around(image, y, x);
  std::printf("%s\n%d of %zu pixels differ from a plain loop\n", blur.loops().c_str(), wrong, image.size());
  return wrong == 0 ? 0 : 1;
}
