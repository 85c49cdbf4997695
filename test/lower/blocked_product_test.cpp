// The example's packed and blocked matrix product: right at every kind of edge, and free of needless work.
#include "sgemm.hpp"
#include "support/loops.hpp"
#include "weft/weft.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstddef>
#include <string>

namespace weft::test {
namespace {

/// The elements are small integers, so any order of summing them is exact.
bool multiplies(const example::Sgemm& sgemm, int m, int n, int k) {
  Array<float, 2> a({m, k}), b({k, n}), c({m, n}), expected({m, n});
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(i * i % 13) - 6;
  for (std::size_t i = 0; i < b.size(); ++i) b[i] = static_cast<float>(i * 7 % 11) - 5;
  std::fill(c.begin(), c.end(), 77.f);
  for (int y = 0; y < m; ++y)
    for (int x = 0; x < n; ++x)
      for (int r = 0; r < k; ++r) expected(y, x) += a(y, r) * b(r, x);
  sgemm(a, b, c);
  return std::equal(c.begin(), c.end(), expected.begin());
}

TEST_CASE("the example's product is right with the tile of each instruction set") {
  for (const int columns : {8, 16, 64}) {
    const auto sgemm =
        example::build_sgemm(Cpu{.threads = 2}, {.tile_columns = columns, .block_depth = 16, .block_columns = 128});
    for (const int m : {0, 1, 12, 17})
      for (const int n : {0, 3, 128, 201})
        for (const int k : {0, 1, 16, 39}) {
          INFO(columns, " columns, ", m, " x ", n, " x ", k);
          CHECK(multiplies(sgemm, m, n, k));
        }
  }
}

TEST_CASE("a blocked product does no needless work") {
  const std::string loops = example::build_sgemm(Cpu{.threads = 1}, {.tile_columns = 16}).loops();
  // The result is cleared by a pass of its own only when there is no block to start it.
  CHECK(occurrences(loops, "if 0 < C.kb:") == 1);
  // A stage can prefetch what it is about to write: here, each row of the next tile.
  CHECK(occurrences(loops, "prefetch(&C[") == 6);
  // A tile at the right-hand edge runs the same loop as a full one.
  const std::string steady_loop = line_with(loops, "for C.ko in");
  REQUIRE(occurrences(steady_loop, " M ") > 0);
  CHECK(occurrences(steady_loop, " N ") == 0);
}

} // namespace
} // namespace weft::test
