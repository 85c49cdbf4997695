// The types that expressions have, and the conversions between them.
#include "support/thrown.hpp"
#include "support/workbench.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>

using namespace weft;
using namespace weft::test;

namespace {

template <class T, class X> constexpr bool is(const X&) { return std::same_as<X, Expr<T>>; }

} // namespace

TEST_CASE("types: nothing is promoted, and operands meet in the type that holds both") {
  const Expr<std::uint8_t> byte;
  const Expr<int> word;
  const Expr<float> real;
  const Dim n;
  CHECK(is<std::uint8_t>(byte + byte));
  CHECK(is<std::uint8_t>(-byte));
  CHECK(is<int>(byte * word));
  CHECK(is<std::int64_t>(word - n));
  CHECK(is<double>(real + Expr<double>()));
  CHECK(is<bool>(byte < word));
  CHECK(is<std::uint8_t>(byte << n));
  CHECK(is<int>(1 << n));
  CHECK(is<std::int64_t>(clamp(byte, word, n)));
}

TEST_CASE("types: a scalar takes the type of the expression beside it, or else keeps its own") {
  const Expr<bool> condition;
  CHECK(is<std::uint8_t>(Expr<std::uint8_t>() + 1LL));
  CHECK(is<float>(0.1 * Expr<float>()));
  CHECK(is<float>(max(Expr<float>(), 0)));
  CHECK(is<std::int16_t>(select(condition, 0, Expr<std::int16_t>())));
  CHECK(is<float>(select(condition, 1.F, 0.F)));
  CHECK(is<float>(select(condition, 1.F, 0)));
  CHECK(is<bool>(select(condition, true, false)));
}

TEST_CASE("types: an integer that does not fit throws, at the line of its compute") {
  const Expr<std::uint8_t> byte;
  CHECK_NOTHROW(byte + 255);
  CHECK_ERROR_HAS(byte + 256, "256 does not fit in u8");
  CHECK_ERROR_HAS(byte > -1, "-1 does not fit in u8");
  CHECK_ERROR_HAS(Index() + ~std::uint64_t{0}, "18446744073709551615 does not fit in i64");
  CHECK_ERROR_HAS(Expr<std::int8_t>(128), "128 does not fit in i8");
  const std::string line = "types_test.cpp:" + std::to_string(__LINE__ + 1) + ": 300 does not fit";
  CHECK_ERROR_HAS(compute({4}, [&](auto) { return byte * 300; }), line);
}

TEST_CASE("types: weft's functions win against those of std") {
  using namespace std;
  const Dim n;
  const Index i;
  const auto k = reduce_axis(3);
  const auto alpha = param<float>();
  CHECK(is<int64_t>(min(i, i)));
  CHECK(is<int64_t>(min(n, n)));
  CHECK(is<int64_t>(max(k, k)));
  CHECK(is<int64_t>(max(n, i)));
  CHECK(is<int64_t>(clamp(n, n, n)));
  CHECK(is<float>(clamp(alpha, alpha, alpha)));
  CHECK(is<float>(sqrt(alpha)));
  CHECK(is<int>(popcount(Expr<unsigned>())));
  CHECK(is<int>(bit_cast<int>(alpha)));
  CHECK(min(2, 3) == 2);
}

TEST_CASE("types: long long and char are integers like any other") {
  Workbench bench;
  const auto wide = bench.input<long long>({1LL << 40, -5});
  const auto text = bench.input<char>({'a', 'z'});
  CHECK(bench(compute({2}, [&](auto i) { return wide[i] + i + text[i] + clz(wide[i]); })) ==
        std::vector<long long>{(1LL << 40) + 97 + 23, -5 + 1 + 122});
  CHECK(bench(compute({2}, [&](auto i) { return text[i] - ('a' - 'A'); })) == std::vector<char>{'A', 'Z'});
}

TEST_CASE("types: an Expr starts as zero, and is updated in an ordinary loop") {
  Workbench bench;
  const auto x = bench.input<std::int16_t>({2, -3});
  CHECK(bench(compute({2}, [&](auto i) {
          Expr<int> e;
          for (const int coefficient : {1, 2, 3}) e = e * x[i] + coefficient;
          return e;
        })) == std::vector{11, 6});
  CHECK(bench(compute({2}, [&](auto i) {
          Expr<int> e = x[i];
          e += 10; // 12, 7
          e *= x[i];
          e -= 1; // 23, -22
          e /= 2;
          e %= 7; // 4, -4
          e <<= i + 1;
          e |= 3; // 11, -13
          e ^= 1;
          e &= 0xFE; // 10, 242
          e >>= 1;
          return e;
        })) == std::vector{5, 121});
}
