// Kernels on a device, a buffer and a queue that the caller made.
#include "support/thrown.hpp"
#include "weft/targets/vulkan/api.hpp"
#include "weft/vulkan.hpp"
#include "weft/weft.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <numeric>
#include <vector>

namespace weft {
namespace {

namespace vk = detail::vulkan::vk;
using detail::vulkan::api;

void succeed(vk::Result result) { REQUIRE(result == vk::Result::eSuccess); }

/// A program's own Vulkan state, with one buffer that the host can see.
struct Application {
  Application() {
    vk::ApplicationInfo about;
    about.apiVersion = VK_API_VERSION_1_2;
    vk::InstanceCreateInfo instance_info;
    instance_info.pApplicationInfo = &about;
    succeed(vk::createInstance(&instance_info, nullptr, &instance, api()));
    std::uint32_t count = 1;
    REQUIRE(instance.enumeratePhysicalDevices(&count, &physical, api()) >= vk::Result::eSuccess);

    core.shaderInt64 = VK_TRUE;
    features.bufferDeviceAddress = VK_TRUE;
    queue_info.queueCount = 1;
    queue_info.pQueuePriorities = &priority;
    info.pNext = &features;
    info.pEnabledFeatures = &core;
    info.queueCreateInfoCount = 1;
    info.pQueueCreateInfos = &queue_info;
    succeed(physical.createDevice(&info, nullptr, &device, api()));
    device.getQueue(0, 0, &queue, api());
    make_buffer();
  }

  void make_buffer() {
    using Usage = vk::BufferUsageFlagBits;
    vk::BufferCreateInfo buffer_info;
    buffer_info.size = 4'096;
    buffer_info.usage = Usage::eShaderDeviceAddress | Usage::eTransferSrc | Usage::eTransferDst;
    succeed(device.createBuffer(&buffer_info, nullptr, &buffer, api()));
    vk::PhysicalDeviceMemoryProperties types;
    physical.getMemoryProperties(&types, api());
    vk::MemoryAllocateFlagsInfo flags;
    flags.flags = vk::MemoryAllocateFlagBits::eDeviceAddress;
    vk::MemoryAllocateInfo memory_info;
    memory_info.pNext = &flags;
    memory_info.allocationSize = buffer_info.size;
    while (!(types.memoryTypes[memory_info.memoryTypeIndex].propertyFlags & vk::MemoryPropertyFlagBits::eHostCoherent))
      ++memory_info.memoryTypeIndex;
    succeed(device.allocateMemory(&memory_info, nullptr, &memory, api()));
    succeed(vk::Result{api().vkBindBufferMemory(device, buffer, memory, 0)});
    succeed(device.mapMemory(memory, 0, VK_WHOLE_SIZE, {}, &mapped, api()));
  }

  float priority = 1;
  vk::PhysicalDeviceFeatures core;
  vk::PhysicalDeviceVulkan12Features features;
  vk::DeviceQueueCreateInfo queue_info;
  vk::DeviceCreateInfo info;
  vk::Instance instance;
  vk::PhysicalDevice physical;
  vk::Device device;
  vk::Queue queue;
  vk::Buffer buffer;
  vk::DeviceMemory memory;
  void* mapped = nullptr;
};

TEST_CASE("a kernel works in place on the caller's buffer, in the caller's queue" * doctest::test_suite("vulkan")) {
  static Application own;
  const VkDeviceCreateInfo& created_with = own.info;
  own.features.bufferDeviceAddress = VK_FALSE;
  CHECK_ERROR_HAS(VulkanContext(own.physical, own.device, created_with), "vulkan_context_test.cpp",
                  "bufferDeviceAddress");
  own.features.bufferDeviceAddress = VK_TRUE;
  const Vulkan target{.context = VulkanContext(own.physical, own.device, created_with)};

  const auto A = placeholder<float>({Dim("n")});
  const auto twice = build(target, args(A, compute(A.shape(), [&](auto i) { return A[i] * 2; })));
  auto* const numbers = static_cast<float*>(own.mapped);
  std::iota(numbers, numbers + 6, 0.F);
  using Floats = DeviceArray<float, 1>;
  Floats middle = Floats::wrap(target, own.buffer, {6}).slice(0, 1, 5);
  const Stream stream(target, own.queue);
  twice.launch(stream, middle, middle);
  succeed(vk::Result{api().vkQueueWaitIdle(own.queue)});
  CHECK(std::vector(numbers, numbers + 6) == std::vector<float>{0, 2, 4, 6, 8, 5});
  stream.wait();

  CHECK_ERROR_HAS(Floats::wrap(target, own.buffer, {2'000}), "at most 4096 bytes");
  CHECK_ERROR_HAS(Floats::wrap(Vulkan{}, own.buffer, {6}), "VulkanContext");
  const auto widened = compute(A.shape(), [&](auto i) { return cast<double>(A[i]); });
  CHECK_ERROR_HAS(build(target, args(A, widened)), "vulkan_context_test.cpp", "shaderFloat64");
}

} // namespace
} // namespace weft
