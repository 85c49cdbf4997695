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
};

} // namespace weft::detail::opencl
