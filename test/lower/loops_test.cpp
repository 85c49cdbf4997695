// What the passes do for speed, read from the printed loops. The differential test covers what they compute.
#include "support/loops.hpp"
#include "weft/weft.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

namespace weft::test {
namespace {

struct Rows {
  Dim n{"n"};
  Input<float, 1> a = placeholder<float>({n}, "A");
  Cpu serial{.threads = 1};

  /// The loops of a kernel of one stage, in vectors of 8.
  template <class Lambda>
  std::string vectorized(const Index& extent, Lambda element, const Options& options = {}) const {
    const auto b = compute({extent}, element, "B");
    const auto [i, io, ii] = axes<"i", "io", "ii">();
    return build(serial, args(a, b), schedule(b, i).split(i, io, ii, 8).vectorize(ii), options).loops();
  }
};

TEST_CASE_FIXTURE(Rows, "the loops can be printed after any pass") {
  std::vector<std::string> passes;
  std::string placed;
  const auto note = [&](std::string_view pass, const std::string& loops) {
    passes.emplace_back(pass);
    if (pass == "plan_storage") placed = loops;
  };
  vectorized(n, [&](auto i) { return a[i] + 1; }, {.after_pass = note});
  CHECK(passes.front() == "place_stages");
  CHECK(passes.back() == "outline_parallel");
  CHECK(placed == "function kernel(A: f32[], B: f32[]):\n"
                  "  for B.io in [0, floordiv(n + 7, 8)):\n"
                  "    vectorized B.ii in [0, min(n - B.io * 8, 8)):\n"
                  "      B[B.io * 8 + B.ii] = A[B.io * 8 + B.ii] + 1.0f\n");
}

TEST_CASE_FIXTURE(Rows, "the first vector loop has no guard and no check") {
  const std::string loops = vectorized(n, [&](auto i) { return a[i] + 1; });
  CHECK(occurrences(loops, "check") == 0);
  const std::string store = line_with(loops, " B[");
  CHECK(occurrences(store, "broadcast<8>(1.0f)") == 1);
  CHECK(occurrences(store, " if ") == 0);
}

TEST_CASE_FIXTURE(Rows, "a light loop prefetches each argument once, unless it is short or streams it") {
  const std::string loops = vectorized(n - 1, [&](auto i) { return a[i] + a[i + 1]; });
  CHECK(occurrences(loops, "prefetch(&A[B.io * 8 + 256])") == 2); // in the streaming form and the ordinary one
  CHECK(occurrences(loops, "prefetch(&B[B.io * 8 + 256])") == 1);
  CHECK(occurrences(vectorized(64, [&](auto i) { return a[i] + 1; }), "prefetch") == 0);
}

TEST_CASE_FIXTURE(Rows, "a long vector whose length is no power of two is cut into whole registers") {
  const auto b = compute({n}, [&](auto i) { return a[i] + 1; }, "B");
  const auto [i, io, ii] = axes<"i", "io", "ii">();
  const auto kernel = build(serial, args(a, b), schedule(b, i).split(i, io, ii, 48).vectorize(ii));
  CHECK(occurrences(kernel.loops(), "ramp<48>") == 0);
  CHECK(occurrences(kernel.loops(), "ramp<") > 0);
  std::vector<float> result(101);
  kernel(std::vector<float>(101, 2.f), result);
  CHECK(result == std::vector<float>(101, 3.f));
}

TEST_CASE_FIXTURE(Rows, "reversed and strided reads are dense loads and shuffles") {
  CHECK(occurrences(vectorized(n, [&](auto i) { return a[n - 1 - i]; }), "shuffle<7, 6, 5, 4, 3, 2, 1, 0>(A[") > 0);
  CHECK(occurrences(vectorized(n / 2, [&](auto i) { return a[2 * i]; }), "shuffle<0, 2, 4, 6, 9, 11, 13, 15>(A[") > 0);
}

TEST_CASE_FIXTURE(Rows, "boundary conditions cost nothing in the interior") {
  const auto interior = [&](const auto& extended) {
    const std::string loops = vectorized(n, [&](auto i) { return extended[i - 1] + extended[i + 1]; });
    return line_with(loops, "stream B[");
  };
  for (const std::string& store :
       {interior(repeat_edge(a)), interior(mirror(a)), interior(wrap(a)), interior(constant_exterior(a, 0))}) {
    CAPTURE(store);
    CHECK(occurrences(store, "A[ramp<8>(") == 2);
    CHECK(occurrences(store, "select") + occurrences(store, "min") + occurrences(store, " if ") == 0);
  }
}

TEST_CASE_FIXTURE(Rows, "an output larger than the caches is streamed, aligned or not") {
  const auto b = compute({n}, [&](auto i) { return a[i] * 2; }, "B");
  const auto kernel = build(Cpu{}, args(a, b));
  CHECK(occurrences(kernel.loops(), "stream_fence") == 1);
  const std::size_t size =
      std::stoull(line_with(kernel.loops(), " < n * 4").substr(line_with(kernel.loops(), " < n * 4").find("if ") + 3)) /
          4 +
      77;
  std::vector<float> input(size);
  std::iota(input.begin(), input.begin() + 1000, 1.f);
  input.back() = 5;
  for (const std::size_t offset : {0U, 1U}) {
    std::vector<float> output(size + 2, -1.f);
    kernel(input, view(output.data() + offset, {size}));
    CHECK(std::accumulate(output.begin(), output.end(), 0.0) == 1000 * 1001 + 10 - 2);
  }
}

TEST_CASE_FIXTURE(Rows, "temporaries that are not live together share memory, and their loops one launch") {
  Tensor<float, 1> stage = a;
  Schedules schedules;
  const auto [i] = axes<"i">();
  for (int k = 0; k < 6; ++k) {
    stage = compute({n}, [&](auto x) { return stage[n - 1 - x] + 1; });
    schedules.push_back(schedule(stage, i).parallel(i));
  }
  const auto kernel = build(Cpu{.threads = 2}, args(a, stage), schedules);
  CHECK(occurrences(kernel.loops(), "allocate") == 2);
  CHECK(occurrences(kernel.loops(), "launch") == 1);
  std::vector<float> result(3);
  kernel(std::vector<float>{1, 2, 3}, result);
  CHECK(result == std::vector<float>{7, 8, 9});
}

TEST_CASE("a vector of large indices converts to float as each index does") {
  const Dim base{"base"};
  const auto floats = compute({20}, [&](auto i) { return cast<float>(base + 3 * i); });
  const auto kernel = build(Cpu{}, args(base, floats));
  std::vector<float> result(20);
  for (const std::int64_t first :
       {std::int64_t{0}, (std::int64_t{1} << 24) + 1, (std::int64_t{1} << 46) + (1 << 22) - 30}) {
    kernel(first, result);
    for (std::size_t i = 0; i < result.size(); ++i)
      CHECK(result[i] == static_cast<float>(first + 3 * static_cast<std::int64_t>(i)));
  }
}

TEST_CASE("a sliding window computes each row once, into a ring") {
  const Dim h{"h"};
  const auto image = placeholder<int>({h, 32}, "I");
  const auto rows = compute({h, 32}, [&](auto y, auto x) { return image(y, x) * 3; }, "rows");
  const auto sums = compute({h - 2, 32}, [&](auto y, auto x) { return rows(y, x) + rows(y + 2, x); }, "sums");
  const auto [y, x] = axes<"y", "x">();
  const auto outer = schedule(sums, y, x);
  const std::string loops =
      build(Cpu{}, args(image, sums), outer, schedule(rows, y, x).store_root().compute_at(outer, y)).loops();
  CHECK(occurrences(loops, "allocate rows: 512 bytes on the stack") == 1);
  CHECK(occurrences(line_with(loops, "for rows.y"), "select(sums.y <= 0") == 1);
}

TEST_CASE("a tile of accumulators stays in registers") {
  const Dim n{"n"};
  const auto a = placeholder<float>({n, n}, "A");
  const auto r = reduce_axis(n);
  const auto c = compute({n, n}, [&](auto y, auto x) { return sum(a(y, r) * a(r, x), r); }, "C");
  const auto [i, j, k, io, ii, jo, ji] = axes<"i", "j", "k", "io", "ii", "jo", "ji">();
  const auto [acc, out] = cache_write(c);
  const auto tiles = schedule(out, i, j).tile(i, j, io, jo, ii, ji, 6, 16).unroll(ii).vectorize(ji);
  const auto inner = schedule(acc, i, j, k).reorder(k, i, j).unroll(i).vectorize(j).compute_at(tiles, jo);
  const std::string source = build(Cpu{}, args(a, c), tiles, inner).source();
  CHECK(occurrences(source, "alloca") == 0);
  CHECK(occurrences(source, "phi <16 x float>") >= 6);
}

TEST_CASE("an index that is a product of sizes is checked once, and exactly") {
  const Dim total{"total"};
  const Dim rows{"rows"};
  const Dim columns{"columns"};
  const auto flat = placeholder<int>({total}, "flat");
  const auto kernel =
      build(Cpu{}, args(flat, compute({rows, columns}, [&](auto y, auto x) { return flat[y * columns + x]; })));
  std::vector<int> result(6, -1);
  CHECK_THROWS_AS(kernel(std::vector<int>(5), view(result.data(), {2, 3})), Error);
  CHECK(result == std::vector<int>(6, -1));
  kernel(std::vector<int>{1, 2, 3, 4, 5, 6}, view(result.data(), {2, 3}));
  CHECK(result == std::vector<int>{1, 2, 3, 4, 5, 6});
}

} // namespace
} // namespace weft::test
