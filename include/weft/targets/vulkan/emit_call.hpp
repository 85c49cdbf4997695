// Translates calls to instructions: the GLSL.std.450 ones, and the few of the core that weft's own rules use.
#pragma once

#include "weft/ir/operation.hpp"
#include "weft/lower/gpu/launch_plan.hpp"
#include "weft/targets/vulkan/writer.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::detail::vulkan {

/// The scalar types that an instruction takes. Its operands and its result are all of one width.
enum class Domain : std::uint8_t { floats, only_float, integers, only_32_bits, float_and_exponent };

struct Instruction {
  std::string_view name;
  GLSLstd450 number;
  std::size_t operands;
  Domain domain;
};

/// Those that apply to scalars, and need no pointer.
inline constexpr Instruction glsl_instructions[] = {
#define WEFT_ROW(name, operands, domain) {#name, GLSLstd450##name, operands, Domain::domain}
    WEFT_ROW(Round, 1, floats),
    WEFT_ROW(RoundEven, 1, floats),
    WEFT_ROW(Trunc, 1, floats),
    WEFT_ROW(FAbs, 1, floats),
    WEFT_ROW(SAbs, 1, integers),
    WEFT_ROW(FSign, 1, floats),
    WEFT_ROW(SSign, 1, integers),
    WEFT_ROW(Floor, 1, floats),
    WEFT_ROW(Ceil, 1, floats),
    WEFT_ROW(Fract, 1, floats),
    WEFT_ROW(Radians, 1, only_float),
    WEFT_ROW(Degrees, 1, only_float),
    WEFT_ROW(Sin, 1, only_float),
    WEFT_ROW(Cos, 1, only_float),
    WEFT_ROW(Tan, 1, only_float),
    WEFT_ROW(Asin, 1, only_float),
    WEFT_ROW(Acos, 1, only_float),
    WEFT_ROW(Atan, 1, only_float),
    WEFT_ROW(Sinh, 1, only_float),
    WEFT_ROW(Cosh, 1, only_float),
    WEFT_ROW(Tanh, 1, only_float),
    WEFT_ROW(Asinh, 1, only_float),
    WEFT_ROW(Acosh, 1, only_float),
    WEFT_ROW(Atanh, 1, only_float),
    WEFT_ROW(Atan2, 2, only_float),
    WEFT_ROW(Pow, 2, only_float),
    WEFT_ROW(Exp, 1, only_float),
    WEFT_ROW(Log, 1, only_float),
    WEFT_ROW(Exp2, 1, only_float),
    WEFT_ROW(Log2, 1, only_float),
    WEFT_ROW(Sqrt, 1, floats),
    WEFT_ROW(InverseSqrt, 1, floats),
    WEFT_ROW(FMin, 2, floats),
    WEFT_ROW(UMin, 2, integers),
    WEFT_ROW(SMin, 2, integers),
    WEFT_ROW(FMax, 2, floats),
    WEFT_ROW(UMax, 2, integers),
    WEFT_ROW(SMax, 2, integers),
    WEFT_ROW(FClamp, 3, floats),
    WEFT_ROW(UClamp, 3, integers),
    WEFT_ROW(SClamp, 3, integers),
    WEFT_ROW(FMix, 3, floats),
    WEFT_ROW(Step, 2, floats),
    WEFT_ROW(SmoothStep, 3, floats),
    WEFT_ROW(Fma, 3, floats),
    WEFT_ROW(Ldexp, 2, float_and_exponent),
    WEFT_ROW(Length, 1, floats),
    WEFT_ROW(Distance, 2, floats),
    WEFT_ROW(Normalize, 1, floats),
    WEFT_ROW(FaceForward, 3, floats),
    WEFT_ROW(Reflect, 2, floats),
    WEFT_ROW(Refract, 3, floats),
    WEFT_ROW(FindILsb, 1, only_32_bits),
    WEFT_ROW(FindSMsb, 1, only_32_bits),
    WEFT_ROW(FindUMsb, 1, only_32_bits),
    WEFT_ROW(NMin, 2, floats),
    WEFT_ROW(NMax, 2, floats),
    WEFT_ROW(NClamp, 3, floats),
#undef WEFT_ROW
};

inline const Instruction& find_instruction(const std::string& name) {
  const auto plain = [](std::string_view spelling) {
    std::string letters(spelling);
    for (char& letter : letters) letter |= ' ';
    return letters;
  };
  std::string_view similar = "InverseSqrt";
  for (const Instruction& instruction : glsl_instructions) {
    if (instruction.name == name) return instruction;
    if (plain(instruction.name) == plain(name)) similar = instruction.name;
  }
  fail("Vulkan has no function '{}'. Name a GLSL.std.450 instruction on scalars, such as '{}'.", {name, similar});
}

inline bool fits(const Instruction& instruction, const Value& node) {
  const Type result = node.type();
  const auto is_like_result = [&](const Value& x) {
    return result.is_integer() ? x.type().is_integer() && x.type().bits == result.bits : x.type() == result;
  };
  if (node->operands.size() != instruction.operands) return false;
  const bool is_uniform = all_of(node->operands, is_like_result);
  const bool is_real = result == type_of<float> || result == type_of<double>;
  switch (instruction.domain) {
  case Domain::floats: return is_uniform && is_real;
  case Domain::only_float: return is_uniform && result == type_of<float>;
  case Domain::integers: return is_uniform && result.is_integer();
  case Domain::only_32_bits: return is_uniform && result.is_integer() && result.bits == 32;
  default: return is_real && is_like_result(node[0]) && node[1].type() == type_of<std::int32_t>;
  }
}

inline std::string describe_signature(const Instruction& instruction) {
  const std::string operands = counted(instruction.operands, "operand");
  switch (instruction.domain) {
  case Domain::floats: return operands + " and a result that are all f32 or all f64";
  case Domain::only_float: return operands + " and a result of type f32";
  case Domain::integers: return operands + " and a result that are integers of one width";
  case Domain::only_32_bits: return operands + " and a result of type i32 or u32";
  default: return "an f32 or f64 and an i32, and a result like the first";
  }
}

/// Throws unless `node` calls an instruction as GLSL.std.450 defines it.
inline GLSLstd450 checked_instruction(const Value& node) {
  const Instruction& instruction = find_instruction(node->subject->name);
  if (fits(instruction, node)) return instruction.number;
  List<std::string> given;
  for (const Value& operand : node->operands) given.push_back(to_string(operand.type()));
  fail("cannot call '{}' as {}({}). It has {}.",
       {instruction.name, to_string(node.type()), join(given), describe_signature(instruction)});
}

inline Id emit_subgroup_call(Writer& out, const Value& node, const Words& x) {
  const Words operands = Words{out.module.word(SpvScopeSubgroup)} + x;
  if (!gpu::is_native_call(node, gpu::ballot_name)) {
    out.module.require(SpvCapabilityGroupNonUniformShuffle);
    const bool is_xor = gpu::is_native_call(node, gpu::shuffle_name);
    return out.compute(is_xor ? SpvOpGroupNonUniformShuffleXor : SpvOpGroupNonUniformShuffle, node.type(), operands);
  }
  out.module.require(SpvCapabilityGroupNonUniformBallot);
  const Id words = out.compute(SpvOpGroupNonUniformBallot, word_type.with_lanes(4), operands);
  if (node.type() == word_type) return out.compute(SpvOpCompositeExtract, word_type, {words, 0});
  return out.compute(SpvOpBitcast, node.type(),
                     {out.compute(SpvOpVectorShuffle, word_type.with_lanes(2), {words, words, 0, 1})});
}

inline Id emit_instruction(Writer& out, const Value& node, const Words& x) {
  const std::string& name = node->subject->name;
  const Type type = node.type();
  if (subject<Operation>(node).linkage == Linkage::native) {
    if (name == "fma") return out.exactly(out.glsl(GLSLstd450Fma, type, x));
    if (name == "BitCount") return out.compute(SpvOpBitCount, type, x);
    if (name == "BitReverse") return out.compute(SpvOpBitReverse, type, x);
    if (name == "MulHigh") {
      const Id pair = out.module.pair_of(out.module.type(type));
      const Id product = out.compute(type.is_signed() ? SpvOpSMulExtended : SpvOpUMulExtended, pair, x);
      return out.compute(SpvOpCompositeExtract, type, {product, 1});
    }
    if (name == "Dot") {
      out.module.require(SpvCapabilityDotProductKHR);
      out.module.require(SpvCapabilityDotProductInput4x8BitPackedKHR);
      return out.compute(type.is_signed() ? SpvOpSDotKHR : SpvOpUDotKHR, type,
                         x + Words{SpvPackedVectorFormatPackedVectorFormat4x8BitKHR});
    }
  }
  return out.glsl(checked_instruction(node), type, x);
}

} // namespace weft::detail::vulkan
