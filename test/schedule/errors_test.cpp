// Mistakes in schedules that depend on values: each throws with the user's line, the stage, and what to do.
#include "schedule/fixtures.hpp"

using namespace weft;
using namespace weft::test::schedules;

namespace {

const auto [i, j, k, io, ii, jo, ji, f] = axes<"i", "j", "k", "io", "ii", "jo", "ji", "f">();

} // namespace

TEST_CASE("factors and distances out of range") {
  const Blur p;
  const auto s = schedule(p.blur, i, j);
  check_error([&] { return s.split(j, jo, ji, 0); }, {"'j' of 'blur'", "factor of 0", "1 or more"});
  check_error([&] { return s.split(j, jo, ji, parts(-2)); }, {"'j' of 'blur'", "-2 parts"});
  check_error([&] { return s.tile(i, j, io, jo, ii, ji, 4, -1); }, {"'j' of 'blur'", "factor of -1"});
  check_error([&] { return s.prefetch(p.rows, i, -1); }, {"'rows'", "distance of -1"});
  check_error([&] { return s.prefetch(p.rows, i).fuse(i, j, f); }, {"'i' of 'blur'", "prefetches 'rows'"});
}

TEST_CASE("the wrong number of names for a reduction's loops") {
  const Product<int> p;
  check_error([&] { return schedule(p.C, i, j); }, {"'C'", "1 reduction loop", "Give it 3 names"});
  check_error([&] { return schedule(p.C, i, j, k, f); }, {"'C' names 4 loops", "Give it 3 names"});
  const auto scalar = compute({}, [&, r = reduce_axis(p.m)] { return sum(p.A(r, 0), r); }, "scalar");
  check_error([&] { return schedule(scalar); }, {"'scalar'", "Give it 1 name"});
}

TEST_CASE("tensors that have no loops") {
  const Product<int> p;
  check_error([&] { return schedule(p.A, i, j); }, {"'A'", "an input", "cache_read"});
  check_error([&] { return cache_write(p.A); }, {"'A'", "cache_read"});
  check_error([&] { return cache_read(p.A, Scope::local, p.B); }, {"'A' for 'B'"});
  check_error([&] { return schedule(Tensor<int, 1>{}, i); }, {"empty"});
}

TEST_CASE("stage lists the alternatives") {
  const auto make = [](const char* name) {
    const auto step = compute({4}, [](auto x) { return cast<int>(x); }, "step");
    return compute({4}, [&](auto x) { return step(x); }, name);
  };
  const auto out =
      compute({4}, [left = make("left"), right = make("right")](auto x) { return left(x) + right(x); }, "out");
  check_error([&] { return stage<int, 1>(out, "step"); }, {"'left/step', 'right/step'"});
  check_error([&] { return stage<int, 1>(out, "left/right"); }, {"'left' has no producer named 'right'", "'step'"});
  check_error([&] { return stage<int, 1>(out, ""); }, {"'left', 'right'"});
  check_error([&] { return stage<float, 1>(out, "left"); }, {"holds i32", "f32"});
  check_error([&] { return stage<int, 2>(out, "right/step"); }, {"has rank 1", "of rank 2"});
}

TEST_CASE("rfactor of ragged loops") {
  const auto outer = reduce_axis(9);
  const auto inner = reduce_axis(outer);
  const auto S = compute({}, [&] { return sum(outer * inner, outer, inner); }, "S");
  const auto s = schedule(S, j, k);
  check_error([&] { return rfactor(s, k); }, {"'S' at loop 'k'", "extent varies", "Split it"});
  check_error([&] { return rfactor(s.split(j, jo, ji, 2).reorder(k, ji), jo); }, {"'k' depends on loop 'ji'"});
  check_error([&] { return rfactor(s.fuse(j, k, f).split(f, io, ii, 2), ii); }, {"fused"});
}

TEST_CASE("schedules that build rejects") {
  const Blur p;
  const auto with = [&](const Schedules& list) { return build(Cpu{}, args(p.image, p.blur), list); };
  const auto strips = schedule(p.blur, i, j).split(i, io, ii, 4).parallel(ii);
  const auto rows = schedule(p.rows, i, j);
  const auto inside = rows.compute_at(strips, ii);
  check_error([&] { return with({strips, schedule(p.blur, i, j)}); }, {"'blur'", "two schedules"});
  check_error([&] { return with({strips, inside.store_at(strips, j)}); }, {"'rows'", "'j'"});
  check_error([&] { return with({strips, inside.store_at(strips, io)}); }, {"'rows'", "parallel"});
  check_error([&] { return with(schedule(p.blur, i, j).compute_inline()); }, {"'blur'", "output"});
  check_error([&] { return with(schedule(p.blur, i, j).unroll(j)); }, {"'j' of 'blur'", "Split it"});
}

TEST_CASE("compute_at a loop that another reader is outside") {
  const Blur p;
  const auto sharpen = compute(p.blur.shape(), [&](auto y, auto x) { return p.rows(y, x) - p.blur(y, x); }, "sharpen");
  const auto blur = schedule(p.blur, i, j);
  const auto with = [&](const auto& rows) { return build(Cpu{}, args(p.image, sharpen), blur, rows); };
  check_error([&] { return with(schedule(p.rows, i, j).compute_at(blur, j)); }, {"'rows' at loop 'j'", "'sharpen'"});
}
