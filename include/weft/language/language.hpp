// All that says what to compute: expressions, tensors, reductions and boundaries.
#pragma once

#include "weft/language/boundary.hpp"
#include "weft/language/compute.hpp"
#include "weft/language/expr.hpp"
#include "weft/language/operators.hpp"
#include "weft/language/procedure.hpp"
#include "weft/language/reductions.hpp"
#include "weft/language/require.hpp"
#include "weft/language/shape.hpp"
#include "weft/language/tensor.hpp"
#include "weft/language/vec.hpp"
