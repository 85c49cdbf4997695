// The driver of the OpenCL target, for programs that build it once (WEFT_COMPILE_ONCE).
#include "weft/targets/opencl/compile.hpp"
