// Defines the entry points of scans and scatters, for WEFT_COMPILE_ONCE.
#include "weft/forms/scan_stage.hpp"
#include "weft/forms/scatter_stages.hpp"
