// Finds the outputs that may overwrite an input: those where each element of the input is read only
// to compute the same element of that output.
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/ir/invoke.hpp"
#include "weft/lower/pipeline.hpp"

#include <cstddef>
#include <optional>

namespace weft::detail {

/// How one element of a stage depends on an input.
struct Dependence {
  enum class Spread : std::uint8_t { none, one_element, anywhere };
  Spread spread = Spread::none;
  /// The one element, in terms of the stage's axes.
  Values element{};
};

/// The reads whose values matter, which a prefetch's does not, and the `address_of`s that functions receive.
inline Values reads_and_addresses(const Definition& definition) {
  const Value all = rewrite(bundle(definition.expressions()), Feature::invoke, Kind::invoke, [](const Value& node) {
    return is_prefetch(node) ? bundle(indices_of(node[0][0])) : node;
  });
  Values found = collect(all, Feature::read, Kind::read);
  for (const Value& node : collect(all, Feature::call, Kind::call))
    if (is_marker(node, Marker::address_of)) found.push_back(node);
  return found;
}

/// The dependence of each step on `input`, leaving out what it receives through `output`.
inline List<Dependence> dependences(const Pipeline& pipeline, const List<Values>& reads, const Ref<Stage>& input,
                                    const Ref<Stage>& output) {
  using Spread = Dependence::Spread;
  Facts facts;
  Simplifier simplifier(facts);
  List<Dependence> result(pipeline.steps.size());
  for (std::size_t i = 0; i < result.size(); ++i) {
    for (const Value& use : reads[i]) {
      const bool is_address = !use.is(Kind::read); // through which a function may read any element
      const Value& access = is_address ? use[0] : use;
      const Ref<Stage> producer = stage_of(access);
      Dependence through =
          producer == input ? Dependence{Spread::one_element, indices_of(access)} : result[pipeline.position(producer)];
      if (through.spread == Spread::none || producer == output) continue;
      if (producer != input)
        through.element =
            transformed(through.element, Substitution(pipeline[producer].definition.axes, indices_of(access)));
      through.element = transformed(through.element, [&](const Value& position) { return simplifier(position); });
      const bool differs = result[i].spread != Spread::none &&
                           (result[i].spread != through.spread || result[i].element != through.element);
      const bool is_plain = all_of(through.element, [](const Value& position) { return position->depth < 8; });
      const bool is_passed_on = static_cast<bool>(pipeline.steps[i].definition.form); // to a scan's later steps
      result[i] = is_address || differs || !is_plain || is_passed_on ? Dependence{Spread::anywhere} : through;
    }
  }
  return result;
}

enum class Overwriting : std::uint8_t {
  safe,
  too_early, ///< each element needs only itself, but is written before that has been read for the last time
  unsafe,
};

/// What happens if `output` is stored where `input` lies.
inline Overwriting overwriting(const Pipeline& pipeline, const List<Values>& reads, const Ref<Stage>& input,
                               const Ref<Stage>& output) {
  const List<Dependence> found = dependences(pipeline, reads, input, output);
  Overwriting result = Overwriting::safe;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Step& step = pipeline.steps[i];
    if (found[i].spread == Dependence::Spread::none) continue;
    if (step.stage != output) {
      if (step.is_output || step.definition.statements) return Overwriting::unsafe;
    } else if (found[i].spread != Dependence::Spread::one_element || found[i].element != step.definition.axes) {
      return Overwriting::unsafe;
    } else if (step.definition.reduction || (step.plan && step.plan->tensorization)) {
      result = Overwriting::too_early;
    }
  }
  return result;
}

inline List<Values> reads_of_steps(const Pipeline& pipeline) {
  List<Values> reads;
  for (const Step& step : pipeline.steps) reads.push_back(reads_and_addresses(step.definition));
  return reads;
}

inline List<InPlace> find_in_place(const Pipeline& pipeline) {
  const List<Values> reads = reads_of_steps(pipeline);
  List<InPlace> pairs;
  const List<Parameter>& parameters = pipeline.parameters;
  for (std::size_t in = 0; in < parameters.size(); ++in) {
    for (std::size_t out = 0; out < parameters.size(); ++out) {
      const Parameter& input = parameters[in];
      const Parameter& output = parameters[out];
      if (input.direction != Direction::input || output.direction != Direction::output ||
          input.stage->types[0].bytes() != output.stage->types[output.slot].bytes() ||
          input.stage->shape.size() != output.stage->shape.size())
        continue;
      const Overwriting verdict = overwriting(pipeline, reads, input.stage, output.stage);
      if (verdict != Overwriting::unsafe) pairs.push_back({in, out, verdict == Overwriting::too_early});
    }
  }
  return pairs;
}

} // namespace weft::detail
