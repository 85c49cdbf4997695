// The limits on a program. Passing one throws an error that names it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::detail::limits {

/// Extents, element counts and trip counts lie in [0, size).
inline constexpr std::int64_t size = std::int64_t{1} << 47;

/// Operations on the longest path through one expression, after inlining.
inline constexpr std::uint32_t depth = 16'384;

/// Loops inside one another, across all the stages that are computed inside one another.
inline constexpr std::size_t nesting = 256;

/// Statements that unrolling may produce from one nest.
inline constexpr std::int64_t unrolled = 16'384;

/// Lanes in one vector. A longer vectorized loop becomes a loop over vectors.
inline constexpr std::int64_t lanes = 128;

/// Lanes in a `Vec`.
inline constexpr std::size_t components = 64;

/// Elements in one operand of a microkernel.
inline constexpr std::int64_t tile = 1 << 20;

/// Distinct combinations of conditions that may guard the reads of one stage.
inline constexpr std::size_t guards = 65'536;

/// Bytes of the stack that one temporary, and all those of one kernel, may take.
inline constexpr std::int64_t stack_buffer = std::int64_t{32} << 10;
inline constexpr std::int64_t stack_total = std::int64_t{64} << 10;

/// Unused elements after each row of a temporary.
inline constexpr std::int64_t padding = 4'096;

/// Bytes of a GPU thread's own memory that one temporary may take. A larger one goes to global memory.
inline constexpr std::int64_t private_buffer = std::int64_t{4} << 10;

/// Threads in one launch.
inline constexpr int threads = 1'024;

} // namespace weft::detail::limits
