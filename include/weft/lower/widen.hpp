// Rewrites a scalar expression to compute all the lanes of a vectorized loop. What does not depend on
// the lane stays scalar, and an index that is linear in it stays a ramp. The lanes of a `Vec` stay together, as they
// are in memory: four iterations on `Vec<float, 3>` make a vector of twelve.
#pragma once

#include "weft/analysis/simplify.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail {

class Widener {
public:
  using Loader = FunctionRef<Value(const Ref<Buffer>&, const Value& position, const Value& guard)>;

  /// `facts` hold outside the loop. `loader` makes each load whose position or guard has lanes, given those of its
  /// elements: of a `Vec`, where it starts.
  Widener(const Value& lane, std::int64_t lanes, Facts& facts, Loader loader)
      : lanes_(lanes), facts_(facts), simplifier_(facts), loader_(loader) {
    bind(lane, ramp(index(0), index(1), lanes));
  }

  void bind(const Value& variable, const Value& vector) {
    lowest_level_ = std::min(lowest_level_, variable->level);
    done_[variable] = vector;
  }

  /// A vector, or a value of the same type if all lanes agree.
  Value operator()(const Value& value) {
    if (value->level < lowest_level_) return value;
    if (const auto* known = done_.find(value)) return known->second;
    if (value.is(Kind::load)) return done_[value] = widened_load(value);
    Values operands = transformed(value->operands, [&](const Value& operand) { return (*this)(operand); });
    bool varies = false;
    for (std::size_t i = 0; i < operands.size(); ++i) varies = varies || operands[i].type() != value[i].type();
    const Value result = varies ? widened(value, std::move(operands)) : with_operands(value, std::move(operands));
    return done_[value] = result;
  }

  /// `value` is the result for something of `components` lanes.
  Value vector(const Value& value, int components = 1) const {
    return value.type().lanes > components ? value : broadcast(value, lanes_);
  }

private:
  static bool is_linear(const Value& value) { return value.is(Kind::ramp) || !value.type().is_vector(); }
  static Value base_of(const Value& value) { return value.is(Kind::ramp) ? value[0] : value; }
  static Value stride_of(const Value& value) { return value.is(Kind::ramp) ? value[1] : zero(value.type()); }

  Value simple_ramp(const Value& base, const Value& stride) {
    return ramp(simplifier_(base), simplifier_(stride), lanes_);
  }

  Value widened_load(const Value& access) {
    const Value start = (*this)(extract_lane(access[0], 0));
    const Value guard = (*this)(extract_lane(access[1], 0));
    if (start.type().is_vector() || guard.type().is_vector())
      return loader_(buffer_of(access), vector(start), vector(guard));
    return load(buffer_of(access), buffer_of(access)->element_at(start), guard);
  }

  /// Does to the lanes of each iteration what the shuffle or broadcast `node` does to those of one.
  Value rearranged(const Value& node, Values operands) const {
    List<int> starts{0};
    for (const Value& operand : operands) starts.push_back(starts.back() + operand.type().lanes);
    List<int> picked;
    for (int iteration = 0; iteration < lanes_; ++iteration) {
      for (int own = 0; own < node.type().lanes; ++own) {
        const auto [operand, lane] =
            node.is(Kind::shuffle) ? source_of(node, own) : LaneSource{0, own % node[0].type().lanes};
        const Type each = node[operand].type();
        picked.push_back(starts[operand] + lane + (operands[operand].type() == each ? 0 : iteration * each.lanes));
      }
    }
    return shuffle(std::move(operands), std::move(picked));
  }

  Value widened(const Value& node, Values operands) {
    if (node.is(Kind::shuffle) || node.is(Kind::broadcast)) return rearranged(node, std::move(operands));
    if (all_of(operands, is_linear) && operands[0].type().is_integer())
      if (const Value result = of_ramps(node, operands)) return result;
    for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = vector(operands[i], node[i].type().lanes);
    return make(node->kind, node.type().with_lanes(lanes_ * node.type().lanes), std::move(operands), node->subject,
                node->payload);
  }

  /// Sums, multiples and narrowing casts of ramps are ramps, even where they wrap.
  Value of_ramps(const Value& node, const Values& operands) {
    const Value& a = operands.front();
    const Value& b = operands.back();
    switch (node->kind) {
    case Kind::add:
    case Kind::sub:
      return simple_ramp(binary(node->kind, base_of(a), base_of(b)), binary(node->kind, stride_of(a), stride_of(b)));
    case Kind::mul:
      if (a.is(Kind::ramp) && b.is(Kind::ramp)) return {};
      return simple_ramp(base_of(a) * base_of(b), a.is(Kind::ramp) ? a[1] * b : a * b[1]);
    case Kind::cast: {
      const Type type = node.type();
      if (type.is_float() && a.type().bits == 64) return floating_ramp(type, a);
      if (!type.is_integer() || (type.bits > a.type().bits && facts_.may_wrap(a))) return {};
      return simple_ramp(convert(type, a[0]), convert(type, a[1]));
    }
    case Kind::less:
    case Kind::less_equal: return a.type().scalar() == index_type ? narrow_comparison(node->kind, a, b) : Value();
    default: return {};
    }
  }

  /// Few machines convert vectors of 64-bit integers. Indices fit a double exactly, so this rounds only once too.
  Value floating_ramp(Type type, const Value& indices) {
    constexpr Type narrow = type_of<std::int32_t>;
    constexpr Wide exact = Wide{1} << 52;
    const Range range = facts_.range(indices);
    const Type result = type.with_lanes(lanes_);
    if (range.inside(range_of(narrow)))
      return convert(result, simple_ramp(convert(narrow, indices[0]), convert(narrow, indices[1])));
    if (!range.inside({-exact, exact}) || !facts_.range(indices[1] * lanes_).inside(range_of(narrow))) return {};
    const Value offsets =
        convert(type_of<double>.with_lanes(lanes_), simple_ramp(zero(narrow), convert(narrow, indices[1])));
    return convert(result, vector(convert(type_of<double>, indices[0])) + offsets);
  }

  /// Compares the lanes' small offsets with one clamped scalar, in 32 bits.
  Value narrow_comparison(Kind kind, const Value& a, const Value& b) {
    constexpr Type narrow = type_of<std::int32_t>;
    constexpr std::int64_t reach = std::int64_t{1} << 30;
    const auto slope = as_integer(simplifier_(stride_of(a) - stride_of(b)));
    const Value gap = base_of(b) - base_of(a);
    if (!slope || magnitude(*slope) * lanes_ >= reach || facts_.may_wrap(gap) ||
        (a.is(Kind::ramp) && facts_.may_wrap(a)) || (b.is(Kind::ramp) && facts_.may_wrap(b)))
      return {};
    const Value limit = convert(narrow, simplifier_(maximum(minimum(gap, reach), -reach)));
    return binary(kind, ramp(zero(narrow), integer(narrow, *slope), lanes_), vector(limit));
  }

  /// Of the variables that have lanes. A named value may be older than a loop that was copied around it.
  std::uint64_t lowest_level_ = UINT64_MAX;
  std::int64_t lanes_;
  Facts& facts_;
  Simplifier simplifier_;
  Loader loader_;
  ValueMap<Value> done_;
};

} // namespace weft::detail
