// Turns the shuffles and votes of a procedure into the device's own, where a group fits its subgroups, and into
// exchanges through shared memory where not.
//
//   r = shuffle_down(v, 1, 4)   ->   sent[t] = v;  barrier;  r = sent[t % 4 + 1 < 4 ? t + 1 : t];  barrier
#pragma once

#include "weft/ir/collective.hpp"
#include "weft/ir/lanes.hpp"
#include "weft/lower/gpu/measure_grid.hpp"
#include "weft/lower/gpu/runs.hpp"
#include "weft/lower/layout.hpp"

#include <cstdint>
#include <utility>

namespace weft::detail::gpu {

class ExchangeLowerer {
public:
  ExchangeLowerer(const Grid& grid, const DeviceLimits& limits) : grid_(grid), limits_(limits) {}

  /// `body` is that of one block of threads.
  void operator()(Block& body) {
    visit(body, index(0));
    for (const Ref<Buffer>& buffer : scratch_)
      body.insert(body.begin(), Allocate{{buffer}, index(grid_.thread_count() * buffer->held().bytes())});
  }

private:
  static constexpr Type word = type_of<std::uint32_t>;
  static constexpr Type lane_type = type_of<std::int32_t>;

  /// `thread` is the position in the block, as far as the loops around `block` decide it.
  void visit(Block& block, const Value& thread) {
    expand(block, [&](Statement& statement, Block& output) {
      const Collective which = collective_in(statement);
      if (which == Collective::barrier) return output.push_back(barrier());
      if (which != Collective::none) {
        const Value called = call_in(statement);
        const Value result =
            which == Collective::ballot ? ballot(called, thread, output) : shuffled(which, called, thread, output);
        if (const Let* let = statement.as<Let>()) output.push_back(Let{let->variable, result});
        return;
      }
      Value inner = thread;
      if (is_thread_loop(statement)) {
        const Loop& loop = *statement.as<Loop>();
        const Extents strides{1, grid_.threads[0], grid_.threads[0] * grid_.threads[1]};
        inner = thread + loop.variable * strides[loop.style.axis];
      }
      for_each_block(statement, [&](Block& nested) { visit(nested, inner); });
      output.push_back(std::move(statement));
    });
  }

  static Value named(const char* name, const Value& value, Block& output) {
    output.push_back(Let{variable(name, value.type(), SymbolRole::loaded), value});
    return output.back().as<Let>()->variable;
  }

  /// What `read` makes of the values that all the threads have sent.
  Value through_memory(const Value& value, const Value& thread, Block& output, FunctionRef<Value(const Layout&)> read) {
    const auto holds_it = [&](const Ref<Buffer>& buffer) { return buffer->held() == value.type(); };
    if (!any_of(scratch_, holds_it))
      scratch_.push_back(temporary_buffer("sent", value.type(), BufferRole::temporary, Scope::shared));
    const Layout sent =
        Layout::dense(*find_if(scratch_.begin(), scratch_.end(), holds_it), {index(grid_.thread_count())});
    append(output, {Store{sent.buffer, sent.position({thread}), value}, barrier()});
    Value result = named("received", read(sent), output);
    output.push_back(barrier());
    return result;
  }

  static Value source_lane(Collective which, const Value& lane, const Value& operand, std::int64_t width) {
    if (which == Collective::shuffle) return floor_mod(operand, width);
    if (which == Collective::shuffle_xor) return binary(Kind::bit_xor, lane, floor_mod(operand, width));
    const Value distance = maximum(minimum(operand, width), -width);
    const Value other = which == Collective::shuffle_up ? lane - distance : lane + distance;
    return choose(within(other, index(width)), other, lane);
  }

  /// Idle threads take part in a native call too, so its operands are named where only the others compute.
  Value shuffled(Collective which, const Value& called, const Value& thread, Block& output) {
    const std::int64_t width = group_width(called);
    const Value lane = floor_mod(thread, width);
    const Value source = thread - lane + source_lane(which, lane, called[1], width);
    if (!is_native_group(width, limits_))
      return through_memory(called[0], thread, output,
                            [&](const Layout& sent) { return load(sent.buffer, sent.position({source})); });
    const bool is_butterfly = which == Collective::shuffle_xor && called[1].is(Kind::constant);
    const Value operand = is_butterfly
                              ? integer(lane_type, *as_integer(called[1]) & (width - 1))
                              : named("source", convert(lane_type, floor_mod(source, limits_.subgroup)), output);
    const Value value = named("sent", called[0], output);
    Values lanes;
    for (int i = 0; i < value.type().lanes; ++i)
      lanes.push_back(
          sent_in_words(extract_lane(value, i), is_butterfly ? shuffle_name : shuffle_index_name, operand, output));
    return concatenated(std::move(lanes));
  }

  Value ballot(const Value& called, const Value& thread, Block& output) {
    const Type type = called.type();
    const std::int64_t width = group_width(called);
    const Value first = thread - floor_mod(thread, width);
    if (is_native_group(width, limits_)) {
      const Value vote = named("vote", called[0], output);
      const Value all =
          named("votes", native_effect(ballot_name, limits_.subgroup > word.bits ? type : word, {vote}), output);
      const Value own =
          binary(Kind::shift_right, convert(type, all), convert(type, floor_mod(first, limits_.subgroup)));
      return binary(Kind::bit_and, own, integer(type, (Wide{1} << width) - 1));
    }
    return through_memory(convert(word, called[0]), thread, output, [&](const Layout& sent) {
      const Cell votes("votes", type, Scope::local);
      const Value lane = variable("lane");
      const Value bit = binary(Kind::shift_left, convert(type, load(sent.buffer, first + lane)), convert(type, lane));
      append(output, {votes.allocation(), votes.set(zero(type)),
                      serial_loop({lane, index(0), index(width)},
                                  block_of(votes.set(binary(Kind::bit_or, votes.get(), bit))))});
      return votes.get();
    });
  }

  const Grid& grid_;
  const DeviceLimits& limits_;
  /// One for each type.
  Buffers scratch_;
};

} // namespace weft::detail::gpu
