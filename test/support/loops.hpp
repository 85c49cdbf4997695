// Searches printed loops.
#pragma once

#include <cstddef>
#include <string>

namespace weft::test {

inline int occurrences(const std::string& printed, const std::string& part) {
  int count = 0;
  for (std::size_t at = printed.find(part); at != std::string::npos; at = printed.find(part, at + 1)) ++count;
  return count;
}

/// The first line that has `part`, or nothing.
inline std::string line_with(const std::string& printed, const std::string& part) {
  const std::size_t at = printed.find(part);
  if (at == std::string::npos) return {};
  const std::size_t start = printed.rfind('\n', at) + 1;
  return printed.substr(start, printed.find('\n', at) - start);
}

} // namespace weft::test
