// What a call node says about the function that it calls. The IR knows no intrinsic by name.
#pragma once

#include "weft/ir/value.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace weft::detail {

enum class Linkage : std::uint8_t {
  intrinsic, ///< a rule or a portable expansion replaces it before code is emitted
  native,    ///< the target's own operation of this name, which applies lane by lane
};

enum class Effect : std::uint8_t {
  none,   ///< may be shared, moved or dropped
  memory, ///< runs exactly where it is written, as a prefetch or an atomic update does
};

struct Operation : Entity {
  /// The reference meaning, given the type of the first operand.
  using Meaning = Bits (*)(Type, std::span<const Bits>);

  Operation(std::string label, Linkage how, Effect does = Effect::none, Meaning reference = nullptr)
      : Entity(std::move(label)), linkage(how), effect(does), meaning(reference) {}

  Linkage linkage;
  Effect effect;
  Meaning meaning;
};

inline Value call(const Ref<Operation>& operation, Type result, Values arguments) {
  return make(Kind::call, result, std::move(arguments), operation);
}

} // namespace weft::detail
