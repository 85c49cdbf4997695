// Writes what the automatic schedule did as the C++ that a user would write for it.
//
//   const auto kernel_schedule = [](const auto& B_stage) {
//     auto [i0, i0o, i0i] = weft::axes<"i0", "i0o", "i0i">();
//     auto B_loops = weft::schedule(B_stage, i0).split(i0, i0o, i0i, 8).vectorize(i0i);
//     return weft::Schedules{B_loops};
//   };
//
// It compiles wherever it is pasted: it uses none of the user's variables, and no label can make a keyword of its own.
#pragma once

#include "weft/schedule/cache.hpp"
#include "weft/schedule/find_stage.hpp"
#include "weft/tune/chooser.hpp"
#include "weft/tune/spell_code.hpp"

#include <cstddef>
#include <string>
#include <utility>

namespace weft::detail::tuning {

/// The directives that make the loops of `plan`, in the order that it has them. They have no annotations yet.
inline List<std::string> reshaping_directives(const Plan& plan, const List<std::string>& axes, std::size_t own) {
  List<std::string> directives;
  List<LoopId> order;
  for (LoopId id = 0; id < own; ++id) order.push_back(id);
  const auto arrange = [&](const List<LoopId>& wanted) {
    List<std::string> moved;
    for (std::size_t i = 0; i < order.size(); ++i)
      if (order[i] != wanted[i] || !moved.empty()) moved.push_back(axes[wanted[i]]);
    for (std::size_t i = order.size(); !moved.empty() && order[i - 1] == wanted[i - 1]; --i) moved.pop_back();
    if (!moved.empty()) directives.push_back(call_of("reorder", moved));
    order = wanted;
  };
  for (const auto& [derivation, whole, outer, inner, amount] : plan.relations) {
    if (derivation == Derivation::fuse) {
      List<LoopId> adjacent = order;
      erase(adjacent, inner);
      adjacent.insert(detail::find(adjacent.begin(), adjacent.end(), outer) + 1, inner);
      arrange(adjacent);
      erase(order, inner);
      *detail::find(order.begin(), order.end(), outer) = whole;
      directives.push_back(call_of("fuse", {axes[outer], axes[inner], axes[whole]}));
    } else {
      LoopId* const place = detail::find(order.begin(), order.end(), whole);
      *place = inner;
      order.insert(place, outer);
      const char* const factor = derivation == Derivation::split_in_parts ? "weft::parts({})" : "{}";
      directives.push_back(call_of("split", {axes[whole], axes[outer], axes[inner], text(factor, {amount})}));
    }
  }
  arrange(plan.order);
  return directives;
}

inline std::string annotation_of(const std::string& loop, const LoopStyle& style) {
  const std::string direction(1, "xyz"[style.axis]);
  switch (style.kind) {
  case LoopKind::unrolled: return call_of("unroll", {loop});
  case LoopKind::vectorized: return call_of("vectorize", {loop});
  case LoopKind::parallel:
    if (style.distribution == Distribution::chunked) return call_of("parallel", {loop});
    return call_of("parallel",
                   {loop, style.distribution == Distribution::adaptive ? "weft::Distribution::adaptive"
                                                                       : "weft::Distribution::interleaved"});
  case LoopKind::gpu_block: return call_of("bind", {loop, "weft::block_" + direction});
  case LoopKind::gpu_thread: return call_of("bind", {loop, "weft::thread_" + direction});
  case LoopKind::gpu_virtual: return call_of("bind", {loop, "weft::virtual_thread"});
  default: return {};
  }
}

class SchedulePrinter : public Chooser {
public:
  using Chooser::Chooser;

  /// Call it before the build. Whatever the outputs read has a path from one of them.
  void follow(const Program& program) {
    name_ = program.options.name;
    Stages found;
    for (const Parameter& parameter : program.parameters)
      if (is_written(parameter.direction) && !contains(found, parameter.stage)) found.push_back(parameter.stage);
    for (const Ref<Stage>& output : found) add_parameter(output);
    for (std::size_t next = 0; next < found.size(); ++next)
      for (const Ref<Stage>& producer : producers_of(found[next]->definition))
        if (!tensors_.contains(producer.get()) && readers_.emplace(producer.get(), found[next]).second)
          found.push_back(producer);
  }

  void begin(const Pipeline& pipeline, const Machine& machine) override {
    Chooser::begin(pipeline, machine);
    target_ = machine.name;
    for (const Step& step : pipeline.steps)
      if (step.plan) scheduled_by_user_.push_back(step.stage);
  }

  void note_cache_read(const Ref<Stage>& cache, const Stages& readers) override {
    List<std::string> operands{tensor(cache->origin), text("weft::Scope::{}", {suffix_of(cache->scope)})};
    for (const Ref<Stage>& reader : readers) operands.push_back(tensor(reader));
    add_statement("auto " + new_tensor(cache) + " = ", {call_of("weft::cache_read", operands)});
  }

  void note_cache_write(const Ref<Stage>& accumulator, const Ref<Stage>& out) override {
    take_over(accumulator, out, call_of("weft::cache_write", {tensor(out->origin)}));
  }

  void note_rfactor(const Plan& plan, LoopId kept, const Ref<Stage>& partial, const Ref<Stage>& total) override {
    const List<std::string> calls = loops_of(plan);
    const std::string loops = new_variable(plan.stage->name, "loops");
    add_statement("auto " + loops + " = ", calls);
    take_over(partial, total, call_of("weft::rfactor", {loops, axis(plan.loops[kept].name)}));
  }

  /// Left without a schedule, it makes the same choice again.
  void note_form(const Ref<Stage>& stage) override { scheduled_by_user_.push_back(stage); }

  void end(const Pipeline& pipeline) override {
    List<std::string> results;
    // Readers first, since a producer's schedule names theirs.
    for (auto step = pipeline.steps.rbegin(); step != pipeline.steps.rend(); ++step) {
      if (!step->plan || !step->stage->is_computed() || contains(scheduled_by_user_, step->stage)) continue;
      List<std::string> calls = loops_of(*step->plan);
      append(calls, directives_of(*step->plan));
      results.push_back(schedules_[step->stage.get()] = new_variable(step->stage->name, "loops"));
      add_statement("auto " + results.back() + " = ", calls);
    }
    add_statement("return ", {text("weft::Schedules{{}}", {join(results)})});
  }

  /// Once the automatic schedule is complete.
  std::string code() const {
    List<std::string> declarations;
    for (const std::string& name : parameters_)
      declarations.push_back(text("{}const auto& {}", {used_.contains(name) ? "" : "[[maybe_unused]] ", name}));
    const std::string lambda = identifier_for(name_) + "_schedule";
    std::string code = wrapped(
        "// ", "// ",
        text("The automatic schedule for {}. Give build the result of calling it with {}.", {target_, join(passed_)}));
    code += wrapped("", "    ", text("const auto {} = []({}) {", {lambda, join(declarations)}));
    if (!labels_.empty()) {
      List<std::string> literals;
      for (const std::string& label : labels_) literals.push_back(literal_for(label));
      code += wrapped("  ", "      ", text("auto [{}] = weft::axes<{}>();", {join(axes_), join(literals)}));
    }
    return code + body_ + "};\n";
  }

private:
  void add_statement(const std::string& start, const List<std::string>& calls) { body_ += chained(start, calls); }

  std::string new_variable(const std::string& label, const char* suffix) {
    const std::string stem = identifier_for(label);
    std::string name = text("{}_{}", {stem, suffix});
    for (int copy = 2; !variables_.insert(name); ++copy) name = text("{}_{}_{}", {stem, copy, suffix});
    return name;
  }

  std::string new_tensor(const Ref<Stage>& stage) { return tensors_[stage.get()] = new_variable(stage->name, "stage"); }

  void add_parameter(const Ref<Stage>& stage) {
    parameters_.push_back(new_tensor(stage));
    passed_.push_back(literal_for(stage->name));
  }

  void take_over(const Ref<Stage>& helper, const Ref<Stage>& replacement, const std::string& call) {
    add_statement(text("auto [{}, {}] = ", {new_tensor(helper), new_tensor(replacement)}), {call});
  }

  /// The variable of `stage`. No path leads to one that the user derived, or that only a rule reads.
  std::string tensor(const Ref<Stage>& stage) {
    if (!tensors_.contains(stage.get())) {
      if (readers_.contains(stage.get())) find_by_path(stage);
      else add_parameter(stage);
    }
    used_.insert(tensors_.at(stage.get()));
    return tensors_.at(stage.get());
  }

  void find_by_path(const Ref<Stage>& stage) {
    std::string path;
    Ref<Stage> start = stage;
    for (; !tensors_.contains(start.get()); start = readers_.at(start.get()))
      path = segment_for(start, *readers_.at(start.get())).append(path.empty() ? "" : "/").append(path);
    const std::string function = text("weft::stage<{}, {}>", {type_name(stage->types[0]), stage->shape.size()});
    const std::string call = call_of(function, {tensor(start), literal_for(path)});
    add_statement("auto " + new_tensor(stage) + " = ", {call});
  }

  static std::string segment_for(const Ref<Stage>& stage, const Stage& reader) {
    const Stages producers = producers_of(reader.definition);
    const std::string& name = stage->name;
    const bool is_plain = !name.empty() && !is_ordinal(name) && all_of(name, [](char c) { return c && c != '/'; }) &&
                          !any_of(producers, [&](const auto& other) { return other != stage && other->name == name; });
    return is_plain ? name
                    : text("#{}", {detail::find(producers.begin(), producers.end(), stage) - producers.begin() + 1});
  }

  std::string axis(const std::string& label) {
    const std::string* const known = detail::find(labels_.begin(), labels_.end(), label);
    if (known != labels_.end()) return axes_[static_cast<std::size_t>(known - labels_.begin())];
    std::string name = identifier_for(label);
    while (!variables_.insert(name)) name += "2";
    labels_.push_back(label);
    return axes_.emplace_back(std::move(name));
  }

  List<std::string> loops_of(const Plan& plan) {
    List<std::string> axes;
    for (const PlannedLoop& loop : plan.loops) axes.push_back(axis(loop.name));
    const std::size_t own = plan.stage->shape.size() + reduction_rank(*plan.stage);
    List<std::string> operands{tensor(plan.stage)};
    append(operands, {axes.begin(), axes.begin() + own});
    List<std::string> calls{call_of("weft::schedule", operands)};
    append(calls, reshaping_directives(plan, axes, own));
    return calls;
  }

  /// A schedule of the user's becomes a parameter.
  std::string at_site(const char* directive, const Site& site) {
    std::string& host = schedules_[site.stage.get()];
    if (host.empty()) {
      parameters_.push_back(host = new_variable(site.stage->name, "loops"));
      passed_.push_back("the schedule of " + literal_for(site.stage->name));
      used_.insert(host);
    }
    return call_of(directive, {host, axis(site.loop)});
  }

  List<std::string> directives_of(const Plan& plan) {
    List<std::string> calls;
    for (const LoopId id : plan.order)
      if (std::string call = annotation_of(axis(plan.loops[id].name), plan.loops[id].style); !call.empty())
        calls.push_back(std::move(call));
    if (plan.has_loop(LoopKind::gpu_cooperative)) calls.push_back(text("cooperative({})", {plan.cooperative_lanes}));
    if (plan.tensor_cores) calls.push_back(call_of("tensorize", {axis(plan.tensor_cores->loop), "weft::tensor_cores"}));
    for (const Prefetch& fetch : plan.prefetches) {
      List<std::string> operands{tensor(fetch.tensor), axis(plan.loops[fetch.loop].name)};
      if (!fetch.packer) operands.push_back(std::to_string(fetch.distance));
      calls.push_back(call_of(fetch.directive(), operands));
    }
    if (plan.placement == Placement::inlined) calls.emplace_back("compute_inline()");
    if (plan.placement == Placement::at_site) calls.push_back(at_site("compute_at", *plan.compute_site));
    if (plan.store_site) calls.push_back(at_site("store_at", *plan.store_site));
    if (plan.store_root) calls.emplace_back("store_root()");
    if (plan.padding > 0) calls.push_back(text("pad({})", {plan.padding}));
    if (plan.double_buffered) calls.emplace_back("double_buffer()");
    if (plan.has_skinny_cases) calls.emplace_back("skinny_cases()");
    return calls;
  }

  std::string name_;
  std::string target_;
  Stages scheduled_by_user_;
  /// For each producer, the reader that is nearest to an output.
  HashMap<const Stage*, Ref<Stage>> readers_;

  HashSet<std::string> variables_;
  HashSet<std::string> used_;
  HashMap<const Stage*, std::string> tensors_;
  HashMap<const Stage*, std::string> schedules_;
  /// The labels of loops, and the variable of each.
  List<std::string> labels_;
  List<std::string> axes_;
  /// The lambda's parameters, and what to pass for each.
  List<std::string> parameters_;
  List<std::string> passed_;
  std::string body_;
};

} // namespace weft::detail::tuning
