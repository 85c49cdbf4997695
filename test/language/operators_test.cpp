// What each operator computes, above all in the cases that other compilers have got wrong.
#include "support/thrown.hpp"
#include "support/workbench.hpp"

#include <bit>

using namespace weft;
using namespace weft::test;

namespace {

using I64 = std::int64_t;
using U8 = std::uint8_t;
using U64 = std::uint64_t;

constexpr int lowest = std::numeric_limits<int>::min();
constexpr int highest = std::numeric_limits<int>::max();

} // namespace

TEST_CASE("operators: integers wrap in their own type") {
  check_pairs<int, int, int>([](auto a, auto b) { return a + b; }, {highest, -7}, {1, 3}, {lowest, -4});
  check_pairs<int, int, int>([](auto a, auto b) { return -a * b; }, {lowest, 65536, 3}, {1, 65536, 4},
                             {lowest, 0, -12});
  check_pairs<bool, int, int>([](auto a, auto b) { return a + b > a; }, {highest, 0}, {1, 1}, {false, true});
  check_pairs<U8, U8, U8>([](auto a, auto b) { return (a + b) / 2; }, {200, 2}, {100, 4}, {22, 3});
  check_each<U8, U8>([](auto x) { return (x << 4) >> 4; }, {48, 7}, {0, 7});
  check_each<U8, U8>([](auto x) { return ~x; }, {0, 15}, {255, 240});
  check_each<std::int8_t, int>([](auto x) { return cast<std::int8_t>(x); }, {128, 257, -129}, {-128, 1, 127});
}

TEST_CASE("operators: every division has a result") {
  const std::vector a{7, -7, 7, -7, 5, lowest, highest};
  const std::vector b{3, 3, -3, -3, 0, -1, 2};
  check_pairs<int, int, int>([](auto x, auto y) { return x / y; }, a, b, {2, -2, -2, 2, 0, lowest, (1 << 30) - 1});
  check_pairs<int, int, int>([](auto x, auto y) { return x % y; }, a, b, {1, -1, 1, -1, 0, 0, 1});
  check_pairs<int, int, int>([](auto x, auto y) { return floordiv(x, y); }, a, b,
                             {2, -3, -3, 2, 0, lowest, (1 << 30) - 1});
  check_pairs<int, int, int>([](auto x, auto y) { return floormod(x, y); }, a, b, {1, 2, -2, -1, 0, 0, 1});
  check_pairs<int, int, int>([](auto x, auto y) { return ceildiv(x, y); }, a, b, {3, -2, -2, 3, 0, lowest, 1 << 30});
  check_pairs<U8, U8, U8>([](auto x, auto y) { return ceildiv(x, y); }, {255, 255, 0}, {2, 0, 9}, {128, 0, 0});
}

TEST_CASE("operators: a shift by a count outside the width moves every bit out") {
  const auto left = [](auto a, auto count) { return a << count; };
  const auto right = [](auto a, auto count) { return a >> count; };
  check_pairs<int, int, int>(right, {-5, 7, -5, 7, -5}, {31, 31, 32, 32, -1}, {-1, 0, -1, 0, -1});
  check_pairs<int, int, int>(left, {1, 1, 1}, {32, 31, -1}, {0, lowest, 0});
  check_pairs<U8, U8, I64>(left, {1, 1, 1, 1}, {257, -255, 7, I64{1} << 32}, {0, 0, 128, 0});
  check_pairs<U64, U64, std::int8_t>(right, {8, 8, 8}, {-1, 64, 3}, {0, 0, 1});
  check_pairs<std::int8_t, std::int8_t, U8>(right, {-8, 8, -8}, {129, 129, 1}, {-1, 0, -4});
  check_each<U8, U8>([](auto x) { return x << 257; }, {1}, {0});
}

TEST_CASE("operators: comparisons, with NaN too") {
  const std::vector<float> a{1, 2, 2, not_a_number};
  const std::vector<float> b{2, 2, 1, 1};
  const auto all_six = [](auto x, auto y) {
    Expr<int> bits;
    for (const auto& holds : {(x < y), x <= y, (x > y), x >= y, x == y, x != y}) bits = bits * 2 + cast<int>(holds);
    return bits;
  };
  check_pairs<int, float, float>(all_six, a, b, {0b110001, 0b010110, 0b001101, 0b000001});
  check_pairs<bool, U8, int>([](auto x, auto y) { return x > y; }, {200, 0}, {-1, 0}, {true, false});
  check_pairs<bool, bool, bool>([](auto x, auto y) { return (x && !y) || (y & (x ^ true)); },
                                {false, false, true, true}, {false, true, false, true}, {false, true, true, false});
}

TEST_CASE("operators: floating-point remainders, extremes and algebra") {
  check_pairs<float, float, float>([](auto a, auto b) { return a % b; }, {-5, 5}, {3, -3}, {-2, 2});
  const std::vector<float> a{not_a_number, 1, 2};
  const std::vector<float> b{1, not_a_number, 3};
  check_pairs<float, float, float>([](auto x, auto y) { return max(x, y); }, a, b, {not_a_number, not_a_number, 3});
  check_pairs<float, float, float>([](auto x, auto y) { return min(x, y); }, a, b, {not_a_number, not_a_number, 2});
  check_each<float, float>([](auto x) { return clamp(x, 0, 1); }, {not_a_number, -2, 0.5F, 2},
                           {not_a_number, 0, 0.5F, 1});
  check_each<float, float>([](auto x) { return 1 / (1e37F * x); }, {100}, {0});
  check_each<float, float>([](auto x) { return x * 0; }, {infinity, -1}, {not_a_number, -0.F});
  check_each<float, float>([](auto x) { return -(x + 0); }, {-0.F, 2}, {-0.F, -2});
}

TEST_CASE("operators: a cast to an integer truncates and saturates") {
  check_each<int, float>([](auto x) { return cast<int>(x); }, {0x1p31F, infinity, not_a_number, -2.9F, -infinity},
                         {highest, highest, 0, -2, lowest});
  check_each<U8, float>([](auto x) { return cast<U8>(x); }, {300, -1, 254.9F}, {255, 0, 254});
  check_each<bool, int>([](auto x) { return cast<bool>(x); }, {0, 256}, {false, true});
}

TEST_CASE("operators: literals keep every bit") {
  check_each<unsigned, float>([](auto x) { return bit_cast<unsigned>(x); }, {1.23456789F, -0.F},
                              {0x3F9E0652, 1U << 31});
  check_pairs<U64, U64, U64>([](auto a, auto b) { return a + b; }, {(U64{1} << 63) + 123}, {3}, {(U64{1} << 63) + 126});
}

TEST_CASE("operators: select, && and || do not read on the side that is not taken") {
  Workbench bench;
  const auto A = bench.input<int>({1, 2, 3, 4});
  const Dim n = bench.size(6);
  check_schedules(bench, compute({n}, [&](auto i) { return select(i >= 1 && i < 5, A[i - 1], 0); }),
                  {0, 1, 2, 3, 4, 0});
  check_schedules(bench, compute({n}, [&](auto i) { return i < 4 && A[i] > 2; }),
                  {false, false, true, true, false, false});
  check_schedules(bench, compute({n}, [&](auto i) { return i >= 4 || A[i] < 2; }),
                  {true, false, false, false, true, true});
}
