// The members of `Builder` through which the threads of a block work together. All of them must reach each one.
#pragma once

#include "weft/ir/collective.hpp"
#include "weft/language/operators.hpp"
#include "weft/language/recorder.hpp"

#include <concepts>
#include <cstdint>
#include <utility>

namespace weft::detail {

/// Lets a CPU run the procedure's block and thread loops. `lower/run_threads_in_turn.hpp` defines it, so that only a
/// program which has such loops pays for compiling that.
WEFT_ENTRY void allow_threads(const Recording& recording);

template <class X> Value one_condition(const X& condition) {
  constexpr bool is_bool = std::same_as<ElementOf<X>, bool>;
  report<unless(is_bool, Mistake::needs_condition)>();
  if constexpr (is_bool) return own_value(condition);
  else return {};
}

/// A group is `width` consecutive threads along x, and a thread's lane is its position in its group. The width is a
/// power of two up to 64, whatever the device's own.
class BlockStatements {
public:
  /// Waits for all the threads of the block, and makes what each has stored visible to the others.
  void barrier(Location where = Location::current()) { run_together(Collective::barrier, void_type, {}, where); }

  /// What `value` is in the lane `lane` modulo `width`.
  template <Operand X, Operand Lane>
  [[nodiscard]] auto shuffle(const X& value, const Lane& lane, int width, Location where = Location::current()) {
    return exchange(Collective::shuffle, value, lane, width, where);
  }

  /// What `value` is in the lane that differs from this one by the bits of `mask`.
  template <Operand X, Operand Mask>
  [[nodiscard]] auto shuffle_xor(const X& value, const Mask& mask, int width, Location where = Location::current()) {
    return exchange(Collective::shuffle_xor, value, mask, width, where);
  }

  /// Moves each `value` to the lane `distance` higher. A lane that receives none keeps its own.
  template <Operand X, Operand Distance>
  [[nodiscard]] auto shuffle_up(const X& value, const Distance& distance, int width,
                                Location where = Location::current()) {
    return exchange(Collective::shuffle_up, value, distance, width, where);
  }

  template <Operand X, Operand Distance>
  [[nodiscard]] auto shuffle_down(const X& value, const Distance& distance, int width,
                                  Location where = Location::current()) {
    return exchange(Collective::shuffle_down, value, distance, width, where);
  }

  /// Bit k is set if `condition` holds in lane k.
  template <Operand X>
  [[nodiscard]] Expr<std::uint64_t> ballot(const X& condition, int width, Location where = Location::current()) {
    return as_expr<std::uint64_t>(votes(one_condition(condition), width, where));
  }

  template <Operand X>
  [[nodiscard]] Expr<bool> any(const X& condition, int width, Location where = Location::current()) {
    return as_expr<bool>(ne(votes(one_condition(condition), width, where), 0));
  }

  template <Operand X>
  [[nodiscard]] Expr<bool> all(const X& condition, int width, Location where = Location::current()) {
    return as_expr<bool>(eq(votes(negation(one_condition(condition)), width, where), 0));
  }

protected:
  explicit BlockStatements(Recording recording) : inside_(std::move(recording)) {}

  Recording inside_;

private:
  friend Access;

  Value run_together(Collective which, Type result, Values operands, const Location& where) {
    allow_threads(inside_);
    return inside_->run(collective_call(which, result, std::move(operands), where));
  }

  static Value checked_width(int width, const Location& where) {
    if (width < 1 || width > widest_group || (width & (width - 1)) != 0)
      fail(where, "a group cannot have {} threads. Use a power of two up to {}.", {width, widest_group});
    return index(width);
  }

  template <class X, class Source>
  auto exchange(Collective which, const X& value, const Source& operand, int width, const Location& where) {
    const Value sent = own_value(value);
    return as_expr<ElementOf<X>>(run_together(
        which, sent.type(), {sent, index_value<Mistake::needs_integer>(operand), checked_width(width, where)}, where));
  }

  Value votes(const Value& condition, int width, const Location& where) {
    return run_together(Collective::ballot, type_of<std::uint64_t>, {condition, checked_width(width, where)}, where);
  }
};

} // namespace weft::detail
