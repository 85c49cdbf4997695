// The Vulkan target: kernels as SPIR-V compute shaders, on any device with Vulkan 1.2 and buffer device addresses.
#pragma once

#include "weft/lower/program.hpp"
#include "weft/runtime/device.hpp"
#include "weft/runtime/executable.hpp"
#include "weft/runtime/target.hpp"
#include "weft/support/entry.hpp"
#include "weft/support/error.hpp"

#include <cstdint>
#include <string>
#include <string_view>

// As vulkan_core.h declares them, so that a program needs that header only if it has handles of its own.
// NOLINTBEGIN(readability-identifier-naming)
struct VkBuffer_T;
struct VkDevice_T;
struct VkDeviceCreateInfo;
struct VkPhysicalDevice_T;
struct VkQueue_T;
// NOLINTEND(readability-identifier-naming)

namespace weft {

struct Vulkan;

namespace detail {

WEFT_ENTRY Ref<Device> adopt_vulkan_device(VkPhysicalDevice_T* physical_device, VkDevice_T* device,
                                           const VkDeviceCreateInfo& created_with);
WEFT_ENTRY List<std::string> vulkan_device_names();
WEFT_ENTRY Ref<Device> vulkan_device(const Vulkan& target);
WEFT_ENTRY Ref<Allocation> wrap_vulkan_buffer(const Vulkan& target, VkBuffer_T* buffer, std::int64_t bytes);
WEFT_ENTRY Ref<Queue> wrap_vulkan_queue(const Vulkan& target, VkQueue_T* queue);
WEFT_ENTRY Compiled compile_for_vulkan(const Vulkan& target, const Program& program);

} // namespace detail

/// A logical device of the caller's, which must never be destroyed. Kernels use the features that `created_with`
/// enables, and the first queue that it lists with compute support.
class VulkanContext {
public:
  VulkanContext() = default;
  VulkanContext(VkPhysicalDevice_T* physical_device, VkDevice_T* device, const VkDeviceCreateInfo& created_with,
                detail::Location where = detail::Location::current())
      : device_(detail::at_location(
            where, [&] { return detail::adopt_vulkan_device(physical_device, device, created_with); })) {}

private:
  friend const detail::Ref<detail::Device>& adopted_device(const VulkanContext& context) { return context.device_; }

  detail::Ref<detail::Device> device_;
};

struct Vulkan {
  /// A position among the devices, of which real GPUs come first.
  int device = 0;
  /// If set, it takes the place of `device`.
  VulkanContext context{};
};

namespace detail {

template <> struct Backend<Vulkan> {
  static constexpr std::string_view name = "vulkan";
  using NativeBuffer = VkBuffer_T*;
  using NativeQueue = VkQueue_T*;

  static Vulkan parse(std::string_view option) { return {parse_device_number(name, option)}; }

  static bool available(const Vulkan& target) noexcept {
    try {
      return static_cast<bool>(vulkan_device(target));
    } catch (const std::exception&) {
      return false;
    }
  }

  static List<std::string> devices() { return vulkan_device_names(); }
  static Ref<Device> device(const Vulkan& target) { return vulkan_device(target); }

  static Ref<Allocation> wrap_buffer(const Vulkan& target, NativeBuffer buffer, std::int64_t bytes) {
    return wrap_vulkan_buffer(target, buffer, bytes);
  }

  static Ref<Queue> wrap_queue(const Vulkan& target, NativeQueue queue) { return wrap_vulkan_queue(target, queue); }

  static Compiled compile(const Vulkan& target, const Program& program) { return compile_for_vulkan(target, program); }
};

template <class Dependent> Vulkan linked_target(Slot<3, Dependent>);

} // namespace detail
} // namespace weft

#ifndef WEFT_COMPILE_ONCE
#include "weft/targets/gpu/compile.hpp"
#include "weft/targets/vulkan/compile.hpp"
#endif
