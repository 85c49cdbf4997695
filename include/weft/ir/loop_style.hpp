// The ways in which a loop can run its iterations.
#pragma once

#include "weft/ir/value.hpp"

#include <cstdint>

namespace weft {

/// How the iterations of a parallel loop are dealt to threads.
enum class Distribution : std::uint8_t {
  chunked,     ///< runs of neighbouring iterations, taken by whichever thread is free
  interleaved, ///< of n shares, share s has iterations s, s + n, s + 2n and so on
};

namespace detail {

enum class LoopKind : std::uint8_t { serial, unrolled, vectorized, parallel, gpu_block, gpu_thread };

struct LoopStyle {
  LoopKind kind = LoopKind::serial;
  Distribution distribution = Distribution::chunked;
  /// For a parallel loop, the fewest iterations that are worth a thread; null stands for 1.
  Value grain{};
};

} // namespace detail
} // namespace weft
