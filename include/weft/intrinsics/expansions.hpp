// The forms that an intrinsic can take on a target with no rule for it, and the choice among them.
//
// Each operation points to its own, so a user's file compiles the formulas of only the functions that it calls.
#pragma once

#include "weft/intrinsics/math/term.hpp"
#include "weft/ir/traverse.hpp"

namespace weft::detail {

/// What the target and the math mode allow.
struct Arithmetic {
  bool fused_multiply_add = false;
  bool rounded_division = false;
  /// `Math::fast`.
  bool is_fast = false;
};

/// Writes a call in other terms. It is a function of the operands, or of the whole call, or null.
class Formula {
  using Term = math::Term;

public:
  constexpr Formula() = default;
  constexpr Formula(Term (*function)(const Term&)) : of_one_(function) {}
  constexpr Formula(Term (*function)(const Term&, const Term&)) : of_two_(function) {}
  constexpr Formula(Term (*function)(const Term&, const Term&, const Term&)) : of_three_(function) {}
  constexpr Formula(Value (*function)(const Value&)) : of_call_(function) {}

  explicit operator bool() const { return of_one_ || of_two_ || of_three_ || of_call_; }

  Value operator()(const Value& node) const {
    if (of_call_) return of_call_(node);
    const Term x(node[0]);
    if (of_one_) return of_one_(x).value();
    const Term y(node[1]);
    return of_two_ ? of_two_(x, y).value() : of_three_(x, y, Term(node[2])).value();
  }

private:
  Term (*of_one_)(const Term&) = nullptr;
  Term (*of_two_)(const Term&, const Term&) = nullptr;
  Term (*of_three_)(const Term&, const Term&, const Term&) = nullptr;
  Value (*of_call_)(const Value&) = nullptr;
};

struct Expansions {
  /// For float and double.
  Formula floats{};
  /// Shorter than that, where `fma` rounds once.
  Formula fused{};
  /// Shorter still, where `/` and `sqrt` are correctly rounded.
  Formula rounded{};
  /// For float under `Math::fast`.
  Formula approximate{};
  /// For float and double under `Math::fast`.
  Formula without_nan{};
  /// For f16 and bf16, if computing in float would be wrong or slow.
  Formula halves{};
  /// For every other type.
  Formula integers{};
  /// Whether `floats` is a long chain of dependent operations.
  bool is_long = false;

  const Formula& choose(Type type, Arithmetic arithmetic) const {
    if (type.is_half()) return halves;
    if (!type.is_float()) return integers;
    if (arithmetic.is_fast && without_nan) return without_nan;
    if (arithmetic.is_fast && approximate && type.bits == 32) return approximate;
    if (arithmetic.rounded_division && rounded) return rounded;
    return arithmetic.fused_multiply_add && fused ? fused : floats;
  }
};

/// The portable expansion of the call `node`, or null if it has none.
inline Value expanded(const Value& node, Arithmetic arithmetic = {}) {
  const Expansions* const all = subject<Operation>(node).expansions;
  if (!all) return {};
  const Formula& formula = all->choose(node[0].type(), arithmetic);
  return formula ? formula(node) : Value();
}

namespace math {

inline bool is_long_function(const Value& node) {
  const Expansions* const all = node.is(Kind::call) ? subject<Operation>(node).expansions : nullptr;
  return all && all->is_long;
}

inline bool calls_long_function(const Value& root) {
  bool found = false;
  walk(root, [&](const Value& node) {
    found = found || is_long_function(node);
    return node.has(Feature::call) && !is_known_at_call(node);
  });
  return found;
}

} // namespace math
} // namespace weft::detail
