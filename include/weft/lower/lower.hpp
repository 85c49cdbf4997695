// The driver of lowering: from a program to the module that an emitter translates, pass by pass.
#pragma once

#include "weft/intrinsics/dispatch.hpp"
#include "weft/ir/print.hpp"
#include "weft/ir/verify.hpp"
#include "weft/lower/assume_numbers.hpp"
#include "weft/lower/check_accesses.hpp"
#include "weft/lower/choose_rules.hpp"
#include "weft/lower/chunk_parallel_loops.hpp"
#include "weft/lower/complete_vectors.hpp"
#include "weft/lower/densify_accesses.hpp"
#include "weft/lower/extract_checks.hpp"
#include "weft/lower/find_in_place.hpp"
#include "weft/lower/fuse_multiply_adds.hpp"
#include "weft/lower/gather_stages.hpp"
#include "weft/lower/lower_division.hpp"
#include "weft/lower/outline_parallel.hpp"
#include "weft/lower/place_stages.hpp"
#include "weft/lower/plan_storage.hpp"
#include "weft/lower/prefetch_streams.hpp"
#include "weft/lower/rename_lets.hpp"
#include "weft/lower/simplify_loops.hpp"
#include "weft/lower/split_tails.hpp"
#include "weft/lower/stream_stores.hpp"
#include "weft/lower/unroll_loops.hpp"
#include "weft/lower/vectorize_loops.hpp"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace weft::detail {

/// Gives a plan to each computed step that has none, and runs `inline_stages` on the way.
using Scheduler = void (*)(Pipeline&, const Machine&, Math);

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
inline Lowered lower(const Program& program, const Machine& machine, const List<Rule>& target_rules,
                     Scheduler schedule_the_rest) {
  const Options& options = program.options;
  Pipeline pipeline = gather_stages(program);
  Lowered lowered = declare_entry(pipeline, options.name);
  Block checks = check_accesses(pipeline);
  schedule_the_rest(pipeline, machine, options.math);

  Module& module = lowered.module;
  Facts facts = pipeline.facts_at_call();
  const auto pass = [&](std::string_view name, FunctionRef<void(Block&)> run) {
    run(module.functions.front().body);
    if (options.after_pass) options.after_pass(name, to_string(module));
  };
  const auto simplify_all = [&](Block& body) { simplify_loops(body, facts); };
  pass("place_stages", [&](Block& body) { body = place_stages(pipeline, lowered.tensors, machine); });
  pass("extract_checks", [&](Block& body) { extract_checks(body); });
  pass("simplify", simplify_all);
  pass("plan_storage", [&](Block& body) { plan_storage(body); });
  pass("complete_vectors", [&](Block& body) { complete_vectors(body, facts); });
  pass("chunk_parallel_loops", [&](Block& body) { chunk_parallel_loops(body); });
  pass("split_tails", [&](Block& body) { split_tails(body, facts); });
  pass("unroll_loops", [&](Block& body) { unroll_loops(body); });
  pass("add_call_checks", [&](Block& body) {
    append(checks, std::move(body));
    body = std::move(checks);
  });
  pass("simplify", simplify_all);
  if (machine.fused_multiply_add && options.math != Math::strict)
    pass("fuse_multiply_adds", [&](Block& body) { fuse_multiply_adds(body); });
  pass("lower_intrinsics", [&](Block& body) {
    const List<Rule> rules = choose_rules(machine, options.math, target_rules);
    ValueMap<Value> done;
    transform_values(body, [&](const Value& value) { return lower_intrinsics(value, rules, machine.name, done); });
  });
  pass("vectorize_loops", [&](Block& body) { vectorize_loops(body, machine, facts); });
  if (options.math == Math::fast) pass("assume_numbers", [&](Block& body) { assume_numbers(body); });
  pass("densify_accesses", [&](Block& body) { densify_accesses(body, facts); });
  pass("stream_stores", [&](Block& body) { stream_stores(body, machine, facts); });
  pass("prefetch_streams", [&](Block& body) { prefetch_streams(body, machine, facts); });
  pass("lower_division", [&](Block& body) { lower_division(body, facts); });
  pass("rename_lets", [&](Block& body) { rename_lets(body); });
  pass("outline_parallel", [&](Block&) {
    outline_parallel(module);
    fence_streams(module);
  });
  Verifier::verify(module);
  return lowered;
}

} // namespace weft::detail
