// Makes a GPU's shared array one of unsigned words if a compare-exchange loop works on it, since SPIR-V cannot cast a
// pointer into shared memory. Each element, however narrow, has a word of its own.
//
//   allocate s: f32;  s[i] = x   ->   allocate s: u32;  s[i] = bit_cast<u32>(x)
#pragma once

#include "weft/lower/atomics/expand_atomics.hpp"

#include <utility>

namespace weft::detail::atomics {

inline void keep_in_words(Block& root, const Ref<Buffer>& buffer, Type word) {
  const Ref<Buffer> words =
      temporary_buffer(buffer->name, word.with_lanes(buffer->components), buffer->role, Scope::shared);
  const auto retype = [&](const Value& node) {
    if (node->subject.get() == buffer.get())
      return node.is(Kind::address) ? address(words, node[0]) : of_pattern(node.type(), load(words, node[0], node[1]));
    const bool is_offset = is_atomic(node, Linkage::native) && native_atomic_kind(node) == Atomic::offset;
    return is_offset && buffer_of(node[0]) == words ? zero(word) : node;
  };
  for_each_statement(root, [&](Statement& statement) {
    for_each_value(statement, [&](Value& value) {
      value = rewrite(value, [](const Value& node) { return node.has(Feature::load); }, retype);
    });
    if (auto* allocate = statement.as<Allocate>(); allocate && allocate->tenants.front() == buffer)
      *allocate = {{words}, allocate->bytes * (word.bytes() / buffer->element.bytes()), allocate->memory};
    if (auto* store = statement.as<Store>(); store && store->buffer == buffer) {
      store->buffer = words;
      store->value = convert(word.with_lanes(store->value.type().lanes), to_pattern(store->value));
    }
  });
}

/// An array whose address goes to an extern function keeps its type. That happens only in C, which can cast.
inline void keep_in_words(Block& root) {
  Buffers settled;
  Values loads;
  for_each_statement(root, [&](Statement& statement) {
    for_each_value(statement, [&](Value& value) {
      if (!value.is(Kind::call)) return;
      if (is_atomic(value, Linkage::native) && native_atomic_kind(value) == Atomic::load) loads.push_back(value);
      if (subject<Operation>(value).linkage != Linkage::external) return;
      for (const Value& operand : value->operands)
        if (operand.is(Kind::address)) settled.push_back(buffer_of(operand));
    });
  });
  for (const Value& first : loads) {
    const Ref<Buffer> buffer = buffer_of(first[0]);
    if (buffer->scope != Scope::shared || buffer->element == first.type() || contains(settled, buffer)) continue;
    settled.push_back(buffer);
    keep_in_words(root, buffer, first.type());
  }
}

} // namespace weft::detail::atomics
