// The plain code behind `procedure`: turns what the Builder is told into statements, and those into stages.
#pragma once

#include "weft/language/settle_loads.hpp"
#include "weft/language/unfold_expressions.hpp"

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
    OpenBlocks::close_gaps(body_.block);
    with_stack_for(unfolded_.deepest(), [&] { LoadSettler::settle(body_.block); });
    return std::move(body_);
  }

  Value load(const Value& place) override {
    blocks_.require_visible(*place->subject);
    const Value name = loaded_variable(name_of(place), place.type());
    if (place.is(Kind::load)) return blocks_.named(name, place);
    if (reductions_.is_unbound(place)) {
      reductions_.wait(name);
      return marked(Marker::recalled, place.type(), {place, name});
    }
    const Value recalled = marked(Marker::recalled, place.type(), {unfolded_(place), name});
    blocks_.named(name, recalled);
    return recalled;
  }

  void store(const Value& place, const Value& value) override {
    blocks_.require_visible(*place->subject);
    const Value ready = unfolded_(value);
    if (place.is(Kind::load)) append(Store{buffer_of(place), place[0], ready});
    else append(assignment(unfolded_(place), ready));
  }

  Value load_row(const Value& first, int lanes) override {
    const Value element = unfolded_(first);
    const Value row = marked(Marker::row, first.type().with_lanes(lanes),
                             {marked(Marker::address_of, pointer_type, {element}), later_in_row(element, lanes - 1)});
    return blocks_.named(loaded_variable(name_of(first), row.type()), row);
  }

  void store_row(const Value& first, const Value& vector) override {
    const Value ready = unfolded_(vector), element = unfolded_(first);
    append(assignment(element, ready, later_in_row(element, vector.type().lanes - 1)));
  }

  Value run(const Value& value) override {
    if (is_subroutine_call(value)) blocks_.require_visible(*value->subject);
    return unfolded_.evaluated(unfolded_(value));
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
    values = unfolded_(bundle(values))->operands;
    values.resize(3);
    append(Check{values[0], share(Failure(message, where)), values[1], values[2]});
  }

  Value declare_variable(const Value& initial, const std::string& name) override {
    const Value ready = unfolded_(initial);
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
    const Value bounds = unfolded_(bundle({begin, end}));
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
    If both_sides{unfolded_(condition), {}, {}};
    reductions_.leave_gap();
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
    reductions_.leave_gap();
    subroutine.body = blocks_.nested(Enclosure::subroutine, where, [&] {
      for (const Type type : parameters)
        blocks_.declare(*subroutine.parameters.emplace_back(loaded_variable("parameter", type))->subject);
      if (const Value result = body(subroutine.parameters)) blocks_.append(Return{unfolded_(result)});
    });
    blocks_.declare(*subroutine.operation);
    return blocks_.append(std::move(subroutine)).as<Subroutine>()->operation;
  }

  void run_threads_with(ThreadLowering lowering) override { body_.run_threads = lowering; }

private:
  static Value later_in_row(const Value& element, int distance) {
    Values indices = indices_of(element);
    if (indices.empty()) fail("'{}' has rank 0, so it has no row to load or store a vector in.", {name_of(element)});
    indices.back() = indices.back() + distance;
    return read(stage_of(element), element->payload, std::move(indices));
  }

  void append(Statement statement) {
    reductions_.leave_gap();
    blocks_.append(std::move(statement));
  }

  void append_loop(Loop loop, Enclosure enclosure, FunctionRef<void(const Value&)> body, const Location& where) {
    reductions_.leave_gap();
    loop.style.where = where;
    loop.body = blocks_.nested(enclosure, where, [&] {
      blocks_.declare(*loop.variable->subject);
      body(loop.variable);
    });
    blocks_.append(std::move(loop));
  }

  OpenBlocks blocks_;
  ReductionUnfolder reductions_{*this, blocks_};
  ExpressionUnfolder unfolded_{reductions_, blocks_};
  ProcedureBody body_;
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
