// Checks that a lowered module is well formed, so that a faulty pass throws and never reaches an emitter.
#pragma once

#include "weft/ir/operation.hpp"
#include "weft/ir/statement.hpp"

#include <cstddef>

namespace weft::detail {

class Verifier {
public:
  static void verify(Module& module) {
    for (Function& function : module.functions) {
      Verifier verifier(module, function);
      verifier.block(function.body);
    }
  }

private:
  Verifier(const Module& module, const Function& function)
      : module_(module), variables_(function.scalars), buffers_(function.buffers) {
    append(variables_, function.share);
  }

  void use(const Ref<Buffer>& buffer) const {
    expect(buffer->role == BufferRole::constant || contains(buffers_, buffer), "a buffer that is in scope");
  }

  void use(const Function& callee) const {
    for (const Ref<Buffer>& buffer : callee.buffers) use(buffer);
    for (const Value& scalar : callee.scalars) use(scalar);
  }

  void use(const Value& root) const {
    walk(root, [&](const Value& value) {
      expect(value->kind < Kind::read || value->kind > Kind::checked, "no node of the stage graph");
      if (value.is(Kind::variable)) expect(contains(variables_, value), "a variable that is in scope");
      else if (value.is(Kind::load) || value.is(Kind::address)) use(buffer_of(value));
      else if (is_subroutine_call(value)) use(module_.functions[module_.position_of_callee(value)]);
      else if (value.is(Kind::call)) expect(subject<Operation>(value).linkage != Linkage::intrinsic, "no intrinsic");
      if (value->kind >= Kind::cast && value->kind <= Kind::select && !value.is(Kind::bit_cast))
        for (const Value& operand : value->operands) expect(operand.type().lanes == value.type().lanes, "equal lanes");
      return true;
    });
  }

  void block(Block& statements) {
    const std::size_t variables = variables_.size();
    const std::size_t buffers = buffers_.size();
    for (Statement& inner : statements) statement(inner);
    variables_.resize(variables);
    buffers_.resize(buffers);
  }

  void statement(Statement& current) {
    for_each_value(current, [&](Value& value) { use(value); });
    if (const auto* let = current.as<Let>()) {
      expect(let->variable.type() == let->value.type(), "a name of its value's type");
      variables_.push_back(let->variable);
    } else if (const auto* store = current.as<Store>()) {
      use(store->buffer);
      expect(store->value.type() == store->buffer->element.with_lanes(store->position.type().lanes),
             "a store of its buffer's type");
    } else if (const auto* allocate = current.as<Allocate>()) {
      append(buffers_, allocate->tenants);
    } else if (auto* loop = current.as<Loop>()) {
      expect(loop->style.kind == LoopKind::serial, "only serial loops");
      variables_.push_back(loop->variable);
      block(loop->body);
      variables_.pop_back();
    } else if (const auto* launch = current.as<Launch>()) {
      for (const Phase& phase : launch->phases) use(module_.functions.at(phase.function));
    } else {
      for_each_block(current, [&](Block& inner) { block(inner); });
    }
  }

  const Module& module_;
  Values variables_;
  Buffers buffers_;
};

} // namespace weft::detail
