// The choice among a target's rules and the portable expansions, checked with the evaluator.
#include "support/thrown.hpp"
#include "weft/intrinsics/dispatch.hpp"
#include "weft/intrinsics/table.hpp"
#include "weft/ir/evaluate.hpp"

#include <cstdint>
#include <vector>

using namespace weft;
using namespace weft::detail;

namespace {

template <class T> Value lowered(const Expr<T>& expression, const List<Rule>& target_rules = {}) {
  ValueMap<Value> done;
  return lower_intrinsics(value_of(expression), target_rules, "plain", done);
}

/// Every byte, and each run of set bits with and without a gap in it.
std::vector<Bits> bit_patterns() {
  std::vector<Bits> patterns;
  for (Bits byte = 0; byte < 256; ++byte) patterns.push_back(byte);
  for (int high = 0; high < 64; ++high)
    for (int low = 0; low <= high; low += 3) {
      patterns.push_back(~Bits{0} >> (63 - high) >> low << low);
      patterns.push_back(Bits{1} << high | Bits{1} << low);
    }
  return patterns;
}

} // namespace

TEST_CASE_TEMPLATE("dispatch: the portable bit counts agree with their meaning", T, std::int8_t, std::int16_t,
                   std::int32_t, std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t) {
  const auto x = param<T>();
  for (const Expr<int>& count : {clz(x), ctz(x), popcount(x)}) {
    const Value expansion = lowered(count);
    REQUIRE(!expansion.has(Feature::call));
    Evaluator evaluate;
    int wrong = 0;
    for (const Bits pattern : bit_patterns()) {
      evaluate.bind(value_of(x), wrap_to(type_of<T>, pattern));
      wrong += evaluate(expansion) != evaluate(value_of(count)) ? 1 : 0;
    }
    CHECK_MESSAGE(wrong == 0, name_of(value_of(count)));
  }
}

TEST_CASE("dispatch: a target's rule wins, inside an expansion too") {
  const List<Rule> target = erase_table(
      boost::hana::make_map(row(op::popcount, [](Expr<std::uint32_t> x) { return native<int>("count", x); })));
  const Value leading = lowered(clz(param<int>()), target);
  REQUIRE(leading.is(Kind::call));
  CHECK(name_of(leading) == "count");
  CHECK(subject<Operation>(leading).linkage == Linkage::native);
  CHECK(!lowered(popcount(param<std::uint8_t>()), target).has(Feature::call));
}

TEST_CASE("dispatch: an operation is known by its name") {
  const Value copy = call(share(Operation("popcount", Linkage::intrinsic)), type_of<int>, {literal(7U)});
  const Rules by_name = rule(op::popcount, [](Expr<std::uint32_t> x) { return cast<int>(x) + 1; });
  CHECK(Evaluator()(lowered(as_expr<int>(copy), rules_of(by_name))) == 8);
}

TEST_CASE("dispatch: an operation that nothing implements throws") {
  CHECK_ERROR_HAS(lowered(sqrt(param<double>())), "'plain' has no 'sqrt' for f64");
  const Rules circular = rule(op::ctz, [](auto x) { return ctz(x); });
  CHECK_ERROR_HAS(lowered(ctz(param<int>()), rules_of(circular)), "without end");
}
