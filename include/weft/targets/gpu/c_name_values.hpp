// Turns the graphs of a device function into small trees, by giving a `Let` to each value that is shared or long.
//
//   B[i] = (A[i] + 1) * (A[i] + 1)   ->   let t = A[i] + 1;  B[i] = t * t
//
// It names every operation, drops the names that nothing uses, and then puts back those that are used once.
#pragma once

#include "weft/ir/known_values.hpp"
#include "weft/ir/operation.hpp"
#include "weft/lower/gpu/launch_plan.hpp"

#include <cstddef>
#include <string_view>
#include <utility>

namespace weft::detail::gpu {

inline bool has_effect(const Value& value) {
  return value.is(Kind::call) && subject<Operation>(value).effect != Effect::none;
}

class ValueNamer {
public:
  static Block run(const DeviceFunction& function, const Block& given) {
    ValueNamer namer(function);
    Block body = namer.flattened(given);
    namer.drop_unused(body);
    namer.fold(body);
    return body;
  }

private:
  /// The most operations and operands in one tree, which is about what fits on a line.
  static constexpr std::size_t largest_tree = 16;

  explicit ValueNamer(const DeviceFunction& function) : function_(function) {}

  Block nested(FunctionRef<void()> write) {
    Block outer = std::exchange(output_, {});
    known_.in_scope(write);
    return std::exchange(output_, std::move(outer));
  }

  Block flattened(const Block& block) {
    return nested([&] {
      for (const Statement& statement : block) {
        loads_.clear();
        statement.visit([this](const auto& content) { this->flatten(content); });
      }
    });
  }

  void flatten(const Let& let) {
    const Value result = keep(atom(let.value));
    if (result.is(Kind::variable) && name_of(result).empty()) labels_.emplace(result, name_of(let.variable));
    known_.bind(let.variable, result);
  }

  void flatten(const Store& store) {
    output_.push_back(Store{store.buffer, atom(store.position), atom(store.value), atom(store.guard)});
    known_.forget_loads(*store.buffer);
    if (contains(function_.aliased, store.buffer))
      for (const Ref<Buffer>& other : function_.aliased) known_.forget_loads(*other);
  }

  void flatten(const Evaluate& evaluate) {
    output_.push_back(Evaluate{with_atoms(evaluate.value)});
    known_.forget_loads();
  }

  void flatten(const Allocate& allocate) {
    output_.push_back(allocate);
    known_.forget_loads(*allocate.tenants.front());
  }

  void flatten(const Loop& loop) {
    const Span span{variable(name_of(loop.variable), loop.variable.type()), atom(loop.begin), keep(atom(loop.end))};
    known_.in_scope([&] {
      known_.forget_loads();
      known_.bind(loop.variable, span.variable);
      Block body = flattened(loop.body);
      output_.push_back(Loop{span.variable, span.begin, span.end, loop.style, 0, std::move(body)});
    });
  }

  void flatten(const If& branch) {
    If flat{atom(branch.condition), flattened(branch.then_block), flattened(branch.else_block)};
    output_.push_back(std::move(flat));
  }

  void flatten(const Break&) { output_.push_back(Break{}); }
  void flatten(const Return& result) { output_.push_back(Return{result.value ? atom(result.value) : Value()}); }

  template <class Other> void flatten(const Other&) { expect(false, "a statement that a device can run"); }

  /// Says that a name must stay, because its value is used again or may not move.
  Value keep(const Value& name) {
    kept_.insert(name);
    for (const Value& part : name->operands) keep(part);
    return name;
  }

  Value with_atoms(const Value& value) {
    return with_operands(value, transformed(value->operands, [this](const Value& operand) { return atom(operand); }));
  }

  /// Writes what computes `value`, and returns something as cheap as a name.
  Value atom(const Value& value) {
    if (value->operands.empty() && !value.is(Kind::call)) {
      const Value* bound = known_.find(value);
      return bound ? *bound : value;
    }
    if (value.is(Kind::ramp) || value.is(Kind::address) || value.is(Kind::shuffle)) return with_atoms(value);
    if (value.is(Kind::broadcast)) return value; // the guard of a vector, which is true
    if (is_native_call(value, "rarely")) return atom(value[0]);
    if (const Value* known = known_.find(value)) return keep(*known);
    const bool is_lazy = value.is(Kind::select) && is_native_call(value[0], "rarely");
    Value result = is_lazy ? select_rarely(value) : compute(value);
    if (!has_effect(value)) known_.remember(value, result);
    return result;
  }

  Value compute(const Value& value) {
    if (has_effect(value))
      for (const Value& earlier : std::exchange(loads_, {})) keep(earlier);
    Value name = variable("", value.type());
    const Value flat = with_atoms(value);
    output_.push_back(Let{name, flat});
    if (value.is(Kind::load)) loads_.push_back(name);
    if (has_effect(value)) known_.forget_loads();
    // C would skip a call on the untaken side of `?:`, and an extern may return another type than the user said.
    const bool is_extern = value.is(Kind::call) && subject<Operation>(value).linkage != Linkage::native;
    if (has_effect(value) || is_subgroup_call(value) || is_extern || value.type().is_vector()) keep(name);
    return name;
  }

  Value select_rarely(const Value& select) {
    const Ref<Buffer> result = share(Buffer("", select.type(), BufferRole::temporary));
    const Value usual = atom(select[2]);
    const Value condition = atom(select[0]);
    output_.push_back(Allocate{{result}, index(select.type().bytes()), Memory::stack});
    output_.push_back(Store{result, index(0), usual});
    Block rare = nested([&] { output_.push_back(Store{result, index(0), atom(select[1])}); });
    output_.push_back(If{condition, std::move(rare), {}});
    return load(result, index(0));
  }

  void note_uses(const Value& tree) {
    if (tree.is(Kind::variable)) used_.insert(tree);
    for (const Value& operand : tree->operands) note_uses(operand);
  }

  void drop_unused(Block& block) {
    Block backwards;
    for (; !block.empty(); block.pop_back()) {
      Statement& statement = block.back();
      if (const auto* let = statement.as<Let>(); let && !used_.contains(let->variable)) {
        if (!has_effect(let->value)) continue;
        statement = Evaluate{let->value};
      }
      for_each_block(statement, [this](Block& inner) { drop_unused(inner); });
      for_each_value(statement, [this](Value& tree) { note_uses(tree); });
      backwards.push_back(std::move(statement));
    }
    for (; !backwards.empty(); backwards.pop_back()) block.push_back(std::move(backwards.back()));
  }

  static std::size_t size_of(const Value& tree) {
    std::size_t size = is_true(tree) ? 0 : 1;
    for (const Value& operand : tree->operands) size += size_of(operand);
    return size;
  }

  Value folded(const Value& tree) {
    if (const auto* replacement = replacements_.find(tree)) return replacement->second;
    return with_operands(tree, transformed(tree->operands, [this](const Value& operand) { return folded(operand); }));
  }

  void fold(Block& block) {
    expand(block, [this](Statement& statement, Block& output) {
      for_each_value(statement, [this](Value& tree) { tree = folded(tree); });
      for_each_block(statement, [this](Block& inner) { fold(inner); });
      if (auto* let = statement.as<Let>()) {
        if (!kept_.contains(let->variable) && size_of(let->value) < largest_tree) {
          replacements_[let->variable] = let->value;
          return;
        }
        if (const auto* label = labels_.find(let->variable)) {
          const Value labelled = variable(label->second, let->variable.type());
          replacements_[std::exchange(let->variable, labelled)] = labelled;
        }
      }
      output.push_back(std::move(statement));
    });
  }

  const DeviceFunction& function_;
  KnownValues<Value> known_;
  Block output_;
  /// Those of the current statement, which must not move past a call that has an effect.
  Values loads_;
  ValueSet kept_;
  ValueSet used_;
  ValueMap<std::string> labels_;
  ValueMap<Value> replacements_;
};

/// The body of `function` or of one of its subroutines, in which every expression can be printed as a tree, and every
/// variable is defined once.
inline Block name_values(const DeviceFunction& function, const Block& body) { return ValueNamer::run(function, body); }

} // namespace weft::detail::gpu
