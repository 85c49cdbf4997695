// Three pipelines from Halide's own applications: their data, and plain loops that check a result.
#pragma once

#include "workloads.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

namespace bench::images {

inline constexpr int width = 1536, height = 2560, channels = 3;

/// Rows to check: those near both edges, and others that fall on all parts of a strip.
inline bool is_checked(int y) { return y < 8 || y >= height - 16 || y % 37 == 0; }

/// The mean of three along each row and then along each column.
struct Blur {
  static constexpr int margin = 2;
  Buffer<std::uint16_t> image = small_integers<std::uint16_t>(area(height, width), 0, 4096, 11);
  Buffer<std::uint16_t> result = Buffer<std::uint16_t>(area(height - margin, width - margin), 0xffff);

  void check() const {
    const auto across = [&](int y, int x) {
      const std::uint16_t* first = image.data() + area(y, width) + x;
      return (first[0] + first[1] + first[2]) / 3;
    };
    const std::uint16_t* pixel = result.data();
    int wrong = 0;
    for (int y = 0; y < height - margin; ++y)
      for (int x = 0; x < width - margin; ++x)
        wrong += *pixel++ != (across(y, x) + across(y + 1, x) + across(y + 2, x)) / 3;
    require(wrong == 0, "the blur is wrong");
  }
};

inline constexpr std::array<float, channels> luminance{0.299f, 0.587f, 0.114f};

/// One plane for each channel, with values in [1, 256].
struct Photograph {
  Buffer<float> image = small_integers<float>(area(channels * height, width), 1, 256, 12);

  double at(int channel, int y, int x) const { return image[area(channel * height + y, width) + area(x, 1)]; }

  double gray(int y, int x) const {
    y = std::clamp(y, 0, height - 1);
    x = std::clamp(x, 0, width - 1);
    return luminance[0] * at(0, y, x) + luminance[1] * at(1, y, x) + luminance[2] * at(2, y, x);
  }
};

/// The response of Harris's corner detector: Sobel's gradients, and their products summed over 3 by 3 pixels.
struct Harris : Photograph {
  static constexpr int margin = 4;
  static constexpr float sensitivity = 0.04f;
  Buffer<float> result = not_numbers(area(height - margin, width - margin));

  bool is_right(int top, int left) const {
    double xx = 0, yy = 0, xy = 0;
    for (int y = top; y < top + 3; ++y) {
      for (int x = left; x < left + 3; ++x) {
        const auto row = [&](int i) { return gray(i, x) + 2 * gray(i, x + 1) + gray(i, x + 2); };
        const auto column = [&](int j) { return gray(y, j) + 2 * gray(y + 1, j) + gray(y + 2, j); };
        const double dy = (row(y + 2) - row(y)) / 12, dx = (column(x + 2) - column(x)) / 12;
        xx += dx * dx;
        yy += dy * dy;
        xy += dx * dy;
      }
    }
    const double square = (xx + yy) * (xx + yy), expected = xx * yy - xy * xy - sensitivity * square;
    return std::abs(result[area(top, width - margin) + area(left, 1)] - expected) <= 1e-4 * square;
  }

  void check() const {
    for (int y = 0; y < height - margin; ++y)
      for (int x = 0; x < width - margin && is_checked(y); ++x)
        if (!is_right(y, x)) require(false, "the corners are wrong");
  }
};

/// Scales each pixel by how much its brightness exceeds that of a Gaussian blur. The edges repeat.
struct Unsharp : Photograph {
  static constexpr int radius = 3;
  Buffer<float> result = not_numbers(image.size());

  static float weight(int distance) {
    constexpr double sigma = 1.5;
    return static_cast<float>(std::exp(-distance * distance / (2 * sigma * sigma)) /
                              (std::sqrt(2 * std::numbers::pi) * sigma));
  }

  void check() const {
    std::array<double, radius + 1> weights{};
    for (int distance = 0; double& own : weights) own = weight(distance++);
    const auto tap = [&](int offset) { return weights[area(std::abs(offset), 1)]; };
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width && is_checked(y); ++x) {
        double blurred = 0;
        for (int i = -radius; i <= radius; ++i)
          for (int j = -radius; j <= radius; ++j) blurred += tap(i) * tap(j) * gray(y + i, x + j);
        const double ratio = 2 - blurred / gray(y, x), tolerance = 1e-5 * (2 + blurred / gray(y, x));
        for (int c = 0; c < channels; ++c)
          if (!(std::abs(result[area(c * height + y, width) + area(x, 1)] / at(c, y, x) - ratio) <= tolerance))
            require(false, "the unsharp mask is wrong");
      }
    }
  }
};

} // namespace bench::images
