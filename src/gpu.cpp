// The lowering and the launching that the GPU targets share, for programs that build them once (WEFT_COMPILE_ONCE).
#include "weft/targets/gpu/compile.hpp"
