// Common operators, as ONNX defines them. Each is a short function in weft's public API that returns an ordinary
// tensor, so it can be scheduled, and fused with whatever is computed from it.
#pragma once

#include "weft/ops/accumulate.hpp"
#include "weft/ops/attention.hpp"
#include "weft/ops/elementwise.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/normalize.hpp"
#include "weft/ops/rearrange.hpp"
#include "weft/ops/sort.hpp"
#include "weft/ops/suppress.hpp"
#include "weft/ops/windows.hpp"
#include "weft/weft.hpp"
