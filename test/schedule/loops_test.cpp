// The directives that only a CPU obeys, and what a schedule records. portable/schedules_test.cpp has the others.
#include "schedule/fixtures.hpp"

#include <cstdint>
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

TEST_CASE("fused tiles run in parallel under either distribution") {
  const Blur p;
  const auto tiles = schedule(p.blur, i, j).tile(i, j, io, jo, ii, ji, 3, 8).fuse(io, jo, f).unroll(ii).vectorize(ji);
  CHECK(mentions(p.check(tiles.parallel(f)), "parallel"));
  CHECK(mentions(p.check(tiles.parallel(f, Distribution::interleaved)), "interleaved"));
}

TEST_CASE("prefetching changes no result, even far past the end") {
  const Blur p;
  const auto rows = schedule(p.rows, i, j).split(j, jo, ji, 16).vectorize(ji);
  CHECK(mentions(p.check(rows.prefetch(p.image, i)), "prefetch"));
  CHECK(mentions(p.check(rows.prefetch(p.image, jo, 1'000'000)), "prefetch"));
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

TEST_CASE("a parallel producer inside a parallel consumer") {
  const Blur p;
  const auto strips = schedule(p.blur, i, j).split(i, io, ii, 4).parallel(io);
  for (const int threads : {1, 2, 8})
    p.check({strips, schedule(p.rows, i, j).parallel(i).compute_at(strips, io)}, Cpu{.threads = threads});
}

TEST_CASE("a cache takes effect only when one of its schedules reaches build") {
  const Product<int> p;
  const auto copy = cache_read(p.B, Scope::local, p.C);
  const auto [acc, out] = cache_write(p.C);
  const std::string neither = p.check(schedule(p.C, i, j, k));
  CHECK_FALSE(mentions(neither, "B.local"));
  CHECK_FALSE(mentions(neither, "C.acc"));
  CHECK(mentions(p.check(schedule(copy, i, j)), "B.local"));
  CHECK(mentions(p.check(schedule(acc, i, j, k)), "C.acc"));
}

TEST_CASE("stage takes the nearest producer of a name, and a path reaches the others") {
  const auto far = compute({4}, [](auto x) { return x; }, "step");
  const auto near = compute({4}, [&](auto x) { return cast<float>(far(x)); }, "step");
  const auto out = compute({4}, [&](auto x) { return near(x); });
  CHECK(detail::handle_of(stage<float, 1>(out, "step")).stage == detail::handle_of(near).stage);
  CHECK(detail::handle_of(stage<std::int64_t, 1>(out, "step/step")).stage == detail::handle_of(far).stage);
}
