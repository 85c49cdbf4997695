// Defines the entry points behind a kernel's calls, for WEFT_COMPILE_ONCE.
#include "weft/runtime/call.hpp"
#include "weft/runtime/erased_call.hpp"
