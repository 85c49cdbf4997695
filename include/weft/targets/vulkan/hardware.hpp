// What a physical device offers, and which of that a logical device has enabled.
#pragma once

#include "weft/lower/gpu/launch_plan.hpp"
#include "weft/targets/vulkan/api.hpp"
#include "weft/targets/vulkan/features.hpp"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::detail::vulkan {

/// The features that kernels can use, linked as Vulkan wants them.
struct FeatureChain {
  explicit FeatureChain(std::uint32_t version) {
    first.pNext = &of_1_1;
    of_1_1.pNext = &of_1_2;
    if (version >= VK_API_VERSION_1_3) of_1_2.pNext = &of_1_3;
  }
  FeatureChain(const FeatureChain&) = delete;
  FeatureChain& operator=(const FeatureChain&) = delete;

  /// Leaves out all others, since some slow a device down.
  void take_useful(const vk::PhysicalDeviceFeatures& from) {
    first.features.shaderInt16 = from.shaderInt16;
    first.features.shaderInt64 = from.shaderInt64;
    first.features.shaderFloat64 = from.shaderFloat64;
  }

  void take_useful(const void* chain) {
    for (const auto* link = static_cast<const vk::BaseInStructure*>(chain); link; link = link->pNext) {
      if (const auto* from = as(first, link)) take_useful(from->features);
      if (const auto* from = as(of_1_1, link)) of_1_1.storageBuffer16BitAccess = from->storageBuffer16BitAccess;
      if (const auto* from = as(of_1_2, link)) {
        of_1_2.bufferDeviceAddress = from->bufferDeviceAddress;
        of_1_2.shaderInt8 = from->shaderInt8;
        of_1_2.shaderBufferInt64Atomics = from->shaderBufferInt64Atomics;
        of_1_2.shaderSharedInt64Atomics = from->shaderSharedInt64Atomics;
        of_1_2.storageBuffer8BitAccess = from->storageBuffer8BitAccess;
      }
      if (const auto* from = as(of_1_3, link)) {
        of_1_3.computeFullSubgroups = from->computeFullSubgroups;
        of_1_3.shaderIntegerDotProduct = from->shaderIntegerDotProduct;
      }
    }
  }

  vk::PhysicalDeviceFeatures2 first;
  vk::PhysicalDeviceVulkan11Features of_1_1;
  vk::PhysicalDeviceVulkan12Features of_1_2;
  vk::PhysicalDeviceVulkan13Features of_1_3;

private:
  template <class T> static const T* as(const T& like, const vk::BaseInStructure* link) {
    return link->sType == like.sType ? reinterpret_cast<const T*>(link) : nullptr;
  }
};

inline List<vk::QueueFamilyProperties> queue_families(vk::PhysicalDevice device) {
  std::uint32_t count = 0;
  device.getQueueFamilyProperties(&count, static_cast<vk::QueueFamilyProperties*>(nullptr), api());
  List<vk::QueueFamilyProperties> families(count);
  device.getQueueFamilyProperties(&count, families.data(), api());
  return families;
}

inline bool computes(const vk::QueueFamilyProperties& family) {
  return static_cast<bool>(family.queueFlags & vk::QueueFlagBits::eCompute);
}

inline FloatControl float_control(vk::ShaderFloatControlsIndependence independence, bool half, bool single,
                                  bool twice) {
  using Independence = vk::ShaderFloatControlsIndependence;
  const auto only_if = [](bool is_offered, const List<std::uint32_t>& widths) {
    return is_offered ? widths : List<std::uint32_t>();
  };
  if (independence == Independence::eAll) return {only_if(single, {32}), only_if(twice, {64})};
  if (independence == Independence::e32BitOnly) return {only_if(single, {32}), only_if(half && twice, {16, 64})};
  const List<std::uint32_t> all = only_if(half && single && twice, {16, 32, 64});
  return {all, all};
}

/// Mesa 26.2 is the first version that is known to be free of the last three. Treating the others costs only time.
inline Faults faults_of(const vk::PhysicalDeviceVulkan12Properties& driver, std::uint32_t version) {
  const bool is_lavapipe = driver.driverID == vk::DriverId::eMesaLlvmpipe;
  const bool is_old_mesa =
      std::string_view(driver.driverInfo.data()).starts_with("Mesa") && version < VK_MAKE_API_VERSION(0, 26, 2, 0);
  return {.division_by_zero = is_lavapipe,
          .uniform_loads = is_lavapipe,
          .folded_zeros = is_lavapipe && is_old_mesa,
          .widened_comparisons = is_old_mesa, // its optimizer serves all of Mesa's drivers
          .loop_limit = is_lavapipe && is_old_mesa};
}

/// The physical device must have Vulkan 1.2.
struct Hardware {
  /// `version` is the one that the instance and the device are both known to have.
  Hardware(vk::PhysicalDevice device, std::uint32_t version, const FeatureChain& enabled) {
    vk::PhysicalDeviceProperties2 all;
    vk::PhysicalDeviceVulkan11Properties of_1_1;
    vk::PhysicalDeviceVulkan12Properties of_1_2;
    vk::PhysicalDeviceVulkan13Properties of_1_3;
    all.pNext = &of_1_1;
    of_1_1.pNext = &of_1_2;
    if (version >= VK_API_VERSION_1_3) of_1_2.pNext = &of_1_3;
    device.getProperties2(&all, api());
    device.getMemoryProperties(&memory, api());

    features.device = all.properties.deviceName.data();
    features.driver = of_1_2.driverInfo.data();
    features.push_constant_bytes = all.properties.limits.maxPushConstantsSize;
    features.faults = faults_of(of_1_2, all.properties.driverVersion);
    const bool shuffles = enabled.of_1_3.computeFullSubgroups &&
                          of_1_1.subgroupSupportedOperations & vk::SubgroupFeatureFlagBits::eShuffle &&
                          of_1_1.subgroupSupportedOperations & vk::SubgroupFeatureFlagBits::eBallot;
    if (shuffles) features.subgroup = of_1_1.subgroupSize;
    features.long_atomics = enabled.of_1_2.shaderBufferInt64Atomics;
    features.shared_long_atomics = enabled.of_1_2.shaderSharedInt64Atomics;
    note_capabilities(enabled);
    note_float_controls(of_1_2);
    note_limits(all.properties.limits);

    largest_buffer = std::min(largest_buffer, of_1_1.maxMemoryAllocationSize);
    if (version >= VK_API_VERSION_1_3) largest_buffer = std::min(largest_buffer, of_1_3.maxBufferSize);
  }

  Features features;
  gpu::DeviceLimits limits;
  vk::PhysicalDeviceMemoryProperties memory;
  /// Drivers may compute offsets within a buffer in 32 bits.
  vk::DeviceSize largest_buffer = vk::DeviceSize{1} << 32;
  double seconds_per_tick = 0;

private:
  void note_capabilities(const FeatureChain& enabled) {
    const auto note = [&](bool is_enabled, SpvCapability capability) {
      if (is_enabled) features.capabilities.push_back(capability);
    };
    note(enabled.of_1_2.shaderInt8, SpvCapabilityInt8);
    note(enabled.first.features.shaderInt16, SpvCapabilityInt16);
    note(enabled.first.features.shaderInt64, SpvCapabilityInt64);
    note(enabled.first.features.shaderFloat64, SpvCapabilityFloat64);
    note(enabled.of_1_2.storageBuffer8BitAccess, SpvCapabilityStorageBuffer8BitAccess);
    note(enabled.of_1_1.storageBuffer16BitAccess, SpvCapabilityStorageBuffer16BitAccess);
    note(enabled.of_1_3.shaderIntegerDotProduct, SpvCapabilityDotProductKHR);
    note(features.subgroup > 1, SpvCapabilityGroupNonUniformShuffle);
  }

  void note_float_controls(const vk::PhysicalDeviceVulkan12Properties& offered) {
    features.special_values =
        float_control(vk::ShaderFloatControlsIndependence::eAll, false, offered.shaderSignedZeroInfNanPreserveFloat32,
                      offered.shaderSignedZeroInfNanPreserveFloat64);
    features.subnormals = float_control(offered.denormBehaviorIndependence, offered.shaderDenormPreserveFloat16,
                                        offered.shaderDenormPreserveFloat32, offered.shaderDenormPreserveFloat64);
    features.nearest_even = float_control(offered.roundingModeIndependence, offered.shaderRoundingModeRTEFloat16,
                                          offered.shaderRoundingModeRTEFloat32, offered.shaderRoundingModeRTEFloat64);
  }

  void note_limits(const vk::PhysicalDeviceLimits& offered) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      limits.blocks[axis] = std::min<std::int64_t>(offered.maxComputeWorkGroupCount[axis], INT32_MAX);
      limits.threads[axis] = offered.maxComputeWorkGroupSize[axis];
    }
    // A block that shuffles lies along x alone.
    limits.threads_in_block = std::min<std::int64_t>(offered.maxComputeWorkGroupInvocations, limits.threads[0]);
    limits.shared_bytes = offered.maxComputeSharedMemorySize;
    limits.subgroup = features.subgroup;
    limits.vector_bytes = 16;
    seconds_per_tick = double{offered.timestampPeriod} * 1e-9;
  }
};

} // namespace weft::detail::vulkan
