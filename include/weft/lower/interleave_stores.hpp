// Makes one dense store of the strided ones that fill one another's gaps, as those of an unrolled last dimension do.
//
//   B[ramp(i, 2)] = x;  B[ramp(i + 1, 2)] = y   ->   B[ramp(i, 1)] = shuffle<0, 8, 1, 9, ...>(x, y)
#pragma once

#include "weft/lower/densify_accesses.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail {

/// Whether `statement` stores `offset` elements after `first`, and could do so at the same time.
inline bool fills_gap(Statement& statement, const Store& first, std::size_t offset) {
  const Store* store = statement.as<Store>();
  if (!store || store->buffer != first.buffer || store->value.type() != first.value.type() || !is_true(store->guard) ||
      constant_stride(store->position) != constant_stride(first.position))
    return false;
  bool is_independent = true;
  for_each_load(statement,
                [&](const Value& access) { is_independent = is_independent && buffer_of(access) != first.buffer; });
  const Linear distance = modular_form(store->position[0] - first.position[0]);
  return is_independent && distance.terms.empty() && distance.constant == offset;
}

inline void interleave_stores(Block& block) {
  for (std::size_t i = 0; i < block.size(); ++i) {
    for_each_block(block[i], [](Block& inner) { interleave_stores(inner); });
    Store* first = block[i].as<Store>();
    const Wide stride = first ? constant_stride(first->position) : 0;
    if (stride < 2 || stride > widest_dense_stride) continue;
    Values parts;
    while (parts.size() < stride && i + parts.size() < block.size() &&
           fills_gap(block[i + parts.size()], *first, parts.size()))
      parts.push_back(block[i + parts.size()].as<Store>()->value);
    const int count = static_cast<int>(parts.size()), lanes = first->value.type().lanes;
    if (count < stride || std::int64_t{count} * lanes > limits::lanes) continue;
    List<int> picked;
    for (int lane = 0; lane < count * lanes; ++lane) picked.push_back(lane % count * lanes + lane / count);
    *first = {first->buffer, ramp(first->position[0], index(1), std::int64_t{count} * lanes),
              shuffle(std::move(parts), std::move(picked))};
    block.erase(block.begin() + i + 1, block.begin() + i + count);
  }
}

} // namespace weft::detail
