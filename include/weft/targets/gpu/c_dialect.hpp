// What sets CUDA C++ and OpenCL C apart, as far as the printer that they share needs to know.
#pragma once

#include "weft/lower/gpu/launch_plan.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace weft::detail::gpu {

using Strings = List<std::string>;

inline std::string call_text(std::string_view function, const Strings& arguments) {
  return text("{}({})", {function, join(arguments)});
}

/// The plain words of a dialect. A qualifier that is not empty ends in a space.
struct Vocabulary {
  /// Of a literal of type i64: "L" or "LL".
  std::string_view long_suffix;
  std::string_view restrict_keyword;
  /// On a pointer into each kind of memory, and on the declaration of a shared array.
  std::string_view global_pointer;
  std::string_view shared_pointer;
  std::string_view shared_array;
  /// Whether each buffer is followed by an i64 parameter, the position of its first element.
  bool takes_offsets = false;
  /// Keywords, types, macros and the functions that the dialect itself calls, separated by spaces. One that ends
  /// in `*` is a prefix. C's own words, a word followed by digits and names in capitals need not be listed.
  std::string_view reserved;
  /// The line that makes the compiler unroll the loop after it, if it needs one.
  std::string_view unroll{};
  /// Before the result type of a subroutine.
  std::string_view subroutine{};
};

/// An object serves for one source, and collects the helpers that it needs. The expressions that it returns must
/// bind as tightly as a cast does.
class Dialect {
public:
  explicit Dialect(const Vocabulary& vocabulary) : words(vocabulary) {}
  virtual ~Dialect() = default;

  /// Of a bool, an integer, a float or a double, or of a vector of any but bool.
  virtual std::string type_name(Type type) = 0;
  /// All that comes before the function's name.
  virtual std::string function_head(const DeviceFunction& function) = 0;
  /// Goes before the type in the declaration of an array, and ends in a space.
  virtual std::string aligned(std::int64_t bytes) = 0;
  virtual std::string block_index(std::size_t axis) = 0;
  virtual std::string thread_index(std::size_t axis) = 0;
  /// Between a float or a double and an integer of the same size.
  virtual std::string bit_cast(Type to, Type from, const std::string& operand) = 0;
  virtual std::string vector(Type type, const Strings& lanes) = 0;
  /// What follows a vector's name to select a lane, such as ".x".
  virtual std::string lane(Type type, int position) = 0;
  /// Any native call but `rarely` and the print. The arguments have exactly the types of the operands.
  virtual std::string native(const Value& call, const Strings& arguments) = 0;

  /// Puts `definition` at the top of the source, once. What it defines must start with `weft_`.
  void require(const std::string& definition) {
    if (!contains(helpers_, definition)) helpers_.push_back(definition);
  }
  const Strings& helpers() const { return helpers_; }

  const Vocabulary words;

private:
  Strings helpers_;
};

} // namespace weft::detail::gpu
