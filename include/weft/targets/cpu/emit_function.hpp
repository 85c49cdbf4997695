// Emits the functions of a module: control flow, checks, temporaries and launches.
#pragma once

#include "weft/ir/procedure.hpp"
#include "weft/targets/cpu/buffers.hpp"
#include "weft/targets/cpu/emit_expression.hpp"
#include "weft/targets/cpu/invocation.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace weft::detail::cpu {

static_assert(Heap::alignment == buffer_alignment);

/// What the functions of one module share.
struct ModuleState {
  const Module& module;
  ModuleBuffers buffers;
  Registers functions{};
  List<FailureSite> sites{};
};

/// The entry is an `EntryPoint`, and a phase the body of a `Task`. Both take what they capture through their first
/// parameter, and the `Invocation` as their second. A subroutine's first is for its result, and the rest follow.
class FunctionEmitter {
public:
  static void emit(const Writer& out, ModuleState& state, std::size_t position) {
    const Function& function = state.module.functions[position];
    FunctionEmitter emitter(out, state, state.functions[position]);
    if (position == 0) emitter.unpack_words(function);
    else if (function.operation) emitter.unpack_parameters(function);
    else emitter.unpack_closure(function);
    emitter.block(function.body);
    emitter.finish();
  }

private:
  FunctionEmitter(const Writer& out, ModuleState& state, LLVMValueRef function)
      : out_(out), state_(state), value_(out, state.buffers), function_(function),
        frame_(LLVMAppendBasicBlockInContext(out.context(), function, "frame")) {
    LLVMPositionBuilderAtEnd(out_, frame_);
    Writer::label(LLVMGetParam(function_, 0), "arguments");
    Writer::label(invocation(), "invocation");
    exit_ = out_.new_block("exit");
    status_ = in_frame(out_.type(type_of<int>), out_.constant(0));
    start_ = out_.new_block("start");
    out_.enter(start_);
  }

  LLVMValueRef invocation() const { return LLVMGetParam(function_, 1); }

  /// Only allocations in the first block can become registers.
  LLVMValueRef in_frame(LLVMTypeRef type, LLVMValueRef initial = nullptr) const {
    LLVMBasicBlockRef resume = out_.current_block();
    LLVMPositionBuilderAtEnd(out_, frame_);
    LLVMValueRef memory = LLVMBuildAlloca(out_, type, "");
    if (initial) out_.write(memory, initial);
    LLVMPositionBuilderAtEnd(out_, resume);
    return memory;
  }

  LLVMValueRef bytes_in_frame(std::size_t bytes, unsigned alignment) const {
    LLVMValueRef memory = in_frame(LLVMArrayType2(out_.type(type_of<std::uint8_t>), bytes));
    LLVMSetAlignment(memory, alignment);
    return memory;
  }

  void unpack_words(const Function& function) {
    std::size_t used = 0;
    const auto next = [&] { return out_.at_byte(LLVMGetParam(function_, 0), used++ * sizeof(Bits)); };
    for (const Ref<Buffer>& buffer : function.buffers) value_.place(*buffer, out_.read(pointer_type, next()));
    for (const Value& scalar : function.scalars) {
      const Type pattern = scalar.type().with_category(Category::unsigned_integer);
      LLVMValueRef bits = emit_cast(out_, pattern, type_of<Bits>, out_.read(type_of<Bits>, next()));
      value_.bind(scalar, emit_bit_cast(out_, scalar.type(), pattern, bits));
    }
  }

  LLVMTypeRef closure_type(const Function& function) const {
    List<LLVMTypeRef> fields(function.buffers.size(), out_.type(pointer_type));
    for (const Value& scalar : function.scalars) fields.push_back(out_.type(scalar.type()));
    return LLVMStructTypeInContext(out_.context(), fields.data(), length(fields), 0);
  }

  LLVMValueRef pack_closure(const Function& function) {
    LLVMTypeRef type = closure_type(function);
    LLVMValueRef closure = in_frame(type);
    unsigned used = 0;
    const auto put = [&](LLVMValueRef field) {
      out_.write(LLVMBuildStructGEP2(out_, type, closure, used++, ""), field);
    };
    for (const Ref<Buffer>& buffer : function.buffers) put(value_.placement(*buffer).pointer);
    for (const Value& scalar : function.scalars) put(value_(scalar));
    return closure;
  }

  void unpack_closure(const Function& function) {
    LLVMTypeRef type = closure_type(function);
    unsigned used = 0;
    const auto next = [&](Type field) {
      return out_.read(field, LLVMBuildStructGEP2(out_, type, LLVMGetParam(function_, 0), used++, ""));
    };
    for (const Ref<Buffer>& buffer : function.buffers) value_.place(*buffer, next(pointer_type));
    for (const Value& scalar : function.scalars) value_.bind(scalar, next(scalar.type()));
    unsigned parameter = 2;
    for (const Value& part : function.share) value_.bind(part, LLVMGetParam(function_, parameter++));
  }

  void unpack_parameters(const Function& function) {
    unsigned used = 2;
    for (const Ref<Buffer>& buffer : function.buffers) value_.place(*buffer, LLVMGetParam(function_, used++));
    for (const Values* values : {&function.scalars, &function.share})
      for (const Value& scalar : *values) value_.bind(scalar, LLVMGetParam(function_, used++));
  }

  LLVMValueRef call_subroutine(const Value& call) {
    const std::size_t position = state_.module.position_of_callee(call);
    const Function& callee = state_.module.functions[position];
    const bool has_result = call.type() != void_type;
    LLVMValueRef result = has_result ? in_frame(out_.type(call.type())) : out_.zero(pointer_type);
    Registers arguments{result, invocation()};
    for (const Ref<Buffer>& buffer : callee.buffers) arguments.push_back(value_.placement(*buffer).pointer);
    for (const Values* values : {&callee.scalars, &call->operands})
      for (const Value& scalar : *values) arguments.push_back(value_(scalar));
    require(LLVMBuildIsNull(out_, out_.call(state_.functions[position], arguments), ""), [] {});
    return has_result ? out_.read(call.type(), result) : nullptr;
  }

  void finish() const {
    LLVMBuildBr(out_, exit_);
    out_.enter(exit_);
    for (LLVMValueRef slot : heap_slots_) release(slot);
    LLVMBuildRet(out_, out_.read(type_of<int>, status_));
    LLVMPositionBuilderAtEnd(out_, frame_);
    LLVMBuildBr(out_, start_);
  }

  /// Calls the function pointer at `offset` in the `Invocation`.
  LLVMValueRef call_runtime(std::size_t offset, Type result, Registers arguments) const {
    arguments.insert(arguments.begin(), invocation());
    List<LLVMTypeRef> types;
    for (LLVMValueRef argument : arguments) types.push_back(LLVMTypeOf(argument));
    LLVMTypeRef signature = LLVMFunctionType(out_.type(result), types.data(), length(types), 0);
    LLVMValueRef callee = out_.read(pointer_type, out_.at_byte(invocation(), offset));
    return LLVMBuildCall2(out_, signature, callee, arguments.data(), length(arguments), "");
  }

  void release(LLVMValueRef slot) const {
    call_runtime(offsetof(Invocation, release), void_type, {out_.read(pointer_type, slot)});
  }

  void report(FailureSite site, LLVMValueRef first, LLVMValueRef second) const {
    LLVMValueRef number = out_.constant(index_type, state_.sites.size());
    state_.sites.push_back(std::move(site));
    LLVMValueRef reported = call_runtime(offsetof(Invocation, report), void_type, {number, first, second});
    LLVMAddCallSiteAttribute(reported, static_cast<unsigned>(LLVMAttributeFunctionIndex), out_.attribute("cold"));
  }

  /// Unless `condition` holds, runs `explain` and leaves the function with a failure.
  void require(LLVMValueRef condition, FunctionRef<void()> explain) {
    LLVMBasicBlockRef failed = out_.new_block("failed");
    LLVMBasicBlockRef passed = out_.new_block("passed");
    LLVMBuildCondBr(out_, condition, passed, failed);
    out_.enter(failed);
    value_.in_scope(explain);
    out_.write(status_, out_.constant(1));
    LLVMBuildBr(out_, exit_);
    out_.enter(passed);
  }

  /// Up to LLVM 21 the markers take a size, where -1 stands for the whole allocation.
  void mark_lifetime(const std::string& edge, LLVMValueRef memory) const {
    LLVMValueRef marker = out_.intrinsic("lifetime." + edge, {LLVMTypeOf(memory)});
    if (LLVMCountParams(marker) == 1) out_.call(marker, {memory});
    else out_.call(marker, {out_.constant(std::int64_t{-1}), memory});
  }

  void block(const Block& statements) {
    const std::size_t outer = live_on_stack_.size();
    value_.in_scope([&] {
      for (const Statement& inner : statements) inner.visit([this](const auto& content) { this->statement(content); });
    });
    for (; live_on_stack_.size() > outer; live_on_stack_.pop_back()) mark_lifetime("end", live_on_stack_.back());
  }

  void statement(const Let& let) {
    value_.bind(let.variable, evaluate(let.value));
    if (is_effect_call(let.value)) value_.forget_loads();
  }

  void statement(const Store& store) { value_.store(store); }
  void statement(const Return& result) { out_.write(LLVMGetParam(function_, 0), value_(result.value)); }

  void statement(const Break&) {
    LLVMBuildBr(out_, loop_exit_);
    out_.enter(out_.new_block("unreached"));
  }

  void statement(const Evaluate& action) {
    evaluate(action.value);
    value_.forget_loads();
  }

  /// A callable may throw, so it is called only as the whole of a statement, where the function can be left.
  LLVMValueRef evaluate(const Value& value) {
    if (is_subroutine_call(value)) return call_subroutine(value);
    const Callable* callable = value.is(Kind::call) ? subject<Operation>(value).callable.get() : nullptr;
    if (!callable) return value_(value);
    std::int64_t bytes = 0;
    for (const Value& operand : value->operands) bytes += operand.type().bytes();
    LLVMValueRef frame = bytes_in_frame(static_cast<std::size_t>(std::max(bytes, value.type().bytes())), alignof(Bits));
    std::size_t used = 0;
    for (const Value& operand : value->operands) {
      write_packed(out_, out_.at_byte(frame, used), operand.type(), value_(operand));
      used += static_cast<std::size_t>(operand.type().bytes());
    }
    LLVMValueRef pointer = out_.constant(pointer_type, reinterpret_cast<std::uintptr_t>(callable));
    require(LLVMBuildIsNull(out_, call_runtime(offsetof(Invocation, call), type_of<int>, {pointer, frame}), ""), [] {});
    return value.type() == void_type ? nullptr : read_packed(out_, frame, value.type());
  }

  void statement(const Check& check) {
    const unsigned lanes = check.condition.type().lanes;
    LLVMValueRef holds = value_(check.condition);
    require(lanes == 1 ? holds : out_.call("vector.reduce.and", {holds}), [&] {
      LLVMValueRef lane = out_.constant(0);
      if (lanes > 1) {
        LLVMTypeRef bits = LLVMIntTypeInContext(out_.context(), lanes);
        lane = emit_native(out_, "cttz", {LLVMBuildBitCast(out_, LLVMBuildNot(out_, holds, ""), bits, "")});
      }
      const auto type = [](const Value& number) { return number ? number.type().scalar() : void_type; };
      const auto word = [&](const Value& number) {
        if (!number) return out_.zero(index_type);
        LLVMValueRef result = value_(number);
        if (number.type().is_vector()) result = LLVMBuildExtractElement(out_, result, lane, "");
        return emit_cast(out_, index_type, type(number), result);
      };
      LLVMValueRef first = word(check.first);
      report({check.failure, type(check.first), type(check.second)}, first, word(check.second));
    });
  }

  void statement(const Allocate& allocate) {
    LLVMValueRef memory = nullptr;
    std::int64_t private_bytes = 0;
    if (allocate.memory == Memory::stack) {
      const std::optional<Wide> bytes = as_integer(allocate.bytes);
      expect(bytes && *bytes >= 0, "a constant size on the stack");
      private_bytes = static_cast<std::int64_t>(bytes.value_or(0));
      memory = live_on_stack_.emplace_back(bytes_in_frame(static_cast<std::size_t>(private_bytes), buffer_alignment));
      mark_lifetime("start", memory);
    } else {
      memory = on_heap(allocate);
    }
    for (const Ref<Buffer>& tenant : allocate.tenants) value_.place(*tenant, memory, private_bytes);
  }

  /// The block stays until the function returns, and only grows, so a loop around this allocates once.
  LLVMValueRef on_heap(const Allocate& allocate) {
    LLVMValueRef slot = heap_slots_.emplace_back(in_frame(out_.type(pointer_type), out_.zero(pointer_type)));
    // The smallest size that does not fit, so that even 0 bytes get an address.
    LLVMValueRef too_large = in_frame(out_.type(index_type), out_.zero(index_type));
    LLVMValueRef bytes = value_(allocate.bytes);
    out_.when(out_.compare(LLVMIntUGE, bytes, out_.read(index_type, too_large)), [&]() -> LLVMValueRef {
      release(slot);
      LLVMValueRef memory = call_runtime(offsetof(Invocation, allocate), pointer_type, {bytes});
      out_.write(slot, memory);
      out_.write(too_large, LLVMBuildAdd(out_, bytes, out_.constant(index_type, 1), ""));
      require(LLVMBuildIsNotNull(out_, memory, ""),
              [&] { report({.failure = {}, .label = allocate.tenants.front()->name}, bytes, out_.zero(index_type)); });
      return nullptr;
    });
    return out_.read(pointer_type, slot);
  }

  /// Rotated, and with a test for equality, which is the form that LLVM's strength reduction wants.
  void statement(const Loop& loop) {
    const Type type = loop.variable.type();
    LLVMValueRef begin = value_(loop.begin);
    LLVMValueRef end = value_(loop.end);
    LLVMBasicBlockRef before = out_.current_block();
    LLVMBasicBlockRef top = out_.new_block(("for." + identifier(name_of(loop.variable))).c_str());
    LLVMBasicBlockRef after = out_.new_block("done");
    LLVMBuildCondBr(out_, out_.compare(LLVMIntSLT, begin, end), top, after);
    out_.enter(top);
    LLVMValueRef counter = LLVMBuildPhi(out_, out_.type(type), "");
    value_.in_scope([&] {
      value_.forget_loads();
      value_.bind(loop.variable, counter);
      LLVMBasicBlockRef outer_exit = std::exchange(loop_exit_, after);
      block(loop.body);
      loop_exit_ = outer_exit;
    });
    LLVMValueRef next = LLVMBuildNSWAdd(out_, counter, out_.constant(type, 1), "");
    Writer::add_incoming(counter, begin, before);
    Writer::add_incoming(counter, next, out_.current_block());
    if (loop.is_endless()) LLVMBuildBr(out_, top);
    else LLVMBuildCondBr(out_, out_.compare(LLVMIntNE, next, end), top, after);
    out_.enter(after);
  }

  void statement(const If& branch) {
    LLVMValueRef condition = value_(branch.condition);
    LLVMBasicBlockRef then_block = out_.new_block("then");
    LLVMBasicBlockRef after = out_.new_block("joined");
    LLVMBasicBlockRef else_block = branch.else_block.empty() ? after : out_.new_block("else");
    LLVMBuildCondBr(out_, condition, then_block, else_block);
    const auto side = [&](LLVMBasicBlockRef start, const Block& statements) {
      out_.enter(start);
      block(statements);
      LLVMBuildBr(out_, after);
    };
    side(then_block, branch.then_block);
    if (else_block != after) side(else_block, branch.else_block);
    out_.enter(after);
  }

  static void statement(const Subroutine&) { expect(false, "subroutines to be outlined"); }
  static void statement(const Dispatch&) { expect(false, "no GPU dispatch in a module for the CPU"); }

  void statement(const Launch& launch) {
    LLVMValueRef tasks = bytes_in_frame(launch.phases.size() * sizeof(Task), alignof(Task));
    std::size_t start = 0;
    for (const Phase& phase : launch.phases) {
      const auto set = [&](std::size_t offset, LLVMValueRef field) {
        out_.write(out_.at_byte(tasks, start + offset), field);
      };
      set(offsetof(Task, body), state_.functions[phase.function]);
      set(offsetof(Task, closure), pack_closure(state_.module.functions[phase.function]));
      set(offsetof(Task, count), value_(phase.count));
      set(offsetof(Task, grain), value_(phase.style.grain ? phase.style.grain : index(1)));
      set(offsetof(Task, distribution), out_.constant(static_cast<std::uint8_t>(phase.style.distribution)));
      start += sizeof(Task);
    }
    LLVMValueRef count = out_.constant(index_type, launch.phases.size());
    LLVMValueRef status = call_runtime(offsetof(Invocation, launch), type_of<int>, {tasks, count});
    value_.forget_loads();
    require(LLVMBuildIsNull(out_, status, ""), [] {}); // the phase that failed has reported why
  }

  const Writer& out_;
  ModuleState& state_;
  ExpressionEmitter value_;
  LLVMValueRef function_;
  LLVMBasicBlockRef frame_;
  LLVMBasicBlockRef start_ = nullptr;
  LLVMBasicBlockRef exit_ = nullptr;
  LLVMBasicBlockRef loop_exit_ = nullptr;
  LLVMValueRef status_ = nullptr;
  Registers heap_slots_;
  Registers live_on_stack_;
};

inline LLVMValueRef declare_function(const Writer& out, const std::string& name, const List<Type>& parameters) {
  LLVMValueRef function = LLVMAddFunction(out.module(), name.c_str(), out.signature(type_of<int>, parameters));
  LLVMAddAttributeAtIndex(function, static_cast<unsigned>(LLVMAttributeFunctionIndex), out.attribute("nounwind"));
  if (out.architecture() == Architecture::x86_64) {
    // Without these, LLVM splits 512-bit vectors in two on processors whose tuning prefers 256 bits.
    LLVMAddTargetDependentFunctionAttr(function, "prefer-vector-width", "512");
    LLVMAddTargetDependentFunctionAttr(function, "min-legal-vector-width", "512");
  }
  return function;
}

/// Writes `module`, whose entry becomes the one external symbol. Returns the sites that its failures refer to.
inline List<FailureSite> emit_functions(const Writer& out, const Module& module, const std::string& symbol) {
  ModuleState state{module, ModuleBuffers(out, module)};
  state.functions.push_back(declare_function(out, symbol, {pointer_type, pointer_type}));
  for (std::size_t i = 1; i < module.functions.size(); ++i) {
    const Function& function = module.functions[i];
    List<Type> parameters(2 + (function.operation ? function.buffers.size() : 0), pointer_type);
    if (function.operation)
      for (const Value& scalar : function.scalars) parameters.push_back(scalar.type());
    for (const Value& scalar : function.share) parameters.push_back(scalar.type());
    state.functions.push_back(declare_function(out, symbol + "." + identifier(function.name), parameters));
    LLVMSetLinkage(state.functions.back(), LLVMInternalLinkage);
  }
  for (std::size_t i = 0; i < module.functions.size(); ++i) FunctionEmitter::emit(out, state, i);
  return std::move(state.sites);
}

} // namespace weft::detail::cpu
