// A target that is chosen at run time, and what each kind of target must provide.
#pragma once

#include "weft/lower/program.hpp"
#include "weft/runtime/device.hpp"
#include "weft/runtime/entry_points.hpp"
#include "weft/runtime/executable.hpp"
#include "weft/support/error.hpp"
#include "weft/support/ref.hpp"

#ifndef WEFT_COMPILE_ONCE
#include "weft/runtime/host_device.hpp"
#endif

#include <concepts>
#include <exception>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace weft {
namespace detail {

/// Each target's header specializes this, to satisfy `ConcreteTarget`.
template <class T> struct Backend {};

template <class T>
concept ConcreteTarget = requires(const T& target, const Program& program, std::string_view option) {
  { Backend<T>::name } -> std::convertible_to<std::string_view>;
  { Backend<T>::parse(option) } -> std::same_as<T>;
  { Backend<T>::available(target) } noexcept -> std::same_as<bool>;
  { Backend<T>::compile(target, program) } -> std::same_as<Compiled>;
};

/// One whose devices have memory of their own. `parse` must take a position in `devices()`. A user's own handles are
/// of the types `NativeBuffer` and `NativeQueue`, for `wrap_buffer` and `wrap_queue`.
template <class T>
concept DeviceTarget = ConcreteTarget<T> && requires(const T& target) {
  { Backend<T>::device(target) } -> std::same_as<Ref<Device>>;
  { Backend<T>::devices() } -> std::same_as<List<std::string>>;
};

/// The 1 of "cuda:1", or 0 if there is no setting.
inline int parse_device_number(std::string_view target, std::string_view option) {
  constexpr std::size_t most_digits = 9;
  if (option.size() > most_digits || option.find_first_not_of("0123456789") != std::string_view::npos)
    fail("the target '{}' takes a device's number, as in \"{}:1\", but got '{}'.", {target, target, option});
  return option.empty() ? 0 : std::stoi(std::string(option));
}

/// A target's header announces it by overloading `linked_target` for its own slot. The overloads are looked up where
/// a `Target` is made from a string, so there is no registry, and no definition that depends on a macro.
template <int Number, class Dependent> struct Slot {};
template <int Number, class Dependent> void linked_target(Slot<Number, Dependent>);

template <class... Targets> struct TargetList {};

template <int Number, class Dependent> using InSlot = decltype(linked_target(Slot<Number, Dependent>{}));

template <class Dependent>
using LinkedTargets =
    TargetList<InSlot<0, Dependent>, InSlot<1, Dependent>, InSlot<2, Dependent>, InSlot<3, Dependent>>;

template <class T>
concept Text = std::convertible_to<const T&, std::string_view>;

struct ErasedTarget : Counted {
  virtual bool available() const noexcept = 0;
  virtual Compiled compile(const Program& program) const = 0;
  /// Null for the host, so that only a program that asks for its device compiles one.
  virtual Ref<Device> device() const = 0;
};

template <class T> struct TargetModel final : ErasedTarget {
  explicit TargetModel(T settings) : target(std::move(settings)) {}
  bool available() const noexcept override { return Backend<T>::available(target); }
  Compiled compile(const Program& program) const override { return Backend<T>::compile(target, program); }
  Ref<Device> device() const override {
    if constexpr (DeviceTarget<T>) return Backend<T>::device(target);
    else return {};
  }

  T target;
};

} // namespace detail

/// Holds any target.
class Target {
public:
  /// No target: it is not available, and `build` throws.
  Target() = default;

  template <detail::ConcreteTarget T>
  Target(T target) : name_(detail::Backend<T>::name), erased_(new detail::TargetModel<T>(std::move(target))) {}

  /// From a name and an optional setting, such as "cpu" or "cuda:1". A target that the program is not linked with is
  /// not available; a name that no target has throws.
  template <detail::Text T, class Linked = detail::LinkedTargets<T>>
  Target(const T& description, detail::Location where = detail::Location::current()) {
    detail::at_location(where, [&] { parse(description, Linked{}); });
  }

  /// "cpu", "cuda" and so on.
  const std::string& name() const { return name_; }

  /// As its driver gives it. Throws if the target is not available.
  std::string device_name(detail::Location where = detail::Location::current()) const {
    return detail::at_location(where, [&] { return device_of(*this)->name(); });
  }

private:
  template <class... Linked> void parse(std::string_view description, detail::TargetList<Linked...>) {
    const std::size_t colon = description.find(':');
    name_ = description.substr(0, colon);
    const std::string_view option = colon == std::string_view::npos ? "" : description.substr(colon + 1);
    (adopt<Linked>(option), ...);
    if (!erased_ && name_ != "cpu" && name_ != "cuda" && name_ != "opencl" && name_ != "vulkan")
      detail::fail("there is no target named '{}'. Use cpu, cuda, opencl or vulkan.", {name_});
  }

  template <class T> void adopt([[maybe_unused]] std::string_view option) {
    if constexpr (!std::is_void_v<T>)
      if (name_ == detail::Backend<T>::name) *this = detail::Backend<T>::parse(option);
  }

  friend bool available(const Target& target) noexcept;

  friend detail::Compiled compile_for(const Target& target, const detail::Program& program) {
    if (target.erased_) return target.erased_->compile(program);
    if (target.name_.empty()) detail::fail(program.where, "cannot build for an empty Target. Assign one, like Cpu{}.");
    detail::fail(program.where, "cannot build for '{}': link the program with weft::{}.", {target.name_, target.name_});
  }

  friend detail::Ref<detail::Device> device_of(const Target& target) {
    if (target.name_.empty()) detail::fail("an empty Target has no device. Assign one, like Cpu{}.");
    if (!target.erased_) detail::fail("cannot use '{}': link the program with weft::{}.", {target.name_, target.name_});
    const detail::Ref<detail::Device> device = target.erased_->device();
    return device ? device : detail::host_device();
  }

  std::string name_;
  detail::Ref<detail::ErasedTarget> erased_;
};

/// Whether kernels for `target` can run on this machine.
inline bool available(const Target& target) noexcept { return target.erased_ && target.erased_->available(); }

template <detail::Text T, class Linked = detail::LinkedTargets<T>> bool available(const T& description) noexcept {
  try {
    return available(Target(description));
  } catch (const std::exception&) {
    return false;
  }
}

namespace detail {

template <class T> void add_devices([[maybe_unused]] std::vector<Target>& found) {
  if constexpr (DeviceTarget<T>) {
    for (std::size_t i = 0, count = Backend<T>::devices().size(); i < count; ++i)
      if (Target target = Backend<T>::parse(std::to_string(i)); available(target)) found.push_back(std::move(target));
  } else if constexpr (!std::is_void_v<T>) {
    found.emplace_back(T{});
  }
}

template <class... Linked> std::vector<Target> devices_of(TargetList<Linked...>) {
  std::vector<Target> found;
  (add_devices<Linked>(found), ...);
  return found;
}

} // namespace detail

/// A target for each device that is available here, of those that the program is linked with: the CPU, and then
/// CUDA's, OpenCL's and Vulkan's.
template <class Dependent = void, class Linked = detail::LinkedTargets<Dependent>> std::vector<Target> devices() {
  return detail::devices_of(Linked{});
}

} // namespace weft
