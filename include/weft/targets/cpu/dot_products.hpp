// `dp4a` and its relatives by the processor's own instructions. All are exact: `pmaddubsw` and the others that saturate
// are not used.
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

// These take the total first. The bytes of `vpdpbusd` and `usdot` are unsigned and then signed.
inline constexpr DotInstruction vpdpbusd{
    "vpdpbusd", {"x86.avx512.vpdpbusd.128", "x86.avx512.vpdpbusd.256", "x86.avx512.vpdpbusd.512"}};
inline constexpr DotInstruction vpdpwssd{
    "vpdpwssd", {"x86.avx512.vpdpwssd.128", "x86.avx512.vpdpwssd.256", "x86.avx512.vpdpwssd.512"}};
inline constexpr DotInstruction vpdpbssd{"vpdpbssd", {"x86.avx2.vpdpbssd.128", "x86.avx2.vpdpbssd.256"}};
inline constexpr DotInstruction vpdpbuud{"vpdpbuud", {"x86.avx2.vpdpbuud.128", "x86.avx2.vpdpbuud.256"}};
inline constexpr DotInstruction sdot{"sdot", {"aarch64.neon.sdot"}, true};
inline constexpr DotInstruction udot{"udot", {"aarch64.neon.udot"}, true};
inline constexpr DotInstruction usdot{"usdot", {"aarch64.neon.usdot"}, true};

/// Extends the even bytes, and then the odd ones, to 16 bits where they lie, which takes no shuffle.
inline Value bytes_by_halves(const Values& x, Category first, Category second, Bits forms) {
  const auto bytes = [&](const Value& packed, Category category, int raised) {
    const Type halves{category, 16, 2};
    const Value at_top = binary(Kind::shift_left, reinterpret(halves, packed), integer(halves, raised));
    return reinterpret(x[2].type(), binary(Kind::shift_right, at_top, integer(halves, 8)));
  };
  const auto products = [&](int raised) {
    return pmaddwd(forms, {bytes(x[0], first, raised), bytes(x[1], second, raised)});
  };
  return x[2] + (products(8) + products(0));
}

inline Value dp4a_by_halves(const Values& x, Bits forms) {
  return bytes_by_halves(x, x[2].type().category, x[2].type().category, forms);
}

inline Value mixed_dp4a_by_halves(const Values& x, Bits forms) {
  return bytes_by_halves(x, Category::unsigned_integer, Category::signed_integer, forms);
}

/// LLVM would regroup the additions of unrolled steps to shorten their chain, and so spill a register tile. The fence,
/// which is for floats only, stops that and takes no instruction.
inline Value halves_by_pmaddwd(const Values& x, Bits forms) {
  const Value total = reinterpret(type_of<float>, x[2] + pmaddwd(forms, {x[0], x[1]}));
  return reinterpret(x[2].type(), call(share(Operation("arithmetic.fence", Linkage::native)), total.type(), {total}));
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

/// An instruction that takes the total first.
template <const DotInstruction& instruction> Value accumulating(const Values& x, Bits forms) {
  return instruction(forms, {x[2], x[0], x[1]});
}

/// Later rules replace earlier ones.
inline List<Rule> dot_product_rules(const Processor& processor) {
  using Expand = Value (*)(const Values&, Bits);
  List<Rule> rules;
  Bits forms = 1;
  const auto add = [&](const char* name, Expand expand, Type word = type_of<std::int32_t>) {
    rules.push_back(untyped_rule(name, word, [=](const Values& x) { return expand(x, forms); }));
  };
  const auto add_dp4a = [&](Expand for_signed, Expand for_unsigned) {
    add(Dp4a::name, for_signed);
    add(Dp4a::name, for_unsigned, type_of<std::uint32_t>);
  };
  if (processor.has("dotprod")) add_dp4a(accumulating<sdot>, accumulating<udot>);
  if (processor.has("i8mm")) add(mixed_dp4a_name, accumulating<usdot>);
  if (processor.architecture() != Architecture::x86_64) return rules;

  if (const bool is_wide = processor.has("avx512vnni") && processor.has("avx512vl");
      is_wide || processor.has("avxvnni")) {
    forms = is_wide ? 3 : 2;
    add_dp4a(dp4a_by_mixed_signs, dp4a_by_mixed_signs);
    add(mixed_dp4a_name, accumulating<vpdpbusd>);
    add(dot_of_halves_name, accumulating<vpdpwssd>);
  } else {
    forms = processor.has("avx512bw") ? 3 : processor.has("avx2") ? 2 : 1;
    add_dp4a(dp4a_by_halves, dp4a_by_halves);
    add(mixed_dp4a_name, mixed_dp4a_by_halves);
    add(dot_of_halves_name, halves_by_pmaddwd);
  }
  forms = 2;
  if (processor.has("avxvnniint8")) add_dp4a(accumulating<vpdpbssd>, accumulating<vpdpbuud>);
  return rules;
}

/// The instruction that the native call `name` stands for, or null.
inline const DotInstruction* dot_instruction(const std::string& name) {
  for (const DotInstruction* instruction : {&pmaddwd, &vpdpbusd, &vpdpwssd, &vpdpbssd, &vpdpbuud, &sdot, &udot, &usdot})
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
