// What a call must check and work out before a kernel runs, prepared once by `build`.
//
// A call works on one flat array of words. It starts with what the caller gave, in the order of `args`: a scalar's
// bits, one word for each lane, or a tensor's address, extents and strides. The tape computes the rest.
#pragma once

#include "weft/ir/value.hpp"
#include "weft/lower/program.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

/// A position in the array of words.
using Word = std::size_t;

/// One entry of `args`.
struct Formal {
  Direction direction = Direction::input;
  Type type;
  bool dense = false;
  std::size_t rank = 0;
  Word first = 0;
  Bits element_bytes = 0;
  /// The low bits of a tensor's address that must be 0.
  Bits alignment_mask = 0;
  /// Its position in `Program::parameters`, and in `Signature::formals`.
  std::size_t position = 0;
  std::string name;

  Word extent(std::size_t axis) const { return first + 1 + axis; }
  Word stride(std::size_t axis) const { return first + 1 + rank + axis; }
};

/// One instruction of the tape. None can fail, so all checks come after it.
struct TapeStep {
  /// The common operations on indices have their own codes; `general` computes `node` by `ir/arithmetic.hpp`.
  enum class Code : std::uint8_t { constant, add, sub, mul, general };

  Code code = Code::constant;
  Word result = 0;
  List<Word> operands;
  Value node;
};

/// An extent that no dim was read from as it is, and the word that it must equal.
struct ExtentCheck {
  Word given = 0;
  Word expected = 0;
  std::size_t position = 0;
  std::size_t axis = 0;
  /// "n - 2"
  std::string formula;
  /// The dims and parameters in the formula, as positions in `Signature::unknowns`.
  List<std::size_t> unknowns;
};

/// A word that must lie in [lowest, limits::size).
struct RangeCheck {
  Word word = 0;
  std::int64_t lowest = 0;
  /// "the extent n - 2 of 'B'"
  std::string subject;
  List<std::size_t> unknowns;
};

/// A dim or a parameter, and where its value comes from.
struct Unknown {
  Value variable;
  Word word = 0;
  /// The argument that gives it.
  std::size_t position = 0;
  /// Whether any shape depends on it.
  bool shapes = false;
};

struct Signature {
  List<Formal> formals;
  std::size_t given_words = 0;
  std::size_t total_words = 0;
  List<TapeStep> tape;
  List<ExtentCheck> extents;
  List<RangeCheck> ranges;
  /// The pairs of tensors, as positions, that must not overlap; the second is an output.
  List<std::pair<std::size_t, std::size_t>> exclusive;
  List<InPlace> in_place;
  /// What to hand to `Executable::run`.
  List<Word> entry;

  List<Unknown> unknowns;
  std::string name;
  Location where;
};

} // namespace weft::detail
