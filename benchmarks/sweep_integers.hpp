// Runs the integer intrinsics of two operands on all 2^32 pairs of 16-bit integers.
#pragma once

#include <weft/weft.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <vector>

namespace accuracy {

/// `plain` is the same function in 32-bit arithmetic, which the compiler vectorizes.
template <class T, class Intrinsic, class Plain>
bool sweep_pairs(const char* name, const weft::Target& portable, Intrinsic intrinsic, Plain plain) {
  using namespace weft;
  constexpr int count = 1 << 16;
  const auto A = placeholder<T>({count});
  const auto B = placeholder<T>({count});
  const auto Z = compute({count}, [&](const Index& i) { return intrinsic(A[i], B[i]); });
  using Result = detail::ElementOf<decltype(Z[0])>;
  const auto kernels = {build(Cpu{.threads = 1}, args(A, B, Z)), build(portable, args(A, B, Z))};
  std::vector<T> all(2 * count);
  std::iota(all.begin(), all.end(), T{0});
  std::vector<Result> wanted(count), got(count);
  bool right = true;
  for (const T* second = all.data(); second < all.data() + count; ++second) {
    std::transform(all.data(), all.data() + count, second, wanted.data(),
                   [&](int a, int b) { return static_cast<Result>(plain(a, b)); });
    for (const auto& kernel : kernels) {
      kernel(view(all.data(), {count}), view(second, {count}), got);
      right = right && got == wanted;
    }
  }
  std::printf("%-19s %s, all pairs, native and portable: %s\n", name, to_string(detail::type_of<T>).c_str(),
              right ? "exact" : "BROKEN");
  std::fflush(stdout);
  return right;
}

template <class T> bool sweep_type(const weft::Target& portable) {
  using Limits = std::numeric_limits<T>;
  const auto saturated = [](int x) { return std::clamp<int>(x, Limits::min(), Limits::max()); };
  const auto twice = [](int x) { return (static_cast<unsigned>(x) & 0xFFFF) * 0x10001; };
  const auto product = [](int a, int b) { return static_cast<unsigned>(a) * static_cast<unsigned>(b); };
  bool right = true;
#define SWEEP(name, plain)                                                                                             \
  right &=                                                                                                             \
      sweep_pairs<T>(#name, portable, [](auto a, auto b) { return name(a, b); }, [&](int a, int b) { return plain; })
  SWEEP(rotate_left, twice(a) << (b & 15) >> 16);
  SWEEP(rotate_right, twice(a) >> (b & 15));
  SWEEP(multiply_high, product(a, b) >> 16);
  SWEEP(widening_multiply, product(a, b));
  SWEEP(saturating_add, saturated(a + b));
  SWEEP(saturating_sub, saturated(a - b));
  SWEEP(rounding_average, (a + b + 1) >> 1);
  SWEEP(absolute_difference, std::abs(a - b));
#undef SWEEP
  return right;
}

/// `portable` is a target with no rules of its own.
inline bool sweep_integers(const weft::Target& portable) {
  const bool signed_are_right = sweep_type<std::int16_t>(portable);
  return sweep_type<std::uint16_t>(portable) && signed_are_right;
}

} // namespace accuracy
