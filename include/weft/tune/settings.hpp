// A point in a search space: a value for each choice, by its key.
#pragma once

#include "weft/support/error.hpp"
#include "weft/support/optional.hpp"

#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>

namespace weft::detail::tuning {

struct Setting {
  std::string key;
  std::int64_t value = 0;
  /// All that the choice offered, where that is known. A record does not hold them.
  List<std::int64_t> options{};

  bool operator==(const Setting& other) const { return key == other.key && value == other.value; }
};

/// In the order in which the choices were met. Which ones are met may depend on the values of earlier ones.
using Settings = List<Setting>;

inline const Setting* find_setting(const Settings& settings, std::string_view key) {
  for (const Setting& setting : settings)
    if (setting.key == key) return &setting;
  return nullptr;
}

/// Sizes matter by their ratios, so this is a logarithm, but one that takes 0 and negative numbers too.
inline double on_log_scale(std::int64_t value) { return std::asinh(static_cast<double>(value)); }

inline bool is_identifier_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// Null unless all of `digits` is one.
inline Optional<std::int64_t> parse_integer(std::string_view digits) {
  std::int64_t value = 0;
  const char* const first = digits.data();
  const auto [end, error] = std::from_chars(first, first + digits.size(), value);
  if (error != std::errc() || end != first + digits.size()) return {};
  return value;
}

/// "width=16 s2.strip=8", or "-" for none.
inline std::string to_text(const Settings& settings) {
  List<std::string> words;
  for (const Setting& setting : settings) words.push_back(text("{}={}", {setting.key, setting.value}));
  return words.empty() ? "-" : join(words, " ");
}

/// The inverse of `to_text`.
inline Optional<Settings> parse_settings(std::string_view words) {
  Settings settings;
  if (words == "-") return settings;
  for (std::size_t start = 0; start < words.size(); start = words.find_first_not_of(' ', start)) {
    const std::string_view word = words.substr(start, words.find(' ', start) - start);
    const std::size_t sign = word.find('=');
    if (sign == 0 || sign == std::string_view::npos) return {};
    const std::string_view key = word.substr(0, sign);
    const Optional<std::int64_t> value = parse_integer(word.substr(sign + 1));
    const bool is_key = all_of(key, [](char c) { return is_identifier_character(c) || c == '.'; });
    if (!value || !is_key || find_setting(settings, key)) return {};
    settings.push_back({std::string(key), *value});
    start += word.size();
  }
  if (settings.empty()) return {};
  return settings;
}

} // namespace weft::detail::tuning
