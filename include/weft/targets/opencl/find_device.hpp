// Lists the devices of every OpenCL platform, and opens each at most once.
#pragma once

#include "weft/support/immortal.hpp"
#include "weft/targets/opencl/device.hpp"

#include <cstddef>
#include <mutex>
#include <vector>

namespace weft::detail::opencl {

class DeviceList {
public:
  /// A platform that fails has no devices.
  DeviceList() {
    std::vector<cl::Platform> platforms;
    if (!succeeds([&] { return cl::Platform::get(&platforms); })) return;
    for (const cl::Platform& platform : platforms)
      if (std::vector<cl::Device> own; succeeds([&] { return platform.getDevices(CL_DEVICE_TYPE_ALL, &own); }))
        installed_.insert(installed_.end(), own.begin(), own.end());
    const auto is_gpu = [](const cl::Device& device) {
      cl_device_type type = 0;
      return succeeds([&] { return device.getInfo(CL_DEVICE_TYPE, &type); }) && (type & CL_DEVICE_TYPE_GPU) != 0;
    };
    sort_stably(installed_, [&](const cl::Device& a, const cl::Device& b) { return is_gpu(a) && !is_gpu(b); });
  }

  List<std::string> names() const { return names_of(installed_); }

  /// `context` is the user's, or null.
  Ref<ClDevice> open(int number, cl_context context) {
    const std::lock_guard lock(mutex_);
    for (const Opened& entry : opened_)
      if (entry.number == number && entry.context == context) return entry.device;
    const cl::Context given(context, true);
    const List<cl::Device> devices = context ? devices_of(given) : installed_;
    if (devices.empty())
      fail("there is no OpenCL device: no driver is installed. Install your GPU's, or PoCL to run on the CPU.");
    if (number < 0 || static_cast<std::size_t>(number) >= devices.size())
      fail("there is no OpenCL device {}. Numbered from 0, the devices are: {}.", {number, join(names_of(devices))});
    const Ref<ClDevice> device(new ClDevice(devices[static_cast<std::size_t>(number)], given));
    return opened_.emplace_back(Opened{number, context, device}).device;
  }

private:
  struct Opened {
    int number;
    cl_context context;
    Ref<ClDevice> device;
  };

  static List<cl::Device> devices_of(const cl::Context& context) {
    const auto devices = query<std::vector<cl::Device>>(context, CL_CONTEXT_DEVICES);
    return {devices.begin(), devices.end()};
  }

  static List<std::string> names_of(const List<cl::Device>& devices) {
    List<std::string> names(devices.size());
    for (std::size_t i = 0; i < devices.size(); ++i)
      if (!succeeds([&] { return devices[i].getInfo(CL_DEVICE_NAME, &names[i]); })) names[i] = "unnamed";
    return names;
  }

  List<cl::Device> installed_;
  std::mutex mutex_;
  List<Opened> opened_;
};

inline DeviceList& device_list() { return immortal<DeviceList>(); }

} // namespace weft::detail::opencl
