// The automatic schedule of groups, reductions and rearrangements: its results on awkward shapes, and its memory.
#include "support/loops.hpp"
#include "weft/ir/evaluate.hpp"
#include "weft/weft.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace weft::test {
namespace {

using Shapes = std::vector<std::array<std::int64_t, 2>>;
using Image = Tensor<int, 2>;

std::vector<int> noise(std::int64_t count) {
  std::vector<int> values(static_cast<std::size_t>(count));
  for (unsigned state = 1; int& value : values)
    value = static_cast<int>((state = state * 1664525U + 1013904223U) >> 24);
  return values;
}

struct Plane {
  Dim h{"h"}, w{"w"};
  Input<int, 2> in = placeholder<int>({h, w}, "in");
  ReduceAxis row = reduce_axis(h), column = reduce_axis(w);

  /// Holds the automatic schedule to the evaluator, with and without gaps between the input's rows. Returns its loops.
  template <class T, std::size_t Rank>
  std::string check(const Tensor<T, Rank>& out, const Shapes& shapes, int threads = 2) {
    const auto kernel = build(Cpu{.threads = threads}, args(in, out));
    for (const auto& [height, width] : shapes) {
      const std::vector<int> dense = noise(height * width);
      detail::Evaluator evaluator;
      evaluator.bind(detail::value_of(h), detail::to_bits(height));
      evaluator.bind(detail::value_of(w), detail::to_bits(width));
      evaluator.bind(detail::handle_of(in).stage, detail::Evaluator::Tuple(dense.begin(), dense.end()));
      const detail::Ref<detail::Stage>& stage = detail::handle_of(out).stage;
      const auto expected = evaluator.elements(stage, detail::handle_of(out).slot);
      std::array<std::int64_t, Rank> extents{};
      std::copy_n(evaluator.shape_of(*stage).begin(), Rank, extents.begin());
      for (const std::int64_t stride : {width, width + 3}) {
        INFO(height, " by ", width, ", stride ", stride);
        std::vector<int> padded(static_cast<std::size_t>(height * stride), -1);
        for (std::int64_t y = 0; y < height; ++y)
          std::copy_n(dense.begin() + y * width, width, padded.begin() + y * stride);
        Array<T, Rank> result(extents);
        kernel(view(padded.data(), {height, width}, {stride, std::int64_t{1}}), result);
        const auto is_same = [](T actual, detail::Bits bits) { return detail::to_bits(actual) == bits; };
        CHECK(std::equal(result.begin(), result.end(), expected.begin(), expected.end(), is_same));
      }
    }
    return kernel.loops();
  }

  Image smoothed(const Image& image, const std::string& name) const {
    const auto edged = repeat_edge(image);
    const auto cross = [&](Index y, Index x) {
      return (edged(y - 1, x) + edged(y + 1, x) + edged(y, x - 1) + edged(y, x + 1) + 3 * image(y, x)) / 7;
    };
    return compute(image.shape(), cross, name);
  }
};

TEST_CASE_FIXTURE(Plane, "stencils slide down strips, in rings of a few rows") {
  const std::string loops =
      check(smoothed(smoothed(smoothed(in, "once"), "twice"), "thrice"), {{0, 5}, {1, 1}, {2, 37}, {67, 3}, {131, 18}});
  CHECK(occurrences(loops, "launch") == 1);
  CHECK(occurrences(loops, "allocate") == 2);
  CHECK(occurrences(loops, "allocate once: ((w + 31) >> 5) * 1024 + 512 bytes") == 1);
  CHECK(occurrences(loops, "allocate twice: ((w + 31) >> 5) * 512 + 256 bytes") == 1);
}

TEST_CASE_FIXTURE(Plane, "the code for a chain of stencils grows in step with it") {
  const auto size_of_chain = [&](int stages) {
    Image image = in;
    for (int i = 0; i < stages; ++i) image = smoothed(image, "step");
    return check(image, {{9, 7}}, 1).size();
  };
  CHECK(size_of_chain(10) < size_of_chain(5) * 9 / 4);
}

TEST_CASE_FIXTURE(Plane, "what is reduced and then broadcast is computed row by row") {
  const Image less = compute(
      {h, w}, [&](Index y, Index x) { return 1000 / (in(y, x) - reduce_min(in(y, column), column) + 1); }, "less");
  const Image share =
      compute({h, w}, [&](Index y, Index x) { return less(y, x) * 5000 / sum(less(y, column), column); });
  const std::string loops = check(share, {{0, 3}, {3, 0}, {1, 1}, {5, 33}, {2, 150}});
  CHECK(occurrences(loops, "launch") == 1);
  CHECK(occurrences(loops, "allocate less: w * 4 bytes") == 1);
}

TEST_CASE_FIXTURE(Plane, "columns are reduced a few rows at a time") {
  const Shapes shapes{{0, 3}, {1, 1}, {3, 31}, {9, 70}, {5, 531}};
  check(compute({w}, [&](Index x) { return sum(in(row, x), row); }), shapes);
  check(compute({h, w}, [&](Index y, Index x) { return in(y, x) - reduce_max(in(row, x), row); }), shapes);
}

TEST_CASE_FIXTURE(Plane, "rearrangements use dense vectors") {
  const Shapes shapes{{0, 3}, {1, 1}, {3, 16}, {17, 35}, {41, 9}};
  CHECK(occurrences(check(compute({w, h}, [&](Index x, Index y) { return in(y, x); }), shapes), "let row") >= 8);
  const auto flat = compute({h * w}, [&](Index i) { return in(i / w, i % w); });
  CHECK(occurrences(check(flat, shapes, 1), "in.stride0 == w") > 0);
  for (const int factor : {2, 3}) {
    const Image larger = compute({h * 2, w * factor}, [&](Index y, Index x) { return in(y / 2, x / factor); });
    CHECK(occurrences(check(larger, shapes), "shuffle") > 0);
  }
}

TEST_CASE_FIXTURE(Plane, "pooling and the channels of pixels are unrolled around the vectors") {
  const Shapes shapes{{1, 1}, {2, 7}, {9, 75}};
  const auto dy = reduce_axis(-1, 2), dx = reduce_axis(-1, 2);
  const auto padded = constant_exterior(in, -1);
  const auto pool = [&](Index y, Index x) { return reduce_max(padded(2 * y + dy, 2 * x + dx), dy, dx); };
  CHECK(occurrences(check(compute({(h + 1) / 2, (w + 1) / 2}, pool), shapes), "shuffle") > 0);
  const auto colored = compute({h, w, 3}, [&](Index y, Index x, Index c) { return in(y, x) + cast<int>(c); });
  CHECK(occurrences(check(colored, shapes), "shuffle") > 0);
  const auto pixels = compute({h, w / 3, 3}, [&](Index y, Index x, Index c) { return in(y, 3 * x + c) + 1; });
  const std::string merged = check(pixels, shapes);
  CHECK(occurrences(merged, "= in[ramp<12>") + occurrences(merged, "= in[ramp<24>") +
            occurrences(merged, "= in[ramp<48>") >
        0);
}

TEST_CASE_FIXTURE(Plane, "a long reduction is split in parts") {
  const Shapes shapes{{0, 0}, {1, 1}, {3, 100}, {37, 41}};
  CHECK(occurrences(check(compute({}, [&] { return sum(in(row, column), row, column); }), shapes), "launch") == 1);
  check(compute({h}, [&](Index y) { return argmax(in(y, column), column); }), shapes);
}

TEST_CASE("an argmin in parts finds the first least element, or the first NaN") {
  constexpr float infinity = std::numeric_limits<float>::infinity(), nan = std::numeric_limits<float>::quiet_NaN();
  const auto a = placeholder<float>({Dim{"n"}}, "A");
  const auto k = reduce_axis(a.shape()[0]);
  const auto kernel = build(Cpu{.threads = 2}, args(a, compute({}, [&] { return argmin(a[k], k); })));
  const auto least_of = [&](const std::vector<float>& values) {
    std::vector<std::int64_t> position(1);
    kernel(values, position);
    return position[0];
  };
  CHECK(least_of({}) == -1);
  for (const std::size_t size : {1U, 7U, 129U, 1000U, 300'007U}) {
    std::vector<float> values(size, infinity);
    CHECK(least_of(values) == 0);
    for (const float special : {1.f, nan}) {
      for (std::size_t first = size; first-- > 0; first -= first / 3) {
        values[first] = special;
        CHECK(least_of(values) == first);
      }
    }
  }
}

TEST_CASE("a short row of a known size has a steady state too") {
  const auto a = placeholder<float>({100, 60}, "A");
  const auto edged = repeat_edge(a);
  const auto b = compute(a.shape(), [&](Index y, Index x) { return edged(y, x - 1) + edged(y, x + 1); }, "B");
  const std::string loops = build(Cpu{}, args(a, b)).loops();
  CHECK(occurrences(loops, "for B.i1o in [1, ") == 1);
}

TEST_CASE("small work of a known size has no threads") {
  const auto a = placeholder<float>({16, 64}, "A");
  const auto k = reduce_axis(64);
  const auto centered = compute(a.shape(), [&](Index y, Index x) { return a(y, x) - sum(a(y, k), k); });
  CHECK(occurrences(build(Cpu{}, args(a, centered)).loops(), "launch") == 0);
}

} // namespace
} // namespace weft::test
