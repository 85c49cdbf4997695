// The directives for GPUs, on whichever GPU target is under test.
#include "schedule/fixtures.hpp"
#include "support/target.hpp"
#include "support/thrown.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

namespace weft::test::schedules {
namespace {

int count_of(const std::string& text, const std::string& part) {
  int count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// The loops of the first device function, which is the usual one of the first kernel.
std::string first_function(const std::string& loops) {
  const std::size_t begin = loops.find("\nfunction ");
  return loops.substr(begin, loops.find("\nfunction ", begin + 1) - begin);
}

/// For PoCL, lowering merges all the barriers of a loop into one.
bool has_barriers(const std::string& function, int count) {
  const bool is_merged = target().name() == "opencl" && mentions(function, "allocate resume");
  return count_of(function, "barrier()") == (is_merged ? 1 : count);
}

Integers counting(int count, int first = 0) {
  Integers numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

enum class Tiles : std::uint8_t { plain, padded, doubled };

/// Blocks of 16 x 16 elements, 2 x 4 for each thread, with both operands in shared memory.
Schedules shared_tiles(const Product<float>& product, Tiles tiles) {
  const auto [i, j, k, io, ii, jo, ji, ti, tj, ri, rj, ko, ki] =
      axes<"i", "j", "k", "io", "ii", "jo", "ji", "ti", "tj", "ri", "rj", "ko", "ki">();
  const auto [acc, out] = cache_write(product.C);
  const auto grid = schedule(out, i, j)
                        .tile(i, j, io, jo, ii, ji, 16, 16)
                        .tile(ii, ji, ti, tj, ri, rj, 2, 4)
                        .bind(io, block_y)
                        .bind(jo, block_x)
                        .bind(ti, thread_y)
                        .bind(tj, thread_x);
  const auto steps = schedule(acc, i, j, k).split(k, ko, ki, 8).reorder(ko, ki, i, j).compute_at(grid, tj);
  Schedules all{grid, steps};
  for (const auto& input : {product.A, product.B}) {
    const auto fetch = schedule(cache_read(input, Scope::shared, acc), i, j).compute_at(steps, ko).cooperative(4);
    all.push_back(tiles == Tiles::doubled ? fetch.double_buffer() : fetch.pad(tiles == Tiles::padded ? 1 : 0));
  }
  return all;
}

} // namespace

TEST_SUITE_BEGIN("gpu");

TEST_CASE("tiles in shared memory are right past every edge") {
  const Product<float> product;
  const auto kernel = build(target(), args(product.A, product.B, product.C), shared_tiles(product, Tiles::plain));
  const auto sums = tabulate<float>(100, 100, [](int y, int x) { return y + x; });
  std::vector<float> c(sums.size());
  kernel(view(sums.data(), {100, 100}), view(sums.data(), {100, 100}), view(c.data(), {100, 100}));
  CHECK(c.front() == 328'350);
  CHECK(c.back() == 2'288'550);
  CHECK(has_barriers(first_function(kernel.loops()), 2));
  CHECK(count_of(first_function(kernel.loops()), "512 bytes shared") == 2);
}

TEST_CASE("pad lengthens the rows of a tile") {
  const Product<float> product;
  const std::string loops = product.check(shared_tiles(product, Tiles::padded));
  CHECK(mentions(loops, "A.shared: 576 bytes shared"));
  CHECK(mentions(loops, "B.shared: 544 bytes shared"));
}

TEST_CASE("double buffers leave one barrier in each step") {
  const Product<float> product;
  const std::string loops = first_function(product.check(shared_tiles(product, Tiles::doubled)));
  CHECK(count_of(loops, "barrier()") == 1);
  CHECK(count_of(loops, "1024 bytes shared") == 2);
}

TEST_CASE("virtual threads share their block's tiles") {
  const Product<int> product;
  const auto [i, j, k, io, ii, jo, ji, vi, vj, ti, tj, ko, ki] =
      axes<"i", "j", "k", "io", "ii", "jo", "ji", "vi", "vj", "ti", "tj", "ko", "ki">();
  const auto [acc, out] = cache_write(product.C);
  const auto grid = schedule(out, i, j)
                        .tile(i, j, io, jo, ii, ji, 8, 16)
                        .tile(ii, ji, vi, vj, ti, tj, 4, 8)
                        .bind(io, block_y)
                        .bind(jo, block_x)
                        .bind(vi, virtual_thread)
                        .bind(vj, virtual_thread)
                        .bind(ti, thread_y)
                        .bind(tj, thread_x);
  const auto steps = schedule(acc, i, j, k).split(k, ko, ki, 4).compute_at(grid, tj);
  const auto fetch = schedule(cache_read(product.B, Scope::shared, acc), i, j).compute_at(steps, ko).cooperative();
  const std::string loops = first_function(product.check({grid, steps, fetch}));
  CHECK(has_barriers(loops, 2));
  CHECK(mentions(loops, "256 bytes shared"));
}

TEST_CASE("a stage between a block's loops and its threads' is shared") {
  const Blur blur;
  const auto [y, x, yo, xo, yi, xi] = axes<"y", "x", "yo", "xo", "yi", "xi">();
  const auto grid = schedule(blur.blur, y, x)
                        .tile(y, x, yo, xo, yi, xi, 4, 8)
                        .bind(yo, block_y)
                        .bind(xo, block_x)
                        .bind(yi, thread_y)
                        .bind(xi, thread_x);
  const auto rows = schedule(blur.rows, y, x);
  SUBCASE("with more threads than its reader") {
    CHECK(mentions(blur.check({grid, rows.compute_at(grid, xo).bind(y, thread_y).bind(x, thread_x)}),
                   "192 bytes shared"));
  }
  SUBCASE("by each row of threads") {
    CHECK(mentions(blur.check({grid, rows.compute_at(grid, yi).bind(x, thread_x)}), "384 bytes shared"));
  }
  SUBCASE("from one thread") { CHECK(mentions(blur.check({grid, rows.compute_at(grid, xo)}), "192 bytes shared")); }
}

TEST_CASE("a temporary of no constant size is a slice of global memory") {
  const Blur blur;
  const auto [y, x, yo, yi] = axes<"y", "x", "yo", "yi">();
  const auto grid = schedule(blur.blur, y, x).split(y, yo, yi, 4).bind(yo, block_x).bind(yi, thread_x);
  const auto rows = schedule(blur.rows, y, x);
  CHECK(mentions(blur.check({grid, rows.compute_at(grid, yi)}), "on the heap"));
  CHECK(mentions(blur.check({grid, rows.compute_at(grid, yo).cooperative(2)}), "on the heap"));
}

TEST_CASE("a buffer through which threads exchange values is not said to be one thread's") {
  const Blur blur;
  const auto [y, x, yo, yi] = axes<"y", "x", "yo", "yi">();
  const auto grid = schedule(blur.blur, y, x).split(y, yo, yi, 4).bind(yo, block_x).bind(yi, thread_x);
  const auto kernel =
      build(target(), args(blur.image, blur.blur), grid, schedule(blur.rows, y, x).compute_at(grid, yo).cooperative());
  const std::string source = kernel.source();
  CHECK(mentions(source, "rows"));
  CHECK_FALSE(mentions(source, "restrict__ rows"));
  CHECK_FALSE(mentions(source, "restrict rows"));
}

TEST_CASE("of many launches that check their indices, the first to fail is reported") {
  const auto A = placeholder<int>({4}, "A");
  const auto at = param<int>("at");
  const auto B = compute({1}, [&](auto) { return A[A[0] + at]; }, "B");
  const auto kernel = build(target(), args(A, at, B));
  const DeviceArray<int, 1> a(target(), {4});
  DeviceArray<int, 1> b(target(), {1});
  Stream stream(target());
  for (int launch = 0; launch < 300; ++launch) kernel.launch(stream, a, launch < 290 ? 3 : launch, b);
  CHECK_ERROR_HAS(stream.wait(), "index 290");
  kernel.launch(stream, a, 0, b);
  CHECK_NOTHROW(stream.wait());
}

TEST_CASE("a schedule that binds nothing still runs on many threads") {
  const Blur blur;
  const auto [y, x, xo, xi] = axes<"y", "x", "xo", "xi">();
  const auto own = schedule(blur.blur, y, x).split(x, xo, xi, 4).vectorize(xi);
  CHECK(mentions(blur.check({own, schedule(blur.rows, y, x).compute_at(own, xo)}), "thread_x"));
}

TEST_CASE("all threads reach a barrier that only some of them need") {
  const auto A = placeholder<int>({48}, "A");
  const auto doubled = compute({48}, [&](auto i) { return A[i] * 2; }, "doubled");
  const auto B = compute({64}, [&](auto i) { return select(i < 48, doubled[47 - i], -1); }, "B");
  const auto [i, io, ii] = axes<"i", "io", "ii">();
  const auto grid = schedule(B, i).split(i, io, ii, 64).bind(io, block_x).bind(ii, thread_x);
  const auto kernel = build(target(), args(A, B), grid, schedule(doubled, i).compute_at(grid, io).bind(i, thread_x));
  Integers b = sentinels(64);
  kernel(counting(48), b);
  CHECK(b == tabulate(1, 64, [](int, int x) { return x < 48 ? 2 * (47 - x) : -1; }));
  CHECK(count_of(first_function(kernel.loops()), "\n  barrier()") == 1);
}

TEST_CASE("rows that the same threads sum in turn do not disturb one another") {
  const auto A = placeholder<int>({64, 128}, "A");
  const auto r = reduce_axis(128);
  const auto S = compute({64}, [&](auto row) { return sum(A(row, r), r); }, "S");
  const auto [i, k] = axes<"i", "k">();
  const Integers a = counting(64 * 128);
  Integers s = sentinels(64);
  build(target(), args(A, S), schedule(S, i, k).bind(k, thread_x))(view(a.data(), {64, 128}), s);
  CHECK(s == tabulate(1, 64, [](int, int row) { return 16'384 * row + 8'128; }));
}

TEST_CASE("any number of threads can share a reduction") {
  const Dim m{"m"}, n{"n"};
  const auto A = placeholder<int>({m, n}, "A");
  const auto r = reduce_axis(n);
  const auto most = compute({m}, [&](auto row) { return reduce_max(A(row, r), r); }, "most");
  const auto where = compute({m}, [&](auto row) { return argmin(abs(A(row, r) + 7), r); }, "where");
  const auto [i, k, io, ii, ko, ki] = axes<"i", "k", "io", "ii", "ko", "ki">();
  for (const int threads : {11, 32, 70}) {
    CAPTURE(threads);
    const auto across_x = schedule(most, i, k)
                              .split(i, io, ii, 2)
                              .split(k, ko, ki, threads)
                              .bind(io, block_x)
                              .bind(ii, thread_y)
                              .bind(ki, thread_x);
    const auto across_both = schedule(most, i, k)
                                 .split(k, k, ki, threads)
                                 .split(k, k, ko, 3)
                                 .bind(i, block_x)
                                 .bind(ko, thread_y)
                                 .bind(ki, thread_x);
    const auto kernel =
        build(target(), args(A, most, where), threads == 32 ? Schedules{across_both} : Schedules{across_x});
    for (const int length : {0, 11, 300}) {
      CAPTURE(length);
      const Integers a = tabulate(3, length, [](int y, int x) { return -1 - y - x; });
      Integers b = sentinels(3);
      std::vector<std::int64_t> positions(3);
      kernel(view(a.data(), {3, length}), b, positions);
      CHECK(b == (length == 0 ? Integers(3, std::numeric_limits<int>::min()) : Integers{-1, -2, -3}));
      if (length > 0) CHECK(positions == std::vector<std::int64_t>{6, 5, 4});
    }
  }
}

TEST_CASE("threads along two axes can share a reduction over two") {
  const Dim m{"m"}, n{"n"};
  const auto A = placeholder<int>({m, n}, "A");
  const auto r = reduce_axis(m), c = reduce_axis(n);
  const auto bound = compute({}, [&] { return sum(A(r, c), r, c); }, "bound");
  const auto automatic = compute({2}, [&](auto i) { return sum(A(r, c) * cast<int>(i + 1), r, c); }, "automatic");
  const auto [k, l, ki, li] = axes<"k", "l", "ki", "li">();
  const auto kernel =
      build(target(), args(A, bound, automatic),
            schedule(bound, k, l).split(k, k, ki, 4).split(l, l, li, 3).bind(ki, thread_x).bind(li, thread_y));
  const Integers a = counting(70);
  int total = 0;
  Integers multiples = sentinels(2);
  kernel(view(a.data(), {10, 7}), total, multiples);
  CHECK(total == 2'415);
  CHECK(multiples == Integers{2'415, 4'830});
}

TEST_CASE("a long reduction with one element takes many blocks") {
  const Dim n{"n"};
  const auto A = placeholder<int>({n}, "A");
  const auto r = reduce_axis(n);
  const auto total = compute({}, [&] { return sum<std::int64_t>(A[r], r); }, "total");
  const auto kernel = build(target(), args(A, total));
  CHECK(mentions(kernel.loops(), "dispatch total.partial"));
  for (const int length : {0, 1, 4'096, 70'001}) {
    std::int64_t result = -1;
    kernel(counting(length), result);
    CHECK(result == std::int64_t{length} * (length - 1) / 2);
  }
}

TEST_CASE("heavy: a grid may be larger than the device's") {
  const Dim n{"n"};
  const auto [i, io, ii] = axes<"i", "io", "ii">();
  const auto B = compute({n}, [](auto x) { return cast<int>(x); }, "B");
  const auto check = [&](const Schedules& grid, int length) {
    Integers b = sentinels(length);
    build(target(), args(B), grid)(b);
    CHECK(b == counting(length));
  };
  check(schedule(B, i).split(i, io, ii, 64).bind(io, block_x).bind(ii, thread_x), 4'194'241);
  check(schedule(B, i).bind(i, block_y), 65'536);
}

TEST_CASE("indices are narrow unless the call's numbers are too large for that") {
  const Dim n{"n"};
  const auto step = param<std::int64_t>("step");
  const auto B = compute({n}, [&](auto i) { return (i * step + 5) / 3; }, "B");
  const auto kernel = build(target(), args(step, B));
  CHECK(mentions(kernel.loops(), "i32(step)"));
  for (const std::int64_t given : {std::int64_t{-7}, std::int64_t{46'341} * 46'341, -(std::int64_t{1} << 30)}) {
    std::vector<std::int64_t> b(9);
    kernel(given, b);
    for (std::size_t i = 0; i < b.size(); ++i) CHECK(b[i] == (static_cast<std::int64_t>(i) * given + 5) / 3);
  }
}

TEST_CASE("a failed check neither strays nor leaves a thread at a barrier") {
  const Dim n{"n"}, m{"m"};
  const auto A = placeholder<int>({m}, "A");
  const auto I = placeholder<int>({n}, "I");
  const auto picked = compute({n}, [&](auto i) { return A[I[I[i]]]; }, "picked");
  const auto B = compute({n - 1}, [&](auto i) { return picked[i] + picked[i + 1]; }, "B");
  const auto [i, io, ii] = axes<"i", "io", "ii">();
  const auto grid = schedule(B, i).split(i, io, ii, 32).bind(io, block_x).bind(ii, thread_x);
  const auto kernel = build(target(), args(A, I, B), grid, schedule(picked, i).compute_at(grid, io).cooperative());
  Integers indices = counting(40);
  Integers b = sentinels(39);
  indices[33] = -2'000'000'000;
  CHECK_ERROR_HAS(kernel(counting(40), indices, b), "'picked' reads 'I' out of range: index -2000000000",
                  "extent is 40");
  CHECK_ERROR_HAS(kernel(Integers{}, counting(40), b), "reads 'A' out of range");
  kernel(counting(40), counting(40), b);
  CHECK(b == tabulate(1, 39, [](int, int x) { return 2 * x + 1; }));
}

TEST_CASE("a shared stage with no loops is followed by a barrier, whatever it starts with") {
  const Dim m{"m"};
  const auto A = placeholder<int>({m}, "A");
  const auto checked = compute({}, [&] { return A[A[0]]; }, "checked");
  const auto pair = compute({}, [&] { return std::tuple(A[0] + 10, A[1] + 100); }, "pair");
  const auto B =
      compute({m, 64}, [&](auto, auto) { return checked() + std::get<0>(pair)() + std::get<1>(pair)(); }, "B");
  const auto [i, j, io, ii] = axes<"i", "j", "io", "ii">();
  const auto grid = schedule(B, i, j).split(i, io, ii, 2).bind(io, block_x).bind(ii, thread_y).bind(j, thread_x);
  const auto kernel = build(target(), args(A, B), grid, schedule(checked).compute_at(grid, io),
                            schedule(std::get<0>(pair)).compute_at(grid, ii));
  Integers b = sentinels(3 * 64);
  kernel(Integers{2, 5, 1'000}, view(b.data(), {3, 64}));
  CHECK(b == Integers(b.size(), 1'117));
}

TEST_CASE("a loop that bad data makes endless stops at its first failed check") {
  const Dim m{"m"}, n{"n"};
  const auto starts = placeholder<std::int64_t>({m + 2}, "starts");
  const auto A = placeholder<int>({n}, "A");
  const auto two_rows = compute(
      {m},
      [&](auto y) {
        const auto row = reduce_axis(2);
        const auto k = reduce_axis(starts[y + row], starts[y + row + 1]);
        return sum(A[k], row, k);
      },
      "two_rows");
  const auto kernel = build(target(), args(starts, A, two_rows));
  std::vector<std::int64_t> offsets{0, 2, 3, 5};
  Integers sums = sentinels(2);
  kernel(offsets, counting(5, 1), sums);
  CHECK(sums == Integers{6, 12});
  offsets.back() = std::int64_t{1} << 40;
  CHECK_ERROR_HAS(kernel(offsets, counting(5, 1), sums), "reads 'A' out of range");
}

TEST_CASE("a sum of 16-bit floats keeps its running totals inside the kernel") {
  const Dim m{"m"};
  const auto A = placeholder<f16>({m, m}, "A");
  const auto r = reduce_axis(m);
  const auto C = compute({m, m}, [&](auto y, auto x) { return sum(A(y, r) * A(r, x), r); }, "C");
  const auto D = compute({m, m}, [&](auto y, auto x) { return cast<int>(C(y, x)); }, "D");
  const auto [i, j, k, io, jo] = axes<"i", "j", "k", "io", "jo">();
  const auto grid = schedule(D, i, j).tile(i, j, io, jo, i, j, 2, 2).bind(io, block_x).bind(jo, block_y);
  const std::vector<f16> a(25, f16(2.f));
  Integers d = sentinels(25);
  build(target(), args(A, D), grid, schedule(C, i, j, k).reorder(k, i, j).compute_at(grid, jo))(view(a.data(), {5, 5}),
                                                                                                view(d.data(), {5, 5}));
  CHECK(d == Integers(25, 20));
}

TEST_CASE("a schedule that the device cannot run says what to change") {
  const Blur blur;
  const auto [y, x, yo, xo, yi, xi] = axes<"y", "x", "yo", "xo", "yi", "xi">();
  const auto with = [&](const Schedules& schedules) { return build(target(), args(blur.image, blur.blur), schedules); };
  const auto plain = schedule(blur.blur, y, x);
  const auto rows = schedule(blur.rows, y, x);
  const auto tiles = [&](int size) {
    return plain.tile(y, x, yo, xo, yi, xi, size, size).bind(yo, block_y).bind(xo, block_x);
  };
  CHECK_ERROR_HAS(with(plain.parallel(y)), "gpu_schedules_test.cpp", "loop 'y' of 'blur' is parallel", "bind it");
  if (available("cpu"))
    CHECK_ERROR_HAS(build(Target("cpu"), args(blur.image, blur.blur), tiles(4)), "loop 'yo' of 'blur' is bound",
                    "use parallel");
  CHECK_ERROR_HAS(with(plain.bind(x, thread_x)), "gpu_schedules_test.cpp", "'blur.x' to threads", "Split it");
  CHECK_ERROR_HAS(with(tiles(128).bind(yi, thread_y).bind(xi, thread_x)), "16384 threads in a block");
  CHECK_ERROR_HAS(with({tiles(4), rows.compute_at(tiles(4), xo).bind(y, block_z)}), "inside another stage's kernel");
  CHECK_ERROR_HAS(with({tiles(2'000), rows.compute_at(tiles(2'000), xo).cooperative()}), "'rows'",
                  "bytes of shared memory");
  CHECK_ERROR_HAS(with({tiles(4), rows.compute_at(tiles(4), xo).double_buffer()}), "not computed at a serial loop");
  CHECK_ERROR_HAS(with(rows.double_buffer()), "cannot double-buffer 'rows'");
  const auto whole_rows = plain.bind(y, block_x);
  CHECK_ERROR_HAS(with({whole_rows, schedule(cache_read(blur.image, Scope::shared), y, x).compute_at(whole_rows, y)}),
                  "cannot keep 'image.shared' in shared memory");
  CHECK_ERROR_HAS(rows.cooperative(0), "0 lanes");
  CHECK_ERROR_HAS(rows.pad(-1), "-1 elements");
}

TEST_SUITE_END();

} // namespace weft::test::schedules
