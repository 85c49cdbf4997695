// Catches what is written to standard output.
#pragma once

#include "weft/support/function_ref.hpp"

#include <cstdio>
#include <string>
#include <unistd.h>

namespace weft::test {

/// The first kilobyte of it.
inline std::string printed_by(detail::FunctionRef<void()> action) {
  std::fflush(stdout);
  std::FILE* file = std::tmpfile();
  const int saved = dup(STDOUT_FILENO);
  dup2(fileno(file), STDOUT_FILENO);
  action();
  std::fflush(stdout);
  dup2(saved, STDOUT_FILENO);
  close(saved);
  std::string lines(1024, '\0');
  std::fseek(file, 0, SEEK_SET);
  lines.resize(std::fread(lines.data(), 1, lines.size(), file));
  std::fclose(file);
  return lines;
}

} // namespace weft::test
