// Lowers `dp4a` in two steps. It first becomes a call of the same name on three 32-bit scalars, the first two with the
// bytes packed, which is what instructions take. A target has rules for that one, or leaves it to the expansion.
#pragma once

#include "weft/intrinsics/dp4a.hpp"
#include "weft/intrinsics/rule.hpp"

#include <cstdint>

namespace weft::detail {

/// The relatives of the packed `dp4a`, which only microkernels make. All their operands are `std::int32_t`.
inline constexpr const char* mixed_dp4a_name = "dp4a_mixed"; ///< unsigned bytes by signed ones
inline constexpr const char* dot_of_halves_name = "dp2a";    ///< signed 16-bit halves by the same

/// Any of the three, on words.
inline Value packed_dot(const char* name, const Value& a, const Value& b, const Value& total) {
  const Type word = total.type();
  const Ref<Operation> operation = share(Operation(name, Linkage::intrinsic, Effect::none, nullptr, &Dp4a::expansions));
  return call(operation, word, {reinterpret(word, a), reinterpret(word, b), total});
}

inline Value packed_dp4a(const Values& x) { return packed_dot(Dp4a::name, x[0], x[1], x[2]); }

/// Flipping its top bit makes an unsigned byte a signed one that is 128 less. A product by -128 is what that added.
inline Value mixed_dp4a_by_signed(const Values& x) {
  const Value top_bits = integer(x[2].type(), 0x8080'8080);
  return packed_dot(Dp4a::name, binary(Kind::bit_xor, x[0], top_bits), x[1], x[2]) -
         packed_dot(Dp4a::name, top_bits, x[1], zero(x[2].type()));
}

inline Value portable_dot_of_halves(const Values& x) {
  const Value half = integer(x[2].type(), 16);
  const auto high = [&](const Value& word) { return binary(Kind::shift_right, word, half); };
  const auto low = [&](const Value& word) { return high(binary(Kind::shift_left, word, half)); };
  return x[2] + (low(x[0]) * low(x[1]) + high(x[0]) * high(x[1]));
}

/// Each byte goes to the top of its word and back down, which extends it by the word's own signedness.
inline Value portable_dp4a(const Values& x) {
  const auto byte = [](const Value& word, int which) {
    const Value at_top = binary(Kind::shift_left, word, integer(word.type(), 24 - 8 * which));
    return binary(Kind::shift_right, at_top, integer(word.type(), 24));
  };
  const auto product = [&](int which) { return byte(x[0], which) * byte(x[1], which); };
  return x[2] + ((product(0) + product(1)) + (product(2) + product(3)));
}

/// The expansion of any of the three.
inline Value expand_dot_product(const Value& node) {
  const Values& x = node->operands;
  if (name_of(node) == mixed_dp4a_name) return mixed_dp4a_by_signed(x);
  if (name_of(node) == dot_of_halves_name) return portable_dot_of_halves(x);
  return x[0].type().is_vector() ? packed_dp4a(x) : portable_dp4a(x);
}

} // namespace weft::detail
