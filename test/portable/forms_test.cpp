// Scans and scatters, with and without schedules, against plain loops.
#include "support/numbers.hpp"
#include "support/thrown.hpp"

#include <numeric>

using namespace weft;
using namespace weft::test;

namespace {

using Int = std::int64_t;
using At = const Indices&;

bool is_cpu() { return target().name() == "cpu"; }

/// `step(state, position)` along `axis`.
Numbers scanned(const Indices& shape, std::size_t axis, bool backward, double initial,
                const std::function<double(double, At)>& step) {
  Numbers result(shape, [](At) { return 0.; });
  for_each_position(shape, [&](Indices at) {
    const bool is_first = at[axis] == 0;
    if (backward) at[axis] = shape[axis] - 1 - at[axis];
    Indices before = at;
    before[axis] += backward ? 1 : -1;
    result[at] = step(is_first ? initial : result(before), at);
  });
  return result;
}

/// Composes the maps x -> a * x + b, which is associative but not commutative.
auto affine_maps() {
  return reducer(std::tuple{1U, 0U},
                 [](auto f, auto g) { return std::tuple{get<0>(f) * get<0>(g), get<1>(f) * get<0>(g) + get<1>(g)}; });
}

double affine_step(double x, double a, double b) { return static_cast<unsigned>(static_cast<Int>(x * a + b)); }

const auto [i, j, outer, inner, middle, lanes, all_of_them] =
    axes<"i", "j", "outer", "inner", "middle", "lanes", "all">();

} // namespace

TEST_SUITE_BEGIN("portable");

TEST_CASE("scan: recurrences along each axis, in both directions, over tuples") {
  Trial trial;
  const Numbers x = scattered({7, 37}, -50, 50, 1), none = scattered({0, 3});
  const auto X = trial.sized_at_call<int, 2>(x), E = trial.sized_at_call<int, 2>(none);
  const auto halve = [&](auto state, auto y, auto z) { return (state >> 1) + X(y, z); };
  const auto halved = [&](double state, At at) { return std::floor(state / 2) + x(at); };
  trial.expect(scan(X.shape(), 9, halve), scanned(x.shape, 0, false, 9, halved));
  trial.expect(
      scan(X.shape(), X, halve, {.axis = -1, .backward = true}),
      scanned(x.shape, 1, true, 0, [&](double state, At at) { return halved(at[1] == 36 ? x(at) : state, at); }));
  trial.expect(scan(E.shape(), E, [](auto state, auto...) { return state + 1; }), none);

  // The second member remembers the step before, and the step has a reduction of its own.
  const auto k = reduce_axis(X.shape()[1]);
  const auto [now, before] = scan({X.shape()[0]}, std::tuple{1, Int{0}}, [&](auto state, auto y) {
    return std::tuple{get<0>(state) + cast<int>(get<1>(state)) + sum(X(y, k), k), get<0>(state)};
  });
  double last = 0;
  const Numbers expected = scanned({7}, 0, false, 1, [&](double state, At at) {
    const double row = std::accumulate(x.data.begin() + at[0] * 37, x.data.begin() + at[0] * 37 + 37, 0.);
    return state + std::exchange(last, state) + row;
  });
  trial.expect(now, expected);
  trial.expect(before, {{7}, [&](At at) { return at[0] == 0 ? 1 : expected({at[0] - 1}); }});

  const auto tiled = scan(X.shape(), 9, halve, {.backward = true}, "tiled");
  trial.expect(tiled, scanned(x.shape, 0, true, 9, halved));
  trial.run(target(), schedule(tiled, i, j)
                          .split(i, outer, inner, 3)
                          .split(j, j, lanes, 4)
                          .reorder(outer, j, inner)
                          .unroll(inner)
                          .vectorize(lanes));
}

TEST_CASE("scan: threads and lanes share an associative one, and keep its order") {
  Trial trial;
  const Numbers a = scattered({2, 301}, 1, 9, 1), b = scattered({2, 301}, 0, 99, 1);
  const auto A = trial.fixed<unsigned, 2>(a), B = trial.fixed<unsigned, 2>(b);
  const auto [slope, offset] = prefix_scan(std::tuple{A, B}, affine_maps(), {.axis = 1, .backward = true});
  trial.expect(offset, scanned(a.shape, 1, true, 0, [&](double x, At at) { return affine_step(x, a(at), b(at)); }));
  const auto peaks = prefix_scan(B, Combine::max, {1});
  trial.expect(peaks, scanned(b.shape, 1, false, 0, [&](double peak, At at) { return std::max(peak, b(at)); }));
  // 12 does not divide 50, nor 8 divide 12, so the threads start at uneven steps and vectors end early.
  const auto runs = schedule(slope, i, j)
                        .split(j, outer, middle, 50)
                        .split(middle, middle, inner, 12)
                        .split(inner, inner, lanes, 8)
                        .vectorize(lanes);
  trial.run(target(),
            is_cpu() ? Schedules(runs.parallel(middle)) : Schedules(runs.bind(outer, block_x).bind(middle, thread_x)));
}

TEST_CASE("heavy: scan: a prefix sum of ten million elements") {
  const auto A = placeholder<int>({Dim("n")}, "A");
  const auto kernel = build(target(2), args(A, prefix_scan(A, Combine::sum)));
  for (const std::size_t size : {10'000'000U, 65'537U, 17U, 1U, 0U}) {
    std::vector<int> terms(size), sums(size, 77), expected(size);
    for (std::size_t at = 0; at < size; ++at) terms[at] = static_cast<int>(at * at % 101) - 40;
    std::partial_sum(terms.begin(), terms.end(), expected.begin());
    kernel(terms, sums);
    CHECK((sums == expected));
  }
}

TEST_CASE("forms: Math::strict adds floats in order") {
  const Numbers x = scattered({700}, -9999, 9999, 1.1);
  Trial trial;
  const auto X = trial.sized_at_call<float, 1>(x);
  const Numbers sums = scanned(
      {700}, 0, false, 0, [&](double so_far, At at) { return static_cast<float>(so_far) + static_cast<float>(x(at)); });
  trial.expect(prefix_scan(X, Combine::sum), sums);
  trial.expect(scatter(
                   zeros<float>({}), X.shape(), [&](auto k) { return std::tuple{X[k]}; }, Combine::sum),
               {{}, std::vector{sums.data.back()}});
  trial.run(target(2), Options{.math = Math::strict});
}

TEST_CASE("scatter: each combiner, with duplicates, conditions and indices of any rank") {
  Trial trial;
  const Numbers y = scattered({20, 15}, 0, 2, 1), z = scattered({20, 15}, -1, 4, 1),
                v = scattered({20, 15}, -90, 90, 1);
  const Numbers start = scattered({3, 5}, -9, 9, 1);
  const auto Y = trial.fixed<std::uint8_t, 2>(y);
  const auto Z = trial.fixed<int, 2>(z), V = trial.fixed<int, 2>(v), S = trial.sized_at_call<int, 2>(start);
  const auto expect = [&](const auto& combiner, double (*combine)(double, double)) {
    const auto update = [&](auto r, auto c) { return std::tuple{Y(r, c), Z(r, c), V(r, c), Z(r, c) >= 0}; };
    auto result = scatter(S, V.shape(), update, combiner);
    Numbers expected = start;
    for_each_position(v.shape, [&](At at) {
      const Indices to{static_cast<Int>(y(at)), static_cast<Int>(z(at))};
      if (to[1] >= 0) expected[to] = combine(expected(to), v(at));
    });
    trial.expect(result, expected);
    return result;
  };
  expect(Combine::sum, [](double a, double b) { return a + b; });
  expect([](auto a, auto b) { return b - a; }, [](double a, double b) { return b - a; }); // the order matters
  const auto latest = expect(Combine::overwrite, [](double, double b) { return b; });
  const auto largest = expect(reducer(0, [](auto a, auto b) { return max(abs(a), abs(b)); }),
                              [](double a, double b) { return std::max(std::abs(a), std::abs(b)); });
  const auto shared = [&](const auto& loops) {
    return is_cpu() ? Schedules(loops.parallel(j)) : Schedules(loops.bind(i, block_x).bind(j, thread_x));
  };
  trial.run(target(2), shared(schedule(latest, i, j).reorder(j, i)), shared(schedule(largest, i, j)));
}

TEST_CASE("heavy: scatter: 5,400 rows of 256 floats add up on one row, and a bad index names the tensor") {
  const Dim n{"n"};
  const auto rows = placeholder<float>({n, 256}, "rows");
  const auto to = placeholder<int>({n}, "to");
  const auto table = scatter(
      zeros<float>({3, 256}), rows.shape(), [&](auto r, auto c) { return std::tuple{to[r], c, rows(r, c)}; },
      Combine::sum, "table");
  const auto kernel = build(target(2), args(rows, to, table));
  if (is_cpu()) {
    CHECK(kernel.loops().find("atomic") == std::string::npos);
    CHECK(kernel.source().find(" x float>") != std::string::npos);
  }

  Array<float, 2> values({5400, 256}), result({3, 256});
  std::vector<float> expected(768);
  for (std::size_t at = 0; at < values.size(); ++at)
    expected[256 + at % 256] += values.data()[at] = static_cast<float>(at % 251) / 4;
  std::vector<int> targets(5400, 1);
  kernel(values, targets, result);
  CHECK(std::equal(expected.begin(), expected.end(), result.begin()));
  targets[4321] = 3;
  CHECK_ERROR_HAS(kernel(values, targets, result), "forms_test.cpp", "'table' indexes",
                  "out of range: index 3 in dimension 0");
}

TEST_SUITE_END();

#ifdef WEFT_CPU
TEST_CASE("forms: schedules that would break the order of steps or updates are refused") {
  const auto A = placeholder<float>({Dim("m"), 64}, "A");
  const auto I = placeholder<int>({A.shape()[0]}, "I");
  const auto blur = scan(A.shape(), 0.f, [&](auto state, auto y, auto x) { return state / 2 + A(y, x); }, {}, "blur");
  const auto sums = prefix_scan(A, Combine::sum, {}, "sums");
  const auto rows = scatter(A, A.shape(), [&](auto y, auto x) { return std::tuple{I[y], x, 1}; }, Combine::sum, "rows");
  const auto with = [&](const Schedules& directives) { return build(Cpu{}, args(A, I, blur, sums, rows), directives); };
  const auto steps = schedule(blur, i, j).split(i, outer, inner, 8);
  CHECK_ERROR_HAS(with(steps.reorder(inner, outer)), "forms_test.cpp", "scan 'blur'",
                  "Keep 'outer', 'inner' in that order");
  CHECK_ERROR_HAS(with(steps.parallel(outer)), "each step needs the one before", "prefix_scan");
  CHECK_ERROR_HAS(with(steps.vectorize(inner)), "loop 'inner' runs along it");
  CHECK_ERROR_HAS(with(steps.fuse(inner, j, all_of_them)), "cannot be fused");
  CHECK_ERROR_HAS(with(schedule(sums, i, j).parallel(i)), "a single step");
  CHECK_ERROR_HAS(with(schedule(sums, i, j).split(i, outer, inner, 8).vectorize(outer)), "consecutive steps");
  CHECK_ERROR_HAS(with(schedule(rows, i, j).vectorize(i)), "scatter 'rows'", "two lanes of 'i'");
  CHECK_ERROR_HAS(with(schedule(rows, i, j).compute_inline()), "runs whole");
  CHECK_ERROR_HAS(schedule(Tensor<float, 2>(rows), i, j), "schedule what scatter returned");
  CHECK_ERROR_HAS(prefix_scan(A, Combine::sum, {2}), "axis 2", "rank is 2");

  // In place, a later step would find its input overwritten.
  Array<float, 2> data({2, 64});
  CHECK_ERROR_HAS(build(Cpu{}, args(A, sums))(data, data), "cannot be computed in place");
}

TEST_CASE("forms: a scatter and a scan can update their input, and a step's index is checked") {
  const auto A = placeholder<int>({Dim("n")}, "A");
  std::vector<int> data{2, 0, 1, 9};
  const auto marked = scatter(A, {2}, [](auto k) { return std::tuple{2 * k + 1, 3}; }, Combine::overwrite);
  build(Cpu{}, args(in_out(A, marked)))(data);
  CHECK(data == std::vector{2, 3, 1, 3});
  const auto follow = build(Cpu{}, args(in_out(A, scan(A.shape(), 0, [&](auto at, auto) { return A[at]; }))));
  follow(data);
  CHECK(data == std::vector{2, 1, 3, 3});
  data[0] = 4;
  CHECK_ERROR_HAS(follow(data), "'A' out of range: index 4");
}

TEST_CASE("forms: stages are computed inside their loops, and a scan inside its reader's") {
  Trial trial;
  const Numbers x = scattered({9, 21}, 0, 5, 1);
  const auto X = trial.sized_at_call<int, 2>(x);
  const auto doubled = compute(X.shape(), [&](auto y, auto z) { return X(y, z) * 2; });
  const auto sums = prefix_scan(doubled, Combine::sum);
  const auto late = compute({X.shape()[0] - 4, X.shape()[1]}, [&](auto y, auto z) { return sums(y + 4, z); });
  const Numbers all = scanned(x.shape, 0, false, 0, [&](double so_far, At at) { return so_far + 2 * x(at); });
  trial.expect(late, {{5, 21}, [&](At at) { return all({at[0] + 4, at[1]}); }});

  const auto next = compute(X.shape(), [&](auto y, auto z) { return X(y, z) + 1; });
  const auto counts =
      scatter(zeros<int>({7}), X.shape(), [&](auto y, auto z) { return std::tuple{next(y, z), 1}; }, Combine::sum);
  trial.expect(counts,
               {{7}, [&](At at) { return static_cast<double>(std::count(x.data.begin(), x.data.end(), at[0] - 1)); }});

  const auto strips = schedule(late, i, j).split(j, outer, inner, 8).reorder(outer, i);
  const auto columns = schedule(sums, i, j).vectorize(j).compute_at(strips, outer);
  const auto tally = schedule(counts, i, j).parallel(i);
  trial.run(Cpu{}, strips, columns, schedule(doubled, i, j).compute_at(columns, i), tally,
            schedule(next, i, j).compute_at(tally, i));
}
#endif
