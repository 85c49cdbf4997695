// Defines the entry points that every target shares, for WEFT_COMPILE_ONCE.
#include "weft/language/compute_stage.hpp"
#include "weft/language/record_procedure.hpp"
#include "weft/language/require_stage.hpp"
#include "weft/lower/atomics/lower_atomics.hpp"
#include "weft/runtime/call.hpp"
#include "weft/runtime/device_data.hpp"
#include "weft/runtime/launch.hpp"
#include "weft/schedule/factor_reduction.hpp"
