// Lays out a packed operand, and builds the loops that fill it. They read the source along its rows, whatever order
// the pack has, and write whole vectors, with zeros beyond an edge.
#pragma once

#include "weft/analysis/bounds.hpp"
#include "weft/lower/insert_prefetch.hpp"
#include "weft/lower/layout.hpp"
#include "weft/lower/transpose_vectors.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

/// An expression, and the loops along which it varies.
struct PackedOperand {
  Value value;
  /// A load in it, whose rows the copy follows.
  Value source;
  /// Outermost first, with no bodies.
  List<Loop> loops;
  /// The value may be computed only where this holds.
  Value guard = always();
};

class PackFiller {
public:
  /// `facts` hold where the pack is filled.
  PackFiller(PackedOperand operand, const Machine& machine, Facts& facts)
      : operand_(std::move(operand)), loops_(operand_.loops), facts_(facts),
        lanes_(std::max<std::int64_t>(machine.vector_bytes / operand_.value.type().bytes(), 1)),
        buffer_(temporary_buffer(buffer_of(operand_.source)->name + ".packed", operand_.value.type(),
                                 BufferRole::temporary)) {
    const bool has_lanes = loops_.back().style.kind == LoopKind::vectorized;
    Value dense = dense_loop();
    // What is only ever broadcast may keep the order of its source.
    if (!has_lanes && dense) move(dense, loops_.size());
    const Loop& last = loops_.back();
    const bool is_plain = !operand_.value.type().is_vector() && !operand_.value.type().is_bool();
    if (!has_lanes || !dense || dense == last.variable || !is_plain || lanes_ > widest_square ||
        last.width % lanes_ != 0 || loop(dense).has_width() || most_iterations(loop(dense)) < lanes_)
      dense = {};
    lay_out(dense ? dense : last.variable);
    element_ = load(buffer_, position_);
    append(block_, dense ? transposing(dense) : copying());
  }

  /// Stands for the operand inside its loops.
  const Value& element() const { return element_; }
  Block block() const { return block_; }

private:
  static constexpr std::int64_t widest_square = 16;
  static constexpr std::int64_t rows_at_once = 4;

  std::size_t place_of(const Value& counter) const {
    std::size_t place = 0;
    while (loops_[place].variable != counter) ++place;
    return place;
  }

  Loop& loop(const Value& counter) { return loops_[place_of(counter)]; }

  Wide stride_of(const Value& counter) const {
    return modular_form(extract_lane(operand_.source[0], 0)).coefficient_of(counter) / operand_.source.type().lanes;
  }

  /// The most iterations that `own` has, wherever the loops around it are.
  Value hull_of(const Loop& own) const {
    List<Span> around;
    for (std::size_t i = 0; i < place_of(own.variable); ++i) around.push_back(loops_[i].span());
    return simplify(maximum(bounds_over(own.end - own.begin, around, facts_).high, 0), facts_);
  }

  Wide most_iterations(const Loop& own) const { return own.has_width() ? own.width : facts_.upper(hull_of(own)); }

  /// Whether the loop of `counter` can move inwards, to just outside the one at `place`.
  bool can_move(const Value& counter, std::size_t place) const {
    for (std::size_t i = place_of(counter) + 1; i < place; ++i)
      if (depends_on(loops_[i].end - loops_[i].begin, counter)) return false;
    return true;
  }

  void move(const Value& counter, std::size_t place) {
    const std::size_t from = place_of(counter);
    loops_.insert(loops_.begin() + place, loops_[from]);
    loops_.erase(loops_.begin() + from);
  }

  /// The loop that runs along the rows of the source, or null.
  Value dense_loop() const {
    const Loop* longest = nullptr;
    for (const Loop& own : loops_) {
      if (stride_of(own.variable) != 1 || !can_move(own.variable, loops_.size())) continue;
      if (!longest || own.style.kind == LoopKind::vectorized || most_iterations(own) > most_iterations(*longest))
        longest = &own;
    }
    return longest ? longest->variable : Value();
  }

  /// Leaves room for whole vectors along the loop of `vectored`.
  void lay_out(const Value& vectored) {
    constexpr Wide longest_fixed = 64;
    Values indices, extents;
    for (const Loop& own : loops_) {
      const Wide most = std::max<Wide>(most_iterations(own), 0);
      Value extent = own.has_width() || most <= longest_fixed ? integer(index_type, most) : hull_of(own);
      if (own.variable == vectored && !own.has_width()) extent = simplify(ceil_div(extent, lanes_) * lanes_, facts_);
      // Panels a power of two apart, which are filled side by side, would share the sets of the first-level cache.
      if (most > longest_fixed && &own != loops_.begin() && &own != &loops_.back()) extent = extent + rows_at_once;
      indices.push_back(own.variable - own.begin);
      extents.push_back(extent);
    }
    position_ = Layout::dense(buffer_, extents).position(indices);
    block_.push_back(allocation(buffer_, extents, facts_));
  }

  void replace(const Value& counter, const Value& with) {
    const Substitution change(counter, with);
    for (Value* value : {&operand_.value, &operand_.source, &operand_.guard, &position_}) *value = change(*value);
    for (Loop& own : loops_) {
      own.begin = change(own.begin);
      own.end = change(own.end);
    }
  }

  /// Makes the loop of `which` one over strips of `width`, and returns the counter of the loop inside a strip.
  Value strip(const Value& which, std::int64_t width) {
    const Span whole = loop(which).span();
    const Value& counter = whole.variable;
    const Value inner = variable(name_of(counter) + ".within");
    const Value length = whole.end - whole.begin;
    replace(counter, whole.begin + counter * width + inner);
    loop(counter) = serial_loop({counter, index(0), ceil_div(length, width)}, {});
    loops_.insert(loops_.begin() + place_of(counter) + 1,
                  serial_loop({inner, index(0), minimum(length - counter * width, width)}, {}));
    return inner;
  }

  /// Runs all `width` iterations of a loop, with zeros for those that it did not have.
  void complete(const Value& counter, std::int64_t width, LoopKind kind) {
    Loop& own = loop(counter);
    operand_.guard = both(operand_.guard, lt(counter, std::exchange(own.end, index(width))));
    own.style.kind = kind;
    own.width = width;
  }

  Value guarded_value() const {
    const Value safe = rewrite(
        operand_.value, [](const Value& node) { return reads_memory(node); },
        [&](const Value& node) {
          const bool has_guard = node.is(Kind::load) || node.is(Kind::checked);
          return has_guard ? with_guard(node, both(operand_.guard, guard_of(node))) : node;
        });
    return choose(operand_.guard, safe, zero(safe.type()));
  }

  /// The copy leaves each row after a short run, so the hardware would not prefetch the next ones.
  Block prefetch_along(const Value& counter, std::int64_t steps) const {
    const Value position = extract_lane(operand_.source[0], 0);
    if (reads_memory(position)) return {};
    return block_of(prefetch_of(buffer_of(operand_.source), substitute(position, counter, counter + steps)));
  }

  /// The loops in [from, to) around `body`.
  Block nest(std::size_t from, std::size_t to, Block body) const {
    while (to-- > from) {
      Loop own = loops_[to];
      own.body = std::move(body);
      body = block_of(std::move(own));
    }
    return body;
  }

  /// Gives the loops variables of their own, in the order in which they are nested.
  Block renamed(Block block) const {
    Substitution rename;
    for (const Loop& own : loops_) rename.bind(own.variable, variable(name_of(own.variable) + ".pack"));
    for_each_statement(block, [&](Statement& statement) {
      if (auto* own = statement.as<Loop>()) own->variable = rename(own->variable);
    });
    transform_values(block, rename);
    return block;
  }

  /// Where tiles lie side by side in the source, it takes a few of its rows at a time, from left to right.
  Block copying() {
    const Loop last = loops_.back();
    if (last.has_width()) complete(last.variable, last.width, LoopKind::vectorized);
    else complete(strip(last.variable, lanes_), lanes_, LoopKind::vectorized);
    std::size_t tile = loops_.size();
    Wide width = 1;
    while (tile > 0 && loops_[tile - 1].has_width()) width *= loops_[--tile].width;
    std::size_t panels = 0;
    while (panels < tile && stride_of(loops_[panels].variable) != width) ++panels;
    Block body = block_of(Store{buffer_, position_, guarded_value()});
    if (panels + 1 >= tile || !can_move(loops_[panels].variable, tile))
      return renamed(nest(0, loops_.size(), std::move(body)));

    const Value across = loops_[panels].variable;
    const Value row = strip(loops_[tile - 1].variable, rows_at_once);
    move(across, tile);
    body = prefetch_along(row, 2 * rows_at_once);
    transform_values(body, Substitution(loops_.back().variable, index(0)));
    append(body, nest(loops_.size() - 1, loops_.size(), block_of(Store{buffer_, position_, guarded_value()})));
    return renamed(nest(0, loops_.size() - 1, std::move(body)));
  }

  /// It loads squares row by row, and stores them column by column.
  Block transposing(const Value& dense) {
    const Value pieces = loops_.back().variable;
    complete(pieces, loops_.back().width, LoopKind::serial);
    const Value row = strip(pieces, lanes_);
    move(dense, loops_.size() - 1);
    const Value column = strip(dense, lanes_);
    move(column, loops_.size());
    complete(row, lanes_, LoopKind::unrolled);
    complete(column, lanes_, LoopKind::vectorized);

    const Type type = operand_.value.type();
    const Ref<Buffer> square = temporary_buffer(buffer_->name + ".square", type, BufferRole::temporary);
    const std::size_t outside = loops_.size() - 2;
    Block loading = prefetch_along(row, lanes_);
    transform_values(loading, Substitution(column, index(0)));
    append(loading, nest(outside + 1, outside + 2, block_of(Store{square, row * lanes_ + column, guarded_value()})));
    Block body = block_of(allocation(square, {index(lanes_ * lanes_)}, facts_));
    append(body, nest(outside, outside + 1, std::move(loading)));
    Values vectors;
    for (std::int64_t i = 0; i < lanes_; ++i)
      vectors.push_back(load(square, ramp(index(i * lanes_), index(1), lanes_)));
    std::int64_t next = 0;
    for (const Value& vector : transposed_vectors(std::move(vectors))) {
      const Value start = Substitution({row, column}, {index(0), index(next++)})(position_);
      body.push_back(Store{buffer_, ramp(start, index(1), lanes_), vector});
    }
    return renamed(nest(0, outside, std::move(body)));
  }

  PackedOperand operand_;
  List<Loop>& loops_;
  Facts& facts_;
  std::int64_t lanes_;
  Ref<Buffer> buffer_;
  /// Of the operand in the pack, in terms of `loops_`.
  Value position_;
  Value element_;
  Block block_;
};

} // namespace weft::detail
