// The stage graph: what a program computes, with nothing on how.
#pragma once

#include "weft/ir/reduction.hpp"
#include "weft/support/optional.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft {

/// Where a cached copy lives. On a CPU they are all ordinary memory.
enum class Scope : std::uint8_t { global, shared, local };

namespace detail {

/// The body of a procedure; see `ir/procedure.hpp`.
struct Statements : Counted {
  virtual Ref<Statements> transformed(Transform change) const = 0;
};

class StageForm;

/// How each element of a stage is computed.
struct Definition {
  Values axes;
  /// One per slot: the element itself, or what the reduction folds.
  Values values;
  Optional<Reduction> reduction;
  /// Elements where this is false are never used, so nothing may be touched to compute them.
  Value guard = always();
  /// A procedure has these, and nothing else.
  Ref<Statements> statements{};
  /// For a scan or a scatter, what gives the rest its meaning; see `lower/form.hpp`.
  Ref<StageForm> form{};

  void transform(Transform change) {
    guard = change(guard);
    if (reduction) {
      for (Span& axis : reduction->axes) axis = {axis.variable, change(axis.begin), change(axis.end)};
      reduction->where = change(reduction->where);
      reduction->reducer.identity = transformed(reduction->reducer.identity, change);
      reduction->reducer.combined = transformed(reduction->reducer.combined, change);
    }
    values = transformed(values, change);
    if (statements) statements = statements->transformed(change);
  }

  Values expressions() const {
    Values found;
    Definition(*this).transform([&](const Value& value) { return found.emplace_back(value); });
    return found;
  }

  /// The distinct reads of other stages.
  Values reads() const { return collect(bundle(expressions()), Feature::read, Kind::read); }
};

enum class Source : std::uint8_t {
  input,
  constant,
  computed,
  inner,     ///< a reduction inside another stage's expression, which reads it only in range
  procedure, ///< statements that change other stages; its one element means nothing
  result,    ///< another stage, as a procedure leaves it
  array,     ///< memory that a procedure declared for itself
};

/// The extent of an inner stage along an outer reduction's axis whose length varies.
inline constexpr std::int64_t open_extent = limits::size - 1;

/// What a call checks before anything is written. The message has a `{}` for each of the numbers that is not null.
struct Precondition {
  Value condition;
  std::string message;
  Value first;
  Value second;
};

/// One or more tensors (slots) of one shape that share a loop nest.
struct Stage : Entity {
  Stage(std::string label, Source kind, Values extents, const Location& caller)
      : Entity(std::move(label)), source(kind), shape(std::move(extents)), where(caller) {}

  Source source;
  Values shape;
  Location where;
  List<Type> types;
  Definition definition;
  /// A constant's elements, densely.
  List<std::byte> data;
  /// The stage whose work this one took over through `cache_write` or `rfactor`, or that it caches.
  Ref<Stage> origin;
  Scope scope = Scope::global;
  /// Its condition is null, except in a stage that `require` made.
  Precondition precondition;

  bool is_computed() const { return source == Source::computed || source == Source::inner; }

  void define(Definition body) {
    definition = std::move(body);
    for (const Value& value : definition.values)
      types.push_back(definition.reduction ? definition.reduction->result_for(value) : value.type());
  }

  /// The stage that the user wrote, which is the one to name in an error.
  const Stage& original() const {
    const Stage* stage = this;
    while (stage->origin) stage = stage->origin.get();
    return *stage;
  }
};

inline Values fresh_axes(std::size_t rank) {
  Values axes;
  for (std::size_t i = 0; i < rank; ++i) axes.push_back(variable("i" + std::to_string(i)));
  return axes;
}

inline Value read(const Ref<Stage>& stage, std::size_t slot, Values indices, Value guard = always()) {
  indices.push_back(std::move(guard));
  return make(Kind::read, stage->types[slot], std::move(indices), stage, slot);
}

inline Ref<Stage> stage_of(const Value& access) { return Ref<Stage>(access->subject.get()); }
inline Values indices_of(const Value& access) { return {access->operands.begin(), access->operands.end() - 1}; }

/// The same element of another stage.
inline Value redirect(const Value& access, const Ref<Stage>& stage) {
  return make(Kind::read, access.type(), access->operands, stage, access->payload);
}

inline Value redirect_reads(const Value& root, const Ref<Stage>& from, const Ref<Stage>& to) {
  return rewrite(root, Feature::read, Kind::read,
                 [&](const Value& access) { return stage_of(access) == from ? redirect(access, to) : access; });
}

using Stages = List<Ref<Stage>>;

inline Stages producers_of(const Definition& definition) {
  Stages producers;
  for (const Value& access : definition.reads())
    if (!contains(producers, stage_of(access))) producers.push_back(stage_of(access));
  return producers;
}

/// `roots` and all that they depend on, producers first. `producers` is asked once for each stage.
inline Stages in_dependency_order(const Stages& roots, FunctionRef<Stages(const Ref<Stage>&)> producers) {
  Stages order;
  HashSet<const Stage*> seen;
  List<std::pair<Ref<Stage>, Stages>> stack;
  const auto push = [&](const Ref<Stage>& stage, const Stages& next) {
    stack.emplace_back(stage, Stages(next.rbegin(), next.rend()));
  };
  for (push({}, roots); !stack.empty();) {
    if (Stages& pending = stack.back().second; !pending.empty()) {
      const Ref<Stage> next = std::move(pending.back());
      pending.pop_back();
      if (seen.insert(next.get())) push(next, producers(next));
    } else {
      if (stack.back().first) order.push_back(stack.back().first);
      stack.pop_back();
    }
  }
  return order;
}

} // namespace detail
} // namespace weft
