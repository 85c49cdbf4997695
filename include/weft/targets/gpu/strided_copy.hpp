// A device function that copies a tensor with any strides: the one fallback for device memory that a kernel's own code
// cannot use as it lies.
#pragma once

#include "weft/lower/gpu/launch_plan.hpp"
#include "weft/runtime/device.hpp"
#include "weft/runtime/strided.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail::gpu {

/// A tensor on the device that is not empty. The address in `layout` means nothing.
struct Placed {
  DevicePointer first;
  Strided layout;
};

class StridedCopy {
public:
  StridedCopy(const Placed& to, const Placed& from, const DeviceLimits& limits)
      : unit_bytes_(to.layout.formal.type.scalar().bytes()),
        threads_(std::min({std::int64_t{256}, limits.threads[0], limits.threads_in_block})) {
    const Strided& shape = to.layout;
    const std::int64_t units = static_cast<std::int64_t>(shape.formal.element_bytes) / unit_bytes_;
    std::int64_t count = 1;
    std::int64_t origins[2]{};
    const auto add_axis = [&](std::int64_t extent, std::int64_t to_stride, std::int64_t from_stride) {
      if (extent == 1) return;
      count *= extent;
      origins[0] -= std::min<std::int64_t>(to_stride, 0) * (extent - 1);
      origins[1] -= std::min<std::int64_t>(from_stride, 0) * (extent - 1);
      append(scalars, {to_bits(extent), to_bits(to_stride), to_bits(from_stride)});
      ++axes_;
    };
    add_axis(units, 1, 1);
    for (std::size_t axis = shape.formal.rank; axis-- > 0;)
      if (shape.extents[axis] > 1)
        add_axis(shape.extents[axis], shape.strides[axis] * units, from.layout.strides[axis] * units);
    blocks = {std::min((count + threads_ - 1) / threads_, limits.blocks[0]), 1, 1};
    // Each buffer starts at its lowest element, so that no position is negative.
    buffers = {to.first + -origins[0] * unit_bytes_, from.first + -origins[1] * unit_bytes_};
    const std::int64_t grid = blocks[0] * threads_;
    append(scalars, {to_bits(origins[0]), to_bits(origins[1]), to_bits(count), to_bits(grid),
                     to_bits((count + grid - 1) / grid)});
  }

  Extents blocks{};
  std::array<DevicePointer, 2> buffers;
  List<Bits> scalars;

  /// Copies of the same variant have the same function.
  std::string variant() const { return text("copy of {} bytes along {} axes", {unit_bytes_, axes_}); }

  DeviceFunction function() const {
    const Type unit{Category::unsigned_integer, static_cast<std::uint8_t>(8 * unit_bytes_)};
    const Ref<Buffer> to = share(Buffer("to", unit, BufferRole::output));
    const Ref<Buffer> from = share(Buffer("from", unit, BufferRole::input));
    DeviceFunction copy;
    copy.name = "strided_copy";
    copy.buffers = {to, from};
    copy.written = {to};
    copy.threads = {threads_, 1, 1};
    copy.block_index[0] = variable("block", type_of<std::int32_t>);
    copy.thread_index[0] = variable("thread", type_of<std::int32_t>);
    const auto scalar = [&](const char* name) {
      return copy.scalars.emplace_back(variable(name, index_type, SymbolRole::parameter));
    };

    const Value element = variable("element");
    Value rest = element;
    Value target = index(0);
    Value source = index(0);
    for (std::size_t axis = 0; axis < axes_; ++axis) {
      const Value extent = scalar("extent");
      const Value coordinate = binary(Kind::mod, rest, extent);
      target = target + coordinate * scalar("to_stride");
      source = source + coordinate * scalar("from_stride");
      rest = binary(Kind::div, rest, extent);
    }
    target = target + scalar("to_origin");
    source = source + scalar("from_origin");
    const Value is_inside = lt(element, scalar("count"));

    const Value round = variable("round");
    const Value thread =
        convert(index_type, copy.block_index[0]) * threads_ + convert(index_type, copy.thread_index[0]);
    Block body = block_of(Let{element, round * scalar("grid") + thread});
    body.push_back(If{is_inside, block_of(Store{to, target, load(from, source)}), {}});
    copy.body = block_of(serial_loop({round, index(0), scalar("rounds")}, std::move(body)));
    return copy;
  }

private:
  std::int64_t unit_bytes_;
  std::int64_t threads_;
  /// Those whose extent is not 1.
  std::size_t axes_ = 0;
};

} // namespace weft::detail::gpu
