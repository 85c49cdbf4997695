// The directives that every target obeys: those that reshape loops, place one stage inside another, or make new stages.
#include "schedule/fixtures.hpp"

#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <tuple>
#include <vector>

using namespace weft;
using namespace weft::test::schedules;
using test::target;

namespace {

const auto [i, j, k, io, ii, jo, ji, ko, ki, f] = axes<"i", "j", "k", "io", "ii", "jo", "ji", "ko", "ki", "f">();

/// Calls `use` with `loop` spread over the CPU's threads, or over a GPU's blocks.
void with_spread(const auto& directives, auto loop, const auto& use) {
  if (target().name() == "cpu") use(directives.parallel(loop));
  else use(directives.bind(loop, block_x));
}

/// Splits by 8 and then by 2, keeping the inner loop each time.
template <class Reduce> int factored_twice(const Integers& data, Reduce reduce) {
  const Dim n{"n"};
  const auto A = placeholder<int>({n}, "A");
  const auto r = reduce_axis(n);
  const auto S = compute({}, [&] { return reduce(A(r), r); }, "S");
  const auto [eights, total] = rfactor(schedule(S, k).split(k, ko, ki, 8), ki);
  const auto [pairs, lanes] = rfactor(schedule(eights, i, k).split(k, ko, ki, 2), ki);
  Integers result = sentinels(1);
  const auto kernel = build(target(), args(A, S), schedule(pairs, i, j, k).reorder(k, j, i).vectorize(i));
  CHECK(mentions(kernel.loops(), "S.partial.partial"));
  kernel(data, result);
  return result[0];
}

} // namespace

TEST_SUITE_BEGIN("portable");

TEST_CASE("any factor suits any extent") {
  const Blur p;
  for (const std::int64_t factor : {std::int64_t{1}, std::int64_t{5}, std::int64_t{64}, INT64_MAX}) {
    CAPTURE(factor);
    p.check(schedule(p.blur, i, j).split(j, jo, ji, factor).vectorize(ji).split(i, io, ii, parts(factor % 70)));
  }
  p.check(schedule(p.blur, i, j).split(j, jo, ji, std::numeric_limits<std::uint64_t>::max()));
}

TEST_CASE("splits of splits, with remainders at both levels") {
  const Blur p;
  p.check(schedule(p.blur, i, j).split(j, jo, ji, 7).split(ji, ko, ki, 3).reorder(ki, jo, i).unroll(ki));
}

TEST_CASE("a fused loop can be split and vectorized across the ends of rows") {
  const Blur p;
  p.check(schedule(p.blur, i, j).fuse(i, j, f).split(f, io, ii, 8).vectorize(ii));
}

TEST_CASE("vectorize makes vectors of the loop's length, also of an outer loop") {
  const Blur p;
  const auto rows = schedule(p.rows, i, j);
  CHECK_FALSE(mentions(p.check({schedule(p.blur, i, j), rows}), "ramp"));
  CHECK(mentions(p.check({schedule(p.blur, i, j).split(j, jo, ji, 8).vectorize(ji), rows}), "ramp"));
  // A GPU has vectors only where they are dense in memory.
  const std::string columns = p.check({schedule(p.blur, i, j).split(i, io, ii, 4).vectorize(ii), rows});
  CHECK(mentions(columns, "ramp") == (target().name() == "cpu"));
  CHECK(mentions(p.check({schedule(p.blur, i, j).vectorize(j), rows}), "ramp"));
}

TEST_CASE("reduction loops can be split, moved outside, unrolled and vectorized") {
  const Product<int> p;
  const auto steps = schedule(p.C, i, j, k).split(k, ko, ki, 8);
  p.check(steps.vectorize(ki));
  const auto outside = steps.reorder(ko, i, ki, j).unroll(ki).vectorize(j);
  if (target().name() == "cpu") p.check(outside.parallel(i));
  else p.check(outside);
}

TEST_CASE("lanes that a reduction leaves out keep their value") {
  const Dim n{"n"};
  const auto count = compute({n}, [&](auto x) { return sum(1, reduce_axis(x, n)); });
  const auto plain = schedule(count, i, k);
  for (const Schedules& lanes : {Schedules{plain.split(i, io, ii, 8).vectorize(ii)}, Schedules{plain.vectorize(k)}}) {
    Integers result = sentinels(11);
    build(target(), args(count), lanes)(result);
    CHECK(result == tabulate(1, 11, [](int, int x) { return 11 - x; }));
  }
}

TEST_CASE("a stage is stored at root, and not when it is inlined") {
  const Blur p;
  const auto rows = schedule(p.rows, i, j);
  CHECK_FALSE(mentions(p.check(rows.compute_inline()), "rows"));
  CHECK(mentions(p.check(rows.compute_inline().compute_root()), "rows"));
}

TEST_CASE("compute_at each loop of a tiled consumer") {
  const Blur p;
  const auto rows = schedule(p.rows, i, j).vectorize(j);
  with_spread(schedule(p.blur, i, j).tile(i, j, io, jo, ii, ji, 4, 8).vectorize(ji), io, [&](const auto& tiles) {
    p.check({tiles, rows.compute_at(tiles, io)});
    p.check({tiles, rows.compute_at(tiles, jo)});
    p.check({tiles, rows.compute_at(tiles, ii)});
    p.check({tiles, schedule(p.rows, i, j).compute_at(tiles, ji)});
  });
}

TEST_CASE("a window slides over storage that outlives it") {
  const Blur p;
  const auto strips = schedule(p.blur, i, j).split(i, io, ii, 5).vectorize(j);
  const auto rows = schedule(p.rows, i, j).vectorize(j).compute_at(strips, ii);
  with_spread(strips, io, [&](const auto& spread) { p.check({spread, rows.store_at(strips, io)}); });
  p.check({strips, rows.store_root()});
}

TEST_CASE("the register-tiled product") {
  const Product<float> p;
  const auto [acc, out] = cache_write(p.C);
  const auto tiles =
      schedule(out, i, j).split(i, io, ii, 6).split(j, jo, ji, 16).reorder(io, jo, ii, ji).unroll(ii).vectorize(ji);
  const auto inner = schedule(acc, i, j, k).reorder(k, i, j).unroll(i).vectorize(j).compute_at(tiles, jo);
  with_spread(tiles, io, [&](const auto& spread) { p.check({spread, inner}); });
}

TEST_CASE("caches chain") {
  const Product<int> p;
  const auto [acc, out] = cache_write(p.C);
  const auto panel = cache_read(p.B, Scope::global, acc);
  const auto row = cache_read(panel, Scope::local, acc);
  const auto tiles = schedule(out, i, j).tile(i, j, io, jo, ii, ji, 4, 8).reorder(jo, io);
  const auto steps = schedule(acc, i, j, k).reorder(k, i, j).compute_at(tiles, io);
  p.check({tiles, steps, schedule(panel, i, j).compute_at(tiles, jo), schedule(row, i, j).compute_at(steps, k)});
  CHECK(mentions(p.check(schedule(row, i, j)), "B.global.local"));
}

TEST_CASE("cached tiles past the edge") {
  const auto A = placeholder<int>({100, 100}, "A");
  const auto B = placeholder<int>({100, 100}, "B");
  const auto r = reduce_axis(100);
  const auto C = compute({100, 100}, [&](auto y, auto x) { return sum(A(y, r) * B(r, x), r); }, "C");
  const auto tiles = schedule(C, i, j, k).tile(i, j, io, jo, ii, ji, 16, 16).split(k, ko, ki, 16).reorder(ko, ii, ji);
  const auto fetch = [&](const auto& input) {
    return schedule(cache_read(input, Scope::shared, C), i, j).compute_at(tiles, ko);
  };
  const Integers sums = tabulate(100, 100, [](int y, int x) { return y + x; });
  Integers c = sentinels(10'000);
  build(target(), args(A, B, C), tiles, fetch(A), fetch(B))(view(sums.data(), {100, 100}),
                                                            view(sums.data(), {100, 100}), view(c.data(), {100, 100}));
  CHECK(c.front() == 328'350);
  CHECK(c.back() == 2'288'550);
}

TEST_CASE("rfactor twice, with remainders") {
  Integers rising(129);
  std::iota(rising.begin(), rising.end(), 1);
  Integers negative(129);
  std::iota(negative.begin(), negative.end(), -129);
  CHECK(factored_twice(rising, [](auto e, auto r) { return sum(e, r); }) == 8385);
  CHECK(factored_twice(rising, [](auto e, auto r) { return reduce_min(e, r); }) == 1);
  CHECK(factored_twice(negative, [](auto e, auto r) { return reduce_max(e, r); }) == -1);
  CHECK(factored_twice({}, [](auto e, auto r) { return product(e, r); }) == 1);
}

TEST_CASE("rfactor makes a reduction parallel") {
  const Product<int> p;
  const auto [partial, total] = rfactor(schedule(p.C, i, j, k).split(k, ko, ki, parts(3)), ko);
  const auto sums = schedule(total, i, j, k).vectorize(j);
  with_spread(schedule(partial, i, j, f, k).reorder(f, i, j), f, [&](const auto& spread) { p.check({spread, sums}); });
}

TEST_CASE("rfactor of a tuple keeps the first extreme") {
  const Dim n{"n"};
  const auto A = placeholder<int>({n}, "A");
  const auto r = reduce_axis(1, n);
  const auto where = compute({}, [&] { return argmax(A(r), r); }, "where");
  const auto [partial, total] = rfactor(schedule(where, k).split(k, ko, ki, 4), ki);
  std::vector<std::int64_t> found{untouched};
  build(target(), args(A, where), schedule(partial, i, k).reorder(k, i).vectorize(i))(Integers{9, 0, 1, 7, 2, 7, 3},
                                                                                      found);
  CHECK(found[0] == 3);
}

TEST_CASE("rfactor loads no bound in the tail of a split") {
  const Dim n{"n"};
  const auto lengths = placeholder<int>({n}, "lengths");
  const auto row = reduce_axis(n);
  const auto column = reduce_axis(lengths(row));
  const auto S = compute({}, [&] { return sum(cast<int>(10 * row + column), row, column); }, "S");
  const auto [partial, total] = rfactor(schedule(S, k, j).split(k, ko, ki, 2), ki);
  Integers result = sentinels(1);
  build(target(), args(lengths, S), schedule(partial, i, k, j))(Integers{2, 0, 3}, result);
  CHECK(result[0] == 0 + 1 + 20 + 21 + 22);
}

TEST_CASE("stage finds inner reductions, to schedule them") {
  const Dim n{"n"};
  const auto A = placeholder<int>({n, 3}, "A");
  const auto r = reduce_axis(3);
  const auto spread = compute({n}, [&](auto y) { return 3 * sum(A(y, r) * A(y, r), r) - sum(A(y, r), r); }, "spread");
  const auto twice = compute({n}, [&](auto y) { return 2 * spread(y); }, "twice");
  const auto outer = schedule(twice, i).split(i, io, ii, 4);
  const auto first = schedule(stage<int, 1>(twice, "sum"), i, k).unroll(k).compute_at(outer, io);
  const auto second = schedule(stage<int, 1>(twice, "spread/sum.2"), i, k).prefetch(A, i).compute_at(outer, io);
  const auto kernel = build(target(), args(A, twice), outer, schedule(spread, i).compute_inline(), first, second);
  const Integers a{1, 2, 3, 4, 5, 6};
  Integers result = sentinels(2);
  kernel(view(a.data(), {2, 3}), result);
  CHECK(result == Integers{72, 432});
  CHECK(mentions(kernel.loops(), "prefetch") == (target().name() == "cpu"));
}

TEST_CASE("an outer vectorized loop stays outside as a site") {
  const Blur p;
  const auto columns = schedule(p.blur, i, j).split(j, jo, ji, 8).reorder(ji, i).vectorize(ji);
  CHECK(mentions(p.check({columns, schedule(p.rows, i, j).compute_at(columns, i).store_at(columns, ji)}), "ramp"));
}

TEST_CASE("rfactor down to no reduction loop keeps the identity in its tail") {
  const Product<int> p;
  const auto [blocks, total] = rfactor(schedule(p.C, i, j, k).split(k, ko, ki, 7), ko);
  const auto [terms, sums] = rfactor(schedule(blocks, i, j, f, k), k);
  p.check(schedule(terms, i, j, ko, ki));
}

TEST_CASE("an inner reduction under a ragged loop that is split in parts and vectorized") {
  const Dim n{"n"};
  const auto lengths = placeholder<std::int64_t>({n}, "lengths");
  const auto largest = compute({n}, [&](auto y) {
    const auto r = reduce_axis(lengths(y));
    const auto three = reduce_axis(3);
    return reduce_max(sum(cast<int>(r * three), three), r);
  });
  Integers result = sentinels(2);
  const auto quarters = schedule(largest, i, k).split(k, ko, ki, parts(4)).vectorize(ki);
  build(target(), args(lengths, largest), quarters)(std::vector<std::int64_t>{1, 50}, result);
  CHECK(result == Integers{0, 147});
}

TEST_SUITE_END();
