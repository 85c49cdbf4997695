// The plain code behind `procedure`: turns what the Builder is told into statements, and those into stages.
#pragma once

#include "weft/ir/guards.hpp"
#include "weft/language/open_blocks.hpp"
#include "weft/language/recorder.hpp"
#include "weft/language/settle_loads.hpp"
#include "weft/support/stack.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

class ProcedureRecorder final : public Recorder {
public:
  ProcedureBody record(const Stages& targets, const Location& where, FunctionRef<void()> write) {
    body_.block = blocks_.nested(Enclosure::procedure, where, [&] {
      for (const Ref<Stage>& target : targets) {
        blocks_.declare(*target);
        body_.targets.push_back(read(target, 0, Values(target->shape.size(), index(0))));
      }
      write();
    });
    splice_gaps(body_.block);
    with_stack_for(deepest_, [&] { LoadSettler::settle(body_.block); });
    return std::move(body_);
  }

  Value load(const Value& place) override {
    blocks_.require_visible(*place->subject);
    const Value name = loaded_variable(name_of(place), place.type());
    if (place.is(Kind::load)) return named(name, place);
    const auto is_unbound = [&](const Value& used) {
      return subject<Symbol>(used).role == SymbolRole::local && !blocks_.has_declared(*used->subject);
    };
    if (any_of(free_variables(place), is_unbound)) {
      waiting_.push_back(name);
      return marked(Marker::recalled, place.type(), {place, name});
    }
    const Value recalled = marked(Marker::recalled, place.type(), {prepared(place), name});
    named(name, recalled);
    return recalled;
  }

  void store(const Value& place, const Value& value) override {
    blocks_.require_visible(*place->subject);
    const Value ready = prepared(value);
    if (place.is(Kind::load)) append(Store{buffer_of(place), place[0], ready});
    else append(assignment(prepared(place), ready));
  }

  Value load_row(const Value& first, int lanes) override {
    const Value element = prepared(first);
    const Value row = marked(Marker::row, first.type().with_lanes(lanes),
                             {marked(Marker::address_of, pointer_type, {element}), later_in_row(element, lanes - 1)});
    return named(loaded_variable(name_of(first), row.type()), row);
  }

  void store_row(const Value& first, const Value& vector) override {
    const Value ready = prepared(vector), element = prepared(first);
    append(assignment(element, ready, later_in_row(element, vector.type().lanes - 1)));
  }

  Value run(const Value& value) override {
    if (is_subroutine_call(value)) blocks_.require_visible(*value->subject);
    return evaluated(prepared(value));
  }

  void require(const Value& condition, const std::string& message, const Values& numbers,
               const Location& where) override {
    std::size_t holes = 0;
    for (std::size_t at = message.find("{}"); at != std::string::npos; at = message.find("{}", at + 2)) ++holes;
    if (holes != numbers.size())
      fail(where, "require has {} for the {} in \"{}\".",
           {counted(numbers.size(), "number"), counted(holes, "place"), message});
    Values values{condition};
    detail::append(values, numbers);
    values = prepared(bundle(values))->operands;
    values.resize(3);
    append(Check{values[0], share(Failure(message, where)), values[1], values[2]});
  }

  Value declare_variable(const Value& initial, const std::string& name) override {
    const Value ready = prepared(initial);
    const Ref<Buffer> buffer = temporary_buffer(name, ready.type(), BufferRole::temporary);
    blocks_.append(Allocate{{buffer}, index(ready.type().bytes())});
    blocks_.append(Store{buffer, buffer->element_at(index(0)), ready});
    blocks_.declare(*buffer);
    return detail::load(buffer, buffer->element_at(index(0)));
  }

  Ref<Stage> declare_array(Stage array) override {
    const Ref<Stage> stage = share(std::move(array));
    const Ref<Buffer> buffer = temporary_buffer(stage->name, stage->types[0], BufferRole::temporary, stage->scope);
    body_.arrays.push_back({stage, buffer});
    blocks_.append(Allocate{{buffer}, index(0)}); // lowering works out the size
    blocks_.declare(*stage);
    const Values axes = fresh_axes(stage->shape.size());
    Statement clear = assignment(read(stage, 0, axes), zero(stage->types[0]));
    for (std::size_t axis = axes.size(); axis-- > 0;) {
      Loop each = serial_loop({axes[axis], index(0), stage->shape[axis]}, block_of(std::move(clear)));
      if (stage->scope == Scope::shared) each.style = {.kind = LoopKind::gpu_cooperative, .where = stage->where};
      clear = std::move(each);
    }
    blocks_.append(std::move(clear));
    return stage;
  }

  void loop(const LoopStyle& style, const Value& begin, const Value& end, std::int64_t lanes,
            FunctionRef<void(const Value&)> body, const Location& where) override {
    const Value bounds = prepared(bundle({begin, end}));
    const Value first = folded(bounds[0]), last = folded(bounds[1]);
    if (style.is_for_gpu() && blocks_.is_inside(Enclosure::subroutine))
      fail(where, "a subroutine cannot have a block or thread loop. Call it from inside those loops.");
    if (style.kind == LoopKind::serial ||
        (style.kind == LoopKind::parallel && blocks_.is_inside(Enclosure::subroutine))) {
      const LoopStyle serial{.is_endless = style.is_endless};
      const Enclosure enclosure = style.kind == LoopKind::serial ? Enclosure::serial_loop : Enclosure::other_loop;
      return append_loop({variable("i"), first, last, serial, 0, {}}, enclosure, body, where);
    }
    const Value count = is_zero(first) ? last : folded(maximum(last, first) - first);
    if (style.kind != LoopKind::vectorized) {
      const auto shifted = [&](const Value& counter) { body(is_zero(first) ? counter : counter + first); };
      return append_loop({variable("i"), index(0), count, style, 0, {}}, Enclosure::other_loop, shifted, where);
    }
    if (lanes < 1 || lanes > limits::lanes)
      fail(where, "a vector cannot have {} lanes. Use 1 to {}.", {lanes, limits::lanes});
    const auto one_vector = [&](const Value& outer) {
      const auto one_lane = [&](const Value& lane) { body(outer * lanes + lane); };
      append_loop({variable("lane"), index(0), minimum(count - outer * lanes, lanes), style, lanes, {}},
                  Enclosure::other_loop, one_lane, where);
    };
    append_loop({variable("i"), index(0), ceil_div(count, lanes), {}, 0, {}}, Enclosure::other_loop, one_vector, where);
  }

  void branch(const Value& condition, FunctionRef<void()> if_true, FunctionRef<void()> if_false,
              const Location& where) override {
    If both_sides{prepared(condition), {}, {}};
    leave_gap();
    both_sides.then_block = blocks_.nested(Enclosure::branch, where, if_true);
    both_sides.else_block = blocks_.nested(Enclosure::branch, where, if_false);
    if (both_sides.then_block.empty())
      both_sides = {negation(both_sides.condition), std::move(both_sides.else_block), {}};
    blocks_.append(std::move(both_sides));
  }

  void leave_loop(const Location& where) override {
    const Enclosure nearest = blocks_.nearest();
    if (nearest == Enclosure::other_loop)
      fail(where,
           "cannot break out of a loop whose iterations have no order. Use for_each, or if_then around the rest.");
    if (nearest != Enclosure::serial_loop)
      fail(where, "there is no loop to break out of here. Use if_then around the rest.");
    blocks_.append(Break{});
  }

  Ref<Operation> define_subroutine(const std::string& name, const List<Type>& parameters,
                                   FunctionRef<Value(const Values&)> body, const Location& where) override {
    Operation operation(name, Linkage::subroutine, Effect::memory);
    operation.where = where;
    Subroutine subroutine{share(std::move(operation)), {}, {}};
    leave_gap();
    subroutine.body = blocks_.nested(Enclosure::subroutine, where, [&] {
      for (const Type type : parameters)
        blocks_.declare(*subroutine.parameters.emplace_back(loaded_variable("parameter", type))->subject);
      if (const Value result = body(subroutine.parameters)) blocks_.append(Return{prepared(result)});
    });
    blocks_.declare(*subroutine.operation);
    return blocks_.append(std::move(subroutine)).as<Subroutine>()->operation;
  }

  void run_threads_with(ThreadLowering lowering) override { body_.run_threads = lowering; }

private:
  /// Room for statements, in front of one that could change memory.
  struct Gap {
    OpenBlocks::Id block = 0;
    If* room = nullptr;
    /// Older than any variable that comes after it.
    Value mark;
  };

  static Value later_in_row(const Value& element, int distance) {
    Values indices = indices_of(element);
    if (indices.empty()) fail("'{}' has rank 0, so it has no row to load or store a vector in.", {name_of(element)});
    indices.back() = indices.back() + distance;
    return read(stage_of(element), element->payload, std::move(indices));
  }

  Value named(const Value& name, const Value& value) {
    blocks_.append(Let{name, value});
    blocks_.declare(*name->subject);
    return name;
  }

  Value evaluated(const Value& ready) {
    leave_gap();
    if (ready.type() != void_type) return named(loaded_variable("value", ready.type()), ready);
    blocks_.append(Evaluate{ready});
    return {};
  }

  void append(Statement statement) {
    leave_gap();
    blocks_.append(std::move(statement));
  }

  void append_loop(Loop loop, Enclosure enclosure, FunctionRef<void(const Value&)> body, const Location& where) {
    leave_gap();
    loop.style.where = where;
    loop.body = blocks_.nested(enclosure, where, [&] {
      blocks_.declare(*loop.variable->subject);
      body(loop.variable);
    });
    blocks_.append(std::move(loop));
  }

  /// `h[k]` cannot be loaded before a reduction binds `k`. If memory is to change first, that reduction goes here.
  void leave_gap() {
    if (waiting_.empty() || expanding_ > 0) return;
    const Gap gap{blocks_.current(), blocks_.append(If{Value(), {}, {}}).as<If>(), variable("mark")};
    for (const Value& name : std::exchange(waiting_, {})) gaps_[name] = gap;
  }

  static void splice_gaps(Block& block) {
    expand(block, [](Statement& statement, Block& output) {
      for_each_block(statement, [](Block& inner) { splice_gaps(inner); });
      If* gap = statement.as<If>();
      if (gap && !gap->condition) detail::append(output, std::move(gap->then_block));
      else output.push_back(std::move(statement));
    });
  }

  /// `value` as a statement can hold it: its effects and reductions have become statements before that one.
  Value prepared(Value value) {
    deepest_ = std::max(deepest_, value->depth);
    if (value.has(Feature::invoke) || value.has(Feature::reduce))
      with_stack_for(value->depth, [&] { value = without_reductions(without_effects(value)); });
    for (const Value& used : variables_in(value))
      if (!is_known_at_call(used)) blocks_.require_visible(*used->subject);
    for (const Value& access : collect(value, Feature::read, Kind::read))
      if (subject<Stage>(access).source == Source::array) blocks_.require_visible(*access->subject);
    return value;
  }

  /// The value that an earlier statement worked out for the call or reduction `node`, if this one can still see it.
  Value known(const Value& node) const {
    const auto* found = results_.find(node);
    return found && blocks_.is_visible(*found->second->subject) ? found->second : Value();
  }

  /// A call runs for the first statement that is sure to need it. Later ones take its result.
  Value without_effects(const Value& root) {
    ValueMap<Value> done;
    bool are_certain = true;
    const auto note = [&](const Value& node, const Value& guard) {
      if (const Value result = known(node)) done.emplace(node, result);
      else are_certain = are_certain && is_true(guard);
      return node;
    };
    const auto is_sensitive = [](const Value& node) { return is_effect(node); };
    GuardedRewriter(is_sensitive, note)({root}, always());
    const auto enter = [](const Value& node) { return node.has(Feature::invoke) && !node.is(Kind::reduce); };
    const auto hoist = [&](const Value& node) {
      if (!are_certain || !is_effect(node)) return node;
      const Value result = evaluated(with_operands(node, prepared(bundle(node->operands))->operands));
      return result ? result : literal(false);
    };
    const Value rest = rewrite(root, enter, hoist, done);
    for (const Value& node : collect(root, Feature::invoke, Kind::invoke))
      if (const auto* result = done.find(node); result && result->second.is(Kind::variable))
        results_[node] = result->second;
    return rest;
  }

  Value without_reductions(const Value& root) {
    const HiddenReductions hidden({root});
    const auto is_stand_in = [&](const Value& node) { return hidden.is_stand_in(node); };
    const auto replace = [&](const Value& stand_in, const Value& guard) { return reduced(hidden[stand_in], guard); };
    return GuardedRewriter(is_stand_in, replace)(hidden.outlines, always())[0];
  }

  Value reduced(const Value& node, const Value& guard) {
    if (const Value result = known(node)) return result;
    const Gap* gap = nullptr;
    const Values used = free_variables(node);
    for (const Value& name : used)
      if (const auto* found = gaps_.find(name)) gap = &found->second;
    if (!gap || expanding_ > 0) return expand_reduction(node, guard);
    if (!blocks_.is_open(gap->block)) blocks_.reject_use_outside(gap->block, name_of(node));
    if (any_of(used, [&](const Value& name) { return name->level > gap->mark->level; }))
      fail(
          "a reduction reads an array before a statement, and uses a value from after it. Write it in one expression.");
    Value result;
    detail::append(gap->room->then_block,
                   blocks_.reopened(gap->block, [&] { result = expand_reduction(node, always()); }));
    return result;
  }

  Value expand_reduction(const Value& node, const Value& guard) {
    const auto unpacked = unpack_reduction(node);
    const Reduction& reduction = unpacked.first;
    const Values& values = unpacked.second;
    const Restorer depth(expanding_, expanding_ + 1);
    const Values totals =
        transformed(values, [&](const Value& value) { return declare_variable(zero(value.type()), name_of(node)); });
    const auto assign = [&](const Values& next) {
      for (std::size_t slot = 0; slot < totals.size(); ++slot) store(totals[slot], next[slot]);
    };
    const auto current = [&] { return transformed(totals, [&](const Value& total) { return load(total); }); };
    Substitution axes;
    const auto bound = [&](const Value& value) {
      return rewrite(axes(value), Feature::call, Kind::call, [&](const Value& element) {
        return is_marker(element, Marker::recalled) && !blocks_.has_declared(*element[1]->subject) ? load(element[0])
                                                                                                   : element;
      });
    };
    const auto nest = [&](const auto& self, std::size_t next) -> void {
      if (next == reduction.axes.size())
        return assign(prepared(bound(bundle(reduction.reducer.combine(current(), values))))->operands);
      const Span& axis = reduction.axes[next];
      const auto inside = [&](const Value& counter) {
        axes.bind(axis.variable, counter);
        self(self, next + 1);
      };
      loop({}, bound(axis.begin), bound(axis.end), 0, inside, Location());
    };
    const auto all = [&] {
      assign(reduction.reducer.identity);
      nest(nest, 0);
    };
    branch(guard, all, [] {}, Location());
    const Values results = transformed(current(), [&](const Value& total) {
      const Type type = reduction.result_for(total);
      return type == total.type() ? total : named(loaded_variable("total", type), convert(type, total));
    });
    for (std::size_t slot = 0; slot < results.size() && is_true(guard); ++slot)
      results_[make(Kind::reduce, results[slot].type(), node->operands, node->subject, slot)] = results[slot];
    return results[node->payload];
  }

  struct Restorer {
    Restorer(int& target, int value) : place(target), saved(std::exchange(target, value)) {}
    ~Restorer() { place = saved; }
    int& place;
    int saved;
  };

  OpenBlocks blocks_;
  ProcedureBody body_;
  ValueMap<Value> results_;
  /// The names of elements that wait for a reduction: those with no statement after them yet, and the others.
  Values waiting_;
  ValueMap<Gap> gaps_;
  /// How many reductions are being turned into loops, one inside another.
  int expanding_ = 0;
  std::uint32_t deepest_ = 0;
};

inline Ref<Stage> stage_like(const Stage& model, std::string name, Source source, Definition definition,
                             const Location& where) {
  Stage stage(std::move(name), source, model.shape, where);
  stage.define(std::move(definition));
  return share(std::move(stage));
}

// NOLINTNEXTLINE(misc-definitions-in-headers): where this is not inline, only src/runtime.cpp includes it
WEFT_ENTRY Recorded record_procedure(const List<TensorHandle>& starts,
                                     FunctionRef<void(const Recording&, const Stages&)> body, const std::string& name,
                                     const Location& where) {
  Stages targets;
  for (const TensorHandle& start : starts) {
    const Values axes = fresh_axes(start.stage->shape.size());
    targets.push_back(stage_like(*start.stage, name.empty() ? start.stage->name : name, Source::computed,
                                 {axes, {read(start.stage, start.slot, axes)}, {}}, where));
  }
  auto* const recorder = new ProcedureRecorder;
  const Recording recording(recorder);
  Stage procedure(name.empty() ? "procedure" : name, Source::procedure, {}, where);
  procedure.types = {bool_type};
  at_location(where, [&] {
    procedure.definition.statements = share(recorder->record(targets, where, [&] { body(recording, targets); }));
  });
  Recorded recorded{share(std::move(procedure)), {}};
  for (const Ref<Stage>& target : targets)
    recorded.results.push_back(
        {stage_like(*target, target->name, Source::result, result_of(target, recorded.procedure), where)});
  return recorded;
}

} // namespace weft::detail
