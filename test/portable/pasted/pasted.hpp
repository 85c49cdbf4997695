// Compiles a printed schedule, and keeps its text too. The test of printing writes the other files here.
#pragma once

#include "weft/weft.hpp"

#include <string_view>

#define WEFT_PASTED(where, ...)                                                                                        \
  namespace weft::test::where {                                                                                        \
  constexpr std::string_view text = #__VA_ARGS__;                                                                      \
  __VA_ARGS__                                                                                                          \
  }
