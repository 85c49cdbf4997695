// Buffers with device addresses. Small ones share slabs, since a driver may allow as few as 4,096 allocations.
#pragma once

#include "weft/runtime/device.hpp"
#include "weft/targets/vulkan/hardware.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

namespace weft::detail::vulkan {

struct OwnedBuffer : Counted {
  Handle<vk::DeviceMemory> memory;
  Handle<vk::Buffer> buffer;
};

/// A place in a buffer, as transfers, shaders and the host each name it.
struct Spot {
  /// Null for a buffer of the caller's.
  Ref<OwnedBuffer> owner;
  vk::Buffer buffer;
  vk::DeviceSize offset = 0;
  vk::DeviceAddress address = 0;
  /// Null in the device's own memory.
  std::byte* mapped = nullptr;

  Spot operator+(vk::DeviceSize bytes) const {
    return {owner, buffer, offset + bytes, address + bytes, mapped ? mapped + bytes : nullptr};
  }
};

inline vk::DeviceAddress address_of(vk::Device device, vk::Buffer buffer) {
  vk::BufferDeviceAddressInfo info;
  info.buffer = buffer;
  return device.getBufferAddress(&info, api());
}

inline vk::MemoryRequirements requirements_of(vk::Device device, vk::Buffer buffer) {
  vk::MemoryRequirements requirements;
  device.getBufferMemoryRequirements(buffer, &requirements, api());
  return requirements;
}

enum class Side : std::uint8_t {
  device,
  host, ///< mapped and coherent, so that nothing needs flushing
};

class Heap;

struct Region final : Allocation {
  Region(const Heap& from, Spot first, vk::DeviceSize slot_bytes)
      : heap(from), start(std::move(first)), slot(slot_bytes) {}
  Region(const Region&) = delete;
  ~Region() override;

  const void* space() const override { return &heap; }
  std::uint64_t alignment_bits() const override { return start.address; }

  const Heap& heap;
  Spot start;
  /// The size of its place in a slab, or 0 if it has a whole buffer.
  vk::DeviceSize slot;
};

inline Spot spot_of(const DevicePointer& pointer) {
  if (!pointer.allocation) return {};
  return static_cast<const Region*>(pointer.allocation)->start + static_cast<vk::DeviceSize>(pointer.offset);
}

class Heap {
public:
  static constexpr vk::DeviceSize alignment = 64;
  static constexpr vk::DeviceSize largest_slab = vk::DeviceSize{4} << 20;

  Heap(vk::Device device, const Hardware& hardware, Side side) : device_(device), hardware_(hardware), side_(side) {}

  Ref<Region> allocate(vk::DeviceSize bytes) const {
    const vk::DeviceSize largest_slot = side_ == Side::host ? largest_slab : largest_slab / 16;
    if (bytes > largest_slot) return Ref<Region>(new Region(*this, new_buffer(bytes), 0));
    const vk::DeviceSize slot = std::bit_ceil(std::max(bytes, alignment));
    const std::lock_guard lock(mutex_);
    List<Spot>& free = free_slots(slot);
    if (free.empty()) {
      const vk::DeviceSize slab_bytes = std::min(1'024 * slot, largest_slab);
      const Spot slab = new_buffer(slab_bytes);
      for (vk::DeviceSize offset = slab_bytes; offset > 0; offset -= slot) free.push_back(slab + (offset - slot));
    }
    Ref<Region> region(new Region(*this, free.back(), slot));
    free.pop_back();
    return region;
  }

  Ref<Region> wrap(vk::Buffer buffer, vk::DeviceSize bytes) const {
    if (!buffer) fail("cannot wrap a null VkBuffer.");
    check_size(bytes, 0);
    if (const vk::DeviceSize most = requirements_of(device_, buffer).size; bytes > most)
      fail("cannot wrap a VkBuffer of at most {} bytes as an array of {}.", {most, bytes});
    return Ref<Region>(new Region(*this, {{}, buffer, 0, address_of(device_, buffer)}, 0));
  }

  void recycle(const Region& region) const {
    const std::lock_guard lock(mutex_);
    free_slots(region.slot).push_back(region.start);
  }

private:
  List<Spot>& free_slots(vk::DeviceSize slot) const { return free_[static_cast<std::size_t>(std::countr_zero(slot))]; }

  void check_size(vk::DeviceSize bytes, vk::DeviceSize spare) const {
    if (bytes + spare > hardware_.largest_buffer)
      fail("cannot have {} bytes in one buffer: the limit on '{}' is {} (maxMemoryAllocationSize, or 4 GiB). "
           "Split the tensor.",
           {bytes, hardware_.features.device, hardware_.largest_buffer - spare});
  }

  /// Vulkan lists the plainer types first, and promises a match for the device and for coherent host memory.
  std::uint32_t memory_type(std::uint32_t allowed) const {
    using Flag = vk::MemoryPropertyFlagBits;
    const vk::MemoryPropertyFlags needed =
        side_ == Side::host ? Flag::eHostVisible | Flag::eHostCoherent : vk::MemoryPropertyFlags(Flag::eDeviceLocal);
    for (const vk::MemoryPropertyFlags wanted : {side_ == Side::host ? needed | Flag::eHostCached : needed, needed})
      for (std::uint32_t type = 0; type < hardware_.memory.memoryTypeCount; ++type)
        if ((allowed >> type & 1) && (hardware_.memory.memoryTypes[type].propertyFlags & wanted) == wanted) return type;
    fail("'{}' has no type of memory for buffers.", {hardware_.features.device});
  }

  Handle<vk::DeviceMemory> new_memory(const vk::MemoryRequirements& requirements) const {
    vk::MemoryAllocateFlagsInfo flags;
    flags.flags = vk::MemoryAllocateFlagBits::eDeviceAddress;
    vk::MemoryAllocateInfo info;
    info.pNext = &flags;
    info.allocationSize = requirements.size;
    info.memoryTypeIndex = memory_type(requirements.memoryTypeBits);
    const auto& heap = hardware_.memory.memoryHeaps[hardware_.memory.memoryTypes[info.memoryTypeIndex].heapIndex];
    if (info.allocationSize > heap.size)
      fail("'{}' is out of memory: it has {} bytes, and a buffer needs {}.",
           {hardware_.features.device, heap.size, info.allocationSize});
    const std::string call = text("vkAllocateMemory of {} bytes", {info.allocationSize});
    return create(device_, &vk::Device::allocateMemory<Api>, info, call.c_str());
  }

  /// A driver need not align an address as much as weft promises, so the buffer has some bytes to spare.
  Spot new_buffer(vk::DeviceSize bytes) const {
    check_size(bytes, alignment);
    using Usage = vk::BufferUsageFlagBits;
    vk::BufferCreateInfo info;
    info.size = bytes + alignment;
    info.usage = Usage::eStorageBuffer | Usage::eShaderDeviceAddress | Usage::eTransferSrc | Usage::eTransferDst;
    OwnedBuffer made;
    made.buffer = create(device_, &vk::Device::createBuffer<Api>, info, "vkCreateBuffer");
    const vk::Buffer buffer = *made.buffer;
    made.memory = new_memory(requirements_of(device_, buffer));
    // Vulkan-Hpp has no form of this call that gives its result in every configuration.
    check(vk::Result{api().vkBindBufferMemory(device_, buffer, *made.memory, 0)}, "vkBindBufferMemory");
    void* mapped = nullptr;
    if (side_ == Side::host)
      check(device_.mapMemory(*made.memory, 0, VK_WHOLE_SIZE, {}, &mapped, api()), "vkMapMemory");
    const Spot first{share(std::move(made)), buffer, 0, address_of(device_, buffer), static_cast<std::byte*>(mapped)};
    return first + (0 - first.address) % alignment;
  }

  vk::Device device_;
  const Hardware& hardware_;
  Side side_;
  mutable std::mutex mutex_;
  /// By the logarithm of their size.
  mutable std::array<List<Spot>, std::bit_width(largest_slab)> free_;
};

inline Region::~Region() {
  if (slot) heap.recycle(*this);
}

} // namespace weft::detail::vulkan
