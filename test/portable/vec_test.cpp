// `Vec` as an element: its lanes, what applies to each of them, and the loops over it.
#include "support/loops.hpp"
#include "support/target.hpp"
#include "support/workbench.hpp"

#include <cmath>

namespace weft::test {
namespace {

TEST_SUITE_BEGIN("portable");

using Rgb = Vec<std::uint8_t, 3>;
using Point = Vec<float, 3>;
using Pair = Vec<std::int32_t, 2>;

template <class T> std::vector<T> generated(int count, T (*element)(int)) {
  std::vector<T> elements;
  for (int i = 0; i < count; ++i) elements.push_back(element(i));
  return elements;
}

constexpr int length = 43;
Rgb pixel(int i) { return {std::uint8_t(i * 7), std::uint8_t(i * 11 + 100), std::uint8_t(255 - i)}; }
Point point(int i) { return {float(i), float(i * i % 17) - 8, 0.5F * float(i % 5)}; }
Pair pair(int i) { return {i * 37 % 23 - 11, i * 5 % 7 - 3}; }

/// Holds `tensor` to the evaluator under the usual schedules, and returns its elements.
template <class T> std::vector<T> checked(Workbench& bench, const Tensor<T, 1>& tensor) {
  const std::vector<T> expected = bench.evaluated(tensor);
  check_schedules(bench, tensor, expected);
  return expected;
}

TEST_CASE("Vec: types mix lane by lane") {
  static_assert(sizeof(Rgb) == 3 && alignof(Point) == alignof(float) && std::is_trivial_v<Vec<f16, 5>>);
  using V = Expr<Vec<f16, 3>>;
  static_assert(std::same_as<decltype(V() * 2), V>);
  static_assert(std::same_as<decltype(V() + Point{}), V>);
  static_assert(std::same_as<decltype(V() * Expr<float>()), Expr<Point>>);
  static_assert(std::same_as<decltype(V() < 0), Expr<Vec<bool, 3>>>);
  static_assert(std::same_as<decltype(select(isnan(V()), 1.F, 0.F)), Expr<Point>>);
  static_assert(std::same_as<decltype(cast<float>(V())), decltype(cast<Point>(V()))>);
  static_assert(std::same_as<decltype(Index() << Expr<Pair>()), Expr<Vec<std::int64_t, 2>>>);
  static_assert(std::same_as<decltype(make_vec(V(), 1, V()[0])), Expr<Vec<f16, 5>>>);
  static_assert(std::same_as<decltype(shuffle<2>(V())), Expr<f16>>);
  static_assert(std::same_as<decltype(sum<int>(Expr<Rgb>(), reduce_axis(1))), Expr<Vec<int, 3>>>);
  CHECK_THROWS_WITH_AS(V()[3], doctest::Contains("a Vec of 3 lanes has no lane 3"), Error);
  CHECK_THROWS_AS((Expr<Rgb>() + Vec<int, 3>{0, 256, 0}), Error);
}

TEST_CASE("Vec: lanes are taken, joined, repeated and shuffled") {
  Workbench bench(target());
  const auto A = bench.input(generated(length, pixel));
  const auto moved = compute(A.shape(), [&](Index i) {
    return make_vec(shuffle<2, 1, 0>(A[i]), 9, broadcast<2>(shuffle<3, 1>(A[i], cast<std::uint8_t>(i))), A[i][i % 4]);
  });
  const auto found = checked(bench, moved);
  CHECK(found[1] == Vec<std::uint8_t, 9>{254, 111, 7, 9, 1, 111, 1, 111, 111});
  CHECK(found[3][8] == 0);
  const auto gray = compute(A.shape(), [&](Index i) {
    const auto weighted = cast<int>(A[i]) * Vec<int, 3>{77, 150, 29};
    return (weighted[0] + weighted[1] + weighted[2]) >> 8;
  });
  CHECK(checked(bench, gray)[1] == (7 * 77 + 111 * 150 + 254 * 29) / 256);
}

TEST_CASE("Vec: bit_cast regroups lanes, lowest first") {
  Workbench bench(target());
  const auto A = bench.input(repeated<std::int32_t>({0x01'02'03'FF, -2}));
  const auto bytes = compute(A.shape(), [&](Index i) { return bit_cast<Vec<std::int8_t, 4>>(A[i]); });
  CHECK(checked(bench, bytes)[0] == Vec<std::int8_t, 4>{-1, 3, 2, 1});
  const auto swapped = compute(
      A.shape(), [&](Index i) { return bit_cast<std::uint32_t>(shuffle<1, 0>(bit_cast<Vec<bf16, 2>>(bytes[i] + 1))); });
  CHECK(checked(bench, swapped)[0] == 0x04'00'02'03);
}

TEST_CASE("Vec: integer operations, conditions and selects") {
  Workbench bench(target());
  const auto A = bench.input(generated(length, pair));
  const auto bias = bench.scalar(Pair{3, -4});
  const auto signs = compute(A.shape(), [&](Index i) { return !(A[i] >= 0) && (i % 3 != 0 || A[i] == bias); }, "signs");
  CHECK(checked(bench, signs)[1] == Vec<bool, 2>{false, false});
  const auto B = compute(A.shape(), [&](Index i) {
    const auto x = A[i];
    return select(signs[i], floordiv(bias, x) + (1 << x), select(i < 20, clamp(x, -2, bias[0]), popcount(x) % x));
  });
  CHECK(checked(bench, B)[2] == Pair{-1, 0});
}

TEST_CASE("Vec: a side reads only if a lane takes it") {
  Workbench bench(target());
  const auto A = bench.input(generated(length, pair));
  const auto near = compute({length + 1}, [&](Index i) { return select(make_vec(i + 1, i) < length, A[i], -1); });
  CHECK(checked(bench, near)[length - 1] == Pair{-1, pair(length - 1)[1]});
  const auto far = compute({length + 1}, [&](Index i) { return select(make_vec(i - 1, i) < length, A[i], -1); });
  CHECK_THROWS_WITH_AS(bench.compiled(far), doctest::Contains("out of range"), Error);
}

TEST_CASE("Vec: reads at any index, and stores at any stride") {
  Workbench bench(target());
  const auto A = bench.input(generated(length, point));
  const auto I = bench.input(generated(length, pixel));
  const auto table = constant({Point{1, 2, 3}, Point{4, 5, 6}});
  const auto B = compute(A.shape(), [&](Index i) {
    return A[length - 1 - i] + A[I[i][0] % length] + mirror(A)[2 * i] + constant_exterior(A, 1)[i - 2] + table[i % 2];
  });
  CHECK(checked(bench, B)[0] == Point{44, -8, 5});

  const auto C = compute({A.shape()[0], 5}, [&](Index y, Index x) { return A[y] * cast<float>(x); });
  const auto [i, j, io, ii] = axes<"i", "j", "io", "ii">();
  CHECK(bench.compiled(C, schedule(C, i, j).split(i, io, ii, 4).vectorize(ii).prefetch(A, io)) == bench.evaluated(C));
}

TEST_CASE("heavy: Vec: intrinsics and rules apply to each lane") {
  Workbench bench(target());
  const auto A = bench.input(generated(length, point));
  const auto exact = compute(A.shape(), [&](Index i) {
    const auto half = cast<f16>(A[i]);
    return cast<bf16>(fma(half, half, 0.1) * 3) + ldexp(cast<bf16>(floor(abs(A[i]))), make_vec(i, 0, -i));
  });
  checked(bench, exact);
  const auto whole = compute(A.shape(), [&](Index i) { return sin(A[i]) + exp(A[i]); });
  const auto apart = compute(A.shape(), [&](Index i) {
    const auto lane = [&](int k) { return sin(A[i][k]) + exp(A[i][k]); };
    return make_vec(lane(0), lane(1), lane(2));
  });
  const Options strict{.math = Math::strict};
  CHECK(bench.compiled(whole, strict) == bench.compiled(apart, strict));
  const auto table = constant({10.F, 20.F});
  const auto looked_up = rule(op::exp, [&](const Expr<float>& x) { return table[cast<int>(x < 0)]; });
  CHECK(bench.compiled(whole, looked_up, rule(op::sin, [](const Expr<float>& x) { return x * 2; }))[1] ==
        Point{12, 6, 11});
}

TEST_CASE("Vec: reductions fold each lane") {
  Workbench bench(target());
  const auto A = bench.input(generated(length, pair));
  const auto r = reduce_axis(A.shape()[0]);
  const auto S = compute({11}, [&](Index y) { return sum(cast<f16>(A[r] * cast<int>(y) + 99), r); });
  const auto [i, k, io, ii, ko, ki] = axes<"i", "k", "io", "ii", "ko", "ki">();
  const auto plain = schedule(S, i, k);
  for (const Schedules& directives : {Schedules(), Schedules(plain), Schedules(plain.reorder(k, i)),
                                      Schedules(plain.split(k, ko, ki, 8).vectorize(ki)),
                                      Schedules(plain.split(i, io, ii, 4).reorder(k, ii).vectorize(ii))})
    CHECK(bench.compiled(S, directives) == bench.evaluated(S));

  const auto lane = reduce_axis(2);
  const auto others = compute({}, [&] {
    return make_vec(argmax(A[r], r), reduce_min(A[r], r), cast<int>(any(A[r] > 5, r)), sum(A[1][lane], lane));
  });
  CHECK(bench(others) == std::vector{Vec<std::int64_t, 7>{18, 4, -11, -3, 1, 0, 5}});
}

TEST_CASE("Vec: host data at any alignment and stride, and params") {
  const auto scale = param<Point>("scale");
  const auto shape = param<Pair>("shape");
  const auto A = placeholder<Point>({(shape * 2)[1]});
  const auto offset = placeholder<Point>({});
  const auto B = compute(A.shape(), [&](Index i) { return A[i] * scale + offset(); });
  const auto kernel = build(target(), args(scale, shape, A, offset, B));
  const std::vector<Point> in = generated(5, point);
  Array<Point, 1> out({2});
  kernel(Point{2, 1, 0}, Pair{0, 1}, view(&in[1], {2}, {2}), Point{0, 0, 7}, out);
  CHECK(out[1] == Point{6, 1, 7});
  const AnyKernel erased = kernel;
  erased(Vec<int, 3>{-1, 1, 0}, Pair{0, 1}, view(&in[3], {2}), Point{0, 5, 0}, out);
  CHECK(out[1] == Point{-4, 13, 0});
  CHECK_THROWS_WITH_AS(erased(1.F, Pair{0, 1}, out, in[0], out), doctest::Contains("f32x3"), Error);
}

TEST_SUITE_END();

TEST_CASE("Vec: it is a vector in a plain loop, and a vectorized loop is dense") {
  const Dim n;
  const auto A = placeholder<Point>({n}, "A");
  const auto B = compute({n}, [&](Index i) { return A[i] * A[i][0]; }, "B");
  const auto [i, io, ii] = axes<"i", "io", "ii">();
  CHECK(occurrences(build(Target("cpu"), args(A, B), schedule(B, i)).source(), "fmul <3 x float>") > 0);
  const std::string code = build(Target("cpu"), args(A, B), schedule(B, i).split(i, io, ii, 8).vectorize(ii)).source();
  CHECK(occurrences(code, "load <24 x float>") > 0);
  CHECK(occurrences(code, "store <24 x float>") > 0);
  CHECK(occurrences(code, "gather") + occurrences(code, "scatter") == 0);
}

} // namespace
} // namespace weft::test
