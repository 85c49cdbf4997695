// Calls by name, declared intrinsics and hints, on every target.
#include "support/target.hpp"
#include "support/thrown.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

using namespace weft;
using test::target;

namespace {

using Floats = std::vector<float>;

/// Each target has a function of its own for this, and there is no portable body.
struct Larger : Intrinsic<float(float, float)> {
  static constexpr const char* name = "larger";
  static Rules rules() {
    const auto calling = [](const char* function) {
      return rule(Larger{}, [=](Expr<float> a, Expr<float> b) { return call_pure_extern<float>(function, a, b); });
    };
    return {calling("fmaxf"), calling("fmax").only_for("opencl"), calling("FMax").only_for("vulkan")};
  }
};

Floats sawtooth(int count) {
  Floats numbers;
  for (int i = 0; i < count; ++i) numbers.push_back(static_cast<float>(i * 7 % 23));
  return numbers;
}

} // namespace

TEST_SUITE_BEGIN("portable");

TEST_CASE("externs: a target's own function runs under a condition, in vectors and as a combiner") {
  const Dim n{"n"};
  const auto A = placeholder<float>({n}, "A");
  const auto larger = [](auto a, auto b) { return call_intrinsic(Larger{}, a, b); };
  const auto B = compute({n}, [&](Index i) { return select(i + 1 < n, larger(A[i], A[i + 1]), larger(A[i], 30.F)); });
  const auto C = compute({n}, [&](Index i) { return larger(A[i], 9.F) * 2; });
  const auto largest = compute({3}, [&](Index i) {
    const auto k = reduce_axis(cast<int>(larger(cast<float>(i), 1.F)) * 2);
    return reducer(0.F, larger)(A[k + i], k);
  });
  const auto [i, outer, lanes] = axes<"i", "outer", "lanes">();
  const auto kernel =
      build(target(), args(A, B, C, largest), schedule(C, i).split(i, outer, lanes, 4).vectorize(lanes));

  const Floats a = sawtooth(301);
  Floats b(a.size()), c(a.size()), top(3), pairs, doubled;
  kernel(a, b, c, top);
  for (std::size_t x = 0; x < a.size(); ++x) {
    pairs.push_back(std::max(a[x], x + 1 < a.size() ? a[x + 1] : 30));
    doubled.push_back(std::max(a[x], 9.F) * 2);
  }
  CHECK(b == pairs);
  CHECK(c == doubled);
  CHECK(top == Floats{7, 14, 21});
}

TEST_CASE("externs: hints leave the result alone, and what only a CPU can call throws elsewhere") {
  const Dim n{"n"};
  const auto A = placeholder<float>({n}, "A");
  const auto B = compute({n}, [&](Index i) {
    const Expr<int> key = cast<int>(A[i]);
    return after(prefetch(A[i + 64]), select(likely(key > 0), A[assume(key >= 0 && key < n, key)], -1.F));
  });
  const Floats a = sawtooth(70);
  Floats b(a.size()), expected;
  build(target(), args(A, B))(a, b);
  for (const float key : a) expected.push_back(key > 0 ? a[static_cast<std::size_t>(key)] : -1);
  CHECK(b == expected);

  if (target().name() == "cpu") return;
  const auto called = compute({n}, [&](Index i) { return call_extern([](float x) { return x; }, A[i]); });
  CHECK_ERROR_HAS(build(target(), args(A, called)), "externs_test.cpp:", target().name(), "C++ callable");
  CHECK_ERROR_HAS(build(target(), args(A, B), import_llvm("")), target().name(), "imported LLVM IR");
  const auto missing = compute({n}, [&](Index i) { return call_extern<float>("no_such_function", A[i]); });
  CHECK_ERROR_HAS(build(target(), args(A, missing)), "no_such_function");
}

TEST_SUITE_END();
