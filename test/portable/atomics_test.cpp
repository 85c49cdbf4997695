// Atomics: what they return and store, and the ways in which lowering avoids or emulates them.
#include "support/target.hpp"
#include "support/thrown.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <tuple>
#include <vector>

namespace weft::test {
namespace {

TEST_SUITE_BEGIN("portable");

bool on_gpu() { return target().name() != "cpu"; }

template <class T> std::vector<T> counting(std::size_t count) {
  std::vector<T> numbers(count);
  std::iota(numbers.begin(), numbers.end(), T{0});
  return numbers;
}

template <class T> std::vector<T> sorted(std::vector<T> values) {
  std::sort(values.begin(), values.end());
  return values;
}

/// Work that is worth a CPU's threads, however few iterations there are.
template <class Lambda> void on_threads(Builder& b, const Index& count, const Lambda& body) {
  b.parallel_for(count, [&](auto i) { b.for_each(1, [&](auto) { body(i); }); });
}

TEST_CASE("atomics: threads that each add 1 to one cell get each count once") {
  const Dim n{"n"};
  const auto [cell, real_cell, counts, reals] =
      procedure(std::tuple{zeros<int>({}), zeros<float>({}), zeros<int>({n}), zeros<float>({n})},
                [&](Builder& b, auto total, auto real_total, auto seen, auto real_seen) {
                  on_threads(b, n, [&](auto i) {
                    seen[i] = atomic_add(total(), 1);
                    real_seen[i] = atomic_add(real_total(), 1.F);
                  });
                });
  const auto kernel = build(target(2), args(cell, real_cell, counts, reals));
  for (const std::size_t threads : {1'024U, 100U, 0U}) {
    std::vector<int> total(1), seen(threads);
    std::vector<float> real_total(1), real_seen(threads);
    kernel(total, real_total, seen, real_seen);
    CHECK(sorted(seen) == counting<int>(threads));
    CHECK(sorted(real_seen) == counting<float>(threads));
    CHECK(total[0] == static_cast<int>(threads));
    CHECK(real_total[0] == static_cast<float>(threads));
  }
}

TEST_CASE("atomics: threads contend for a shared array, through a subroutine that also updates a local one") {
  const auto tickets = procedure<float>({3, 65}, [](Builder& b, auto out) {
    b.for_each(3, block_x, [&](auto block) {
      const auto cell = b.shared<float>({1});
      b.for_each(64, thread_x, [&](auto thread) {
        const auto own = b.local<float>({1});
        const auto take = b.subroutine<float()>([&] { return atomic_add(cell[0], atomic_add(own[0], 1.F)); });
        take();
        out(block, thread) = take();
      });
      out(block, 64) = cell[0];
    });
  });
  std::vector<float> taken(3 * 65);
  build(target(2), args(tickets))(view(taken.data(), {3, 65}));
  for (auto row = taken.begin(); row != taken.end(); row += 65)
    CHECK(sorted(std::vector(row, row + 65)) == counting<float>(65));
}

template <class T> std::vector<T> edge_values() {
  using Limits = std::numeric_limits<T>;
  if constexpr (Limits::is_integer) return {0, 1, T(-1), 0x5A5A, Limits::min(), Limits::max(), Limits::max() / 2 + 1};
  else return {0, 1, -2.5, Limits::max(), Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()};
}

template <class T> bool is_same(T a, T b) { return a == b || (std::isnan(a) && std::isnan(b)); }

template <class T> std::vector<T> stored_by_each(T old, T x) {
  if constexpr (std::floating_point<T>) {
    return {old + x, std::isnan(x) ? x : std::min(old, x), std::isnan(x) ? x : std::max(old, x)};
  } else {
    const auto sum = static_cast<T>(static_cast<std::uint64_t>(old) + static_cast<std::uint64_t>(x));
    return {sum, std::min(old, x), std::max(old, x), old & x, old | x, old ^ x, x, old == x ? T{77} : old};
  }
}

/// Applies the k-th atomic to `cell(k)`.
template <class T, class Cell> std::vector<Expr<T>> apply_each(const Cell& cell, const Expr<T>& x) {
  std::vector<Expr<T>> old{atomic_add(cell(0), x), atomic_min(cell(1), x), atomic_max(cell(2), x)};
  if constexpr (std::integral<T>)
    old.insert(old.end(), {atomic_and(cell(3), x), atomic_or(cell(4), x), atomic_xor(cell(5), x),
                           atomic_exchange(cell(6), x), atomic_compare_exchange(cell(7), x, 77)});
  return old;
}

/// Each atomic on each pair of edge values. A pair has four rows: what the atomics stored in global memory and in an
/// array, and what they returned from each.
template <class T> struct EveryPair {
  static constexpr int pairs = 49, kinds = std::integral<T> ? 8 : 3;
  Tensor<T, 1> edges = constant(edge_values<T>());
  Tensor<T, 3> start = compute({pairs, 4, kinds}, [&](auto pair, auto, auto) { return edges[pair / 7]; });

  void write(const Index& pair, const Mutable<T, 3>& out, const Mutable<T, 2>& array, const Index& row) const {
    for (int k = 0; k < kinds; ++k) array(row, k) = edges[pair / 7];
    const auto from_global = apply_each<T>([&](int k) { return out(pair, 0, k); }, edges[pair % 7]);
    const auto from_array = apply_each<T>([&](int k) { return array(row, k); }, edges[pair % 7]);
    for (int k = 0; k < kinds; ++k) {
      out(pair, 1, k) = array(row, k);
      out(pair, 2, k) = from_global[static_cast<std::size_t>(k)];
      out(pair, 3, k) = from_array[static_cast<std::size_t>(k)];
    }
  }

  void run(Builder& b, const Mutable<T, 3>& out) const {
    b.for_each(1, block_x, [&](auto) {
      const auto array = b.shared<T>({pairs, kinds});
      b.for_each(pairs, thread_x, [&](auto pair) { write(pair, out, array, pair); });
    });
  }

  static void check(const Array<T, 3>& out) {
    const std::vector<T> values = edge_values<T>();
    for (int pair = 0; pair < pairs; ++pair) {
      const T old = values[static_cast<std::size_t>(pair / 7)], x = values[static_cast<std::size_t>(pair % 7)];
      int k = 0;
      for (const T stored : stored_by_each(old, x)) {
        for (int row = 0; row < 4; ++row)
          CHECK_MESSAGE(is_same(out(pair, row, k), row < 2 ? stored : old), old, ", ", x, ": atomic ", k, ", row ",
                        row);
        ++k;
      }
    }
  }
};

template <class... Ts> void check_every_pair() {
  const std::tuple<EveryPair<Ts>...> cases;
  const auto results =
      procedure(std::tuple{std::get<EveryPair<Ts>>(cases).start...},
                [&](Builder& b, const Mutable<Ts, 3>&... out) { (std::get<EveryPair<Ts>>(cases).run(b, out), ...); });
  std::tuple arrays{Array<Ts, 3>({EveryPair<Ts>::pairs, 4, EveryPair<Ts>::kinds})...};
  build(target(2), args(std::get<Tensor<Ts, 3>>(results)...))(std::get<Array<Ts, 3>>(arrays)...);
  (EveryPair<Ts>::check(std::get<Array<Ts, 3>>(arrays)), ...);
}

TEST_CASE("atomics: each one on each type, in global memory and in arrays, with NaN and the extremes") {
  check_every_pair<std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, float, double>();
}

TEST_CASE("atomics: a sum of subnormal floats is exact") {
  if (target().name() == "vulkan") return; // which may flush them
  constexpr float tiny = std::numeric_limits<float>::denorm_min();
  const auto sum_of = procedure<float>(
      {}, [&](Builder& b, auto total) { on_threads(b, 300, [&](auto) { atomic_add(total(), tiny); }); });
  std::vector<float> total(1);
  build(target(2), args(sum_of))(total);
  CHECK(total[0] == 300 * tiny);
}

/// Updates whose old values nobody wants, into outputs of any size.
struct Tally {
  Dim n{"n"}, bins{"bins"};
  Input<int, 1> keys = placeholder<int>({n}, "keys");
  std::tuple<Tensor<int, 1>, Tensor<float, 2>, Tensor<double, 1>> outputs = procedure(
      std::tuple{zeros<int>({bins}, "counts"), zeros<float>({bins, 2}, "sums"), zeros<double>({bins}, "lasts")},
      [&](Builder& b, auto counts, auto sums, auto lasts) {
        b.parallel_for(ceildiv(n, 8), [&](auto group) {
          b.vector_for(min(n - group * 8, 8), 8, [&](auto lane) {
            const Index i = group * 8 + lane;
            atomic_add(counts[keys[i]], 1);
            atomic_add(sums(keys[i], i % 2), 0.5F);
            atomic_max(lasts[keys[i]], cast<double>(i));
          });
        });
      });

  auto built(const Target& where) const {
    return build(where, args(keys, std::get<0>(outputs), std::get<1>(outputs), std::get<2>(outputs)));
  }

  static void check(const auto& kernel, int count, int width) {
    const auto size = static_cast<std::size_t>(width);
    std::vector<int> given, counts(size), expected_counts(size);
    // The rows of the sums have a gap after them, and come in reverse.
    std::vector<float> sums(3 * size, -1.F), expected_sums;
    std::vector<double> lasts(size), expected_lasts(size);
    for (int row = 0; row < width; ++row) expected_sums.insert(expected_sums.end(), {0.F, 0.F, -1.F});
    for (int i = 0; i < count; ++i) {
      const auto key = static_cast<std::size_t>(given.emplace_back(i / 3 * 7 % width));
      ++expected_counts[key];
      expected_sums[3 * (size - 1 - key) + static_cast<std::size_t>(i % 2)] += 0.5F;
      expected_lasts[key] = i;
    }
    kernel(given, counts, view(&sums[3 * (size - 1)], {width, 2}, {-3, 1}), lasts);
    CHECK(counts == expected_counts);
    CHECK(sums == expected_sums);
    CHECK(lasts == expected_lasts);
  }
};

TEST_CASE("atomics: duplicates within a vector all count, with private copies and without") {
  const auto kernel = Tally().built(target(2));
  CHECK(has_all(kernel.loops(), {"counts.private", "sums.private", "lasts.private"}));
  for (const auto& [count, width] : {std::pair{0, 3}, {1, 1}, {2'503, 5}, {4'001, 700}, {300, 5'000}})
    Tally::check(kernel, count, width);
  std::vector<int> counts(2);
  std::vector<double> lasts(2);
  CHECK_ERROR_HAS(kernel(std::vector{0, 2}, counts, Array<float, 2>({2, 2}), lasts), "'counts'");
}

TEST_CASE("heavy: atomics: a histogram of many elements, whose blocks take several turns") {
  const Dim n{"n"};
  const auto A = placeholder<std::uint8_t>({n}, "A");
  const auto H =
      procedure<int>({256}, [&](Builder& b, auto h) { b.parallel_for(n, [&](auto i) { atomic_add(h[A[i]], 1); }); });
  const auto kernel = build(target(2), args(A, H));
  for (const std::size_t size : {3U, 8U, 530'003U}) {
    std::vector<std::uint8_t> bytes(size);
    std::vector<int> expected(256), counts(256);
    for (std::size_t i = 0; i < size; ++i) ++expected[bytes[i] = static_cast<std::uint8_t>(i * i >> 5)];
    kernel(bytes, counts);
    CHECK(counts == expected);
  }
}

TEST_CASE("atomics: any associative update, on narrow elements too") {
  using u8 = std::uint8_t;
  const auto combining = []<class T>(const Expr<T>& identity, const auto& combine) {
    const detail::Value a = detail::variable("a", detail::type_of<T>), x = detail::variable("x", detail::type_of<T>);
    return detail::combining_operation(a, x, detail::value_of(combine(detail::as_expr<T>(a), detail::as_expr<T>(x))),
                                       detail::value_of(identity));
  };
  const auto saturate = combining(Expr<u8>(0), [](auto a, auto x) { return saturating_add(a, x); });
  const auto add = combining(Expr<f16>(0), [](auto a, auto x) { return a + x; });
  const auto either = combining(Expr<bool>(false), [](auto a, auto x) { return a || x; });
  const auto [bytes, halves, flags, tickets] =
      procedure(std::tuple{zeros<u8>({7}), zeros<f16>({3}), zeros<bool>({5}), zeros<f16>({600})},
                [&](Builder& b, auto byte, auto half, auto flag, auto ticket) {
                  on_threads(b, 600, [&](auto i) {
                    detail::update_atomically(byte[i % 6 + 1], cast<u8>(i % 6), saturate);
                    ticket[i] = detail::update_atomically(half[1], 1, add);
                    detail::update_atomically(flag[i % 5], i == 599, either);
                  });
                });
  std::vector<u8> byte(7);
  std::vector<f16> half(3), ticket(600);
  bool flag[5]{};
  build(target(2), args(bytes, halves, flags, tickets))(byte, half, flag, ticket);
  const auto widened = [](const std::vector<f16>& values) { return std::vector<float>(values.begin(), values.end()); };
  CHECK(byte == std::vector<u8>{0, 0, 100, 200, 255, 255, 255});
  CHECK(widened(half) == std::vector{0.F, 600.F, 0.F});
  CHECK(sorted(widened(ticket)) == counting<float>(600));
  CHECK(std::vector(flag, flag + 5) == std::vector{false, false, false, false, true});
}

TEST_CASE("atomics: a rule replaces one, given the address, and runs whether or not its result is used") {
  const auto [cells, tickets] =
      procedure(std::tuple{zeros<int>({2}), zeros<int>({64})}, [](Builder& b, auto cell, auto ticket) {
        on_threads(b, 64, [&](auto i) {
          ticket[i] = atomic_add(cell[0], 1);
          atomic_add(cell[1], 5);
        });
      });
  const Rules doubled =
      rule(op::atomic_add, [](const Address<int>& at, const Expr<int>& x) { return atomic_add(at, x * 2) / 2; });
  const Rules other_type = rule(op::atomic_add, [](const Address<float>&, const Expr<float>& x) { return x; });
  const auto check = [&](const auto& kernel, int step) {
    std::vector<int> cell(2), ticket(64);
    kernel(cell, ticket);
    CHECK(cell == std::vector{64 * step, 320 * step});
    CHECK(sorted(ticket) == counting<int>(64));
  };
  check(build(target(2), args(cells, tickets), doubled, other_type), 2);
  const char* const built_in = target().name() == "cuda" ? "atomicAdd" : "atomic_add";
  const auto by_name = [&](const Address<int>& at, const Expr<int>& x) {
    return call_extern<int>(built_in, at, x * 4) / 4;
  };
  if (on_gpu() && target().name() != "vulkan")
    check(build(target(), args(cells, tickets), rule(op::atomic_add, by_name)), 4);
  if (on_gpu()) return;
  const auto by_callable = [](const std::string&, const Address<int>& at, const Expr<int>& x) {
    return call_extern([](int* place, int y) { return std::exchange(*place, *place + 3 * y) / 3; }, at, x);
  };
  check(build(target(1), args(cells, tickets), rule(std::tuple(op::atomic_add, op::atomic_or), by_callable)), 3);
}

TEST_CASE("atomics: one thread uses none") {
  const auto has_atomics = [](const std::string& loops) { return loops.find("atomic_") != std::string::npos; };
  const auto serial = procedure<float>(
      {9}, [](Builder& b, auto h) { b.for_each(8, [&](auto i) { h[i + 1] = atomic_add(h[0], 2.F); }); });
  const auto kernel = build(target(2), args(serial));
  std::vector<float> values(9);
  kernel(values);
  CHECK(values == std::vector<float>{16, 0, 2, 4, 6, 8, 10, 12, 14});
  CHECK_FALSE(has_atomics(kernel.loops()));
  if (on_gpu()) return;
  const auto alone = Tally().built(target(1));
  Tally::check(alone, 1'003, 5);
  CHECK_FALSE(has_atomics(alone.loops()));
  CHECK(has_atomics(Tally().built(target(2)).loops()));
}

TEST_SUITE_END();

} // namespace
} // namespace weft::test
