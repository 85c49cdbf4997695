// A copy of a small tensor, in which one thread or block gathers its updates, to merge them when it is done. That is
// the same as updating the tensor if nothing else looks at it meanwhile, and the updates may come in any order.
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/lower/atomics/expand_atomics.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail::atomics {

/// A tensor that some statements only accumulate into.
struct Accumulated {
  Ref<Buffer> buffer;
  Ref<AtomicOperation> operation;
  /// Its scalars lie at positions in [first, first + count), perhaps with gaps.
  Value first{};
  Value count{};
};

inline bool updates(const Statement& statement, const Ref<Buffer>& buffer) {
  const Value* atomic = atomic_in(statement);
  return atomic && buffer_of((*atomic)[0]) == buffer;
}

/// Whether all that `body` does with the buffer is to apply one operation to it, and ignore the results.
inline bool only_accumulates(Block& body, const Accumulated& tensor) {
  return !any_statement(body, [&](Statement& statement) {
    int accesses = 0;
    for_each_load(statement, [&](const Value& access) { accesses += buffer_of(access) == tensor.buffer; });
    if (const auto* store = statement.as<Store>()) accesses += store->buffer == tensor.buffer;
    if (const auto* allocate = statement.as<Allocate>()) accesses += contains(allocate->tenants, tensor.buffer);
    if (!updates(statement, tensor.buffer) || !statement.as<Evaluate>()) return accesses > 0;
    const auto& own = subject<AtomicOperation>(*atomic_in(statement));
    return accesses > 1 || (own.kind == Atomic::update ? &own != tensor.operation.get() //
                                                       : own.kind != tensor.operation->kind);
  });
}

/// Finds where copies can stand in.
class CopyPlanner {
public:
  CopyPlanner(Block& root, const AtomicSetting& setting) : setting_(setting) {
    for_each_statement(root, [&](Statement& statement) {
      if (statement.as<Allocate>()) allocations_.push_back(statement);
      if (statement.as<Subroutine>()) append(in_subroutines_, buffers_used(statement));
    });
  }

  List<Accumulated> accumulated_in(Block& body) const {
    List<Accumulated> found;
    Buffers seen = in_subroutines_;
    for_each_statement(body, [&](Statement& statement) {
      const Value* atomic = atomic_in(statement);
      if (!atomic || contains(seen, buffer_of((*atomic)[0]))) return;
      Accumulated tensor{buffer_of((*atomic)[0]), Ref<AtomicOperation>((*atomic)->subject.get())};
      seen.push_back(tensor.buffer);
      if (!tensor.operation->identity || !only_accumulates(body, tensor)) return;
      measure(tensor);
      if (tensor.count && is_known_at_call(tensor.count)) found.push_back(std::move(tensor));
    });
    return found;
  }

  /// Roughly how often one run of `body` updates `buffer`. It depends on none of `indices`.
  Value updates_in(Block& body, const Ref<Buffer>& buffer, const Values& indices) const {
    Value total = index(0);
    for (Statement& statement : body) {
      if (updates(statement, buffer)) total = total + 1;
      const Loop* loop = statement.as<Loop>();
      for_each_block(statement, [&](Block& inner) {
        const Value each = updates_in(inner, buffer, indices);
        total = total + (loop ? each * trips(*loop, indices) : each);
      });
    }
    return simplify(minimum(total, plenty), setting_.facts);
  }

  static Value trips(const Loop& loop, const Values& indices) {
    constexpr std::int64_t guess = 16;
    const Value count = loop.end - loop.begin;
    if (loop.is_endless() || !is_known_at_call(count) || depends_on_any(count, indices)) return index(guess);
    return maximum(minimum(count, plenty), 0);
  }

private:
  /// More updates than any copy has elements.
  static constexpr std::int64_t plenty = std::int64_t{1} << 24;

  void measure(Accumulated& tensor) const {
    const Buffer& buffer = *tensor.buffer;
    for (const Statement& statement : allocations_) {
      if (!contains(statement.as<Allocate>()->tenants, tensor.buffer)) continue;
      tensor.first = index(0);
      tensor.count = simplify(floor_div(statement.as<Allocate>()->bytes, buffer.element.bytes()), setting_.facts);
    }
    for (const BoundTensor& argument : setting_.tensors) {
      if (argument.buffer != tensor.buffer) continue;
      const Values& shape = buffer.stage->shape;
      Value lowest = index(0), highest = index(0);
      for (std::size_t axis = 0; axis < argument.strides.size(); ++axis) {
        const Value reach = maximum(shape[axis] - 1, 0) * argument.strides[axis];
        lowest = lowest + minimum(reach, 0);
        highest = highest + maximum(reach, 0);
      }
      const Value row = shape.empty() ? index(1) : shape.back();
      tensor.first = simplify(lowest * buffer.components, setting_.facts);
      tensor.count = simplify((highest - lowest + row) * buffer.components, setting_.facts);
    }
  }

  const AtomicSetting& setting_;
  Block allocations_;
  Buffers in_subroutines_;
};

/// The copy stands in where `is_used` holds. Elsewhere it has no elements, and updates go to the tensor.
struct PrivateCopy {
  PrivateCopy(Accumulated original, Scope scope, const Value& condition, Facts& facts)
      : tensor(std::move(original)), buffer(temporary_buffer(tensor.buffer->name + ".private", tensor.buffer->element,
                                                             BufferRole::temporary, scope)),
        is_used(simplify(both(le(index(0), tensor.count), condition), facts)),
        count(simplify(unary(Kind::size, choose(is_used, tensor.count, index(0))), facts)) {}

  Store clear(const Value& position) const { return {buffer, position, tensor.operation->identity}; }

  /// A loop with one update is chosen between as a whole, which lets it become vectors.
  void redirect(Block& body) const {
    for (Statement& statement : body) {
      if (!updates(statement, tensor.buffer) && !is_loop_of_one_update(statement)) {
        for_each_block(statement, [&](Block& inner) { redirect(inner); });
        continue;
      }
      If choice{is_used, block_of(statement), block_of(statement)};
      for_each_statement(choice.then_block, [&](Statement& inner) {
        if (!updates(inner, tensor.buffer)) return;
        Value& atomic = inner.as<Evaluate>()->value;
        atomic = with_operands(atomic, {address(buffer, atomic[0][0] - tensor.first), atomic[1]});
      });
      statement = std::move(choice);
    }
  }

  bool is_loop_of_one_update(const Statement& statement) const {
    const Loop* const loop = statement.as<Loop>();
    return loop && !loop->body.empty() && updates(loop->body.back(), tensor.buffer) &&
           all_of(loop->body, [&](const Statement& inner) {
             return &inner == &loop->body.back() || inner.as<Check>() || (inner.as<Let>() && !atomic_in(inner));
           });
  }

  /// Skipping what is still the identity also keeps it out of the gaps between a tensor's rows.
  Block merge(const Value& position) const {
    Block block;
    const Value part = named(block, "part", load(buffer, position));
    const Value update = call(tensor.operation, part.type(), {address(tensor.buffer, tensor.first + position), part});
    block.push_back(If{ne(to_pattern(part), to_pattern(tensor.operation->identity)), block_of(Evaluate{update}), {}});
    return block;
  }

  Accumulated tensor;
  Ref<Buffer> buffer;
  Value is_used;
  Value count;
};

} // namespace weft::detail::atomics
