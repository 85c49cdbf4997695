// The key of a tuning record: what is computed, and on which machine.
//
// Records outlive releases, so a fingerprint is made of words that this file spells itself. It takes nothing from
// labels, addresses, the order in which things were made, or the numbers of enumerators.
#pragma once

#include "weft/ir/procedure.hpp"
#include "weft/lower/form.hpp"
#include "weft/tune/space.hpp"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace weft::detail::tuning {

/// 64-bit FNV-1a, of words that each end in a space.
class Digest {
public:
  void add(std::initializer_list<Piece> words) {
    for (const Piece& word : words)
      for (const char c : word.spelling() + ' ') state_ = (state_ ^ static_cast<unsigned char>(c)) * 0x100'0000'01B3U;
  }

  /// It starts with a letter, so that no spreadsheet takes it for a number.
  std::string name() const {
    std::string digits = "k";
    for (int shift = 60; shift >= 0; shift -= 4) digits += "0123456789abcdef"[state_ >> shift & 15];
    return digits;
  }

private:
  std::uint64_t state_ = 0xCBF2'9CE4'8422'2325U;
};

/// The position of `value` in a list that only ever grows at its end. It is -1 for any other.
template <class Enum> std::ptrdiff_t code_of(Enum value, std::initializer_list<Enum> known) {
  const Enum* const found = detail::find(known.begin(), known.end(), value);
  return found == known.end() ? -1 : found - known.begin();
}

inline std::ptrdiff_t code_of(Kind kind) {
  using enum Kind;
  return code_of(kind, {constant,  variable,   cast,        bit_cast,   negate,     bit_not,     logical_not, add,
                        sub,       mul,        div,         mod,        floor_div,  floor_mod,   ceil_div,    min,
                        max,       bit_and,    bit_or,      bit_xor,    shift_left, shift_right, equal,       not_equal,
                        less,      less_equal, logical_and, logical_or, select,     call,        size,        read,
                        unchecked, invoke,     broadcast,   shuffle,    load,       address,     ramp});
}

inline std::ptrdiff_t code_of(LoopKind kind) {
  using enum LoopKind;
  return code_of(kind, {serial, unrolled, vectorized, parallel, gpu_block, gpu_thread, gpu_virtual, gpu_cooperative});
}

class Fingerprinter {
public:
  explicit Fingerprinter(const Pipeline& pipeline) : pipeline_(pipeline) {}

  /// `declared` holds the defaults of the user's own choices. Those and the user's schedules are part of what is
  /// tuned, since a time that was measured under others says nothing about these.
  std::string operator()(Math math, const Settings& declared) {
    for (const Parameter& parameter : pipeline_.parameters) add_parameter(parameter);
    for (const Step& step : pipeline_.steps) add_step(step);
    digest_.add({"math", code_of(math, {Math::strict, Math::precise, Math::fast})});
    for (const Setting& choice : declared) digest_.add({"choice", choice.key});
    return digest_.name();
  }

private:
  struct Load {
    Value value;
    std::size_t moment = 0;
  };

  void add_parameter(const Parameter& parameter) {
    if (!parameter.stage) return digest_.add({"scalar", number_of(parameter.scalar)});
    digest_.add({"tensor", pipeline_.position(parameter.stage), parameter.slot, parameter.dense ? "dense" : "strided",
                 parameter.alignment});
    if (parameter.start) digest_.add({"in_out", position_of(parameter.start)});
  }

  /// The elements of a constant are left out: one schedule suits any weights.
  void add_step(const Step& step) {
    digest_.add({"stage", step.stage->shape.size()});
    for (const Type type : step.stage->types) digest_.add({detail::to_string(type)});
    add_values(step.stage->shape);
    add_values(step.definition.axes);
    if (const auto& reduction = step.definition.reduction) {
      for (const Span& axis : reduction->axes) add_values({axis.variable});
      add_values(reduction->reducer.left);
      add_values(reduction->reducer.right);
    }
    if (step.definition.form) digest_.add({"form", step.definition.form->traits()});
    if (step.stage->scope != Scope::global) digest_.add({step.stage->scope == Scope::shared ? "shared" : "local"});
    if (step.definition.statements) {
      ProcedureBody body = body_of(step.definition);
      add_values(body.targets);
      add_block(body.block);
    } else {
      add_values(step.definition.expressions());
    }
    if (step.plan) add_plan(*step.plan);
  }

  /// C++ leaves open which load of `h[i] + h[j]` is written first, so a load counts where it is first used.
  void add_block(Block& block) {
    for (Statement& statement : block) {
      if (const Let* let = statement.as<Let>(); let && !is_effect_call(let->value) && !has_effects(let->value)) {
        loads_.emplace(let->variable, Load{let->value, moment_});
        continue;
      }
      ++moment_;
      add_heading(statement);
      for_each_value(statement, [&](Value& value) { add_values({value}); });
      for_each_block(statement, [&](Block& inner) { add_block(inner); });
    }
    ++moment_;
    digest_.add({"end"});
  }

  /// All of a statement but its expressions and blocks.
  void add_heading(Statement& statement) {
    if (const auto* let = statement.as<Let>()) {
      digest_.add({"let", number_of(let->variable)});
    } else if (const auto* store = statement.as<Store>()) {
      digest_.add({"store", number_of(*store->buffer)});
    } else if (const auto* allocate = statement.as<Allocate>()) {
      for (const Ref<Buffer>& buffer : allocate->tenants) digest_.add({"allocate", number_of(*buffer)});
    } else if (const auto* loop = statement.as<Loop>()) {
      digest_.add({loop->is_endless() ? "while" : "for", number_of(loop->variable), code_of(loop->style.kind),
                   loop->style.axis, loop->width});
    } else if (const auto* subroutine = statement.as<Subroutine>()) {
      digest_.add({"subroutine", number_of(*subroutine->operation)});
      add_values(subroutine->parameters);
    } else {
      digest_.add({statement.as<If>()       ? "if"
                   : statement.as<Check>()  ? "check"
                   : statement.as<Break>()  ? "break"
                   : statement.as<Return>() ? "return"
                                            : "evaluate"});
    }
  }

  void add_plan(const Plan& plan) {
    digest_.add({"plan", code_of(plan.placement, {Placement::root, Placement::inlined, Placement::at_site})});
    for (const auto& [derivation, whole, outer, inner, amount] : plan.relations)
      digest_.add({derivation == Derivation::split_in_parts ? "parts" : "derive", whole, outer, inner, amount});
    for (const LoopId id : plan.order) {
      const LoopStyle& style = plan.loops[id].style;
      digest_.add({"loop", id, code_of(style.kind), style.axis});
      add_unless_zero("dealt", code_of(style.distribution,
                                       {Distribution::chunked, Distribution::interleaved, Distribution::adaptive}));
    }
    for (const Optional<Site>& site : {plan.compute_site, plan.store_site}) {
      if (!site || !pipeline_.has(site->stage) || !pipeline_[site->stage].plan) continue;
      digest_.add(
          {"site", pipeline_.position(site->stage), find_loop(*pipeline_[site->stage].plan, site->loop).value_or(0)});
    }
    add_unless_zero("store_root", plan.store_root);
    add_unless_zero("padding", plan.padding);
    add_unless_zero("double_buffered", plan.double_buffered);
    add_unless_zero("skinny_cases", plan.has_skinny_cases);
    add_unless_zero("cooperative", plan.cooperative_lanes - 1);
    if (plan.tensor_cores) digest_.add({"tensor_cores", find_loop(plan, plan.tensor_cores->loop).value_or(0)});
    if (plan.tensorization)
      for (const LoopId id : plan.tensorization->inside) digest_.add({"tensorized", id});
    for (const Prefetch& fetch : plan.prefetches)
      digest_.add({fetch.directive(), position_of(fetch.tensor), fetch.loop, fetch.distance});
  }

  /// A later release can add such a word, and leave alone the keys of all that do without it.
  void add_unless_zero(const char* word, std::int64_t amount) {
    if (amount != 0) digest_.add({word, amount});
  }

  std::size_t position_of(const Ref<Stage>& stage) const {
    return pipeline_.has(stage) ? pipeline_.position(stage) : pipeline_.steps.size();
  }

  void add_values(const Values& values) {
    for (const Value& value : values) digest_.add({"value", number_of(value)});
  }

  /// Nodes are numbered as they are first met, operands first, and that is all that identifies a variable.
  std::size_t number_of(const Value& root) {
    const auto is_new = [&](const Value& node) { return !numbers_.contains(node); };
    rewrite(root, is_new, [&](const Value& node) {
      digest_.add({"node", code_of(node->kind), detail::to_string(node.type()), subject_of(node)});
      for (const Value& operand : node->operands) digest_.add({numbers_.at(operand)});
      numbers_.emplace(node, numbers_.size());
      if (const auto* load = loads_.find(node))
        digest_.add({"loaded", load->second.moment, number_of(load->second.value)});
      return node;
    });
    return numbers_.at(root);
  }

  /// The same for a variable's memory, a subroutine or a C++ function, whose name is only a label.
  std::size_t number_of(const Entity& entity) { return entities_.emplace(&entity, entities_.size()).first->second; }

  std::string subject_of(const Value& node) {
    if (node.is(Kind::constant)) return std::to_string(node->payload);
    if (node.is(Kind::read)) return text("{}.{}", {pipeline_.position(stage_of(node)), node->payload});
    if (node.is(Kind::load) || node.is(Kind::address)) return std::to_string(number_of(*node->subject));
    if (node.is(Kind::call) || node.is(Kind::invoke)) {
      const auto& operation = subject<Operation>(node);
      const bool is_labelled = operation.linkage == Linkage::subroutine || operation.callable;
      return is_labelled ? std::to_string(number_of(operation)) : operation.name;
    }
    std::string lanes;
    if (node.is(Kind::shuffle))
      for (const int lane : subject<Lanes>(node).indices) lanes += text("{}.", {lane});
    return lanes;
  }

  const Pipeline& pipeline_;
  Digest digest_;
  ValueMap<std::size_t> numbers_;
  HashMap<const Entity*, std::size_t> entities_;
  ValueMap<Load> loads_;
  /// Counts the statements that could change what a load gives.
  std::size_t moment_ = 0;
};

/// What a record must match to be applied. The computation includes every fixed size.
struct Key {
  std::string computation;
  std::string machine;

  bool operator==(const Key&) const = default;
};

/// One line, with single spaces and nothing that a spreadsheet would quote.
inline std::string as_field(std::string_view words) {
  std::string field;
  for (const char c : words)
    if (c > ' ' && c <= '~' && c != '"' && c != ',' && c != ';') field += c;
    else if (!field.empty() && field.back() != ' ') field += ' ';
  if (field.ends_with(' ')) field.pop_back();
  return field;
}

inline Key key_of(const Located<Target>& target, Design design) {
  struct Probe final : Chooser {
    void begin(const Pipeline& pipeline, const Machine& described) override {
      computation = Fingerprinter(pipeline)(math, made());
      machine = described;
      throw Interruption();
    }

    Math math = Math::precise;
    std::string computation;
    Machine machine;
  } probe;
  const Program program = design(probe);
  probe.math = program.options.math;
  build_advised(target, program, probe);
  const Machine& machine = probe.machine;
  const std::string device = machine.is_gpu ? target.value.device_name(target.where)
                                            : text("{} {}-bit {}", {machine.model, 8 * machine.vector_bytes,
                                                                    counted(to_bits(machine.threads), "thread")});
  return {probe.computation, as_field(target.value.name() + " " + device)};
}

} // namespace weft::detail::tuning
