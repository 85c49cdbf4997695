// What stands for one use of a microkernel while stages are being placed: loops over the coordinates of its tiles,
// around a call on their elements. Producers see from it what is read, and its reads become loads as any others do.
//
//   for x in [0, 8): for y in [0, 4): for z in [0, 8): for w in [0, 4): tile_call(totals[x], A(i, y), B(w, z))
#pragma once

#include "weft/lower/tensorize/match.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail::tensorize {

inline constexpr const char* tile_call_name = "tile_call";

/// `tiles` are the result, whose element is a load, and then the operands unless this is a reset.
inline Block tile_call(const Counted& microkernel, Routine routine, const Bindings& tiles, const Stages& formals) {
  Operation operation(tile_call_name, Linkage::native, Effect::memory);
  operation.declaration = Ref<Counted>(&microkernel);
  Values elements;
  List<Span> loops;
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    const Values coordinates = fresh_axes(tiles[i].coordinates.size());
    elements.push_back(tiles[i].at(coordinates));
    for (std::size_t axis = 0; axis < coordinates.size(); ++axis)
      loops.push_back({coordinates[axis], index(0), formals[i]->shape[axis]});
  }
  Block block = block_of(Evaluate{
      make(Kind::call, void_type, std::move(elements), share(std::move(operation)), static_cast<Bits>(routine))});
  for (std::size_t i = loops.size(); i-- > 0;) block = block_of(serial_loop(loops[i], std::move(block)));
  return block;
}

struct TileCall {
  Routine routine;
  Bindings tiles;
};

/// The use of `microkernel` that `statement` is, if it is one.
inline Optional<TileCall> as_tile_call(const Statement& statement, const Counted& microkernel, const Stages& formals) {
  Values variables;
  const Statement* inner = &statement;
  for (const Loop* loop = nullptr; (loop = inner->as<Loop>()) && loop->body.size() == 1; inner = &loop->body.front())
    variables.push_back(loop->variable);
  const auto* evaluate = inner->as<Evaluate>();
  if (!evaluate || !evaluate->value.is(Kind::call) ||
      subject<Operation>(evaluate->value).declaration.get() != &microkernel)
    return {};
  TileCall found{static_cast<Routine>(evaluate->value->payload), {}};
  const Value* next = variables.begin();
  for (const Value& element : evaluate->value->operands) {
    const Value* first = std::exchange(next, next + formals[found.tiles.size()]->shape.size());
    found.tiles.push_back({{first, next}, element});
  }
  if (next != variables.end()) return {}; // it is a loop around one
  return found;
}

} // namespace weft::detail::tensorize
