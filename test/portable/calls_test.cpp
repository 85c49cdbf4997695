// Faults in calls, devices and the process that other kernel compilers have shipped, and what the host does for a call.
#include "support/target.hpp"
#include "support/thrown.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <malloc.h>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

using namespace weft;
using test::target;

namespace {

using Ints = std::vector<int>;
using Map = Kernel<In<int, 1>, Out<int, 1>>;

bool is_gpu() { return target().name() != "cpu"; }

template <class T> bool counts_from(const std::vector<T>& numbers, std::size_t first) {
  for (const T number : numbers)
    if (number != static_cast<T>(first++)) return false;
  return true;
}

Schedules by_four(const auto& tensor) {
  auto [i, outer, lane] = axes<"i", "outer", "lane">();
  Schedules schedules;
  schedules.push_back(schedule(tensor, i).split(i, outer, lane, 4).vectorize(lane));
  return schedules;
}

} // namespace

TEST_SUITE_BEGIN("portable");

TEST_CASE("calls: any name is safe") {
  Dim n{"int"};
  ArgumentList list;
  std::vector<Input<int, 1>> inputs;
  for (const char* name : {"A", "A", "kernel", "half", "exp", "threadIdx", "2x", "", "global", "a b\"\n*/", "A_offset"})
    list.push_back(inputs.emplace_back(placeholder<int>({n}, name)));
  const auto digits = [&](auto i) {
    Expr<int> total = 0;
    for (const auto& input : inputs) total = total * 2 + input[i];
    return total;
  };
  list.push_back(compute({n}, digits, "get_local_id"));
  const Ints zero{0};
  const Ints one{1};
  Ints result(1);
  build(target(), list, Options{.name = "main"})(one, zero, one, one, zero, zero, one, one, one, zero, one, result);
  CHECK(result[0] == 0b101'1001'1101);
}

TEST_CASE("calls: in place, an element may be read only to compute itself") {
  Dim n{"n"};
  auto A = placeholder<int>({n}, "A");
  Ints numbers{1, 2, 3, 4};
  const Map reverse = build(target(), args(A, compute({n}, [&](auto i) { return A[n - 1 - i]; })));
  CHECK_ERROR_HAS(reverse(numbers, numbers), "cannot be computed in place");
  CHECK(numbers == Ints{1, 2, 3, 4});

  auto B = compute({n}, [&](auto i) { return A[i] + 1; });
  auto k = reduce_axis(3);
  const Map increment = build(target(), args(A, B), by_four(B));
  const Map fold = build(target(), args(A, compute({n}, [&](auto i) { return sum(A[i] + cast<int>(k), k); })));
  Ints host(6);
  DeviceArray<int, 1> resident(target(), {6});
  for (const auto& [kernel, expected] : {std::pair{increment, 1}, std::pair{fold, 6}}) {
    kernel(host, host);
    kernel(resident, resident);
    CHECK(host == Ints(6, expected));
    CHECK(std::ranges::equal(resident.download(), host));
  }
}

TEST_CASE("calls: vectors may start at any element") {
  Dim n{"n"};
  auto A = placeholder<int>({n});
  auto H = placeholder<f16>({n + 1});
  auto B = compute({n}, [&](auto i) { return A[i]; });
  auto G = compute({n}, [&](auto i) { return H[i + 1]; });
  const auto copy = build(target(), args(A, H, B, G), by_four(B), by_four(G));
  Ints numbers(16);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<f16> halves;
  for (const int number : numbers) halves.emplace_back(static_cast<float>(number));
  DeviceArray<int, 1> a(target(), {16});
  DeviceArray<f16, 1> h(target(), {16});
  a.upload(numbers);
  h.upload(halves);
  for (const int from : {0, 1, 3}) {
    for (const int to : {0, 1}) {
      DeviceArray<int, 1> b(target(), {16});
      DeviceArray<f16, 1> g(target(), {16});
      copy(a.slice(0, from, from + 9), h.slice(0, from, from + 10), b.slice(0, to, to + 9), g.slice(0, to, to + 9));
      const auto copied = b.download();
      const auto shifted = g.download();
      for (int i = 0; i < 16; ++i) {
        const bool inside = i >= to && i < to + 9;
        CHECK(copied[i] == (inside ? i - to + from : 0));
        CHECK(static_cast<int>(static_cast<float>(shifted[i])) == (inside ? i - to + from + 1 : 0));
      }
    }
  }
}

TEST_CASE("heavy: calls: one kernel, many callers") {
  Dim n{"n"};
  auto A = placeholder<int>({n});
  auto scale = param<int>();
  const auto table = constant(Ints{0, 1});
  auto k = reduce_axis(n);
  auto total = compute({}, [&] { return sum(table[A[k]], k); });
  const auto kernel = build(target(), args(A, scale, compute({n}, [&](auto i) { return total() * scale + A[i]; })));
  const Stream shared(target());
  Ints wrong(8);
  std::vector<Ints> launched(8, Ints(1));
  std::vector<std::thread> callers;
  for (std::size_t id = 0; id < 8; ++id)
    callers.emplace_back([&, id] {
      const Ints ones(100 + id, 1);
      Ints result(ones.size());
      DeviceArray<int, 1> spaced(target(), {2 * ones.size()});
      spaced.upload(Ints(spaced.size(), 1));
      for (int round = 0; round < 20; ++round) {
        if (round % 2 == 0) kernel(ones, round, result);
        else kernel(spaced.view({ones.size()}, {2}), round, result);
        wrong[id] += result == Ints(ones.size(), static_cast<int>(ones.size()) * round + 1) ? 0 : 1;
      }
      kernel.launch(shared, Ints{1}, id, launched[id]);
    });
  for (std::thread& caller : callers) caller.join();
  shared.wait();
  CHECK(wrong == Ints(8, 0));
  for (std::size_t id = 0; id < 8; ++id) CHECK(launched[id][0] == static_cast<int>(id) + 1);
}

TEST_CASE("heavy: calls: more blocks than a device has") {
  Dim m{"m"};
  Dim n{"n"};
  auto B = compute({m, n}, [&](auto y, auto x) { return cast<int>(y * n + x); });
  auto [i, j, outer, inner] = axes<"i", "j", "outer", "inner">();
  const auto loops = schedule(B, i, j).split(j, outer, inner, 64);
  Schedules schedules;
  if (is_gpu()) schedules.push_back(loops.bind(i, block_y).bind(outer, block_x).bind(inner, thread_x));
  const auto kernel = build(target(), args(B), schedules);
  Ints numbers(4'194'241, -1);
  kernel(view(numbers.data(), {1, numbers.size()}));
  CHECK(counts_from(numbers, 0));
  numbers.assign(65'536, -1);
  kernel(view(numbers.data(), {numbers.size(), 1}));
  CHECK(counts_from(numbers, 0));
}

TEST_CASE("calls: sizes of 0 work, with null pointers too") {
  Dim m{"m"};
  Dim n{"n"};
  Dim depth{"depth"};
  auto A = placeholder<int>({m, depth}, "A");
  auto B = placeholder<int>({depth, n}, "B");
  auto k = reduce_axis(depth);
  auto C = compute({m, n}, [&](auto i, auto j) { return sum(A(i, k) * B(k, j), k); }, "C");
  const auto kernel = build(target(), args(A, B, C));
  int* const null = nullptr;
  Ints c(12, -1);
  kernel(view(null, {0, 3}), view(c.data(), {3, 4}), view(c.data(), {0, 4}, {0, 0}));
  CHECK(c == Ints(12, -1));
  CHECK_ERROR_HAS(kernel(view(null, {1, 1}), view(&c[1], {1, 1}), view(c.data(), {1, 1})), "'A'", "null");
  c.resize(6);
  kernel(view(null, {2, 0}), view(null, {0, 3}), view(c.data(), {2, 3}));
  CHECK(c == Ints(6, 0));
}

TEST_CASE("calls: the extents of intermediate stages are checked too") {
  Dim n{"n"};
  auto A = placeholder<int>({n}, "A");
  auto trimmed = compute({n - 2}, [&](auto i) { return A[i + 1]; }, "trimmed");
  auto k = reduce_axis(n - 2);
  const auto kernel = build(target(), args(A, compute({}, [&] { return sum(trimmed[k], k); })));
  int total = -1;
  CHECK_ERROR_HAS(kernel(Ints(1), total), "'trimmed'", "is -1", "n = 1");
  CHECK(total == -1);
  kernel(Ints{1, 2, 3, 4}, total);
  CHECK(total == 5);
}

TEST_CASE("calls: more scalars than fit in push constants") {
  ArgumentList list;
  std::vector<AnyArgument> values;
  Expr<int> total = 0;
  for (int k = 1; k <= 40; ++k) {
    const auto scalar = param<int>();
    list.push_back(scalar);
    values.emplace_back(k);
    total += scalar * k;
  }
  list.push_back(compute({}, [&] { return total; }));
  int result = 0;
  values.emplace_back(result);
  build(target(), list)(values);
  CHECK(result == 22'140);
}

TEST_CASE("heavy: calls: a buffer one element past lavapipe's storage range") {
  constexpr std::int64_t count = (std::int64_t{128} << 20) / 8 + 1;
  auto A = placeholder<std::int64_t>({Dim{"n"}});
  auto B = compute({2}, [&](auto i) { return A[i * (A.shape()[0] - 1)]; });
  DeviceArray<std::int64_t, 1> large(target(), {count});
  large.slice(0, count - 1, count).upload(std::int64_t{7});
  std::vector<std::int64_t> ends{-1, -1};
  build(target(), args(A, B))(large, ends);
  CHECK(ends == std::vector<std::int64_t>{0, 7});
}

TEST_CASE("calls: a shared subexpression is not walked as a tree") {
  auto x = param<std::uint32_t>();
  Expr<std::uint32_t> mixed = x;
  std::uint32_t expected = 5;
  for (int level = 0; level < 64; ++level) {
    mixed = mixed * 3 + (mixed >> 7);
    expected = expected * 3 + (expected >> 7);
  }
  std::uint32_t result = 0;
  const auto kernel = build(target(), args(x, compute({}, [&] { return mixed; })));
  kernel(5, result);
  CHECK(result == expected);
  CHECK(kernel.source().size() < 100'000);
}

TEST_CASE("heavy: calls: a deep expression is right, and a deeper one a clean error") {
  auto x = param<std::uint32_t>();
  const auto chain = [&](int length) {
    Expr<std::uint32_t> e = x;
    for (int step = 0; step < length; ++step) e = (e ^ x) * 3 + 1;
    return build(target(), args(x, compute({}, [&] { return e; })));
  };
  std::uint32_t expected = 1;
  for (int step = 0; step < 1'000; ++step) expected = (expected ^ 1) * 3 + 1;
  std::uint32_t result = 0;
  chain(1'000)(1, result);
  CHECK(result == expected);
  CHECK_ERROR_HAS(chain(100'000), "operations deep");
}

TEST_CASE("calls: a check that searches refuses just the calls that read out of range") {
  Dim n{"n"};
  auto A = placeholder<int>({Dim{"m"}}, "A");
  const Map squares = build(target(), args(A, compute({n}, [&](auto i) { return A[i * i - i * (i - i % 3)]; })));
  Ints numbers(2'000);
  std::iota(numbers.begin(), numbers.end(), 0);
  Ints result(1'001, -1);
  squares(numbers, view(result.data(), {1'000}));
  CHECK((result[997] == 997 && result[998] == 1'996 && result[999] == 0));
  result.assign(1'002, -1);
  CHECK_ERROR_HAS(squares(numbers, result), "calls_test.cpp:", "'A'", "2002", "2000");
  CHECK(result == Ints(1'002, -1));
}

TEST_CASE("calls: an index that depends on data fails with the same words everywhere") {
  auto table = placeholder<int>({Dim{"m"}}, "table {}");
  auto picks = placeholder<std::int64_t>({Dim{"n"}});
  auto B = compute(picks.shape(), [&](auto i) { return table[picks[i]]; }, "B");
  const auto kernel = build(target(), args(table, picks, B));
  const Ints numbers{4, 5, 6};
  Ints result(2);
  for (const std::int64_t outside : {std::int64_t{3}, std::int64_t{-1}, -(std::int64_t{5} << 32)}) {
    const std::vector<std::int64_t> chosen{0, outside};
    CHECK_ERROR_HAS(kernel(numbers, chosen, result),
                    "calls_test.cpp:", "'B' reads 'table {}' out of range: index " + std::to_string(outside),
                    "extent is 3");
  }
  CHECK_ERROR_HAS(kernel(Ints{}, std::vector<std::int64_t>{0, 0}, result), "table");
  kernel(numbers, std::vector<std::int64_t>{2, 0}, result);
  CHECK(result == Ints{6, 4});
}

TEST_CASE("calls: a temporary that is too large is an error that names it") {
  Dim n{"n"};
  auto wide = compute({n}, [&](auto i) { return cast<int>(i); }, "wide");
  auto B = compute({2}, [&](auto i) { return wide[i * (n - 1)]; });
  auto [i] = axes<"i">();
  const auto kernel = build(target(), args(n, B), schedule(wide, i).compute_root());
  Ints ends(2);
  CHECK_ERROR_HAS(kernel(std::int64_t{1} << 46, ends), "calls_test.cpp:", "out of memory", "'wide'");
  kernel(5, ends);
  CHECK(ends == Ints{0, 4});
}

TEST_CASE("heavy: calls: building, running and dropping kernels leaves memory flat") {
  const Ints weights(16'384, 1);
  Ints result(weights.size());
  const auto bytes_after = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      auto A = placeholder<int>({weights.size()});
      const auto table = constant(weights);
      const Stream stream(target());
      build(target(), args(A, compute(A.shape(), [&](auto i) { return A[i] + table[i]; })))
          .launch(stream, DeviceArray<int, 1>(target(), {weights.size()}), result);
      stream.wait();
    }
    const auto heap = mallinfo2();
    return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
  };
  // Each round handles several arrays of 64 KiB. WEFT_TEST_ROUNDS=1000 gives a longer run.
  const char* const given = std::getenv("WEFT_TEST_ROUNDS");
  const int rounds = given ? std::stoi(given) : 20;
  // A leak shows in every stretch of rounds. A table that a driver enlarges shows in one.
  const std::int64_t start = bytes_after(5), middle = bytes_after(rounds), end = bytes_after(rounds);
  INFO("it grew by ", middle - start, " and then by ", end - middle, " bytes");
  CHECK(std::min(middle - start, end - middle) < std::int64_t{512} << 10);
  CHECK(result == weights);
}

TEST_SUITE_END();
