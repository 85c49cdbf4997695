// The loops that mark work for a GPU, and the questions that several passes ask about them.
#pragma once

#include "weft/analysis/bounds.hpp"
#include "weft/ir/operation.hpp"
#include "weft/lower/gpu/launch_plan.hpp"

#include <algorithm>
#include <string>
#include <utility>

namespace weft::detail::gpu {

inline Value native_effect(const char* name, Type result, Values arguments) {
  return call(share(Operation(name, Linkage::native, Effect::memory)), result, std::move(arguments));
}

inline Evaluate barrier() { return {native_effect(barrier_name, void_type, {})}; }

inline bool is_barrier(const Statement& statement) {
  return statement.as<Evaluate>() && is_native_call(statement.as<Evaluate>()->value, barrier_name);
}

inline bool is_shuffle(const Statement& statement) {
  return statement.as<Let>() && is_subgroup_call(statement.as<Let>()->value);
}

/// The mark at the top of a kernel that is part of a procedure.
inline constexpr const char* procedure_name = "procedure";

inline constexpr auto starts_procedure = [](const Statement& statement) {
  return statement.as<Evaluate>() && is_native_call(statement.as<Evaluate>()->value, procedure_name);
};

/// What `value` is in another thread. It is sent in words of 32 bits, by statements that are added to `block`.
inline Value sent_in_words(const Value& value, const char* shuffle, const Value& operand, Block& block) {
  constexpr Type word = type_of<std::uint32_t>;
  const Type type = value.type();
  const Type bits = type.is_bool() ? word : type.with_category(Category::unsigned_integer);
  const Value whole = type.is_bool() ? convert(word, value) : reinterpret(bits, value);
  const auto send = [&](const Value& part) {
    const Value received = variable("other", word, SymbolRole::loaded);
    block.push_back(Let{received, native_effect(shuffle, word, {convert(word, part), operand})});
    return convert(bits, received);
  };
  Value result = send(whole);
  if (bits.bits > word.bits) {
    const Value half = integer(bits, word.bits);
    result = binary(Kind::bit_or, result, binary(Kind::shift_left, send(binary(Kind::shift_right, whole, half)), half));
  }
  return type.is_bool() ? ne(result, 0) : reinterpret(type, result);
}

inline bool uses_tensor_cores(const Statement& statement) {
  return statement.as<Evaluate>() && is_matrix_call(statement.as<Evaluate>()->value);
}

inline constexpr auto is_collective = [](const Statement& statement) {
  return is_barrier(statement) || is_shuffle(statement) || uses_tensor_cores(statement);
};

inline bool is_loop(const Statement& statement, LoopKind kind) {
  return statement.as<Loop>() && statement.as<Loop>()->style.kind == kind;
}

inline constexpr auto is_thread_loop = [](const Statement& statement) {
  return is_loop(statement, LoopKind::gpu_thread);
};

inline constexpr auto is_kernel = [](const Statement& statement) { return is_loop(statement, LoopKind::gpu_kernel); };
inline constexpr auto is_check = [](const Statement& statement) { return statement.as<Check>() != nullptr; };

/// Whether `statement` names a value on the host, which launches then take as a scalar.
inline bool is_host_let(const Statement& statement) {
  return statement.as<Let>() && is_known_at_call(statement.as<Let>()->variable);
}

/// Whether different threads of a block have different work in the statement's own body.
inline constexpr auto deals_out_work = [](const Statement& statement) {
  return is_loop(statement, LoopKind::gpu_thread) || is_loop(statement, LoopKind::gpu_cooperative) ||
         is_loop(statement, LoopKind::gpu_team);
};

/// Whether `test` holds of `root` or of a statement inside it.
inline bool has_statement(Statement& root, FunctionRef<bool(const Statement&)> test) {
  bool found = test(root);
  for_each_block(root, [&](Block& block) {
    found = found || any_of(block, [&](Statement& inner) { return has_statement(inner, test); });
  });
  return found;
}

inline Loop loop_of(LoopKind kind, const Span& span, Block body, std::size_t axis = 0) {
  Loop loop = serial_loop(span, std::move(body));
  loop.style.kind = kind;
  loop.style.axis = axis;
  if (loop.has_width()) loop.width = static_cast<std::int64_t>(as_integer(span.end).value_or(1));
  return loop;
}

/// `body` inside a loop that runs once.
inline Block marked(LoopKind kind, std::string name, Block body) {
  return block_of(loop_of(kind, {variable(std::move(name)), index(0), index(1)}, std::move(body)));
}

inline Block only_if(const Value& condition, Block body) {
  return is_true(condition) ? std::move(body) : block_of(If{condition, std::move(body), {}});
}

inline Value inside(const Span& span) { return both(le(span.begin, span.variable), lt(span.variable, span.end)); }

inline void for_each_value_inside(Statement& root, FunctionRef<void(Value&)> visit) {
  for_each_statement(root, [&](Statement& statement) { for_each_value(statement, visit); });
}

using BufferMap = HashMap<const Entity*, Ref<Buffer>>;

/// A temporary like `buffer`.
inline Ref<Buffer> in_scope(const Buffer& buffer, Scope scope) {
  Buffer copy(buffer.name, buffer.held(), buffer.role);
  copy.scope = scope;
  copy.alignment = buffer.alignment;
  return share(std::move(copy));
}

inline void replace_buffers(Block& block, const BufferMap& replacements) {
  const auto replace = [&](Ref<Buffer>& buffer) {
    if (const auto* found = replacements.find(buffer.get())) buffer = found->second;
  };
  for_each_statement(block, [&](Statement& statement) {
    if (Allocate* allocate = statement.as<Allocate>()) replace(allocate->tenants.front());
    if (Store* store = statement.as<Store>()) replace(store->buffer);
  });
  transform_values(block, [&](const Value& value) {
    return rewrite(
        value, [](const Value& node) { return node.has(Feature::load); },
        [&](const Value& node) {
          const auto* found = node->subject ? replacements.find(node->subject.get()) : nullptr;
          return found ? make(node->kind, node.type(), node->operands, found->second) : node;
        });
  });
}

/// Adds `offset` elements to the position of each access to `buffer`.
inline void shift_accesses(Statement& root, const Ref<Buffer>& buffer, const Value& offset) {
  const auto shifted = [&](const Value& position) {
    const Value scalars = offset * buffer->components;
    return position.is(Kind::ramp) ? ramp(position[0] + scalars, position[1], position.type().lanes)
                                   : position + scalars;
  };
  for_each_statement(root, [&](Statement& statement) {
    for_each_value(statement, [&](Value& value) {
      value = rewrite(
          value, [](const Value& node) { return node.has(Feature::load); },
          [&](const Value& node) {
            if (node->subject.get() != buffer.get()) return node;
            Values operands = node->operands;
            operands[0] = shifted(operands[0]);
            return with_operands(node, std::move(operands));
          });
    });
    if (auto* store = statement.as<Store>(); store && store->buffer == buffer)
      store->position = shifted(store->position);
  });
}

/// Lets `loop` run over a range that is the same in all the iterations of `around`, and gives the condition under
/// which one of its iterations is real. `facts` hold outside `around`.
inline Value widen_over(Loop& loop, const List<Span>& around, Facts& facts) {
  const Value real = inside(loop.span());
  const Value begin = bounds_over(loop.begin, around, facts).low;
  const Value end = loop.has_width() ? index(loop.width) : bounds_over(loop.end, around, facts).high;
  // Bounds that were lost come back as the ends of a range, which no loop could run to.
  const auto is_lost = [&](const Value& before, const Value& after) {
    return (reads_memory(before) || (after.is(Kind::constant) && !before.is(Kind::constant))) &&
           facts.range(after).largest_magnitude() > limits::unrolled;
  };
  if (is_lost(loop.begin, begin) || is_lost(loop.end, end))
    fail("the threads of a block must run loop '{}' together, since they share memory inside it, but its bounds "
         "differ between them with no known limit.\nCompute the shared stage outside that loop.",
         {name_of(loop.variable)});
  loop.begin = begin;
  loop.end = end;
  return real;
}

} // namespace weft::detail::gpu
