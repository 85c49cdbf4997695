// The directives that reshape and annotate the loops of one stage.
#include "schedule/fixtures.hpp"

#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

using namespace weft;
using namespace weft::test::schedules;

namespace {

const auto [i, j, k, io, ii, jo, ji, ko, ki, f] = axes<"i", "j", "k", "io", "ii", "jo", "ji", "ko", "ki", "f">();

/// The loops that the type lists, which must be those of the plan.
template <class Scheduled, class... Loops> std::string loops_of(const Schedule<Scheduled, Loops...>& directives) {
  const detail::Plan& plan = detail::plan_of(directives);
  detail::List<std::string> planned;
  for (const detail::LoopId loop : plan.order) planned.push_back(plan.loops[loop].name);
  CHECK(planned == detail::List<std::string>{Loops::Axis::name()...});
  return detail::join(planned, " ");
}

} // namespace

TEST_CASE("a schedule's type lists its loops, outermost first") {
  const Product<int> p;
  const auto plain = schedule(p.C, i, j, k);
  CHECK(loops_of(plain.split(j, jo, ji, 4)) == "i jo ji k");
  CHECK(loops_of(plain.split(j, j, ji, 4)) == "i j ji k");
  CHECK(loops_of(plain.tile(i, j, io, jo, ii, ji, 2, parts(3))) == "io jo ii ji k");
  CHECK(loops_of(plain.fuse(i, j, f)) == "f k");
  CHECK(loops_of(plain.reorder(k, i)) == "k j i");
  CHECK(loops_of(plain.split(k, ko, ki, 8).reorder(ko, ki, i, j)) == "ko ki i j");
  CHECK(loops_of(plain) == "i j k");
  static_assert(std::is_same_v<decltype(plain.split(i, io, ii, 2)), decltype(plain.split(i, io, ii, parts(9U)))>);
}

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

TEST_CASE("fused tiles run in parallel under either distribution") {
  const Blur p;
  const auto tiles = schedule(p.blur, i, j).tile(i, j, io, jo, ii, ji, 3, 8).fuse(io, jo, f).unroll(ii).vectorize(ji);
  CHECK(mentions(p.check(tiles.parallel(f)), "parallel"));
  CHECK(mentions(p.check(tiles.parallel(f, Distribution::interleaved)), "interleaved"));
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
  CHECK(mentions(p.check({schedule(p.blur, i, j).split(i, io, ii, 4).vectorize(ii), rows}), "ramp"));
  CHECK(mentions(p.check({schedule(p.blur, i, j).vectorize(j), rows}), "ramp"));
}

TEST_CASE("reduction loops can be split, moved outside, unrolled and vectorized") {
  const Product<int> p;
  const auto steps = schedule(p.C, i, j, k).split(k, ko, ki, 8);
  p.check(steps.vectorize(ki));
  p.check(steps.reorder(ko, i, ki, j).unroll(ki).vectorize(j).parallel(i));
}

TEST_CASE("prefetching changes no result, even far past the end") {
  const Blur p;
  const auto rows = schedule(p.rows, i, j).split(j, jo, ji, 16).vectorize(ji);
  CHECK(mentions(p.check(rows.prefetch(p.image, i)), "prefetch"));
  CHECK(mentions(p.check(rows.prefetch(p.image, jo, 1'000'000)), "prefetch"));
}

TEST_CASE("a trap in a lane that nobody asked for") {
  const Dim n{"n"};
  const auto Q = compute({n}, [](auto x) { return cast<int>(100 / (27 - x)); });
  Integers q = sentinels(25);
  build(Cpu{}, args(Q), schedule(Q, i).split(i, io, ii, 8).vectorize(ii))(q);
  int total = 0;
  for (const int quotient : q) total += quotient;
  CHECK(total == 230);
}

TEST_CASE("Schedules holds schedules of any type, and other lists") {
  const Blur p;
  Schedules list;
  CHECK(list.empty());
  list.push_back(schedule(p.blur, i, j).parallel(i));
  list.push_back(Schedules{schedule(p.rows, i, j).prefetch(p.image, i)});
  CHECK(list.size() == 2);
  const std::string loops = p.check(list);
  CHECK(mentions(loops, "parallel"));
  CHECK(mentions(loops, "prefetch"));
  list.push_back(list);
  CHECK(Schedules{list, schedule(p.blur, i, j)}.size() == 5);
}

TEST_CASE("lanes that a reduction leaves out keep their value") {
  const Dim n{"n"};
  const auto count = compute({n}, [&](auto x) { return sum(1, reduce_axis(x, n)); });
  const auto plain = schedule(count, i, k);
  for (const Schedules& lanes : {Schedules{plain.split(i, io, ii, 8).vectorize(ii)}, Schedules{plain.vectorize(k)}}) {
    Integers result = sentinels(11);
    build(Cpu{}, args(count), lanes)(result);
    CHECK(result == tabulate(1, 11, [](int, int x) { return 11 - x; }));
  }
}
