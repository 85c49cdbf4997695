// The language, its schedules, and the targets that the program is linked with.
#pragma once

#include "weft/forms/scan.hpp"
#include "weft/forms/scatter.hpp"
#include "weft/intrinsics/atomics.hpp"
#include "weft/intrinsics/declare.hpp"
#include "weft/intrinsics/dp4a.hpp"
#include "weft/intrinsics/extern.hpp"
#include "weft/intrinsics/hints.hpp"
#include "weft/intrinsics/operations.hpp"
#include "weft/intrinsics/rule.hpp"
#include "weft/language/language.hpp"
#include "weft/runtime/array.hpp"
#include "weft/runtime/build.hpp"
#include "weft/runtime/device_array.hpp"
#include "weft/runtime/view.hpp"
#include "weft/schedule/cache.hpp"
#include "weft/schedule/find_stage.hpp"
#include "weft/schedule/rfactor.hpp"
#include "weft/schedule/schedule.hpp"

#ifndef WEFT_COMPILE_ONCE
#include "weft/lower/tensorize/tensorize.hpp"
#endif

#ifdef WEFT_CPU
#include "weft/cpu.hpp"
#endif
#ifdef WEFT_CUDA
#include "weft/cuda.hpp"
#endif
#ifdef WEFT_OPENCL
#include "weft/opencl.hpp"
#endif
#ifdef WEFT_VULKAN
#include "weft/vulkan.hpp"
#endif
