// What the emitter needs to know of a Vulkan device.
#pragma once

#include "weft/support/list.hpp"

#include <spirv/unified1/spirv.h>

#include <cstdint>
#include <string>

namespace weft::detail::vulkan {

/// The widths for which an execution mode must be declared if it is to hold for floats, and for doubles. Some
/// devices have one switch for several widths. A list is empty where the device does not offer the mode.
struct FloatControl {
  List<std::uint32_t> for_float;
  List<std::uint32_t> for_double;
};

/// What a driver silently gets wrong. The emitter hides values from its compiler, and has kernels watch their loops.
struct Faults {
  /// Takes a division by a constant 0 for undefined.
  bool division_by_zero = false;
  /// Runs a load whose address is the same in all lanes, even in a branch that none of them takes.
  bool uniform_loads = false;
  /// Folds `x * 0`, `x + 0` and `x - x` as it would for integers.
  bool folded_zeros = false;
  /// Gives the wrong answer when an i32 that was widened to i64 is compared with a constant.
  bool widened_comparisons = false;
  /// Ends an invocation's loops once they have run `lavapipe_iterations` times in total.
  bool loop_limit = false;

  bool any() const { return division_by_zero || uniform_loads || folded_zeros || widened_comparisons || loop_limit; }
};

struct Features {
  std::string device;
  std::string driver;
  /// The optional ones that a module may declare.
  List<SpvCapability> capabilities;
  FloatControl special_values;
  FloatControl subnormals;
  FloatControl nearest_even;
  std::uint32_t push_constant_bytes = 128;
  /// The lanes of a full subgroup, if they can shuffle and vote.
  std::uint32_t subgroup = 1;
  Faults faults;
  /// Atomics on 64-bit integers, in global and in shared memory.
  bool long_atomics = false;
  bool shared_long_atomics = false;
};

inline constexpr int lavapipe_iterations = 65'535;

/// The Vulkan feature that a capability depends on, or null if every device that weft lists has it.
inline const char* feature_behind(SpvCapability capability) {
  switch (capability) {
  case SpvCapabilityInt8: return "shaderInt8";
  case SpvCapabilityInt16: return "shaderInt16";
  case SpvCapabilityInt64: return "shaderInt64";
  case SpvCapabilityFloat64: return "shaderFloat64";
  case SpvCapabilityStorageBuffer8BitAccess: return "storageBuffer8BitAccess";
  case SpvCapabilityStorageBuffer16BitAccess: return "storageBuffer16BitAccess";
  case SpvCapabilityGroupNonUniformShuffle: return "computeFullSubgroups with shuffles";
  case SpvCapabilityDotProductKHR: return "shaderIntegerDotProduct";
  default: return nullptr;
  }
}

} // namespace weft::detail::vulkan
