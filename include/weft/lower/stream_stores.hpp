// Gives each light loop that fills a long run of an output a second form, with stores that bypass the
// caches. A call takes it where the output is larger than the caches and the run is aligned. An
// ordinary store would first read the line that it overwrites, which costs a third of the bandwidth.
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/lower/lowered.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

/// Whether each statement has more than `most_operations` on vectors, and so is not waiting for memory.
inline bool is_heavy(Block& body, std::size_t most_operations) {
  ValueSet operations;
  transform_values(body, [&](const Value& root) {
    walk(root, [&](const Value& node) {
      return node.type().is_vector() && !node.is(Kind::broadcast) && !node.is(Kind::ramp) && operations.insert(node);
    });
    return root;
  });
  return operations.size() > most_operations * body.size();
}

/// At most the size of an output that is not empty. Intrinsics and floats have been lowered by now, so an extent that
/// has any counts as 1.
inline Value least_bytes(const Buffer& output) {
  Value bytes = index(output.held().bytes());
  for (const Value& extent : output.stage->shape) {
    bool is_plain = !extent.has(Feature::call);
    walk(extent, [&](const Value& node) { return is_plain = is_plain && !node.type().is_float(); });
    if (is_plain) bytes = bytes * extent;
  }
  return bytes;
}

/// When `loop` should stream, or null if it never should. `read_back` are the buffers that the kernel loads.
inline Value streaming_condition(Loop& loop, const Buffers& read_back, const Machine& machine, Facts& facts) {
  constexpr std::size_t most_operations = 48;
  constexpr std::int64_t shortest_run_bytes = 1024; // so that few cache lines are written in part
  if (loop.style.kind != LoopKind::serial) return {};
  if (!any_of(loop.body, [](const Statement& statement) { return statement.as<Store>() != nullptr; })) return {};
  Value condition = always();
  for (Statement& statement : loop.body) {
    if (statement.as<Let>() || statement.as<Evaluate>()) continue;
    const Store* store = statement.as<Store>();
    if (!store || store->buffer->role != BufferRole::output || contains(read_back, store->buffer) ||
        !is_true(store->guard) || !store->position.is(Kind::ramp) || !is_true(store->position[1]))
      return {};
    const std::int64_t element = store->buffer->element.bytes();
    const auto is_sibling = [&](const Statement& other) {
      return other.as<Store>() && other.as<Store>()->buffer == store->buffer;
    };
    const std::int64_t step =
        store->position.type().lanes * std::count_if(loop.body.begin(), loop.body.end(), is_sibling);
    const Value first = store->position[0];
    if (first.has(Feature::load) || first->level > loop.variable->level) return {}; // it is tested outside the loop
    if (store->value.type().bytes() % streaming_alignment != 0 ||
        as_integer(simplify(substitute(first, loop.variable, loop.variable + 1) - first, facts)) != step)
      return {};
    const Value start =
        convert(type_of<std::uint64_t>, address(store->buffer, substitute(first, loop.variable, loop.begin)));
    const Value is_worthwhile = both(lt(index(machine.last_cache_bytes), least_bytes(*store->buffer)),
                                     le(index(shortest_run_bytes / (step * element)), loop.end - loop.begin));
    condition = both(both(condition, simplify(is_worthwhile, facts)), eq(floor_mod(start, streaming_alignment), 0));
  }
  const Values parts = conjuncts(condition);
  return any_of(parts, [](const Value& part) { return is_zero(part); }) || is_heavy(loop.body, most_operations)
             ? Value()
             : conjunction(parts);
}

inline Loop streaming_form(Loop loop) {
  for (Statement& statement : loop.body)
    if (auto* store = statement.as<Store>()) store->caching = Caching::streaming;
  return loop;
}

inline void stream_stores(Block& root, const Machine& machine, Facts& facts) {
  Buffers read_back;
  for_each_statement(root, [&](Statement& statement) {
    for_each_load(statement, [&](const Value& access) {
      if (buffer_of(access)->role == BufferRole::output && !contains(read_back, buffer_of(access)))
        read_back.push_back(buffer_of(access));
    });
  });
  const auto visit = [&](const auto& self, Block& block) -> void {
    for (Statement& statement : block) {
      Loop* loop = statement.as<Loop>();
      const Value condition = loop ? streaming_condition(*loop, read_back, machine, facts) : Value();
      if (!condition) {
        for_each_block(statement, facts, [&](Block& inner) { self(self, inner); });
        continue;
      }
      Block streaming = block_of(streaming_form(*loop));
      Block ordinary = block_of(*loop);
      statement = If{condition, std::move(streaming), std::move(ordinary)};
    }
  };
  visit(visit, root);
}

/// Streaming stores are weakly ordered, so a function that has any ends with a fence.
inline void fence_streams(Module& module) {
  const auto streams = [](Statement& statement) {
    return statement.as<Store>() && statement.as<Store>()->caching == Caching::streaming;
  };
  for (Function& function : module.functions)
    if (any_statement(function.body, streams))
      function.body.push_back(
          Evaluate{call(share(Operation("stream_fence", Linkage::native, Effect::memory)), void_type, {})});
}

} // namespace weft::detail
