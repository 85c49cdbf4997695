// The statements of procedures, and how their results meet other stages and the caller's memory.
#include "support/target.hpp"
#include "support/thrown.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

using namespace weft;
using namespace weft::test;

using Ints = std::vector<int>;

TEST_SUITE_BEGIN("portable");

TEST_CASE("procedures: statements take effect in the order written") {
  const Dim n{"n"};
  const auto A = placeholder<int>({n}, "A");
  const auto doubled = compute({n}, [&](auto i) { return A[i] * 2; });
  const auto [sorted, facts] = procedure(std::tuple{doubled, zeros<int>({8})}, [&](Builder& b, auto s, auto f) {
    const auto k = reduce_axis(n);
    const auto weighted_before = sum(s[k] * cast<int>(k), k);
    b.for_each(1, n, [&](auto i) {
      auto j = b.variable(i);
      b.while_loop([&] { return j > 0 && s[j - 1] > s[j]; },
                   [&] {
                     auto held = s[j];
                     s[j] = s[j - 1];
                     s[j - 1] = held;
                     j -= 1;
                     f[0] += 1;
                   });
    });
    f[1] = weighted_before;
    f[2] = sum(s[k] * cast<int>(k), k);
    f[3] = -1;
    b.for_each(n + 100, [&](auto i) {
      b.if_then(s[i] > 6, [&] {
        f[3] = cast<int>(i);
        b.break_loop();
      });
    });
    auto x = b.variable(1), y = b.variable(2);
    auto old = x;
    x = y;
    y = old;
    f[4] = x * 10 + y;
    const auto early = f[5];
    f[5] = 7;
    f[6] = select(n > 1000, s[1000], early + f[5]);
    auto seen = b.local<int>({4});
    b.for_each(n,
               [&](auto i) { b.if_then_else((s[i] & 2) == 0, [&] { seen[0] += 1; }, [&] { seen[s[i] & 3] += 10; }); });
    f[7] = seen[0] + seen[1] + seen[2];
  });
  const auto halved = compute({n}, [&](auto i) { return sorted[n - 1 - i] / 2; });
  Ints a{5, 1, 4, 2, 3}, out(5), found(8);
  build(target(), args(A, halved, facts))(a, out, found);
  CHECK(out == Ints{5, 4, 3, 2, 1});
  CHECK(found == Ints{6, 54, 80, 3, 21, 7, 7, 32});
}

TEST_CASE("procedures: parallel and vector loops, rows and subroutines") {
  const Dim n{"n"};
  const auto A = placeholder<int>({n}, "A");
  const auto table = procedure<int>({5, n}, [&](Builder& b, auto t) {
    const auto gcd = b.subroutine<int(int, int)>(
        [&](auto p, auto q) {
          auto x = b.variable(p), y = b.variable(q);
          b.while_loop([&] { return y != 0; },
                       [&] {
                         const Expr<int> rest = x % y;
                         x = y;
                         y = rest;
                       });
          return x;
        },
        "gcd");
    const auto put = b.subroutine<void(std::int64_t, int)>([&](auto i, auto x) { t(1, i) = x + A[0]; });
    b.parallel_for(n, [&](auto i) {
      t[0][i] = gcd(A[i], 12) + gcd(18, A[i]);
      put(i, t(0, i));
    });
    b.parallel_for(1, n, [&](auto i) { t(2, i) = t(0, i - 1) - A[i]; });
    b.vector_for(n, 8, [&](auto i) {
      auto power = b.variable(1);
      b.require(A[i] > 0, "not positive");
      b.for_each(3, [&](auto j) { b.if_then(A[i] % 3 != 0, [&] { power *= A[(i + j) % n]; }); });
      t(3, i) = power;
    });
    b.for_each(n / 4, [&](auto i) { b.store(t(4, i * 4), b.load<4>(A[i * 4]) + b.load<4>(t(3, i * 4))); });
  });
  const auto kernel = build(target(2), args(A, table));
  for (const int size : {1, 37}) {
    const auto count = static_cast<std::size_t>(size);
    Ints a(count), found(5 * count, -1), wanted(5 * count);
    std::iota(a.begin(), a.end(), 3);
    for (std::size_t i = 0; i < count; ++i) {
      wanted[i] = std::gcd(a[i], 12) + std::gcd(18, a[i]);
      wanted[count + i] = wanted[i] + a[0];
      wanted[2 * count + i] = i == 0 ? 0 : wanted[i - 1] - a[i];
      wanted[3 * count + i] = a[i] % 3 != 0 ? a[i] * a[(i + 1) % count] * a[(i + 2) % count] : 1;
      wanted[4 * count + i] = i < count / 4 * 4 ? a[i] + wanted[3 * count + i] : 0;
    }
    kernel(a, view(found.data(), {5, size}));
    CHECK(found == wanted);
  }
}

TEST_CASE("procedures: in_out updates the caller's memory, and failures reach the caller") {
  const Dim n{"n"};
  const auto cache = placeholder<int>({n}, "cache");
  const auto position = param<int>("position"), x = param<int>("x");
  const auto next = procedure(cache, [&](Builder& b, auto c) {
    b.require(x >= 0, "cannot keep {} at {}", x, position);
    c[position] = x;
    c[c[0]] += 100;
  });
  const Kernel<InOut<int, 1>, int, int> append = build(target(), args(in_out(cache, next), position, x));
  Ints data{2, 0, 0, 0, 0, 0};
  append(data, 5, 9);
  CHECK(data == Ints{2, 0, 100, 0, 0, 9});
  append(view(data.data(), {3}, {2}), 1, 4);
  CHECK(data == Ints{2, 0, 4, 0, 100, 9});
  CHECK_ERROR_HAS(append(data, 6, 1), "'cache' out of range", "index 6", "extent is 6");
  CHECK(data == Ints{2, 0, 4, 0, 100, 9});
  CHECK_ERROR_HAS(append(data, 7, -3), "procedures_test.cpp:", "cannot keep -3 at 7");
  CHECK_ERROR_HAS(append(data, 0, 77), "'cache' out of range", "index 77");

  DeviceArray<int, 1> resident(target(), {4});
  resident.upload(Ints{1, 0, 0, 0});
  append(resident, 3, 5);
  append(resident, 2, 6);
  data.resize(4);
  resident.download(data);
  CHECK(data == Ints{1, 200, 6, 5});
}

TEST_SUITE_END();
