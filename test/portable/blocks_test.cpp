// Procedures that take several launches, and those whose blocks of threads work together.
#include "support/target.hpp"
#include "support/thrown.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

using namespace weft;
using namespace weft::test;

namespace {

using I64 = std::int64_t;
using Ints = std::vector<int>;
using Longs = std::vector<I64>;

/// Builds a procedure of 64 threads.
template <class Body> void build_threads(const Body& body) {
  const auto A = placeholder<int>({64}, "A");
  const auto B = procedure<int>(
      {64}, [&](Builder& b, auto out) { b.for_each(64, thread_x, [&](auto t) { out[t] = body(b, A, t); }); });
  static_cast<void>(build(target(), args(A, B)));
}

} // namespace

TEST_SUITE_BEGIN("portable");

TEST_CASE("blocks: loops around parallel loops keep the order of their statements, and stop at a failure") {
  const Dim n{"n"};
  const auto parent = placeholder<int>({n}, "parent");
  const auto [root, facts] = procedure(std::tuple{parent, zeros<int>({2, 3})}, [&](Builder& b, auto r, auto f) {
    auto next = b.local<int>({n});
    auto changed = b.variable(true);
    auto rounds = b.variable(0);
    const auto first = r[0];
    b.while_loop([&] { return changed; },
                 [&] {
                   b.parallel_for(n, [&](auto i) { next[i] = r[r[i]]; });
                   changed = false;
                   b.for_each(n, [&](auto i) { b.if_then(next[i] != r[i], [&] { changed = true; }); });
                   b.parallel_for(n, [&](auto i) { r[i] = next[i]; });
                   rounds += 1;
                 });
    b.for_each(10, [&](auto k) {
      b.if_then(k == rounds, [&] { b.break_loop(); });
      b.parallel_for(min(rounds, 2), [&](auto y) {
        b.parallel_for(3, [&](auto x) { f(y, x) += cast<int>(k * 100 + y * 10 + x) + first; });
      });
    });
  });
  const auto kernel = build(target(2), args(parent, root, facts));
  Ints chain{1, 2, 3, 4, 4, 5}, roots(6), found(6);
  kernel(chain, roots, view(found.data(), {2, 3}));
  CHECK(roots == Ints{4, 4, 4, 4, 4, 5});
  CHECK(found == Ints{303, 306, 309, 333, 336, 339});
  chain = {1, 2, 0, 4, 77, 5}; // the cycle would keep the loop going
  CHECK_ERROR_HAS(kernel(chain, roots, view(found.data(), {2, 3})), "out of range", "index 77");
}

TEST_CASE("blocks: threads share arrays across barriers, and all reach those that only some need") {
  const Dim n{"n"};
  const auto A = placeholder<int>({n, 64}, "A");
  const auto B = procedure<int>({n, 3, 64}, [&](Builder& b, auto out) {
    b.for_each(n, block_y, [&](auto row) {
      auto s = b.shared<int>({64});
      auto bonus = b.variable(A(row, 0));
      const auto add = b.subroutine<void(I64, int)>([&](auto t, auto x) { s[t] += x; });
      b.for_each(48, thread_x, [&](auto t) {
        auto own = b.variable(A(row, t));
        auto steps = b.variable(0);
        b.while_loop([&] { return steps < 3; },
                     [&] {
                       add(t, own);
                       b.barrier();
                       own = s[47 - t];
                       b.barrier();
                       steps += 1;
                     });
        out(row, 0, t) = own;
      });
      bonus += s[1];
      b.for_each(64, thread_x, [&](auto t) { out(row, 1, t) = s[63 - t] + bonus; });
      b.for_each(2, thread_y, [&](auto y) {
        auto half = b.local<int>({32});
        b.if_then(y == row % 2, [&] {
          const auto corner = out(row, 1, y);
          b.for_each(32, thread_x, [&](auto x) { half[x] = A(row, y * 32 + x) + corner; });
          b.for_each(32, thread_x, [&](auto x) { out(row, 2, y * 32 + x) = half[31 - x]; });
        });
      });
    });
  });
  Ints a(3 * 64), found(9 * 64, -1), wanted(9 * 64);
  std::iota(a.begin(), a.end(), 1);
  for (std::size_t row = 0; row < 3; ++row) {
    const int* const in = &a[row * 64];
    int* const out = &wanted[row * 3 * 64];
    Ints s(64);
    std::copy_n(in, 48, out);
    for (int step = 0; step < 3; ++step) {
      for (std::size_t t = 0; t < 48; ++t) s[t] += out[t];
      std::reverse_copy(s.begin(), s.begin() + 48, out);
    }
    for (std::size_t t = 0; t < 64; ++t) out[64 + t] = s[63 - t] + in[0] + s[1];
    for (std::size_t y = row % 2, x = 0; x < 32; ++x) out[128 + y * 32 + x] = in[y * 32 + 31 - x] + out[64 + y];
  }
  build(target(2), args(A, B))(view(a.data(), {3, 64}), view(found.data(), {3, 3, 64}));
  CHECK(found == wanted);
}

TEST_CASE("blocks: shuffles and votes give the same answers for groups narrower and wider than the device's") {
  const auto A = placeholder<I64>({2, 64}, "A");
  const auto B = procedure<I64>({2, 6, 2, 64}, [&](Builder& b, auto out) {
    b.for_each(2, thread_y, [&](auto y) {
      b.for_each(64, thread_x, [&](auto x) {
        const Expr<I64> v = A(y, x);
        for (const int width : {8, 64}) {
          const auto put = [&](int row, const auto& value) { out(width / 64, row, y, x) = cast<I64>(value); };
          put(0, b.shuffle(v, v, width));
          put(1, b.shuffle_xor(cast<float>(x), 5, width));
          put(2, b.shuffle_up(cast<std::int8_t>(x), 3, width));
          put(3, b.shuffle_down(v, x % 3, width));
          put(4, b.ballot(v % 3 == 0, width));
          const auto some = b.any(x == 9 && y == 1, width), every = b.all(x != 20 || y == 1, width);
          put(5, cast<int>(some) + 2 * cast<int>(every));
        }
      });
    });
  });
  Longs a(128), found(12 * 128), wanted(12 * 128);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<I64>(i * i * 0x1'0000'0007U + i / 5);
  for (const std::size_t width : {8U, 64U}) {
    for (std::size_t t = 0; t < 128; ++t) {
      const std::size_t x = t % 64, lane = t % width, first = t - lane;
      const auto put = [&](std::size_t row, auto value) { wanted[(width / 64 * 6 + row) * 128 + t] = I64(value); };
      std::uint64_t votes = 0;
      for (std::size_t k = 0; k < width; ++k) votes |= std::uint64_t{a[first + k] % 3 == 0} << k;
      put(0, a[first + static_cast<std::size_t>(a[t]) % width]);
      put(1, x ^ 5);
      put(2, lane >= 3 ? x - 3 : x);
      put(3, a[lane + x % 3 < width ? t + x % 3 : t]);
      put(4, votes);
      put(5, (t / width == 73 / width ? 1 : 0) + (t / width == 20 / width ? 0 : 2));
    }
  }
  build(target(), args(A, B))(view(a.data(), {2, 64}), view(found.data(), {2, 6, 2, 64}));
  CHECK(found == wanted);
}

TEST_CASE("blocks: a thread that fails leaves no other at a barrier, or in a loop") {
  const auto next = placeholder<int>({32}, "next");
  const auto length = procedure<int>({32}, [&](Builder& b, auto out) {
    const auto follow = b.subroutine<int(int)>([&](auto at) { return next[at]; });
    b.for_each(32, thread_x, [&](auto t) {
      auto at = b.variable(cast<int>(t));
      b.while_loop([&] { return b.any(at != 0, 32); },
                   [&] {
                     b.if_then(at != 0, [&] {
                       at = follow(at);
                       out[t] += 1;
                     });
                   });
    });
  });
  const auto kernel = build(target(), args(next, length));
  Ints links(32), found(32), wanted(32);
  for (unsigned t = 0; t < 32; ++t) {
    links[t] = static_cast<int>(t / 2);
    wanted[t] = static_cast<int>(std::bit_width(t));
  }
  kernel(links, found);
  CHECK(found == wanted);
  links[5] = 5;
  links[31] = 1 << 30;
  CHECK_ERROR_HAS(kernel(links, found), "'next' out of range", "index 1073741824");
}

TEST_CASE("blocks: a failed requirement keeps later launches from running, and ends a loop that nothing else would") {
  const auto I = placeholder<int>({1}, "I");
  const auto B = procedure<int>({4}, [&](Builder& b, auto out) {
    b.require(I[0] < 4, "cannot reach {}", I[0]);
    b.while_loop([] { return true; },
                 [&] {
                   b.parallel_for(2, [&](auto i) { out[unchecked(I[0] - i)] += 1; });
                   b.require(out[unchecked(I[0])] < 5, "enough");
                 });
  });
  const auto kernel = build(target(), args(I, B));
  Ints found(4);
  CHECK_ERROR_HAS(kernel(Ints{1 << 30}, found), "cannot reach 1073741824");
  CHECK_ERROR_HAS(kernel(Ints{3}, found), "enough");
}

TEST_CASE("blocks: a thread may have large arrays, nested subroutines and a hundred checks") {
  const Dim n{"n"};
  const auto next = placeholder<int>({n}, "next");
  const auto B = procedure<int>({n}, [&](Builder& b, auto out) {
    b.parallel_for(n, [&](auto i) {
      auto visits = b.local<int>({1'100});
      auto is_odd = b.variable(false);
      const auto visit = b.subroutine<void(int)>([&](auto at) {
        visits[at] += cast<int>(i) + 1;
        is_odd = !is_odd;
      });
      const auto visit_twice = b.subroutine<void(int)>([&](auto at) { visit(at), visit(at); });
      auto at = b.variable(cast<int>(i));
      for (int step = 0; step < 100; ++step) at = next[at];
      visit_twice(at);
      visit(1);
      out[i] = visits[1] * 100 + at * 10 + cast<int>(is_odd);
    });
  });
  Ints found(3);
  build(target(2), args(next, B))(Ints{1, 2, 0}, found);
  CHECK(found == Ints{311, 221, 301});
}

TEST_CASE("heavy: blocks: a procedure may have more blocks than the device's grid") {
  const Dim n{"n"};
  const auto B = procedure<int>({n, 2}, [&](Builder& b, auto out) {
    b.for_each(n, block_y, [&](auto y) { b.for_each(2, block_x, [&](auto x) { out(y, x) = cast<int>(y * 2 + x); }); });
  });
  Ints found(131'074), wanted(found.size());
  std::iota(wanted.begin(), wanted.end(), 0);
  build(target(2), args(B))(view(found.data(), {65'537, 2}));
  CHECK(found == wanted);
}

TEST_CASE("blocks: what a failed stage leaves unset bounds no loop of a later one") {
  const auto I = placeholder<int>({2}, "I");
  const auto ends = placeholder<I64>({4}, "ends");
  const auto k = reduce_axis(2);
  const auto end = compute({1}, [&](auto) { return sum(ends[I[k]], k); }, "end");
  const auto total = compute({1}, [&](auto i) {
    const auto j = reduce_axis(end[i]);
    return sum(j * j % 7, j);
  });
  const auto [x, r] = axes<"x", "r">();
  const auto kernel = build(target(), args(I, ends, total), schedule(end, x, r).compute_root());
  const Longs lengths{1, 3, I64{1} << 45, 0};
  Longs found(1);
  kernel(Ints{0, 1}, lengths, found);
  CHECK(found[0] == 7);
  CHECK_ERROR_HAS(kernel(Ints{2, 4}, lengths, found), "'ends' out of range", "index 4");
}

TEST_CASE("blocks: a barrier that only some threads may reach is an error") {
  const auto under_condition = [](Builder& b, auto A, auto t) {
    auto limit = b.variable(3);
    b.if_then(A[t] > 0, [&] { limit = 4; });
    b.if_then(limit > 3, [&] { b.barrier(); });
    return 0;
  };
  CHECK_ERROR_HAS(build_threads(under_condition), "blocks_test.cpp:" + std::to_string(__LINE__ - 3), "barrier",
                  "condition");
  const auto before_break = [](Builder& b, auto A, auto t) {
    const auto wait = b.subroutine<void()>([&] { b.barrier(); });
    b.for_each(8, [&](auto k) {
      wait();
      b.if_then(A[k] == t, [&] { b.break_loop(); });
    });
    return 0;
  };
  CHECK_ERROR_HAS(build_threads(before_break), "barrier", "leave at different times");
  const auto in_uneven_loop = [](Builder& b, auto, auto t) {
    const auto twice = b.subroutine<I64(I64)>([](auto x) { return 2 * x; });
    auto v = b.variable(0);
    b.for_each(twice(t), [&](auto) { v = b.shuffle_xor(v, 1, 2); });
    return Expr<int>(v);
  };
  CHECK_ERROR_HAS(build_threads(in_uneven_loop), "shuffle", "bounds differ");
  const auto by_narrow_vote = [](Builder& b, auto A, auto t) {
    b.if_then(b.any(A[t] > 0, 32), [&] { b.barrier(); });
    return 0;
  };
  CHECK_ERROR_HAS(build_threads(by_narrow_vote), "barrier", "condition");
  CHECK_ERROR_HAS(build_threads([](Builder& b, auto A, auto t) { return b.shuffle(A[t], 0, 24); }), "power of two");
  const auto with_own_array = [](Builder& b, auto, auto t) { return Expr<int>(b.shared<int>({64})[t]); };
  CHECK_ERROR_HAS(build_threads(with_own_array), "outside those over threads");
}

TEST_SUITE_END();
