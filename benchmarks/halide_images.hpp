// The pipelines of images.hpp in Halide, with schedules that follow those of Halide's applications.
#pragma once

#include "images.hpp"

#include <Halide.h>

#include <vector>

namespace bench::images {

/// Parallel strips, in which each stored stage slides down row by row.
struct Strips {
  int rows;
  /// Of a strip, or 0 for the whole width.
  int columns;
  /// In each iteration of an innermost loop.
  int vectors;
  /// Each pipeline has a second way to place its stages.
  bool is_other_way;
};

struct HalidePipelines {
  using Func = Halide::Func;
  using Expr = Halide::Expr;

  Strips strips;
  int lanes = strips.vectors * Halide::get_host_target().natural_vector_size<float>();
  Halide::Var x{"x"}, y{"y"}, c{"c"}, xo{"xo"}, yo{"yo"}, strip{"strip"};

  void slide(Func output, const std::vector<Func>& stored, int vector) const {
    output.split(y, yo, y, strips.rows);
    if (output.dimensions() == 3) output.reorder(x, c, y, yo);
    if (strips.columns == 0) output.rename(yo, strip);
    else if (output.dimensions() == 3)
      output.split(x, xo, x, strips.columns).reorder(x, c, y, xo, yo).fuse(xo, yo, strip);
    else output.split(x, xo, x, strips.columns).reorder(x, y, xo, yo).fuse(xo, yo, strip);
    output.parallel(strip).vectorize(x, vector);
    for (Func stage : stored) stage.store_at(output, strip).compute_at(output, y).vectorize(x, vector);
  }

  /// The other way computes the rows afresh for each vector of the result, as Halide's application does.
  Func blur(const Halide::ImageParam& image) const {
    Func rows, blurred;
    rows(x, y) = (image(x, y) + image(x + 1, y) + image(x + 2, y)) / 3;
    blurred(x, y) = (rows(x, y) + rows(x, y + 1) + rows(x, y + 2)) / 3;
    slide(blurred, {rows}, 2 * lanes);
    if (strips.is_other_way) rows.compute_at(blurred, x);
    return blurred;
  }

  Expr gray_of(const Func& image) const {
    return luminance[0] * image(x, y, 0) + luminance[1] * image(x, y, 1) + luminance[2] * image(x, y, 2);
  }

  /// The other way computes both gradients in one loop, as Halide's application does.
  Func harris(const Halide::ImageParam& image) const {
    Func gray, dx, dy, xx, yy, xy, response;
    gray(x, y) = gray_of(image);
    const auto row = [&](const Expr& i) { return gray(x, i) + 2 * gray(x + 1, i) + gray(x + 2, i); };
    const auto column = [&](const Expr& j) { return gray(j, y) + 2 * gray(j, y + 1) + gray(j, y + 2); };
    dy(x, y) = (row(y + 2) - row(y)) * (1.f / 12);
    dx(x, y) = (column(x + 2) - column(x)) * (1.f / 12);
    xx(x, y) = dx(x, y) * dx(x, y);
    yy(x, y) = dy(x, y) * dy(x, y);
    xy(x, y) = dx(x, y) * dy(x, y);
    const auto around = [&](const Func& f) {
      Expr total = f(x, y);
      for (int tap = 1; tap < 9; ++tap) total += f(x + tap % 3, y + tap / 3);
      return total;
    };
    const Expr a = around(xx), b = around(yy), m = around(xy);
    response(x, y) = a * b - m * m - Harris::sensitivity * (a + b) * (a + b);
    slide(response, {gray, dx, dy}, lanes);
    if (strips.is_other_way) dx.compute_with(dy, x);
    return response;
  }

  /// The other way inlines the ratio, and writes all three channels of a vector together.
  Func unsharp(const Halide::ImageParam& image) const {
    Func gray, columns, blurred, ratio, sharp;
    gray(x, y) = gray_of(Halide::BoundaryConditions::repeat_edge(image));
    Expr down = Unsharp::weight(0) * gray(x, y);
    for (int i = 1; i <= Unsharp::radius; ++i) down += Unsharp::weight(i) * (gray(x, y - i) + gray(x, y + i));
    columns(x, y) = down;
    Expr across = Unsharp::weight(0) * columns(x, y);
    for (int i = 1; i <= Unsharp::radius; ++i) across += Unsharp::weight(i) * (columns(x - i, y) + columns(x + i, y));
    blurred(x, y) = across;
    ratio(x, y) = (2 * gray(x, y) - blurred(x, y)) / gray(x, y);
    sharp(x, y, c) = ratio(x, y) * image(x, y, c);
    slide(sharp, strips.is_other_way ? std::vector{gray, columns} : std::vector{gray, columns, ratio}, lanes);
    if (strips.is_other_way) sharp.bound(c, 0, channels).reorder(c, x).unroll(c);
    return sharp;
  }
};

} // namespace bench::images
