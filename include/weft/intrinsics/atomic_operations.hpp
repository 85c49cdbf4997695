// Atomic updates as the IR holds them, and the rules by which a target says which of them it has.
//
// An atomic is a call on an address and one or two operands, which gives the value that was there before. It is the
// whole value of a `Let` or an `Evaluate`.
#pragma once

#include "weft/intrinsics/rule.hpp"
#include "weft/ir/statement.hpp"
#include "weft/support/entry.hpp"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

namespace weft::detail {

enum class Atomic : std::uint8_t {
  add,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  exchange,
  compare_exchange, ///< (address, expected, desired)
  update,           ///< by any other formula; no target has it
  // Every target has these, from which lowering builds the rest. A call of either, or of `compare_exchange`, may have
  // an unsigned type in place of the element's. On a GPU that may be wider, and then means the aligned word around it.
  load,   ///< (address)
  offset, ///< (address): how many bytes into that word it lies, as u32
};

inline const char* name_of(Atomic atomic) {
  constexpr const char* names[]{"atomic_add",    "atomic_min",  "atomic_max",      "atomic_and",
                                "atomic_or",     "atomic_xor",  "atomic_exchange", "atomic_compare_exchange",
                                "atomic_update", "atomic_load", "atomic_offset"};
  return names[static_cast<std::size_t>(atomic)];
}

struct AtomicSetting;

struct AtomicOperation : Operation {
  explicit AtomicOperation(Atomic which) : Operation(name_of(which), Linkage::intrinsic, Effect::memory), kind(which) {}

  Atomic kind;
  /// Variables for the old value and the operands, and the new value in terms of them.
  Values parameters;
  Value formula;
  /// Null unless updates may be combined in any order, starting from this.
  Value identity;
  /// The pass that leaves none of these. Reaching it from here spares the programs without atomics its code.
  void (*lower)(Block& body, const AtomicSetting& setting) = nullptr;
};

/// One of the built-in atomics, on elements of `type`.
WEFT_ENTRY Ref<Operation> atomic_operation(Atomic kind, Type type);

/// The update by `formula`, which is associative and commutative in the scalar variables `old` and `operand`.
/// `identity` may be null. If the formula is that of a built-in atomic, so is the result.
WEFT_ENTRY Ref<Operation> combining_operation(const Value& old, const Value& operand, const Value& formula,
                                              const Value& identity);

inline bool is_atomic(const Value& value, Linkage linkage) {
  if (!value.is(Kind::call)) return false;
  const auto& operation = subject<Operation>(value);
  return operation.linkage == linkage && operation.effect == Effect::memory && operation.name.starts_with("atomic_");
}

/// The call, if `statement` is an atomic that has yet to be lowered. Otherwise null.
inline const Value* atomic_in(const Statement& statement) {
  const Value* value = nullptr;
  if (const auto* let = statement.as<Let>()) value = &let->value;
  if (const auto* evaluate = statement.as<Evaluate>()) value = &evaluate->value;
  return value && is_atomic(*value, Linkage::intrinsic) ? value : nullptr;
}

inline Value native_atomic(Atomic kind, Type type, const Values& operands) {
  return call(share(Operation(name_of(kind), Linkage::native, Effect::memory)), type, operands);
}

/// For an emitter: which of them the native call `value` is.
inline Atomic native_atomic_kind(const Value& value) {
  std::uint8_t kind = 0;
  while (Atomic{kind} != Atomic::offset && name_of(value) != name_of(Atomic{kind})) ++kind;
  return Atomic{kind};
}

/// For an emitter: whether the native call `value` is on the word around a narrower element.
inline bool is_on_whole_word(const Value& value) { return buffer_of(value[0])->element.bytes() < value.type().bytes(); }

inline Rule atomic_rule(Atomic kind, Type type) {
  return untyped_rule(name_of(kind), type, [=](const Values& x) { return native_atomic(kind, type, x); });
}

/// All eight atomics, for the signed and the unsigned integers of each of `widths`.
inline List<Rule> integer_atomic_rules(std::initializer_list<std::uint8_t> widths) {
  List<Rule> rules;
  for (const std::uint8_t bits : widths)
    for (std::uint8_t kind = 0; Atomic{kind} != Atomic::update; ++kind)
      for (const Category sign : {Category::signed_integer, Category::unsigned_integer})
        rules.push_back(atomic_rule(Atomic{kind}, {sign, bits}));
  return rules;
}

} // namespace weft::detail
