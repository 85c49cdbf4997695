// Settles the calls in a stage that depend on what `build` was given: applies the user's rules, expands the intrinsics
// that the user declared, and turns away what the target cannot call. It runs before any read is checked, since a rule
// may read tensors and call out of the kernel.
#pragma once

#include "weft/intrinsics/dispatch.hpp"
#include "weft/ir/invoke.hpp"
#include "weft/lower/program.hpp"

#include <string>
#include <utility>

namespace weft::detail {

inline void require_cpu(const Program& program, const std::string& feature) {
  if (program.target != "cpu")
    fail("the target '{}' cannot use {}: only a CPU can.\nBuild for Cpu, or keep it in a rule with only_for(\"cpu\").",
         {program.target, feature});
}

class CallResolver {
public:
  /// The calls in `in_shapes` stay as they are. `is_circular` says whether an expression needs this stage's results.
  CallResolver(const Program& program, const Values& in_shapes, Filter is_circular)
      : program_(program), is_circular_(is_circular) {
    for (const Value& node : in_shapes) done_.emplace(node, node);
  }

  Value operator()(const Value& root) { return resolved(root, program_.rules, done_); }

private:
  Value resolved(const Value& root, const List<Rule>& given, ValueMap<Value>& done) {
    const auto enter = [&](const Value& node) {
      return node.has(Feature::call) || (!given.empty() && node->depth > 1);
    };
    const auto resolve = [&](const Value& node) {
      const Value result = in_each_lane(node, given);
      const bool was_expanded = (is_intrinsic_call(node) || node.is(Kind::mod)) && result != node;
      return was_expanded ? keeping_effects(node->operands, result) : result;
    };
    return rewrite(root, enter, resolve, done);
  }

  /// Whether `node` is on vectors, and its rules on scalars.
  static bool is_spread(const Value& node) {
    if (!node.type().is_vector() || !is_intrinsic_call(node)) return node.type().is_vector() && node.is(Kind::mod);
    const Ref<Declaration> declaration(subject<Operation>(node).declaration.get());
    return !declaration || declaration->result != node.type();
  }

  /// A rule with effects runs again for each lane, to give each calls of its own.
  Value in_each_lane(const Value& node, const List<Rule>& given) {
    if (!is_spread(node)) return step(node, given);
    bool needs_own_calls = false;
    Value whole = lane_by_lane(node, [&](const Value& scalar) {
      const Value formula = step(scalar, given);
      needs_own_calls = formula != scalar && has_effects(formula);
      return formula;
    });
    if (!needs_own_calls) return whole;
    Values lanes;
    for (int lane = 0; lane < node.type().lanes; ++lane) {
      const Values own = transformed(node->operands, [&](const Value& operand) { return extract_lane(operand, lane); });
      lanes.push_back(step(make(node->kind, node.type().scalar(), own, node->subject), given));
    }
    return concatenated(std::move(lanes));
  }

  Value step(const Value& node, const List<Rule>& given) {
    if (node.is(Kind::mod) && node.type().is_float()) {
      const Value as_call = call(operation_of<Fmod>(), node.type(), node->operands);
      const Value result = step(as_call, given);
      return result == as_call ? node : result;
    }
    if (node.is(Kind::invoke) || (node.is(Kind::call) && !is_intrinsic_call(node))) return for_target(node);
    if (!node.is(Kind::call)) return node;
    // Inside what `build` was given, intrinsics have their own meaning, so a rule can wrap the one that it replaces.
    // So they have in a table that the rule reads.
    if (const Rule* chosen = rule_for(node, given))
      if (const Value result = expanded(*chosen, node, {})) return result;
    const Ref<Declaration> declaration(subject<Operation>(node).declaration.get());
    if (!declaration) return node;
    if (const Rule* chosen = rule_for(node, declaration->rules)) {
      if (const Value result = expanded(*chosen, node, given)) return result;
      fail("the rule for '{}' reads a tensor that needs that rule. Compute the tensor without it.", {name_of(node)});
    }
    List<std::string> types;
    for (const Value& operand : node->operands) types.push_back(to_string(operand.type()));
    fail("the target '{}' has no '{}' for {}. Give build a rule for it.",
         {program_.target, name_of(node), join(types)});
  }

  const Rule* rule_for(const Value& node, const List<Rule>& rules) const {
    const bool is_declared = static_cast<bool>(subject<Operation>(node).declaration);
    List<Type> signature;
    for (const Value& operand : node->operands) signature.push_back(operand.type());
    const Rule* best = nullptr;
    for (const Rule& rule : rules) {
      const bool applies = rule.operation == name_of(node) && rule.is_declared == is_declared &&
                           (rule.signature.empty() ? rule.type == signature[0] : rule.signature == signature);
      if (applies && (rule.target.empty() ? !best || best->target.empty() : rule.target == program_.target))
        best = &rule;
    }
    return best;
  }

  /// The rule sees stand-ins for the operands, which shows what it adds of its own. Null if that is circular.
  Value expanded(const Rule& chosen, const Value& node, const List<Rule>& given) {
    constexpr int longest_chain = 32;
    if (depth_ >= longest_chain)
      fail("the rules for '{}' expand into one another without end. Write one of them without it.", {chosen.operation});
    const Values stand_ins = transformed(node->operands, [](const Value& x) { return variable("x", x.type()); });
    const Value body = chosen.expand(stand_ins);
    if (body.has(Feature::reduce))
      fail("the rule for '{}' has a reduction in it. Write its terms out in a C++ loop.", {chosen.operation});
    for (const Value& used : variables_in(body))
      if (!is_known_at_call(used) && !contains(stand_ins, used))
        fail("the rule for '{}' uses the index '{}'. Compute its result from its operands.",
             {chosen.operation, name_of(used)});
    if (body.has(Feature::read) && is_circular_(body)) return {};
    ValueMap<Value> done;
    ++depth_;
    const Value result = resolved(body, given, done);
    --depth_;
    return Substitution(stand_ins, node->operands)(result);
  }

  Value for_target(const Value& node) const {
    const auto& operation = subject<Operation>(node);
    if (program_.target == "cpu") return node;
    if (is_marker(node, Marker::after)) return sequenced(indices_of(node), node->operands.back());
    if (is_prefetch(node)) return literal(false);
    if (operation.callable) require_cpu(program_, "a C++ callable or a function pointer");
    if (is_llvm_intrinsic(operation.name)) require_cpu(program_, "the LLVM intrinsic " + in_quotes(operation.name));
    if (operation.linkage != Linkage::external) return node;
    const auto is_vector = [](const Value& value) { return value.type().is_vector(); };
    const auto is_host_pointer = [](const Value& value) {
      return value.is(Kind::constant) && value.type() == pointer_type;
    };
    if (is_vector(node) || any_of(node->operands, is_vector))
      require_cpu(program_, "a Vec in a call of " + in_quotes(operation.name));
    if (any_of(node->operands, is_host_pointer))
      require_cpu(program_, "a host pointer in a call of " + in_quotes(operation.name));
    return node;
  }

  const Program& program_;
  Filter is_circular_;
  ValueMap<Value> done_;
  int depth_ = 0;
};

} // namespace weft::detail
