// Decides which stages share memory: a procedure changes its start in place if nothing else reads that, and an `in_out`
// argument is both an input and an output. Where the input's old values would be needed too late, they are copied
// first.
#pragma once

#include "weft/ir/procedure.hpp"
#include "weft/lower/find_in_place.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail {

class StorageSharer {
public:
  explicit StorageSharer(Pipeline& pipeline) : pipeline_(pipeline) {}

  void share_all() {
    for (const Ref<Stage>& target : targets_)
      if (const Ref<Stage> start = copied_by(target); start && is_disposable(pipeline_[start])) replace(target, start);
    for (Parameter& parameter : pipeline_.parameters) {
      while (parameter.stage && parameter.stage->source == Source::result) {
        Step& result = pipeline_[parameter.stage];
        parameter.stage = stage_of(result.definition.values[0]);
        pipeline_[parameter.stage].is_output = std::exchange(result.is_output, false);
      }
    }
    for (Parameter& parameter : pipeline_.parameters)
      if (parameter.direction == Direction::in_out) update_in_place(parameter);
  }

private:
  Stages all_targets() const {
    Stages targets;
    for (const Step& step : pipeline_.steps)
      if (step.definition.statements)
        for (const Value& target : body_of(step.definition).targets) targets.push_back(stage_of(target));
    return targets;
  }

  /// The stage that `target`, a procedure's, is a plain copy of. Null if there is none, or if the copy has a schedule.
  Ref<Stage> copied_by(const Ref<Stage>& target) const {
    const Step& step = pipeline_[target];
    if (!contains(targets_, target) || step.plan || step.definition.reduction) return {};
    const Value& element = step.definition.values[0];
    const bool is_copy = element.is(Kind::read) && indices_of(element) == step.definition.axes &&
                         stage_of(element)->shape == target->shape && stage_of(element)->types.size() == 1;
    return is_copy ? stage_of(element) : Ref<Stage>();
  }

  List<Step*> readers_of(const Ref<Stage>& stage) const {
    List<Step*> readers;
    for (Step& step : pipeline_.steps)
      if (contains(producers_of(step.definition), stage)) readers.push_back(&step);
    return readers;
  }

  static bool can_be_whole(const Step& step) {
    return step.stage->source == Source::computed && (!step.plan || step.plan->placement == Placement::root);
  }

  bool is_disposable(const Step& start) const {
    return (can_be_whole(start) || start.stage->source == Source::result) && !start.is_output &&
           readers_of(start.stage).size() == 1;
  }

  static void redirect(Step& reader, const Ref<Stage>& from, const Ref<Stage>& to) {
    reader.definition.transform([&](const Value& value) { return redirect_reads(value, from, to); });
  }

  void replace(const Ref<Stage>& copy, const Ref<Stage>& original) {
    for (Step* reader : readers_of(copy)) redirect(*reader, copy, original);
    pipeline_[original].is_addressed = true;
    pipeline_.remove(copy);
  }

  /// Keeps `step` from being computed inside a later one, if that makes it end before `procedure` begins.
  bool finish_before(Step& step, const Step& procedure) const {
    if (&step >= &procedure) return false;
    if (step.stage->source == Source::inner)
      return all_of(readers_of(step.stage), [&](Step* reader) { return finish_before(*reader, procedure); });
    if (can_be_whole(step)) step.is_addressed = true;
    return step.is_addressed || step.definition.statements;
  }

  void update_in_place(Parameter& parameter) {
    const Ref<Stage> input = parameter.start, output = parameter.stage;
    List<Step*> readers = readers_of(input);
    if (copied_by(output) != input) {
      if (overwriting(pipeline_, reads_of_steps(pipeline_), input, output) != Overwriting::safe)
        read_from_copy(input, readers);
      return;
    }
    erase(readers, &pipeline_[output]);
    // Those that are done before the procedure begins need no copy.
    const Step* procedure = readers_of(output).front();
    erase_if(readers, [&](Step* reader) { return finish_before(*reader, *procedure); });
    if (!readers.empty()) read_from_copy(input, readers);
    replace(output, parameter.stage = input);
    pipeline_[input].is_output = true;
  }

  void read_from_copy(const Ref<Stage>& input, const List<Step*>& readers) {
    Stage copy(input->name, Source::computed, input->shape, input->where);
    const Values axes = fresh_axes(input->shape.size());
    copy.define({axes, {read(input, 0, axes)}, {}});
    copy.origin = input;
    Step step{share(std::move(copy)), {}};
    step.definition = step.stage->definition;
    step.is_addressed = true;
    for (Step* reader : readers) redirect(*reader, input, step.stage);
    pipeline_.insert(pipeline_.position(input) + 1, std::move(step));
  }

  Pipeline& pipeline_;
  const Stages targets_ = all_targets();
};

inline void share_storage(Pipeline& pipeline) { StorageSharer(pipeline).share_all(); }

} // namespace weft::detail
