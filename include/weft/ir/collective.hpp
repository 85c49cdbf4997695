// What the threads of a block do together in a procedure. Each is a call that is the whole value of a statement.
#pragma once

#include "weft/ir/statement.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

/// A group is `width` consecutive threads along x, and a lane is a position in it. The width is a constant.
enum class Collective : std::uint8_t {
  barrier,      ///< ()
  shuffle,      ///< (value, lane, width)
  shuffle_xor,  ///< (value, mask, width)
  shuffle_up,   ///< (value, distance, width)
  shuffle_down, ///< (value, distance, width)
  ballot,       ///< (condition, width): a u64 with a bit for each lane
  none,
};

inline constexpr std::int64_t widest_group = 64;

inline const char* name_of(Collective collective) {
  constexpr const char* names[]{"block.barrier",    "group.shuffle",      "group.shuffle_xor",
                                "group.shuffle_up", "group.shuffle_down", "group.ballot"};
  return names[static_cast<std::size_t>(collective)];
}

inline Value collective_call(Collective collective, Type result, Values operands, const Location& where) {
  Operation operation(name_of(collective), Linkage::native, Effect::memory);
  operation.where = where;
  return call(share(std::move(operation)), result, std::move(operands));
}

/// The call that is the whole value of `statement`, or null.
inline Value call_in(const Statement& statement) {
  const Let* let = statement.as<Let>();
  const Evaluate* evaluate = statement.as<Evaluate>();
  const Value value = let ? let->value : evaluate ? evaluate->value : Value();
  return value && value.is(Kind::call) ? value : Value();
}

inline Collective collective_in(const Statement& statement) {
  const Value value = call_in(statement);
  if (!value || subject<Operation>(value).linkage != Linkage::native) return Collective::none;
  auto which = Collective::barrier;
  while (which != Collective::none && name_of(value) != name_of(which))
    which = static_cast<Collective>(static_cast<int>(which) + 1);
  return which;
}

/// Of a shuffle or a ballot.
inline std::int64_t group_width(const Value& call) {
  return static_cast<std::int64_t>(as_integer(call->operands.back()).value_or(1));
}

} // namespace weft::detail
