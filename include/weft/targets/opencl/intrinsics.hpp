// The intrinsics whose OpenCL built-in is exact, or is bound by the specification to 4 ULP or less.
//
// That leaves out tan, atan, atan2, tanh, atanh, pow, erf and erfc, which may be 5 to 16 ULP off, and ctz, which
// came with OpenCL 2.0. It also leaves out what drivers get wrong in spite of the specification: PoCL's log1p loses the
// smallest subnormal, and its exp, sinh and cosh of a double overflow early, so doubles get none of the functions.
#pragma once

#include "weft/intrinsics/table.hpp"
#include "weft/language/operators.hpp"
#include "weft/targets/opencl/atomics.hpp"

#include <cstdint>

namespace weft::detail::opencl {

/// OpenCL's bit counts have the type of their operand.
inline auto bit_count(const char* name) {
  return [name]<class T>(const Expr<T>& x) { return cast<std::int32_t>(native<T>(name, x)); };
}

inline List<Rule> native_rules(const Features& features) {
  List<Rule> rules =
      erase_table(boost::hana::make_map(row(op::clz, bit_count("clz")), row(op::popcount, bit_count("popcount"))));
  const auto add = [&](const char* name, Type operand, const char* built_in, Type result) {
    const Ref<Operation> operation = share(Operation(built_in, Linkage::native));
    rules.push_back(untyped_rule(name, operand, [=](const Values& all) { return call(operation, result, all); }));
  };
  for (const Type type : {type_of<float>, type_of<double>}) {
    for (const char* name : {"sqrt", "fma", "floor", "ceil", "trunc", "round", "rint", "copysign", "fmod"})
      add(name, type, name, type);
    add("nearbyint", type, "rint", type);
    add("abs", type, "fabs", type);
    add("rsqrt", type, "rsqrt", type);
  }
  for (const char* name : {"exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "cbrt", "hypot", "sin", "cos",
                           "asin", "acos", "sinh", "cosh", "asinh", "acosh"})
    add(name, type_of<float>, name, type_of<float>);
  for (const int bits : {8, 16, 32, 64}) {
    for (const Category sign : {Category::signed_integer, Category::unsigned_integer}) {
      const Type type{sign, static_cast<std::uint8_t>(bits)};
      add("rotate_left", type, "rotate", type);
      add("multiply_high", type, "mul_hi", type);
      add("saturating_add", type, "add_sat", type);
      add("saturating_sub", type, "sub_sat", type);
      add("rounding_average", type, "rhadd", type);
      add("absolute_difference", type, "abs_diff", type.with_category(Category::unsigned_integer));
    }
  }
  add("half_to_float", type_of<std::uint16_t>, "weft_half_to_float", type_of<float>);
  add("float_to_half", type_of<float>, "weft_float_to_half", type_of<std::uint16_t>);
  add(Rarely::name, bool_type, Rarely::name, bool_type);
  append(rules, atomic_rules(features));
  return rules;
}

} // namespace weft::detail::opencl
