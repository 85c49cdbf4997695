// The target that the tests of the suite "portable" run on.
#pragma once

#include "weft/weft.hpp"

#include <cstdlib>

namespace weft::test {
namespace { // which targets a string can name depends on the file

/// What the environment variable WEFT_TEST_TARGET names, such as "opencl" or "cuda:1". By default, the CPU.
inline Target target() {
  const char* const name = std::getenv("WEFT_TEST_TARGET");
  return {name && *name ? name : "cpu"};
}

} // namespace
} // namespace weft::test
