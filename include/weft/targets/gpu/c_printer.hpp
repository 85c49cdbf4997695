// Prints device functions as CUDA C++ or OpenCL C.
#pragma once

#include "weft/targets/gpu/c_expressions.hpp"
#include "weft/targets/gpu/c_identifiers.hpp"
#include "weft/targets/gpu/c_name_values.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace weft::detail::gpu {

class FunctionPrinter {
public:
  /// `body` is that of `function`, or of one of its subroutines.
  FunctionPrinter(Dialect& dialect, Identifiers& identifiers, const DeviceFunction& function, const Block& body)
      : dialect_(dialect), identifiers_(identifiers), function_(function), value_(dialect),
        body_(name_values(function, body)) {
    for_each_statement(body_, [this](Statement& statement) {
      if (const auto* store = statement.as<Store>()) note_access(*store->buffer, store->position);
      for_each_value(statement, [this](Value& tree) { survey(tree); });
    });
  }

  /// The subroutines come first.
  std::string print(const std::string& name) {
    std::string callees;
    Strings names;
    for (const Function& callee : function_.subroutines) {
      FunctionPrinter printer(dialect_, identifiers_, function_, callee.body);
      names.push_back(identifiers_.fresh(callee.name.substr(0, 40) + "_function"));
      printer.name_callees(names);
      const Return* result = callee.body.empty() ? nullptr : callee.body.back().as<Return>();
      const std::string type = result && result->value ? value_.type_name(result->value.type()) : "void";
      callees += printer.definition(text("{}{} {}(", {dialect_.words.subroutine, type, names.back()}), &callee) + "\n";
    }
    name_callees(names);
    return callees + definition(text("{}{}(", {dialect_.function_head(function_), name}), nullptr);
  }

private:
  static constexpr std::size_t columns = 120;
  static constexpr std::int64_t widest_vector = 16;

  void name_callees(const Strings& names) {
    for (std::size_t i = 0; i < names.size(); ++i) value_.name(*function_.subroutines[i].operation, names[i]);
  }

  std::string definition(const std::string& signature, const Function* subroutine) {
    identifiers_.restart_numbering();
    identifiers_.in_scope([&] {
      const Strings list = subroutine ? parameters_of(*subroutine) : parameters();
      const std::size_t length = signature.size() - (signature.rfind('\n') + 1) + join(list).size();
      const std::string head = signature + (length + 3 <= columns ? join(list) : "\n    " + join(list, ",\n    "));
      if (!subroutine) indices();
      statements(std::move(body_));
      output_ = head + ") {\n" + output_ + "}\n";
    });
    return std::move(output_);
  }

  void note_access(const Buffer& buffer, const Value& position) {
    std::int64_t& widest = widest_access_[&buffer];
    widest = std::max(widest, buffer.element.bytes() * position.type().lanes);
  }

  void survey(const Value& tree) {
    if (tree.is(Kind::variable)) used_.insert(tree);
    if (tree.is(Kind::load)) note_access(subject<Buffer>(tree), tree[0]);
    if (tree.is(Kind::address) && subject<Buffer>(tree).scope == Scope::shared) // a call may take a whole vector
      widest_access_[&subject<Buffer>(tree)] = widest_vector;
    if (tree.is(Kind::address)) pointed_at_.insert(&subject<Buffer>(tree));
    if (tree.is(Kind::call) && !is_subroutine_call(tree)) identifiers_.reserve_words_of(name_of(tree));
    for (const Value& operand : tree->operands) survey(operand);
  }

  /// A long assignment goes on after its `=`.
  void line(std::string code) {
    const std::string indent(2 * depth_, ' ');
    const std::size_t equals = code.find(" = ");
    if (indent.size() + code.size() > columns && equals < code.find('"'))
      code.replace(equals + 2, 1, "\n    " + indent);
    output_.append(indent).append(code) += '\n';
  }

  /// Returns the type and the new identifier.
  std::string declare(const Value& variable, Type type) {
    const std::string identifier = identifiers_.fresh(name_of(variable));
    value_.name(*variable->subject, identifier);
    return value_.type_name(type) + " " + identifier;
  }

  void define(const Value& variable, const std::string& code) {
    line(text("const {} = {};", {declare(variable, variable.type()), code}));
  }

  Strings parameters() {
    const Vocabulary& words = dialect_.words;
    Strings list;
    for (const Ref<Buffer>& buffer : function_.buffers) {
      const std::string name = identifiers_.fresh(buffer->name);
      value_.name(*buffer, name);
      value_.mark_global(*buffer);
      const bool is_alone = !contains(function_.aliased, buffer);
      list.push_back(text("{}{}{}* {}{}", {words.global_pointer, contains(function_.written, buffer) ? "" : "const ",
                                           value_.type_name(in_memory(buffer->element)),
                                           is_alone ? words.restrict_keyword : "", name}));
      if (!words.takes_offsets) continue;
      const std::string offset = identifiers_.fresh(name + "_offset");
      list.push_back(value_.type_name(index_type) + " " + offset);
      line(text("{} += {};", {name, offset}));
    }
    for (const Value& scalar : function_.scalars) list.push_back(declare(scalar, in_memory(scalar.type())));
    return list;
  }

  Strings parameters_of(const Function& subroutine) {
    Strings list;
    for (const Values* scalars : {&subroutine.share, &subroutine.scalars})
      for (const Value& scalar : *scalars) list.push_back(declare(scalar, scalar.type()));
    for (const Ref<Buffer>& buffer : subroutine.buffers) {
      const std::string name = identifiers_.fresh(buffer->name);
      value_.name(*buffer, name);
      const bool is_global = contains(function_.buffers, buffer);
      if (is_global) value_.mark_global(*buffer);
      const std::string_view space = is_global                        ? dialect_.words.global_pointer
                                     : buffer->scope == Scope::shared ? dialect_.words.shared_pointer
                                                                      : "";
      list.push_back(text("{}{}{}* {}", {space, is_global && !contains(function_.written, buffer) ? "const " : "",
                                         value_.type_name(in_memory(buffer->element)), name}));
    }
    return list;
  }

  void indices() {
    for (std::size_t axis = 0; axis < 3; ++axis)
      if (const Value& block = function_.block_index[axis]; block && used_.contains(block))
        define(block, dialect_.block_index(axis));
    for (std::size_t axis = 0; axis < 3; ++axis)
      if (const Value& thread = function_.thread_index[axis]; thread && used_.contains(thread))
        define(thread, dialect_.thread_index(axis));
  }

  /// An array of one thread is declared just before its first use.
  void statements(Block block) {
    List<const Allocate*> waiting;
    for (Statement& next : block) {
      if (const auto* allocate = next.as<Allocate>()) {
        if (allocate->tenants.front()->scope == Scope::shared) allocation(*allocate, nullptr);
        else waiting.push_back(allocate);
        continue;
      }
      const Buffers needed = waiting.empty() ? Buffers() : buffers_used(next);
      const Allocate* last = nullptr;
      erase_if(waiting, [&](const Allocate* allocate) {
        if (!contains(needed, allocate->tenants.front())) return false;
        if (const Allocate* earlier = std::exchange(last, allocate)) allocation(*earlier, nullptr);
        return true;
      });
      const bool is_printed = last && allocation(*last, next.as<Store>());
      if (!is_printed) next.visit([this](const auto& content) { this->statement(content); });
    }
  }

  void indented(const Block& block) {
    ++depth_;
    identifiers_.in_scope([&] { statements(block); });
    --depth_;
  }

  /// Returns whether the store that comes next has become the initializer.
  bool allocation(const Allocate& allocate, const Store* next) {
    const Buffer& buffer = *allocate.tenants.front();
    expect(allocate.tenants.size() == 1 && as_integer(allocate.bytes), "one array of a constant size");
    const auto count =
        std::max<std::int64_t>(1, static_cast<std::int64_t>(*as_integer(allocate.bytes)) / buffer.element.bytes());
    const std::string name = identifiers_.fresh(buffer.name);
    const bool is_shared = buffer.scope == Scope::shared;
    if (count == 1 && !is_shared && !(buffer.element.is_bool() && pointed_at_.contains(&buffer))) {
      value_.name_single(buffer, name);
      const bool starts = next && next->buffer.get() == &buffer && is_true(next->guard);
      line(text("{} {}{};",
                {value_.type_name(buffer.element), name, starts ? " = " + value_.converted(next->value).code : ""}));
      return starts;
    }
    value_.name(buffer, name);
    const std::int64_t widest = widest_access_[&buffer];
    line(text("{}{}{} {}[{}];", {is_shared ? dialect_.words.shared_array : "",
                                 widest > buffer.element.bytes() ? dialect_.aligned(widest) : "",
                                 value_.type_name(in_memory(buffer.element)), name, count}));
    return false;
  }

  void statement(const Let& let) { define(let.variable, value_.converted(let.value).code); }
  void statement(const Evaluate& evaluate) { line(value_.print(evaluate.value).code + ";"); }
  void statement(const Break&) { line("break;"); }
  void statement(const Return& result) {
    line(result.value ? text("return {};", {value_.converted(result.value).code}) : "return;");
  }

  /// The other operand, if `store` can be written with an operator such as `+=`.
  Value update_of(const Store& store) const {
    const Value& value = store.value;
    const bool commutes =
        value.is(Kind::add) || value.is(Kind::mul) || (value->kind >= Kind::bit_and && value->kind <= Kind::bit_xor);
    if (!(commutes || value.is(Kind::sub) || value.is(Kind::div)) || value.type().is_bool() || may_wrap(value))
      return {};
    const auto is_target = [&](const Value& operand) {
      return operand.is(Kind::load) && buffer_of(operand) == store.buffer && operand[0] == store.position &&
             value_.is_assumed(guard_of(operand));
    };
    return is_target(value[0]) ? value[1] : commutes && is_target(value[1]) ? value[0] : Value();
  }

  void statement(const Store& store) {
    const Phrase assignment = value_.assuming(store.guard, [&] {
      const Value update = update_of(store);
      return Phrase{text("{} {}= {};", {value_.place(*store.buffer, store.position).code,
                                        update ? spelling(store.value->kind).symbol : "",
                                        value_.converted(update ? update : store.value).code})};
    });
    line(is_true(store.guard) ? assignment.code
                              : text("if ({}) {}", {value_.print(store.guard).code, assignment.code}));
  }

  /// Only in an unrolled loop can the compiler merge the loads of several iterations from shared memory. Left to
  /// itself, it finds a step of a register tile too long.
  static bool is_worth_unrolling(Loop loop) {
    constexpr Wide most_iterations = 16;
    constexpr Wide most_statements = 1024;
    const std::optional<Wide> iterations = as_integer(loop.end);
    if (!is_zero(loop.begin) || !iterations || *iterations > most_iterations) return false;
    Wide unrolled = 0;
    bool is_innermost = true;
    bool reads_shared = false;
    for_each_statement(loop.body, [&](Statement& inner) {
      unrolled += *iterations;
      is_innermost = is_innermost && !inner.as<Loop>();
      for_each_load(inner,
                    [&](const Value& access) { reads_shared |= subject<Buffer>(access).scope == Scope::shared; });
    });
    return is_innermost && reads_shared && unrolled <= most_statements;
  }

  void statement(const Loop& loop) {
    if (loop.is_endless()) {
      line("for (;;) {");
      indented(loop.body);
      return line("}");
    }
    if (!dialect_.words.unroll.empty() && is_worth_unrolling(loop)) line(std::string(dialect_.words.unroll));
    identifiers_.in_scope([&] {
      const std::string counter = declare(loop.variable, loop.variable.type());
      line(text("for ({} = {}; {}; ++{}) {",
                {counter, value_.converted(loop.begin).code, value_.print(lt(loop.variable, loop.end)).code,
                 value_.print(loop.variable).code}));
      indented(loop.body);
      line("}");
    });
  }

  void statement(const If& branch, std::string_view opening = "if") {
    if (branch.then_block.size() == 1 && branch.else_block.empty()) {
      const Statement& only = branch.then_block.front();
      if (const auto* inner = only.as<If>(); inner && inner->else_block.empty())
        return statement(If{both(branch.condition, inner->condition), inner->then_block, {}}, opening);
      const bool leaves = only.as<Break>() || (only.as<Return>() && !only.as<Return>()->value);
      if (leaves && opening == "if")
        return line(text("if ({}) {};", {value_.print(branch.condition).code, only.as<Break>() ? "break" : "return"}));
      if (const auto* store = only.as<Store>(); store && opening == "if" && !store->guard.type().is_vector())
        return statement(Store{store->buffer, store->position, store->value, both(branch.condition, store->guard)});
    }
    line(text("{} ({}) {", {opening, value_.print(branch.condition).code}));
    indented(branch.then_block);
    if (const If* next = branch.else_block.size() == 1 ? branch.else_block.front().as<If>() : nullptr)
      return statement(*next, "} else if");
    if (!branch.else_block.empty()) {
      line("} else {");
      indented(branch.else_block);
    }
    line("}");
  }

  template <class Other> void statement(const Other&) { expect(false, "a statement that a device can run"); }

  Dialect& dialect_;
  Identifiers& identifiers_;
  const DeviceFunction& function_;
  ExpressionPrinter value_;
  Block body_;
  ValueSet used_;
  HashSet<const Buffer*> pointed_at_;
  HashMap<const Buffer*, std::int64_t> widest_access_;
  std::string output_;
  std::size_t depth_ = 1;
};

struct CSource {
  std::string code;
  /// The identifier of each function.
  Strings names;
};

/// A function's parameters are its buffers, then its scalars in the types of `in_memory`. The dialect's helpers
/// come first, then the user's `preamble`. It recurses along expressions.
inline CSource print_c(Dialect& dialect, const List<const DeviceFunction*>& functions, std::string_view preamble) {
  Identifiers identifiers;
  identifiers.reserve(dialect.words.reserved);
  identifiers.reserve_words_of(std::string(preamble));
  CSource source;
  Strings parts;
  for (const DeviceFunction* function : functions) {
    FunctionPrinter printer(dialect, identifiers, *function, function->body);
    // The suffix keeps it apart from the built-in functions, which share its scope.
    parts.push_back(
        printer.print(source.names.emplace_back(identifiers.fresh(function->name.substr(0, 40) + "_kernel"))));
  }
  if (!preamble.empty()) parts.insert(parts.begin(), text("{}{}", {preamble, preamble.ends_with('\n') ? "" : "\n"}));
  for (auto helper = dialect.helpers().rbegin(); helper != dialect.helpers().rend(); ++helper)
    parts.insert(parts.begin(), *helper + "\n");
  source.code = join(parts, "\n");
  return source;
}

} // namespace weft::detail::gpu
