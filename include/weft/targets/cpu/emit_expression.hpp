// Emits the expressions of one function, each shared node once for as long as its value stays usable.
#pragma once

#include "weft/ir/known_values.hpp"
#include "weft/ir/operation.hpp"
#include "weft/ir/statement.hpp"
#include "weft/targets/cpu/buffers.hpp"
#include "weft/targets/cpu/emit_access.hpp"
#include "weft/targets/cpu/emit_extern.hpp"
#include "weft/targets/cpu/emit_operation.hpp"

#include <cstdint>

namespace weft::detail::cpu {

class ExpressionEmitter {
public:
  ExpressionEmitter(const Writer& out, ModuleBuffers& buffers) : out_(out), buffers_(buffers) {}

  LLVMValueRef operator()(const Value& value) {
    if (const LLVMValueRef* known = known_.find(value)) return *known;
    expect(!value.is(Kind::variable), "a variable that is in scope");
    LLVMValueRef result = compute(value);
    if (!value.is(Kind::call) || subject<Operation>(value).effect == Effect::none) known_.remember(value, result);
    return result;
  }

  void store(const Store& statement) {
    LLVMValueRef value = (*this)(statement.value);
    access(*statement.buffer, statement.position, statement.guard).store(value, statement.caching);
    forget_loads();
  }

  void bind(const Value& variable, LLVMValueRef value) {
    Writer::label(value, name_of(variable));
    known_.bind(variable, value);
  }

  void place(const Buffer& buffer, LLVMValueRef pointer, std::int64_t private_bytes = 0) {
    Writer::label(pointer, buffer.name);
    placements_[&buffer] = {pointer, buffers_.alias_tag(buffer), private_bytes};
    forget_loads();
  }

  Placement placement(const Buffer& buffer) {
    if (const auto* found = placements_.find(&buffer)) return found->second;
    return {buffers_.constant_data(buffer), buffers_.alias_tag(buffer)};
  }

  /// Call wherever memory may change, which includes the top of a loop.
  void forget_loads() { known_.forget_loads(); }

  /// Runs `action`, which writes code that does not dominate what follows.
  void in_scope(FunctionRef<void()> action) { known_.in_scope(action); }

private:
  AccessEmitter access(const Buffer& buffer, const Value& position, const Value& guard) {
    return {out_, buffer, placement(buffer), position, guard, [this](const Value& value) { return (*this)(value); }};
  }

  static bool is_rare(const Value& condition) {
    if (condition.is(Kind::broadcast)) return is_rare(condition[0]);
    return condition.is(Kind::call) && name_of(condition) == "rarely";
  }

  /// Computes the first side of `select` only if some lane takes it.
  LLVMValueRef select_rarely(const Value& select) {
    LLVMValueRef usual = (*this)(select[2]);
    // A lane that nobody asked for may come from memory that was never written.
    LLVMValueRef lanes = LLVMBuildFreeze(out_, (*this)(select[0]), "");
    LLVMValueRef any = select.type().is_vector() ? out_.call("vector.reduce.or", {lanes}) : lanes;
    return out_.seldom(any, usual, [&] {
      LLVMValueRef rare = nullptr;
      in_scope([&] { rare = (*this)(select[1]); });
      return out_.select(lanes, rare, usual);
    });
  }

  LLVMValueRef compute(const Value& value) {
    if (value.is(Kind::select) && is_rare(value[0])) return select_rarely(value);
    if (value.is(Kind::load)) return access(subject<Buffer>(value), value[0], value[1]).load();
    if (value.is(Kind::address)) return access(subject<Buffer>(value), value[0], always()).address();
    Registers operands;
    for (const Value& operand : value->operands) operands.push_back((*this)(operand));
    if (is_foreign_call(value)) return emit_foreign_call(out_, value, operands);
    return emit_operation(out_, value, operands);
  }

  const Writer& out_;
  ModuleBuffers& buffers_;
  HashMap<const Buffer*, Placement> placements_;
  KnownValues<LLVMValueRef> known_;
};

} // namespace weft::detail::cpu
