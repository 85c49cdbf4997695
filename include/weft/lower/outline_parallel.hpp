// Makes a function of each subroutine and each parallel loop, and one launch of each run of consecutive such loops.
#pragma once

#include "weft/ir/statement.hpp"

#include <cstddef>
#include <string>
#include <utility>

namespace weft::detail {

/// Lists what `function` uses and does not define. Those of the functions that it launches or calls are known.
inline void find_captures(Function& function, const Module& module) {
  ValueSet seen;
  for (const Value& own : function.share) seen.insert(own);
  Buffers own;
  const auto use_buffer = [&](const Ref<Buffer>& buffer) {
    if (buffer->role != BufferRole::constant && !contains(own, buffer) && !contains(function.buffers, buffer))
      function.buffers.push_back(buffer);
  };
  const auto use_scalar = [&](const Value& scalar) {
    if (!contains(function.scalars, scalar)) function.scalars.push_back(scalar);
  };
  const auto use_function = [&](const Function& callee) {
    for (const Ref<Buffer>& buffer : callee.buffers) use_buffer(buffer);
    for (const Value& scalar : callee.scalars)
      if (seen.insert(scalar)) use_scalar(scalar);
  };
  const auto use = [&](const Value& root) {
    walk(root, [&](const Value& node) {
      if (!seen.insert(node)) return false;
      if (node.is(Kind::variable)) use_scalar(node);
      if (is_subroutine_call(node)) use_function(module.functions[module.position_of_callee(node)]);
      if (node.is(Kind::load) || node.is(Kind::address)) use_buffer(buffer_of(node));
      return true;
    });
  };
  for_each_statement(function.body, [&](Statement& statement) {
    for_each_value(statement, [&](Value& value) { use(value); });
    if (const auto* let = statement.as<Let>()) seen.insert(let->variable);
    if (const auto* loop = statement.as<Loop>()) seen.insert(loop->variable);
    if (const auto* store = statement.as<Store>()) use_buffer(store->buffer);
    if (const auto* allocate = statement.as<Allocate>()) append(own, allocate->tenants);
    if (const auto* launch = statement.as<Launch>())
      for (const Phase& phase : launch->phases) use_function(module.functions[phase.function]);
  });
}

inline void outline_parallel(Block& block, Module& module) {
  expand(block, [&](Statement& statement, Block& output) {
    for_each_block(statement, [&](Block& inner) { outline_parallel(inner, module); });
    if (auto* subroutine = statement.as<Subroutine>()) {
      Function callee{subroutine->operation->name, {}, {}, subroutine->parameters, std::move(subroutine->body),
                      subroutine->operation};
      find_captures(callee, module);
      return module.functions.push_back(std::move(callee));
    }
    Loop* loop = statement.as<Loop>();
    if (!loop || loop->style.kind != LoopKind::parallel) return output.push_back(std::move(statement));
    const Value first = variable("first"), count = variable("count"), step = variable("step"), turn = variable("turn");
    const Value start = is_zero(loop->begin) ? first : loop->begin + first;
    Block body = block_of(Let{loop->variable, loop->chunk_end ? start : start + turn * step});
    if (loop->chunk_end) body.push_back(Let{loop->chunk_end, start + count});
    append(body, std::move(loop->body));
    if (!loop->chunk_end) body = block_of(serial_loop({turn, index(0), count}, std::move(body)));
    Function task{text("task{}", {module.functions.size()}), {}, {}, {first, count, step}, std::move(body)};
    find_captures(task, module);
    const Value iterations = is_zero(loop->begin) ? loop->end : loop->end - loop->begin;
    // All of a launch's counts are worked out before it starts, so none may load what a phase stores.
    if (output.empty() || !output.back().as<Launch>() || iterations.has(Feature::load)) output.push_back(Launch{});
    output.back().as<Launch>()->phases.push_back({module.functions.size(), iterations, loop->style});
    module.functions.push_back(std::move(task));
  });
}

/// Moves the subroutines and parallel loops of the entry, which is the module's only function so far.
inline void outline_parallel(Module& module) {
  Block body = std::move(module.functions.front().body);
  outline_parallel(body, module);
  module.functions.front().body = std::move(body);
  find_captures(module.functions.front(), module);
}

} // namespace weft::detail
