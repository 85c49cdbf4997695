// Prints a line for each device of the GPU targets: its target, "gpu" or "software", and its name, with tabs between.
// OpenCL's and Vulkan's drivers say which kind a device is, and the stand-in for CUDA's driver says so in its name.
#define CL_TARGET_OPENCL_VERSION 120
#define VK_NO_PROTOTYPES
#include "weft/weft.hpp"

#include <CL/cl.h>
#include <vulkan/vulkan_core.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <dlfcn.h>
#include <set>
#include <span>
#include <string>

namespace {

using Names = std::set<std::string>;

constexpr std::uint32_t most = 64;

Names opencl_gpus() {
  Names names;
  std::array<cl_platform_id, most> platforms{};
  clGetPlatformIDs(most, platforms.data(), nullptr);
  for (cl_platform_id platform : platforms) {
    std::array<cl_device_id, most> devices{};
    if (platform) clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, most, devices.data(), nullptr);
    for (cl_device_id device : devices) {
      if (!device) break;
      cl_device_type type = CL_DEVICE_TYPE_CPU;
      std::array<char, 1024> name{};
      clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof(type), &type, nullptr);
      clGetDeviceInfo(device, CL_DEVICE_NAME, name.size() - 1, name.data(), nullptr);
      if ((type & CL_DEVICE_TYPE_CPU) == 0) names.insert(name.data()); // Oclgrind claims to be of every type
    }
  }
  return names;
}

#define FROM(library, function) reinterpret_cast<PFN_##function>(dlsym(library, #function))

Names vulkan_gpus() {
  void* const loader = dlopen("libvulkan.so.1", RTLD_NOW);
  VkInstanceCreateInfo info{};
  info.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO;
  VkInstance instance = nullptr;
  if (!loader || FROM(loader, vkCreateInstance)(&info, nullptr, &instance) != VK_SUCCESS) return {};
  Names names;
  std::array<VkPhysicalDevice, most> devices{};
  std::uint32_t count = most;
  if (FROM(loader, vkEnumeratePhysicalDevices)(instance, &count, devices.data()) < 0) count = 0;
  for (VkPhysicalDevice device : std::span(devices).first(count)) {
    VkPhysicalDeviceProperties properties{};
    FROM(loader, vkGetPhysicalDeviceProperties)(device, &properties);
    if (properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU && properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_OTHER)
      names.insert(properties.deviceName);
  }
  FROM(loader, vkDestroyInstance)(instance, nullptr);
  return names;
}

bool is_gpu(const std::string& target, const std::string& name) {
  if (target == "cuda") return name.find("stand-in") == std::string::npos;
  for (const std::string& own : target == "opencl" ? opencl_gpus() : vulkan_gpus())
    if (name.starts_with(own)) return true;
  return false;
}

} // namespace

int main() {
  for (const std::string kind : {"cuda", "opencl", "vulkan"})
    for (std::uint32_t number = 0; number < most; ++number) {
      const std::string description = kind + ":" + std::to_string(number);
      if (!weft::available(description)) continue;
      const std::string name = weft::Target(description).device_name();
      std::printf("%s\t%s\t%s\n", description.c_str(), is_gpu(kind, name) ? "gpu" : "software", name.c_str());
    }
}
