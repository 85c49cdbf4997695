// Holds the integer intrinsics on any target to their meanings. One kernel computes a row for each of them.
#pragma once

#include <weft/weft.hpp>

#include <doctest/doctest.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

namespace weft::test {

/// The calls of every integer intrinsic on `a`, or on `a` and `b`.
template <class T> detail::Values integer_calls(const Expr<T>& a, const Expr<T>& b) {
  detail::Values calls;
  const auto add = [&](const auto&... results) { (calls.push_back(detail::value_of(results)), ...); };
  add(clz(a), ctz(a), popcount(a), abs(a), byte_swap(a), bit_reverse(a));
  add(saturating_cast<std::int8_t>(a), saturating_cast<std::int16_t>(a), saturating_cast<std::int32_t>(a),
      saturating_cast<std::int64_t>(a), saturating_cast<std::uint8_t>(a), saturating_cast<std::uint16_t>(a),
      saturating_cast<std::uint32_t>(a), saturating_cast<std::uint64_t>(a));
  add(rotate_left(a, b), rotate_right(a, b), multiply_high(a, b), saturating_add(a, b), saturating_sub(a, b),
      rounding_average(a, b), absolute_difference(a, b));
  if constexpr (sizeof(T) < 8) add(widening_multiply(a, b));
  return calls;
}

struct Operands {
  std::vector<detail::Bits> a, b;

  void add(detail::Type type, detail::Bits first, detail::Bits second) {
    a.push_back(detail::wrap_to(type, first));
    b.push_back(detail::wrap_to(type, second));
  }
};

/// Every pair at 8 bits, and every value in each position at 16. Then the pairs of values around powers of two, and
/// random ones. The count is odd, which leaves a tail.
inline Operands operands_for(detail::Type type) {
  using detail::Bits;
  Operands operands;
  operands.add(type, 0, 0);
  if (type.bits == 8) {
    for (Bits pair = 0; pair < 1 << 16; ++pair) operands.add(type, pair >> 8, pair);
    return operands;
  }
  std::vector<Bits> edges;
  for (const int place : {0, 3, 4, 5, 7, 8, 15, 16, 31, 32, 63})
    for (Bits near = (Bits{1} << place) - 1; place < type.bits && near <= (Bits{1} << place) + 1; ++near)
      edges.insert(edges.end(), {near, ~near});
  for (const Bits first : edges)
    for (const Bits second : edges) operands.add(type, first, second);
  std::mt19937_64 random(1);
  for (Bits value = 0; type.bits == 16 && value < 1 << 16; ++value) {
    operands.add(type, value, edges[random() % edges.size()]);
    operands.add(type, edges[random() % edges.size()], value);
  }
  for (int sample = 0; sample < 4096; ++sample) {
    const Bits first = random();
    operands.add(type, first, random());
  }
  return operands;
}

inline void check_meanings(const detail::Values& calls, const Operands& operands, const std::uint64_t* results) {
  for (const detail::Value& call : calls) {
    const detail::Type type = call[0].type();
    const auto meaning = detail::subject<detail::Operation>(call).meaning;
    std::size_t wrong = 0, last = 0;
    for (std::size_t i = 0; i < operands.a.size(); ++i, ++results) {
      const std::array pair{operands.a[i], operands.b[i]};
      if (*results == meaning(type, pair)) continue;
      ++wrong;
      last = i;
    }
    INFO(detail::name_of(call), " on ", detail::to_string(type), " at ", operands.a[last], ", ", operands.b[last]);
    CHECK(wrong == 0);
  }
}

/// With 0 lanes, the schedule is the automatic one.
template <class T> void check_integer_intrinsics(const Target& target, std::initializer_list<int> widths) {
  const Dim n{"n"};
  const auto A = placeholder<T>({n}, "A");
  const auto B = placeholder<T>({n}, "B");
  detail::Values calls = integer_calls<T>(T{0}, T{0});
  const auto Z = compute({calls.size(), n}, [&](const Index& row, const Index& i) {
    calls = integer_calls<T>(A[i], B[i]);
    Expr<std::uint64_t> result;
    for (std::size_t k = 0; k < calls.size(); ++k)
      result =
          select(row == k, detail::as_expr<std::uint64_t>(convert(detail::type_of<std::uint64_t>, calls[k])), result);
    return result;
  });
  const Operands operands = operands_for(detail::type_of<T>);
  const std::vector<T> a(operands.a.begin(), operands.a.end()), b(operands.b.begin(), operands.b.end());
  const auto [row, i, outer, lanes] = axes<"row", "i", "outer", "lanes">();
  for (const int width : widths) {
    Schedules directives;
    if (width > 0)
      directives =
          schedule(Z, row, i).split(i, outer, lanes, width).reorder(outer, row, lanes).unroll(row).vectorize(lanes);
    std::vector<std::uint64_t> results(calls.size() * a.size(), 0x7777'7777'7777'7777);
    build(target, args(A, B, Z), directives)(a, b, view(results.data(), {calls.size(), a.size()}));
    check_meanings(calls, operands, results.data());
  }
}

#define WEFT_INTEGER_TYPES                                                                                             \
  std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t

} // namespace weft::test
