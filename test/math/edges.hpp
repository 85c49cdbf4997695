// The operands at which math functions change their method, overflow, or have a value that C prescribes.
#pragma once

#include "math/functions.hpp"

#include <cmath>
#include <limits>
#include <vector>

namespace accuracy {

/// Each of `magnitudes` with both signs.
inline std::vector<double> with_signs(std::vector<double> magnitudes) {
  for (std::size_t i = magnitudes.size(); i-- > 0;) magnitudes.push_back(-magnitudes[i]);
  return magnitudes;
}

template <class T> std::vector<double> special_values() {
  using Limits = std::numeric_limits<T>;
  const double whole = 1 / Limits::epsilon();
  return with_signs({0,
                     Limits::denorm_min(),
                     3 * Limits::denorm_min(),
                     Limits::min(),
                     1e-20,
                     0.5,
                     1 - Limits::epsilon() / 2,
                     1,
                     1 + Limits::epsilon(),
                     1.5,
                     2,
                     2.5,
                     3,
                     10,
                     whole - 0.5,
                     whole + 1,
                     2 * whole,
                     1e30,
                     Limits::max(),
                     infinity,
                     Limits::quiet_NaN()});
}

template <class T> std::vector<double> thresholds() {
  using Limits = std::numeric_limits<T>;
  std::vector<double> values{
      0x1p-27, 0x1p-12, 0.25,  std::log(2.0) / 2, std::sqrt(0.5), std::sqrt(2.0), 6, 9, 10.05, 20, 27.2, 40, 0x1p12,
      0x1p16,  0x1p27,  0x1p36};
  for (const double end : {double{Limits::max()}, double{Limits::min()}, double{Limits::denorm_min()}})
    values.insert(values.end(), {std::log(end), std::log(end) + std::log(2.0), std::log2(end), std::log10(end)});
  for (const double factor : {1.3, 1e2, 1.6e4, 1e7}) values.push_back(factor * Limits::min());
  for (int quadrants = 1; quadrants < 10; ++quadrants) values.push_back(quadrants * 0.7853981633974483);
  // The float and the double that are nearest to a multiple of pi/2.
  values.push_back(sizeof(T) == sizeof(float) ? std::ldexp(16367173.0, 72) : std::ldexp(6381956970095103.0, 797));
  return with_signs(values);
}

template <class T> Points<T> edges(int arity) {
  Points<T> points;
  for (const double x : special_values<T>())
    for (const double y : arity == 1 ? std::vector<double>{0} : special_values<T>()) points.add(x, y);
  points.add(17837.3 * std::numeric_limits<T>::min(), 4.7 * std::numeric_limits<T>::min());
  for (const std::vector<double>& values : {special_values<T>(), thresholds<T>()})
    for (const double x : values)
      for (const double toward : {-infinity, x, infinity})
        points.add(std::nextafter(static_cast<T>(x), static_cast<T>(toward)), 3);
  return points;
}

/// The points at which a device that flushes subnormals still keeps the bounds.
template <class T> Points<T> without_subnormals(const Points<T>& points, const Function& function) {
  const auto is_subnormal = [](T x) { return std::fpclassify(x) == FP_SUBNORMAL; };
  Points<T> kept;
  for (std::size_t i = 0; i < points.x.size(); ++i) {
    Precise exact;
    function.exact(exact.get(), Precise(points.x[i]).get(), Precise(points.y[i]).get());
    if (!is_subnormal(points.x[i]) && !is_subnormal(points.y[i]) &&
        !is_subnormal(static_cast<T>(mpfr_get_d(exact.get(), MPFR_RNDN))))
      kept.add(points.x[i], points.y[i]);
  }
  return kept;
}

template <class T> bool same(T a, T b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

template <class T> bool same(const std::vector<T>& a, const std::vector<T>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](T first, T second) { return same(first, second); });
}

} // namespace accuracy
