// What a call node says about the function that it calls. The IR knows no intrinsic by name.
#pragma once

#include "weft/ir/value.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace weft::detail {

enum class Linkage : std::uint8_t {
  intrinsic, ///< a rule or a portable expansion replaces it before code is emitted
  native,    ///< the target's own operation of this name, which applies lane by lane
  /// A call by name to a function outside the kernel: a C function, a CUDA or OpenCL built-in, a function in
  /// the target's preamble, or a GLSL.std.450 instruction. It reaches a GPU emitter as the whole value of a
  /// `Let` or an `Evaluate`, with scalar operands, inside the `If`s that decide whether it runs. An operand
  /// may be an `address`. What only a CPU can call never reaches a GPU emitter.
  external,
  subroutine, ///< runs the `Subroutine` of this operation, as the whole value of a `Let` or an `Evaluate`
};

enum class Effect : std::uint8_t {
  none,   ///< may be shared, moved or dropped
  memory, ///< runs exactly where it is written, as a prefetch or an atomic update does
};

/// A C++ function object that a CPU kernel calls.
struct Callable : Counted {
  /// `frame` holds the operands one after another, with no padding, and receives the result at its start.
  virtual void run(std::byte* frame) const = 0;
};

struct Expansions;

struct Operation : Entity {
  /// The reference meaning, given the type of the first operand.
  using Meaning = Bits (*)(Type, std::span<const Bits>);

  Operation(std::string label, Linkage how, Effect does = Effect::none, Meaning reference = nullptr,
            const Expansions* portable = nullptr)
      : Entity(std::move(label)), linkage(how), effect(does), meaning(reference), expansions(portable) {}

  Linkage linkage;
  Effect effect;
  Meaning meaning;
  /// For a built-in intrinsic, what it becomes on a target that has no rule for it.
  const Expansions* expansions;
  /// The text around the operands of the native call `print_name`.
  List<std::string> pieces;
  /// If not null, an external call runs this, and the name is only a label.
  Ref<Callable> callable;
  /// For an intrinsic that a user declared, its `Declaration`.
  Ref<Counted> declaration;
  /// For a statement of a procedure that lowering may refuse, such as a barrier, the user's line.
  Location where{};
};

/// The debugging print: a native call with `Effect::memory` and no result, which is the whole value of an
/// `Evaluate`. Its n operands are scalars of type i64, u64, f32 or f64. It has n + 1 `pieces`, and writes piece 0,
/// operand 0, piece 1 and so on, in one go, with 9 significant digits for f32 and 17 for f64. The pieces are plain
/// text, in which an emitter must escape `%`, quotes and control characters. The last one ends the line.
inline constexpr const char* print_name = "print";

inline bool is_subroutine_call(const Value& value) {
  return value.is(Kind::call) && subject<Operation>(value).linkage == Linkage::subroutine;
}

inline Value call(const Ref<Operation>& operation, Type result, Values arguments) {
  return make(Kind::call, result, std::move(arguments), operation);
}

} // namespace weft::detail
