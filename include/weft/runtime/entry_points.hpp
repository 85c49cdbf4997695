// The plain functions behind a kernel's typed front. `runtime/call.hpp` and `runtime/erased_call.hpp` define them.
#pragma once

#include "weft/ir/type.hpp"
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

} // namespace detail
} // namespace weft
