// Value numbering for emitters: what an expression was last translated to, for as long as that stays usable.
#pragma once

#include "weft/ir/statement.hpp"
#include "weft/support/function_ref.hpp"
#include "weft/support/optional.hpp"

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

/// Keeps time, to tell which expressions may have changed since some moment. It recurses along expressions.
class Changes {
public:
  /// Call after a store, for its buffer and for any that may overlap it.
  void forget_loads(const Buffer& buffer) { stored_at_[group_of(buffer)] = ++clock_; }

  /// Call wherever any memory may change, which includes the top of a loop.
  void forget_loads() { stored_at_.fill(++clock_); }

protected:
  std::uint64_t now() const { return clock_; }
  void forget_expressions() { rebound_at_ = ++clock_; }

  bool is_unchanged(const Value& value, std::uint64_t since) {
    if (value.is(Kind::variable)) return true;
    for (std::uint64_t groups = groups_read(value); groups != 0; groups &= groups - 1)
      if (stored_at_[static_cast<std::size_t>(std::countr_zero(groups))] > since) return false;
    return rebound_at_ <= since;
  }

private:
  static constexpr std::size_t group_count = 64;

  /// Buffers beyond the first 64 share a group with another, which only costs a repeated load.
  std::size_t group_of(const Buffer& buffer) {
    return groups_.emplace(&buffer, groups_.size() % group_count).first->second;
  }

  std::uint64_t groups_read(const Value& value) {
    if (!value.has(Feature::load)) return 0;
    if (const auto* known = read_.find(value)) return known->second;
    std::uint64_t groups = value.is(Kind::load) ? std::uint64_t{1} << group_of(subject<Buffer>(value)) : 0;
    for (const Value& operand : value->operands) groups |= groups_read(operand);
    return read_[value] = groups;
  }

  HashMap<const Buffer*, std::size_t> groups_;
  ValueMap<std::uint64_t> read_;
  std::array<std::uint64_t, group_count> stored_at_{};
  std::uint64_t rebound_at_ = 0;
  std::uint64_t clock_ = 0;
};

template <class Result> class KnownValues : public Changes {
public:
  /// Null if `value` has to be computed here.
  const Result* find(const Value& value) {
    const auto* known = known_.find(value);
    return known && is_unchanged(value, known->second.time) ? &known->second.result : nullptr;
  }

  void remember(const Value& value, Result result) {
    const auto [entry, is_new] = known_.emplace(value);
    undo_.push_back({value, is_new ? Optional<Known>() : entry->second});
    entry->second = {std::move(result), now()};
  }

  /// Copies of one block define the same variable again, which outdates what was computed from it.
  void bind(const Value& variable, Result result) {
    if (known_.contains(variable)) forget_expressions();
    remember(variable, std::move(result));
  }

  /// Runs `action`, which writes code that does not dominate what follows.
  void in_scope(FunctionRef<void()> action) {
    const std::size_t outer = undo_.size();
    action();
    for (; undo_.size() > outer; undo_.pop_back()) {
      const Undo& last = undo_.back();
      if (last.previous) known_[last.value] = *last.previous;
      else known_.erase(last.value);
    }
  }

private:
  struct Known {
    Result result{};
    std::uint64_t time = 0;
  };
  struct Undo {
    Value value;
    Optional<Known> previous;
  };

  ValueMap<Known> known_;
  List<Undo> undo_;
};

} // namespace weft::detail
