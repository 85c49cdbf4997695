// What the lowering for GPUs needs to know of a device, and what it hands to the emitters and to the host.
#pragma once

#include "weft/ir/operation.hpp"
#include "weft/ir/statement.hpp"
#include "weft/lower/lowered.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::detail::gpu {

/// Along x, y and z.
using Extents = std::array<std::int64_t, 3>;

struct DeviceLimits {
  Extents blocks{65'535, 65'535, 65'535};
  Extents threads{256, 256, 64};
  std::int64_t threads_in_block = 256;
  std::int64_t shared_bytes = std::int64_t{32} << 10;
  /// How many threads, consecutive along x and starting at a multiple of this, can shuffle. 1 if none can.
  std::int64_t subgroup = 1;
  /// The widest load or store of several elements, which must be aligned to its own size. 0 if there is none.
  std::int64_t vector_bytes = 0;
  /// Whether a copy from global memory that is stored with `Caching::ahead` needs no registers and does not wait.
  bool copies_ahead = false;
  /// Whether the driver may get a barrier wrong that a branch, a break or a return can pass by.
  bool needs_plain_barriers = false;
};

/// The code of one launch. Lowering leaves an emitter only the following to translate.
///
/// Statements: `Let`, `Store`, `Evaluate`, `If`, serial `Loop`s, `Break`, `Return` in any place and with no value
/// outside a subroutine, and `Allocate`s with one tenant and a constant size. An allocation is in shared memory if its
/// tenant's scope says so, and then comes at the top of the body. Any other belongs to one thread.
///
/// Values are scalars. Indices may be of any integer type. The one exception is an unguarded load or store at a ramp
/// of stride 1 with 2, 4, 8 or 16 lanes, aligned to its size, of elements other than bool. Such a load is used only
/// by shuffles that take one lane, and such a store's value is a shuffle that lists one scalar for each lane.
///
/// A scalar load or store may have a guard, and touches nothing where that is false. `select`, `&&` and `||` may be
/// eager or lazy. A bool is a byte in memory. A 16-bit float is only moved, selected and cast bit for bit, so an
/// emitter may take it for a 16-bit unsigned integer.
///
/// No operation meets an operand that C or SPIR-V leave undefined: an integer divisor is not 0 or -1, a shift count
/// is in range, and a number that is cast to an integer fits. Signed `/` and `%` truncate, for negative operands too.
/// Signed `+`, `-`, `*` and negation wrap, unless `is_exact` says that they cannot. There is no `min`, `max` or `%`
/// of floating-point numbers, and no `floor_div`, `floor_mod`, `ceil_div`, `size` or `broadcast`. Nothing may be
/// contracted or reassociated.
///
/// Besides the native calls of a target's own rules, these occur:
///   fma(a, b, c)                       if the machine has it
///   rarely(condition)                  if the target's rules keep it: the first side of that `select` should be lazy
///   barrier()                          for the whole block, and for shared and global memory
///   shuffle_xor(u32, i32 mask)         the value in the thread whose x differs by `mask`; the whole block calls it
///   shuffle_index(u32, i32 lane)       the same for the thread at that position in the subgroup
///   ballot(bool)                       a bit for each lane of the subgroup, in a u32 or, if they are more, a u64
///   atomic_add(address, x) and so on   see `intrinsics/atomic_operations.hpp`
///   matrix_*(addresses...)             for a whole warp, if the machine has tensor cores; see `fragments.hpp`
struct DeviceFunction {
  /// Any string. Emitters make identifiers of names.
  std::string name;
  /// In global memory. Two may overlap only if both are in `aliased`, or if neither is in `written`. Threads
  /// exchange values only through those in `aliased`.
  Buffers buffers;
  Buffers written;
  Buffers aliased;
  Values scalars;
  Extents threads{1, 1, 1};
  /// Variables of type i32, for the position of a block in the grid and of a thread in its block. Null if not used.
  std::array<Value, 3> block_index;
  std::array<Value, 3> thread_index;
  Block body;
  /// Each comes after those that it calls. A call's operands are for its `share`, then its `scalars`, and then the
  /// address of the first element of each of its `buffers`.
  List<Function> subroutines{};
  /// Whether only unusual calls need it, so that it is best compiled when one of them comes.
  bool is_fallback = false;
};

inline constexpr const char* barrier_name = "barrier";
inline constexpr const char* shuffle_name = "shuffle_xor";
inline constexpr const char* shuffle_index_name = "shuffle_index";
inline constexpr const char* ballot_name = "ballot";

inline bool is_native_call(const Value& value, std::string_view name) {
  return value.is(Kind::call) && subject<Operation>(value).linkage == Linkage::native && name_of(value) == name;
}

inline bool is_subgroup_call(const Value& value) {
  return is_native_call(value, shuffle_name) || is_native_call(value, shuffle_index_name) ||
         is_native_call(value, ballot_name);
}

inline bool is_matrix_call(const Value& value) {
  return value.is(Kind::call) && subject<Operation>(value).linkage == Linkage::native &&
         name_of(value).starts_with("matrix_");
}

/// Whether lowering has proved that this signed operation cannot wrap.
inline bool is_exact(const Value& operation) { return operation->payload != 0; }

/// The shared memory through which a block's threads learn that one of them has failed.
inline constexpr std::int64_t failure_flag_bytes = 16;

/// Where a function reports the first failed check, in words of type u32. All are 0 until one fails.
struct StatusLayout {
  static constexpr std::size_t claimed = 0;
  /// A position in `LaunchPlan::failures`.
  static constexpr std::size_t failure = 1;
  /// The two i64 numbers of the message, each with its low half first.
  static constexpr std::size_t first = 2;
  static constexpr std::size_t second = 4;
  /// Two flags. A launch reads the one at `LaunchPlan::turn`, and sets only the other, so that all its threads agree.
  static constexpr std::size_t stopped = 6;
  static constexpr std::size_t words = 8;
};

struct LaunchPlan {
  /// The module has one function, which the host runs. It holds `Let`, `Check`, `Allocate`, `If`, serial `Loop`s,
  /// `Break` and `Dispatch`, on scalars. An `address` there counts only for its alignment. A `load` must wait for
  /// the device. Constant buffers appear among a device function's buffers, but not among the host function's.
  Lowered host;
  List<DeviceFunction> functions;
  /// Null if no function checks anything. Otherwise the host provides it, as it does constants.
  Ref<Buffer> status;
  /// One of the checks that have each failure.
  List<Check> failures;
  /// A scalar that the host provides. It starts as 0, and alternates with 1 after each launch that takes it.
  Value turn = variable("turn", type_of<std::int32_t>, SymbolRole::parameter);
};

} // namespace weft::detail::gpu
