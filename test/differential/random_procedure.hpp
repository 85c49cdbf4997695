// Random procedures without races, as plain trees that a test can both interpret and write with a Builder.
#pragma once

#include "differential/random.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace weft::test::procedures {

using detail::List;

enum class Op : std::uint8_t {
  // Expressions, all of type int.
  number,
  name, ///< the counter, value or variable in `slot`
  add,
  multiply,
  divide,
  less,
  choose,
  element, ///< of the array in `slot`, at the operand wrapped into range
  raw,     ///< the same, not wrapped
  guarded, ///< the same, under a `select` that tests the range
  total,   ///< the sum of an array's elements, each times its index plus the operand
  call,
  // Statements. Those that declare something put it in `slot`.
  block,
  hold,
  variable,
  array,
  subroutine, ///< (body, result), with a parameter in `slot + 1`
  assign,
  store,
  store_raw,
  tally, ///< an atomic addition to an array that nothing reads
  branch,
  leave,
  require,
  serial, ///< (count, body)
  repeat, ///< (count, body), as a `while_loop`
  parallel,
  vector,
};

struct Tree {
  Op op = Op::number;
  /// Or the number.
  int slot = 0;
  std::vector<Tree> parts{};
};

/// The first slots: an input, a stage computed from it, and three outputs. All have `n` elements, as local arrays
/// have 5.
enum Given : int { input, derived, first_output, second_output, tallies, given_slots };
inline constexpr int local_extent = 5;

inline std::string to_string(const Tree& tree, std::size_t indent = 0) {
  constexpr const char* names[]{"",         "v",     "add",        "multiply", "divide", "less",      "choose",
                                "element",  "raw",   "guarded",    "total",    "call",   "block",     "hold",
                                "variable", "array", "subroutine", "assign",   "store",  "store_raw", "tally",
                                "branch",   "leave", "require",    "serial",   "repeat", "parallel",  "vector"};
  std::string text = names[static_cast<std::size_t>(tree.op)] + std::to_string(tree.slot);
  for (const Tree& part : tree.parts)
    text += tree.op == Op::block ? "\n" + std::string(indent + 2, ' ') + to_string(part, indent + 2)
                                 : " (" + to_string(part, indent) + ")";
  return text;
}

class Generator {
public:
  explicit Generator(std::uint64_t seed) : random_(seed), is_reckless_(random_.chance(30)) {}

  Tree procedure() {
    Scope scope;
    scope.readable = {input, derived, first_output, second_output};
    scope.writable = {first_output, second_output};
    return block(scope, 3, 6);
  }

  int slots() const { return next_; }

private:
  struct Scope {
    List<int> names, variables, readable, writable, pure_calls, calls;
    /// Inside a loop without order: its counter, and the output of which each iteration has one element.
    int lane = -1, own = -1;
    bool can_leave = false;
  };

  int between(int low, int high) { return static_cast<int>(random_.between(low, high)); }

  Tree expression(const Scope& scope, int depth) {
    const auto operands = [&](Op op, int slot, int count) {
      Tree tree{op, slot};
      while (count-- > 0) tree.parts.push_back(expression(scope, depth - 1));
      return tree;
    };
    if (depth <= 0 || random_.chance(15))
      return !scope.names.empty() && random_.chance(75) ? Tree{Op::name, random_.pick(scope.names)}
                                                        : Tree{Op::number, between(-3, 9)};
    if (scope.own >= 0 && random_.chance(15)) return {Op::raw, scope.own, {{Op::name, scope.lane}}};
    const List<int>& calls = scope.lane >= 0 ? scope.pure_calls : scope.calls;
    if (!calls.empty() && random_.chance(20)) return operands(Op::call, random_.pick(calls), 1);
    if (random_.chance(6)) {
      const int array = random_.pick(scope.readable);
      return {Op::total, array, {{Op::number, between(0, 3)}}};
    }
    if (random_.chance(45)) {
      const Op op = is_reckless_ && random_.chance(10) ? Op::raw : random_.pick({Op::element, Op::guarded});
      return operands(op, random_.pick(scope.readable), 1);
    }
    const Op op = random_.pick({Op::add, Op::add, Op::multiply, Op::divide, Op::less, Op::choose});
    return operands(op, 0, op == Op::choose ? 3 : 2);
  }

  Tree block(Scope scope, int depth, int most) {
    Tree tree{Op::block};
    for (int count = between(2, most); count > 0; --count) tree.parts.push_back(statement(scope, depth));
    return tree;
  }

  Tree with(Op op, int slot, const Scope& scope, int count) {
    Tree tree{op, slot};
    while (count-- > 0) tree.parts.push_back(expression(scope, 3 - count));
    return tree;
  }

  Tree statement(Scope& scope, int depth) {
    if (depth > 0 && random_.chance(40)) return compound(scope, depth - 1);
    if (random_.chance(30)) {
      const Op op = random_.pick({Op::hold, Op::hold, Op::variable, Op::variable, Op::array});
      Tree tree = with(op, next_++, scope, op == Op::array ? 0 : 1);
      (op == Op::array ? scope.readable : scope.names).push_back(tree.slot);
      if (op != Op::hold) (op == Op::array ? scope.writable : scope.variables).push_back(tree.slot);
      return tree;
    }
    if (scope.can_leave && random_.chance(15))
      return {Op::branch, 0, {expression(scope, 2), {Op::block, 0, {{Op::leave}}}, {Op::block}}};
    if (is_reckless_ && random_.chance(5)) return with(Op::require, 0, scope, 1);
    if (!scope.variables.empty() && random_.chance(35))
      return with(Op::assign, random_.pick(scope.variables), scope, 1);
    if (scope.own >= 0 && random_.chance(70))
      return {Op::store_raw, scope.own, {{Op::name, scope.lane}, expression(scope, 3)}};
    if (scope.writable.empty() || random_.chance(10)) return with(Op::tally, tallies, scope, 2);
    const Op op = is_reckless_ && random_.chance(10) ? Op::store_raw : Op::store;
    return with(op, random_.pick(scope.writable), scope, 2);
  }

  Tree compound(Scope& scope, int depth) {
    const Op op = random_.pick(
        {Op::branch, Op::serial, Op::serial, Op::repeat, Op::parallel, Op::parallel, Op::vector, Op::subroutine});
    Scope inner = scope;
    if (op == Op::branch || (scope.lane >= 0 && op >= Op::parallel))
      return {Op::branch, 0, {expression(scope, 2), block(scope, depth, 3), block(scope, depth - 1, 2)}};
    if (op == Op::subroutine) return subroutine(scope, depth);
    Tree loop{op, next_++};
    inner.names.push_back(loop.slot);
    inner.can_leave = op < Op::parallel;
    if (op >= Op::parallel) {
      inner.lane = loop.slot;
      inner.own =
          scope.writable.empty() || scope.writable[0] >= given_slots ? -1 : random_.pick({first_output, second_output});
      erase(inner.readable, inner.own);
      inner.writable = inner.variables = inner.pure_calls = {};
      if (is_in_subroutine_ || inner.own < 0) return {Op::block};
    }
    loop.parts.push_back(op >= Op::parallel ? Tree{Op::number, random_.pick({2, 4, 8})}
                                            : expression(scope, between(0, 2)));
    if (op >= Op::parallel) inner.pure_calls = scope.pure_calls;
    loop.parts.push_back(block(inner, depth, 4));
    return loop;
  }

  /// A pure one reads only what never changes, so any iteration may call it.
  Tree subroutine(Scope& scope, int depth) {
    const int slot = std::exchange(next_, next_ + 2);
    const bool is_pure = scope.lane >= 0 || random_.chance(50);
    Scope inner = scope;
    if (is_pure) {
      inner = {};
      inner.readable = {input, derived};
      inner.calls = inner.pure_calls = scope.pure_calls;
    }
    inner.can_leave = false;
    inner.names.push_back(slot + 1);
    const bool was_inside = std::exchange(is_in_subroutine_, true);
    Tree body{Op::block};
    for (int count = between(1, 3); count > 0; --count) body.parts.push_back(statement(inner, depth));
    Tree tree{Op::subroutine, slot, {std::move(body), expression(inner, 2)}};
    is_in_subroutine_ = was_inside;
    scope.calls.push_back(slot);
    if (is_pure) scope.pure_calls.push_back(slot);
    return tree;
  }

  differential::Random random_;
  /// Whether it may index out of range, and require what is false.
  bool is_reckless_;
  bool is_in_subroutine_ = false;
  int next_ = given_slots;
};

} // namespace weft::test::procedures
