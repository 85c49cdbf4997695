// Data and small programs that the schedule tests share.
#pragma once

#include "support/target.hpp"
#include "weft/weft.hpp"

#include <cstddef>
#include <cstdint>
#include <doctest/doctest.h>
#include <source_location>
#include <string>
#include <vector>

namespace weft::test::schedules {

using Integers = std::vector<int>;

inline constexpr int untouched = -77'777;

inline Integers sentinels(int count) { return Integers(static_cast<std::size_t>(count), untouched); }

/// A row-major matrix of `element(y, x)`.
template <class T = int, class Element> std::vector<T> tabulate(int rows, int columns, Element element) {
  std::vector<T> result;
  for (int y = 0; y < rows; ++y)
    for (int x = 0; x < columns; ++x) result.push_back(static_cast<T>(element(y, x)));
  return result;
}

inline int pixel(int y, int x) { return (y * 37 + x * x * 11 + y * x) % 101 - 50; }

/// Two passes of three taps: `rows` is read by `blur` at three heights.
struct Blur {
  Dim height{"height"};
  Dim width{"width"};
  Input<int, 2> image = placeholder<int>({height + 2, width + 2}, "image");
  Tensor<int, 2> rows = compute(
      {height + 2, width}, [&](auto y, auto x) { return image(y, x) + 2 * image(y, x + 1) + image(y, x + 2); }, "rows");
  Tensor<int, 2> blur = compute(
      {height, width}, [&](auto y, auto x) { return rows(y, x) + 3 * rows(y + 1, x) + rows(y + 2, x); }, "blur");

  /// Checks the results at sizes that leave every kind of tail, and returns the loops as they were first laid out.
  std::string check(const Schedules& schedules, const Target& where = target(3)) const {
    const auto kernel = build(where, args(image, blur), schedules);
    const auto row = [](int y, int x) { return pixel(y, x) + 2 * pixel(y, x + 1) + pixel(y, x + 2); };
    for (const int h : {0, 1, 8, 13})
      for (const int w : {0, 1, 16, 37}) {
        CAPTURE(h);
        CAPTURE(w);
        const Integers in = tabulate(h + 2, w + 2, pixel);
        Integers out = sentinels(h * w);
        kernel(view(in.data(), {h + 2, w + 2}), view(out.data(), {h, w}));
        CHECK(out == tabulate(h, w, [&](int y, int x) { return row(y, x) + 3 * row(y + 1, x) + row(y + 2, x); }));
      }
    return kernel.loops();
  }
};

template <class T> struct Product {
  Dim m{"m"};
  Dim n{"n"};
  Dim depth{"depth"};
  Input<T, 2> A = placeholder<T>({m, depth}, "A");
  Input<T, 2> B = placeholder<T>({depth, n}, "B");
  Tensor<T, 2> C = compute(
      {m, n},
      [&](auto y, auto x) {
        const auto r = reduce_axis(depth);
        return sum(A(y, r) * B(r, x), r);
      },
      "C");

  /// The elements are small integers, so any order of summing them is exact.
  std::string check(const Schedules& schedules, const Target& where = target(2)) const {
    const auto kernel = build(where, args(A, B, C), schedules);
    const auto right = [](int y, int x) { return pixel(x + 3, y); };
    struct Sizes {
      int rows, columns, terms;
    };
    for (const Sizes size : {Sizes{12, 32, 16}, {13, 35, 19}, {1, 1, 1}, {2, 3, 0}, {0, 4, 5}}) {
      CAPTURE(size.rows);
      const auto a = tabulate<T>(size.rows, size.terms, pixel);
      const auto b = tabulate<T>(size.terms, size.columns, right);
      auto c = tabulate<T>(size.rows, size.columns, [](int, int) { return untouched; });
      kernel(view(a.data(), {size.rows, size.terms}), view(b.data(), {size.terms, size.columns}),
             view(c.data(), {size.rows, size.columns}));
      CHECK(c == tabulate<T>(size.rows, size.columns, [&](int y, int x) {
              int total = 0;
              for (int r = 0; r < size.terms; ++r) total += pixel(y, r) * right(r, x);
              return total;
            }));
    }
    return kernel.loops();
  }
};

inline bool mentions(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

/// Checks that `action`, written on the line of this call, throws an error that gives that line and has all `parts`.
template <class Action>
void check_error(const Action& action, const std::vector<std::string>& parts,
                 std::source_location where = std::source_location::current()) {
  std::string message = "nothing was thrown";
  try {
    static_cast<void>(action());
  } catch (const Error& error) {
    message = error.what();
  }
  INFO(message);
  CHECK(message.starts_with(detail::describe(where) + ": "));
  for (const std::string& part : parts) CHECK_MESSAGE(mentions(message, part), part);
}

} // namespace weft::test::schedules
