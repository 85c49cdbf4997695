// Rewrites a scalar expression to compute all the lanes of a vectorized loop. What does not depend on
// the lane stays scalar, and an index that is linear in it stays a ramp.
#pragma once

#include "weft/analysis/simplify.hpp"

#include <cstdint>
#include <utility>

namespace weft::detail {

class Widener {
public:
  using Loader = FunctionRef<Value(const Ref<Buffer>&, const Value& position, const Value& guard)>;

  /// `facts` hold outside the loop. `loader` makes each load whose position or guard has lanes.
  Widener(const Value& lane, std::int64_t lanes, Facts& facts, Loader loader)
      : lanes_(lanes), facts_(facts), simplifier_(facts), loader_(loader) {
    bind(lane, ramp(index(0), index(1), lanes));
  }

  void bind(const Value& variable, const Value& vector) {
    lowest_level_ = std::min(lowest_level_, variable->level);
    done_[variable] = vector;
  }

  /// A vector, or a scalar if all lanes agree.
  Value operator()(const Value& value) {
    if (value->level < lowest_level_) return value;
    if (const auto* known = done_.find(value)) return known->second;
    Values operands = transformed(value->operands, [&](const Value& operand) { return (*this)(operand); });
    const bool varies = any_of(operands, [](const Value& operand) { return operand.type().is_vector(); });
    const Value result = varies ? widened(value, std::move(operands)) : with_operands(value, std::move(operands));
    return done_[value] = result;
  }

  Value vector(const Value& value) const { return value.type().is_vector() ? value : broadcast(value, lanes_); }

private:
  static bool is_linear(const Value& value) { return value.is(Kind::ramp) || !value.type().is_vector(); }
  static Value base_of(const Value& value) { return value.is(Kind::ramp) ? value[0] : value; }
  static Value stride_of(const Value& value) { return value.is(Kind::ramp) ? value[1] : zero(value.type()); }

  Value simple_ramp(const Value& base, const Value& stride) {
    return ramp(simplifier_(base), simplifier_(stride), lanes_);
  }

  Value widened(const Value& node, Values operands) {
    if (node.is(Kind::load)) return loader_(buffer_of(node), vector(operands[0]), vector(operands[1]));
    if (all_of(operands, is_linear) && operands[0].type().is_integer())
      if (const Value result = of_ramps(node, operands)) return result;
    operands = transformed(std::move(operands), [&](const Value& operand) { return vector(operand); });
    return make(node->kind, node.type().with_lanes(lanes_), std::move(operands), node->subject, node->payload);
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
