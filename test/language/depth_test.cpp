// Expressions that are very deep, or that would be huge if they were walked as trees.
#include "support/thrown.hpp"
#include "support/workbench.hpp"

#include <pthread.h>

using namespace weft;
using namespace weft::test;

namespace {

template <class T> T affine_chain(T e, int steps) {
  for (int step = 0; step < steps; ++step) e = 3 * e + 1;
  return e;
}

void on_small_stack(void (*action)()) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, std::size_t{256} << 10) == 0);
  const auto run = [](void* erased) -> void* {
    CHECK_NOTHROW((*static_cast<void (**)()>(erased))());
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, run, static_cast<void*>(&action)) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

} // namespace

TEST_CASE("depth: a long chain works, and a longer one throws, on a small stack") {
  on_small_stack([] {
    Workbench bench;
    const auto A = bench.input<unsigned>({1, 2});
    const auto k = reduce_axis(2);
    CHECK(bench(compute({1}, [&](auto i) { return affine_chain(A[i], 4000); })) == std::vector{affine_chain(1U, 4000)});
    CHECK(bench(compute({}, [&] { return affine_chain(sum(A[k], k), 4000); })) == std::vector{affine_chain(3U, 4000)});
    CHECK_ERROR_HAS(compute({1}, [&](auto i) { return affine_chain(A[i], 100'000); }), "depth_test.cpp:", "deep");
  });
}

TEST_CASE("depth: an expression that uses the previous one twice stays small") {
  const auto grow = [](auto e) {
    for (int level = 0; level < 64; ++level) e = (e >> 3) + e * 5;
    return e;
  };
  check_each<unsigned, unsigned>(grow, {1, 12345}, {grow(1U), grow(12345U)});
}

TEST_CASE("depth: sharing survives selects above a guarded read and a guarded reduction") {
  Workbench bench;
  const auto A = bench.input<unsigned>({1, 2, 3});
  const auto k = reduce_axis(3);
  const auto steps = [](Expr<unsigned> e) {
    for (int level = 0; level < 64; ++level) e = select(Expr<unsigned>(level) % 3 == 0, e + 1, e * 3);
    return e;
  };
  const auto masks = [](Index i, Expr<unsigned> e) {
    for (int level = 0; level < 64; ++level) e = select(i > level, e * 2, 0) + e;
    return e;
  };
  CHECK(bench(compute({4}, [&](auto i) { return masks(i, constant_exterior(A, 7)[i]); })) ==
        std::vector<unsigned>{1, 6, 27, 189});
  CHECK(bench(compute({2}, [&](auto i) { return masks(i, select(i > 0, sum(A[k], k), 1)); })) ==
        std::vector<unsigned>{1, 18});
  unsigned expected = 6;
  for (int level = 0; level < 64; ++level) expected = level % 3 == 0 ? expected + 1 : expected * 3;
  CHECK(bench(compute({2}, [&](auto i) { return steps(select(i > 0, sum(A[k], k), 1)); }))[1] == expected);
}

TEST_CASE("depth: reductions that each use the previous one twice make one stage each") {
  Workbench bench;
  const auto A = bench.input<unsigned>({1, 2});
  const auto k = reduce_axis(2);
  const auto nested = compute({}, [&] {
    Expr<unsigned> e = 1;
    for (int level = 0; level < 20; ++level) e = sum(e * A[k], k) - reduce_min(e * A[k], k);
    return e;
  });
  CHECK(bench(nested) == std::vector{1U << 20});
}
