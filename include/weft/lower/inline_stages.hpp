// Replaces each read of an inlined stage with that stage's definition.
//
//   B(i) = A(i) + 1,  C(i) = B(2 * i) if g   ->   C(i) = (A(2 * i) if g) + 1
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/lower/pipeline.hpp"

namespace weft::detail {

/// The reads of a stage are safe only inside its shape, so they inherit the guard of its reader.
inline Value under_guard(const Value& root, const Value& guard) {
  if (is_true(guard)) return root;
  return rewrite(
      root, [](const Value& node) { return node.has(Feature::read) || node.has(Feature::checked); },
      [&](const Value& node) {
        const bool is_guarded = node.is(Kind::read) || node.is(Kind::checked) || node.is(Kind::invoke);
        return is_guarded ? with_guard(node, both(guard, guard_of(node))) : node;
      });
}

class Inliner {
public:
  Inliner(const Pipeline& pipeline, Facts& facts) : pipeline_(pipeline), simplifier_(facts) {}

  Value operator()(const Value& root) {
    return rewrite(
        root, [](const Value& node) { return node.has(Feature::read); },
        [&](const Value& node) {
          return node.is(Kind::read) && pipeline_[stage_of(node)].is_inlined() ? expanded(node) : node;
        },
        done_);
  }

private:
  /// Indices are simplified first, so that paths which reach one element share its value.
  Value expanded(const Value& access) {
    const Value element = with_operands(
        access, transformed(access->operands, [&](const Value& operand) { return simplifier_(operand); }));
    if (const auto* known = elements_.find(element)) return known->second;
    if (++depth_ > limits::depth)
      fail("more than {} stages are inlined into one another. Compute some at root.", {limits::depth});
    const Definition& definition = pipeline_[stage_of(element)].definition;
    const Value guard = variable("guard", bool_type); // stands in for the reader's, which may use the same axes
    Substitution arguments(definition.axes, indices_of(element));
    arguments.bind(guard, guard_of(element));
    const Value result = (*this)(
        arguments(under_guard(definition.values[element->payload], is_true(guard_of(element)) ? always() : guard)));
    --depth_;
    return elements_[element] = result;
  }

  const Pipeline& pipeline_;
  Simplifier simplifier_;
  ValueMap<Value> done_;
  ValueMap<Value> elements_;
  std::size_t depth_ = 0;
};

inline void inline_stages(Pipeline& pipeline) {
  Facts facts = pipeline.facts_at_call();
  for (Step& step : pipeline.steps) {
    if (step.is_inlined()) continue;
    Inliner inliner(pipeline, facts);
    step.definition.transform([&](const Value& value) { return inliner(value); });
  }
}

} // namespace weft::detail
