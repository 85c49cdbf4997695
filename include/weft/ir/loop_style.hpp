// The ways in which a loop can run its iterations.
#pragma once

#include "weft/ir/value.hpp"

#include <cstddef>
#include <cstdint>

namespace weft {

/// How the iterations of a parallel loop are dealt to threads.
enum class Distribution : std::uint8_t {
  chunked,     ///< runs of neighbouring iterations, taken by whichever thread is free
  interleaved, ///< of n shares, share s has iterations s, s + n, s + 2n and so on
  adaptive,    ///< chunked, in runs that are long enough to be worth a thread, so that small work takes just one
};

namespace detail {

enum class LoopKind : std::uint8_t {
  serial,
  unrolled,
  vectorized,
  parallel,
  gpu_block,
  gpu_thread,
  gpu_virtual,     ///< each thread runs all its iterations, in step with one another across barriers
  gpu_cooperative, ///< a nest of these is dealt out to all the threads of a block
  // These run once, and only mark their bodies.
  gpu_stage,  ///< the body is the nest of one stage, inside another's
  gpu_team,   ///< the body is for the whole block, whichever thread loops are around it
  gpu_kernel, ///< the body is one launch
  procedure,  ///< the body is a procedure's, and has yet to be divided between the host and launches
};

/// What a loop can be bound to.
template <LoopKind Kind, std::size_t Direction> struct GpuIndex {};

struct LoopStyle {
  LoopKind kind = LoopKind::serial;
  Distribution distribution = Distribution::chunked;
  /// For a parallel loop, the fewest iterations that are worth a thread; null stands for 1.
  Value grain{};
  /// For a block or thread loop: 0 for x, 1 for y, 2 for z.
  std::size_t axis = 0;
  /// For a serial loop: its bounds stand for "until a `Break`".
  bool is_endless = false;
  /// For a loop of a procedure, the user's line.
  Location where{};

  bool is_for_gpu() const { return kind >= LoopKind::gpu_block; }
  /// Whether the threads of one block, real or virtual, have different iterations.
  bool spreads_over_threads() const { return kind >= LoopKind::gpu_thread && kind <= LoopKind::gpu_cooperative; }
};

} // namespace detail
} // namespace weft
