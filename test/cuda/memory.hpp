// Device memory, at addresses that fault on the host.
#pragma once

#include "pages.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>

namespace stand_in {

/// It ends as near to a page that faults as the alignment of a vector allows. A pattern fills what lies around it.
class Block {
public:
  Block(std::uint64_t first, std::size_t size, int owner)
      : address(first), bytes(size), device(owner), pages_(size + alignment),
        data_(pages_.end() - (size + alignment - 1) / alignment * alignment) {
    constexpr std::size_t most_to_fill = std::size_t{64} << 20;
    std::fill(pages_.begin(), data_ + std::min(size, most_to_fill), poison);
    std::fill(data_ + size, pages_.end(), poison);
  }

  char* on_host(std::uint64_t pointer) const { return data_ + (pointer - address); }

  bool is_intact() const {
    const auto is_poison = [](char byte) { return byte == poison; };
    return std::all_of(pages_.begin(), data_, is_poison) && std::all_of(data_ + bytes, pages_.end(), is_poison);
  }

  const std::uint64_t address;
  const std::size_t bytes;
  const int device;

private:
  static constexpr std::size_t alignment = 16;
  static constexpr char poison = static_cast<char>(0xCD);

  FencedPages pages_;
  char* data_;
};

class Heap {
public:
  /// 0 if the device is full.
  std::uint64_t allocate(std::size_t bytes, int device) {
    constexpr std::size_t capacity = std::size_t{8} << 30;
    constexpr std::uint64_t alignment = 256;
    if (bytes > capacity - used_) return 0;
    const std::uint64_t address = next_;
    blocks_.try_emplace(address, address, bytes, device);
    next_ += (bytes / alignment + 2) * alignment;
    used_ += bytes;
    return address;
  }

  bool release(std::uint64_t address) {
    if (const auto found = blocks_.find(address); found != blocks_.end()) used_ -= found->second.bytes;
    return blocks_.erase(address) == 1;
  }

  /// The block that holds all of these bytes, or null.
  const Block* find(std::uint64_t pointer, std::size_t bytes) const {
    const auto after = blocks_.upper_bound(pointer);
    if (after == blocks_.begin()) return nullptr;
    const Block& block = std::prev(after)->second;
    return bytes <= block.bytes && pointer - block.address <= block.bytes - bytes ? &block : nullptr;
  }

private:
  std::map<std::uint64_t, Block> blocks_;
  /// Beyond what a process can map. Addresses are never used again, so a stale one stays wrong.
  std::uint64_t next_ = std::uint64_t{1} << 52;
  std::size_t used_ = 0;
};

} // namespace stand_in
