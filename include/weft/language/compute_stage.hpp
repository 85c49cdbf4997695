// The plain function behind `compute`: checks the shape, runs the lambda, and makes the stages.
#pragma once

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

// NOLINTNEXTLINE(misc-definitions-in-headers): where this is not inline, only src/runtime.cpp includes it
WEFT_ENTRY List<TensorHandle> compute_stage(Values extents, FunctionRef<Values(const Values&)> body,
                                            const std::string& name, const Location& where) {
  Values shape = checked_shape(std::move(extents), name, where);
  const Values axes = fresh_axes(shape.size());
  const Values values = at_location(where, [&] { return body(axes); });
  Stager::Indices indices;
  for (std::size_t i = 0; i < axes.size(); ++i) indices.push_back({axes[i], index(0), shape[i]});

  const bool is_reduction = all_of(values, [&](const Value& value) {
    return value.is(Kind::reduce) && whole_reduction(value) == whole_reduction(values[0]);
  });
  std::uint32_t depth = 0;
  for (const Value& value : values)
    if (value.has(Feature::reduce)) depth = std::max(depth, value->depth);
  Definition definition;
  at_location(where, [&] {
    with_stack_for(depth, [&] {
      Stager stager(name, where);
      definition = is_reduction ? stager.define_reduction(indices, values[0]) : stager.define_elements(indices, values);
    });
  });

  Stage stage(name, Source::computed, std::move(shape), where);
  stage.define(std::move(definition));
  const Ref<Stage> shared = share(std::move(stage));
  List<TensorHandle> tensors;
  for (const Value& value : values) tensors.push_back({shared, is_reduction ? value->payload : tensors.size()});
  return tensors;
}

} // namespace weft::detail
