// Writes the instructions of one entry point, with structured control flow.
#pragma once

#include "weft/support/function_ref.hpp"
#include "weft/targets/vulkan/assembler.hpp"

#include <string>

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
    act(SpvOpBranch, {after});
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

  /// Runs `body` with each integer in [begin, end), and gives the counter as it is afterwards. `body` gives a
  /// condition under which its iteration is the last, or 0.
  Id repeat(Type type, Id begin, Id end, FunctionRef<Id(Id counter)> body) {
    const Id before = block_, header = module.fresh(), inside = module.fresh(), latch = module.fresh();
    const Id after = module.fresh(), next = module.fresh();
    go_on_in(header);
    const Id counter = compute(SpvOpPhi, type, {begin, before, next, latch});
    const Id goes_on = compute(type.is_signed() ? SpvOpSLessThan : SpvOpULessThan, bool_type, {counter, end});
    act(SpvOpLoopMerge, {after, latch, SpvLoopControlMaskNone});
    act(SpvOpBranchConditional, {goes_on, inside, after});
    start(inside);
    const Id stops = body(counter);
    go_on_in(latch);
    const Id one = module.constant(type, 1);
    if (stops) act(SpvOpSelect, {module.type(type), next, stops, end, compute(SpvOpIAdd, type, {counter, one})});
    else act(SpvOpIAdd, {module.type(type), next, counter, one});
    act(SpvOpBranch, {header});
    start(after);
    return counter;
  }

  /// Keeps track of the scalar types in use, which decide the execution modes.
  void note(Type type) {
    if (!has_used(type.scalar())) types_.push_back(type.scalar());
  }

  bool has_used(Type type) const { return contains(types_, type); }

  /// Adds the entry point to the module.
  Id finish(const std::string& name) {
    const Id function = module.fresh();
    module.name(function, name);
    write(module[Section::entry_points], SpvOpEntryPoint,
          Words{SpvExecutionModelGLCompute, function} + spelled(name) + interface_);
    Words& code = module[Section::functions];
    write(code, SpvOpFunction,
          {module.type(void_type), function, SpvFunctionControlMaskNone, module.entry_point_type()});
    write(code, SpvOpLabel, {first_block_});
    append(code, variables_ + body_);
    write(code, SpvOpReturn, {});
    write(code, SpvOpFunctionEnd, {});
    return function;
  }

  Assembler& module;

private:
  void start(Id block) {
    act(SpvOpLabel, {block});
    block_ = block;
  }

  void go_on_in(Id block) {
    act(SpvOpBranch, {block});
    start(block);
  }

  Id first_block_;
  Id block_;
  Words interface_;
  Words variables_;
  Words body_;
  List<Type> types_;
};

} // namespace weft::detail::vulkan
