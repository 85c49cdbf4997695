// What every case includes. `run` precompiles it.
#include "weft/weft.hpp"

#include <cstdint>
#include <vector>
