// Makes, cuts and copies the memory of device arrays.
#pragma once

#include "weft/runtime/backlog.hpp"
#include "weft/runtime/entry_points.hpp"
#include "weft/runtime/host_data.hpp"
#include "weft/runtime/strided.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace weft::detail {

WEFT_ENTRY std::int64_t array_bytes(std::span<const std::int64_t> extents, std::size_t element_bytes) {
  const std::int64_t count = element_count(extents.data(), extents.size());
  if (count < 0)
    fail("cannot make a DeviceArray of shape {}: extents and their product must lie in [0, 2^47).",
         {braced(extents.data(), extents.size())});
  return count * static_cast<std::int64_t>(element_bytes);
}

WEFT_ENTRY DeviceMemory allocate_zeros(const Ref<Device>& device, std::int64_t bytes) {
  if (bytes == 0) return {device, {}};
  DeviceMemory memory{device, DevicePool::of(*device).allocate(bytes), bytes};
  Backlog backlog(*device);
  // A few zeros cross the bus, and the device doubles them.
  const std::int64_t sent = std::min(bytes, std::int64_t{64} << 10);
  const auto size = static_cast<std::size_t>(sent);
  backlog.queue().upload(memory.first(), std::memset(backlog.host_memory(size), 0, size), sent);
  for (std::int64_t done = sent; done < bytes; done *= 2)
    backlog.queue().copy(memory.first() + done, memory.first(), std::min(done, bytes - done));
  backlog.wait();
  return memory;
}

WEFT_ENTRY DeviceMemory part_of(DeviceMemory memory, std::span<const std::int64_t> extents, const std::int64_t* strides,
                                std::int64_t offset, std::size_t element_bytes) {
  if (array_bytes(extents, element_bytes) == 0) return memory;
  const auto element = static_cast<std::int64_t>(element_bytes);
  const Wide first = Wide{memory.offset / element} + offset;
  Wide lowest = first;
  Wide highest = first;
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    (strides[axis] < 0 ? lowest : highest) += Wide{strides[axis]} * (extents[axis] - 1);
  if (lowest < 0 || highest >= memory.bytes / element)
    fail("a view of shape {}, strides {} and offset {} reaches outside the {} of its DeviceArray's memory.",
         {braced(extents.data(), extents.size()), braced(strides, extents.size()), offset,
          counted(static_cast<std::size_t>(memory.bytes / element), "element")});
  memory.offset = static_cast<std::int64_t>(first) * element;
  return memory;
}

/// Copies between a device array and host data, through dense host memory if the data is not dense.
class ArrayTransfer {
public:
  ArrayTransfer(Transfer direction, const ErasedData& array, const ErasedData& host)
      : direction_(direction), array_(array), host_(host) {
    formal_.type = array.actual.type;
    formal_.element_bytes = to_bits(array.actual.type.bytes());
    formal_.rank = array.actual.rank;
  }

  void run() const {
    const std::int64_t count = element_count(array_.geometry.data(), formal_.rank);
    check(count);
    if (count == 0) return;
    const bool by_value = host_.actual.form == Form::value && direction_ == Transfer::upload;
    const void* const data = by_value ? host_.bytes.data() : host_.data;
    if (!data) fail("cannot {} a null pointer.", {verb()});
    const List<Bits> given = host_.actual.form == Form::shaped ? words_of(data, host_.geometry) : dense_words(data);
    const Strided host(formal_, given.data());
    if (is_dense(host)) return move_runs(host.data());

    const Storage storage(to_bits(count) * formal_.element_bytes);
    const List<Bits> dense = dense_words(storage.get());
    if (direction_ == Transfer::upload) copy_elements({formal_, dense.data()}, host);
    move_runs(storage.get());
    if (direction_ == Transfer::download) copy_elements(host, {formal_, dense.data()});
  }

private:
  const char* verb() const { return direction_ == Transfer::upload ? "upload from" : "download into"; }

  void check(std::int64_t count) const {
    const std::int64_t* const extents = array_.geometry.data();
    if (host_.actual.form == Form::shaped) {
      if (!std::equal(extents, extents + formal_.rank, host_.geometry.data()))
        fail("cannot {} data of shape {}: the DeviceArray has shape {}.",
             {verb(), braced(host_.geometry.data(), formal_.rank), braced(extents, formal_.rank)});
    } else if (const std::int64_t length = host_.actual.form == Form::range ? host_.geometry[0] : 1; length != count) {
      fail("cannot {} {}: the DeviceArray has {}, in shape {}.",
           {verb(), counted(to_bits(length), "element"), count, braced(extents, formal_.rank)});
    }
  }

  static List<Bits> words_of(const void* data, const List<std::int64_t>& geometry) {
    List<Bits> words{reinterpret_cast<std::uintptr_t>(data)};
    append(words, {geometry.begin(), geometry.end()});
    return words;
  }

  List<Bits> dense_words(const void* data) const {
    List<Bits> words = words_of(data, array_.geometry);
    Bits count = 1;
    for (std::size_t axis = formal_.rank; axis-- > 0; count *= words[formal_.extent(axis)])
      words[formal_.stride(axis)] = count;
    return words;
  }

  /// One transfer for each run of elements that lie together on the device.
  void move_runs(void* dense) const {
    const std::int64_t* const extents = array_.geometry.data();
    const std::int64_t* const strides = extents + formal_.rank;
    const auto element = static_cast<std::int64_t>(formal_.element_bytes);
    std::size_t outer = formal_.rank;
    std::int64_t length = 1;
    while (outer > 0 && (extents[outer - 1] == 1 || strides[outer - 1] == length)) length *= extents[--outer];

    Backlog backlog(*array_.memory.device);
    const std::int64_t bytes = length * element;
    for (std::int64_t run = 0, runs = element_count(extents, outer); run < runs; ++run) {
      DevicePointer there = array_.memory.first();
      std::int64_t rest = run;
      for (std::size_t axis = outer; axis-- > 0; rest /= extents[axis])
        there.offset += rest % extents[axis] * strides[axis] * element;
      std::byte* const here = static_cast<std::byte*>(dense) + run * bytes;
      if (direction_ == Transfer::upload) backlog.queue().upload(there, here, bytes);
      else backlog.queue().download(here, there, bytes);
    }
    backlog.wait();
  }

  Transfer direction_;
  const ErasedData& array_;
  const ErasedData& host_;
  Formal formal_;
};

WEFT_ENTRY void transfer(Transfer direction, const AnyArgument& array, const AnyArgument& host) {
  const ErasedData& erased = contents_of(array);
  if (!erased.memory.device) fail("this DeviceArray was never given a target, or was moved from.");
  ArrayTransfer(direction, erased, contents_of(host)).run();
}

} // namespace weft::detail
