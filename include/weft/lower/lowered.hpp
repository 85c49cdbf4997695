// What lowering needs to know of a target, and what it hands to the emitter and the runtime.
#pragma once

#include "weft/intrinsics/rule.hpp"
#include "weft/ir/statement.hpp"
#include "weft/lower/program.hpp"

#include <cstddef>
#include <cstdint>
#include <string>

namespace weft::detail {

/// Operations that take long enough to be worth handing to another thread.
inline constexpr std::int64_t task_operations = std::int64_t{1} << 17;

struct Machine {
  /// For errors: "Cpu".
  std::string name;
  /// A CPU's, as LLVM names it: "znver3".
  std::string model{};
  std::int64_t vector_bytes = 16;
  std::int64_t vector_registers = 16;
  /// The narrowest element that has masked loads and stores, in bits; 128 where none has.
  int narrowest_masked_bits = 128;
  /// Whether `fma` is an instruction that is sure to round once.
  bool fused_multiply_add = false;
  /// Whether it has an `fma` that is worth contracting into, although it may round twice.
  bool loose_multiply_add = false;
  /// Whether `/` and `sqrt` are correctly rounded. Without that, a few math functions take a step more.
  bool rounded_division = false;
  /// The threads that a call is expected to have. Any other number of them is still correct.
  std::int64_t threads = 1;
  std::int64_t cache_line_bytes = 64;
  /// The data caches that one core can use.
  std::int64_t first_cache_bytes = std::int64_t{32} << 10;
  std::int64_t second_cache_bytes = std::int64_t{512} << 10;
  std::int64_t last_cache_bytes = std::int64_t{32} << 20;
  /// False when every parallel loop is to run serially.
  bool threaded = true;
  bool has_tensor_cores = false;
  /// Lowering for a GPU sets these, from the limits of the device.
  bool is_gpu = false;
  std::int64_t subgroup = 1;
  std::int64_t block_threads = 1;
  std::int64_t shared_bytes = 0;
  bool loads_vectors = false;
};

/// A tensor argument as the entry function sees it.
struct BoundTensor {
  /// Its position in `Program::parameters`.
  std::size_t parameter = 0;
  Ref<Buffer> buffer;
  /// One variable for the stride of each dimension but the last, whose stride the code takes to be 1.
  Values strides;
};

/// An expression of dims and parameters that each call must find in [0, limits::size).
struct RequiredSize {
  Value extent;
  Ref<Stage> stage;
};

struct Lowered {
  /// The entry's buffers are those of `tensors`. Its scalars are their strides, and every dim and
  /// parameter that the program mentions, whether or not `args` lists it.
  Module module;
  List<BoundTensor> tensors;
  List<InPlace> in_place;
  List<RequiredSize> sizes;
  /// The 64-bit parameters that appear in shapes. Each call must find their magnitude below limits::size.
  Values size_parameters;
};

} // namespace weft::detail
