// Typed handles on expressions, and the conversions that lose nothing.
#pragma once

#include "weft/ir/make.hpp"
#include "weft/language/mistakes.hpp"

#include <concepts>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

namespace weft {

template <class T> class Expr;

using Index = Expr<std::int64_t>;

namespace detail {

/// An `Expr`, a class derived from one, or a tensor that still lacks some of its subscripts.
template <class X>
concept Expression = requires { typename X::ExpressionOf; };

/// An expression or a C++ scalar.
template <class X>
concept Operand = Expression<X> || Element<X>;

template <class X> struct ElementTrait {
  using type = X;
};
template <Expression X> struct ElementTrait<X> {
  using type = typename X::ExpressionOf;
};
template <class X> using ElementOf = typename ElementTrait<X>::type;

/// Lets the library reach into its public classes.
struct Access {
  template <class Class> static const auto& inside(const Class& object) { return object.inside_; }
  template <class Class, class Inside> static Class make(Inside inside) { return Class(Access{}, std::move(inside)); }
  template <class Class> static Value element(const Class& readable, Values indices) {
    return readable.element(std::move(indices));
  }
};

template <class T> const Value& value_of(const Expr<T>& expression) { return Access::inside(expression); }

template <class T> Expr<T> as_expr(Value value) { return Access::make<Expr<T>>(std::move(value)); }

/// What is wrong with making a `T` of an `X` without a cast.
template <class T, class X> constexpr Mistake conversion_mistake() {
  if constexpr (!Element<T>) return Mistake::element_type;
  else if constexpr (!Operand<X>) return Mistake::lambda_result;
  else if constexpr (Expression<X>) return unless(holds(type_of<T>, type_of<ElementOf<X>>), Mistake::lossy_conversion);
  else return unless(Floating<T> || !Floating<X>, Mistake::floating_scalar);
}

inline Value integer_that_fits(Type type, Type from, Bits bits) {
  const Wide number = integer_value(from, bits);
  if (number < type.lowest() || number > type.highest())
    fail("{} does not fit in {}, the type of the expression beside it. Widen that expression with cast<T>(e).",
         {from.is_signed() ? Piece(from_bits<std::int64_t>(bits)) : Piece(bits), to_string(type)});
  return integer(type, number);
}

/// `operand` as a `T`, which must hold it.
template <class T, class X> Value value_as(const X& operand) {
  constexpr Mistake mistake = conversion_mistake<T, X>();
  report<mistake>();
  if constexpr (mistake != Mistake::none) return {};
  else if constexpr (Expression<X>) return convert(type_of<T>, value_of(operand));
  else if constexpr (Floating<T>) return literal(static_cast<T>(operand));
  else return integer_that_fits(type_of<T>, type_of<X>, to_bits(operand));
}

/// `operand` in its own type.
template <class X> Value own_value(const X& operand) { return value_as<ElementOf<X>>(operand); }

/// An integer of any type as an index. Anything else is the mistake `otherwise`.
template <Mistake otherwise, class X> Value index_value(const X& operand) {
  report<unless(Integer<ElementOf<X>>, otherwise)>();
  if constexpr (!Integer<ElementOf<X>>) return {};
  else if constexpr (Expression<X>) return convert(index_type, value_of(operand));
  else return index(static_cast<std::int64_t>(operand));
}

/// `T`, or a stand-in that keeps an error about `T` from causing others.
template <class T> using ElementOr = std::conditional_t<Element<T>, T, float>;

template <class T> Type checked_type() {
  report<unless(Element<T>, Mistake::element_type)>();
  return type_of<ElementOr<T>>;
}

} // namespace detail

/// A value of type `T` that a kernel computes. Copies share their node.
template <class T> class Expr {
public:
  using ExpressionOf = detail::ElementOr<T>;

  /// Zero.
  Expr() : inside_(detail::zero(detail::checked_type<T>())) {}

  /// A scalar that fits in `T`, or an expression all of whose values do.
  template <detail::Operand X> Expr(const X& operand) : inside_(detail::value_as<T>(operand)) {}

  // There are no moves, so that no Expr is ever without a node.
  Expr(const Expr&) = default;
  Expr& operator=(const Expr&) & = default;
  ~Expr() = default;

  // The rest of the public members exist to explain why they cannot be used.
  template <class X> Expr& operator=(const X&) && {
    detail::report<detail::unless(detail::never<X>, detail::Mistake::assigned_element)>();
    return *this;
  }

  explicit operator bool() const {
    detail::report<detail::unless(detail::never<T>, detail::Mistake::branch_on_expression)>();
    return false;
  }

  template <class X> Expr operator[](const X&) const {
    detail::report<detail::unless(detail::never<X>, detail::Mistake::index_count)>();
    return *this;
  }

protected:
  Expr(detail::Access, detail::Value value) : inside_(std::move(value)) {}

private:
  friend detail::Access;
  detail::Value inside_;
};

/// A size that is known only when the kernel is called.
class Dim : public Index {
public:
  Dim() : Dim("dim") {}
  explicit Dim(std::string name)
      : Index(detail::Access{}, detail::variable(std::move(name), detail::index_type, detail::SymbolRole::dim)) {}
};

/// A scalar argument of a kernel.
template <class T> class Param : public Expr<T> {
public:
  explicit Param(std::string name = "param")
      : Expr<T>(detail::Access{},
                detail::variable(std::move(name), detail::checked_type<T>(), detail::SymbolRole::parameter)) {}
};

template <class T> Param<detail::ElementOr<T>> param(std::string name = "param") {
  detail::checked_type<T>();
  return Param<detail::ElementOr<T>>(std::move(name));
}

} // namespace weft
