// Prints expressions and loops for people to read.
#pragma once

#include "weft/ir/arithmetic.hpp"
#include "weft/ir/statement.hpp"

#include <array>
#include <charconv>
#include <string>

namespace weft::detail {

/// How an operation is written: infix with a precedence as in C++, or else as a function.
struct Spelling {
  const char* symbol;
  int precedence = 0;
};

inline Spelling spelling(Kind kind) {
  switch (kind) {
  case Kind::negate: return {"-", 11};
  case Kind::bit_not: return {"~", 11};
  case Kind::logical_not: return {"!", 11};
  case Kind::mul: return {"*", 10};
  case Kind::div: return {"/", 10};
  case Kind::mod: return {"%", 10};
  case Kind::add: return {"+", 9};
  case Kind::sub: return {"-", 9};
  case Kind::shift_left: return {"<<", 8};
  case Kind::shift_right: return {">>", 8};
  case Kind::less: return {"<", 7};
  case Kind::less_equal: return {"<=", 7};
  case Kind::equal: return {"==", 6};
  case Kind::not_equal: return {"!=", 6};
  case Kind::bit_and: return {"&", 5};
  case Kind::bit_xor: return {"^", 4};
  case Kind::bit_or: return {"|", 3};
  case Kind::logical_and: return {"&&", 2};
  case Kind::logical_or: return {"||", 1};
  case Kind::floor_div: return {"floordiv"};
  case Kind::floor_mod: return {"floormod"};
  case Kind::ceil_div: return {"ceildiv"};
  case Kind::min: return {"min"};
  case Kind::max: return {"max"};
  case Kind::select: return {"select"};
  case Kind::size: return {"size"};
  case Kind::unchecked: return {"unchecked"};
  case Kind::checked: return {"checked"};
  case Kind::ramp: return {"ramp"};
  case Kind::broadcast: return {"broadcast"};
  case Kind::shuffle: return {"shuffle"};
  default: return {""};
  }
}

inline std::string constant_text(Type type, Bits bits) {
  if (type.is_bool()) return bits ? "true" : "false";
  if (type.is_integer()) return type.is_signed() ? std::to_string(from_bits<std::int64_t>(bits)) : std::to_string(bits);
  std::array<char, 32> digits{};
  char* const first = digits.data();
  const double number = floating_value(type, bits);
  char* const last = type.bits == 64 ? std::to_chars(first, first + digits.size(), number).ptr
                                     : std::to_chars(first, first + digits.size(), static_cast<float>(number)).ptr;
  std::string shortest(first, last);
  if (shortest.find('n') != std::string::npos) return shortest; // inf or nan
  if (shortest.find_first_of(".e") == std::string::npos) shortest += ".0";
  return shortest + (type.is_half() ? to_string(type) : type.bits == 32 ? "f" : "");
}

inline std::string keyword(const LoopStyle& style) {
  constexpr std::array keywords{"for",   "unrolled", "vectorized",     "parallel",
                                "block", "thread",   "virtual thread", "cooperative",
                                "stage", "team",     "kernel",         "procedure"};
  const bool has_axis = style.kind == LoopKind::gpu_block || style.kind == LoopKind::gpu_thread;
  return keywords.at(static_cast<std::size_t>(style.kind)) + (has_axis ? std::string{'.', "xyz"[style.axis]} : "") +
         (style.distribution == Distribution::interleaved ? " interleaved" : "");
}

class Printer {
public:
  /// Shared subexpressions come first, each on a line of its own.
  std::string print(const Value& value) {
    name_shared({value});
    const std::string result = expression(value);
    return output_ + result;
  }

  std::string print(const Module& module) {
    module_ = &module;
    for (const Function& function : module.functions) {
      List<std::string> parameters;
      for (const Ref<Buffer>& buffer : function.buffers)
        parameters.push_back(name(*buffer) + ": " + to_string(buffer->element) + "[]");
      for (const Value& scalar : function.scalars) parameters.push_back(expression(scalar));
      for (const Value& scalar : function.share) parameters.push_back(expression(scalar));
      Block body = function.body;
      nested(text("function {}({})", {function.name, join(parameters)}), body);
    }
    return output_;
  }

private:
  /// Names are only labels, so a repeated one gets a number.
  const std::string& name(const Entity& entity) {
    std::string& unique = names_[&entity];
    if (unique.empty()) {
      const int uses = ++uses_[entity.name];
      unique = uses == 1 && !entity.name.empty() ? entity.name : text("{}'{}", {entity.name, uses});
    }
    return unique;
  }

  /// Gives a line to each large subexpression that `roots` use twice, and to every very deep one.
  void name_shared(const Values& roots) {
    constexpr std::uint32_t small = 3;
    constexpr std::uint32_t deep = 24;
    const Value all = bundle(roots);
    ValueMap<int> users;
    walk(all, [&](const Value& value) {
      for (const Value& operand : value->operands) ++users[operand];
      return true;
    });
    shared_.clear();
    rewrite(
        all, [](const Value& value) { return value->depth > small; },
        [&](const Value& value) {
          if (value != all && (users[value] > 1 || value->depth % deep == 0)) {
            const std::string label = "t" + std::to_string(temporaries_++);
            line(text("let {} = {}", {label, expression(value)}));
            shared_[value] = label;
          }
          return value;
        });
  }

  std::string list(const Values& values) {
    List<std::string> items;
    for (const Value& value : values) items.push_back(expression(value));
    return join(items);
  }

  std::string guarded(const std::string& access, const Value& guard) {
    return is_true(guard) ? access : text("({} if {})", {access, expression(guard)});
  }

  std::string expression(const Value& value, int outer = 0) {
    if (const auto* known = shared_.find(value)) return known->second;
    const auto [symbol, precedence] = spelling(value->kind);
    if (precedence == 0) return primary(value);
    if (value->operands.size() == 1) return symbol + expression(value[0], precedence);
    // Few readers know how bit operations bind, so they get brackets that C++ would not need.
    const bool is_bitwise = value->kind >= Kind::bit_and && value->kind <= Kind::shift_right;
    const int inner = is_bitwise ? spelling(Kind::mul).precedence : precedence;
    const std::string infix = text("{} {} {}", {expression(value[0], inner), symbol, expression(value[1], inner + 1)});
    return precedence < outer || (is_bitwise && outer > 0) ? "(" + infix + ")" : infix;
  }

  std::string primary(const Value& value) {
    const auto applied = [&](const std::string& function) { return function + "(" + list(value->operands) + ")"; };
    switch (value->kind) {
    case Kind::constant: return constant_text(value.type(), value->payload);
    case Kind::variable: return name(*value->subject);
    case Kind::cast: return applied(to_string(value.type()));
    case Kind::bit_cast: return applied("bit_cast<" + to_string(value.type()) + ">");
    case Kind::call:
    case Kind::reduce: return applied(name_of(value));
    case Kind::invoke: return guarded(text("{}({})", {name_of(value), list(indices_of(value))}), guard_of(value));
    case Kind::read: {
      const std::string slot = value->payload ? "." + std::to_string(value->payload) : "";
      return guarded(text("{}{}({})", {name(*value->subject), slot, list(indices_of(value))}), guard_of(value));
    }
    case Kind::load: return guarded(text("{}[{}]", {name(*value->subject), expression(value[0])}), value[1]);
    case Kind::address: return text("&{}[{}]", {name(*value->subject), expression(value[0])});
    case Kind::ramp:
    case Kind::broadcast:
    case Kind::shuffle: return applied(spelling(value->kind).symbol + lanes_text(value));
    default: return applied(spelling(value->kind).symbol);
    }
  }

  static std::string lanes_text(const Value& value) {
    if (!value.is(Kind::shuffle)) return text("<{}>", {value.type().lanes});
    List<std::string> lanes;
    for (const int lane : subject<Lanes>(value).indices) lanes.push_back(std::to_string(lane));
    return "<" + join(lanes) + ">";
  }

  void line(const std::string& content) { output_.append(2 * indent_, ' ').append(content).push_back('\n'); }

  void nested(const std::string& header, Block& block) {
    line(header + ":");
    ++indent_;
    for (Statement& inner : block) statement(inner);
    --indent_;
  }

  void statement(Statement& current) {
    Values values;
    for_each_value(current, [&](Value& value) { values.push_back(value); });
    name_shared(values);
    if (const auto* let = current.as<Let>()) {
      line(text("let {} = {}", {expression(let->variable), expression(let->value)}));
    } else if (const auto* store = current.as<Store>()) {
      line(text("{}{}[{}] = {}{}", {store->caching == Caching::streaming ? "stream " : "", name(*store->buffer),
                                    expression(store->position), expression(store->value),
                                    is_true(store->guard) ? "" : " if " + expression(store->guard)}));
    } else if (const auto* evaluate = current.as<Evaluate>()) {
      line(expression(evaluate->value));
    } else if (const auto* check = current.as<Check>()) {
      line("check " + expression(check->condition));
    } else if (const auto* allocate = current.as<Allocate>()) {
      const bool is_shared = allocate->tenants.front()->scope == Scope::shared;
      List<std::string> tenants;
      for (const Ref<Buffer>& tenant : allocate->tenants) tenants.push_back(name(*tenant));
      line(text("allocate {}: {} bytes {}", {join(tenants), expression(allocate->bytes),
                                             allocate->memory == Memory::heap ? "on the heap"
                                             : is_shared                      ? "shared"
                                                                              : "on the stack"}));
    } else if (current.as<Break>()) {
      line("break");
    } else if (auto* subroutine = current.as<Subroutine>()) {
      nested(text("subroutine {}({})", {subroutine->operation->name, list(subroutine->parameters)}), subroutine->body);
    } else if (const auto* result = current.as<Return>()) {
      line(result->value ? "return " + expression(result->value) : "return");
    } else if (auto* loop = current.as<Loop>()) {
      if (loop->is_endless()) return nested("repeat", loop->body);
      const std::string taken = loop->chunk_end ? text("[{}) of", {list({loop->variable, loop->chunk_end})})
                                                : expression(loop->variable) + " in";
      nested(text("{} {} [{})", {keyword(loop->style), taken, list({loop->begin, loop->end})}), loop->body);
    } else if (auto* branch = current.as<If>()) {
      nested("if " + expression(branch->condition), branch->then_block);
      if (!branch->else_block.empty()) nested("else", branch->else_block);
    } else if (const auto* dispatch = current.as<Dispatch>()) {
      line(text("dispatch {} on [{}] blocks",
                {module_->functions[dispatch->function + 1].name, list(dispatch->blocks)}));
    } else {
      line("launch:");
      for (const Phase& phase : current.as<Launch>()->phases)
        line(text("  {} {} over {}",
                  {keyword(phase.style), module_->functions[phase.function].name, expression(phase.count)}));
    }
  }

  const Module* module_ = nullptr;
  std::string output_;
  std::size_t indent_ = 0;
  std::size_t temporaries_ = 0;
  ValueMap<std::string> shared_;
  HashMap<const Entity*, std::string> names_;
  HashMap<std::string, int> uses_;
};

inline std::string to_string(const Value& value) { return Printer().print(value); }
inline std::string to_string(const Module& module) { return Printer().print(module); }

} // namespace weft::detail
