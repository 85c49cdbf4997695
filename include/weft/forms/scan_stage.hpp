// The plain code behind `scan` and `prefix_scan`. Where threads share a line, each starts from the steps before it:
//
//   S.totals(p) = fold of A(p * run + k);   S.carries = scan of S.totals;   at t = p * run, the state is S.carries(p -
//   1)
#pragma once

#include "weft/forms/scan.hpp"
#include "weft/forms/scan_nest.hpp"
#include "weft/language/staging.hpp"
#include "weft/schedule/cache.hpp"
#include "weft/support/stack.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

class ScanForm final : public StageForm {
public:
  explicit ScanForm(const Recurrence& recurrence) : recurrence_(recurrence) {}

  List<Step> prepare(Step& step, const Machine& machine, Math math) const override {
    if (!step.plan) step.plan = ScanPlanner(step, recurrence_, machine, math).choose();
    const Value run = ScanPlanChecker(step, recurrence_).check();
    if (!run) return {};
    List<Step> earlier{totals_of(step, run)};
    earlier[0].plan = plan_totals(earlier[0], recurrence_.axis, machine);
    Step carries = carries_of(earlier[0]);
    append(earlier, carries.definition.form->prepare(carries, machine, math));
    restart_from(carries.stage, run, step.definition);
    earlier.push_back(std::move(carries));
    return earlier;
  }

  std::string traits() const override {
    return text("{} {} {}", {recurrence_.is_associative ? "prefix" : "scan",
                             recurrence_.is_backward ? "backward" : "forward", recurrence_.axis});
  }

  Region needed_for(Region wanted, const Stage& stage) const override {
    wanted[recurrence_.axis] = whole_region(stage)[recurrence_.axis];
    return wanted;
  }

  BuiltNest build(Step& step, const Region& region, const Layouts& layouts, const Machine& machine,
                  Facts& facts) const override {
    BuiltNest built{LoopPlanner(step, region, machine, facts).plan(), {}};
    built.block = empty_loops(built.nest, machine, facts);
    ScanBuilder(built.nest, recurrence_, *step.stage, layouts, facts).fill(built.block);
    return built;
  }

private:
  static Step derived_step(const Ref<Stage>& origin, const char* suffix, Values shape, const Definition& definition) {
    return {share(derived_stage(origin, suffix, std::move(shape), definition, origin->where)), definition};
  }

  /// Nothing starts after the last run, so all those that are folded are whole.
  Step totals_of(const Step& step, const Value& run) const {
    Definition definition = step.definition;
    definition.form = {};
    const Value counter = definition.axes[recurrence_.axis], offset = variable("k");
    definition.transform(Substitution(counter, counter * run + offset));
    definition.reduction->axes = {{offset, index(0), run}};
    Values shape = step.stage->shape;
    shape[recurrence_.axis] = folded(maximum(ceil_div(shape[recurrence_.axis], run) - 1, 0));
    return derived_step(step.stage, "totals", std::move(shape), definition);
  }

  Step carries_of(const Step& totals) const {
    Definition definition = totals.definition;
    definition.reduction->axes = {};
    definition.form = share(ScanForm({recurrence_.axis, false, true, recurrence_.level + 1}));
    for (std::size_t slot = 0; slot < definition.values.size(); ++slot)
      definition.values[slot] = read(totals.stage, slot, definition.axes);
    return derived_step(totals.stage->origin, "carries", totals.stage->shape, definition);
  }

  void restart_from(const Ref<Stage>& carries, const Value& run, Definition& definition) const {
    Values indices = definition.axes;
    const Value is_later = le(run, indices[recurrence_.axis]);
    indices[recurrence_.axis] = floor_div(indices[recurrence_.axis], run) - 1;
    Values& initial = definition.reduction->reducer.identity;
    for (std::size_t slot = 0; slot < initial.size(); ++slot)
      initial[slot] = choose(is_later, read(carries, slot, indices, is_later), initial[slot]);
  }

  Recurrence recurrence_;
};

/// Makes the stage of a scan, from a reducer and values in terms of `indices()`.
class ScanStager {
public:
  ScanStager(Values extents, Along along, const std::string& name, const Location& where)
      : stage_(name, Source::computed, checked_shape(std::move(extents), name, where), where),
        axes_(fresh_axes(stage_.shape.size())) {
    const auto rank = static_cast<std::int64_t>(axes_.size());
    if (along.axis < -rank || along.axis >= rank)
      fail(where, "cannot scan '{}' along axis {}: its rank is {}.", {name, along.axis, rank});
    recurrence_ = {static_cast<std::size_t>(along.axis < 0 ? along.axis + rank : along.axis), along.backward};
  }

  const Value& length() const { return stage_.shape[recurrence_.axis]; }

  /// Those of the element that a step gives: `counter`, or any.
  Values indices(Value counter = {}) const {
    Values found = axes_;
    if (!counter) counter = axes_[recurrence_.axis];
    found[recurrence_.axis] = recurrence_.is_backward ? length() - 1 - counter : counter;
    return found;
  }

  List<TensorHandle> finish(const Reducer& reducer, const Values& values, bool is_associative) && {
    Stager::Indices spans;
    for (std::size_t i = 0; i < axes_.size(); ++i) spans.push_back({axes_[i], index(0), stage_.shape[i]});
    const Value node = pack_reduction(stage_.name, {{}, reducer}, values)[0];
    Definition definition;
    with_stack_for(node->depth, [&] { definition = Stager(stage_.name, stage_.where).define_reduction(spans, node); });
    recurrence_.is_associative = is_associative;
    definition.form = share(ScanForm(recurrence_));
    stage_.define(std::move(definition));
    const Ref<Stage> shared = share(std::move(stage_));
    List<TensorHandle> tensors;
    while (tensors.size() < values.size()) tensors.push_back({shared, tensors.size()});
    return tensors;
  }

private:
  Stage stage_;
  Values axes_;
  Recurrence recurrence_;
};

// NOLINTBEGIN(misc-definitions-in-headers): where these are not inline, only src/forms.cpp includes them
WEFT_ENTRY List<TensorHandle> scan_stage(Values extents, FunctionRef<Values(const Values&)> initial,
                                         FunctionRef<Values(const Values&, const Values&)> step, Along along,
                                         const std::string& name, const Location& where) {
  return at_location(where, [&] {
    ScanStager stager(std::move(extents), along, name, where);
    // An empty scan has no first element, so it must not read one.
    const auto unless_empty = [&](const Value& first) {
      return first.has(Feature::read) ? choose(lt(index(0), stager.length()), first, zero(first.type())) : first;
    };
    Reducer reducer = start_reducer(transformed(initial(stager.indices(index(0))), unless_empty), Order::fixed);
    reducer.combined = step(reducer.left, stager.indices());
    for (const Value& node : collect(bundle(reducer.combined), Feature::reduce, Kind::reduce))
      if (depends_on_any(node, reducer.left))
        fail(where, "a {} in the step of '{}' uses the state. Write it out with a C++ loop, or use a procedure.",
             {name_of(node), name});
    const Values unused = transformed(reducer.left, [](const Value& state) { return zero(state.type()); });
    return std::move(stager).finish(reducer, unused, false);
  });
}

WEFT_ENTRY List<TensorHandle> prefix_stage(const List<TensorHandle>& inputs, const Reducer& reducer, Along along,
                                           const std::string& name, const Location& where) {
  return at_location(where, [&] {
    ScanStager stager(inputs[0].stage->shape, along, name, where);
    Values values;
    for (const TensorHandle& input : inputs)
      values.push_back(spread_to(reducer.right[values.size()].type(), read(input.stage, input.slot, stager.indices())));
    return std::move(stager).finish(reducer, values, true);
  });
}
// NOLINTEND(misc-definitions-in-headers)

} // namespace weft::detail
