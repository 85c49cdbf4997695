// Counts the arithmetic that a computation asks for, as it is written, whatever a schedule makes of it.
#pragma once

#include "weft/ir/evaluate.hpp"
#include "weft/runtime/arguments.hpp"
#include "weft/support/stack.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

namespace weft {
namespace detail::tuning {

/// A value for a `Dim` or an integer `param`: `{n, 1024}`.
struct GivenSize {
  template <Integer T, Integer Amount>
  GivenSize(const Expr<T>& size, Amount amount)
      : variable(value_of(size)), bits(wrap_to(type_of<T>, to_bits(amount))) {}
  GivenSize(Value unknown, Bits value) : variable(std::move(unknown)), bits(value) {}

  Value variable;
  Bits bits;
};

inline double operations_in_lane(const Value& node) {
  if (node.is(Kind::invoke)) return subject<Operation>(node).linkage == Linkage::external ? 1 : 0;
  if (node.is(Kind::call))
    return subject<Operation>(node).linkage != Linkage::intrinsic ? 0 : name_of(node) == "fma" ? 2 : 1;
  return node->kind >= Kind::add && node->kind <= Kind::max ? 1 : 0;
}

class FlopCounter {
public:
  explicit FlopCounter(const List<GivenSize>& sizes) {
    for (const auto& [variable, bits] : sizes) {
      evaluator_.bind(variable, bits);
      known_.push_back(variable);
    }
  }

  double count(const Stages& outputs) {
    const Stages stages =
        in_dependency_order(outputs, [](const Ref<Stage>& stage) { return producers_of(stage->definition); });
    double total = 0;
    for (auto next = stages.rbegin(); next != stages.rend(); ++next) {
      const Stage& stage = **next;
      if (stage.definition.statements) refuse(stage, "it is a procedure");
      if (!stage.is_computed()) continue;
      const Nest nest = nest_of(stage);
      double each = operations_in(stage.definition.values, {}) + (means_.contains(&stage) ? stage.types[0].lanes : 0);
      if (const auto& reduction = stage.definition.reduction) {
        const Reducer& reducer = reduction->reducer;
        each += operations_in(reducer.combined, reducer.right);
      }
      if (each > 0) total += each * points(stage, nest.loops, 0);
      for (const Value& access : stage.definition.reads())
        if (contains(stage_of(access)->shape, index(open_extent))) note_open_read(access, stage, nest);
    }
    return total;
  }

private:
  /// The loops over which a stage is computed, and its indices in terms of them.
  struct Nest {
    List<Span> loops;
    Values indices;
  };

  [[noreturn]] static void refuse(const Stage& stage, const std::string& reason) {
    fail("cannot count the operations of '{}': {}.", {stage.name, reason});
  }

  Nest nest_of(const Stage& stage) const {
    const Definition& definition = stage.definition;
    Nest nest{{}, definition.axes};
    if (const auto* open = open_nests_.find(&stage)) nest = open->second;
    else
      for (std::size_t i = 0; i < stage.shape.size(); ++i)
        nest.loops.push_back({definition.axes[i], index(0), stage.shape[i]});
    if (!definition.reduction) return nest;
    const Substitution in_loops(definition.axes, nest.indices);
    for (const Span& axis : definition.reduction->axes)
      nest.loops.push_back({axis.variable, in_loops(axis.begin), in_loops(axis.end)});
    return nest;
  }

  /// A stage with an open extent has just the elements that its reader asks for.
  void note_open_read(const Value& access, const Stage& reader, const Nest& around) {
    Nest nest{{}, transformed(indices_of(access), Substitution(reader.definition.axes, around.indices))};
    Value used = bundle(nest.indices);
    for (auto loop = around.loops.rbegin(); loop != around.loops.rend(); ++loop) {
      if (!depends_on(used, loop->variable)) continue;
      nest.loops.insert(nest.loops.begin(), *loop);
      used = bundle({used, loop->begin, loop->end});
    }
    open_nests_.emplace(stage_of(access).get(), std::move(nest));
  }

  /// Arithmetic on integers counts where they are data: loaded, or among `data`. That of indices does not.
  double operations_in(const Values& values, const Values& data) {
    double operations = 0;
    walk(bundle(values), [&](const Value& node) {
      if (node.is(Kind::bundle)) return true;
      if (node.is(Kind::read) || is_known_at_call(node)) return false;
      if (const Stage* sum = node.is(Kind::div) ? plain_sum_in(node[0]) : nullptr) means_.insert(sum);
      else if (node.type().is_float() || node.has(Feature::read) || depends_on_any(node, data))
        operations += operations_in_lane(node) * node.type().lanes;
      return true;
    });
    return operations;
  }

  /// Null unless `value` is a sum, in any type, of terms that take no arithmetic. A division makes that a mean.
  static const Stage* plain_sum_in(Value value) {
    while (value.is(Kind::cast)) value = Value(value[0]);
    if (!value.is(Kind::read)) return nullptr;
    const Stage& stage = subject<Stage>(value);
    const Definition& sum = stage.definition;
    if (!sum.reduction || sum.values.size() != 1 || !sum.reduction->reducer.combined[0].is(Kind::add)) return nullptr;
    return FlopCounter({}).operations_in(sum.values, {}) == 0 ? &stage : nullptr;
  }

  /// It runs only the loops that the bounds of others use.
  double points(const Stage& stage, const List<Span>& loops, std::size_t depth) {
    if (depth == loops.size()) return 1;
    const Span& loop = loops[depth];
    const std::int64_t begin = bound(stage, loop.begin);
    const std::int64_t end = std::max(bound(stage, loop.end), begin);
    const bool is_used =
        any_of(loops, [&](const Span& inner) { return depends_on(bundle({inner.begin, inner.end}), loop.variable); });
    if (!is_used) return (static_cast<double>(end) - static_cast<double>(begin)) * points(stage, loops, depth + 1);
    double total = 0;
    known_.push_back(loop.variable);
    for (std::int64_t i = begin; i < end; ++i) {
      evaluator_.bind(loop.variable, to_bits(i));
      total += points(stage, loops, depth + 1);
    }
    known_.pop_back();
    return total;
  }

  std::int64_t bound(const Stage& stage, const Value& value) {
    if (value.has(Feature::read)) refuse(stage, "the length of its reduction depends on data");
    for (const Value& variable : variables_in(value))
      if (!contains(known_, variable))
        refuse(stage, text("they depend on '{}'. Give it a value, as in count_flops(tensor, {{n, 1024}})",
                           {name_of(variable)}));
    return from_bits<std::int64_t>(evaluator_(value));
  }

  Evaluator evaluator_;
  Values known_;
  HashMap<const Stage*, Nest> open_nests_;
  /// Sums that are divided, which counts as dividing each term.
  HashSet<const Stage*> means_;
};

inline double count_flops(const List<Parameter>& parameters, const List<GivenSize>& sizes, const Location& where) {
  Stages outputs;
  for (const Parameter& parameter : parameters)
    if (parameter.stage) outputs.push_back(parameter.stage);
  double total = 0;
  at_location(where, [&] { on_large_stack([&] { total = FlopCounter(sizes).count(outputs); }); });
  return total;
}

} // namespace detail::tuning

/// The operations on data that the outputs among `arguments` take, with those of all that they read. `sizes` gives
/// the dims that they depend on: `{{n, 1024}}`.
inline double count_flops(const ArgumentList& arguments, std::initializer_list<detail::tuning::GivenSize> sizes = {},
                          detail::Location where = detail::Location::current()) {
  return detail::tuning::count_flops(parameters_of(arguments), sizes, where);
}

template <class T, std::size_t Rank>
double count_flops(const Tensor<T, Rank>& tensor, std::initializer_list<detail::tuning::GivenSize> sizes = {},
                   detail::Location where = detail::Location::current()) {
  return detail::tuning::count_flops(
      {{.stage = detail::at_location(where, [&] { return detail::handle_of(tensor).stage; })}}, sizes, where);
}

} // namespace weft
