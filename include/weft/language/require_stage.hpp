// The plain functions behind `known_value` and `require`.
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/ir/print.hpp"
#include "weft/language/tensor.hpp"
#include "weft/support/entry.hpp"
#include "weft/support/stack.hpp"

#include <cstddef>
#include <string>
#include <utility>

namespace weft::detail {

// NOLINTBEGIN(misc-definitions-in-headers): where these are not inline, only src/runtime.cpp includes them
WEFT_ENTRY Value settled(const Value& value) {
  Value result = value;
  if (!is_known_at_call(value) || value.is(Kind::constant)) return result;
  with_stack_for(value->depth, [&] {
    Facts facts;
    result = simplify(folded(value), facts);
  });
  return result;
}

WEFT_ENTRY TensorHandle requiring(const TensorHandle& tensor, Precondition precondition, const Location& where) {
  if (!is_known_at_call(bundle({precondition.condition, precondition.first, precondition.second})))
    fail(where, "require cannot check a condition that depends on an index or on a tensor's elements.\n"
                "Make it of integers, Dims and params, or use a Builder's require.");
  precondition.condition = settled(precondition.condition);
  if (is_true(precondition.condition)) return tensor;

  // A failure's message has a hole for each number that it reports, and those that are fixed can be written now.
  const bool is_false = is_zero(precondition.condition);
  std::string& message = precondition.message;
  std::size_t hole = 0;
  for (Value* number : {&precondition.first, &precondition.second}) {
    hole = message.find("{}", hole);
    if (hole == std::string::npos) *number = {};
    else if (is_false) message.replace(hole, 2, to_string(settled(*number)));
    else hole += 2;
  }
  if (is_false) fail(where, "{}", {message});

  const Stage& source = *tensor.stage;
  Stage copy(source.name, Source::computed, source.shape, where);
  const Values axes = fresh_axes(source.shape.size());
  copy.define({axes, {read(tensor.stage, tensor.slot, axes)}, std::nullopt});
  copy.precondition = std::move(precondition);
  return {share(std::move(copy))};
}
// NOLINTEND(misc-definitions-in-headers)

} // namespace weft::detail
