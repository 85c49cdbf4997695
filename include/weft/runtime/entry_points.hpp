// The plain functions behind the typed front of kernels, streams and device arrays. `runtime/launch.hpp`,
// `runtime/device_data.hpp` and the headers that they include define them.
#pragma once

#include "weft/ir/type.hpp"
#include "weft/runtime/device.hpp"
#include "weft/runtime/executable.hpp"
#include "weft/support/entry.hpp"
#include "weft/support/error.hpp"
#include "weft/support/ref.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace weft {

class AnyArgument;

namespace detail {

/// What the copies of a kernel share. A null pointer to one stands for an empty kernel.
struct Built : Counted {
  explicit Built(Compiled result) : compiled(std::move(result)) {}
  Compiled compiled;
};

[[noreturn]] inline void reject_empty_kernel() { fail("this kernel is empty. Assign it the result of build first."); }

inline const Compiled& compiled_of(const Built* built) {
  if (!built) reject_empty_kernel();
  return built->compiled;
}

/// `given` holds the arguments as `runtime/signature.hpp` describes.
WEFT_ENTRY void call_kernel(const Built* built, const Bits* given);

/// Throws, because a range of `length` elements was passed for a tensor of rank 0.
[[noreturn]] WEFT_ENTRY void reject_length(const Built* built, std::size_t position, std::size_t length);

/// Converts a scalar to the type of its parameter. Throws if it is an integer that does not fit.
WEFT_ENTRY Bits convert_scalar(const Built* built, std::size_t position, Type type, Bits bits);

/// Also checks the number, types and ranks of the arguments.
WEFT_ENTRY void call_erased(const Built* built, std::span<const AnyArgument> arguments);

/// `inputs` holds all the arguments that are not outputs, or just the tensors among them.
WEFT_ENTRY List<List<std::int64_t>> solve_output_shapes(const Built* built, std::span<const AnyArgument> inputs);

struct StreamState;

/// `queue` is the user's own, or null.
WEFT_ENTRY Ref<StreamState> open_stream(const Ref<Device>& device, const Ref<Queue>& queue);

/// Throws nothing that `wait_for` can throw later.
WEFT_ENTRY void launch_kernel(const Ref<StreamState>& stream, const Built* built,
                              std::span<const AnyArgument> arguments);
WEFT_ENTRY Ref<Timestamp> record_time(const Ref<StreamState>& stream);
WEFT_ENTRY void wait_for(const Ref<StreamState>& stream);

WEFT_ENTRY Ref<Device> host_device();
WEFT_ENTRY Ref<Allocation> wrap_host_memory(const void* first);

/// The size of a dense `DeviceArray`. Throws if the extents are not legal.
WEFT_ENTRY std::int64_t array_bytes(std::span<const std::int64_t> extents, std::size_t element_bytes);
WEFT_ENTRY DeviceMemory allocate_zeros(const Ref<Device>& device, std::int64_t bytes);

/// `memory`, starting `offset` elements later. Throws unless it holds all the elements of that layout.
WEFT_ENTRY DeviceMemory part_of(DeviceMemory memory, std::span<const std::int64_t> extents, const std::int64_t* strides,
                                std::int64_t offset, std::size_t element_bytes);

enum class Transfer : std::uint8_t { upload, download };

/// The two have the same element type. Returns when the work is done.
WEFT_ENTRY void transfer(Transfer direction, const AnyArgument& array, const AnyArgument& host);

} // namespace detail
} // namespace weft
