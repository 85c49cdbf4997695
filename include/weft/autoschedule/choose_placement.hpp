// Decides, for each stage without a schedule, whether it is inlined, computed inside a reader, or at root.
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/autoschedule/access_patterns.hpp"
#include "weft/lower/pipeline.hpp"
#include "weft/support/optional.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace weft::detail {

struct Choice {
  Placement placement = Placement::root;
  /// Null with `at_site` stands for the innermost loop of the stage's reader.
  Optional<Site> site{};
};

class PlacementChooser {
public:
  explicit PlacementChooser(const Pipeline& pipeline)
      : pipeline_(pipeline), uses_(pipeline.steps.size()), depths_(uses_.size()), required_(uses_.size()),
        kept_(uses_.size()) {}

  /// One for each step; those of scheduled steps mean nothing.
  List<Choice> choose() {
    for (std::size_t i = 0; i < uses_.size(); ++i) note_requirements(i);
    List<Choice> choices(uses_.size());
    for (std::size_t i = uses_.size(); i-- > 0;) {
      const Step& step = pipeline_.steps[i];
      if (!step.plan && step.stage->is_computed() && !step.is_output) choices[i] = choose(i);
      note_uses(i, step.is_inlined() || choices[i].placement == Placement::inlined);
    }
    for (const std::size_t i : stored_by_cost_)
      if (reads_nothing_new(i)) choices[i] = {Placement::inlined};
    return choices;
  }

private:
  /// A read of a stage from a loop nest, once everything between them is inlined.
  struct Use {
    const Step* nest;
    Values indices;
    bool operator==(const Use&) const = default;
  };

  static constexpr std::size_t most_uses = 32;

  /// A stage between one that is computed inside a loop and the owner of that loop must be inside it too.
  void note_requirements(std::size_t i) {
    const Step& step = pipeline_.steps[i];
    if (step.plan)
      for (const Prefetch& prefetch : step.plan->prefetches)
        if (pipeline_.has(prefetch.tensor)) kept_[pipeline_.position(prefetch.tensor)] = true;
    if (step.plan && step.plan->placement == Placement::at_site) required_[i] = step.plan->compute_site;
    if (step.plan && !step.is_inlined()) return;
    for (const Ref<Stage>& producer : producers_of(step.definition))
      if (const auto& site = required_[pipeline_.position(producer)];
          site && pipeline_.has(site->stage) && pipeline_.position(site->stage) > i)
        required_[i] = site;
  }

  /// In how many of its iterations a nest asks for one element, up to `most_uses`.
  static std::size_t repetitions(const Use& use) {
    const Value all = bundle(use.indices);
    Lengths repeating;
    for (const Span& loop : use.nest->domain()) {
      double fastest = 0;
      for (const Value& position : use.indices)
        fastest = std::max({fastest, slope_of(position, loop.variable), -slope_of(position, loop.variable)});
      if (!depends_on(all, loop.variable)) repeating.push_back(length_of(loop.end - loop.begin));
      else if (fastest > 0 && fastest < 1) repeating.push_back(2); // upsampling
    }
    // The windows of a reduction overlap where an index moves with both the element and the reduction.
    if (const auto& reduction = use.nest->definition.reduction)
      for (const Span& axis : reduction->axes)
        for (const Value& position : use.indices)
          for (const Value& own : use.nest->definition.axes) {
            const double step = slope_of(substitute(position, axis.variable, axis.begin + axis.variable), own);
            if (step <= 0 || step == irregular || slope_of(position, axis.variable) == 0) continue;
            const double overlap = static_cast<double>(length_of(axis.end - axis.begin)) / std::max(step, 1.);
            repeating.push_back(std::max<std::int64_t>(std::llround(overlap), 1));
          }
    return static_cast<std::size_t>(std::min<std::int64_t>(volume_of(repeating, 0, repeating.size()), most_uses));
  }

  /// Whether to compute the stage at each use costs no more than to store it once and load it at each.
  static bool is_cheaper_inlined(const Definition& definition, const List<Use>& uses) {
    constexpr std::size_t trivial = 2, storing = 3;
    if (uses.size() == most_uses) return false;
    std::size_t evaluations = 0;
    for (const Use& use : uses) evaluations += repetitions(use);
    const std::size_t cost = cost_of(definition);
    if (cost <= trivial && definition.reads().size() <= 1) return true;
    return evaluations * cost <= cost + storing + evaluations;
  }

  Choice choose(std::size_t i) {
    const Step& step = pipeline_.steps[i];
    const List<Use>& uses = uses_[i];
    const Values& shape = step.stage->shape;
    if (any_of(shape, [](const Value& extent) { return as_integer(extent) == open_extent; }))
      return {Placement::at_site};
    if (step.is_addressed) return {Placement::root};
    const bool can_inline =
        !step.definition.reduction && !step.has_effects && !kept_[i] && depths_[i] < limits::depth / 4;
    if (required_[i])
      return can_inline && uses.size() < most_uses ? Choice{Placement::inlined}
                                                   : Choice{Placement::at_site, required_[i]};
    if (can_inline && is_cheaper_inlined(step.definition, uses)) return {Placement::inlined};
    if (can_inline && uses.size() < most_uses) stored_by_cost_.push_back(i);
    return {Placement::root};
  }

  /// Whether a stage is one operation on elements that its readers load anyway, as a product beside two squares is.
  bool reads_nothing_new(std::size_t i) const {
    const Definition& definition = pipeline_.steps[i].definition;
    const Values reads = definition.reads();
    return cost_of(definition) <= reads.size() + 1 && all_of(reads, [&](const Value& access) {
             const List<Use>& others = uses_[pipeline_.position(stage_of(access))];
             return indices_of(access) == definition.axes &&
                    all_of(uses_[i], [&](const Use& use) { return contains(others, use); });
           });
  }

  void note_uses(std::size_t i, bool is_inlined) {
    const Step& step = pipeline_.steps[i];
    const List<Use> own = is_inlined ? uses_[i] : List<Use>{{&step, step.definition.axes}};
    std::uint32_t depth = 0;
    for (const Value& value : step.definition.values) depth = std::max(depth, value->depth);
    for (const Value& access : step.definition.reads()) {
      const std::size_t producer = pipeline_.position(stage_of(access));
      depths_[producer] = std::max(depths_[producer], depth + (is_inlined ? depths_[i] : 0));
      if (!stage_of(access)->is_computed()) continue;
      for (const Use& through : own) {
        const Substitution axes(step.definition.axes, through.indices);
        Use use{through.nest,
                transformed(indices_of(access), [&](const Value& position) { return simplifier_(axes(position)); })};
        List<Use>& uses = uses_[producer];
        if (uses.size() < most_uses && detail::find(uses.begin(), uses.end(), use) == uses.end())
          uses.push_back(std::move(use));
      }
    }
  }

  const Pipeline& pipeline_;
  Facts facts_;
  Simplifier simplifier_{facts_};
  // All by position in the pipeline.
  List<List<Use>> uses_;
  /// How deep the expressions are that an inlined stage would end up in.
  List<std::uint32_t> depths_;
  List<Optional<Site>> required_;
  /// Stages that a schedule prefetches, and that must therefore be in memory.
  List<bool> kept_;
  /// Stages that could have been inlined.
  List<std::size_t> stored_by_cost_;
};

} // namespace weft::detail
