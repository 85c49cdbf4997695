// Spares vectorized loops the gathers and shuffles that come of dividing, clamping or interleaving each lane's index.
//
//   for c in [0, 3): B[lane * 3 + c] = A[lane * 3 + c]   ->   B[lane] = A[lane], with three times the lanes
//   A[f((i + lane) / w) + (i + lane) % w]   ->   A[f(i / w) + i % w + lane], if the vector stays in one row
//   A[max(i + lane, 0)]                     ->   select(i + lane < 0, A[max(i, 0)], A[i + lane] if 0 <= i + lane)
#pragma once

#include "weft/lower/assume_dense_rows.hpp"

#include <cstdint>
#include <utility>

namespace weft::detail {

class VectorStraightener {
public:
  VectorStraightener(Loop& lanes, Facts& facts) : lanes_(lanes), facts_(facts) {
    for_each_statement(lanes.body, [&](Statement& statement) {
      if (const Let* let = statement.as<Let>()) named_.push_back(let->variable);
      if (const Loop* loop = statement.as<Loop>()) named_.push_back(loop->variable);
    });
  }

  /// A clamped lane loads what the first lane does, or the last.
  void unclamp_loads() {
    const Facts::Scope scope(facts_);
    facts_.enter(lanes_.span());
    for (Statement& statement : lanes_.body) {
      if (!statement.as<Store>() && !statement.as<Let>()) continue;
      for_each_value(statement, [&](Value& value) {
        value = rewrite(value, Feature::load, Kind::load, [&](const Value& access) { return unclamped(access); });
      });
    }
  }

  /// Returns the loop with one division for all its lanes, and leaves in `is_valid` when they have one quotient.
  Loop dividing_once(Value& is_valid) const {
    constexpr std::int64_t safe = std::int64_t{1} << 62;
    const auto straighten = [&](const Value& node) {
      if ((!takes_quotient(node) && !takes_remainder(node)) || node.type() != index_type ||
          !is_known_at_call(node[1]) || as_integer(node[1]).value_or(safe) < lanes_.width)
        return node;
      const Value start = first_lane_of(node[0]);
      if (!start) return node;
      const Value column = binary(Kind::mod, start, node[1]);
      is_valid = both(is_valid, both(within(start, index(safe)), le(column + lanes_.end, node[1])));
      return takes_quotient(node) ? binary(Kind::div, start, node[1]) : column + lanes_.variable;
    };
    const auto varies = [&](const Value& node) { return node->level >= lanes_.variable->level; };
    Loop straight = lanes_;
    ValueMap<Value> done;
    transform_values(straight.body, [&](const Value& value) { return rewrite(value, varies, straighten, done); });
    return straight;
  }

private:
  bool is_shared(const Value& value) const {
    return !depends_on(value, lanes_.variable) && !value.has(Feature::load) && !depends_on_any(value, named_);
  }

  /// Null unless each lane is one more than the one before.
  Value first_lane_of(const Value& position) const {
    const Value first = modular_form(position).without({lanes_.variable, 1}).value();
    return is_shared(first) ? first : Value();
  }

  Value unclamped(const Value& access) const {
    if (access.type().is_vector() || !is_true(guard_of(access))) return access;
    Linear form = modular_form(access[0]);
    const Term* clamped =
        detail::find_if(form.terms.begin(), form.terms.end(), [&](const Term& term) { return !is_shared(term.atom); });
    if (clamped == form.terms.end() || magnitude(clamped->coefficient) > widest_dense_stride) return access;
    Value inner = clamped->atom, low, high;
    while (inner.is(Kind::min) || inner.is(Kind::max)) {
      Value& limit = inner.is(Kind::max) ? low : high;
      if (limit || is_shared(inner[0]) == is_shared(inner[1])) return access;
      limit = inner[is_shared(inner[0]) ? 0 : 1];
      inner = Value(inner[is_shared(inner[0]) ? 1 : 0]);
    }
    const Value rest = form.without(*clamped).value();
    if ((!low && !high) || !is_shared(rest) || !first_lane_of(inner) || !facts_.fits(facts_.exact_form(inner)) ||
        facts_.may_wrap(inner))
      return access;
    const auto at_lane = [&](const Value& lane) { return substitute(access, lanes_.variable, lane); };
    const Value inside = both(low ? le(low, inner) : always(), high ? le(inner, high) : always());
    Value result = load(buffer_of(access), rest + inner * integer(index_type, clamped->coefficient), inside);
    if (high) result = choose(le(inner, high), result, at_lane(lanes_.end - 1));
    return low ? choose(le(low, inner), result, at_lane(index(0))) : result;
  }

  Loop& lanes_;
  Facts& facts_;
  /// What the body names or counts, which has no value outside it.
  Values named_;
};

/// Makes one vectorized loop of `channels` and the one inside it, if all its accesses run through both in order.
inline void merge_channels(Loop& channels) {
  const Loop* lanes = channels.body.size() == 1 ? as_vectorized(channels.body[0]) : nullptr;
  if (!lanes || as_integer(channels.end) != channels.width || lanes->width * channels.width > limits::lanes ||
      depends_on(lanes->end, channels.variable) || lanes->body.size() != 1 || !lanes->body[0].as<Store>())
    return;
  Loop merged = *lanes;
  merged.variable = variable(name_of(lanes->variable));
  merged.width *= channels.width;
  merged.end = merged.end * channels.width;
  const auto in_order = [&](const Value& position) {
    const Linear form = modular_form(position);
    if (position.type().is_vector() || form.coefficient_of(channels.variable) != 1) return position;
    return form.without({channels.variable, 1}).without({lanes->variable, channels.width}).value() + merged.variable;
  };
  Store& store = *merged.body[0].as<Store>();
  bool reads_back = false;
  store.position = in_order(store.position);
  store.value = rewrite(store.value, Feature::load, Kind::load, [&](const Value& access) {
    reads_back = reads_back || buffer_of(access) == store.buffer;
    return with_operands(access, {in_order(access[0]), access[1]});
  });
  if (!reads_back && !store.buffer->accumulates() && !depends_on(merged.body, lanes->variable) &&
      !depends_on(merged.body, channels.variable))
    channels = std::move(merged);
}

inline void straighten_vectors(Block& block, const Machine& machine, Facts& facts) {
  const auto has_masks = [&](const Ref<Buffer>& buffer) {
    return buffer->element.bits >= machine.narrowest_masked_bits;
  };
  for (Statement& statement : block) {
    if (Loop* loop = statement.as<Loop>(); loop && loop->style.kind == LoopKind::unrolled) merge_channels(*loop);
    Loop* lanes = as_vectorized(statement);
    if (!lanes) {
      for_each_block(statement, facts, [&](Block& inner) { straighten_vectors(inner, machine, facts); });
      continue;
    }
    VectorStraightener straightener(*lanes, facts);
    if (all_of(buffers_used(statement), has_masks)) straightener.unclamp_loads();
    Value is_valid = always();
    Loop straight = straightener.dividing_once(is_valid);
    if (!is_true(is_valid))
      statement = If{conjunction(conjuncts(is_valid)), block_of(std::move(straight)), block_of(std::move(statement))};
  }
}

} // namespace weft::detail
