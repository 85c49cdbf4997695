// A call allocates nothing. This file replaces `operator new` for the whole test program, to count.
#include "support/sanitizers.hpp"

#ifndef WEFT_TEST_SANITIZED

#include "weft/cpu.hpp"
#include "weft/weft.hpp"

#include <doctest/doctest.h>

#include <cstddef>
#include <cstdlib>
#include <new>
#include <vector>

namespace {

thread_local std::size_t allocations = 0;

template <class Action> std::size_t allocations_in(const Action& action) {
  const std::size_t before = allocations;
  action();
  return allocations - before;
}

} // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* const memory = std::malloc(bytes > 0 ? bytes : 1)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

TEST_CASE("a call allocates nothing, unless it needs a dense copy") {
  using namespace weft;
  Dim m{"m"};
  Dim n{"n"};
  auto A = placeholder<float>({2 * m, n + 1}, "A");
  auto gain = param<float>("gain");
  auto B = compute({m, n}, [&](auto y, auto x) { return A(2 * y, x + 1) * gain; }, "B");
  auto [i, j] = axes<"i", "j">();
  std::vector<float> data(64);
  for (const auto& kernel :
       {build(Cpu{}, args(A, gain, B)), build(Cpu{.threads = 2}, args(A, gain, B), schedule(B, i, j).parallel(i))}) {
    const auto call = [&](int inner_stride) {
      kernel(view(&data[0], {4, 3}, {16, 1}), 2, view(&data[4], {2, 2}, {16, inner_stride}));
    };
    call(1); // may start a worker
    CHECK(allocations_in([&] { call(1); }) == 0);
    CHECK(allocations_in([&] { call(2); }) > 0);
  }
}

#endif
