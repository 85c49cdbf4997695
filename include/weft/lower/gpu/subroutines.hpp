// Takes a procedure's subroutines to the kernels that call them. A call first gets all that its subroutine captures
// as operands, so that the definition can go anywhere, and so that analyses of the caller see what it touches.
//
//   subroutine f(x): B[i] = x;  f(1)   ->   subroutine f(x, i): B[i] = x;  ...  f(1, i, &B[0])
#pragma once

#include "weft/ir/lanes.hpp"
#include "weft/lower/gpu/nests.hpp"
#include "weft/lower/outline_parallel.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail::gpu {

inline Value* subroutine_call_in(Statement& statement) {
  Value* value = statement.as<Let>()        ? &statement.as<Let>()->value
                 : statement.as<Evaluate>() ? &statement.as<Evaluate>()->value
                                            : nullptr;
  return value && is_subroutine_call(*value) ? value : nullptr;
}

/// Visits the calls of `operation`.
inline void for_each_call(Block& block, const Ref<Operation>& operation, FunctionRef<void(Value&)> visit) {
  for_each_statement(block, [&](Statement& statement) {
    if (Value* value = subroutine_call_in(statement); value && (*value)->subject.get() == operation.get())
      visit(*value);
  });
}

inline bool calls(Block& block, const Ref<Operation>& operation) {
  bool found = false;
  for_each_call(block, operation, [&](Value&) { found = true; });
  return found;
}

/// The body of `callee` for one call, with variables and buffers of its own. `result` is null if it is not wanted.
inline Block inlined(const Subroutine& callee, const Values& arguments, const Value& result) {
  Block body = callee.body;
  Substitution fresh(callee.parameters, arguments);
  BufferMap buffers;
  const auto renew = [&](Value& name) {
    const Value renewed = variable(name_of(name), name.type(), subject<Symbol>(name).role);
    fresh.bind(std::exchange(name, renewed), renewed);
  };
  for_each_statement(body, [&](Statement& statement) {
    if (auto* let = statement.as<Let>()) renew(let->variable);
    if (auto* loop = statement.as<Loop>()) renew(loop->variable);
    if (const auto* allocate = statement.as<Allocate>())
      for (const Ref<Buffer>& buffer : allocate->tenants) buffers[buffer.get()] = in_scope(*buffer, buffer->scope);
  });
  transform_values(body, fresh);
  replace_buffers(body, buffers);
  if (body.empty() || !body.back().as<Return>()) return body;
  if (result) body.back() = Let{result, body.back().as<Return>()->value};
  else body.pop_back();
  return body;
}

/// Inlines the subroutines that are `wanted`, inner ones first.
inline void inline_subroutines(Block& block, FunctionRef<bool(Statement&)> wanted, List<Subroutine> visible = {}) {
  expand(block, [&](Statement& statement, Block& output) {
    for_each_block(statement, [&](Block& inner) { inline_subroutines(inner, wanted, visible); });
    if (auto* definition = statement.as<Subroutine>(); definition && wanted(statement))
      return visible.push_back(std::move(*definition));
    if (const Value* value = subroutine_call_in(statement))
      for (const Subroutine& callee : visible)
        if (callee.operation.get() == (*value)->subject.get())
          return append(output, inlined(callee, (*value)->operands,
                                        statement.as<Let>() ? statement.as<Let>()->variable : Value()));
    output.push_back(std::move(statement));
  });
}

/// The subroutines of one procedure, each after those that it calls.
class Subroutines {
public:
  /// Takes the definitions out of `block`.
  explicit Subroutines(Block& block) { take(block); }

  /// Those that `body` needs.
  Block definitions_for(Block& body) const {
    Block needed;
    for (auto next = closed_.rbegin(); next != closed_.rend(); ++next)
      if (calls(body, next->definition.operation) || calls(needed, next->definition.operation))
        needed.insert(needed.begin(), next->definition);
    return needed;
  }

private:
  struct Closed {
    Subroutine definition;
    Values captured;
  };

  /// A device function has only scalar parameters.
  static Values lanes_of(const Values& values) {
    Values lanes;
    for (const Value& value : values)
      for (int lane = 0; lane < value.type().lanes; ++lane) lanes.push_back(extract_lane(value, lane));
    return lanes;
  }

  void take(Block& block) {
    expand(block, [&](Statement& statement, Block& output) {
      for_each_block(statement, [&](Block& inner) { take(inner); });
      if (auto* definition = statement.as<Subroutine>()) return close(std::move(*definition));
      if (Value* value = subroutine_call_in(statement)) {
        for (const auto& [definition, captured] : closed_) {
          if (definition.operation.get() != (*value)->subject.get()) continue;
          Values operands = (*value)->operands;
          append(operands, captured);
          *value = call(definition.operation, value->type(), lanes_of(operands));
        }
      }
      output.push_back(std::move(statement));
    });
  }

  void close(Subroutine definition) {
    Function function{{}, {}, {}, definition.parameters, std::move(definition.body)};
    find_captures(function, declarations_);
    Values captured = std::move(function.scalars);
    erase_if(captured, [](const Value& scalar) { return is_known_at_call(scalar); });
    append(function.share, captured);
    definition.parameters.clear();
    Substitution own;
    for (const Value& given : function.share) {
      Values lanes;
      for (int lane = 0; lane < given.type().lanes; ++lane)
        lanes.push_back(variable(name_of(given), given.type().scalar(), SymbolRole::loaded));
      own.bind(given, concatenated(lanes));
      append(definition.parameters, std::move(lanes));
    }
    transform_values(function.body, own);
    definition.body = std::move(function.body);
    for (const Ref<Buffer>& buffer : function.buffers) captured.push_back(address(buffer, index(0)));
    declarations_.functions.push_back({{}, {}, {}, {}, {}, definition.operation});
    closed_.push_back({std::move(definition), std::move(captured)});
  }

  List<Closed> closed_;
  /// What `find_captures` asks for. They capture nothing.
  Module declarations_;
};

/// Where a buffer has got a copy for each thread, a subroutine must be told which is its caller's.
inline void pass_offsets(Block& kernel) {
  for (std::size_t position = kernel.size(); position-- > 0;) {
    Subroutine* callee = kernel[position].as<Subroutine>();
    if (!callee) continue;
    Buffers shifted;
    for_each_call(kernel, callee->operation, [&](Value& value) {
      for (const Value& operand : value->operands)
        if (operand.is(Kind::address) && !is_zero(operand[0]) && !contains(shifted, buffer_of(operand)))
          shifted.push_back(buffer_of(operand));
    });
    for (const Ref<Buffer>& buffer : shifted) {
      const Value offset = variable(buffer->name + ".offset", index_type, SymbolRole::loaded);
      callee->parameters.insert(callee->parameters.begin(), offset);
      shift_accesses(kernel[position], buffer, offset);
      for_each_call(kernel, callee->operation, [&](Value& value) {
        Values operands = value->operands;
        for (const Value& operand : value->operands)
          if (operand.is(Kind::address) && buffer_of(operand) == buffer)
            operands.insert(operands.begin(), floor_div(operand[0], buffer->components));
        value = call(callee->operation, value.type(), std::move(operands));
      });
    }
  }
}

/// Lists the constants that `body` loads, which a device function is given like any other buffer.
inline void add_constants(Block& body, Buffers& buffers) {
  for_each_statement(body, [&](Statement& statement) {
    for_each_load(statement, [&](const Value& access) {
      if (buffer_of(access)->role == BufferRole::constant && !contains(buffers, buffer_of(access)))
        buffers.push_back(buffer_of(access));
    });
  });
}

/// Moves the definitions at the top of `body` to `outlined`, and gives each call the operands that `DeviceFunction`
/// describes.
inline void outline_subroutines(Block& body, Module& outlined) {
  for (std::size_t position = body.size(); position-- > 0;)
    if (const auto* callee = body[position].as<Subroutine>(); callee && !calls(body, callee->operation))
      body.erase(&body[position]);
  for (Statement& statement : body) {
    Subroutine* callee = statement.as<Subroutine>();
    if (!callee) continue;
    Function function{callee->operation->name, {}, {}, callee->parameters, std::move(callee->body), callee->operation};
    find_captures(function, outlined);
    add_constants(function.body, function.buffers);
    for_each_call(body, function.operation, [&](Value& value) {
      Values operands(value->operands.begin(), value->operands.begin() + function.share.size());
      append(operands, function.scalars);
      for (const Ref<Buffer>& buffer : function.buffers) operands.push_back(address(buffer, literal(std::int32_t{0})));
      value = call(function.operation, value.type(), std::move(operands));
    });
    outlined.functions.push_back(std::move(function));
  }
  erase_if(body, [](const Statement& statement) { return statement.as<Subroutine>() != nullptr; });
}

} // namespace weft::detail::gpu
