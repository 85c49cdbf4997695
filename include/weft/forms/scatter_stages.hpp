// The plain code behind `scatter`. It is a procedure with the shape of the updates and one plain nest, which the passes
// check and inline into as they do any other, and which is rebuilt by its plan when it is placed.
//
//   for i: if condition(i): { next = value(i);  H(index(i)) = combined(so_far, next) }
#pragma once

#include "weft/forms/plan_scatter.hpp"
#include "weft/forms/scatter.hpp"
#include "weft/intrinsics/atomic_operations.hpp"
#include "weft/ir/procedure.hpp"
#include "weft/language/staging.hpp"
#include "weft/lower/gpu/nests.hpp"
#include "weft/support/stack.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

/// The parts of one update.
struct Update {
  Value condition;
  Value value;
  /// A read of the tensor.
  Value element;
  /// In terms of the reducer's variables.
  Value combined;

  Block nest(const Stage& domain, const Reducer& reducer) const {
    Block block = block_of(If{condition, {Let{reducer.right[0], value}, assignment(element, combined)}, {}});
    for (std::size_t axis = domain.shape.size(); axis-- > 0;)
      block = block_of(serial_loop({domain.definition.axes[axis], index(0), domain.shape[axis]}, std::move(block)));
    return block;
  }

  static Update in_nest(const Block& block) {
    if (const Loop* loop = block.front().as<Loop>()) return in_nest(loop->body);
    const If& branch = *block.front().as<If>();
    const Value& assigned = branch.then_block[1].as<Evaluate>()->value;
    return {branch.condition, branch.then_block[0].as<Let>()->value, assigned[0], assigned[1]};
  }
};

/// Builds the statements of a scatter, given those of one update in terms of the loops of `nest`.
class ScatterBuilder {
public:
  ScatterBuilder(const PlannedNest& nest, const Update& update, const Updates& updates, const Stage& domain,
                 const Machine& machine, Facts& facts)
      : nest_(nest), update_(update), updates_(updates), shape_(domain.shape), name_(domain.name), machine_(machine),
        facts_(facts) {}

  Block plainly() const {
    const Reducer& reducer = updates_.reducer;
    if (updates_.overwrites()) return in_loops({assignment(update_.element, update_.value)});
    const Value old = loaded_variable(name_, updates_.type());
    const Substitution operands({reducer.left[0], reducer.right[0]}, {old, update_.value});
    return in_loops({Let{old, update_.element}, assignment(update_.element, operands(update_.combined))});
  }

  Block atomically(const Location& where) const {
    const Reducer& reducer = updates_.reducer;
    const Value identity =
        reducer.identity[0] && reducer.identity[0].is(Kind::constant) ? reducer.identity[0] : Value();
    const Ref<Operation> operation = at_location(
        where, [&] { return combining_operation(reducer.left[0], reducer.right[0], update_.combined, identity); });
    const Value place = marked(Marker::address_of, pointer_type, {update_.element});
    return in_loops({Evaluate{call(operation, updates_.type(), {place, update_.value})}});
  }

  /// Only the elements that are updated are touched, so a few updates of a large tensor stay cheap.
  Block by_election(const Location& where) const {
    const Type type = type_of<std::uint32_t>;
    Value count = index(1), number = index(0);
    for (std::size_t axis = 0; axis < nest_.definition.axes.size(); ++axis) {
      count = count * shape_[axis];
      number = number * shape_[axis] + nest_.definition.axes[axis];
    }
    number = convert(type, number);
    const Ref<Buffer> latest = temporary_buffer(name_ + ".latest", type, BufferRole::temporary, Scope::global);
    const Value position = Layout::dense(latest, updates_.target_shape).position(indices_of(update_.element));
    const Failure too_many(text("'{}' has {} updates, but only 2^32 can overwrite out of order.", {name_, "{}"}),
                           where);
    const Value winner = loaded_variable("latest", type);

    Block block{Check{le(count, std::int64_t{1} << 32), share(too_many), count, {}},
                allocation(latest, updates_.target_shape, facts_)};
    append(block, with_fresh_loops(in_loops({Store{latest, position, zero(type)}})));
    const Value vote = call(atomic_operation(Atomic::max, type), type, {address(latest, position), number});
    append(block, with_fresh_loops(in_loops({Evaluate{vote}})));
    append(block, in_loops({Let{winner, load(latest, position)},
                            If{eq(winner, number), {assignment(update_.element, update_.value)}, {}}}));
    return block;
  }

private:
  Block in_loops(Block body) const {
    // An atomic has no lanes.
    const bool is_atomic = body.back().as<Evaluate>() && is_effect_call(body.back().as<Evaluate>()->value);
    Block block = empty_loops(nest_, machine_, facts_);
    Block* inside = &block;
    for (std::size_t depth = 0; depth < nest_.loops.size(); ++depth) {
      Loop& loop = *inside->front().as<Loop>();
      loop.may_overrun = false;
      if (is_atomic && loop.style.kind == LoopKind::vectorized) loop = serial_loop(loop.span(), std::move(loop.body));
      inside = &inside_of(loop);
    }
    *inside = is_true(update_.condition) ? std::move(body) : block_of(If{update_.condition, std::move(body), {}});
    return machine_.is_gpu ? gpu::marked(LoopKind::gpu_kernel, name_, std::move(block)) : block;
  }

  const PlannedNest& nest_;
  const Update& update_;
  const Updates& updates_;
  const Values& shape_;
  const std::string& name_;
  const Machine& machine_;
  Facts& facts_;
};

class ScatterForm final : public StageForm {
public:
  explicit ScatterForm(Updates updates) : updates_(std::move(updates)) {}

  List<Step> prepare(Step& step, const Machine& machine, Math math) const override {
    if (!step.plan) step.plan = ScatterPlanner(step, updates_, machine, math).choose();
    // Where no threads were asked to share an element, the automatic schedule must not deal these loops out.
    if (arbitration_for(*step.plan, updates_, step.has_effects) == Arbitration::none)
      for (const LoopId id : LoopFamily(*step.plan, updates_.colliding).members)
        step.plan->loops[id].role = LoopRole::reduction;
    return {};
  }

  BuiltNest build(Step& step, const Region&, const Layouts&, const Machine& machine, Facts& facts) const override {
    const Update plain = Update::in_nest(body_of(step.definition).block);
    Step loops{step.stage, {step.definition.axes, {plain.value, plain.element, plain.combined}, {}, plain.condition}};
    loops.plan = step.plan;
    loops.sites = step.sites;
    for (PlannedLoop& loop : loops.plan->loops) loop.role = LoopRole::spatial;
    const Arbitration arbitration = arbitration_for(*loops.plan, updates_, step.has_effects);
    BuiltNest built{LoopPlanner(loops, whole_region(*step.stage), machine, facts).plan(), {}};
    step.plan = loops.plan;

    const Definition& planned = built.nest.definition;
    const Update update{planned.guard, planned.values[0], planned.values[1], planned.values[2]};
    const ScatterBuilder builder(built.nest, update, updates_, *step.stage, machine, facts);
    built.block = arbitration == Arbitration::none     ? builder.plainly()
                  : arbitration == Arbitration::atomic ? builder.atomically(step.plan->where)
                                                       : builder.by_election(step.plan->where);
    return built;
  }

private:
  Updates updates_;
};

/// Whether `position` differs for any two values of `axis`, whatever the other axes are.
inline bool separates(const Value& position, const Value& axis) {
  constexpr std::int64_t longest_stride = 1 << 15; // any index times this is exact
  Linear form = modular_form(position.is(Kind::unchecked) ? position[0] : position);
  erase_if(form.terms, [](const Term& term) { return is_known_at_call(term.atom); });
  return form.terms.size() == 1 && form.terms[0].atom == axis && magnitude(form.terms[0].coefficient) <= longest_stride;
}

/// The indices, the value and the condition that the lambda gave, with a stage for each reduction in them.
inline Values staged_update(Values parts, const Stage& domain) {
  Stager::Indices spans;
  for (const Value& extent : domain.shape) spans.push_back({domain.definition.axes[spans.size()], index(0), extent});
  const Value condition = parts.back();
  for (std::size_t i = 0; i + 1 < parts.size() && !is_true(condition); ++i)
    if (parts[i].has(Feature::reduce)) parts[i] = choose(condition, parts[i], zero(parts[i].type()));
  with_stack_for(bundle(parts)->depth,
                 [&] { parts = Stager(domain.name, domain.where).define_elements(spans, parts).values; });
  return parts;
}

// NOLINTBEGIN(misc-definitions-in-headers): where these are not inline, only src/forms.cpp includes them
WEFT_ENTRY TensorHandle scatter_stages(const TensorHandle& start, Values extents,
                                       FunctionRef<Values(const Values&)> update, const Reducer& reducer,
                                       const std::string& name, const Location& where) {
  const auto stage_like_start = [&](Source source, Definition definition) {
    Stage stage(name, source, start.stage->shape, where);
    stage.define(std::move(definition));
    return share(std::move(stage));
  };
  const Values own = fresh_axes(start.stage->shape.size());
  const Ref<Stage> target = stage_like_start(Source::computed, {own, {read(start.stage, start.slot, own)}, {}});

  Stage procedure(name, Source::procedure, checked_shape(std::move(extents), name, where), where);
  const Values axes = procedure.definition.axes = fresh_axes(procedure.shape.size());
  const Values parts = at_location(where, [&] { return staged_update(update(axes), procedure); });
  const Values indices(parts.begin(), parts.end() - 2);
  Updates updates{{}, {}, reducer, target->shape};
  for (LoopId axis = 0; axis < axes.size(); ++axis) {
    const bool is_apart = any_of(indices, [&](const Value& position) { return separates(position, axes[axis]); });
    (is_apart ? updates.separating : updates.colliding).push_back(axis);
  }

  ProcedureBody body;
  body.targets = {read(target, 0, Values(own.size(), index(0)))};
  body.block = Update{parts.back(), parts[indices.size()], read(target, 0, indices), reducer.combined[0]}.nest(
      procedure, reducer);
  procedure.types = {bool_type};
  procedure.definition.statements = share(std::move(body));
  procedure.definition.form = share(ScatterForm(std::move(updates)));
  return {stage_like_start(Source::result, result_of(target, share(std::move(procedure))))};
}

WEFT_ENTRY Plan scatter_plan(const TensorHandle& result, List<std::string> names, const Location& where) {
  Plan plan;
  plan.stage = stage_of(result.stage->definition.guard);
  plan.where = where;
  for (std::string& name : names) plan.order.push_back(add_loop(plan, std::move(name), LoopRole::spatial));
  return plan;
}
// NOLINTEND(misc-definitions-in-headers)

} // namespace weft::detail
