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

/// The same, with that many threads if it is the CPU. The suite is also built without weft::cpu, so it cannot name Cpu.
inline Target target([[maybe_unused]] int threads) {
#ifdef WEFT_CPU
  if (target().name() == "cpu") return Cpu{.threads = threads};
#endif
  return target();
}

} // namespace
} // namespace weft::test
