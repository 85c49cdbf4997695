// The CUDA target's entry points, for programs that build them once (WEFT_COMPILE_ONCE).
#include "weft/targets/cuda/entry_points.hpp"
