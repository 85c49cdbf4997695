// `dp4a` by the processor's own instructions. All are exact: `pmaddubsw` and the others that saturate are not used.
#pragma once

#include "weft/intrinsics/packed_dp4a.hpp"
#include "weft/targets/cpu/emit_shuffle.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail::cpu {

/// An instruction that works within 32-bit lanes. It is a native call on those, whose payload says how many of its
/// `forms` the processor has.
struct DotInstruction {
  const char* name;
  /// LLVM's intrinsics for 4, 8 and 16 lanes.
  std::array<const char*, 3> forms;
  bool is_overloaded = false;

  Value operator()(Bits usable_forms, Values operands) const {
    const Type type = operands[0].type();
    return make(Kind::call, type, std::move(operands), share(Operation(name, Linkage::native)), usable_forms);
  }
};

/// Multiplies signed 16-bit halves, and adds the two products.
inline constexpr DotInstruction pmaddwd{"pmaddwd",
                                        {"x86.sse2.pmadd.wd", "x86.avx2.pmadd.wd", "x86.avx512.pmaddw.d.512"}};

// These take the total first. The bytes of `vpdpbusd` are unsigned and then signed.
inline constexpr DotInstruction vpdpbusd{
    "vpdpbusd", {"x86.avx512.vpdpbusd.128", "x86.avx512.vpdpbusd.256", "x86.avx512.vpdpbusd.512"}};
inline constexpr DotInstruction vpdpbssd{"vpdpbssd", {"x86.avx2.vpdpbssd.128", "x86.avx2.vpdpbssd.256"}};
inline constexpr DotInstruction vpdpbuud{"vpdpbuud", {"x86.avx2.vpdpbuud.128", "x86.avx2.vpdpbuud.256"}};
inline constexpr DotInstruction sdot{"sdot", {"aarch64.neon.sdot"}, true};
inline constexpr DotInstruction udot{"udot", {"aarch64.neon.udot"}, true};

/// Extends the even bytes, and then the odd ones, to 16 bits where they lie, which takes no shuffle.
inline Value dp4a_by_halves(const Values& x, Bits forms) {
  const Type word = x[2].type();
  const Type halves{word.category, 16, 2};
  const auto products = [&](int raised) {
    const auto bytes = [&](const Value& packed) {
      const Value at_top = binary(Kind::shift_left, reinterpret(halves, packed), integer(halves, raised));
      return reinterpret(word, binary(Kind::shift_right, at_top, integer(halves, 8)));
    };
    return pmaddwd(forms, {bytes(x[0]), bytes(x[1])});
  };
  return x[2] + (products(8) + products(0));
}

/// Flipping the top bit of each byte gives one operand the other signedness, and moves it by 128. A second product, by
/// 0x80, is what that added.
inline Value dp4a_by_mixed_signs(const Values& x, Bits forms) {
  const Type word = x[2].type();
  const Value top_bits = integer(word, 0x8080'8080);
  const auto with_first = [&](const Value& total, const Value& other) {
    return word.is_signed() ? vpdpbusd(forms, {total, other, x[0]}) : vpdpbusd(forms, {total, x[0], other});
  };
  return with_first(x[2], binary(Kind::bit_xor, x[1], top_bits)) - with_first(zero(word), top_bits);
}

inline List<Rule> dot_product_rules(const Processor& processor) {
  List<Rule> rules;
  const auto add = [&](Value (*expand)(const Values&, Bits), Bits forms) {
    for (const Type word : {type_of<std::int32_t>, type_of<std::uint32_t>})
      rules.push_back(untyped_rule(Dp4a::name, word, [=](const Values& x) { return expand(x, forms); }));
  };
  constexpr auto on_arm = [](const Values& x, Bits forms) {
    return (x[2].type().is_signed() ? sdot : udot)(forms, {x[2], x[0], x[1]});
  };
  constexpr auto on_x86 = [](const Values& x, Bits forms) {
    return (x[2].type().is_signed() ? vpdpbssd : vpdpbuud)(forms, {x[2], x[0], x[1]});
  };
  if (processor.has("dotprod")) add(on_arm, 1);
  else if (processor.has("avxvnniint8")) add(on_x86, 2);
  else if (processor.has("avx512vnni") && processor.has("avx512vl")) add(dp4a_by_mixed_signs, 3);
  else if (processor.has("avxvnni")) add(dp4a_by_mixed_signs, 2);
  else if (processor.architecture() == Architecture::x86_64)
    add(dp4a_by_halves, processor.has("avx512bw") ? 3 : processor.has("avx2") ? 2 : 1);
  return rules;
}

/// The instruction that the native call `name` stands for, or null.
inline const DotInstruction* dot_instruction(const std::string& name) {
  for (const DotInstruction* instruction : {&pmaddwd, &vpdpbusd, &vpdpbssd, &vpdpbuud, &sdot, &udot})
    if (name == instruction->name) return instruction;
  return nullptr;
}

/// These intrinsics take only whole registers, whose lanes LLVM spells differently from one version to the next.
inline LLVMValueRef emit_dot_product(const Writer& out, const DotInstruction& instruction, const Value& node,
                                     const Registers& operands) {
  const int lanes = node.type().lanes;
  std::size_t form = 0;
  while (form + 1 < node->payload && 4 << form < lanes) ++form;
  const int width = 4 << form;
  List<LLVMTypeRef> overloads;
  if (instruction.is_overloaded)
    overloads = {out.type(node.type().with_lanes(4)), out.type(type_of<Vec<std::int8_t, 16>>)};
  LLVMValueRef function = out.intrinsic(instruction.forms.at(form), overloads);
  Registers pieces;
  for (int first = 0; first < lanes; first += width) {
    Registers arguments;
    for (LLVMValueRef operand : operands) {
      LLVMTypeRef wanted = LLVMTypeOf(LLVMGetParam(function, length(arguments)));
      arguments.push_back(LLVMBuildBitCast(out, emit_slice(out, operand, first, width), wanted, ""));
    }
    pieces.push_back(out.call(function, arguments));
  }
  return lanes == 1 ? out.lane(pieces[0], 0) : shuffle_many(out, std::move(pieces), width, consecutive_lanes(0, lanes));
}

} // namespace weft::detail::cpu
