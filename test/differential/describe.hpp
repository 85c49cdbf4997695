// Prints a program and its schedule, for whoever has to find out why they failed.
#pragma once

#include "weft/ir/print.hpp"
#include "weft/lower/program.hpp"

#include <string>

namespace weft::test::differential {

using namespace weft::detail;

inline std::string listed(const Values& values) {
  List<std::string> texts;
  for (const Value& value : values) texts.push_back(to_string(value));
  return join(texts);
}

inline std::string describe_stage(const Stage& stage) {
  std::string result = text("{} {}[{}]", {to_string(stage.types[0]), stage.name, listed(stage.shape)});
  const Definition& definition = stage.definition;
  if (stage.is_computed()) result += text(" at ({}) = {}", {listed(definition.axes), listed(definition.values)});
  if (!is_true(definition.guard)) result += "\n    if " + to_string(definition.guard);
  if (definition.reduction) {
    for (const Span& axis : definition.reduction->axes)
      result += text("\n    for {} in [{})", {name_of(axis.variable), listed({axis.begin, axis.end})});
    const Reducer& reducer = definition.reduction->reducer;
    result += text("\n    from {} by {}", {listed(reducer.identity), listed(reducer.combined)});
  }
  return result + "\n";
}

inline std::string describe_plan(const Plan& plan) {
  const auto name = [&](LoopId loop) { return plan.loops[loop].name; };
  std::string result = plan.stage->name + ":";
  for (const auto& [derivation, whole, outer, inner, amount] : plan.relations) {
    if (derivation == Derivation::fuse) result += text(" fuse({}, {})", {name(outer), name(inner)});
    else
      result += text(derivation == Derivation::split_in_parts ? " split({}, parts({}))" : " split({}, {})",
                     {name(whole), amount});
  }
  List<std::string> loops;
  for (const LoopId loop : plan.order) {
    const LoopStyle& style = plan.loops[loop].style;
    loops.push_back((style.kind == LoopKind::serial ? "" : keyword(style) + " ") + name(loop));
  }
  result += " [" + join(loops) + "]";
  if (plan.placement == Placement::inlined) result += " compute_inline";
  if (const auto& site = plan.compute_site) result += text(" compute_at({}, {})", {site->stage->name, site->loop});
  if (const auto& site = plan.store_site) result += text(" store_at({}, {})", {site->stage->name, site->loop});
  if (plan.cooperative_lanes > 1) result += text(" cooperative({})", {plan.cooperative_lanes});
  if (plan.padding > 0) result += text(" pad({})", {plan.padding});
  if (plan.double_buffered) result += " double_buffer";
  if (plan.store_root) result += " store_root";
  for (const Prefetch& prefetch : plan.prefetches)
    result +=
        text(" {}({}, {}, {})", {prefetch.directive(), prefetch.tensor->name, name(prefetch.loop), prefetch.distance});
  return result + "\n";
}

inline std::string describe_program(const Program& program) {
  Stages outputs;
  List<std::string> names;
  for (const Parameter& parameter : program.parameters) {
    if (parameter.direction != Direction::output) continue;
    outputs.push_back(parameter.stage);
    names.push_back(text("{} (slot {})", {parameter.stage->name, parameter.slot}));
  }
  std::string result = "outputs: " + join(names) + "\n";
  const auto producers = [](const Ref<Stage>& stage) { return producers_of(stage->definition); };
  for (const Ref<Stage>& stage : in_dependency_order(outputs, producers)) result += describe_stage(*stage);
  for (const Plan& plan : program.plans) result += describe_plan(plan);
  return result;
}

} // namespace weft::test::differential
