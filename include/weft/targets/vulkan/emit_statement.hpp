// Translates the statements of an entry point, and of the subroutines that it calls.
#pragma once

#include "weft/targets/vulkan/emit_expression.hpp"

#include <cstddef>
#include <cstdint>

namespace weft::detail::vulkan {

/// The function of each subroutine that has been called so far.
using Callees = HashMap<const Entity*, Id>;

class BodyEmitter {
public:
  BodyEmitter(Assembler& module, const gpu::DeviceFunction& function, const EntryPoint& entry, Callees& callees)
      : out(module), value(out), module_(module), function_(function), entry_(entry), callees_(callees) {}

  void define(const Value& variable, Id id) {
    module_.name(id, name_of(variable));
    value.known.bind(variable, {id});
  }

  void emit(const Block& block) {
    value.known.in_scope([&] {
      for (const Statement& statement : block)
        if (!out.has_left()) statement.visit([this](const auto& content) { this->emit_statement(content); });
    });
  }

  /// Where a loop ends says nothing if it can break. But a driver that has cut one short does so with all later ones.
  void probe_loop_limit() {
    if (out.has_left()) return;
    const Id end = out.compute(SpvOpIAdd, word_type, {value.opaque_zero(), module_.word(2)});
    report_unless_reached(word_type, out.repeat(word_type, module_.word(0), end, [](Id) {}), end);
  }

  Writer out;
  ExpressionEmitter value;
  Place report{0, global_storage, word_type, Use::written};

private:
  void emit_statement(const Let& let) {
    const Id id = is_subroutine_call(let.value) ? emit_call(let.value) : value(let.value);
    if (let.value.is(Kind::constant)) value.known.bind(let.variable, {id});
    else define(let.variable, id);
  }

  void emit_statement(const Store& store) {
    const Place& place = value.place_of(store.buffer);
    if (const Word lanes = store.value.type().lanes; lanes > 1) {
      VectorAccess(out, place, value.position(store.position[0]), lanes).store(value.lanes_of(store.value));
    } else {
      const Position position = value.position(store.position);
      const Id stored = value(store.value);
      const auto put = [&] { emit_store(out, place, position, stored); };
      if (is_true(store.guard)) put();
      else out.when(value(store.guard), put);
    }
    if (contains(function_.aliased, store.buffer)) value.known.forget_loads();
    else value.known.forget_loads(*store.buffer);
  }

  void emit_statement(const Evaluate& evaluate) {
    if (gpu::is_native_call(evaluate.value, "barrier")) emit_barrier();
    else if (gpu::is_native_call(evaluate.value, print_name)) emit_print(evaluate.value);
    else if (is_subroutine_call(evaluate.value)) emit_call(evaluate.value);
    else value(evaluate.value);
  }

  void emit_statement(const Allocate& allocate) {
    const Ref<Buffer>& buffer = allocate.tenants.front();
    Place place{0, buffer->scope == Scope::shared ? SpvStorageClassWorkgroup : SpvStorageClassFunction,
                buffer->element};
    const auto count = static_cast<Word>(std::max<Wide>(*as_integer(allocate.bytes) / place.stored().bytes(), 1));
    const Id array = module_.array_of(module_.type(place.stored()), count);
    place.type = module_.pointer_to(place.storage, array);
    place.base = out.variable(place.storage, array, buffer->name);
    value.bind(buffer, place);
  }

  void emit_statement(const If& branch) {
    const Id condition = value(branch.condition);
    const auto first = [&] { emit(branch.then_block); };
    if (branch.else_block.empty()) out.when(condition, first);
    else out.branch(condition, first, [&] { emit(branch.else_block); });
  }

  void emit_statement(const Loop& loop) {
    if (loop.is_endless()) {
      value.known.forget_loads();
      return out.repeat([&] { emit(loop.body); });
    }
    const Type type = loop.variable.type();
    const Id begin = value(loop.begin), end = value(loop.end);
    value.known.forget_loads(); // an earlier iteration may have stored
    const Id reached = out.repeat(type, begin, end, [&](Id counter) {
      value.known.in_scope([&] {
        define(loop.variable, counter);
        emit(loop.body);
      });
    });
    if (entry_.watches_loops && !breaks(loop.body)) report_unless_reached(type, reached, end);
  }

  /// The driver's compiler believes that the loop has finished, and would fold a plain comparison with its end.
  void report_unless_reached(Type type, Id reached, Id end) {
    const Id is_short = emit_integer(out, Kind::less, type, {reached, value.hidden(type, end)});
    out.when(is_short, [&] { emit_store(out, report, at(ReportLayout::cut_short), module_.word(1)); });
  }

  void emit_statement(const Break&) { out.leave_loop(); }
  void emit_statement(const Return& result) { out.leave_function(result.value ? value(result.value) : 0); }

  template <class OfTheHost> void emit_statement(const OfTheHost&) {
    expect(false, "a statement that a device can run");
  }

  void emit_barrier() {
    const bool orders_global = any_of(
        function_.buffers, [&](const Ref<Buffer>& buffer) { return value.place_of(buffer).use != Use::read_only; });
    const Word semantics = Word{SpvMemorySemanticsAcquireReleaseMask} | Word{SpvMemorySemanticsWorkgroupMemoryMask} |
                           (orders_global ? Word{SpvMemorySemanticsUniformMemoryMask} : 0);
    const Id block = module_.word(SpvScopeWorkgroup);
    out.act(SpvOpControlBarrier, {block, block, module_.word(semantics)});
    value.known.forget_loads();
  }

  Position at(Word word) { return {module_.word(word), word_type}; }

  /// Drivers ignore NonSemantic.DebugPrintf, so a print adds a line to the report, for the host to format.
  void emit_print(const Value& print) {
    Word which = 0;
    while (entry_.prints[which] != print) ++which;
    Words contents{module_.word(which), module_.word(0)};
    for (const Value& operand : print->operands) {
      const Type type = operand.type();
      const Id bits = emit_bit_cast(out, word_type.with_lanes(type.bits / 32), type, value(operand));
      for (Word half = 0; half < 2; ++half)
        contents.push_back(type.bits == 32 ? bits : out.compute(SpvOpCompositeExtract, word_type, {bits, half}));
    }
    const auto apply = [&](SpvOp opcode, Id a, Word b) { return out.compute(opcode, word_type, {a, module_.word(b)}); };
    const Id line = out.compute(SpvOpAtomicIAdd, word_type,
                                {emit_address(out, report, at(ReportLayout::lines)), module_.word(SpvScopeDevice),
                                 module_.word(SpvMemorySemanticsMaskNone), module_.word(1)});
    out.when(out.compute(SpvOpULessThan, bool_type, {line, module_.word(ReportLayout::most_lines)}), [&] {
      const Id start = apply(SpvOpIMul, line, entry_.line_words());
      for (Word i = 0; i < contents.size(); ++i)
        emit_store(out, report, {apply(SpvOpIAdd, start, ReportLayout::first_line + i), word_type}, contents[i]);
    });
  }

  /// A subroutine is translated at its first call, when its buffers have their places.
  Id emit_call(const Value& call) {
    const Function& callee =
        *find_if(function_.subroutines.begin(), function_.subroutines.end(),
                 [&](const Function& other) { return other.operation.get() == call->subject.get(); });
    Words arguments;
    for (const Value& operand : call->operands) {
      if (!operand.is(Kind::address)) arguments.push_back(value(operand));
      else if (const Place& place = value.place_of(buffer_of(operand)); is_passed(place))
        arguments.push_back(place.base);
    }
    for (const Id hidden : {report.base, value.opaque_zero(), value.varying_zero()})
      if (hidden) arguments.push_back(hidden);
    if (!callees_.contains(callee.operation.get())) {
      BodyEmitter emitter(module_, function_, entry_, callees_);
      emitter.take_parameters(callee, *this);
      emitter.emit(callee.body);
      callees_[callee.operation.get()] = emitter.out.finish_subroutine(callee.name, call.type(), out);
    }
    value.known.forget_loads();
    return out.compute(SpvOpFunctionCall, module_.type(call.type()),
                       Words{callees_.at(callee.operation.get())} + arguments);
  }

  /// Shared arrays belong to the module.
  static bool is_passed(const Place& place) { return place.storage != SpvStorageClassWorkgroup; }

  void take_parameters(const Function& callee, const BodyEmitter& caller) {
    for (const Values* scalars : {&callee.share, &callee.scalars})
      for (const Value& scalar : *scalars) define(scalar, out.parameter(module_.type(scalar.type())));
    const auto taken = [&](Place place) {
      if (is_passed(place)) place.base = out.parameter(place.type);
      if (place.is_global()) module_.decorate(place.base, {SpvDecorationAliased});
      return place;
    };
    for (const Ref<Buffer>& buffer : callee.buffers) value.bind(buffer, taken(caller.value.place_of(buffer)));
    if (caller.report.base) report = taken(caller.report);
    if (caller.value.opaque_zero()) value.hide_with(out.parameter(module_.type(word_type)));
    if (caller.value.varying_zero()) value.spread_loads_with(out.parameter(module_.type(word_type)));
  }

  Assembler& module_;
  const gpu::DeviceFunction& function_;
  const EntryPoint& entry_;
  Callees& callees_;
};

} // namespace weft::detail::vulkan
