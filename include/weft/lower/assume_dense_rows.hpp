// Gives a loop whose vectors would be gathers a second form in which they are dense, for arguments without gaps.
//
//   A[i / w * stride + i % w]   ->   A[i]                                where stride == w
//   A[i * stride + c]           ->   A[i * 3 + c]                        where stride == 3, the extent of A's rows
#pragma once

#include "weft/lower/densify_accesses.hpp"
#include "weft/lower/lowered.hpp"
#include "weft/lower/simplify_loops.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail {

inline bool takes_remainder(const Value& node) { return node.is(Kind::mod) || node.is(Kind::floor_mod); }
inline bool takes_quotient(const Value& node) { return node.is(Kind::div) || node.is(Kind::floor_div); }

/// Rewrites positions as if the arguments had no gaps between their rows, and collects the conditions for that.
class DenseRows {
public:
  DenseRows(const List<BoundTensor>& tensors, Facts& facts) : tensors_(tensors), facts_(facts) {}

  void rewrite_positions(Loop& lanes) {
    const auto straighten = [&](const Ref<Buffer>& buffer, const Value& position) {
      if (position.type().is_vector() || !depends_on(position, lanes.variable)) return position;
      note_channels(buffer, position, lanes.variable);
      return rejoined(position);
    };
    for_each_statement(lanes.body, [&](Statement& statement) {
      if (auto* store = statement.as<Store>()) store->position = straighten(store->buffer, store->position);
      for_each_value(statement, [&](Value& value) {
        value = rewrite(value, Feature::load, Kind::load, [&](const Value& access) {
          return with_operands(access, {straighten(buffer_of(access), access[0]), access[1]});
        });
      });
    });
  }

  Values conditions;

private:
  void require(const Value& condition) {
    if (!contains(conditions, condition)) conditions.push_back(condition);
  }

  /// Once the stride is assumed, simplifying puts the constant in its place.
  void note_channels(const Ref<Buffer>& buffer, const Value& position, const Value& lane) {
    for (const BoundTensor& tensor : tensors_) {
      if (tensor.buffer != buffer || tensor.strides.empty()) continue;
      const Value& stride = tensor.strides.back();
      const Value& channels = buffer->stage->shape.back();
      const auto crosses_rows = [&](const Term& term) {
        return depends_on(term.atom, stride) && depends_on(term.atom, lane);
      };
      if (as_integer(channels).value_or(limits::size) <= widest_dense_stride &&
          any_of(modular_form(position).terms, crosses_rows))
        require(eq(stride, channels));
    }
  }

  /// A term as an index and its stride.
  static std::pair<Value, Value> factors_of(const Term& term) {
    const Value coefficient = integer(index_type, term.coefficient);
    if (term.atom.is(Kind::mul))
      for (const std::size_t side : {0U, 1U})
        if (is_known_at_call(term.atom[side])) return {term.atom[1 - side], term.atom[side] * coefficient};
    return {term.atom, coefficient};
  }

  /// Puts each quotient together with its remainder.
  Value rejoined(const Value& position) {
    const Linear form = modular_form(position);
    for (const Term& column : form.terms) {
      const auto [remainder, step] = factors_of(column);
      if (!takes_remainder(remainder) || !is_known_at_call(remainder[1])) continue;
      const Kind division = remainder.is(Kind::mod) ? Kind::div : Kind::floor_div;
      const Value wanted = simplify(binary(division, remainder[0], remainder[1]), facts_);
      for (const Term& row : form.terms) {
        const auto [quotient, stride] = factors_of(row);
        if (quotient != wanted) continue;
        const Value is_dense = simplify(both(eq(stride, step * remainder[1]), ne(remainder[1], 0)), facts_);
        if (is_zero(is_dense)) continue;
        require(is_dense);
        return rejoined(simplify(form.without(column).without(row).value() + remainder[0] * step, facts_));
      }
    }
    return position;
  }

  const List<BoundTensor>& tensors_;
  Facts& facts_;
};

inline Loop* as_vectorized(Statement& statement) {
  Loop* loop = statement.as<Loop>();
  return loop && loop->style.kind == LoopKind::vectorized ? loop : nullptr;
}

/// The test goes around each innermost loop over vectors.
inline void assume_dense_rows(Block& block, const List<BoundTensor>& tensors, Facts& facts) {
  const auto is_long = [](Statement& inner) {
    return inner.as<Subroutine>() || (inner.as<Loop>() && !inner.as<Loop>()->has_width());
  };
  for (Statement& statement : block) {
    Loop* loop = statement.as<Loop>();
    if (!loop || loop->style.kind != LoopKind::serial || any_statement(loop->body, is_long)) {
      for_each_block(statement, facts, [&](Block& inner) { assume_dense_rows(inner, tensors, facts); });
      continue;
    }
    DenseRows rows(tensors, facts);
    Block dense = block_of(statement);
    for_each_statement(dense, [&](Statement& inner) {
      if (Loop* lanes = as_vectorized(inner)) rows.rewrite_positions(*lanes);
    });
    if (rows.conditions.empty()) continue;
    const Value condition = conjunction(rows.conditions);
    const Facts::Scope scope(facts);
    facts.assume(condition);
    simplify_loops(dense, facts);
    statement = If{condition, std::move(dense), is_true(condition) ? Block{} : block_of(std::move(statement))};
  }
}

} // namespace weft::detail
