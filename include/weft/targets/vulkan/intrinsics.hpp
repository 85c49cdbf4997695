// The intrinsics for which Vulkan promises all that weft does. Its `Exp`, `Sin`, `Round` and the like fall short.
#pragma once

#include "weft/intrinsics/atomic_operations.hpp"
#include "weft/intrinsics/math/term.hpp"
#include "weft/intrinsics/rule.hpp"
#include "weft/ir/make.hpp"
#include "weft/targets/vulkan/features.hpp"

#include <cstdint>
#include <utility>

namespace weft::detail::vulkan {

inline Value instruction(const char* name, Type type, Values operands) {
  return call(share(Operation(name, Linkage::native)), type, std::move(operands));
}

/// Vulkan counts and finds bits only in words, so a narrower integer is padded with zeros and a wider one halved.
class InWords {
public:
  explicit InWords(const Value& x) : bits_(x.type().bits) {
    const Value plain = convert(x.type().with_category(Category::unsigned_integer), x);
    low_ = convert(word, plain);
    if (bits_ == 64) high_ = convert(word, binary(Kind::shift_right, plain, integer(plain.type(), 32)));
  }

  Value popcount() const {
    return high_ ? count("BitCount", low_) + count("BitCount", high_) : count("BitCount", low_);
  }

  /// `FindUMsb` gives -1 for 0.
  Value clz() const {
    const Value in_low = count("FindUMsb", low_);
    return number(bits_ - 1) - (high_ ? choose(eq(high_, 0), in_low, count("FindUMsb", high_) + 32) : in_low);
  }

  Value ctz() const {
    const Value above = high_ ? choose(eq(high_, 0), number(64), count("FindILsb", high_) + 32) : number(bits_);
    return choose(eq(low_, 0), above, count("FindILsb", low_));
  }

  Value bit_reverse(Type type) const {
    const auto reversed = [](const Value& half) { return instruction("BitReverse", word, {half}); };
    if (!high_) return convert(type, binary(Kind::shift_right, reversed(low_), integer(word, 32 - bits_)));
    return binary(Kind::bit_or, binary(Kind::shift_left, convert(type, reversed(low_)), integer(type, 32)),
                  convert(type, reversed(high_)));
  }

private:
  static constexpr Type word = type_of<std::uint32_t>;

  static Value number(std::int32_t n) { return literal(n); }
  static Value count(const char* name, const Value& x) { return instruction(name, type_of<std::int32_t>, {x}); }

  std::int32_t bits_;
  Value low_;
  /// Null unless it has 64 bits.
  Value high_;
};

/// `Sqrt` is undefined below zero, and may be computed as 1 / InverseSqrt, which loses the sign of a zero. The sum
/// keeps zeros, infinity and NaN, and flushes a subnormal that the comparisons took for 0.
inline Value square_root(const Value& operand) {
  const math::Term x(operand);
  const math::Term root(instruction("Sqrt", x.type(), {operand}));
  return select(x > 0 && x < math::infinity, root, select(x < 0, math::not_a_number, x + x)).value();
}

inline List<Rule> native_rules(const Features& features) {
  List<Rule> rules = integer_atomic_rules({32, 64});
  using Expand = Value (*)(const Values&);
  const auto add = [&](const char* name, Type type, Expand expand) {
    rules.push_back(untyped_rule(name, type, expand));
  };
  const auto add_instruction = [&](const char* name, Type type, const char* in_spirv) {
    rules.push_back(untyped_rule(name, type, [=](const Values& x) { return instruction(in_spirv, type, x); }));
  };
  for (const Type type : {type_of<float>, type_of<double>}) {
    add_instruction(Abs::name, type, "FAbs");
    add_instruction(Fma::name, type, "fma");
    add(Sqrt::name, type, [](const Values& x) { return square_root(x[0]); });
  }
  // Mesa rounds doubles in software, which gets ties and the sign of zero wrong.
  add_instruction(Floor::name, type_of<float>, "Floor");
  add_instruction(Ceil::name, type_of<float>, "Ceil");
  add_instruction(Trunc::name, type_of<float>, "Trunc");
  add_instruction(Rint::name, type_of<float>, "RoundEven");
  for (const Category category : {Category::signed_integer, Category::unsigned_integer}) {
    for (int bits = 8; bits <= 64; bits *= 2) {
      const Type type{category, static_cast<std::uint8_t>(bits)};
      add(Popcount::name, type, [](const Values& x) { return InWords(x[0]).popcount(); });
      add(Clz::name, type, [](const Values& x) { return InWords(x[0]).clz(); });
      add(Ctz::name, type, [](const Values& x) { return InWords(x[0]).ctz(); });
      add(BitReverse::name, type, [](const Values& x) { return InWords(x[0]).bit_reverse(x[0].type()); });
    }
    add_instruction(MultiplyHigh::name, {category, 32}, "MulHigh");
    if (contains(features.capabilities, SpvCapabilityDotProductKHR))
      add("dp4a", {category, 32}, [](const Values& x) { return instruction("Dot", x[2].type(), {x[0], x[1]}) + x[2]; });
  }
  add_instruction(Rarely::name, bool_type, Rarely::name);
  return rules;
}

} // namespace weft::detail::vulkan
