// What a kernel can say that leaves its results as they are: hints for speed, and a print for debugging.
#pragma once

#include "weft/intrinsics/extern.hpp"
#include "weft/intrinsics/operations.hpp"
#include "weft/ir/lanes.hpp"
#include "weft/ir/stage.hpp"
#include "weft/language/builder.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace weft {
namespace detail {

inline Value prefetch_element(const Value& given) {
  const Value element = address_of_element(given, "prefetch")[0];
  const Values anywhere = transformed(indices_of(element), [](const Value& at) { return unary(Kind::unchecked, at); });
  return invoke_of(Operation("prefetch", Linkage::native, Effect::memory), void_type,
                   {address_of_element(read(stage_of(element), element->payload, anywhere), "prefetch")});
}

/// The type in which emitters print a scalar.
inline Type printed_type(Type type) {
  if (type.is_float()) return type.is_half() ? type_of<float> : type;
  return type.is_signed() ? index_type : type_of<std::uint64_t>;
}

inline Value print_line(std::string_view format, const Values& values) {
  Operation operation(print_name, Linkage::native, Effect::memory);
  List<std::string>& pieces = operation.pieces;
  Values scalars;
  std::string_view rest = format;
  pieces.emplace_back();
  for (const Value& value : values) {
    const std::size_t hole = rest.find("{}");
    if (hole == std::string_view::npos)
      fail("print has {} but too few {} in \"{}\".", {counted(values.size(), "value"), "{}", format});
    const int lanes = value.type().lanes;
    pieces.back().append(rest.substr(0, hole)).append(lanes > 1 ? "[" : "");
    for (int lane = 0; lane < lanes; ++lane) {
      scalars.push_back(convert(printed_type(value.type().scalar()), extract_lane(value, lane)));
      pieces.emplace_back(lanes == 1 ? "" : lane + 1 < lanes ? ", " : "]");
    }
    rest.remove_prefix(hole + 2);
  }
  if (rest.find("{}") != std::string_view::npos)
    fail("print has {} but too many {} in \"{}\".", {counted(values.size(), "value"), "{}", format});
  pieces.back().append(rest).append("\n");
  return invoke_of(std::move(operation), void_type, std::move(scalars));
}

} // namespace detail

/// Starts to fetch the cache line of `element`, whose index may be out of range. Only a CPU does so.
template <detail::Expression X> Action prefetch(const X& element) {
  return detail::Access::make<Action>(detail::prefetch_element(detail::own_value(element)));
}

/// `value`, with the promise that `condition` holds wherever it is evaluated. The condition itself never is.
template <detail::Operand Condition, detail::Operand X>
Expr<detail::ElementOf<X>> assume(const Condition& condition, const X& value) {
  using namespace detail;
  const Value result = own_value(value);
  return as_expr<ElementOf<X>>(marked(Marker::assume, result.type(), {one_condition(condition), result},
                                      [](Type, std::span<const Bits> operands) { return operands[1]; }));
}

/// `condition`, marked as nearly always true. A CPU then branches around the second side of its `select`.
template <detail::Expression Condition> Expr<bool> likely(const Condition& condition) {
  using namespace detail;
  const Value fails = negation(one_condition(condition));
  return as_expr<bool>(negation(call(operation_of<Rarely>(), fails.type(), {fails})));
}

/// Writes a line to standard output, with the next of `values` in place of each `{}`.
template <detail::Operand... Xs> Action print(std::string_view format, const Xs&... values) {
  return detail::Access::make<Action>(detail::print_line(format, {detail::own_value(values)...}));
}

} // namespace weft
