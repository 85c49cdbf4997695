// What an OpenCL device offers, as far as the code for it depends on that.
#pragma once

#include "weft/lower/gpu/launch_plan.hpp"

#include <string>

namespace weft::detail::opencl {

struct Features {
  std::string device_name;
  gpu::DeviceLimits limits;
  bool doubles = false;
  /// These four are about `float`. With `double`, they come as standard.
  bool subnormals = false;
  bool infinities = false;
  bool fast_fma = false;
  bool rounded_division = false;
  /// On 64-bit integers: add, exchange and compare-exchange; and the other five.
  bool long_atomics = false;
  bool extended_long_atomics = false;
};

} // namespace weft::detail::opencl
