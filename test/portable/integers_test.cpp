// The integer intrinsics: their meanings give the familiar answers, and kernels give their meanings.
#include "math/integers.hpp"
#include "support/target.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <limits>
#include <vector>

using namespace weft;

TEST_SUITE_BEGIN("portable");

TEST_CASE_TEMPLATE("heavy: integers: intrinsics give their meanings", T, WEFT_INTEGER_TYPES) {
  // A GPU gets the lanes one by one, and PoCL takes minutes over 16 of each intrinsic.
  if (test::target().name() == "cpu") test::check_integer_intrinsics<T>(test::target(), {1, 16});
  else test::check_integer_intrinsics<T>(test::target(), {0});
}

TEST_CASE("integers: known answers and result types") {
  using I8 = Expr<std::int8_t>;
  using U8 = Expr<std::uint8_t>;
  using U32 = Expr<std::uint32_t>;
  using U64 = Expr<std::uint64_t>;
  constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  static_assert(std::same_as<decltype(widening_multiply(I8(), I8())), Expr<std::int16_t>>);
  static_assert(std::same_as<decltype(widening_multiply(U32(), 3)), U64>);
  static_assert(std::same_as<decltype(absolute_difference(I8(), I8())), U8>);
  static_assert(std::same_as<decltype(rotate_left(U8(), Index())), U8>);
  using Bytes = Expr<Vec<std::uint8_t, 4>>;
  static_assert(std::same_as<decltype(rotate_left(Bytes(), 1)), Bytes>);
  static_assert(std::same_as<decltype(saturating_cast<std::uint8_t>(widening_multiply(Bytes(), Bytes()))), Bytes>);
  const std::vector<Expr<bool>> claims{
      rotate_left(U8(0x81), 1) == 0x03,
      rotate_left(U8(0x81), -1) == 0xC0,
      rotate_right(U32(0x12345678), 264) == 0x78123456,
      rotate_right(I8(-128), 1) == 64,
      byte_swap(U64(0x0102030405060708)) == 0x0807060504030201,
      byte_swap(I8(-2)) == -2,
      bit_reverse(U32(0x12345678)) == 0x1E6A2C48,
      multiply_high(~U64(0), ~U64(0)) == ~U64(1),
      multiply_high(Index(lowest), lowest) == std::int64_t{1} << 62,
      multiply_high(I8(-1), 1) == -1,
      widening_multiply(I8(-128), -128) == 16384,
      saturating_add(U8(200), 100) == 255,
      saturating_add(I8(-100), -100) == -128,
      saturating_sub(U8(3), 5) == 0,
      saturating_sub(I8(0), -128) == 127,
      saturating_cast<std::uint8_t>(Index(-5)) == 0,
      saturating_cast<std::int8_t>(~U64(0)) == 127,
      rounding_average(U8(255), 254) == 255,
      rounding_average(I8(-3), 0) == -1,
      absolute_difference(I8(-128), 127) == 255,
  };
  const auto Z = compute({claims.size()}, [&](const Index& i) {
    Expr<int> holds;
    for (std::size_t k = 0; k < claims.size(); ++k) holds = select(i == k, cast<int>(claims[k]), holds);
    return holds;
  });
  std::vector<int> results(claims.size());
  build(test::target(), args(Z))(results);
  CHECK(results == std::vector<int>(claims.size(), 1));
}

TEST_CASE("integers: a rule for saturating_cast names the result type") {
  const auto Z = compute({}, [] {
    const Expr<int> x = 300;
    return 1000 * cast<int>(saturating_cast<std::uint8_t>(x)) + saturating_cast<std::int8_t>(x);
  });
  const Rules wrapping = rule(op::saturating_cast<std::uint8_t>, [](Expr<int> x) { return cast<std::uint8_t>(x); });
  std::vector<int> result(1);
  build(test::target(), args(Z), wrapping)(result);
  CHECK(result[0] == 44127);
}

TEST_SUITE_END();
