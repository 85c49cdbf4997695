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
