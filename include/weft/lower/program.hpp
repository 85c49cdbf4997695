// All that `build` was given, with the types erased.
#pragma once

#include "weft/intrinsics/rule.hpp"
#include "weft/ir/stage.hpp"
#include "weft/schedule/plan.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace weft {

enum class Math : std::uint8_t {
  strict,  ///< `+ - *` give the same bits on every target, under every automatic schedule
  precise, ///< `a * b + c` may be fused, and the automatic schedule may reassociate reductions
  fast,    ///< also allows approximations, and assuming that there is no NaN or infinity
};

struct Options {
  std::string name = "kernel";
  Math math = Math::precise;
  /// Called after each pass of lowering, with its name and the loops that it produced.
  std::function<void(std::string_view pass, const std::string& loops)> after_pass{};
};

namespace detail {

enum class Direction : std::uint8_t { input, output, in_out, scalar };

constexpr bool is_read(Direction direction) { return direction == Direction::input || direction == Direction::in_out; }
constexpr bool is_written(Direction direction) {
  return direction == Direction::output || direction == Direction::in_out;
}

/// One entry of `args`.
struct Parameter {
  Direction direction = Direction::input;
  Ref<Stage> stage{};
  std::size_t slot = 0;
  /// The variable of a scalar.
  Value scalar{};
  /// Promises that each call checks: row-major strides, and the first element's alignment in bytes.
  bool dense = false;
  std::int64_t alignment = 0;
  /// For `in_out`, the placeholder that stands for what the memory holds before the call.
  Ref<Stage> start{};
};

/// An output that may be the very same view as an input. Both are positions in `Program::parameters`.
struct InPlace {
  std::size_t input = 0;
  std::size_t output = 0;
  /// The output is written before the input has been read, so the call must copy the input first.
  bool needs_copy = false;
};

/// LLVM IR, as text or as bitcode.
struct Import {
  /// For errors: the file's path, if there is one.
  std::string label;
  std::string bytes;
};

class Advisor;
struct Statement;

/// What a `Pass` holds.
struct UserPass : Entity {
  using Entity::Entity;
  virtual void run(List<Statement>& body) const = 0;
};

struct Program {
  List<Parameter> parameters;
  List<Plan> plans;
  List<Rule> rules;
  Options options;
  Location where;
  /// As `Target::name` gives it.
  std::string target = "cpu";
  List<Import> imports{};
  /// Those that have no outputs.
  Stages procedures{};
  /// Null unless the automatic schedule is being tuned, taken from a record, or printed.
  Advisor* advisor = nullptr;
  List<Ref<UserPass>> passes{};
};

} // namespace detail
} // namespace weft
