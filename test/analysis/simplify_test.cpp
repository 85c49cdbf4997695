// The simplifier, the prover and symbolic bounds: chosen cases for strength, random ones for soundness.
#include "support/evaluation.hpp"
#include "weft/analysis/bounds.hpp"
#include "weft/ir/print.hpp"

#include <doctest/doctest.h>

#include <array>
#include <random>

namespace weft::detail {
namespace {

using test::integer_at;

/// The loops of `split(i, io, ii, 8)` over `n`.
struct Nest {
  Value n = variable("n", index_type, SymbolRole::dim);
  Value p = variable("p", index_type, SymbolRole::parameter);
  Value io = variable("io");
  Value ii = variable("ii");
  Value i = io * 8 + ii;
  List<Span> loops{{io, index(0), ceil_div(n, 8)}, {ii, index(0), minimum(n - io * 8, 8)}};

  std::string simplified(const Value& value) const {
    Facts facts;
    for (const Span& loop : loops) facts.enter({loop.variable, loop.begin, simplify(loop.end, facts)});
    return to_string(simplify(value, facts));
  }

  // NOLINTNEXTLINE(misc-no-recursion)
  Value random_index(std::mt19937_64& random, int depth) const {
    constexpr std::array kinds{Kind::add, Kind::add,         Kind::sub,       Kind::mul,      Kind::div,
                               Kind::mod, Kind::floor_div,   Kind::floor_mod, Kind::ceil_div, Kind::min,
                               Kind::max, Kind::shift_right, Kind::bit_and};
    const auto constant = [&] {
      return random() % 24 == 0 ? index(INT64_MAX / 2) : index(static_cast<std::int64_t>(random() % 21) - 4);
    };
    if (depth == 0) return Values{n, p, io, ii, i, i, constant()}[random() % 7];
    const Value a = random_index(random, depth - 1);
    const Value b = random() % 2 == 0 ? constant() : random_index(random, static_cast<int>(random() % 2) * (depth - 1));
    if (random() % 10 == 0) return choose(lt(a, b), random_index(random, depth - 1), a);
    if (random() % 20 == 0) return convert(index_type, convert(type_of<std::int8_t>, a));
    return binary(kinds.at(random() % kinds.size()), a, b);
  }
};

TEST_CASE_FIXTURE(Nest, "the simplifier uses the ranges of loops") {
  CHECK(simplified(floor_div(i, 8)) == "io");
  CHECK(simplified(binary(Kind::mod, i, index(8))) == "ii");
  CHECK(simplified(maximum(minimum(i, n - 1), 0)) == "io * 8 + ii");
  CHECK(simplified(within(n - 1 - i, n)) == "true");
  CHECK(simplified(lt(floor_div(i, 2), n)) == "true");
  CHECK(simplified(le(n, i)) == "false");
  CHECK(simplified(lt(i + 1, n)) == "io * 8 + ii + 1 < n");
  CHECK(simplified(floor_div(n, 6) * 6 + floor_mod(n, 6)) == "n");
  CHECK(simplified(minimum(io * 8 + 8, n) - io * 8) == "min(n - io * 8, 8)");
}

TEST_CASE_FIXTURE(Nest, "the simplifier does not assume that a sum cannot wrap") {
  CHECK(simplified(lt(p, p + 1)) == "p < p + 1");
  CHECK(simplified(floor_div(p * 4, 4)) == "floordiv(p * 4, 4)");
  CHECK(simplified(p + i - p) == "io * 8 + ii");
}

TEST_CASE_FIXTURE(Nest, "bounds over a split are exact") {
  Facts facts;
  loops[0].end = simplify(loops[0].end, facts);
  const Interval whole = bounds_over(i + 1, loops, facts);
  for (const Bits size : {1U, 8U, 13U}) {
    CHECK(integer_at(whole.low, {n}, {size}) == 1);
    CHECK(integer_at(whole.high, {n}, {size}) == size);
  }
}

TEST_CASE_FIXTURE(Nest, "random indices keep their values, and stay in their bounds") {
  std::mt19937_64 random(3); // NOLINT(cert-msc51-cpp): the test must be repeatable
  const Values variables{n, p, io, ii};
  for (int sample = 0; sample < 1500; ++sample) {
    const Value value = random_index(random, 1 + sample % 3);
    const Value comparison = le(value, random_index(random, 1));
    Facts facts;
    const Interval bounds = bounds_over(value, loops, facts);
    for (const Span& loop : loops) facts.enter(loop);
    const Value simple = simplify(value, facts);
    const Value decided = simplify(comparison, facts);
    for (int trial = 0; trial < 12; ++trial) {
      const Bits size = trial == 0 ? limits::size - 1 : 1 + random() % 30;
      const Bits at = trial % 3 == 0 ? size - 1 : random() % size;
      const std::vector<Bits> point{size, trial % 2 == 0 ? random() % 9 - 4 : random(), at / 8, at % 8};
      const auto of = [&](const Value& expression) { return integer_at(expression, variables, point); };
      const Wide truth = of(value);
      if (of(simple) != truth) FAIL(to_string(value), " is not ", to_string(simple));
      if (of(decided) != of(comparison)) FAIL(to_string(comparison), " is not ", to_string(decided));
      if (of(bounds.low) > truth || of(bounds.high) < truth)
        FAIL(to_string(value), " is outside ", to_string(bounds.low), " to ", to_string(bounds.high));
      if (facts.lower(value) > truth || facts.upper(value) < truth)
        FAIL(to_string(value), " is outside its constant bounds");
    }
  }
}

} // namespace
} // namespace weft::detail
