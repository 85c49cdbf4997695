// Host memory for one argument, in a random layout, right against a page that faults when it is touched.
#pragma once

#include "differential/random.hpp"
#include "weft/ir/type.hpp"
#include "weft/support/error.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

namespace weft::test::differential {

using namespace weft::detail;

class FencedTensor {
public:
  FencedTensor(Random& random, Type type, const std::vector<std::int64_t>& extents)
      : type_(type), bytes_(static_cast<std::size_t>(type.scalar().bytes())), extents_(extents.begin(), extents.end()) {
    const std::size_t used = choose_strides(random) * bytes_ * type.lanes;
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    size_ = (used + page - 1) / page * page;
    void* const mapped = mmap(nullptr, size_ + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    expect(mapped != MAP_FAILED, "memory for a test");
    mapping_ = {static_cast<std::byte*>(mapped), Unmap{size_ + 2 * page}};
    usable_ = mapping_.get() + page;
    expect(mprotect(usable_, size_, PROT_READ | PROT_WRITE) == 0, "memory for a test");
    std::fill_n(usable_, size_, sentinel);
    first_ = usable_ + (random.chance(70) ? size_ - used : 0);
    for (std::size_t axis = 0; axis < extents_.size() && used > 0; ++axis)
      if (strides_[axis] < 0) first_ -= strides_[axis] * (extents_[axis] - 1) * type.bytes();
  }

  /// Of scalars.
  std::size_t count() const {
    std::size_t product = type_.lanes;
    for (const std::int64_t extent : extents_) product *= static_cast<std::size_t>(extent);
    return product;
  }

  /// The scalars are numbered in row-major order.
  void set(std::size_t number, Bits bits) { std::memcpy(address(number), &bits, bytes_); }

  /// Returns an element, and puts the sentinel in its place. A bool's whole byte is kept.
  Bits take(std::size_t number) {
    Bits bits = 0;
    std::memcpy(&bits, address(number), bytes_);
    std::fill_n(address(number), bytes_, sentinel);
    return type_.is_bool() ? bits : wrap_to(type_, bits);
  }

  bool holds_only_sentinels() const {
    return std::all_of(usable_, usable_ + size_, [](std::byte byte) { return byte == sentinel; });
  }

  /// Adds this tensor to the words of a call.
  void append_to(List<Bits>& words) const {
    words.push_back(reinterpret_cast<std::uintptr_t>(first_));
    for (const std::int64_t extent : extents_) words.push_back(to_bits(extent));
    for (const std::int64_t stride : strides_) words.push_back(to_bits(stride));
  }

private:
  static constexpr std::byte sentinel{0xA5};

  struct Unmap {
    std::size_t size;
    void operator()(std::byte* start) const { munmap(start, size); }
  };

  /// Dense, padded, reversed or transposed. Returns the elements from the lowest address to the highest.
  std::size_t choose_strides(Random& random) {
    List<std::size_t> axes;
    for (std::size_t axis = extents_.size(); axis-- > 0;) axes.push_back(axis);
    if (random.chance(5)) random.shuffle(axes);
    strides_.resize(axes.size());
    std::int64_t span = 1;
    for (const std::size_t axis : axes) {
      const std::size_t percent = axis + 1 == axes.size() ? 5 : 25;
      const std::int64_t stride = span + (random.chance(percent) ? random.between(1, 3) : 0);
      strides_[axis] = random.chance(percent / 2) ? -stride : stride;
      span += stride * std::max<std::int64_t>(extents_[axis] - 1, 0);
    }
    return count() == 0 ? 0 : static_cast<std::size_t>(span);
  }

  std::byte* address(std::size_t number) const {
    std::int64_t offset = 0;
    auto rest = static_cast<std::int64_t>(number / type_.lanes);
    for (std::size_t axis = extents_.size(); axis-- > 0; rest /= extents_[axis])
      offset += rest % extents_[axis] * strides_[axis];
    return first_ + offset * type_.bytes() + number % type_.lanes * bytes_;
  }

  Type type_;
  std::size_t bytes_;
  List<std::int64_t> extents_;
  List<std::int64_t> strides_;
  std::unique_ptr<std::byte, Unmap> mapping_{nullptr, Unmap{0}};
  std::byte* usable_ = nullptr;
  std::size_t size_ = 0;
  std::byte* first_ = nullptr;
};

} // namespace weft::test::differential
