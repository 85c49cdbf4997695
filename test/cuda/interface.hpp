// What a kernel that was compiled for the CPU and the stand-in for the driver know of each other.
// Every kernel includes it, so it includes nothing.
#pragma once

namespace stand_in {

struct Triple {
  unsigned x, y, z;
};

/// The thread that is running, and what it can ask of the driver.
struct Thread {
  Triple index, block, block_size, grid_size;
  void (*barrier)(int line);
  unsigned (*shuffle)(unsigned members, unsigned value, int mask);
  /// Waits for all 32 threads of the warp to ask for the same `work`, which then runs once, on what each gave.
  void (*in_warp)(void* own, void (*work)(void* const* lanes));
  /// Does not return.
  void (*fault)(const char* what, const char* file, unsigned line);
};

struct Parameter {
  unsigned bytes;
  bool is_pointer;
};

/// A module exports one of these for each kernel, under the kernel's name after `symbol_prefix`.
struct Kernel {
  /// Takes a word for each parameter.
  void (*run)(const unsigned long long* words);
  const Parameter* parameters;
  unsigned parameter_count;
  unsigned most_threads;
  Thread* thread;
  char* shared_begin;
  char* shared_end;
};

inline constexpr const char* symbol_prefix = "stand_in_";

/// In an image, this is followed by an architecture such as sm_90, a space, and the path of the module.
inline constexpr const char* image_marker = "// stand-in image: ";

} // namespace stand_in
