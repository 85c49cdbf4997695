// The intrinsics that LLVM has for every processor. `emit_native` knows these names.
#pragma once

#include "weft/intrinsics/table.hpp"
#include "weft/language/operators.hpp"

#include <cstdint>

namespace weft::detail::cpu {

/// LLVM's bit counts have the type of their operand.
inline auto bit_count(const char* name) {
  return [name]<class T>(const Expr<T>& x) { return cast<std::int32_t>(native<T>(name, x)); };
}

inline List<Rule> native_rules() {
  List<Rule> rules = erase_table(boost::hana::make_map(row(op::clz, bit_count("ctlz")), row(op::ctz, bit_count("cttz")),
                                                       row(op::popcount, bit_count("ctpop"))));
  const auto add = [&](const char* name, Type type, const char* in_llvm) {
    const Ref<Operation> operation = share(Operation(in_llvm, Linkage::native));
    rules.push_back(untyped_rule(name, type, [=](const Values& operands) { return call(operation, type, operands); }));
  };
  for (const Type type : {type_of<float>, type_of<double>}) {
    for (const char* name : {Sqrt::name, Fma::name, Floor::name, Ceil::name, Trunc::name, Rint::name, Copysign::name})
      add(name, type, name);
    add(Abs::name, type, "fabs");
  }
  add(Rarely::name, bool_type, Rarely::name);
  return rules;
}

} // namespace weft::detail::cpu
