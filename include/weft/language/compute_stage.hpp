// The plain function behind `compute`: checks the shape, runs the lambda, and makes the stages.
#pragma once

#include "weft/ir/reduction_passes.hpp"
#include "weft/language/staging.hpp"
#include "weft/language/tensor.hpp"
#include "weft/support/entry.hpp"
#include "weft/support/stack.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

/// `value` has one.
inline const Value& some_reduction(const Value& value) {
  const Value* node = &value;
  while (!node->is(Kind::reduce)) {
    const Values& operands = (*node)->operands;
    node = detail::find_if(operands.begin(), operands.end(),
                           [](const Value& operand) { return operand.has(Feature::reduce); });
  }
  return *node;
}

// NOLINTNEXTLINE(misc-definitions-in-headers): where this is not inline, only src/runtime.cpp includes it
WEFT_ENTRY List<TensorHandle> compute_stage(Values extents, FunctionRef<Values(const Values&)> body,
                                            const std::string& name, const Location& where) {
  Values shape = checked_shape(std::move(extents), name, where);
  const Values axes = fresh_axes(shape.size());
  const Values values = at_location(where, [&] { return body(axes); });
  Definition definition{axes, values, {}};
  std::uint32_t depth = 0;
  const ReductionPasses* passes = nullptr;
  for (const Value& value : values) {
    if (!value.has(Feature::reduce)) continue;
    depth = std::max(depth, value->depth);
    passes = subject<Binder>(some_reduction(value)).passes;
  }
  if (passes) {
    List<Span> indices;
    for (std::size_t i = 0; i < axes.size(); ++i) indices.push_back({axes[i], index(0), shape[i]});
    at_location(where,
                [&] { with_stack_for(depth, [&] { definition = passes->define(indices, values, name, where); }); });
  } else {
    check_variables(definition, name, where);
  }
  const bool is_reduction = is_one_reduction(values);

  Stage stage(name, Source::computed, std::move(shape), where);
  stage.define(std::move(definition));
  const Ref<Stage> shared = share(std::move(stage));
  List<TensorHandle> tensors;
  for (const Value& value : values) tensors.push_back({shared, is_reduction ? value->payload : tensors.size()});
  return tensors;
}

} // namespace weft::detail
