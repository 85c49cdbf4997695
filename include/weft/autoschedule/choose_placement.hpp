// Decides, for each stage without a schedule, whether it is inlined, computed inside a reader, or at root.
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/lower/pipeline.hpp"
#include "weft/support/optional.hpp"

#include <algorithm>
#include <cstddef>

namespace weft::detail {

/// The operations that one element takes, leaving out the arithmetic of indices.
inline std::size_t cost_of(const Definition& definition) {
  std::size_t cost = 0;
  walk(bundle(definition.values), [&](const Value& node) {
    if (node.is(Kind::bundle)) return true;
    if (node->operands.empty() || is_known_at_call(node)) return false;
    const bool is_slow = node.is(Kind::call) || (node->kind >= Kind::div && node->kind <= Kind::ceil_div);
    cost += is_slow ? 4U : 1U;
    return !node.is(Kind::read);
  });
  return cost;
}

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

  /// Whether a nest asks for one element in several of its iterations.
  static bool repeats(const Use& use) {
    const Value all = bundle(use.indices);
    const List<Span> loops = use.nest->domain();
    return any_of(loops, [&](const Span& loop) { return !depends_on(all, loop.variable) && !is_true(loop.end); });
  }

  Choice choose(std::size_t i) const {
    constexpr std::size_t trivial = 2;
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
    const bool is_read_once = uses.size() == 1 && !repeats(uses.front());
    const bool is_trivial =
        cost_of(step.definition) <= trivial && step.definition.reads().size() <= 1 && uses.size() < most_uses;
    return {can_inline && (is_read_once || is_trivial) ? Placement::inlined : Placement::root};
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
};

} // namespace weft::detail
