// Computes indices in 32 bits, which is what a GPU's registers hold, and collects what the host must test for that to
// give the same results. Whatever has no bound, such as a loaded index, stays wide.
//
//   A[i * stride + j]   ->   the same in i32,   if n * |stride| + m < 2^31
#pragma once

#include "weft/analysis/range.hpp"
#include "weft/ir/statement.hpp"
#include "weft/lower/gpu/magnitude.hpp"

#include <cstdint>
#include <optional>
#include <utility>

namespace weft::detail::gpu {

inline constexpr Type narrow_type = type_of<std::int32_t>;

class IndexNarrower {
public:
  /// `is_on_host` tells the values that the host knows before the launch.
  explicit IndexNarrower(Filter is_on_host) : is_on_host_(is_on_host) {}

  void operator()(Block& block) {
    for (Statement& statement : block) {
      if (Loop* loop = statement.as<Loop>()) {
        const Narrowed begin = narrowed(loop->begin), end = narrowed(loop->end);
        const bool fits = begin.bound && end.bound;
        loop->variable = define(loop->variable, fits ? std::optional(begin.bound->larger(*end.bound)) : std::nullopt);
        loop->begin = fits ? begin.value : wide(begin);
        loop->end = fits ? end.value : wide(end);
      } else if (Let* let = statement.as<Let>()) {
        const Narrowed named = narrowed(let->value);
        *let = {define(let->variable, named.bound), named.value};
      } else if (Store* store = statement.as<Store>()) {
        *store = {store->buffer, narrowed(store->position).value, wide(narrowed(store->value)),
                  narrowed(store->guard).value, store->caching};
      } else if (!statement.as<Allocate>()) {
        for_each_value(statement, [&](Value& value) { value = wide(narrowed(value)); });
      }
      for_each_block(statement, [&](Block& inner) { (*this)(inner); });
    }
  }

  Value condition() const {
    Value all = always();
    for (const Magnitude& bound : bounds_) all = both(all, lt(bound.value(), literal(limit)));
    return all;
  }

  /// What the host must define for the narrow scalars.
  Block scalars;

private:
  /// A little short of 2^31, for the rounding of the host's test and the last step of a loop.
  static constexpr double limit = 2'147'000'000;

  /// An index that has a bound is of the narrow type. Any other value keeps its type.
  struct Narrowed {
    Value value;
    std::optional<Magnitude> bound;
  };

  static Value wide(const Narrowed& narrowed) {
    if (!narrowed.bound) return narrowed.value;
    const auto known = as_integer(narrowed.value);
    return known ? integer(index_type, *known) : convert(index_type, narrowed.value);
  }

  static Value absolute(const Value& on_host) {
    const Value real = convert(type_of<double>, on_host);
    const bool is_dim = on_host.is(Kind::variable) && subject<Symbol>(on_host).role == SymbolRole::dim;
    return is_dim ? real : maximum(real, unary(Kind::negate, real));
  }

  /// Copies of a statement define one variable several times, each for the code that follows it.
  Value define(const Value& name, const std::optional<Magnitude>& bound) {
    if (done_.contains(name)) done_ = variables_;
    const Narrowed result{bound ? variable(name_of(name), narrow_type) : name, bound};
    variables_[name] = done_[name] = result;
    return result.value;
  }

  void require(Magnitude bound) {
    if (bound.is_constant() || any_of(bounds_, [&](const Magnitude& known) { return bound.is_below(known); })) return;
    for (Magnitude& known : bounds_)
      if (known.has_terms_of(bound)) bound = bound.larger(known);
    erase_if(bounds_, [&](const Magnitude& known) { return known.is_below(bound); });
    bounds_.push_back(std::move(bound));
  }

  Narrowed narrowed(const Value& node) {
    if (const auto* known = done_.find(node)) return known->second;
    const Narrowed result = node.is(Kind::variable) ? scalar(node) : computed(node);
    if (result.bound) require(*result.bound);
    return done_[node] = result;
  }

  Narrowed scalar(const Value& name) {
    if (name.type() != index_type || !is_on_host_(name)) return {name, {}};
    const Value narrow = variable(name_of(name), narrow_type, SymbolRole::parameter);
    scalars.push_back(Let{narrow, convert(narrow_type, name)});
    return variables_[name] = {narrow, Magnitude(absolute(name))};
  }

  Narrowed computed(const Value& node) {
    List<Narrowed> operands;
    for (const Value& operand : node->operands) operands.push_back(narrowed(operand));
    if (node.type() == index_type) {
      if (const Narrowed* same = unclamped(node, operands)) return *same;
      if (const auto bound = bound_of(node, operands); bound && bound->constant() < limit && bound->is_simple())
        return {in_narrow_type(node, operands), bound};
    }
    // These take indices of either width, so long as all have the same.
    const bool keeps_narrow = node.is(Kind::load) || node.is(Kind::address) ||
                              ((node.is(Kind::cast) || node.is(Kind::ramp) || is_comparison(node->kind)) &&
                               all_of(operands, [](const Narrowed& operand) { return operand.bound.has_value(); }));
    Values values;
    for (const Narrowed& operand : operands) values.push_back(keeps_narrow ? operand.value : wide(operand));
    if (node.is(Kind::cast)) return {convert(node.type(), values[0]), {}};
    if (node.is(Kind::ramp)) return {ramp(values[0], values[1], node.type().lanes), {}};
    return {with_operands(node, std::move(values)), {}};
  }

  /// The first operand of a `min` or `max`, if the second is beyond anything narrow.
  static const Narrowed* unclamped(const Value& node, const List<Narrowed>& operands) {
    if ((!node.is(Kind::min) && !node.is(Kind::max)) || !operands[0].bound) return nullptr;
    const Wide other = as_integer(node[1]).value_or(0);
    return (node.is(Kind::min) ? other > narrow_type.highest() : other < narrow_type.lowest()) ? operands.data()
                                                                                               : nullptr;
  }

  static Value in_narrow_type(const Value& node, const List<Narrowed>& operands) {
    if (const auto known = as_integer(node)) return integer(narrow_type, *known);
    if (node.is(Kind::cast)) return convert(narrow_type, operands[0].value);
    Values values;
    for (const Narrowed& operand : operands) values.push_back(operand.value);
    const bool could_wrap = node.is(Kind::add) || node.is(Kind::sub) || node.is(Kind::mul) || node.is(Kind::negate);
    return make(node->kind, narrow_type, std::move(values), {}, could_wrap ? 1 : 0);
  }

  std::optional<Magnitude> bound_of(const Value& node, const List<Narrowed>& operands) const {
    if (const auto known = as_integer(node)) return Magnitude(static_cast<double>(magnitude(*known)));
    if (node.is(Kind::cast) && (node[0].type().is_integer() || node[0].type().is_bool()))
      return Magnitude(static_cast<double>(range_of(node[0].type()).largest_magnitude()));
    const std::size_t first = node.is(Kind::select) ? 1 : 0;
    if (operands.empty() ||
        !all_of(std::span(operands).subspan(first), [](const Narrowed& operand) { return operand.bound.has_value(); }))
      return std::nullopt;
    const Magnitude& a = *operands[first].bound;
    const Magnitude& b = *operands.back().bound;
    const Wide constant = as_integer(node->operands.back()).value_or(-1);
    switch (node->kind) {
    case Kind::negate: return a;
    case Kind::add:
    case Kind::sub: return a + b;
    case Kind::mul: return a * b;
    case Kind::min:
    case Kind::max:
    case Kind::select: return a.larger(b);
    case Kind::mod: return b;
    case Kind::div: return is_on_host_(node[1]) ? a * reciprocal(node[1]) : a;
    case Kind::bit_and: return constant >= 0 ? std::optional(b) : std::nullopt;
    case Kind::shift_right:
      if (constant < 0 || constant >= narrow_type.bits) return std::nullopt;
      return a * Magnitude(1 / static_cast<double>(Wide{1} << constant)) + Magnitude(1);
    default: return std::nullopt;
    }
  }

  static Magnitude reciprocal(const Value& divisor) {
    if (const auto known = as_integer(divisor)) return Magnitude(1 / static_cast<double>(magnitude(*known)));
    return Magnitude(binary(Kind::div, literal(1.0), absolute(divisor)));
  }

  Filter is_on_host_;
  ValueMap<Narrowed> variables_;
  ValueMap<Narrowed> done_;
  /// None is below another.
  List<Magnitude> bounds_;
};

} // namespace weft::detail::gpu
