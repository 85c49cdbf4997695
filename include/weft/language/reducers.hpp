// The built-in reducers, with their types erased. All of them are commutative and associative,
// rounding aside, so any schedule gives the same answer.
#pragma once

#include "weft/ir/arithmetic.hpp"
#include "weft/ir/reduction.hpp"

#include <cstddef>
#include <limits>
#include <string>
#include <utility>

namespace weft::detail {

/// A reducer with its variables, for the caller to write `combined` in.
inline Reducer start_reducer(Values identity, Order order) {
  const auto named = [&](const char* name) {
    return transformed(identity, [&](const Value& value) { return variable(name, value.type()); });
  };
  return {.identity = identity, .left = named("so_far"), .right = named("next"), .combined = {}, .order = order};
}

inline Value identity_of(Kind kind, Type type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto number = [&](double floating, Wide whole) {
    return type.is_float() ? from_pattern(type, rounded_to(type, floating)) : integer(type, whole);
  };
  switch (kind) {
  case Kind::mul:
  case Kind::logical_and: return number(1, 1);
  case Kind::min: return number(infinity, type.highest());
  case Kind::max: return number(-infinity, type.lowest());
  default: return zero(type);
  }
}

/// Folds with the binary operation `kind`.
inline Reducer simple_reducer(Kind kind, Type type) {
  const bool rounds = type.is_float() && (kind == Kind::add || kind == Kind::mul);
  Reducer reducer = start_reducer({identity_of(kind, type)}, rounds ? Order::rounding : Order::free);
  reducer.combined = {binary(kind, reducer.left[0], reducer.right[0])};
  return reducer;
}

inline Values variables_of(const List<Span>& spans) {
  Values variables;
  for (const Span& span : spans) variables.push_back(span.variable);
  return variables;
}

inline bool bounds_use(const Span& span, const Values& variables) {
  return depends_on_any(span.begin, variables) || depends_on_any(span.end, variables);
}

inline Value offset_from(const Value& position, const Value& begin) {
  return is_zero(begin) ? position : position - begin;
}

/// Whether the position in `next` comes before that in `so_far`. Both start with a value.
inline Value comes_first(const Values& next, const Values& so_far, const Value& begin) {
  // As an unsigned offset, the identity's `begin - 1` comes after every real position.
  const auto rank = [&](const Value& position) {
    const int lanes = position.type().lanes;
    return convert(type_of<std::uint64_t>.with_lanes(lanes), offset_from(position, broadcast(begin, lanes)));
  };
  Value first = literal(false);
  for (std::size_t i = next.size(); i-- > 1;) {
    const Value before = i == 1 ? lt(rank(next[i]), rank(so_far[i])) : lt(next[i], so_far[i]);
    first = is_zero(first) ? before : either(before, both(eq(next[i], so_far[i]), first));
  }
  return first;
}

/// Folds (value, position...) to the first NaN, or else the first extreme. `kind` is `min` or `max`.
inline Reducer position_reducer(Kind kind, Type type, const List<Span>& axes) {
  Values identity{identity_of(kind, type)};
  for (const Span& axis : axes) {
    const bool has_one_begin = !depends_on_any(axis.begin, variables_of(axes));
    identity.push_back(broadcast(has_one_begin && !is_zero(axis.begin) ? axis.begin - 1 : index(-1), type.lanes));
  }
  Reducer reducer = start_reducer(std::move(identity), Order::free);
  const Value& old = reducer.left[0];
  const Value& fresh = reducer.right[0];
  Value better = negation(kind == Kind::min ? le(old, fresh) : le(fresh, old)); // as a NaN is
  Value tied = eq(fresh, old);
  if (type.is_float()) {
    better = both(better, eq(old, old));
    tied = either(tied, both(ne(fresh, fresh), ne(old, old)));
  }
  const Value replaces = either(better, both(tied, comes_first(reducer.right, reducer.left, axes[0].begin)));
  for (std::size_t i = 0; i < reducer.left.size(); ++i)
    reducer.combined.push_back(choose(replaces, reducer.right[i], reducer.left[i]));
  return reducer;
}

/// The members of the reduction of `values` that the function `name` was asked for.
inline Values reduce_over(const std::string& name, const Reduction& reduction, const Values& values) {
  const List<Span>& axes = reduction.axes;
  if (axes.empty())
    return transformed(values, [&](const Value& only) { return convert(reduction.result_for(only), only); });
  for (Values later = variables_of(axes); const Span& axis : axes) {
    if (bounds_use(axis, later))
      fail("the bounds of the axis '{}' of a {} use an axis that comes after it. List that axis first.",
           {name_of(axis.variable), name});
    later.erase(later.begin());
    if (contains(later, axis.variable))
      fail("a {} lists the axis '{}' twice. Make a second one with reduce_axis.", {name, name_of(axis.variable)});
  }
  return pack_reduction(name, reduction, values);
}

inline Value reduce_with(const std::string& name, Kind kind, const Value& value, List<Span> axes) {
  const Type type = value.type();
  const bool widens = kind == Kind::add && type.is_half();
  const Value term = widens ? convert(type_of<float>.with_lanes(type.lanes), value) : value;
  return reduce_over(name, {std::move(axes), simple_reducer(kind, term.type()), always(), widens ? type : void_type},
                     {term})[0];
}

/// The position of the extreme along each of `axes`.
inline Values position_of(const std::string& name, Kind kind, const Value& value, const List<Span>& axes) {
  Values candidate{value};
  for (const Span& axis : axes) candidate.push_back(broadcast(axis.variable, value.type().lanes));
  const Values members = reduce_over(name, {axes, position_reducer(kind, value.type(), axes)}, candidate);
  return {members.begin() + 1, members.end()};
}

} // namespace weft::detail
