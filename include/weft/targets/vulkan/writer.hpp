// Writes the instructions of one function, with structured control flow.
#pragma once

#include "weft/support/function_ref.hpp"
#include "weft/targets/vulkan/assembler.hpp"

#include <string>
#include <utility>

namespace weft::detail::vulkan {

class Writer {
public:
  explicit Writer(Assembler& assembler) : module(assembler), first_block_(module.fresh()), block_(first_block_) {}

  void act(SpvOp opcode, const Words& operands) { write(body_, opcode, operands); }

  Id compute(SpvOp opcode, Id type, const Words& operands) {
    const Id result = module.fresh();
    act(opcode, Words{type, result} + operands);
    return result;
  }

  Id compute(SpvOp opcode, Type type, const Words& operands) {
    note(type);
    return compute(opcode, module.type(type), operands);
  }

  Id glsl(GLSLstd450 instruction, Type type, const Words& operands) {
    return compute(SpvOpExtInst, type, Words{module.glsl(), instruction} + operands);
  }

  /// Keeps the driver from contracting or reassociating the instruction.
  Id exactly(Id result) {
    module.decorate(result, {SpvDecorationNoContraction});
    return result;
  }

  Id variable(SpvStorageClass storage, Id type, const std::string& name) {
    const Id pointer = module.pointer_to(storage, type);
    const Id id = module.fresh();
    const bool is_own = storage == SpvStorageClassFunction;
    write(is_own ? variables_ : module[Section::declarations], SpvOpVariable, {pointer, id, storage});
    if (!is_own) interface_.push_back(id);
    module.name(id, name);
    return id;
  }

  void branch(Id condition, FunctionRef<void()> if_true, FunctionRef<void()> if_false) {
    const Id first = module.fresh(), second = module.fresh(), after = module.fresh();
    act(SpvOpSelectionMerge, {after, SpvSelectionControlMaskNone});
    act(SpvOpBranchConditional, {condition, first, second});
    start(first);
    if_true();
    jump(after);
    start(second);
    if_false();
    go_on_in(after);
  }

  void when(Id condition, FunctionRef<void()> action) {
    const Id inside = module.fresh(), after = module.fresh();
    act(SpvOpSelectionMerge, {after, SpvSelectionControlMaskNone});
    act(SpvOpBranchConditional, {condition, inside, after});
    start(inside);
    action();
    go_on_in(after);
  }

  /// A select that computes its first side only if it is chosen.
  Id lazily(Type type, Id condition, FunctionRef<Id()> if_true, Id otherwise) {
    Words sources{otherwise, block_};
    when(condition, [&] { append(sources, {if_true(), block_}); });
    return compute(SpvOpPhi, type, sources);
  }

  /// Runs `body` with each integer in [begin, end), and gives the counter as it is afterwards.
  Id repeat(Type type, Id begin, Id end, FunctionRef<void(Id counter)> body) {
    const Id before = block_, header = module.fresh(), inside = module.fresh(), latch = module.fresh();
    const Id outer_exit = std::exchange(loop_exit_, module.fresh()), next = module.fresh();
    go_on_in(header);
    const Id counter = compute(SpvOpPhi, type, {begin, before, next, latch});
    const Id goes_on = compute(type.is_signed() ? SpvOpSLessThan : SpvOpULessThan, bool_type, {counter, end});
    act(SpvOpLoopMerge, {loop_exit_, latch, SpvLoopControlMaskNone});
    act(SpvOpBranchConditional, {goes_on, inside, loop_exit_});
    start(inside);
    body(counter);
    go_on_in(latch);
    act(SpvOpIAdd, {module.type(type), next, counter, module.constant(type, 1)});
    act(SpvOpBranch, {header});
    start(std::exchange(loop_exit_, outer_exit));
    return counter;
  }

  /// Runs `body` until it leaves.
  void repeat(FunctionRef<void()> body) {
    const Id header = module.fresh(), latch = module.fresh(), outer_exit = std::exchange(loop_exit_, module.fresh());
    go_on_in(header);
    act(SpvOpLoopMerge, {loop_exit_, latch, SpvLoopControlMaskNone});
    go_on_in(module.fresh());
    body();
    go_on_in(latch);
    act(SpvOpBranch, {header});
    start(std::exchange(loop_exit_, outer_exit));
  }

  /// Either of these must be the last thing in its branch, loop or function. `result` is 0 if there is none.
  void leave_loop() { jump(loop_exit_); }

  void leave_function(Id result) {
    act(result ? SpvOpReturnValue : SpvOpReturn, result ? Words{result} : Words{});
    block_ = 0;
  }

  bool has_left() const { return block_ == 0; }

  Id parameter(Id type) {
    const Id id = module.fresh();
    write(parameters_, SpvOpFunctionParameter, {type, id});
    parameter_types_.push_back(type);
    return id;
  }

  /// Keeps track of the scalar types in use, which decide the execution modes.
  void note(Type type) {
    if (!has_used(type.scalar())) types_.push_back(type.scalar());
  }

  bool has_used(Type type) const { return contains(types_, type); }

  /// Adds the entry point to the module.
  Id finish(const std::string& name) {
    const Id function = add_function(name, void_type);
    write(module[Section::entry_points], SpvOpEntryPoint,
          Words{SpvExecutionModelGLCompute, function} + spelled(name) + interface_);
    return function;
  }

  /// The entry point's execution modes must cover the types that its subroutines use.
  Id finish_subroutine(const std::string& name, Type result, Writer& caller) {
    for (const Type type : types_) caller.note(type);
    return add_function(name, result);
  }

  Assembler& module;

private:
  Id add_function(const std::string& name, Type result) {
    const Id function = module.fresh();
    module.name(function, name);
    Words& code = module[Section::functions];
    write(code, SpvOpFunction,
          {module.type(result), function, SpvFunctionControlMaskNone, module.function_type(result, parameter_types_)});
    append(code, parameters_);
    write(code, SpvOpLabel, {first_block_});
    append(code, variables_ + body_);
    if (block_) write(code, result == void_type ? SpvOpReturn : SpvOpUnreachable, {});
    write(code, SpvOpFunctionEnd, {});
    return function;
  }

  void start(Id block) {
    act(SpvOpLabel, {block});
    block_ = block;
  }

  void jump(Id block) {
    if (std::exchange(block_, 0)) act(SpvOpBranch, {block});
  }

  void go_on_in(Id block) {
    jump(block);
    start(block);
  }

  Id first_block_;
  /// 0 once it has been left.
  Id block_;
  Id loop_exit_ = 0;
  Words interface_;
  Words parameters_;
  Words parameter_types_;
  Words variables_;
  Words body_;
  List<Type> types_;
};

} // namespace weft::detail::vulkan
