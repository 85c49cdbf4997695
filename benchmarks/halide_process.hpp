// Samples from halide_peer.cpp, which runs in a process of its own.
#pragma once

#include "paths.hpp"
#include "process.hpp"
#include "timing.hpp"

#include <memory>
#include <string>
#include <vector>

namespace bench {

/// Starts Halide's side, and waits for a first sample, so that its start-up overlaps nothing that is timed.
inline Sampler halide(const std::string& work, int threads = 1) {
  auto peer = std::make_shared<Process>(std::vector<std::string>{paths::halide_peer, work, std::to_string(threads)});
  peer->ask();
  return [peer] { return peer->ask(); };
}

} // namespace bench
