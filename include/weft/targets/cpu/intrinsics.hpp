// The intrinsics that LLVM has for every processor. `emit_native` knows these names.
#pragma once

#include "weft/intrinsics/atomic_operations.hpp"
#include "weft/intrinsics/math/integers.hpp"
#include "weft/targets/cpu/dot_products.hpp"
#include "weft/targets/cpu/halves.hpp"

#include <cstdint>

namespace weft::detail::cpu {

inline constexpr Type integer_types[] = {type_of<std::int8_t>,   type_of<std::int16_t>, type_of<std::int32_t>,
                                         type_of<std::int64_t>,  type_of<std::uint8_t>, type_of<std::uint16_t>,
                                         type_of<std::uint32_t>, type_of<std::uint64_t>};

/// The form in which LLVM recognises an averaging instruction.
inline Value average_by_widening(const Values& operands) {
  const math::Term a(operands[0]), b(operands[1]);
  return converted(a.type(), (widened(a) + widened(b) + 1) >> 1).value();
}

/// The other integer intrinsics need no rule: LLVM finds the instruction in the portable expansion.
inline List<Rule> native_rules() {
  List<Rule> rules = integer_atomic_rules({8, 16, 32, 64});
  const auto add = [&](const char* name, Type type, const char* in_llvm) {
    const Ref<Operation> operation = share(Operation(in_llvm, Linkage::native));
    rules.push_back(untyped_rule(name, type, [=](const Values& operands) { return call(operation, type, operands); }));
  };
  for (const Type type : {type_of<float>, type_of<double>}) {
    for (const char* name : {Sqrt::name, Fma::name, Floor::name, Ceil::name, Trunc::name, Rint::name, Copysign::name})
      add(name, type, name);
    add(Abs::name, type, "fabs");
    rules.push_back(atomic_rule(Atomic::add, type));
  }
  const auto add_rotation = [&](const char* name, Type type, const char* funnel_shift) {
    const Ref<Operation> operation = share(Operation(funnel_shift, Linkage::native));
    rules.push_back(
        untyped_rule(name, type, [=](const Values& x) { return call(operation, type, {x[0], x[0], x[1]}); }));
  };
  // LLVM's bit counts have the type of their operand.
  const auto add_count = [&](const char* name, Type type, const char* in_llvm) {
    const Ref<Operation> operation = share(Operation(in_llvm, Linkage::native));
    rules.push_back(untyped_rule(
        name, type, [=](const Values& x) { return convert(type_of<std::int32_t>, call(operation, type, x)); }));
  };
  for (const Type type : integer_types) {
    add_count(Clz::name, type, "ctlz");
    add_count(Ctz::name, type, "cttz");
    add_count(Popcount::name, type, "ctpop");
    add_rotation(RotateLeft::name, type, "fshl");
    add_rotation(RotateRight::name, type, "fshr");
    if (type.bits > 8) add(ByteSwap::name, type, "bswap");
    add(BitReverse::name, type, "bitreverse");
    add(MultiplyHigh::name, type, type.is_signed() ? "smulh" : "umulh");
    add(SaturatingAdd::name, type, type.is_signed() ? "sadd.sat" : "uadd.sat");
    add(SaturatingSub::name, type, type.is_signed() ? "ssub.sat" : "usub.sat");
    if (type.bits <= 16) rules.push_back(untyped_rule(RoundingAverage::name, type, &average_by_widening));
  }
  add(Rarely::name, bool_type, Rarely::name);
  return rules;
}

/// With those for the instructions that only some processors have.
inline List<Rule> native_rules(const Processor& processor) {
  List<Rule> rules = native_rules();
  append(rules, half_rules(processor));
  append(rules, dot_product_rules(processor));
  return rules;
}

} // namespace weft::detail::cpu
