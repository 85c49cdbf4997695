// The pieces of printed C++: identifiers, literals, types, and lines that fit the page.
#pragma once

#include "weft/ir/type.hpp"
#include "weft/tune/settings.hpp"

#include <cstddef>
#include <string>
#include <string_view>

namespace weft::detail::tuning {

inline constexpr std::size_t page_width = 120;

/// As much of `label` as an identifier can hold. With a suffix, it is neither reserved nor a keyword.
inline std::string identifier_for(std::string_view label) {
  constexpr std::size_t longest = 40;
  std::string name;
  for (const char c : label.substr(0, longest))
    if (c != '_' && is_identifier_character(c)) name += c;
    else if (!name.empty() && name.back() != '_') name += '_';
  if (name.ends_with('_')) name.pop_back();
  return name.empty() || name[0] <= '9' ? "t" + name : name;
}

/// It is all ASCII, and holds no trigraph.
inline std::string literal_for(std::string_view characters) {
  std::string literal = "\"";
  for (const char c : characters) {
    const auto code = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\' || c == '?') literal.append(1, '\\').append(1, c);
    else if (code >= ' ' && code <= '~') literal += c;
    else literal += text("\\{}{}{}", {code >> 6, code >> 3 & 7, code & 7});
  }
  return literal + '"';
}

inline std::string type_name(Type type) {
  std::string name = "bool";
  if (type.is_integer()) name = text("std::{}int{}_t", {type.is_signed() ? "" : "u", int{type.bits}});
  else if (type.is_half()) name = "weft::" + detail::to_string(type.scalar());
  else if (type.is_float()) name = type.bits == 32 ? "float" : "double";
  return type.is_vector() ? text("weft::Vec<{}, {}>", {name, type.lanes}) : name;
}

inline std::string call_of(std::string_view function, const List<std::string>& operands) {
  return text("{}({})", {function, join(operands)});
}

/// Fills lines with `words`, which it breaks at spaces outside literals.
inline std::string wrapped(std::string_view first_margin, std::string_view margin, std::string_view words) {
  std::string lines(first_margin);
  std::size_t line = 0;
  std::size_t space = 0;
  bool is_quoted = false;
  bool is_escaped = false;
  for (const char c : words) {
    if (c == ' ' && !is_quoted) space = lines.size();
    if (c == '"' && !is_escaped) is_quoted = !is_quoted;
    is_escaped = c == '\\' && !is_escaped;
    lines += c;
    if (lines.size() - line <= page_width || space <= line) continue;
    lines.replace(space, 1, text("\n{}", {margin}));
    line = space + 1;
  }
  return lines + '\n';
}

/// A statement of the lambda: `start`, and then a chain of calls.
inline std::string chained(const std::string& start, const List<std::string>& calls) {
  std::string lines = wrapped("  ", "      ", start + calls.front());
  lines.pop_back();
  for (std::size_t i = 1; i < calls.size(); ++i) {
    const std::size_t column = lines.size() - (lines.rfind('\n') + 1);
    lines.append(column + calls[i].size() + 2 > page_width ? "\n      ." : ".").append(calls[i]);
  }
  return lines + ";\n";
}

} // namespace weft::detail::tuning
