// Histogram equalisation of a dull picture: a parallel histogram, its running sum, and a lookup for each pixel.
// It writes the picture, before and after, to the PGM file that its argument names, or to equalised.pgm.
#include <weft/weft.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <vector>

using namespace weft;
using u8 = std::uint8_t;
using Picture = std::vector<u8>;

namespace {

Kernel<In<u8, 2>, Out<u8, 2>> build_equalise() {
  const Dim height{"height"}, width{"width"};
  const auto image = placeholder<u8>({height, width}, "image");

  // Nothing uses the old counts, so each thread counts in a copy of its own.
  const auto count_pixels = [&](Builder& b, auto counts) {
    b.parallel_for(height, [&](auto y) { b.for_each(width, [&](auto x) { atomic_add(counts[image(y, x)], 1); }); });
  };
  const auto histogram = procedure<int>({256}, count_pixels, "histogram");
  const auto add_up = [](Builder& b, auto sums) { b.for_each(1, 256, [&](auto v) { sums[v] += sums[v - 1]; }); };
  const auto up_to = procedure(histogram, add_up, "up_to");

  // Each level becomes the share of the pixels that are no brighter.
  const auto share = [&](auto v) { return cast<u8>(cast<std::int64_t>(up_to[v]) * 255 / (height * width)); };
  const auto levels = compute({256}, share, "levels");
  const auto equalised = compute(image.shape(), [&](auto y, auto x) { return levels[image(y, x)]; }, "equalised");
  return build(Cpu{}, args(image, equalised));
}

constexpr int rows = 360, columns = 480;

/// Ranges of hills under a sun, in fog: all its levels lie between 105 and 145.
Picture foggy_hills() {
  Picture picture;
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x) {
      double level = std::hypot(x - 350, y - 70) < 30 ? 145 : 131 + y / 16.0;
      for (int range = 0; range < 4; ++range) {
        const double ridge =
            150 + 48 * range + 24 * std::sin(x / (47.0 + 9 * range) + 2 * range) + 6 * std::sin(x / 13.0 + range);
        if (y > ridge) level = 124 - 6 * range + std::min((y - ridge) / 12, 5.0);
      }
      picture.push_back(static_cast<u8>(level));
    }
  }
  return picture;
}

Picture equalised_plainly(Picture picture) {
  std::vector<std::size_t> up_to(256);
  for (const u8 level : picture) ++up_to[level];
  std::partial_sum(up_to.begin(), up_to.end(), up_to.begin());
  for (u8& level : picture) level = static_cast<u8>(up_to[level] * 255 / picture.size());
  return picture;
}

bool write_side_by_side(const char* path, const Picture& left, const Picture& right) {
  std::ofstream file(path, std::ios::binary);
  file << "P5\n" << 2 * columns << ' ' << rows << "\n255\n";
  for (std::size_t start = 0; start < left.size(); start += columns)
    for (const Picture* side : {&left, &right}) file.write(reinterpret_cast<const char*>(&(*side)[start]), columns);
  return static_cast<bool>(file.flush());
}

} // namespace

int main(int count, char** arguments) {
  const Picture before = foggy_hills();
  Picture after(before.size());
  build_equalise()(view(before.data(), {rows, columns}), view(after.data(), {rows, columns}));

  const char* const path = count > 1 ? arguments[1] : "equalised.pgm";
  const bool is_written = write_side_by_side(path, before, after);
  std::printf(is_written ? "Wrote %s.\n" : "Cannot write %s.\n", path);
  return is_written && after == equalised_plainly(before) ? 0 : 1;
}
