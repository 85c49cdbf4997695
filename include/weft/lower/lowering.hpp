// The state of one lowering, and the runs of passes that CPUs and GPUs have in common.
#pragma once

#include "weft/intrinsics/dispatch.hpp"
#include "weft/ir/print.hpp"
#include "weft/lower/advisor.hpp"
#include "weft/lower/assume_numbers.hpp"
#include "weft/lower/atomics/setting.hpp"
#include "weft/lower/check_accesses.hpp"
#include "weft/lower/check_directives.hpp"
#include "weft/lower/extract_checks.hpp"
#include "weft/lower/find_in_place.hpp"
#include "weft/lower/fuse_dot_products.hpp"
#include "weft/lower/fuse_multiply_adds.hpp"
#include "weft/lower/gather_stages.hpp"
#include "weft/lower/place_stages.hpp"
#include "weft/lower/simplify_loops.hpp"
#include "weft/lower/vectorize_loops.hpp"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace weft::detail {

/// Makes the entry function, still empty, with a buffer and strides for each tensor argument.
inline Lowered declare_entry(const Pipeline& pipeline, const std::string& name) {
  Lowered lowered{
      {{Function{name, {}, {}, {}, {}}}, {}}, {}, find_in_place(pipeline), pipeline.sizes, pipeline.size_parameters};
  Function& entry = lowered.module.functions.front();
  Buffers by_parameter(pipeline.parameters.size());
  for (std::size_t i = 0; i < pipeline.parameters.size(); ++i) {
    const Parameter& parameter = pipeline.parameters[i];
    if (parameter.direction == Direction::scalar) continue;
    const Stage& original = parameter.stage->original();
    Buffer buffer(original.name, parameter.stage->types[parameter.slot],
                  parameter.direction == Direction::input ? BufferRole::input : BufferRole::output);
    buffer.stage = parameter.stage;
    buffer.alignment = std::max(buffer.alignment, parameter.alignment);
    BoundTensor tensor{i, by_parameter[i] = share(std::move(buffer)), {}};
    for (std::size_t axis = 0; axis + 1 < parameter.stage->shape.size(); ++axis)
      tensor.strides.push_back(variable(text("{}.stride{}", {original.name, axis}), index_type, SymbolRole::parameter));
    entry.buffers.push_back(tensor.buffer);
    append(entry.scalars, tensor.strides);
    lowered.tensors.push_back(std::move(tensor));
  }
  for (const InPlace& pair : lowered.in_place)
    if (!pair.needs_copy) lowered.module.aliases.emplace_back(by_parameter[pair.input], by_parameter[pair.output]);
  return lowered;
}

/// It recurses to the depth of the program, so it must run on a large stack.
class Lowering {
public:
  /// Takes the program as far as loops. `settle_plans`, if any, turns directives into what the placing of stages knows.
  Lowering(const Program& program, Machine machine, Scheduler schedule_the_rest,
           void (*settle_plans)(Pipeline&) = nullptr)
      : program_(program), options_(program.options), machine_(std::move(machine)) {
    Pipeline pipeline = gather_stages(program);
    check_directives(program.plans, machine_);
    pipeline.advisor = program.advisor;
    if (pipeline.advisor) pipeline.advisor->begin(pipeline, machine_);
    lowered = declare_entry(pipeline, options_.name);
    call_checks_ = check_accesses(pipeline);
    prepare_forms(pipeline, machine_, options_.math);
    schedule_the_rest(pipeline, machine_, options_.math);
    if (pipeline.advisor) pipeline.advisor->end(pipeline);
    if (settle_plans) settle_plans(pipeline);
    facts = pipeline.facts_at_call();
    pass("place_stages", [&](Block& body) { body = place_stages(pipeline, lowered.tensors, machine_); });
    for (const Plan& plan : program.plans)
      if (const Tensorizer* tensorizer = tensorizer_of(plan))
        pass("tensorize", [&](Block& body) { tensorizer->implement(body, program, machine_, as_loops, facts); });
    pass("extract_checks", [&](Block& body) { extract_checks(body); });
    if (const ThreadLowering run_threads = machine_.is_gpu ? nullptr : thread_lowering_of(pipeline))
      pass("run_threads_in_turn", [&](Block& body) { run_threads(body, machine_.threaded, facts); });
  }

  void pass(std::string_view name, FunctionRef<void(Block&)> run) {
    run(lowered.module.functions.front().body);
    if (options_.after_pass) options_.after_pass(name, to_string(lowered.module));
  }

  void simplify() {
    pass("simplify", [&](Block& body) { simplify_loops(body, facts); });
  }

  void lower_atomics(const List<Rule>& target_rules) {
    const AtomicOperation* const some = find_atomic(lowered.module.functions.front().body);
    if (!some) return;
    const AtomicSetting setting{program_, machine_, target_rules, lowered.tensors, facts};
    pass("lower_atomics", [&](Block& body) { some->lower(body, setting); });
    simplify();
  }

  void add_call_checks() {
    pass("add_call_checks", [&](Block& body) {
      transform_values(call_checks_, [](const Value& value) { return scalarized(value); }); // as a GPU's host needs
      append(call_checks_, std::move(body));
      body = std::move(call_checks_);
    });
  }

  /// Leaves only the target's own operations, on vectors where the schedule asks for them.
  void select_operations(const List<Rule>& target_rules) {
    if ((machine_.fused_multiply_add || machine_.loose_multiply_add) && options_.math != Math::strict)
      pass("fuse_multiply_adds", [&](Block& body) { fuse_multiply_adds(body); });
    pass("fuse_dot_products", [&](Block& body) { fuse_dot_products(body); });
    pass("lower_intrinsics", [&](Block& body) { apply_rules(body, target_rules); });
    pass("vectorize_loops", [&](Block& body) { vectorize_loops(body, machine_, facts); });
    for (const Ref<UserPass>& own : program_.passes) {
      pass(own->name, [&](Block& body) {
        own->run(body);
        apply_rules(body, target_rules);
      });
    }
    if (options_.math == Math::fast) pass("assume_numbers", [&](Block& body) { assume_numbers(body); });
  }

  Lowered lowered;
  Facts facts;

private:
  static Lowered as_loops(const Program& program, const Machine& machine, Scheduler schedule_the_rest) {
    Lowering run(program, machine, schedule_the_rest);
    run.add_call_checks();
    run.simplify();
    return std::move(run.lowered);
  }

  void apply_rules(Block& body, const List<Rule>& rules) const {
    const Arithmetic arithmetic{machine_.fused_multiply_add, machine_.rounded_division, options_.math == Math::fast};
    ValueMap<Value> done;
    for_each_statement(body, [&](Statement& statement) {
      if (!is_for_host(statement))
        for_each_value(statement,
                       [&](Value& value) { value = lower_intrinsics(value, rules, machine_.name, done, arithmetic); });
    });
  }

  /// The host of a GPU works out sizes and grids, with the reference meaning of each intrinsic.
  bool is_for_host(const Statement& statement) const {
    return machine_.is_gpu &&
           (statement.as<Allocate>() || gpu::is_loop(statement, LoopKind::gpu_block) || gpu::is_host_let(statement));
  }

  const Program& program_;
  const Options& options_;
  Machine machine_;
  Block call_checks_;
};

} // namespace weft::detail
