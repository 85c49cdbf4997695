// Combines one partial result from each thread of a loop: by shuffles within a subgroup, and otherwise by a tree in
// a buffer that the threads share. `map_threads` and `insert_barriers` then treat it like any other code.
//
//   thread t in [0, 4): own = ...   ->   thread t: partial[t] = own;   thread t < 2: partial[t] += partial[t + 2];  ...
#pragma once

#include "weft/lower/gpu/nests.hpp"
#include "weft/lower/layout.hpp"

#include <bit>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail::gpu {

class ThreadReduction {
public:
  /// The total goes to `indices` of `target`.
  ThreadReduction(const Reducer& reducer, std::string name, const Layouts& target, Values indices,
                  std::int64_t subgroup, Facts& facts)
      : reducer_(reducer), name_(std::move(name)), target_(target), indices_(std::move(indices)),
        subgroup_(can_shuffle(reducer) ? subgroup : 1), facts_(facts), own_(buffers(".own", {})) {}

  /// Where the body of the loop leaves its thread's result.
  const Layouts& own() const { return own_; }

  /// `loop` is a thread loop of at most `width` iterations.
  Block around(Loop loop, std::int64_t width) {
    const std::int64_t group = loop.style.axis == 0 ? std::min(subgroup_, power_of_two_above(width)) : 1;
    const std::int64_t groups = (width + group - 1) / group;
    const Value thread = loop.variable;
    const Layouts partial = groups > 1 ? buffers(".partial", {index(groups)}) : Layouts{};

    Block body = allocations(own_, {});
    for (std::size_t slot = 0; slot < own_.size(); ++slot)
      append(body, store_tuple({own_[slot]}, {}, {reducer_.identity[slot]}));
    append(body, only_if(inside(loop.span()), std::move(loop.body)));
    if (group > 1) body.push_back(butterfly(group));
    append(body, only_if(eq(floor_mod(thread, group), 0),
                         groups > 1 ? store_tuple(partial, {floor_div(thread, group)}, load_tuple(own_, {}))
                                    : store_tuple(target_, indices_, load_tuple(own_, {}))));

    Block block = allocations(partial, {index(groups)});
    block.push_back(
        loop_of(LoopKind::gpu_thread, {thread, index(0), index(groups * group)}, std::move(body), loop.style.axis));
    if (groups > 1) append(block, group > 1 ? next_round(partial, groups) : tree(partial, groups, loop.style.axis));
    return block;
  }

private:
  static std::int64_t power_of_two_above(std::int64_t count) {
    return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
  }

  /// Idle threads shuffle too, so combining what they hold must be harmless.
  static bool can_shuffle(const Reducer& reducer) {
    bool harmless = !reads_memory(bundle(reducer.combined));
    for (const Value& called : collect(bundle(reducer.combined), Feature::call, Kind::call))
      harmless = harmless && subject<Operation>(called).linkage == Linkage::intrinsic;
    return harmless && all_of(reducer.identity, [](const Value& value) { return !value.type().is_vector(); });
  }

  Layouts buffers(const char* suffix, const Values& extents) const {
    Layouts layouts;
    for (const Value& identity : reducer_.identity)
      layouts.push_back(
          Layout::dense(temporary_buffer(name_ + suffix, identity.type(), BufferRole::temporary), extents));
    return layouts;
  }

  Block allocations(const Layouts& layouts, const Values& extents) const {
    Block block;
    for (const Layout& layout : layouts) block.push_back(allocation(layout.buffer, extents, facts_));
    return block;
  }

  Loop butterfly(std::int64_t group) const {
    const Value step = variable(name_ + ".step");
    const Value mask = convert(type_of<std::int32_t>, binary(Kind::shift_right, index(group / 2), step));
    Block body;
    const Values mine = load_tuple(own_, {});
    const Values theirs =
        transformed(mine, [&](const Value& value) { return sent_in_words(value, shuffle_name, mask, body); });
    append(body, store_tuple(own_, {}, reducer_.combine(mine, theirs)));
    const int steps = std::countr_zero(static_cast<std::uint64_t>(group));
    return loop_of(LoopKind::unrolled, {step, index(0), index(steps)}, std::move(body));
  }

  Block next_round(const Layouts& partial, std::int64_t count) const {
    ThreadReduction next(reducer_, name_, target_, indices_, subgroup_, facts_);
    const Value thread = variable(name_ + ".group");
    return next.around(loop_of(LoopKind::gpu_thread, {thread, index(0), index(count)},
                               store_tuple(next.own_, {}, load_tuple(partial, {thread}))),
                       count);
  }

  Block tree(const Layouts& partial, std::int64_t count, std::size_t axis) const {
    Block block;
    while (count > 1) {
      const std::int64_t kept = power_of_two_above(count) / 2;
      const Value thread = variable(name_ + ".lane");
      const Values sum = reducer_.combine(load_tuple(partial, {thread}), load_tuple(partial, {thread + kept}));
      Block step = kept > 1 ? store_tuple(partial, {thread}, sum) : store_tuple(target_, indices_, sum);
      block.push_back(loop_of(LoopKind::gpu_thread, {thread, index(0), index(count - kept)}, std::move(step), axis));
      count = kept;
    }
    return block;
  }

  const Reducer& reducer_;
  std::string name_;
  const Layouts& target_;
  Values indices_;
  std::int64_t subgroup_;
  Facts& facts_;
  Layouts own_;
};

} // namespace weft::detail::gpu
