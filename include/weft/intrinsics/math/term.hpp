// The notation in which the math functions are written. Its types are known only at run time, so one
// definition serves float and double, and a user's compiler has no templates to instantiate for it.
#pragma once

#include "weft/intrinsics/math/coefficients.hpp"
#include "weft/intrinsics/operations.hpp"
#include "weft/ir/arithmetic.hpp"

#include <cmath>
#include <cstddef>
#include <limits>
#include <utility>

namespace weft::detail::math {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Below this, a rounding error may be subnormal, and so be lost on a device that flushes those.
inline constexpr double tiny = 0x1p-100;

inline double two_to(int exponent) { return std::ldexp(1.0, exponent); }

/// A scalar expression: a floating-point number, its bits as an unsigned integer, or a condition.
class Term {
public:
  explicit Term(Value value) : value_(std::move(value)) {}

  const Value& value() const { return value_; }
  Type type() const { return value_.type(); }

  double by_type(double for_float, double for_double) const { return type().bits == 32 ? for_float : for_double; }
  int fraction_bits() const { return type().bits == 32 ? 23 : 52; }
  int bias() const { return type().bits == 32 ? 127 : 1023; }

  /// A constant of the same type.
  Term like(double number) const {
    return Term(from_pattern(type(), type().is_float() ? rounded_to(type(), number) : static_cast<Bits>(number)));
  }

  std::initializer_list<double> list(const Constants& constants) const {
    return type().bits == 32 ? constants.for_float : constants.for_double;
  }
  double part(const Constants& constants, std::size_t which = 0) const { return list(constants).begin()[which]; }

  Term as(Category category) const { return Term(reinterpret(type().with_category(category), value_)); }
  Term bits() const { return as(Category::unsigned_integer); }
  Term real() const { return as(Category::floating); }

private:
  Value value_;
};

/// An operand: a term, or a number that takes the type of the term beside it. It has no destructor, which
/// halves the time that the formulas take to compile.
class Side {
public:
  Side(const Term& term) : term_(&term) {}
  Side(double number) : number_(number) {}

  bool is(double number) const { return !term_ && number_ == number; }
  Value value() const { return term_->value(); }
  Value beside(const Side& other) const { return term_ ? value() : other.term_->like(number_).value(); }

private:
  const Term* term_ = nullptr;
  double number_ = 0;
};

inline Term combine(Kind kind, Side a, Side b) { return Term(binary(kind, a.beside(b), b.beside(a))); }

inline Term operator+(Side a, Side b) { return combine(Kind::add, a, b); }
inline Term operator-(Side a, Side b) { return combine(Kind::sub, a, b); }
inline Term operator*(Side a, Side b) { return combine(Kind::mul, a, b); }
inline Term operator/(Side a, Side b) { return combine(Kind::div, a, b); }
inline Term operator&(Side a, Side b) { return combine(Kind::bit_and, a, b); }
inline Term operator|(Side a, Side b) { return combine(Kind::bit_or, a, b); }
inline Term operator^(Side a, Side b) { return combine(Kind::bit_xor, a, b); }
inline Term operator<<(Side a, Side b) { return combine(Kind::shift_left, a, b); }
inline Term operator>>(Side a, Side b) { return combine(Kind::shift_right, a, b); }
inline Term operator<(Side a, Side b) { return combine(Kind::less, a, b); }
inline Term operator>(Side a, Side b) { return combine(Kind::less, b, a); }
inline Term operator&&(Side a, Side b) { return combine(Kind::logical_and, a, b); }
inline Term operator||(Side a, Side b) { return combine(Kind::logical_or, a, b); }
inline Term operator-(const Term& a) { return Term(unary(Kind::negate, a.value())); }
inline Term operator!(const Term& a) { return Term(negation(a.value())); }
inline Term equal(Side a, Side b) { return combine(Kind::equal, a, b); }

/// These keep a NaN.
inline Term min(Side a, Side b) { return combine(Kind::min, a, b); }
inline Term max(Side a, Side b) { return combine(Kind::max, a, b); }
inline Term clamp(const Term& x, double low, double high) { return min(max(x, low), high); }

inline Term select(const Term& condition, Side a, Side b) {
  return Term(choose(condition.value(), a.beside(b), b.beside(a)));
}

/// A select whose first side a target may skip when no lane takes it.
inline Term select_rarely(const Term& condition, Side rare, Side usual) {
  return select(Term(call(operation_of<Rarely>(), bool_type, {condition.value()})), rare, usual);
}

// Calls to intrinsics, so that a target's own rules apply.
inline Term apply(const Ref<Operation>& operation, const Term& x) {
  return Term(call(operation, x.type(), {x.value()}));
}
inline Term abs(const Term& x) { return apply(operation_of<Abs>(), x); }
inline Term sqrt(const Term& x) { return apply(operation_of<Sqrt>(), x); }
inline Term rint(const Term& x) { return apply(operation_of<Rint>(), x); }
inline Term trunc(const Term& x) { return apply(operation_of<Trunc>(), x); }
inline Term copysign(Side magnitude, const Term& sign) {
  return Term(call(operation_of<Copysign>(), sign.type(), {magnitude.beside(sign), sign.value()}));
}

// Steps that cost one instruction where arithmetic is correctly rounded and fused, and have expansions elsewhere.
struct MulAdd {
  static constexpr const char* name = "mul_add";
  static const Expansions expansions;
};
struct Residual {
  static constexpr const char* name = "residual";
  static const Expansions expansions;
};
struct RoundedQuotient {
  static constexpr const char* name = "rounded_quotient";
  static const Expansions expansions;
};
struct RoundedRoot {
  static constexpr const char* name = "rounded_root";
  static const Expansions expansions;
};

template <class Tag> Term step(const Values& operands) {
  static const Ref<Operation> operation =
      share(Operation(Tag::name, Linkage::intrinsic, Effect::none, nullptr, &Tag::expansions));
  return Term(call(operation, operands[0].type(), operands));
}

/// a * b + c, rounded once or twice.
inline Term mul_add(const Term& a, Side b, Side c) {
  return b.is(1) ? a + c : step<MulAdd>({a.value(), b.beside(a), c.beside(a)});
}

/// a * b + c, where the terms cancel, so that the product must not be rounded first. All three are finite.
inline Term residual(const Term& a, Side b, Side c) { return step<Residual>({a.value(), b.beside(a), c.beside(a)}); }

/// The plain `/` and `sqrt` may be 4 ULP off on a GPU. These are within little more than a half.
inline Term rounded_quotient(const Term& a, const Term& b) { return step<RoundedQuotient>({a.value(), b.value()}); }
inline Term rounded_root(const Term& x) { return step<RoundedRoot>({x.value()}); }

inline Term isnan(const Term& x) { return !equal(x, x); }
inline Term isinf(const Term& x) { return equal(abs(x), infinity); }
inline Term isfinite(const Term& x) { return abs(x) < infinity; }
inline Term sign_bit(const Term& x) { return x.bits() & two_to(x.type().bits - 1); }

/// Takes two integer instructions. LLVM makes a dozen of the two floating-point comparisons.
inline Term is_positive_and_finite(const Term& x) {
  const Term infinite = x.like(infinity).bits();
  return x.bits() - 1 < infinite - 1;
}

/// Horner's rule. In a long polynomial the high terms go in pairs, which halves the chain of dependences; the
/// low ones decide the error, and stay single.
inline Term polynomial(const Term& x, const Constants& series) {
  constexpr std::size_t longest_plain = 6;
  const auto coefficient = [&](std::size_t power) { return x.part(series, power); };
  std::size_t left = x.list(series).size();
  Term sum = x.like(coefficient(--left));
  if (left >= longest_plain) {
    const Term square = x * x;
    sum = mul_add(sum, x, coefficient(--left));
    for (; left > 3; left -= 2) sum = mul_add(sum, square, mul_add(x, coefficient(left - 1), coefficient(left - 2)));
  }
  while (left > 0) sum = mul_add(sum, x, coefficient(--left));
  return sum;
}

} // namespace weft::detail::math
