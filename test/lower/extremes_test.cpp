// Schedules whose factors are far from the extents, and loops that turn out to be empty.
#include "support/loops.hpp"
#include "weft/weft.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <vector>

namespace weft::test {
namespace {

using Ints = std::vector<int>;

struct Table {
  Dim n{"n"};
  Dim m{"m"};
  Input<int, 2> a = placeholder<int>({n, m}, "A");
  ReduceAxis r = reduce_axis(m);
  Tensor<int, 1> sums = compute({n}, [&](auto y) { return sum(a(y, r), r); });
  Tensor<int, 2> next = compute({n, m}, [&](auto y, auto x) { return a(y, x) + 1; });
  Ints input{1, 2, 3, 4, 5, 6};

  Ints sums_of(std::int64_t columns, const Schedules& schedules) const {
    Ints result(3, -1);
    build(Cpu{}, args(a, sums), schedules)(view(input.data(), {3, columns}), result);
    return result;
  }

  Ints next_of(const Schedules& schedules) const {
    Ints result(6, -1);
    build(Cpu{}, args(a, next), schedules)(view(input.data(), {3, 2}), view(result.data(), {3, 2}));
    return result;
  }
};

TEST_CASE_FIXTURE(Table, "a reduction whose outer loop narrows to nothing stores its identity") {
  const auto [i, j, k, ko, ki] = axes<"i", "j", "k", "ko", "ki">();
  const auto blocks = schedule(sums, i, k).split(k, ko, ki, 4);
  CHECK(sums_of(0, {blocks.reorder(ki, i, ko)}) == Ints{0, 0, 0});
  const auto partial = rfactor(blocks, ki).first;
  CHECK(sums_of(2, {schedule(partial, i, j, k).split(k, ko, ki, 2).reorder(j, ko, i, ki)}) == Ints{3, 7, 11});
}

TEST_CASE_FIXTURE(Table, "huge factors cost neither time nor memory") {
  const auto [i, j, io, jo, ii, ji, f] = axes<"i", "j", "io", "jo", "ii", "ji", "f">();
  const Ints expected{2, 3, 4, 5, 6, 7};
  for (const std::int64_t factor : {std::int64_t{1} << 16, std::int64_t{1} << 32, INT64_MAX}) {
    CHECK(next_of({schedule(next, i, j).tile(i, j, io, jo, ii, ji, factor, factor).fuse(ii, ji, f)}) == expected);
    CHECK(next_of({schedule(next, i, j).split(i, io, ii, parts(factor))}) == expected);
  }
  const auto [acc, out] = cache_write(next);
  const auto tiles = schedule(out, i, j).tile(i, j, io, jo, ii, ji, 1 << 16, 1 << 16);
  const Schedules cached{tiles, schedule(acc, i, j).compute_at(tiles, jo)};
  CHECK(next_of(cached) == expected);
  CHECK(occurrences(build(Cpu{}, args(a, next), cached).loops(), "17179869184 bytes") == 0); // a whole tile
}

TEST_CASE("a window of fixed length keeps it when its elements are vectorized") {
  const Dim n{"n"};
  const auto a = placeholder<int>({n}, "A");
  const auto window = compute({n - 2}, [&](auto x) {
    const auto r = reduce_axis(x, x + 3);
    return sum(a[r], r);
  });
  const auto [i, k, io, ii] = axes<"i", "k", "io", "ii">();
  Ints result(3);
  build(Cpu{}, args(a, window), schedule(window, i, k).split(i, io, ii, 8).vectorize(ii).unroll(k))(Ints{1, 2, 3, 4, 5},
                                                                                                    result);
  CHECK(result == Ints{6, 9, 12});
}

TEST_CASE("a gathered tensor is not prefetched whole") {
  const Dim n{"n"};
  const auto a = placeholder<int>({n}, "A");
  const auto twice = compute({n}, [&](auto x) { return a[a[x]]; });
  const auto [i] = axes<"i">();
  CHECK(occurrences(build(Cpu{}, args(a, twice), schedule(twice, i).prefetch(a, i, 8)).loops(), "prefetch") == 0);
}

} // namespace
} // namespace weft::test
