// Translates the host's part of a launch plan into flat instructions over registers, which each call interprets.
//
//   for i in [0, n): check i * i < m   ->   0: copy i, 0;  1: less t, i, n;  2: jump_unless t, 8;  3: mul u, i, i; ...
#pragma once

#include "weft/ir/arithmetic.hpp"
#include "weft/ir/print.hpp"
#include "weft/lower/gpu/launch_plan.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail::gpu {

using Register = std::size_t;
/// A position among the device pointers of a call.
using PointerSlot = std::size_t;

struct Instruction {
  /// What a search loop is usually made of has codes of its own; `general` computes `node` by `ir/arithmetic.hpp`.
  enum class Code : std::uint8_t {
    copy,
    add,
    sub,
    mul,
    min,
    max,
    less,
    less_equal,
    equal,
    both,
    either,
    select,
    general,
    jump,        ///< to the instruction `target`
    jump_unless, ///< (condition)
    check,       ///< (condition, first, second) of the `Check` that is `statement`
    address,     ///< (position) in the slot `target`
    load,        ///< (position, guard) from the slot `target`
    allocate,    ///< (bytes) into the slot `target`, for the `Allocate` that is `statement`
    release,     ///< the slot `target`
    dispatch,    ///< (x, y, z, scalars...) to the function `target`
  };

  Code code = Code::copy;
  Register result = 0;
  List<Register> operands{};
  std::size_t target = 0;
  Value node{};
  const Statement* statement = nullptr;
};

/// Refers to the plan that it was made of.
struct HostProgram {
  List<Instruction> instructions;
  /// As each call starts. The first are for the host function's scalars.
  List<Bits> registers;
  /// The first slots are for the host function's buffers.
  std::size_t slots = 0;
  List<std::pair<PointerSlot, const Buffer*>> constants;
  PointerSlot status = 0;
  Register turn = 0;
  /// For each device function, where its buffers are.
  List<List<PointerSlot>> buffers;
};

class HostTranslator {
public:
  explicit HostTranslator(const LaunchPlan& plan) : plan_(plan) {}

  HostProgram translate() && {
    const Function& entry = plan_.host.module.functions.front();
    for (const Value& scalar : entry.scalars) known_.emplace(scalar, new_register());
    known_.emplace(plan_.turn, program_.turn = new_register());
    for (const Ref<Buffer>& buffer : entry.buffers) slots_.emplace(buffer.get(), program_.slots++);
    if (plan_.status) slots_.emplace(plan_.status.get(), program_.status = program_.slots++);
    program_.buffers.resize(plan_.functions.size());
    translate(entry.body);
    return std::move(program_);
  }

private:
  using Code = Instruction::Code;

  /// The ways out of the innermost loop, and how many slots are allocated outside it.
  struct Exits {
    std::size_t outer_slots = 0;
    List<std::size_t> jumps;
  };

  Register new_register(Bits initial = 0) {
    program_.registers.push_back(initial);
    return program_.registers.size() - 1;
  }

  std::size_t here() const { return program_.instructions.size(); }

  std::size_t emit(Instruction instruction) {
    program_.instructions.push_back(std::move(instruction));
    return here() - 1;
  }

  void land_here(std::size_t jump) { program_.instructions[jump].target = here(); }

  PointerSlot slot_of(const Buffer& buffer) {
    if (const auto* found = slots_.find(&buffer)) return found->second;
    expect(buffer.role == BufferRole::constant, "a buffer that is in scope");
    program_.constants.emplace_back(program_.slots, &buffer);
    return slots_[&buffer] = program_.slots++;
  }

  void release_from(std::size_t first) {
    for (std::size_t i = first; i < allocated_.size(); ++i) emit({.code = Code::release, .target = allocated_[i]});
  }

  /// What a block computes is forgotten at its end, since it may not have run.
  void translate(const Block& block) {
    const std::size_t outer_values = computed_.size();
    const std::size_t outer_slots = allocated_.size();
    for (const Statement& statement : block) {
      if (const auto* allocate = statement.as<Allocate>()) {
        allocated_.push_back(program_.slots++);
        emit({Code::allocate, 0, {translate(allocate->bytes)}, allocated_.back(), {}, &statement});
        for (const Ref<Buffer>& tenant : allocate->tenants) slots_[tenant.get()] = allocated_.back();
      } else {
        translate(statement);
      }
    }
    release_from(outer_slots);
    allocated_.resize(outer_slots);
    for (; computed_.size() > outer_values; computed_.pop_back()) known_.erase(computed_.back());
  }

  void translate(const Statement& statement) {
    if (const auto* let = statement.as<Let>()) {
      const Register value = translate(let->value);
      known_[let->variable] = value;
    } else if (const auto* check = statement.as<Check>()) {
      const auto number = [&](const Value& value) { return translate(value ? value : index(0)); };
      emit({Code::check,
            0,
            {translate(check->condition), number(check->first), number(check->second)},
            0,
            {},
            &statement});
    } else if (const auto* branch = statement.as<If>()) {
      translate(*branch);
    } else if (const auto* loop = statement.as<Loop>()) {
      translate(*loop);
    } else if (statement.as<Break>()) {
      release_from(exits_.outer_slots);
      exits_.jumps.push_back(emit({Code::jump}));
    } else {
      expect(statement.as<Dispatch>() != nullptr, "a statement that the host can run");
      translate(*statement.as<Dispatch>());
    }
  }

  void translate(const If& branch) {
    const std::size_t to_else = emit({Code::jump_unless, 0, {translate(branch.condition)}});
    translate(branch.then_block);
    const std::size_t to_end = emit({Code::jump});
    land_here(to_else);
    translate(branch.else_block);
    land_here(to_end);
  }

  void translate(const Loop& loop) {
    const Register end = translate(loop.end);
    const Register counter = new_register();
    const Register goes_on = new_register();
    emit({Code::copy, counter, {translate(loop.begin)}});
    known_[loop.variable] = counter;
    const std::size_t top = emit({Code::less, goes_on, {counter, end}});
    const std::size_t leave = emit({Code::jump_unless, 0, {goes_on}});
    Exits outer = std::exchange(exits_, {allocated_.size(), {leave}});
    translate(loop.body);
    // A load is where the host learns of a failure, without which some loops would never end.
    const auto loads = [](const Statement& inner) { return inner.as<Let>() && inner.as<Let>()->value.is(Kind::load); };
    if (loop.is_endless() && plan_.status && !any_of(loop.body, loads))
      emit({Code::load,
            new_register(),
            {new_register(0), new_register(1)},
            program_.status,
            load(plan_.status, index(0))});
    emit({Code::add, counter, {counter, new_register(1)}});
    emit({.code = Code::jump, .target = top});
    for (const std::size_t jump : std::exchange(exits_, std::move(outer)).jumps) land_here(jump);
  }

  void translate(const Dispatch& dispatch) {
    const DeviceFunction& function = plan_.functions[dispatch.function];
    List<Register> operands;
    for (std::size_t axis = 0; axis < 3; ++axis)
      operands.push_back(translate(axis < dispatch.blocks.size() ? dispatch.blocks[axis] : index(1)));
    for (const Value& scalar : function.scalars) operands.push_back(translate(scalar));
    List<PointerSlot> slots;
    for (const Ref<Buffer>& buffer : function.buffers) slots.push_back(slot_of(*buffer));
    program_.buffers[dispatch.function] = std::move(slots);
    emit({Code::dispatch, 0, std::move(operands), dispatch.function});
    // It may have changed what they loaded.
    for (const Value& value : computed_)
      if (value.has(Feature::load)) known_.erase(value);
  }

  /// Every operation is total, so both sides of a `select` are computed.
  Register translate(const Value& value) {
    if (const auto* found = known_.find(value)) return found->second;
    if (value.is(Kind::constant)) return known_[value] = new_register(value->payload);
    if (value.is(Kind::size)) return translate(value[0]);
    const bool accesses = value.is(Kind::load) || value.is(Kind::address);
    if (!accesses && !is_computable(value))
      fail("cannot work out {} on the host, where the size or the checks of a launch need it.", {to_string(value)});
    Instruction instruction{code_for(value), new_register(), {}, accesses ? slot_of(subject<Buffer>(value)) : 0, value};
    for (const Value& operand : value->operands) instruction.operands.push_back(translate(operand));
    computed_.push_back(value);
    return known_[value] = program_.instructions[emit(std::move(instruction))].result;
  }

  static Code code_for(const Value& value) {
    const auto on_indices = [&](Code code) { return value[0].type() == index_type ? code : Code::general; };
    switch (value->kind) {
    case Kind::add: return on_indices(Code::add);
    case Kind::sub: return on_indices(Code::sub);
    case Kind::mul: return on_indices(Code::mul);
    case Kind::min: return on_indices(Code::min);
    case Kind::max: return on_indices(Code::max);
    case Kind::less: return on_indices(Code::less);
    case Kind::less_equal: return on_indices(Code::less_equal);
    case Kind::equal: return on_indices(Code::equal);
    case Kind::logical_and: return Code::both;
    case Kind::logical_or: return Code::either;
    case Kind::select: return Code::select;
    case Kind::address: return Code::address;
    case Kind::load: return Code::load;
    default: return Code::general;
    }
  }

  const LaunchPlan& plan_;
  HostProgram program_;
  HashMap<const Buffer*, PointerSlot> slots_;
  List<PointerSlot> allocated_;
  Exits exits_;
  ValueMap<Register> known_;
  /// The keys of `known_` that instructions compute, in the order of the instructions.
  Values computed_;
};

/// Recurses through expressions, so it needs `on_large_stack`.
inline HostProgram translate_for_host(const LaunchPlan& plan) { return HostTranslator(plan).translate(); }

} // namespace weft::detail::gpu
