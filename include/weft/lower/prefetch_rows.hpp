// Where each turn of a loop runs several loops along rows, makes the heaviest of them prefetch what the others will
// read of the inputs in the next turn. Memory then works while the processor does.
//
//   for y: for x: t[x] = A[y, x];  for x: B[y, x] = f(t[x])   ->   ...;  for x: prefetch(&A[y + 1, x]); B[y, x] =
//   f(t[x])
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/lower/insert_prefetch.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

class RowPrefetcher {
public:
  RowPrefetcher(Loop& turns, const Machine& machine, Facts& facts) : turns_(turns), machine_(machine), facts_(facts) {}

  /// Returns whether a turn runs along the rows of several stages.
  bool prefetch() {
    constexpr std::size_t most_streams = 4;
    visit(turns_.body, Substitution(turns_.variable, turns_.variable + 1));
    erase_if(streams_, [&](const Stream& stream) { return stream.loop == heaviest_; });
    if (filled_.size() < 2) return false;
    if (streams_.size() > most_streams) return true;
    Block body;
    for (const auto& [buffer, start, loop] : streams_)
      for (Wide lane = 0; lane < heaviest_lanes_; lane += machine_.cache_line_bytes / buffer->element.bytes())
        body.push_back(prefetch_of(buffer, start + heaviest_->variable * heaviest_lanes_ + integer(index_type, lane)));
    append(body, std::move(heaviest_->body));
    heaviest_->body = std::move(body);
    return true;
  }

private:
  struct Stream {
    Ref<Buffer> buffer;
    /// Of its row, in the next turn.
    Value start;
    const Loop* loop;
  };

  /// `next` takes a position to the first iteration of the loops around `block`, in the next turn.
  void visit(Block& block, const Substitution& next) {
    for (Statement& statement : block) {
      Loop* loop = statement.as<Loop>();
      if (If* branch = statement.as<If>()) visit(branch->then_block, next);
      if (!loop || loop->style.kind != LoopKind::serial) continue;
      if (all_of(loop->body,
                 [](const Statement& inner) { return inner.as<Let>() || inner.as<Store>() || inner.as<Allocate>(); })) {
        note_row(*loop, next);
        continue;
      }
      Substitution inside = next;
      inside.bind(loop->variable, next(loop->begin));
      visit(loop->body, inside);
    }
  }

  void note_row(Loop& loop, const Substitution& next) {
    constexpr Wide shortest_row = 256;
    // A tile of accumulators has no time to spare.
    const Store* last = loop.body.empty() ? nullptr : loop.body.back().as<Store>();
    if (!last || last->buffer->role == BufferRole::accumulator) return;
    ValueSet operations;
    std::int64_t lanes = 0;
    for (Statement& statement : loop.body) {
      for_each_value(statement, [&](Value& root) {
        walk(root, [&](const Value& node) {
          return node.type().is_vector() && !node.is(Kind::broadcast) && !node.is(Kind::ramp) &&
                 operations.insert(node);
        });
      });
      for_each_load(statement, [&](const Value& access) {
        const Value& position = access[0];
        if (!position.is(Kind::ramp) || !is_true(position[1]) || !is_true(guard_of(access))) return;
        const int width = position.type().lanes;
        if (modular_form(position[0]).coefficient_of(loop.variable) != width) return;
        if (facts_.range(loop.end).high * width < shortest_row) return;
        lanes = width;
        if (buffer_of(access)->role == BufferRole::input && !position.has(Feature::load))
          note_stream(buffer_of(access), next(substitute(position[0], loop.variable, index(0))), loop);
      });
    }
    if (lanes > 0 && !contains(filled_, last->buffer)) filled_.push_back(last->buffer);
    if (lanes == 0 || operations.size() <= most_operations_) return;
    heaviest_ = &loop;
    heaviest_lanes_ = lanes;
    most_operations_ = operations.size();
  }

  void note_stream(const Ref<Buffer>& buffer, const Value& position, const Loop& loop) {
    const Facts::Scope scope(facts_);
    facts_.enter(turns_.span());
    Linear form = modular_form(simplify(position, facts_));
    form.constant = 0; // so the taps of a stencil are one stream
    const Value start = form.value();
    // What the turn names or loads is not at hand in another of its loops.
    const bool is_at_hand = !start.has(Feature::load) && start->level == turns_.variable->level;
    const auto is_same = [&](const Stream& stream) { return stream.buffer == buffer && stream.start == start; };
    if (is_at_hand && !any_of(streams_, is_same)) streams_.push_back({buffer, start, &loop});
  }

  Loop& turns_;
  const Machine& machine_;
  Facts& facts_;
  List<Stream> streams_;
  Buffers filled_;
  Loop* heaviest_ = nullptr;
  std::int64_t heaviest_lanes_ = 0;
  std::size_t most_operations_ = 0;
};

/// Returns whether `block` holds a loop that it applies to. Only the innermost count.
inline bool prefetch_rows(Block& block, const Machine& machine, Facts& facts) {
  bool found = false;
  for (Statement& statement : block) {
    bool is_inside = false;
    for_each_block(statement, facts,
                   [&](Block& inner) { is_inside = prefetch_rows(inner, machine, facts) || is_inside; });
    Loop* loop = statement.as<Loop>();
    if (is_inside || (loop && loop->style.kind == LoopKind::serial && RowPrefetcher(*loop, machine, facts).prefetch()))
      found = true;
  }
  return found;
}

} // namespace weft::detail
