// What a procedure may not say, which memory it shares, and its calls out of the kernel.
#include "support/thrown.hpp"
#include "weft/weft.hpp"

#include <optional>
#include <string>
#include <vector>

using namespace weft;

namespace {

using Ints = std::vector<int>;

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

void check_rejected(void (*body)(Builder&, Mutable<int, 1>), const std::string& part) {
  CHECK_ERROR_HAS(procedure<int>({4}, body), "procedure_test.cpp:", part);
}

} // namespace

TEST_CASE("procedure: what is out of scope or out of place throws") {
  check_rejected(
      [](Builder& b, Mutable<int, 1> h) {
        Expr<int> last;
        b.for_each(4, [&](auto i) { last = h[i]; });
        h[0] = last;
      },
      "outside the loop that made it");
  check_rejected(
      [](Builder& b, Mutable<int, 1> h) {
        std::optional<Variable<int>> inner;
        b.if_then(h[0] > 0, [&] { inner.emplace(b.variable(1)); });
        h[0] = inner.value();
      },
      "outside the branch that made it");
  check_rejected([](Builder&, Mutable<int, 1> h) { h[0] = h[reduce_axis(4)]; }, "'k' has no value here");
  check_rejected([](Builder& b, Mutable<int, 1>) { b.break_loop(); }, "no loop to break out of");
  check_rejected([](Builder& b, Mutable<int, 1>) { b.parallel_for(4, [&](auto) { b.break_loop(); }); }, "no order");
  check_rejected([](Builder& b, Mutable<int, 1>) { b.vector_for(4, 0, [](auto) {}); }, "0 lanes");
  check_rejected([](Builder& b, Mutable<int, 1> h) { b.require(h[0] > 0, "{} and {}", 1); }, "1 number for the 2");
  check_rejected([](Builder&, Mutable<int, 1> h) { compute({4}, [&](auto i) { return h[i]; }); }, "has no value");

  check_rejected(
      [](Builder& b, Mutable<int, 1> h) {
        const auto k = reduce_axis(4);
        const auto before = h[k];
        b.for_each(4, [&](auto i) { h[i] = sum(before * cast<int>(i), k); });
      },
      "uses a value from after it");

  std::optional<Mutable<int, 1>> kept;
  procedure<int>({4}, [&](Builder&, auto h) { kept = h; });
  CHECK_ERROR_HAS(kept.value()[0], "after the procedure");
}

TEST_CASE("procedure: memory is copied only where old values are still needed") {
  const Dim n{"n"};
  const auto A = placeholder<int>({n}, "A");
  const auto k = reduce_axis(n);
  const auto run = [&](const Tensor<int, 1>& after, const Ints& wanted, std::size_t temporaries) {
    const auto kernel = build(Cpu{}, args(in_out(A, after)));
    Ints data{1, 2, 3};
    kernel(data);
    CHECK(data == wanted);
    CHECK(occurrences(kernel.loops(), "on the heap") == temporaries);
  };
  const auto bump = [](Builder&, auto h) { h[0] += 10; };
  const auto total = compute({}, [&] { return sum(A[k], k); });
  run(procedure(procedure(A, bump), bump), {21, 2, 3}, 0);
  run(procedure(compute({n}, [&](auto i) { return A[i] * 2; }), bump), {12, 4, 6}, 0);
  run(procedure(A, [&](Builder& b, auto h) { b.for_each(n, [&](auto i) { h[i] += total(); }); }), {7, 8, 9}, 0);
  run(procedure(A, [&](Builder& b, auto h) { b.for_each(n, [&](auto i) { h[i] = A[n - 1 - i]; }); }), {3, 2, 1}, 1);
  const auto larger = compute({n}, [&](auto i) { return sum(A[k], k) + A[i]; });
  CHECK(occurrences(build(Cpu{}, args(in_out(A, procedure(A, [&](Builder&, auto h) { h[0] = larger[0]; })))).loops(),
                    "on the heap") == 1);
  run(compute({n}, [&](auto i) { return A[i] + 1; }), {2, 3, 4}, 0);
  run(compute({n}, [&](auto i) { return A[n - 1 - i]; }), {3, 2, 1}, 1);

  const auto once = procedure(A, bump), twice = procedure(once, bump);
  const auto change = compute({n}, [&](auto i) { return twice[i] * 100 + once[i] - A[i]; });
  Ints data{1, 2}, other(2);
  build(Cpu{}, args(in_out(A, twice), change))(data, other);
  CHECK(data == Ints{21, 2});
  CHECK(other == Ints{2110, 200});

  const auto reversing = procedure<int>({n}, [&](Builder& b, auto h) { b.for_each(n, [&](auto i) { h[i] = A[i]; }); });
  CHECK_ERROR_HAS(build(Cpu{}, args(A, reversing))(data, data), "overlap");
  CHECK_ERROR_HAS(in_out(once, twice), "not a placeholder");
  CHECK_ERROR_HAS(in_out(A, zeros<int>({3})), "one shape");
  CHECK_ERROR_HAS(build(Cpu{}, args(A, in_out(A, once))), "listed twice");
}

TEST_CASE("procedure: variables and elements take the idioms of C++") {
  const auto H = procedure<int>({7}, [](Builder& b, auto h) {
    auto x = b.variable(1), y = b.variable(2), next = b.variable(0);
    b.for_each(3, [&](auto) { std::swap(x, y); });
    h[next++] = x;
    h[next++] = y;
    h[++next] = 5;
    h[2] = h[3]++;
    swap(h[0], h[3]);
    auto own = b.local<int>(h.shape());
    --own[6];
    h[4] = own[6]--;
    h[5] = own[6];
    atomic_add(address_of(h[6]), next);
  });
  Ints h(7);
  build(Cpu{}, args(H))(h);
  CHECK(h == Ints{6, 1, 5, 2, -1, -2, 3});
}

TEST_CASE("procedure: each reduction sees memory as it was where it is written") {
  const Dim n{"n"};
  const auto A = placeholder<int>({n}, "A");
  const auto [H, found] = procedure(std::tuple{A, zeros<int>({5})}, [&](Builder& b, auto h, auto f) {
    const auto k = reduce_axis(n), more = reduce_axis(n + 1);
    const auto largest = reduce_max(h[k], k);
    b.for_each(n, [&](auto i) { h[i] *= 10; });
    const auto spread = sum(h[k] - largest, k);
    const auto of_input = sum(A[k], k);
    const auto weighted = sum(h[k] * of_input, k);
    const auto guarded = select(n > 100, sum(h[more], more), -1);
    h[0] = 0;
    f[0] = of_input;
    f[1] = spread;
    f[2] = weighted;
    f[3] = guarded;
    f[4] = sum(h[k] + spread, k);
  });
  Ints f(5);
  build(Cpu{}, args(A, found))(Ints{1, 2, 3}, f);
  CHECK(f == Ints{6, 51, 360, -1, 203});
}

TEST_CASE("procedure: a reduction inside another runs once, if it uses none of that one's axes") {
  const Dim n{"n"};
  const auto A = placeholder<int>({n}, "A");
  const auto count = param<int>("count");
  int calls = 0;
  const auto counted = [&](int x) { return ++calls, x; };
  const auto H = procedure<int>({}, [&](Builder&, auto h) {
    const auto k = reduce_axis(count), j = reduce_axis(3);
    h() = sum(A[k] - reduce_max(call_pure_extern(counted, A[j]), j), k);
  });
  const auto kernel = build(Cpu{}, args(A, count, H));
  int h = 1;
  kernel(Ints{}, 0, h);
  CHECK(h == 0);
  kernel(Ints{1, 2, 3, 4}, 4, h);
  CHECK(h == -2);
  CHECK(calls == 3);
}

TEST_CASE("procedure: statements share an expression that a C++ loop extends") {
  constexpr std::size_t steps = 100;
  const auto A = placeholder<unsigned>({steps}, "A");
  const auto H = procedure(A, [&](Builder&, auto h) {
    Expr<unsigned> hash;
    for (std::size_t i = 0; i < steps; ++i) {
      hash = (hash ^ h[i]) * 12345;
      h[i] = hash + 1;
    }
  });
  std::vector<unsigned> data(steps, 7), wanted;
  for (unsigned hash = 0; wanted.size() < steps; wanted.push_back(hash + 1)) hash = (hash ^ 7) * 12345;
  const auto kernel = build(Cpu{}, args(in_out(A, H)));
  kernel(data);
  CHECK(data == wanted);
  CHECK(occurrences(kernel.loops(), "12345") < 10 * steps);
}

TEST_CASE("procedure: extern calls run once, and may write through addresses") {
  Ints log;
  const auto note = [&](int x) { return log.push_back(x), x + 1; };
  const auto A = placeholder<int>({2}, "A");
  const auto H = procedure<int>({4}, [&](Builder& b, auto h) {
    const auto first = call_extern(note, A[0]);
    h[0] = first;
    h[1] = first + select(A[1] > 0, call_extern(note, -1), 0);
    b.run(call_extern(note, 20));
    const auto before = h[2];
    b.run(call_extern([](int* to, const int* from) { to[0] = to[1] = *from; }, address_of(h[2]), address_of(A[0])));
    h[3] += h[2] + before;
  });
  const auto last = procedure([&](Builder& b) { b.run(call_extern(note, H[3])); });
  Ints h(4);
  build(Cpu{}, args(A, H), last)(Ints{5, 0}, h);
  CHECK(h == Ints{6, 6, 5, 10});
  CHECK(log == Ints{5, 20, 10});

  const auto G = procedure<int>({2}, [&](Builder&, auto g) {
    const auto surely = call_extern(note, 1), perhaps = select(A[1] > 0, call_extern(note, 2), 0);
    g[0] = surely + perhaps;
    g[1] = surely * perhaps;
  });
  Ints g(2);
  log.clear();
  build(Cpu{}, args(A, G))(Ints{0, 1}, g);
  CHECK(g == Ints{5, 6});
  CHECK(log == Ints{1, 2});

  const auto positive = procedure([&](Builder& b) { b.require(A[1] > 0, "not positive"); });
  CHECK_ERROR_HAS(build(Cpu{}, args(A), positive)(Ints{5, 0}), "not positive");
}

TEST_CASE("procedure: a subroutine is emitted once, and plain parallel loops get vectors and one check") {
  const Dim n{"n"}, m{"m"};
  const auto A = placeholder<float>({m}, "A");
  const auto H = procedure<float>(
      {n},
      [&](Builder& b, auto h) {
        const auto odd = b.subroutine<float(float)>([&](auto x) { return x * 12345.f; });
        b.parallel_for(n, [&](auto i) { h[i] = A[i] + 1; });
        h[0] = odd(h[0]) + odd(h[1]);
      },
      "H");
  const auto kernel = build(Cpu{}, args(A, H));
  CHECK(occurrences(kernel.loops(), "12345") == 1);
  CHECK(occurrences(kernel.loops(), "A[ramp") > 0);
  std::vector<float> h(3, -1);
  CHECK_ERROR_HAS(kernel(std::vector<float>{0, 1}, h), "indexes 'A' out of range");
  CHECK(h == std::vector<float>(3, -1));
  kernel(std::vector<float>{0, 1, 2, 3}, h);
  CHECK(h == std::vector<float>{37035, 2, 3});
}
