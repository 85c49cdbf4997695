// The stages of one kernel, in a form that passes may change.
#pragma once

#include "weft/analysis/facts.hpp"
#include "weft/lower/lowered.hpp"
#include "weft/lower/program.hpp"
#include "weft/support/optional.hpp"

#include <algorithm>
#include <cstddef>
#include <string>

namespace weft::detail {

/// Other loops for a stage, for the calls in which `condition` holds.
struct Variant {
  Value condition;
  Plan plan;
};

struct Step {
  /// The identity that reads refer to.
  Ref<Stage> stage;
  Definition definition;
  Optional<Plan> plan{};
  bool is_output = false;
  /// The names of its loops at which other stages are computed or stored.
  List<std::string> sites{};
  /// Whether computing an element does more than give its value.
  bool has_effects = false;
  /// Whether it must lie whole in memory: a procedure changes it, or a call receives the address of an element.
  bool is_addressed = false;
  /// The first whose condition holds runs in place of `plan`, which still says where the stage is computed and stored.
  List<Variant> variants{};

  bool hosts(const std::string& loop) const { return detail::find(sites.begin(), sites.end(), loop) != sites.end(); }
  bool is_inlined() const { return plan && plan->placement == Placement::inlined; }

  /// Whether all its elements are to be computed, once, whichever of them are read.
  bool is_wanted_whole() const {
    return (has_effects && stage->source != Source::inner) || is_addressed || definition.statements;
  }

  /// All its loops before any schedule: the spatial ones, then those of the reduction.
  List<Span> domain() const {
    List<Span> loops;
    for (std::size_t i = 0; i < definition.axes.size(); ++i)
      loops.push_back({definition.axes[i], index(0), stage->shape[i]});
    if (definition.reduction) append(loops, definition.reduction->axes);
    return loops;
  }
};

struct Pipeline {
  /// Producers first. Inputs and constants are steps too, with nothing to compute.
  List<Step> steps;
  HashMap<const Entity*, std::size_t> positions;
  /// As in the program, but naming the stages that really compute the outputs.
  List<Parameter> parameters;
  List<RequiredSize> sizes;
  Values size_parameters;
  /// That of the program.
  Advisor* advisor = nullptr;

  bool has(const Ref<Stage>& stage) const { return positions.contains(stage.get()); }
  std::size_t position(const Ref<Stage>& stage) const { return positions.at(stage.get()); }
  Step& operator[](const Ref<Stage>& stage) { return steps[position(stage)]; }
  const Step& operator[](const Ref<Stage>& stage) const { return steps[position(stage)]; }

  void insert(std::size_t at, Step step) {
    steps.insert(steps.begin() + at, std::move(step));
    renumber();
  }

  void remove(const Ref<Stage>& stage) {
    steps.erase(steps.begin() + position(stage));
    renumber();
  }

  void renumber() {
    positions = {};
    for (std::size_t i = 0; i < steps.size(); ++i) positions[steps[i].stage.get()] = i;
  }

  /// What each call has checked before the kernel starts.
  Facts facts_at_call() const {
    Facts facts;
    for (const Value& parameter : size_parameters) facts.restrict(parameter, {1 - limits::size, limits::size - 1});
    ValueSet seen;
    for (const RequiredSize& size : sizes)
      if (size.extent.is(Kind::variable)) facts.restrict(size.extent, size_range);
    for (const RequiredSize& size : sizes) {
      if (size.extent.is(Kind::variable) || !seen.insert(size.extent)) continue;
      facts.assume(le(index(0), size.extent));
      facts.restrict(size.extent, size_range);
    }
    return facts;
  }
};

} // namespace weft::detail
