// Targets, `args`, `build`, and what a kernel can be called with.
#include "weft/cpu.hpp"
#include "weft/weft.hpp"

#include "support/thrown.hpp"

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

using namespace weft;

namespace {

using Ints = std::vector<int>;

Kernel<In<int, 1>, int, Out<int, 1>> scale(const Target& target = Cpu{}) {
  Dim n{"n"};
  auto A = placeholder<int>({n}, "A");
  auto factor = param<int>("factor");
  auto B = compute(A.shape(), [&](auto i) { return A[i] * factor; }, "B");
  return build(target, args(A, factor, B), Options{.name = "scale"});
}

Ints doubled_by(const Kernel<In<int, 1>, int, Out<int, 1>>& kernel) {
  Ints result(3);
  kernel(Ints{1, 2, 3}, 2, result);
  return result;
}

} // namespace

TEST_CASE("a target can be named by a string") {
  CHECK(doubled_by(scale("cpu")) == Ints{2, 4, 6});
  CHECK(Target(std::string("cpu")).name() == "cpu");
  CHECK(available(Cpu{}));
  CHECK(available("cpu"));
  CHECK_FALSE(available("abacus"));
  CHECK_FALSE(available(Target("cuda:99")));
  CHECK_FALSE(available(Target{}));
  CHECK_ERROR_HAS(Target("abacus"), "kernel_test.cpp:", "'abacus'", "cpu, cuda");
  CHECK_ERROR_HAS(Target("cpu:nonsense"), "kernel_test.cpp:", "nonsense");
  CHECK_ERROR_HAS(scale(Target{}), "empty Target");
}

TEST_CASE("a kernel starts empty, and its copies outlive it") {
  Kernel<In<int, 1>, int, Out<int, 1>> copy;
  CHECK_FALSE(copy);
  CHECK_ERROR_HAS(doubled_by(copy), "empty");
  CHECK_ERROR_HAS(copy.source(), "empty");
  {
    const auto original = scale();
    copy = original;
  }
  CHECK(doubled_by(copy) == Ints{2, 4, 6});
  CHECK(test::has_all(copy.source(), {"define "}));
  CHECK(test::has_all(copy.loops(), {"for ", "B["}));
}

TEST_CASE("any contiguous range, view or array is host data") {
  const auto kernel = scale();
  const int plain[] = {1, 2, 3};
  std::array<int, 3> fixed{};
  Array<int, 1> owned({3});
  Ints grown(3);
  kernel(plain, 2, fixed);
  kernel(std::as_const(fixed), 3, owned);
  kernel(std::as_const(owned), 5, std::span(grown));
  kernel(std::span<const int>(grown), 7, view(fixed.data(), {3}));
  CHECK(fixed == std::array{210, 420, 630});
}

TEST_CASE("a tensor of rank 0 takes one element") {
  auto A = placeholder<std::int64_t>({}, "A");
  auto B = compute({}, [&] { return A() + 1; }, "B");
  const auto kernel = build(Cpu{}, args(A, B));
  std::vector<long long> one{4};
  std::int64_t value = 0;
  Array<std::int64_t, 0> array;
  kernel(one, value);
  kernel(value, array);
  kernel(array, view(one.data(), {}));
  CHECK(one[0] == 7);
  CHECK_ERROR_HAS(kernel(std::vector<long long>{}, value), "'A'", "1 element, not 0");
}

TEST_CASE("a scalar converts to its parameter's type if it fits") {
  auto small = param<std::uint8_t>("small");
  auto real = param<float>("real");
  auto flag = param<bool>("flag");
  Dim n{"n"};
  auto B = compute({n}, [&](auto) { return select(flag, cast<float>(small) * real, 0.f); }, "B");
  const auto kernel = build(Cpu{}, args(small, real, flag, n, B));
  static_assert(std::is_same_v<decltype(kernel), const Kernel<std::uint8_t, float, bool, std::int64_t, Out<float, 1>>>);
  std::vector<float> b(1);
  kernel(255, 2, true, b.size(), b);
  CHECK(b[0] == 510);
  kernel(3, 0.5, true, 1, b);
  CHECK(b[0] == 1.5F);
  CHECK_ERROR_HAS(kernel(256, 1.F, true, 1, b), "'small'", "u8", "256");
  CHECK_ERROR_HAS(kernel(-1, 1.F, true, 1, b), "'small'", "-1");
  CHECK_ERROR_HAS(kernel(1, 1.F, true, UINT64_MAX, b), "'n'", "18446744073709551615");
  CHECK(b[0] == 1.5F);
}

TEST_CASE("build takes schedules, rules and options in any order") {
  Dim n{"n"};
  auto A = placeholder<std::uint32_t>({n}, "A");
  auto B = compute(A.shape(), [&](auto x) { return clz(A[x]); }, "B");
  auto [i, outer, inner] = axes<"i", "outer", "inner">();
  const auto plan = schedule(B, i).split(i, outer, inner, 2);
  const auto seven = rule(op::clz, [](Expr<std::uint32_t> x) { return cast<int>(x) + 7; });
  const Options named{.name = "named"};
  for (const auto& kernel :
       {build(Cpu{}, args(A, B), plan, seven, named), build(Cpu{}, args(A, B), named, seven, Schedules{plan})}) {
    const std::vector<std::uint32_t> a{1, 2, 3};
    Ints b(3);
    kernel(a, b);
    CHECK(b == Ints{8, 9, 10});
    CHECK(test::has_all(kernel.loops(), {"outer"}));
    CHECK_ERROR_HAS(kernel(a, Ints(2)), "'named'");
  }
}

TEST_CASE("an erased kernel checks its arguments at the call") {
  auto A = placeholder<int>({2}, "A");
  ArgumentList list = args(A);
  std::vector<Param<int>> scalars;
  for (int k = 1; k <= 200; ++k) list.push_back(scalars.emplace_back(param<int>("s" + std::to_string(k))));
  list.push_back(compute(
      {2},
      [&](auto i) {
        Expr<int> total = A[i];
        for (int k = 1; k <= 200; ++k) total += scalars[static_cast<std::size_t>(k - 1)] * k;
        return total;
      },
      "B"));
  const AnyKernel kernel = build(Cpu{}, list);

  const Ints a{0, 1};
  Ints b(2);
  std::vector<AnyArgument> given{a};
  for (int k = 1; k <= 200; ++k) given.emplace_back(k);
  CHECK(kernel.output_shapes(given) == std::vector<std::vector<std::int64_t>>{{2}});
  CHECK_ERROR_HAS(kernel(given), "202 arguments, not 201");
  given.emplace_back(b);
  kernel(given);
  CHECK(b == Ints{2'686'700, 2'686'701});
}

TEST_CASE("an erased kernel words each kind of mismatch") {
  const AnyKernel kernel = scale();
  const Ints a{1, 2};
  Ints b(2);
  CHECK_ERROR_HAS(kernel(std::vector<float>(2), 1, b), "'A'", "i32 data of rank 1, not f32");
  CHECK_ERROR_HAS(kernel(view(a.data(), {1, 2}), 1, b), "'A'", "not i32 data of rank 2");
  CHECK_ERROR_HAS(kernel(a, 1.5, b), "'factor'", "a scalar i32, not a scalar f64");
  CHECK_ERROR_HAS(kernel(a, a, b), "'factor'", "not i32 data");
  CHECK_ERROR_HAS(kernel(a, 1LL << 40, b), "'factor'", "cannot hold");
  CHECK_ERROR_HAS(kernel(b, 1, a), "'B'", "const");
  CHECK(b == Ints{0, 0});
  kernel(a, 4, b);
  CHECK(b == Ints{4, 8});
}

TEST_CASE("one kernel serves many callers") {
  const auto kernel = scale(Cpu{.threads = 4});
  constexpr std::size_t size = 300'000;
  std::vector<Ints> results(8, Ints(size));
  std::vector<std::thread> callers;
  callers.reserve(results.size());
  for (int caller = 0; caller < 8; ++caller)
    callers.emplace_back([&, caller] {
      const Ints own(size, caller + 1);
      for (int round = 0; round < 10; ++round) kernel(own, caller + round, results[static_cast<std::size_t>(caller)]);
    });
  for (std::thread& caller : callers) caller.join();
  for (int caller = 0; caller < 8; ++caller)
    CHECK(results[static_cast<std::size_t>(caller)] == Ints(size, (caller + 1) * (caller + 9)));
}

TEST_CASE("a device array on the CPU can wrap the caller's memory") {
  using Row = DeviceArray<int, 1>;
  std::vector numbers{0, 1, 2, 3};
  auto wrapped = Row::wrap(Cpu{}, numbers.data(), {4});
  wrapped.slice(0, 1, 3).upload(std::vector{7, 8});
  CHECK(numbers == std::vector{0, 7, 8, 3});
  CHECK_ERROR_HAS(Row::wrap(Cpu{}, nullptr, {4}), "kernel_test.cpp:", "null pointer");
}
