// The Vulkan target's entry points.
#pragma once

#include "weft/targets/gpu/driver.hpp"
#include "weft/targets/vulkan/devices.hpp"
#include "weft/targets/vulkan/intrinsics.hpp"
#include "weft/targets/vulkan/pipelines.hpp"
#include "weft/vulkan.hpp"

#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {
namespace vulkan {

inline const Context& context_of(const Device& device) { return static_cast<const LogicalDevice&>(device).context; }

class Driver final : public gpu::Driver {
public:
  Driver(Ref<Device> device, Math math) : device_(std::move(device)), context_(context_of(*device_)), math_(math) {}

  Machine machine() const override { return {.name = "Vulkan", .loose_multiply_add = true}; }
  gpu::DeviceLimits limits() const override { return context_.hardware.limits; }
  List<Rule> rules(Math) const override { return native_rules(context_.hardware.features); }
  Ref<Device> device() const override { return device_; }

  std::string source(const gpu::Functions& functions) const override { return disassemble(emit(functions).words); }

  /// Each function gets a module of its own, since the validation layers add up all the shared memory in a module.
  Ref<gpu::Code> compile(const gpu::Functions& functions) const override {
    List<Spirv> modules;
    for (const gpu::DeviceFunction* function : functions) modules.push_back(emit({function}));
    return Ref<gpu::Code>(new Pipelines(context_, modules));
  }

private:
  Spirv emit(const gpu::Functions& functions) const { return emit_spirv(functions, context_.hardware.features, math_); }

  Ref<Device> device_;
  const Context& context_;
  Math math_;
};

/// A handle of the caller's can only be of the caller's own device.
inline const Context& adopted_context(const Vulkan& target, const char* handle) {
  const Ref<Device>& device = adopted_device(target.context);
  if (!device)
    fail("cannot wrap a {} without its device. Give that as Vulkan{.context = VulkanContext(...)}.", {handle});
  return context_of(*device);
}

} // namespace vulkan

// NOLINTBEGIN(misc-definitions-in-headers): where these are not inline, only src/vulkan.cpp includes them

WEFT_ENTRY Ref<Device> adopt_vulkan_device(VkPhysicalDevice physical_device, VkDevice device,
                                           const VkDeviceCreateInfo& created_with) {
  namespace vk = vulkan::vk;
  return immortal<vulkan::Devices>().adopt(vk::PhysicalDevice(physical_device), vk::Device(device),
                                           reinterpret_cast<const vk::DeviceCreateInfo&>(created_with));
}

WEFT_ENTRY List<std::string> vulkan_device_names() { return immortal<vulkan::Devices>().names(); }

WEFT_ENTRY Ref<Device> vulkan_device(const Vulkan& target) {
  if (const Ref<Device>& adopted = adopted_device(target.context)) return adopted;
  return immortal<vulkan::Devices>().open(target.device);
}

WEFT_ENTRY Ref<Allocation> wrap_vulkan_buffer(const Vulkan& target, VkBuffer buffer, std::int64_t bytes) {
  const vulkan::Context& context = vulkan::adopted_context(target, "VkBuffer");
  return context.device_memory.wrap(vulkan::vk::Buffer(buffer), static_cast<VkDeviceSize>(bytes));
}

WEFT_ENTRY Ref<Queue> wrap_vulkan_queue(const Vulkan& target, VkQueue queue) {
  if (!queue) fail("cannot wrap a null VkQueue.");
  return Ref<Queue>(new vulkan::CommandQueue(vulkan::adopted_context(target, "VkQueue"), vulkan::vk::Queue(queue)));
}

WEFT_ENTRY Compiled compile_for_vulkan(const Vulkan& target, const Program& program) {
  const Ref<Device> device = at_location(program.where, [&] { return vulkan_device(target); });
  return gpu::compile_for_gpu(share(vulkan::Driver(device, program.options.math)), program);
}

// NOLINTEND(misc-definitions-in-headers)

} // namespace weft::detail
