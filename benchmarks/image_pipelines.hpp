// The pipelines of images.hpp in weft, for images of any size.
#pragma once

#include "images.hpp"

#include <weft/weft.hpp>

#include <cstdint>

namespace bench::images {

inline auto blur(const weft::Tensor<std::uint16_t, 2>& image) {
  const weft::Index h = image.shape()[0], w = image.shape()[1];
  const auto across = [&](auto y, auto x) { return (image(y, x) + image(y, x + 1) + image(y, x + 2)) / 3; };
  const auto rows = weft::compute({h, w - 2}, across, "rows");
  const auto down = [&](auto y, auto x) { return (rows(y, x) + rows(y + 1, x) + rows(y + 2, x)) / 3; };
  return weft::compute({h - 2, w - 2}, down, "blurred");
}

inline auto gray_of(const weft::Tensor<float, 3>& image) {
  const auto brightness = [&](auto y, auto x) {
    return luminance[0] * image(0, y, x) + luminance[1] * image(1, y, x) + luminance[2] * image(2, y, x);
  };
  return weft::compute({image.shape()[1], image.shape()[2]}, brightness, "gray");
}

inline auto harris(const weft::Tensor<float, 3>& image) {
  using weft::compute, weft::Index;
  const Index h = image.shape()[1], w = image.shape()[2];
  const auto gray = gray_of(image);
  const auto row = [&](Index y, Index x) { return gray(y, x) + 2 * gray(y, x + 1) + gray(y, x + 2); };
  const auto column = [&](Index y, Index x) { return gray(y, x) + 2 * gray(y + 1, x) + gray(y + 2, x); };
  const auto dy =
      compute({h - 2, w - 2}, [&](auto y, auto x) { return (row(y + 2, x) - row(y, x)) * (1.f / 12); }, "dy");
  const auto dx =
      compute({h - 2, w - 2}, [&](auto y, auto x) { return (column(y, x + 2) - column(y, x)) * (1.f / 12); }, "dx");
  const auto summed_product = [&](const auto& a, const auto& b) {
    const auto product = compute(a.shape(), [&](auto y, auto x) { return a(y, x) * b(y, x); }, "product");
    const auto around = [&](auto y, auto x) {
      auto total = product(y, x);
      for (int tap = 1; tap < 9; ++tap) total += product(y + tap / 3, x + tap % 3);
      return total;
    };
    return compute({h - 4, w - 4}, around, "around");
  };
  const auto xx = summed_product(dx, dx), yy = summed_product(dy, dy), xy = summed_product(dx, dy);
  const auto response = [&](auto y, auto x) {
    const auto trace = xx(y, x) + yy(y, x);
    return xx(y, x) * yy(y, x) - xy(y, x) * xy(y, x) - Harris::sensitivity * trace * trace;
  };
  return compute(xx.shape(), response, "response");
}

inline auto unsharp(const weft::Tensor<float, 3>& image) {
  using weft::compute;
  const auto blurred_along = [](const auto& source, int down, int across, const char* name) {
    const auto edged = repeat_edge(source);
    const auto taps = [&](auto y, auto x) {
      auto total = Unsharp::weight(0) * source(y, x);
      for (int i = 1; i <= Unsharp::radius; ++i)
        total += Unsharp::weight(i) * (edged(y - i * down, x - i * across) + edged(y + i * down, x + i * across));
      return total;
    };
    return compute(source.shape(), taps, name);
  };
  const auto gray = gray_of(image);
  const auto blurred = blurred_along(blurred_along(gray, 1, 0, "columns"), 0, 1, "blurred");
  const auto ratio =
      compute(gray.shape(), [&](auto y, auto x) { return (2 * gray(y, x) - blurred(y, x)) / gray(y, x); }, "ratio");
  return compute(image.shape(), [&](auto c, auto y, auto x) { return ratio(y, x) * image(c, y, x); }, "sharp");
}

} // namespace bench::images
