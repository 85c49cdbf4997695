// Translates loads and stores. Global memory is reached through device addresses, which unlike descriptors need no
// more than an element's alignment, and know no storage range.
#pragma once

#include "weft/ir/statement.hpp"
#include "weft/targets/vulkan/emit_operation.hpp"

#include <cstdint>
#include <string>

namespace weft::detail::vulkan {

inline constexpr SpvStorageClass global_storage = SpvStorageClassPhysicalStorageBuffer;

enum class Use : std::uint8_t {
  read_only,
  written,
  coherent, ///< threads read what others wrote before a barrier
};

/// An array that an entry point can reach.
struct Place {
  Id base = 0;
  SpvStorageClass storage = global_storage;
  Type element;
  Use use = Use::written;
  /// That of `base`.
  Id type = 0;

  bool is_global() const { return storage == global_storage; }
  /// A bool is a byte in memory.
  Type stored() const { return element.is_bool() ? type_of<std::uint8_t> : element; }
};

/// The type of a pointer to a global array.
inline Id global_array_type(Assembler& module, const Place& place, const std::string& name) {
  const Type stored = place.stored();
  if (stored.bits == 8) module.require(SpvCapabilityStorageBuffer8BitAccess);
  if (stored.bits == 16) module.require(SpvCapabilityStorageBuffer16BitAccess);
  const Id elements = module.new_type(SpvOpTypeRuntimeArray, {module.type(stored)});
  module.decorate(elements, {SpvDecorationArrayStride, static_cast<Word>(stored.bytes())});
  const Id block = module.new_type(SpvOpTypeStruct, {elements});
  module.name(elements, name + "_elements");
  module.name(block, name + "_buffer");
  module.decorate(block, {SpvDecorationBlock});
  module.decorate_member(block, 0, {SpvDecorationOffset, 0});
  if (place.use == Use::read_only) module.decorate_member(block, 0, {SpvDecorationNonWritable});
  if (place.use == Use::coherent) module.decorate_member(block, 0, {SpvDecorationCoherent});
  const Id pointer = module.pointer_to(global_storage, block);
  module.name(pointer, name + "_address");
  return pointer;
}

/// An index and its type.
struct Position {
  Id id;
  Type type;
};

inline Id emit_address(Writer& out, const Place& place, const Position& position) {
  // An access chain takes its indices for signed. In the 4 GiB that a buffer may have, only bytes get that far.
  const bool may_look_negative = position.type == word_type && place.is_global() && place.stored().bits == 8;
  const Type wide = position.type.bits < 32 ? word_type : may_look_negative ? index_type : position.type;
  const Id subscript = emit_cast(out, wide, position.type, position.id);
  const Id pointer = out.module.pointer_to(place.storage, out.module.type(place.stored()));
  return out.compute(SpvOpAccessChain, pointer,
                     place.is_global() ? Words{place.base, out.module.word(0), subscript}
                                       : Words{place.base, subscript});
}

inline Words alignment_for(const Place& place, Type accessed) {
  return place.is_global() ? Words{SpvMemoryAccessAlignedMask, static_cast<Word>(accessed.bytes())} : Words{};
}

inline Id emit_load(Writer& out, const Place& place, const Position& position) {
  const Type stored = place.stored();
  const Id loaded =
      out.compute(SpvOpLoad, stored, Words{emit_address(out, place, position)} + alignment_for(place, stored));
  return emit_cast(out, place.element, stored, loaded);
}

inline void emit_store(Writer& out, const Place& place, const Position& position, Id value) {
  const Type stored = place.stored();
  out.act(SpvOpStore, Words{emit_address(out, place, position), emit_cast(out, stored, place.element, value)} +
                          alignment_for(place, stored));
}

/// An access to consecutive elements. A SPIR-V vector has at most four lanes, so narrower ones travel inside words.
class VectorAccess {
public:
  VectorAccess(Writer& out, const Place& place, const Position& first, Word lanes)
      : out_(out), place_(place), first_(first), lanes_(lanes), whole_(place.element.with_lanes(lanes)),
        part_(place.element) {
    if (lanes <= 4) return;
    part_ = place.element.with_lanes(4 / std::min<std::int64_t>(place.element.bytes(), 4));
    whole_ = word_type.with_lanes(whole_.bytes() / 4);
  }

  Words load() {
    Words values;
    if (!is_one_instruction()) {
      for (Word lane = 0; lane < lanes_; ++lane) values.push_back(emit_load(out_, place_, position_of(lane)));
      return values;
    }
    const Id whole = out_.compute(SpvOpLoad, whole_, Words{pointer()} + alignment_for(place_, whole_));
    for (const Id piece : taken_apart(whole, whole_))
      append(values, taken_apart(emit_bit_cast(out_, part_, whole_.scalar(), piece), part_));
    return values;
  }

  void store(const Words& values) {
    if (!is_one_instruction()) {
      for (Word lane = 0; lane < lanes_; ++lane) emit_store(out_, place_, position_of(lane), values[lane]);
      return;
    }
    Words pieces;
    for (const Id* next = values.begin(); next != values.end(); next += part_.lanes) {
      const Id part =
          part_.is_vector() ? out_.compute(SpvOpCompositeConstruct, part_, Words(next, next + part_.lanes)) : *next;
      pieces.push_back(emit_bit_cast(out_, whole_.scalar(), part_, part));
    }
    const Id whole = out_.compute(SpvOpCompositeConstruct, whole_, pieces);
    out_.act(SpvOpStore, Words{pointer(), whole} + alignment_for(place_, whole_));
  }

private:
  /// Only a device address can be cast, and casting one loses its coherence.
  bool is_one_instruction() const { return place_.is_global() && place_.use != Use::coherent && whole_.lanes <= 4; }

  Id pointer() {
    const Id type = out_.module.pointer_to(global_storage, out_.module.type(whole_));
    return out_.compute(SpvOpBitcast, type, {emit_address(out_, place_, first_)});
  }

  Position position_of(Word lane) {
    if (lane == 0) return first_;
    return {out_.compute(SpvOpIAdd, first_.type, {first_.id, out_.module.constant(first_.type, lane)}), first_.type};
  }

  Words taken_apart(Id value, Type type) {
    if (!type.is_vector()) return {value};
    Words lanes;
    for (Word lane = 0; lane < type.lanes; ++lane)
      lanes.push_back(out_.compute(SpvOpCompositeExtract, type.scalar(), {value, lane}));
    return lanes;
  }

  Writer& out_;
  const Place& place_;
  Position first_;
  Word lanes_;
  /// What is moved, and what each of its lanes holds.
  Type whole_;
  Type part_;
};

} // namespace weft::detail::vulkan
