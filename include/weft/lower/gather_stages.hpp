// Collects the stages that the outputs depend on, with the substitutions of cache_read, cache_write
// and rfactor and the user's rules applied, and gives each its schedule.
#pragma once

#include "weft/lower/pipeline.hpp"
#include "weft/lower/resolve_calls.hpp"
#include "weft/lower/share_storage.hpp"

#include <algorithm>
#include <string>

namespace weft::detail {

class Redirector {
public:
  explicit Redirector(const List<Plan>& plans) {
    Redirections all;
    for (const Plan& plan : plans) {
      if (plan.placement == Placement::inlined && !plan.stage->origin) inlined_.push_back(plan.stage);
      for (const Ref<Redirection>& redirection : plan.redirections)
        if (!contains(all, redirection)) all.push_back(redirection);
    }
    sort_stably(all, [](const auto& a, const auto& b) { return a->serial() < b->serial(); });
    for (const Ref<Redirection>& redirection : all) {
      if (redirection->purpose == Redirection::Purpose::cache) {
        const auto inside = [&](const Ref<Stage>& stage) { return inner_stages(*stage, *redirection); };
        caches_.push_back({redirection, in_dependency_order(redirection->readers, inside)});
      } else if (!replacements_.emplace(redirection->original.get(), redirection->replacement).second) {
        fail(redirection->where,
             "'{}' was already replaced by an earlier cache_write or rfactor.\n"
             "Apply this one to a tensor that the earlier one returned.",
             {redirection->original->name});
      }
    }
  }

  Ref<Stage> resolve(Ref<Stage> stage) const {
    while (const auto* next = replacements_.find(stage.get())) stage = next->second;
    return stage;
  }

  Value operator()(const Value& access, const Ref<Stage>& reader) {
    Ref<Stage> stage = resolve(stage_of(access));
    const auto* const entry = hosts_.find(reader.get());
    const Ref<Stage> host = entry ? entry->second : reader;
    for (Cache& cache : caches_) {
      if (stage != resolve(cache.redirection->original) || !(serves(cache, reader) || serves(cache, host))) continue;
      stage = resolve(cache.redirection->replacement);
      cache.used = true;
    }
    return redirect(access, leads_to_cache(stage, host) ? twin_of(stage, host) : stage);
  }

  /// A stage reads its caches through the stages that are inlined into it too. Those may have other readers, which do
  /// not, so it gets a twin of each.
  Stages twins_of(const Ref<Stage>& stage) const {
    Stages found = twins_;
    erase_if(found, [&](const Ref<Stage>& twin) { return twin->origin != stage; });
    return found;
  }

  void require_all_used() const {
    for (const Cache& cache : caches_)
      if (!cache.used)
        fail(cache.redirection->where,
             "nothing would read the cache of '{}': none of the stages given to cache_read reads it.\n"
             "Name a stage that reads it directly or through stages with compute_inline, or name none.",
             {cache.redirection->original->name});
  }

private:
  struct Cache {
    Ref<Redirection> redirection;
    /// With the reductions inside them.
    Stages readers;
    bool used = false;
  };

  /// A listed reduction that reads the tensor itself stands for no other, so that it can have a cache of its own.
  static Stages inner_stages(const Stage& stage, const Redirection& cache) {
    Stages inner = producers_of(stage.definition);
    if (stage.definition.reduction && contains(inner, cache.original) && contains(cache.readers, Ref<Stage>(&stage)))
      return {};
    erase_if(inner, [](const Ref<Stage>& producer) { return producer->source != Source::inner; });
    return inner;
  }

  /// A stage that took over a reader's work is a reader too. A cache never reads itself or a sibling.
  static bool serves(const Cache& cache, Ref<Stage> reader) {
    for (; reader; reader = reader->origin) {
      if (reader == cache.redirection->replacement) return false;
      if (contains(cache.readers, reader)) return true;
      if (reader == cache.redirection->original) return false;
    }
    return cache.readers.empty();
  }

  bool leads_to_cache(const Ref<Stage>& stage, const Ref<Stage>& host) const {
    if (caches_.empty() || !contains(inlined_, stage)) return false;
    const Stages reached = in_dependency_order({stage}, [&](const Ref<Stage>& next) {
      return contains(inlined_, next) ? producers_of(next->definition) : Stages{};
    });
    for (const Cache& cache : caches_)
      for (const Ref<Stage>& read : reached)
        if (read != stage && resolve(read) == resolve(cache.redirection->original) && serves(cache, host) &&
            !serves(cache, stage))
          return true;
    return false;
  }

  Ref<Stage> twin_of(const Ref<Stage>& stage, const Ref<Stage>& host) {
    for (const Ref<Stage>& twin : twins_of(stage))
      if (hosts_.at(twin.get()) == host) return twin;
    Stage twin = *stage;
    twin.origin = stage;
    hosts_[twins_.emplace_back(share(std::move(twin))).get()] = host;
    return twins_.back();
  }

  List<Cache> caches_;
  /// Those that the user wrote, which a cache never is.
  Stages inlined_;
  Stages twins_;
  /// For each twin, the stage that it is inlined into in the end.
  HashMap<const Stage*, Ref<Stage>> hosts_;
  HashMap<const Stage*, Ref<Stage>> replacements_;
};

inline void check_parameters(const Program& program) {
  const List<Parameter>& all = program.parameters;
  for (auto parameter = all.begin(); parameter != all.end(); ++parameter) {
    const auto is_same = [&](const Parameter& other) {
      const Ref<Stage>& start = parameter->start ? parameter->start : parameter->stage;
      return (other.stage == parameter->stage && other.slot == parameter->slot && other.scalar == parameter->scalar) ||
             (start && start->source == Source::input && (start == other.start || start == other.stage));
    };
    const std::string& name = parameter->stage ? parameter->stage->name : name_of(parameter->scalar);
    if (detail::any_of(all.begin(), parameter, is_same)) fail("'{}' is listed twice in args. List it once.", {name});
    if (is_written(parameter->direction) && !parameter->stage->is_computed() &&
        parameter->stage->source != Source::result)
      fail("'{}' is listed in args as an output, but no compute defines it.\n"
           "List a placeholder by its own type, Input, and copy a constant with compute.",
           {name});
  }
  if (program.procedures.empty() && !any_of(all, [](const Parameter& any) { return is_written(any.direction); }))
    fail("args lists no output. Add a tensor that compute returned.");
}

inline void attach_plan(Pipeline& pipeline, const Plan& plan, const Redirector& redirector) {
  const std::string& name = plan.stage->name;
  if (redirector.resolve(plan.stage) != plan.stage)
    fail(plan.where,
         "cannot schedule '{}': cache_write or rfactor has replaced it.\nSchedule the tensors that they returned.",
         {name});
  if (!pipeline.has(plan.stage))
    fail(plan.where, "cannot schedule '{}': no output in args depends on it.\nDrop its schedule, or add it to args.",
         {name});
  Step& step = pipeline[plan.stage];
  if (step.plan)
    fail(plan.where, "'{}' has two schedules; the other is at {}.\nPass build just one for each stage.",
         {name, describe(step.plan->where)});
  if (plan.placement == Placement::inlined && step.definition.reduction)
    fail(plan.where, "cannot inline '{}': it is a reduction.\nCompute it at a loop of its reader, or at root.", {name});
  if (plan.placement != Placement::root && step.is_output)
    fail(plan.where,
         "cannot {} '{}': it is an output, so all of it must be stored.\nCompute it at root, or use cache_write.",
         {plan.placement == Placement::inlined ? "inline" : "use compute_at on", name});
  if (plan.placement == Placement::inlined && step.has_effects)
    fail(plan.where,
         "cannot inline '{}': each read of it would repeat its call_extern or print.\n"
         "Compute it at root, or use call_pure_extern.",
         {name});
  if (plan.placement != Placement::root && step.is_addressed)
    fail(plan.where, "cannot {} '{}': address_of or prefetch needs all of it in memory.\nCompute it at root.",
         {plan.placement == Placement::inlined ? "inline" : "use compute_at on", name});
  step.plan = plan;
  for (Prefetch& prefetch : step.plan->prefetches) prefetch.tensor = redirector.resolve(prefetch.tensor);
}

inline void note_sizes(Pipeline& pipeline, const Ref<Stage>& stage) {
  for (const Value& extent : stage->shape) {
    if (extent.is(Kind::constant)) continue;
    pipeline.sizes.push_back({extent, stage});
    for (const Value& scalar : variables_in(extent))
      if (subject<Symbol>(scalar).role == SymbolRole::parameter && scalar.type().is_integer() &&
          scalar.type().bits == 64 && !contains(pipeline.size_parameters, scalar))
        pipeline.size_parameters.push_back(scalar);
  }
}

inline void note_calls(Pipeline& pipeline, Step& step) {
  const Value all = bundle(step.definition.expressions());
  if (step.definition.statements)
    for (const Value& target : body_of(step.definition).targets) pipeline[stage_of(target)].is_addressed = true;
  step.has_effects = has_effects(all);
  for (const Value& node : collect(all, Feature::call, Kind::call))
    if (is_marker(node, Marker::address_of)) pipeline[stage_of(node[0])].is_addressed = true;
}

/// What a rule could replace in the shapes of `stages`. The caller's arrays are measured without rules, and an extent
/// must have one value, in a shape as in the bounds and indices that use it.
inline Values calls_in_shapes(const Stages& stages) {
  Values extents;
  for (const Ref<Stage>& stage : stages) append(extents, stage->shape);
  Values calls;
  walk(bundle(std::move(extents)), [&](const Value& node) {
    if (is_intrinsic_call(node) || (node.is(Kind::mod) && node.type().is_float())) calls.push_back(node);
    return true;
  });
  return calls;
}

inline Pipeline gather_stages(const Program& program) {
  check_parameters(program);
  if (!program.imports.empty()) require_cpu(program, "imported LLVM IR");
  Redirector redirector(program.plans);
  Pipeline pipeline;
  pipeline.parameters = program.parameters;
  Stages listed; // what `in_out` starts from is first, so that a copy of it can be made before anything is written
  for (const Parameter& parameter : pipeline.parameters)
    if (parameter.start) listed.push_back(parameter.start);
  for (Parameter& parameter : pipeline.parameters)
    if (parameter.stage) listed.push_back(parameter.stage = redirector.resolve(parameter.stage));

  append(listed, program.procedures);

  HashMap<const Stage*, Definition> definitions;
  const auto stages_read = [&](const Values& values) {
    Stages stages;
    for (const Value& access : collect(bundle(values), Feature::read, Kind::read))
      stages.push_back(redirector.resolve(stage_of(access)));
    return stages;
  };
  // With the tensors that rules read, in the stages that have been resolved so far.
  const auto with_producers = [&](const Stages& stages) {
    return in_dependency_order(stages, [&](const Ref<Stage>& stage) {
      const auto* resolved = definitions.find(stage.get());
      return stages_read((resolved ? resolved->second : stage->definition).expressions());
    });
  };
  const Values in_shapes = program.rules.empty() ? Values{} : calls_in_shapes(with_producers(listed));
  const Stages order = in_dependency_order(listed, [&](const Ref<Stage>& stage) {
    const auto is_circular = [&](const Value& value) { return contains(with_producers(stages_read({value})), stage); };
    CallResolver calls(program, in_shapes, is_circular);
    Definition definition = stage->definition;
    definition.transform([&](const Value& value) {
      return rewrite(calls(value), Feature::read, Kind::read,
                     [&](const Value& access) { return redirector(access, stage); });
    });
    return producers_of(definitions[stage.get()] = std::move(definition));
  });
  for (const Ref<Stage>& stage : order) {
    if (stage->source == Source::input && !contains(listed, stage))
      fail("the kernel reads the placeholder '{}' ({}), which args does not list. Add it to args.",
           {stage->name, describe(stage->where)});
    pipeline.positions[stage.get()] = pipeline.steps.size();
    pipeline.steps.push_back({stage, std::move(definitions.at(stage.get()))});
    note_sizes(pipeline, stage);
    note_calls(pipeline, pipeline.steps.back());
  }
  for (const Parameter& parameter : pipeline.parameters)
    if (is_written(parameter.direction)) pipeline[parameter.stage].is_output = true;
  redirector.require_all_used();
  for (Plan plan : program.plans) {
    const Stages twins = redirector.twins_of(plan.stage);
    if (twins.empty() || pipeline.has(plan.stage)) attach_plan(pipeline, plan, redirector);
    for (const Ref<Stage>& twin : twins) {
      plan.stage = twin;
      attach_plan(pipeline, plan, redirector);
    }
  }
  share_storage(pipeline);
  return pipeline;
}

} // namespace weft::detail
