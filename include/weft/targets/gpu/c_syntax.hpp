// Pieces of C expressions, put together with the brackets that they need or that a reader expects.
#pragma once

#include "weft/ir/print.hpp"

#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::detail::gpu {

/// On the scale of `spelling`.
namespace precedence {
inline constexpr int conditional = 0;
inline constexpr int prefix = 11;
inline constexpr int primary = 12;
} // namespace precedence

struct Phrase {
  std::string code;
  int binds = precedence::primary;

  std::string within(int needed) const { return binds >= needed ? code : "(" + code + ")"; }
};

inline Phrase prefixed(std::string_view symbol, const Phrase& operand) {
  const bool would_decrement = symbol == "-" && operand.code.starts_with('-');
  return {text("{}{}", {symbol, operand.within(would_decrement ? precedence::primary : precedence::prefix)}),
          precedence::prefix};
}

/// What an operand needs to go without brackets. Beside shifts and bitwise operators, few know C's order by heart.
inline int clear_precedence(Kind kind) {
  if (kind >= Kind::bit_and && kind <= Kind::shift_right) return precedence::prefix;
  if (is_comparison(kind)) return spelling(Kind::add).precedence;
  return spelling(kind == Kind::logical_or ? Kind::logical_and : kind).precedence + 1;
}

inline Phrase infix(Kind kind, const Phrase& left, const Phrase& right, const char* symbol = nullptr) {
  const int own = spelling(kind).precedence;
  const bool chains = left.binds == own && !is_comparison(kind);
  return {text("{} {} {}", {chains ? left.code : left.within(clear_precedence(kind)),
                            symbol ? symbol : spelling(kind).symbol, right.within(clear_precedence(kind))}),
          own};
}

inline Phrase conditional(const Phrase& condition, const Phrase& if_true, const Phrase& if_false) {
  constexpr int inner = precedence::conditional + 1;
  const bool is_bitwise =
      condition.binds >= spelling(Kind::bit_or).precedence && condition.binds <= spelling(Kind::bit_and).precedence;
  return {text("{} ? {} : {}",
               {condition.within(is_bitwise ? precedence::prefix : inner), if_true.within(inner), if_false.code}),
          precedence::conditional};
}

inline std::string hexadecimal(Bits bits) {
  std::array<char, 16> digits{};
  return "0x" + std::string(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), bits, 16).ptr);
}

/// A finite float or double. Decimals serve unless a compiler that reads them as a double first would round twice.
inline Phrase floating_literal(Type type, Bits bits) {
  std::string code = constant_text(type, bits);
  double read = 0;
  std::from_chars(code.data(), code.data() + code.size(), read);
  const int fraction_bits = type.bits == 32 ? 23 : 52;
  const Bits magnitude = bits & ~(Bits{1} << (type.bits - 1));
  const bool is_subnormal = magnitude != 0 && magnitude >> fraction_bits == 0;
  if (is_subnormal || rounded_to(type, read) != bits) {
    const Bits fraction = magnitude & ((Bits{1} << fraction_bits) - 1);
    const int exponent = is_subnormal ? 1 : static_cast<int>(magnitude >> fraction_bits);
    code = text("{}{}p{}{}", {magnitude == bits ? "" : "-",
                              hexadecimal(is_subnormal ? fraction : fraction | Bits{1} << fraction_bits),
                              exponent - fraction_bits - (type.bits == 32 ? 127 : 1023), type.bits == 32 ? "f" : ""});
  }
  return {code, magnitude == bits ? precedence::primary : precedence::prefix};
}

/// Large unsigned numbers are nearly always patterns of bits.
inline Phrase integer_literal(Type type, Bits bits, std::string_view suffix) {
  constexpr Bits largest_decimal = 1U << 22;
  const Wide value = integer_value(type, bits);
  if (value == type.lowest() && type.is_signed() && type.bits >= 32) // C has only positive literals
    return {text("{}{} - 1", {constant_text(type, bits + 1), suffix}), spelling(Kind::sub).precedence};
  const bool is_pattern = type.is_unsigned() && bits > largest_decimal;
  return {text("{}{}", {is_pattern ? hexadecimal(bits) : constant_text(type, bits), suffix}),
          value < 0 ? precedence::prefix : precedence::primary};
}

/// `plain` as it must be written inside the format string of `printf`.
inline std::string escaped_for_printf(std::string_view plain) {
  std::string escaped;
  for (const char c : plain) {
    const int byte = static_cast<unsigned char>(c);
    const bool would_be_trigraph = c == '?' && escaped.ends_with('?');
    if (c == '%') escaped += "%%";
    else if (c == '\n') escaped += "\\n";
    else if (c == '"' || c == '\\' || would_be_trigraph) escaped.append("\\") += c;
    else if (c >= ' ' && c <= '~') escaped += c;
    else if (c != 0) escaped += text("\\{}{}{}", {byte / 64, byte / 8 % 8, byte % 8});
  }
  return escaped;
}

} // namespace weft::detail::gpu
