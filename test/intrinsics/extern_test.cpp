// Calls that leave the kernel: what they compute, and exactly when they run.
#include "support/printed.hpp"
#include "support/thrown.hpp"
#include "support/workbench.hpp"

#include <atomic>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

using namespace weft;
using namespace weft::test;

namespace {

using Ints = std::vector<int>;

const auto [loop, outer, lanes, step] = axes<"i", "outer", "lanes", "k">();

Ints up_to(int count) {
  Ints numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Records its operand, and returns twice that.
struct Spy {
  int operator()(int x) const { return 2 * seen->emplace_back(x); }
  Ints* seen;
};

/// The automatic schedule, vectors with a tail, and unrolled vectors.
std::vector<Schedules> three_schedules(const Tensor<int, 1>& tensor) {
  const auto split = schedule(tensor, loop).split(loop, outer, lanes, 8);
  return {Schedules(), Schedules(split.vectorize(lanes)),
          Schedules(schedule(tensor, loop)
                        .split(loop, outer, lanes, 4)
                        .vectorize(lanes)
                        .split(outer, loop, step, 2)
                        .unroll(step))};
}

bool has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

double mix(std::int8_t a, bool b, std::uint16_t c, float d, double e) { return a + (b ? 1000 : 0) + c + double{d} + e; }

} // namespace

TEST_CASE("extern: functions are called by name and by pointer") {
  Workbench bench;
  const auto A = bench.input(up_to(19));
  const auto B = compute(A.shape(), [&](Index i) {
    const Expr<double> mixed = call_pure_extern(mix, cast<std::int8_t>(-A[i]), A[i] > 9, 65'535, 0.5F, cast<float>(i));
    return call_pure_extern<int>("abs", A[i] - 9) + cast<int>(mixed) + call_extern<int>("atoi", "100000");
  });
  Ints expected;
  for (const int x : up_to(19)) expected.push_back(std::abs(x - 9) + (x > 9 ? 1000 : 0) + 165'535);
  for (const Schedules& directives : three_schedules(B)) CHECK(bench.compiled(B, directives) == expected);

  CHECK_ERROR_HAS(bench.compiled(compute({}, [] { return call_extern<int>("no_such_function"); })),
                  "workbench.hpp:", "'no_such_function'", "no such symbol");
  CHECK_ERROR_HAS(call_extern<int>(""), "not the name of a function");
}

TEST_CASE("extern: small integers are extended as C requires") {
  const auto x = param<std::int8_t>();
  const auto B =
      compute({}, [&] { return call_extern<int>("abs", x) + call_extern<int>("labs", cast<std::uint16_t>(x), x < 0); });
  const auto kernel = build(Cpu{}, args(x, B), Options{.name = "abs"});
  CHECK(has_all(kernel.source(), {"@abs(i8 signext", "@labs(i16 zeroext", "i1 zeroext"}));
}

TEST_CASE("extern: no call runs on an untaken side, in a tail or outside the shape") {
  Workbench bench;
  Ints seen;
  const Spy spy{&seen};
  const auto A = bench.input(up_to(19));
  const auto check = [&](const Tensor<int, 1>& tensor, const Ints& calls, int total) {
    for (const Schedules& directives : three_schedules(tensor)) {
      seen.clear();
      const Ints result = bench.compiled(tensor, directives);
      CHECK(seen == calls);
      CHECK(std::accumulate(result.begin(), result.end(), 0) == total);
    }
  };
  check(compute(A.shape(), [&](Index i) { return call_pure_extern(spy, A[i]) + 1; }), up_to(19), 361);
  check(compute(A.shape(), [&](Index i) { return select(A[i] % 6 == 0, call_pure_extern(spy, A[i]), 1); }),
        {0, 6, 12, 18}, 87);
  check(
      compute(A.shape(), [&](Index i) { return cast<int>(A[i] > 15 && (A[i] == 17 || call_extern(spy, A[i]) > 33)); }),
      {16, 18}, 2);

  const auto inlined = compute({3}, [&](Index i) { return call_pure_extern(spy, cast<int>(i)); });
  check(compute(A.shape(), [&](Index i) { return constant_exterior(inlined, 0)[i - 7]; }), {0, 1, 2}, 6);
  const auto k = reduce_axis(2);
  check(compute(A.shape(),
                [&](Index i) { return select(i == 11, sum(call_pure_extern(spy, A[i] + cast<int>(k)), k), 0); }),
        {11, 12}, 46);
}

TEST_CASE("extern: an effect happens exactly once") {
  Workbench bench;
  Ints seen;
  const Spy spy{&seen};
  const auto A = bench.input(up_to(3));
  const auto check = [&](const Tensor<int, 1>& tensor, const Ints& calls, const Ints& result) {
    for (const Schedules& directives : three_schedules(tensor)) {
      seen.clear();
      CHECK(bench.compiled(tensor, directives) == result);
      CHECK(seen == calls);
    }
  };
  const auto each = [&](detail::FunctionRef<Expr<int>(Expr<int>)> body) {
    return compute(A.shape(), [&](Index i) { return body(A[i]); });
  };
  // Not merged, folded or dropped.
  check(each([&](auto) { return call_extern(spy, 5) - call_extern(spy, 5); }), Ints(6, 5), {0, 0, 0});
  check(each([&](auto x) { return call_extern(spy, x) * 0; }), {0, 1, 2}, {0, 0, 0});
  check(each([&](auto x) { return after(call_extern(spy, x + 10), call_extern(spy, x + 20), x); }),
        {10, 20, 11, 21, 12, 22}, {0, 1, 2});
  // Not repeated by a check, by two conditions, by a tuple or by inlining.
  const auto copy = compute({5}, [&](Index i) { return cast<int>(i + i); });
  check(each([&](auto x) { return copy[call_extern(spy, x + 0)]; }), {0, 1, 2}, {0, 4, 8});
  check(each([&](auto x) {
          const Expr<int> shared = call_extern(spy, x);
          return select(x > 1, shared, 0) + select(x > 0, shared, 0);
        }),
        {1, 2}, {0, 2, 8});
  const auto [twice, more] = compute(A.shape(), [&](Index i) {
    const Expr<int> shared = call_extern(spy, A[i]);
    return std::tuple(shared, shared + 1);
  });
  check(more, {0, 1, 2}, {1, 3, 5});
  const auto producer = each([&](auto x) { return call_extern(spy, x); });
  const auto consumer = compute({2}, [&](Index i) { return producer[i] + producer[0]; });
  check(consumer, {0, 1, 2}, {0, 2});
  CHECK_ERROR_HAS(bench.compiled(consumer, schedule(producer, loop).compute_inline()), "cannot inline", "call_extern");

  const auto k = reduce_axis(2);
  check(each([&](auto x) { return x + sum(call_extern(spy, 1), k); }), Ints(6, 1), {4, 5, 6});
  CHECK_ERROR_HAS(bench.compiled(each([&](auto x) { return sum(x, reduce_axis(call_extern(spy, x))); })),
                  "decides the bounds");
  CHECK(bench.compiled(each([&](auto x) { return sum(x, reduce_axis(call_pure_extern(spy, x))); })) == Ints{0, 2, 8});
}

TEST_CASE("extern: effects keep their order, and happen where their values are not needed") {
  Workbench bench;
  Ints seen;
  const auto note = [&](int x) { return call_extern(Spy{&seen}, x); };
  const auto A = bench.input<int>({1, 1}, {1});
  const auto B = compute({}, [&] {
    const Expr<int> x = A(0, 0);
    const Action shared = call_extern([&] { seen.push_back(0); });
    return select(x * x * x + 1 > 0, after(shared, note(1), x), 0) + select(x > 0, after(shared, x), 0) +
           constant_exterior(A, 0)(note(2), note(3)) + make_vec(note(4), note(5))[0] + broadcast<2>(note(6))[x + 1] +
           abs(note(7));
  });
  CHECK(bench.compiled(B, rule(op::abs, [](Expr<int>) { return Expr<int>(100); })) == Ints{110});
  CHECK(seen == up_to(8));
}

TEST_CASE("extern: a call decides the size of a temporary") {
  Workbench bench;
  const auto A = bench.input(Ints{1, -300, 2});
  const auto B = compute(A.shape(), [&](Index i) {
    const Expr<int> length = call_pure_extern<int>("abs", A[i]);
    const auto j = reduce_axis(length), k = reduce_axis(length), l = reduce_axis(2);
    return sum(1 + sum(cast<int>(j + k + l), l), j, k);
  });
  const auto plan = schedule(B, loop, outer, step);
  const auto inner = schedule(stage<int, 3>(B, "sum"), loop, outer, lanes, step).compute_at(plan, outer);
  CHECK(bench.compiled(B, plan, inner) == Ints{2, 54'000'000, 16});
}

TEST_CASE("extern: an address rules out working in place, and a prefetch does not") {
  const Dim n{"n"};
  const auto A = placeholder<int>({n}, "A");
  const auto in_place = [&](detail::FunctionRef<Expr<int>(Index)> body) {
    Ints a = up_to(3);
    build(Cpu{}, args(A, compute({n}, [&](Index i) { return body(i); })))(a, a);
    return a;
  };
  CHECK(in_place([&](Index i) { return after(prefetch(A[i + 64]), A[i] * 2); }) == Ints{0, 2, 4});
  const auto pointed_to = [](const int* element) { return *element; };
  CHECK_ERROR_HAS(in_place([&](Index i) { return call_pure_extern(pointed_to, address_of(A[i])); }), "overlap");
}

TEST_CASE("extern: a call combines a reduction") {
  Workbench bench;
  const auto A = bench.input<float>({9, 2}, std::vector<float>(18, 3.F));
  const auto norm = reducer(0.F, [](auto a, auto b) { return call_extern<float>("hypotf", a, b); });
  const auto k = reduce_axis(9);
  const auto B = compute({2}, [&](Index j) { return norm(A(k, j), k); });
  const auto plain = schedule(B, loop, step);
  for (const Schedules& directives :
       {Schedules(), Schedules(plain.split(loop, outer, lanes, 4).reorder(outer, step, lanes).vectorize(lanes)),
        Schedules(plain.split(step, outer, lanes, 4).vectorize(lanes))})
    for (const float result : bench.compiled(B, directives)) CHECK(result == doctest::Approx(9));
}

TEST_CASE("extern: a function reads a row through its address") {
  Workbench bench;
  const auto A = bench.input<int>({2, 3}, up_to(6));
  const auto doubled = compute(A.shape(), [&](Index i, Index j) { return A(i, j) * 2; });
  const auto row_sum = [](const int* row, std::int64_t n) { return std::accumulate(row, row + n, 0); };
  const auto sums = [&](int rows) {
    return compute({rows}, [&](Index i) { return call_pure_extern(row_sum, address_of(doubled(i, 0)), A.shape()[1]); });
  };
  CHECK(bench.compiled(sums(2)) == Ints{6, 24});
  CHECK_ERROR_HAS(bench.compiled(sums(3)), "out of range");
  CHECK_ERROR_HAS(bench.compiled(sums(2), schedule(doubled, loop, step).compute_inline()), "all of it in memory");
  CHECK_ERROR_HAS(address_of(A(0, 0) + 1), "needs an element of a tensor");
}

TEST_CASE("extern: the kernel owns a callable, whose exception stops it and reaches the caller") {
  struct Odd {
    std::int64_t at;
  };
  constexpr int size = 100'000;
  auto calls = std::make_shared<std::atomic<int>>(0);
  const std::weak_ptr<std::atomic<int>> watcher = calls;
  Kernel<std::int64_t, Out<std::int64_t, 1>> kernel;
  {
    const auto bad = param<std::int64_t>();
    const auto visit = [count = std::move(calls)](std::int64_t i, bool fails) {
      ++*count;
      return fails ? throw Odd{i} : -i;
    };
    const auto B = compute({size}, [&](Index i) { return call_extern(visit, i, i == bad); });
    kernel = build(Cpu{.threads = 2}, args(bad, B),
                   schedule(B, loop).split(loop, outer, lanes, 8).vectorize(lanes).parallel(outer));
  }
  std::vector<std::int64_t> b(size);
  std::int64_t thrown = 0;
  try {
    kernel(3, b);
  } catch (const Odd& odd) {
    thrown = odd.at;
  }
  CHECK(thrown == 3);
  CHECK(watcher.lock()->exchange(0) < size);
  kernel(-1, b);
  CHECK(*watcher.lock() == size);
  CHECK(b.back() == 1 - size);
  kernel = {};
  CHECK(watcher.expired());
}

TEST_CASE("hints: print writes a line for each element that reaches it") {
  Workbench bench;
  const auto A = bench.input(up_to(11));
  const auto B = compute(A.shape(), [&](Index i) {
    const Action line = print("{}% \"{}\" {} {} {}", -A[i], cast<float>(i) / 10, i == 1, ~std::uint64_t{0}, 0.1);
    return select(A[i] % 9 == 1, after(line, A[i]), 0);
  });
  for (const Schedules& directives : three_schedules(B))
    CHECK(printed_by([&] { bench.compiled(B, directives); }) ==
          "-1% \"0.100000001\" 1 18446744073709551615 0.10000000000000001\n"
          "-10% \"1\" 0 18446744073709551615 0.10000000000000001\n");
  CHECK_ERROR_HAS(print("{} {}", 1), "1 value", "too many");
  CHECK_ERROR_HAS(print("{}", 1, 2), "2 values", "too few");
}

TEST_CASE("hints: assume removes the check of a gather, only where it holds") {
  const Dim n{"n"}, m{"m"};
  const auto A = placeholder<int>({n}, "A");
  const auto I = placeholder<int>({m}, "I");
  const auto gather = [&](detail::FunctionRef<Expr<int>(Index)> body) {
    return build(Cpu{}, args(A, I, compute({m}, [&](Index i) { return body(i); })));
  };
  const auto is_checked = [&](detail::FunctionRef<Expr<int>(Index)> body) {
    return has(gather(body).loops(), "check ");
  };
  const auto valid = [&](const Index& i) { return I[i] >= 0 && I[i] < n; };
  CHECK(is_checked([&](Index i) { return A[I[i]]; }));
  CHECK(!is_checked([&](Index i) { return A[assume(valid(i), I[i])]; }));
  CHECK(!is_checked([&](Index i) { return select(i + 1 < m, assume(valid(i + 1), A[I[i + 1]]), 0); }));
  CHECK(is_checked([&](Index i) { return A[assume(I[i] >= 0, I[i])]; }));

  const auto partly = gather([&](Index i) { return select(i == 0, assume(valid(i), 100), 0) + A[I[i]]; });
  Ints out(2);
  partly(Ints{5, 6}, Ints{1, 0}, out);
  CHECK(out == Ints{106, 5});
  CHECK_ERROR_HAS(partly(Ints{5, 6}, Ints{1, 2}, out), "out of range");

  CHECK(has(gather([&](Index i) { return I[i] / 4; }).source(), "sdiv"));
  CHECK(!has(gather([&](Index i) { return assume(I[i] >= 0, I[i] / 4); }).source(), "sdiv"));
}

TEST_CASE("hints: likely and prefetch change the code and not the result") {
  const Dim n{"n"};
  const auto A = placeholder<int>({n}, "A");
  const auto B = compute({n}, [&](Index i) {
    return after(prefetch(A[i + 1'000'000'000]), select(likely(i + 1 < n), A[i + 1], A[0] * 7));
  });
  Ints a = up_to(20), expected = a, b(19);
  a.erase(a.begin());
  expected.erase(expected.begin(), expected.begin() + 2);
  expected.push_back(7);
  for (const Schedules& directives : three_schedules(B)) {
    const auto kernel = build(Cpu{}, args(A, B), directives);
    kernel(a, b);
    CHECK(b == expected);
    CHECK(has_all(kernel.source(), {"llvm.prefetch", "branch_weights"}));
    CHECK(has(kernel.loops(), "1000000000"));
    CHECK(!has(kernel.loops(), "check "));
  }
}
