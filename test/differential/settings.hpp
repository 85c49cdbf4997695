// How a run of a differential test is told which programs to draw.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace weft::test::differential {

inline std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* const given = std::getenv(name);
  return given ? std::stoull(given) : otherwise;
}

} // namespace weft::test::differential
