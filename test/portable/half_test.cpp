// f16 and bf16: conversions, arithmetic, intrinsics and sums, over all 65,536 patterns where an operation is unary.
#include "support/loops.hpp"
#include "support/target.hpp"
#include "support/workbench.hpp"
#include "weft/intrinsics/halves.hpp"
#include "weft/ir/print.hpp"

#include <cmath>
#include <numeric>
#include <random>

namespace weft::test {
namespace {

TEST_SUITE_BEGIN("portable");

using detail::Bits;
using detail::from_bits;

constexpr Bits patterns = 65'536;
template <class T> constexpr int fraction_bits = std::same_as<T, f16> ? 10 : 7;
template <class T> constexpr Bits infinite = std::same_as<T, f16> ? 0x7C00 : 0x7F80;

template <class T> std::vector<T> every() {
  std::vector<T> all;
  for (Bits bits = 0; bits < patterns; ++bits) all.push_back(from_bits<T>(bits));
  return all;
}

/// By the definition of the format. Infinity's pattern gives the power of two that it stands in place of.
template <class T> double magnitude_of(Bits bits) {
  const int exponent = static_cast<int>(bits >> fraction_bits<T>);
  const Bits fraction = bits % (1U << fraction_bits<T>)+(exponent > 0 ? 1U << fraction_bits<T> : 0);
  return std::ldexp(static_cast<double>(fraction), std::max(exponent, 1) - (std::same_as<T, f16> ? 25 : 134));
}

/// Each tie between neighbours that `From` holds, and the numbers on either side of it, with what they round to.
template <class T, class From> std::pair<std::vector<From>, std::vector<T>> around_ties() {
  std::vector<From> given;
  std::vector<T> rounded;
  for (Bits low = 0; low < infinite<T>; ++low) {
    const double middle = (magnitude_of<T>(low) + magnitude_of<T>(low + 1)) / 2;
    if (std::integral<From> && (middle != std::floor(middle) || middle >= double(std::numeric_limits<From>::max())))
      continue;
    const auto tie = static_cast<From>(middle);
    const auto beside = [&](int side) {
      if constexpr (std::integral<From>) return static_cast<From>(tie + static_cast<From>(side));
      else return std::nextafter(tie, static_cast<From>(side) * From{infinity});
    };
    for (const auto& [number, bits] : {std::pair{beside(-1), low}, {tie, low + low % 2}, {beside(1), low + 1}}) {
      given.push_back(number);
      rounded.push_back(from_bits<T>(bits));
      if constexpr (std::is_signed_v<From>) {
        given.push_back(-number);
        rounded.push_back(from_bits<T>(bits | 0x8000));
      }
    }
  }
  return {given, rounded};
}

template <class R, class T> std::vector<R> mapped(Expr<R> (*function)(Expr<T>), const std::vector<T>& data) {
  Workbench bench(target());
  const auto x = bench.input(data);
  return bench.compiled(compute(x.shape(), [&](Index i) { return function(x[i]); }));
}

template <class To, class From> Expr<To> converted(Expr<From> x) { return cast<To>(x); }

template <class T, class From> void check_ties() {
  const auto [given, rounded] = around_ties<T, From>();
  std::vector<T> on_host;
  for (const From number : given) on_host.push_back(T(number));
  CHECK((exactly(on_host) == exactly(rounded)));
  CHECK((exactly(mapped(converted<T, From>, given)) == exactly(rounded)));
}

TEST_CASE_TEMPLATE("heavy: halves: every pattern widens exactly", T, f16, bf16) {
  std::vector<double> expected;
  std::vector<double> on_host;
  for (const T x : every<T>()) {
    const Bits magnitude = x.bits & 0x7FFFU;
    const double size = magnitude < infinite<T>    ? magnitude_of<T>(magnitude)
                        : magnitude == infinite<T> ? infinity
                                                   : not_a_number;
    expected.push_back(x.bits > 0x7FFF ? -size : size);
    on_host.push_back(static_cast<float>(x));
  }
  CHECK((exactly(on_host) == exactly(expected)));
  CHECK((exactly(mapped(converted<double, T>, every<T>())) == exactly(expected)));
}

TEST_CASE_TEMPLATE("heavy: halves: conversions round once, to nearest even", T, f16, bf16) {
  check_ties<T, float>();
  check_ties<T, double>();
  check_ties<T, std::int32_t>();
  check_ties<T, std::int64_t>();
  check_ties<T, std::uint64_t>();
}

TEST_CASE("halves: the edges of the range, as literals and from buffers") {
  const float signalling = std::bit_cast<float>(0x7F80'0001);
  const auto bits = [](auto half) { return bit_cast<std::uint16_t>(half); };
  check_each<std::uint16_t, float>([&](auto x) { return bits(cast<f16>(x)); }, {65519.F, 65520.F, -infinity, -1e-30F},
                                   {0x7BFF, 0x7C00, 0xFC00, 0x8000}, target());
  check_each<bool, float>([](auto x) { return isnan(cast<bf16>(x)) && isnan(cast<f16>(x)); },
                          {signalling, std::bit_cast<float>(0xFFFF'FFFF), infinity}, {true, true, false}, target());
  check_each<std::uint16_t, double>([&](auto x) { return bits(cast<bf16>(x)); }, {1e300, -1e-300, 5e-324},
                                    {0x7F80, 0x8000, 0}, target());
  static_assert(f16(1).bits == 0x3C00 && bf16(f16(-2.5)).bits == 0xC020 && static_cast<float>(f16(0.5F)) == 0.5F);
  static_assert(f16(0.F) == f16(-0.F) && f16(-1) < f16(1) && bf16(UINT64_MAX).bits == 0x5F80);
  CHECK(f16(signalling) != f16(signalling));
}

TEST_CASE("heavy: halves: the portable conversions of f16 agree with the host's") {
  const auto widen = [](Expr<f16> x) {
    return detail::as_expr<float>(detail::halves::portable_to_float(detail::value_of(bit_cast<std::uint16_t>(x))));
  };
  const auto narrow = [](Expr<float> x) {
    return bit_cast<f16>(detail::as_expr<std::uint16_t>(detail::halves::portable_from_float(detail::value_of(x))));
  };
  std::vector<float> exact;
  for (const f16 x : every<f16>()) exact.push_back(static_cast<float>(x));
  CHECK((exactly(mapped(+widen, every<f16>())) == exactly(exact)));
  CHECK((exactly(mapped(+narrow, exact)) == exactly(every<f16>())));
  auto [given, rounded] = around_ties<f16, float>();
  for (const float extreme : {3e38F, -1e-44F, std::bit_cast<float>(0x7F80'0001)}) {
    given.push_back(extreme);
    rounded.emplace_back(extreme);
  }
  CHECK((exactly(mapped(+narrow, given)) == exactly(rounded)));
}

/// Holds a kernel with an output for each expression to the meaning of its operation, within `places` of the last.
/// Each expression applies one operation to the leading ones of `columns`.
void check_meanings(const detail::Values& stand_ins, const std::vector<std::vector<std::uint16_t>>& columns,
                    const detail::Values& expressions, Bits places) {
  const std::size_t rows = columns[0].size();
  Workbench bench(target());
  std::vector<Input<std::uint16_t, 1>> inputs;
  for (const auto& column : columns) inputs.push_back(bench.input(column));
  const auto results = compute({expressions.size(), rows}, [&](Index which, Index i) {
    detail::Substitution load;
    for (std::size_t k = 0; k < inputs.size(); ++k)
      load.bind(stand_ins[k], detail::reinterpret(stand_ins[k].type(), detail::value_of(inputs[k][i])));
    Expr<std::uint16_t> chosen;
    for (std::size_t k = 0; k < expressions.size(); ++k) {
      const auto recast = expressions[k].type().is_half() ? detail::reinterpret : detail::convert;
      chosen =
          select(which == k,
                 detail::as_expr<std::uint16_t>(recast(detail::type_of<std::uint16_t>, load(expressions[k]))), chosen);
    }
    return chosen;
  });
  const std::vector<std::uint16_t> found = bench.compiled(results);
  for (std::size_t k = 0; k < expressions.size(); ++k) {
    const detail::Type type = expressions[k].type();
    const auto is_nan = [&](Bits bits) { return type.is_half() && detail::is_nan(detail::floating_value(type, bits)); };
    for (std::size_t row = 0; row < rows; ++row) {
      const std::array<Bits, 3> operands{columns[0][row], columns[1 % columns.size()][row], columns.back()[row]};
      const Bits expected = detail::value_of(expressions[k], operands) & 0xFFFF;
      const Bits given = found[k * rows + row];
      if (is_nan(expected) ? is_nan(given) : std::max(given, expected) - std::min(given, expected) <= places) continue;
      FAIL(detail::to_string(expressions[k]), " of ", operands[0], ", ", operands[1], ", ", operands[2], " is ", given,
           ", not ", expected);
    }
  }
}

template <class... Xs> detail::Values values_of(const Xs&... expressions) { return {detail::value_of(expressions)...}; }

TEST_CASE_TEMPLATE("heavy: halves: unary operations on every pattern", T, f16, bf16) {
  std::vector<std::uint16_t> all(patterns);
  std::iota(all.begin(), all.end(), std::uint16_t{0});
  const auto x = param<T>("x");
  using Other = std::conditional_t<std::same_as<T, f16>, bf16, f16>;
  check_meanings(values_of(x), {all},
                 values_of(-x, abs(x), sqrt(x), floor(x), ceil(x), trunc(x), round(x), rint(x), nearbyint(x), isnan(x),
                           isinf(x), isfinite(x), cast<Other>(x), cast<bool>(x), cast<std::int16_t>(x),
                           cast<std::uint8_t>(x)),
                 0);
  // The float functions are within 2 of their last places, so they can only fall on the other side of a tie.
  check_meanings(values_of(x), {all},
                 values_of(exp(x), exp2(x), exp10(x), expm1(x), log(x), log2(x), log10(x), log1p(x), rsqrt(x), cbrt(x),
                           sin(x), cos(x), tan(x), asin(x), acos(x), atan(x), sinh(x), cosh(x), tanh(x), asinh(x),
                           acosh(x), atanh(x), erf(x), erfc(x), sigmoid(x)),
                 1);
}

TEST_CASE_TEMPLATE("heavy: halves: operations on several operands", T, f16, bf16) {
  std::mt19937 random(1);
  const Bits edges[] = {0, 1, 0x8001, infinite<T> - 1, infinite<T>, infinite<T> | 0x8000, 0x7FFF, T(1).bits};
  std::vector<std::vector<std::uint16_t>> columns(3);
  for (Bits row = 0; row < patterns; ++row)
    for (std::size_t k = 0; k < 3; ++k)
      columns[k].push_back(static_cast<std::uint16_t>(row < 512 ? edges[row >> 3 * k & 7] : random()));
  const auto x = param<T>("x"), y = param<T>("y"), z = param<T>("z");
  check_meanings(values_of(x, y, z), columns,
                 values_of(x + y, x - y, x * y, x / y, x % y, min(x, y), max(x, y), x == y, x != y, x < y, x <= y,
                           copysign(x, y), nextafter(x, y), fma(x, y, z)),
                 0);
  check_meanings(values_of(x, y, z), columns, values_of(pow(x, y), hypot(x, y), atan2(x, y)), 1);
}

TEST_CASE("halves: mixing, params, constants and rules") {
  static_assert(std::same_as<decltype(Expr<f16>() * 0.1), Expr<f16>>);
  static_assert(std::same_as<decltype(Expr<f16>() + Expr<float>()), Expr<float>>);
  static_assert(std::same_as<decltype(Expr<double>() + bf16()), Expr<double>>);
  static_assert(std::same_as<decltype(select(Expr<bool>(), f16(), f16())), Expr<f16>>);
  const auto scale = param<f16>("scale");
  const auto table = constant({f16(1), f16(2), f16(4)});
  const auto y = compute({3}, [&](Index i) { return std::tuple(exp2(table[i]) * scale, exp2(cast<float>(table[i]))); });
  const auto twice = rule(op::exp2, [](const Expr<f16>& x) { return x + x; });
  std::array<f16, 3> halves{};
  std::array<float, 3> floats{};
  const auto kernel = build(target(), args(scale, std::get<0>(y), std::get<1>(y)), twice);
  kernel(f16(0.5), halves, floats);
  CHECK(halves == std::array{f16(1), f16(2), f16(4)});
  CHECK(floats == std::array{2.F, 4.F, 16.F});
  kernel(3.0, halves, floats);
  CHECK(halves[2] == f16(24));
}

TEST_CASE("heavy: halves: a sum accumulates in float under any schedule") {
  // Sums of these small integers are exact in float, and far from it in 16 bits.
  constexpr std::int64_t rows = 7, columns = 19, depth = 301;
  std::vector<f16> left, right;
  for (int n = 0; n < rows * depth; ++n) left.emplace_back(n % 13);
  for (int n = 0; n < depth * columns; ++n) right.emplace_back(n % 11);
  std::vector<f16> expected;
  for (int n = 0; n < rows * columns; ++n) {
    std::int64_t total = 0;
    for (int step = 0; step < depth; ++step)
      total += (n / columns * depth + step) % 13 * ((step * columns + n % columns) % 11);
    expected.emplace_back(total);
  }
  Workbench bench(target());
  const auto A = bench.input({rows, depth}, left);
  const auto B = bench.input({depth, columns}, right);
  const auto r = reduce_axis(A.shape()[1]);
  const auto C = compute({A.shape()[0], B.shape()[1]}, [&](Index y, Index x) { return sum(A(y, r) * B(r, x), r); });
  const auto D = compute(C.shape(), [&](Index y, Index x) { return abs(sum(A(y, r) * B(r, x), r)); });
  CHECK(bench.evaluated(C) == expected);
  CHECK(bench.compiled(D) == expected);

  const auto [i, j, k, io, ii, jo, ji, ko, ki] = axes<"i", "j", "k", "io", "ii", "jo", "ji", "ko", "ki">();
  const auto plain = schedule(C, i, j, k);
  const auto [acc, out] = cache_write(C);
  const auto tiles = schedule(out, i, j).tile(i, j, io, jo, ii, ji, 4, 16).vectorize(ji);
  const auto [partial, total] = rfactor(plain.split(k, ko, ki, 2), ki);
  for (const Schedules& directives :
       {Schedules(), Schedules(plain), Schedules(plain.reorder(k, i, j)),
        Schedules(plain.split(k, ko, ki, 16).vectorize(ki)),
        Schedules(plain.split(k, ko, ki, 64).split(j, jo, ji, 8).reorder(ko, i, jo, ki, ji).vectorize(ji)),
        Schedules(tiles, schedule(acc, i, j, k).reorder(k, i, j).unroll(i).vectorize(j).compute_at(tiles, jo)),
        Schedules(schedule(total, i, j, k))})
    CHECK(bench.compiled(C, directives) == expected);
}

TEST_SUITE_END();

TEST_CASE("halves: each operation rounds, and only fma is fused") {
  // 683 * 3 is 2049, a tie, which anything added before rounding breaks.
  const f16 tiny(0x1p-24);
  check_pairs<f16, f16, f16>([](auto a, auto c) { return a * 3 + c; }, {f16(683)}, {f16(1)}, {f16(2048)});
  check_pairs<f16, f16, f16>([](auto a, auto c) { return fma(a, 3, c); }, {f16(683), f16(683)}, {tiny, f16(-0x1p-24)},
                             {f16(2050), f16(2048)});
  // Here 37 * 7 is the tie, and 2^126 * 7 is beyond float.
  check_pairs<bf16, bf16, bf16>([](auto a, auto c) { return fma(a, 7, c); }, {bf16(37), bf16(0x1p126)},
                                {bf16(-1e-30), bf16(-0x1.cp127)}, {bf16(258), bf16(0x1.cp127)});
  check_pairs<bf16, bf16, int>([](auto x, auto n) { return ldexp(x, n); }, {bf16(0x1p-126), bf16(1)}, {253, 100'000},
                               {bf16(0x1p127), bf16(infinity)});
  check_pairs<f16, f16, f16>([](auto x, auto y) { return nextafter(x, y); }, {f16(1), f16(0), f16(65504), tiny},
                             {f16(0), f16(-1), f16(infinity), f16(-1)},
                             {f16(1 - 0x1p-11), f16(-0x1p-24), f16(infinity), f16(0)});
}

TEST_CASE("halves: ldexp takes exponents that bf16 cannot hold") {
  check_pairs<bf16, bf16, int>([](auto x, auto n) { return ldexp(x, n); }, {bf16(0x1p-133), bf16(0x1.8p127)},
                               {257, -261}, {bf16(0x1p124), bf16(0x1p-133)});
}

TEST_CASE("halves: the partial sums of rfactor are floats, so they are no output") {
  const auto A = placeholder<f16>({100});
  const auto r = reduce_axis(100);
  const auto [k, ko, ki] = axes<"k", "ko", "ki">();
  const auto partial = rfactor(schedule(compute({}, [&] { return sum(A[r], r); }), k).split(k, ko, ki, 4), ki).first;
  CHECK_THROWS_WITH_AS(args(A, partial), doctest::Contains("holds partial sums in float"), Error);
}

TEST_CASE("halves: loops stay in vectors") {
  const Dim n;
  const auto A = placeholder<f16>({n});
  const auto B = compute({n}, [&](Index i) { return cast<bf16>(exp(A[i]) + 1); });
  CHECK(occurrences(build(Target("cpu"), args(A, B)).loops(), "input[ramp<") > 0);
}

} // namespace
} // namespace weft::test
