// Reductions inside expressions, which become stages of their own.
#include "support/claims.hpp"
#include "support/thrown.hpp"

using namespace weft;
using namespace weft::test;

namespace {

using Names = std::vector<std::string>;

/// "name/rank" for each inner stage that `tensor` needs, sorted.
template <class T, std::size_t Rank> Names inner_stages(const Tensor<T, Rank>& tensor) {
  const auto producers = [](const detail::Ref<detail::Stage>& stage) {
    return detail::producers_of(stage->definition);
  };
  Names names;
  for (const auto& stage : detail::in_dependency_order({detail::handle_of(tensor).stage}, producers))
    if (stage->source == detail::Source::inner)
      names.push_back(stage->name + "/" + std::to_string(stage->shape.size()));
  std::sort(names.begin(), names.end());
  return names;
}

struct Matrix {
  Workbench bench;
  Input<int, 2> A = bench.input<int>({2, 3}, {1, 2, 3, -4, -6, -5});
  ReduceAxis k = reduce_axis(A.shape()[1]);
};

} // namespace

TEST_SUITE_BEGIN("portable");

TEST_CASE_FIXTURE(Matrix, "staging: a reduction that is the whole body needs no other stage") {
  CHECK(inner_stages(compute({2}, [&](auto i) { return sum(A(i, k), k); })).empty());
}

TEST_CASE_FIXTURE(Matrix, "staging: an inner reduction has just the indices that it uses") {
  const auto bias = constant({1, -20});
  const auto layer = compute({2, 2}, [&](auto i, auto j) { return max(sum(A(i, k) * A(j, k), k) + bias[j], 0); });
  CHECK(inner_stages(layer) == Names{"sum/2"});
  Claims claims;
  claims.push_back({layer, {15, 0, 0, 57}});
  const auto row = reduce_axis(2);
  const auto centred =
      compute(A.shape(), [&](auto i, auto j) { return sum(A(i, k), k) + sum(A(row, k), row, k) * A(i, j); });
  CHECK(inner_stages(centred) == Names{"sum.2/0", "sum/1"});
  claims.push_back({centred, {-3, -12, -21, 21, 39, 30}});
  check_claims(bench, claims);
}

TEST_CASE_FIXTURE(Matrix, "staging: a reduction that is used at two depths is computed once") {
  const auto normalise = [&](Index i, Index j) {
    const auto top = reduce_max(A(i, k), k);
    return (A(i, j) - top) * 6 / sum(A(i, k) - top, k);
  };
  const auto plain = compute(A.shape(), normalise);
  CHECK(inner_stages(plain) == Names{"reduce_max/1", "sum/1"});
  Claims claims;
  claims.push_back({plain, {4, 2, 0, 0, 4, 2}});
  const auto masked = compute({3, 4}, [&](auto i, auto j) { return select(i < 2 && j < 3, normalise(i, j), -1); });
  CHECK(inner_stages(masked) == Names{"any/1", "reduce_max/1", "sum/1"});
  claims.push_back({masked, {4, 2, 0, -1, 0, 4, 2, -1, -1, -1, -1, -1}});
  check_claims(bench, claims);
}

TEST_CASE_FIXTURE(Matrix, "staging: one axis serves a reduction inside another") {
  const auto nested = compute({2}, [&](auto i) { return sum(A(i, k) * sum(A(0, k), k), k); });
  CHECK(inner_stages(nested) == Names{"sum/0"});
  CHECK(bench(nested) == std::vector{36, -90});
}

TEST_CASE_FIXTURE(Matrix, "staging: an enclosing axis may start anywhere, or be empty") {
  const auto total = [&](const ReduceAxis& row) {
    return compute({}, [&] { return sum(reduce_max(A(row + 3, k), k) * row, row); });
  };
  CHECK(inner_stages(total(reduce_axis(-3, -1))) == Names{"reduce_max/1"});
  Claims claims;
  claims.push_back({total(reduce_axis(-3, -1)), {-1}});
  claims.push_back({total(reduce_axis(bench.scalar(-2), -1)), {8}});
  claims.push_back({total(reduce_axis(bench.scalar(50), -1)), {0}});
  check_claims(bench, claims);
}

TEST_CASE_FIXTURE(Matrix, "staging: an enclosing axis may have bounds that vary") {
  const auto triangle = compute({3}, [&](auto i) {
    const auto row = reduce_axis(i);
    return sum(reduce_max(A(row, k), k), row);
  });
  CHECK(inner_stages(triangle) == Names{"reduce_max/2"});
  Claims claims;
  claims.push_back({triangle, {0, 3, -1}});
  const auto starts = bench.input<std::int64_t>({0, 2, 2, 1, 2});
  const auto segments = compute({4}, [&](auto i) {
    const auto row = reduce_axis(starts[i], starts[i + 1]);
    return sum(sum(A(row, k), k) * 2, row);
  });
  claims.push_back({segments, {-18, 0, 0, -30}});
  const auto guarded = compute({4}, [&](auto i) {
    const auto row = reduce_axis(starts[i], starts[i + 1]);
    return sum(select(sum(A(row, k), k) > 0, reduce_max(A(i, k), k), 100), row);
  });
  claims.push_back({guarded, {103, 0, 0, 100}});
  check_claims(bench, claims);
}

TEST_CASE_FIXTURE(Matrix, "staging: reductions in bounds and in subscripts") {
  const auto prefix = compute({2}, [&](auto i) {
    const auto before = reduce_axis(argmin(A(i, k), k) + 1);
    return sum(A(i, before), before);
  });
  CHECK(inner_stages(prefix) == Names{"argmin/1"});
  Claims claims;
  claims.push_back({prefix, {1, -10}});
  claims.push_back({compute({2}, [&](auto i) { return A(i, argmax(A(i, k), k)); }), {3, -4}});
  const auto from_best = compute({}, [&] {
    const auto row = reduce_axis(argmin(A(1, k), k), 2);
    return sum(sum(A(row, k), k) + 1, row);
  });
  CHECK(inner_stages(from_best) == Names{"argmin/0", "sum/1"});
  claims.push_back({from_best, {-14}});
  check_claims(bench, claims);
}

TEST_CASE_FIXTURE(Matrix, "staging: a guarded reduction reads nothing where it is not used") {
  const auto padded = compute({bench.size(4)}, [&](auto i) { return select(i >= 1 && i < 3, sum(A(i - 1, k), k), 0); });
  CHECK(inner_stages(padded) == Names{"sum/1"});
  Claims claims;
  claims.push_back({padded, {0, 6, -15, 0}});

  const auto rows = bench.input<int>({1, 99, 0});
  const auto picked = compute({3}, [&](auto i) { return select(rows[i] < 2, sum(A(rows[i], k), k), 0); });
  claims.push_back({picked, {-15, 0, 6}});
  check_claims(bench, claims);
}

TEST_CASE_FIXTURE(Matrix, "staging: a guard over other indices is searched") {
  const auto rows = bench.input<int>({1, 99, 0});
  const auto wanted = bench.input<bool>({3, 2}, {false, true, false, false, true, true});
  const auto sparse = compute({3, 2}, [&](auto i, auto j) { return select(wanted(i, j), sum(A(rows[i], k), k), 0); });
  CHECK(inner_stages(sparse) == Names{"any/1", "sum/1"});
  Claims claims;
  claims.push_back({sparse, {0, -15, 0, 0, 6, 6}});

  const auto without_reads = compute({2, 2}, [&](auto i, auto j) { return select(j > 0, sum(k + i, k), 0); });
  CHECK(inner_stages(without_reads) == Names{"sum/1"});
  claims.push_back({without_reads, {0, 3, 0, 6}});

  const auto never = compute({2}, [&](auto j) { return select(j > 5, sum(A(7, k), k), 1); });
  claims.push_back({never, {1, 1}});
  check_claims(bench, claims);
}

TEST_CASE_FIXTURE(Matrix, "staging: uses under different guards share a stage") {
  const auto ends = compute({4}, [&](auto i) {
    const auto total = sum(A(i / 3 + i % 3 * 50, k), k);
    return select(i == 0, total, 0) + select(i == 3, total * 2, 0);
  });
  CHECK(inner_stages(ends) == Names{"sum/1"});
  CHECK(bench(ends) == std::vector{6, 0, 0, -30});
}

TEST_CASE_FIXTURE(Matrix, "staging: reductions may guard each other") {
  const auto crossed = compute({2}, [&](auto i) {
    const auto low = reduce_min(A(i, k), k);
    const auto high = reduce_max(A(i, k), k);
    return select(i == 0, select(low > 0, high, 100), select(high < 0, low, 100));
  });
  CHECK(bench(crossed) == std::vector{3, -6});
}

TEST_SUITE_END();
