// The Vulkan loader, opened at run time so that a program starts without it, and ownership of what it creates.
//
// A header-only user may configure Vulkan-Hpp in any way. So this folder keeps to what every configuration has:
// structures that are filled member by member, functions that take pointers, and a dispatcher of its own.
#pragma once

#include "weft/support/error.hpp"

#include <vulkan/vulkan.hpp>

#include <atomic>
#include <concepts>
#include <cstddef>
#include <dlfcn.h>
#include <string>
#include <utility>

// clang-format off
#define WEFT_VULKAN_FUNCTIONS(X)                                                                                       \
  X(vkAllocateCommandBuffers) X(vkAllocateMemory) X(vkBeginCommandBuffer) X(vkBindBufferMemory) X(vkCmdBindPipeline)   \
  X(vkCmdCopyBuffer) X(vkCmdDispatch) X(vkCmdPipelineBarrier) X(vkCmdPushConstants) X(vkCmdResetQueryPool)             \
  X(vkCmdWriteTimestamp) X(vkCreateBuffer) X(vkCreateCommandPool) X(vkCreateComputePipelines) X(vkCreateDevice)        \
  X(vkCreateFence) X(vkCreateInstance) X(vkCreatePipelineLayout) X(vkCreateQueryPool) X(vkCreateShaderModule)          \
  X(vkDestroyBuffer) X(vkDestroyCommandPool) X(vkDestroyFence) X(vkDestroyPipeline) X(vkDestroyPipelineLayout)         \
  X(vkDestroyQueryPool) X(vkDestroyShaderModule) X(vkEndCommandBuffer) X(vkEnumeratePhysicalDevices) X(vkFreeMemory)   \
  X(vkGetBufferDeviceAddress) X(vkGetBufferMemoryRequirements) X(vkGetDeviceQueue) X(vkGetFenceStatus)                 \
  X(vkGetPhysicalDeviceFeatures2) X(vkGetPhysicalDeviceMemoryProperties) X(vkGetPhysicalDeviceProperties)              \
  X(vkGetPhysicalDeviceProperties2) X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkGetQueryPoolResults)               \
  X(vkMapMemory) X(vkQueueSubmit) X(vkQueueWaitIdle) X(vkResetCommandPool) X(vkResetFences) X(vkWaitForFences)
// clang-format on

namespace weft::detail::vulkan {

namespace vk = ::VULKAN_HPP_NAMESPACE;

/// A dispatcher for Vulkan-Hpp. The loader's exported functions serve any instance and device, the caller's too.
struct Api {
  Api() {
    constexpr const char* file = "libvulkan.so.1";
    void* const library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library) fail("cannot load {}. Install the Vulkan loader and a driver for the GPU.", {file});
    const auto find = [&](const char* name) {
      void* const address = dlsym(library, name);
      if (!address) fail("{} has no {}. Install a Vulkan loader of version 1.2 or later.", {file, name});
      return address;
    };
#define WEFT_LOAD(function) function = reinterpret_cast<PFN_##function>(find(#function));
    WEFT_VULKAN_FUNCTIONS(WEFT_LOAD)
#undef WEFT_LOAD
  }

  // NOLINTBEGIN(readability-identifier-naming)
  static std::size_t getVkHeaderVersion() { return VK_HEADER_VERSION; }

#define WEFT_DECLARE(function) PFN_##function function = nullptr;
  WEFT_VULKAN_FUNCTIONS(WEFT_DECLARE)
#undef WEFT_DECLARE
  // NOLINTEND(readability-identifier-naming)
};

#undef WEFT_VULKAN_FUNCTIONS

/// Set before drivers and layers destroy their static variables. A user's own may hold kernels for longer.
inline std::atomic<bool> is_exiting{false};

inline const Api& api() {
  if (is_exiting) fail("cannot use Vulkan while the process exits. Finish the work before main returns.");
  static const Api loaded;
  return loaded;
}

inline std::string describe_result(vk::Result result) {
  switch (static_cast<VkResult>(result)) {
  case VK_ERROR_OUT_OF_HOST_MEMORY: return "VK_ERROR_OUT_OF_HOST_MEMORY: the host is out of memory";
  case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "VK_ERROR_OUT_OF_DEVICE_MEMORY: the device is out of memory";
  case VK_ERROR_DEVICE_LOST: return "VK_ERROR_DEVICE_LOST: a kernel faulted, or ran longer than the driver allows";
  case VK_ERROR_INCOMPATIBLE_DRIVER: return "VK_ERROR_INCOMPATIBLE_DRIVER: no Vulkan driver is installed";
  case VK_ERROR_INITIALIZATION_FAILED: return "VK_ERROR_INITIALIZATION_FAILED";
  case VK_ERROR_MEMORY_MAP_FAILED: return "VK_ERROR_MEMORY_MAP_FAILED";
  case VK_ERROR_LAYER_NOT_PRESENT: return "VK_ERROR_LAYER_NOT_PRESENT";
  case VK_ERROR_EXTENSION_NOT_PRESENT: return "VK_ERROR_EXTENSION_NOT_PRESENT";
  case VK_ERROR_FEATURE_NOT_PRESENT: return "VK_ERROR_FEATURE_NOT_PRESENT";
  case VK_ERROR_TOO_MANY_OBJECTS: return "VK_ERROR_TOO_MANY_OBJECTS";
  case VK_ERROR_UNKNOWN: return "VK_ERROR_UNKNOWN";
  default: return text("the result {}", {static_cast<int>(result)});
  }
}

inline void check(vk::Result result, const char* function) {
  if (result != vk::Result::eSuccess) fail("{} failed with {}.", {function, describe_result(result)});
}

/// Owns an object of a device.
template <class T> class Handle {
public:
  Handle() = default;
  Handle(vk::Device device, T object) : device_(device), object_(object) {}
  Handle(Handle&& other) noexcept : device_(other.device_), object_(std::exchange(other.object_, T())) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(device_, other.device_);
    std::swap(object_, other.object_);
    return *this;
  }
  ~Handle() {
    if (!object_ || is_exiting) return;
    if constexpr (std::same_as<T, vk::DeviceMemory>) device_.freeMemory(object_, nullptr, api());
    else device_.destroy(object_, nullptr, api());
  }

  const T& operator*() const { return object_; }
  explicit operator bool() const { return static_cast<bool>(object_); }

private:
  vk::Device device_;
  T object_;
};

/// Calls one of the functions that fill in an object from a description, such as `vk::Device::createFence`.
template <class T, class Info>
Handle<T> create(vk::Device device,
                 vk::Result (vk::Device::*function)(const Info*, const vk::AllocationCallbacks*, T*, const Api&) const,
                 const Info& info, const char* name) {
  T object;
  check((device.*function)(&info, nullptr, &object, api()), name);
  return {device, object};
}

} // namespace weft::detail::vulkan
