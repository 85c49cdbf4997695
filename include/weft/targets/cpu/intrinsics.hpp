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
  return erase_table(boost::hana::make_map(
      row(op::clz, bit_count("ctlz")), row(op::ctz, bit_count("cttz")), row(op::popcount, bit_count("ctpop")),
      row(op::sqrt, []<class T>(const Expr<T>& x) { return native<T>("sqrt", x); })));
}

} // namespace weft::detail::cpu
