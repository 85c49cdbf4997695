// Turns the expressions that a lambda returned into stages, with one for each inner reduction.
//
//   C(i, j) = A(i, j) / sum(A(i, k), k)   ->   sum(i) = fold of A(i, k);   C(i, j) = A(i, j) / sum(i)
//
// Expressions keep their own variables until their stage is finished, so a reduction that appears
// at several depths is recognised, and computed once.
#pragma once

#include "weft/ir/guards.hpp"
#include "weft/ir/invoke.hpp"
#include "weft/ir/stage.hpp"
#include "weft/language/reducers.hpp"
#include "weft/language/shape.hpp"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

namespace weft::detail {

inline Values locals_outside(const Value& value, const Values& known) {
  Values locals = variables_in(value);
  erase_if(locals, [&](const Value& used) { return is_known_at_call(used) || contains(known, used); });
  return locals;
}

inline void check_variables(const Definition& definition, const std::string& name, const Location& where) {
  Values known = definition.axes;
  const auto check = [&](const Values& values) {
    for (const Value& value : values)
      for (const Value& stray : locals_outside(value, known)) {
        if (subject<Symbol>(stray).role == SymbolRole::loaded)
          fail(where,
               "'{}' uses '{}', which has no value outside the statements of its procedure.\n"
               "Read the tensor that procedure returns, or work this out in a loop of the procedure.",
               {name, name_of(stray)});
        fail(where,
             "'{}' uses '{}' where it has no value: it is a reduction axis outside its reduction, or it belongs to "
             "another lambda.\nReduce over it, as in sum(e, k), or use this lambda's own indices.",
             {name, name_of(stray)});
      }
  };
  if (!definition.reduction) return check(definition.values);
  const Reducer& reducer = definition.reduction->reducer;
  check(reducer.identity);
  for (const Span& axis : definition.reduction->axes) {
    check({axis.begin, axis.end});
    known.push_back(axis.variable);
  }
  check(definition.values);
  known = definition.axes;
  append(known, reducer.left);
  append(known, reducer.right);
  check(reducer.combined);
}

class Stager {
public:
  /// The indices that an expression may use, outermost first.
  using Indices = List<Span>;

  /// `name` and `where` are those of the user's stage.
  Stager(std::string name, const Location& where) : name_(std::move(name)), where_(where) {}

  Definition define_elements(const Indices& indices, const Values& values) {
    Definition definition{variables_of(indices), replace_reductions(values, {indices, {}}), std::nullopt};
    check_variables(definition, name_, where_);
    return definition;
  }

  /// The definition that has all the members of the `reduce` node `node` as its slots.
  Definition define_reduction(Indices indices, const Value& node, const Value& guard = always()) {
    auto [reduction, values] = unpack_reduction(node);
    Definition definition{variables_of(indices), std::move(values), std::move(reduction)};
    Context context{std::move(indices), conjuncts(guard)};
    for (Span& axis : definition.reduction->axes) {
      const Values bounds = replace_reductions({axis.begin, axis.end}, context);
      axis = {axis.variable, bounds[0], bounds[1]};
      // A rule may change what a call gives in a bound, and cannot do so in a shape.
      const bool varies = !is_fixed(axis) || bundle(bounds).has(Feature::call);
      if (varies && bundle(definition.expressions()).has(Feature::reduce)) {
        count_from_zero(axis, definition);
        open_axes_.insert(axis.variable);
      }
      context.indices.push_back(axis);
    }
    const Values replaced = replace_reductions(definition.expressions(), context);
    auto next = replaced.begin();
    definition.transform([&](const Value&) { return *next++; });
    definition.guard = guard;
    check_variables(definition, name_, where_);
    return definition;
  }

private:
  /// Conditions that all hold, in an order in which each guards the reads of those after it.
  using Conditions = Values;

  struct Context {
    Indices indices;
    Conditions guard;
  };

  /// A stage that has a reduction's value wherever one of `cases` holds.
  struct Inner {
    Ref<Stage> stage;
    List<Conditions> cases;
  };

  /// Whether the length of `span` can be an extent of an inner stage.
  bool is_fixed(const Span& span) const {
    return is_known_at_call(span.begin) && is_known_at_call(span.end) && !open_axes_.contains(span.variable);
  }

  static Value position(const Span& span) { return offset_from(span.variable, span.begin); }
  static Value length(const Span& span) { return offset_from(span.end, span.begin); }
  static Value in_range(const Span& span) { return lt(position(span), length(span)); }

  /// Gives an axis whose bounds vary a new variable that starts at 0. Inner stages are then indexed by
  /// that alone, with no read of memory, and belong to this one loop.
  static void count_from_zero(Span& axis, Definition& definition) {
    const Span old = axis;
    axis = {variable(name_of(old.variable)), index(0),
            is_zero(old.begin) ? old.end : maximum(old.end, old.begin) - old.begin};
    definition.transform(Substitution(old.variable, is_zero(old.begin) ? axis.variable : axis.variable + old.begin));
  }

  static bool implies(const Conditions& strong, const Conditions& weak) {
    return all_of(weak, [&](const Value& condition) { return contains(strong, condition); });
  }

  static bool covers(const List<Conditions>& cases, const Conditions& wanted) {
    return any_of(cases, [&](const Conditions& known) { return implies(wanted, known); });
  }

  /// Those of `indices` that `value` uses, itself or through the bounds of another.
  static Indices indices_used(const Value& value, const Indices& indices) {
    Indices used;
    for (auto span = indices.rbegin(); span != indices.rend(); ++span) {
      const auto in_bounds = [&](const Span& later) { return bounds_use(later, {span->variable}); };
      if (depends_on(value, span->variable) || any_of(used, in_bounds)) used.insert(used.begin(), *span);
    }
    return used;
  }

  /// Tells apart uses of one expression whose indices have different ranges.
  static Value key_of(const Value& value, const Indices& indices) {
    Values parts;
    for (const Span& span : indices) append(parts, {span.variable, span.begin, span.end});
    parts.push_back(value);
    return bundle(std::move(parts));
  }

  /// Replaces the outermost reductions in `values` with reads of their stages.
  Values replace_reductions(const Values& values, const Context& context) {
    if (!bundle(values).has(Feature::reduce)) return values;
    const HiddenReductions node_of(values);
    const Values& outlines = node_of.outlines;
    const auto is_stand_in = [&](const Value& node) { return node_of.is_stand_in(node); };

    // One stage serves all the uses of a reduction, except those whose guard waits for another
    // reduction: sharing with those could make two stages wait for each other.
    ValueMap<Values> guards;
    const auto note_guard = [&](const Value& stand_in, const Value& guard) {
      const Values used = variables_in(guard);
      if (!any_of(used, is_stand_in)) guards[whole_reduction(node_of[stand_in])].push_back(guard);
      return stand_in;
    };
    GuardedRewriter(is_stand_in, note_guard)(outlines, always());

    const auto replace = [&](const Value& stand_in, const Value& guard) {
      const Value& node = node_of[stand_in];
      return read_reduction(node, context, guard, guards[whole_reduction(node)]);
    };
    return GuardedRewriter(is_stand_in, replace)(outlines, always());
  }

  Value read_reduction(const Value& node, const Context& context, const Value& guard, const Values& other_guards) {
    const Value whole = whole_reduction(node);
    const Value guards = bundle({bundle(context.guard), guard, bundle(other_guards)});
    const Indices used = has_effects(whole)
                             ? context.indices
                             : indices_used(bundle({whole, open_reads(guards, context.indices)}), context.indices);
    List<Conditions> cases{conditions_for(whole, used, context, guard)};
    List<Inner>& made = inner_[key_of(whole, used)];
    for (const Inner& inner : made)
      if (covers(inner.cases, cases[0])) return read_at(inner.stage, node->payload, used);
    for (const Value& other_guard : other_guards) {
      Conditions other = conditions_for(whole, used, context, other_guard);
      if (covers(cases, other)) continue;
      erase_if(cases, [&](const Conditions& known) { return implies(known, other); });
      cases.push_back(std::move(other));
    }
    const Ref<Stage> stage = make_stage(whole, used, one_of(cases));
    made.push_back({stage, std::move(cases)});
    return read_at(stage, node->payload, used);
  }

  /// A stage with an open extent exists for one index at a time, so a guard that reads one cannot be
  /// searched over those indices. The guarded stage takes them too.
  static Value open_reads(const Value& guards, const Indices& indices) {
    Values reads = collect(key_of(guards, indices_used(guards, indices)), Feature::read, Kind::read);
    erase_if(reads, [](const Value& access) { return !contains(subject<Stage>(access).shape, index(open_extent)); });
    return bundle(std::move(reads));
  }

  static Value read_at(const Ref<Stage>& stage, std::size_t slot, const Indices& indices) {
    Values positions;
    for (const Span& span : indices) positions.push_back(position(span));
    return read(stage, slot, std::move(positions));
  }

  /// What the cases all start with comes first, where later passes can see it as a conjunct.
  static Value one_of(const List<Conditions>& cases) {
    Conditions shared = cases[0];
    for (const Conditions& next : cases)
      shared.erase(std::mismatch(shared.begin(), shared.end(), next.begin(), next.end()).first, shared.end());
    Value rest = literal(false);
    for (const Conditions& next : cases)
      rest = either(rest, conjunction({next.begin() + static_cast<std::ptrdiff_t>(shared.size()), next.end()}));
    return both(conjunction(shared), rest);
  }

  /// When an element of the stage for `whole` is needed, in terms of its own indices, `used`.
  Conditions conditions_for(const Value& whole, const Indices& used, const Context& context, const Value& guard) {
    const Values own = variables_of(used);
    Conditions conditions = context.guard;
    for (const Span& span : context.indices) {
      if (is_fixed(span)) continue;
      if (contains(own, span.variable)) conditions.push_back(in_range(span));
      else erase(conditions, in_range(span));
    }
    conditions.push_back(guard);
    conditions = conjuncts(conjunction(conditions));
    // A condition inside a reducer may use its running values, which no other stage can see.
    const Values visible = variables_of(context.indices);
    erase_if(conditions, [&](const Value& condition) { return !locals_outside(condition, visible).empty(); });

    const auto is_foreign = [&](const Value& condition) { return !locals_outside(condition, own).empty(); };
    const auto first_foreign = detail::find_if(conditions.begin(), conditions.end(), is_foreign);
    Conditions result(conditions.begin(), first_foreign);
    if (first_foreign == conditions.end()) return result;
    const bool reads = key_of(whole, used).has(Feature::read);
    if (reads) result.push_back(holds_somewhere(conditions, own, {context.indices, result}));
    for (auto later = first_foreign; later != conditions.end(); ++later)
      if (!is_foreign(*later) && (reads || !later->has(Feature::read))) result.push_back(*later);
    return result;
  }

  /// Whether `conditions` hold for some value of the indices that are not in `own`.
  Value holds_somewhere(const Conditions& conditions, const Values& own, const Context& context) {
    const Value condition = conjunction(conditions);
    const Indices used = indices_used(condition, context.indices);
    Indices others;
    Values unbound = variables_of(used);
    erase_if(unbound, [&](const Value& candidate) { return contains(own, candidate); });
    for (Span span : used) {
      if (contains(own, span.variable)) continue;
      if (span.begin.has(Feature::read) || span.end.has(Feature::read)) {
        // The bounds are read only under the conditions that were met before the axis began.
        const auto inside = [&](const Value& candidate) { return depends_on_any(candidate, unbound); };
        const Value reached =
            conjunction({conditions.begin(), detail::find_if(conditions.begin(), conditions.end(), inside)});
        span = {span.variable, choose(reached, span.begin, index(0)), choose(reached, span.end, index(0))};
      }
      erase(unbound, span.variable);
      others.push_back(std::move(span));
    }
    Value& node = searches_[key_of(condition, others)];
    if (!node) node = reduce_with("any", Kind::logical_or, condition, others);
    return read_reduction(node, context, always(), {});
  }

  Ref<Stage> make_stage(const Value& whole, const Indices& indices, const Value& guard) {
    if (++stages_ > limits::guards)
      fail(where_, "'{}' has more than {} inner reductions. Split it into stages.", {name_, limits::guards});
    const std::string& function = name_of(whole);
    const int count = ++uses_[function];
    Stage stage(count == 1 ? function : text("{}.{}", {function, count}), Source::inner, {}, where_);
    Definition definition = define_reduction(indices, whole, guard);
    definition.axes = fresh_axes(indices.size());
    Substitution rename;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const Span& span = indices[i];
      const Value& axis = definition.axes[i];
      stage.shape.push_back(is_fixed(span) ? extent_of(span) : index(open_extent));
      rename.bind(span.variable, is_zero(span.begin) ? axis : axis + rename(span.begin));
      rename.bind(position(span), axis);
    }
    // Fresh axes, newer than the spatial ones, keep the stages that come from one node apart.
    for (Span& axis : definition.reduction->axes) {
      const Value fresh = variable(name_of(axis.variable));
      rename.bind(std::exchange(axis.variable, fresh), fresh);
    }
    definition.transform(rename);
    stage.define(std::move(definition));
    return share(std::move(stage));
  }

  /// A reduction's range may be backwards, but a shape or a Dim is never negative.
  static Value extent_of(const Span& span) {
    const Value count = length(span);
    const bool is_dim = count.is(Kind::variable) && subject<Symbol>(count).role == SymbolRole::dim;
    return is_dim ? count : folded(maximum(count, 0));
  }

  std::string name_;
  Location where_;
  ValueMap<List<Inner>> inner_;
  ValueMap<Value> searches_;
  ValueSet open_axes_;
  HashMap<std::string, int> uses_;
  std::size_t stages_ = 0;
};

inline Definition define_with_reductions(const List<Span>& indices, const Values& values, const std::string& name,
                                         const Location& where) {
  Stager stager(name, where);
  return is_one_reduction(values) ? stager.define_reduction(indices, values[0])
                                  : stager.define_elements(indices, values);
}

} // namespace weft::detail
