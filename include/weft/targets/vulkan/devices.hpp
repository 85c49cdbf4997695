// Finds the devices that can run kernels, and opens each at its first use.
#pragma once

#include "weft/support/hash_map.hpp"
#include "weft/support/immortal.hpp"
#include "weft/targets/vulkan/queue.hpp"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <string>
#include <utility>

namespace weft::detail::vulkan {

struct LogicalDevice final : Device {
  LogicalDevice(vk::PhysicalDevice physical, vk::Device device, Hardware hardware, std::uint32_t family)
      : context(device, std::move(hardware), family, queue_families(physical)[family].timestampValidBits) {}

  std::string name() const override { return context.hardware.features.device; }
  Ref<Allocation> allocate(std::int64_t bytes) const override {
    return context.device_memory.allocate(static_cast<vk::DeviceSize>(bytes));
  }
  Ref<Queue> new_queue() const override { return Ref<Queue>(new CommandQueue(context, context.queue)); }

  Context context;
};

class Devices {
public:
  List<std::string> names() {
    const std::lock_guard lock(mutex_);
    survey();
    return known_names();
  }

  Ref<LogicalDevice> open(int number) {
    const std::lock_guard lock(mutex_);
    survey();
    if (candidates_.empty())
      fail("there is no Vulkan device: {}", {obstacle_.empty() ? "no driver lists one." : obstacle_});
    if (number < 0 || std::cmp_greater_equal(number, candidates_.size()))
      fail("there is no Vulkan device {}. Choose from 0 to {}: {}.",
           {number, candidates_.size() - 1, join(known_names())});
    Candidate& chosen = candidates_[static_cast<std::size_t>(number)];
    if (!chosen.opened) {
      chosen.opened = create_device(chosen);
      close_at_exit();
    }
    return chosen.opened;
  }

  Ref<LogicalDevice> adopt(vk::PhysicalDevice physical, vk::Device device, const vk::DeviceCreateInfo& created_with) {
    if (!physical || !device) fail("cannot make a VulkanContext of a null handle.");
    const std::lock_guard lock(mutex_);
    if (const auto* known = adopted_.find(static_cast<VkDevice>(device))) return known->second;
    FeatureChain enabled(VK_API_VERSION_1_3);
    if (created_with.pEnabledFeatures) enabled.take_useful(*created_with.pEnabledFeatures);
    enabled.take_useful(created_with.pNext);
    if (!enabled.of_1_2.bufferDeviceAddress)
      fail("cannot use this VkDevice. Create it with bufferDeviceAddress set in VkPhysicalDeviceVulkan12Features.");
    const List<vk::QueueFamilyProperties> families = queue_families(physical);
    for (std::uint32_t i = 0; i < created_with.queueCreateInfoCount; ++i) {
      const vk::DeviceQueueCreateInfo& queues = created_with.pQueueCreateInfos[i];
      if (queues.flags || !computes(families.at(queues.queueFamilyIndex))) continue;
      close_at_exit();
      return adopted_[static_cast<VkDevice>(device)] = Ref<LogicalDevice>(new LogicalDevice(
                 physical, device, Hardware(physical, VK_API_VERSION_1_2, enabled), queues.queueFamilyIndex));
    }
    fail("cannot use this VkDevice. Create it with a queue that supports compute.");
  }

private:
  struct Candidate {
    vk::PhysicalDevice physical;
    std::string name;
    std::uint32_t version;
    std::uint32_t family;
    int rank;
    Ref<LogicalDevice> opened;
  };

  static int rank_of(vk::PhysicalDeviceType type) {
    switch (type) {
    case vk::PhysicalDeviceType::eDiscreteGpu: return 0;
    case vk::PhysicalDeviceType::eIntegratedGpu: return 1;
    case vk::PhysicalDeviceType::eCpu: return 3;
    default: return 2;
    }
  }

  List<std::string> known_names() const {
    List<std::string> result;
    for (const Candidate& candidate : candidates_) result.push_back(candidate.name);
    return result;
  }

  List<vk::PhysicalDevice> physical_devices() {
    vk::ApplicationInfo application;
    application.pEngineName = "weft";
    application.apiVersion = VK_API_VERSION_1_3;
    vk::InstanceCreateInfo info;
    info.pApplicationInfo = &application;
    check(vk::createInstance(&info, nullptr, &instance_, api()), "vkCreateInstance");
    std::uint32_t count = 0;
    const auto enumerate = [&](vk::PhysicalDevice* into) {
      check(instance_.enumeratePhysicalDevices(&count, into, api()), "vkEnumeratePhysicalDevices");
    };
    enumerate(nullptr);
    List<vk::PhysicalDevice> found(count);
    enumerate(found.data());
    found.resize(count);
    return found;
  }

  void consider(vk::PhysicalDevice physical) {
    vk::PhysicalDeviceProperties properties;
    physical.getProperties(&properties, api());
    const std::string name = properties.deviceName.data();
    FeatureChain offered(properties.apiVersion);
    if (properties.apiVersion >= VK_API_VERSION_1_2) physical.getFeatures2(&offered.first, api());
    const List<vk::QueueFamilyProperties> families = queue_families(physical);
    std::uint32_t family = 0;
    while (family < families.size() && !computes(families[family])) ++family;
    if (offered.of_1_2.bufferDeviceAddress && family < families.size())
      candidates_.push_back({physical, name, properties.apiVersion, family, rank_of(properties.deviceType), {}});
    else obstacle_ = text("'{}' lacks Vulkan 1.2, bufferDeviceAddress or a compute queue.", {name});
  }

  void survey() {
    if (std::exchange(is_surveyed_, true)) return;
    try {
      for (const vk::PhysicalDevice physical : physical_devices()) consider(physical);
    } catch (const Error& error) {
      obstacle_ = error.what();
    }
    sort_stably(candidates_, [](const Candidate& a, const Candidate& b) { return a.rank < b.rank; });
  }

  static Ref<LogicalDevice> create_device(const Candidate& candidate) {
    FeatureChain offered(candidate.version), enabled(candidate.version);
    candidate.physical.getFeatures2(&offered.first, api());
    enabled.take_useful(&offered.first);
    const float priority = 0.5F;
    vk::DeviceQueueCreateInfo queue;
    queue.queueFamilyIndex = candidate.family;
    queue.queueCount = 1;
    queue.pQueuePriorities = &priority;
    vk::DeviceCreateInfo info;
    info.pNext = &enabled.first;
    info.queueCreateInfoCount = 1;
    info.pQueueCreateInfos = &queue;
    vk::Device device;
    check(candidate.physical.createDevice(&info, nullptr, &device, api()), "vkCreateDevice");
    return Ref<LogicalDevice>(new LogicalDevice(
        candidate.physical, device, Hardware(candidate.physical, candidate.version, enabled), candidate.family));
  }

  /// The handler runs before the destructors of all that was loaded earlier, which includes the driver.
  static void close_at_exit() {
    std::atexit([] {
      if (is_exiting) return;
      Devices& devices = immortal<Devices>();
      const std::lock_guard lock(devices.mutex_);
      for (const Candidate& candidate : devices.candidates_)
        if (candidate.opened) candidate.opened->context.drain();
      is_exiting = true;
    });
  }

  std::mutex mutex_;
  bool is_surveyed_ = false;
  vk::Instance instance_;
  List<Candidate> candidates_;
  /// Why there may be no candidate.
  std::string obstacle_;
  HashMap<const void*, Ref<LogicalDevice>> adopted_;
};

} // namespace weft::detail::vulkan
