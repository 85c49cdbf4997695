// Calls that leave the kernel, as the stage graph holds them, and the markers that go with them.
//
// An `invoke` is lazy, as a read is: it does not run on the untaken side of `select`, `&&` or `||`. `guard_calls` makes
// its guard explicit, and `extract_checks` turns it into statements around a plain `call`.
#pragma once

#include "weft/ir/make.hpp"
#include "weft/ir/operation.hpp"
#include "weft/ir/traverse.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

inline Value invoke_of(Operation operation, Type result, Values operands) {
  operands.push_back(always());
  return make(Kind::invoke, result, std::move(operands), share(std::move(operation)));
}

inline bool is_effect(const Value& node) {
  // A prefetch stays where it is written, but may be repeated or left out.
  return node.is(Kind::invoke) && subject<Operation>(node).effect == Effect::memory &&
         (subject<Operation>(node).linkage != Linkage::native || name_of(node) == print_name);
}

inline bool is_prefetch(const Value& node) {
  return node.is(Kind::invoke) && subject<Operation>(node).linkage == Linkage::native && name_of(node) == "prefetch";
}

inline bool has_effects(const Value& root) { return any_of(collect(root, Feature::invoke, Kind::invoke), is_effect); }

inline bool is_llvm_intrinsic(const std::string& name) { return name.starts_with("llvm."); }

/// Native calls that lowering takes out again.
enum class Marker : std::uint8_t {
  after,      ///< (invokes..., value): the value, once the others have run from left to right
  assume,     ///< (condition, value): the value
  address_of, ///< (read): where the element lies
  // Only in procedures.
  assign,   ///< (read, value, ...): stores the value in that element; see `assignment`
  row,      ///< (address_of, read): the elements from the first up to the second, as one vector
  recalled, ///< (read, name): the name, which holds that element; the read is there only to be checked
};

inline const char* name_of(Marker marker) {
  constexpr const char* names[]{"after", "assume", "address_of", "assign", "row", "recalled"};
  return names[static_cast<std::size_t>(marker)];
}

inline bool is_marker(const Value& node, Marker marker) {
  return node.is(Kind::call) && subject<Operation>(node).linkage == Linkage::native && name_of(node) == name_of(marker);
}

inline Value marked(Marker marker, Type type, Values operands, Operation::Meaning meaning = nullptr) {
  return call(share(Operation(name_of(marker), Linkage::native, Effect::none, meaning)), type, std::move(operands));
}

/// `value`, once the calls in `before` have run.
inline Value sequenced(Values before, const Value& value) {
  erase_if(before, [](const Value& step) { return !step.has(Feature::invoke); });
  if (before.empty()) return value;
  before.push_back(value);
  return marked(Marker::after, value.type(), std::move(before));
}

/// For an operation that becomes a `result` which may skip some of its `operands`: their effects happen all the same.
inline Value keeping_effects(Values operands, const Value& result) {
  erase_if(operands, [](const Value& operand) { return !has_effects(operand); });
  return sequenced(std::move(operands), result);
}

} // namespace weft::detail
