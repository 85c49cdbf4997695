// The compiler for the CPU target, for programs that build it once (WEFT_COMPILE_ONCE).
#include "weft/targets/cpu/compile.hpp"
