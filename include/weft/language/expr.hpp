// Typed handles on expressions, and the conversions that lose nothing.
#pragma once

#include "weft/ir/invoke.hpp"
#include "weft/ir/lanes.hpp"
#include "weft/language/mistakes.hpp"

#include <concepts>
#include <cstddef>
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

template <class T> struct LaneTrait {
  using type = T;
  static constexpr std::size_t count = 1;
};
template <class T, std::size_t N> struct LaneTrait<Vec<T, N>> {
  using type = T;
  static constexpr std::size_t count = N;
};

/// The type and the number of an operand's lanes. A scalar has one.
template <class X> using ScalarOf = typename LaneTrait<ElementOf<X>>::type;
template <class X> inline constexpr std::size_t lanes_of = LaneTrait<ElementOf<X>>::count;

template <class T, std::size_t N> using WithLanes = std::conditional_t<N == 1, T, Vec<T, N>>;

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
  else if constexpr (lanes_of<X> != 1 && lanes_of<X> != lanes_of<T>) return Mistake::lane_count;
  else if constexpr (Expression<X>) return unless(holds(type_of<T>, type_of<ElementOf<X>>), Mistake::lossy_conversion);
  else return unless(Floating<ScalarOf<T>> || !Floating<ScalarOf<X>>, Mistake::floating_scalar);
}

inline Value integer_that_fits(Type type, Type from, Bits bits) {
  const Wide number = integer_value(from, bits);
  if (number < type.lowest() || number > type.highest())
    fail("{} does not fit in {}, the type of the expression beside it. Widen that expression with cast<T>(e).",
         {from.is_signed() ? Piece(from_bits<std::int64_t>(bits)) : Piece(bits), to_string(type)});
  return integer(type, number);
}

/// Converts each lane. A scalar goes to all the lanes of `type`.
inline Value spread_to(Type type, const Value& value) {
  return broadcast(convert(type.with_lanes(value.type().lanes), value), type.lanes / value.type().lanes);
}

template <class T, class X> Value scalar_as(X number) {
  if constexpr (Floating<T>) return literal(static_cast<T>(number));
  else return integer_that_fits(type_of<T>, type_of<X>, to_bits(number));
}

/// `operand` as a `T`, which must hold it.
template <class T, class X> Value value_as(const X& operand) {
  constexpr Mistake mistake = conversion_mistake<T, X>();
  report<mistake>();
  if constexpr (mistake != Mistake::none) {
    return {};
  } else if constexpr (Expression<X>) {
    return spread_to(type_of<T>, value_of(operand));
  } else if constexpr (Primitive<X>) {
    return broadcast(scalar_as<ScalarOf<T>>(operand), lanes_of<T>);
  } else {
    Values lanes;
    for (const auto lane : operand) lanes.push_back(scalar_as<ScalarOf<T>>(lane));
    return concatenated(std::move(lanes));
  }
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

/// A `position` that is known only in the kernel gives 0 if it is outside the lanes.
inline Value lane_at(const Value& vector, const Value& position) {
  const int lanes = vector.type().lanes;
  if (const auto known = as_integer(position)) {
    if (*known < 0 || *known >= lanes)
      fail("a Vec of {} lanes has no lane {}.", {lanes, static_cast<std::int64_t>(*known)});
    return extract_lane(vector, static_cast<int>(*known));
  }
  Value result = zero(vector.type().scalar());
  for (int lane = lanes; lane-- > 0;) result = choose(eq(position, lane), extract_lane(vector, lane), result);
  return keeping_effects({vector}, result);
}

/// Each lane of a `Vec` is a parameter of its own, so that a kernel's entry takes only scalars.
inline Value make_parameter(std::string name, Type type) {
  if (!type.is_vector()) return variable(std::move(name), type, SymbolRole::parameter);
  Values lanes;
  for (int lane = 0; lane < type.lanes; ++lane)
    lanes.push_back(variable(text("{}[{}]", {name, lane}), type.scalar(), SymbolRole::parameter));
  return shuffle(std::move(lanes), consecutive_lanes(0, type.lanes), std::move(name));
}

} // namespace detail

/// A value of type `T` that a kernel computes. Copies share their node.
template <class T> class Expr {
public:
  using ExpressionOf = detail::ElementOr<T>;

  /// Zero.
  Expr() : inside_(detail::zero(detail::checked_type<T>())) {}

  /// A scalar that fits in `T`, or an expression all of whose values do. A scalar fills a `Vec`.
  template <detail::Operand X> Expr(const X& operand) : inside_(detail::value_as<T>(operand)) {}

  // There are no moves, so that no Expr is ever without a node.
  Expr(const Expr&) = default;
  Expr& operator=(const Expr&) & = default;
  ~Expr() = default;

  /// A lane of a `Vec`.
  template <class X> Expr<detail::ScalarOf<T>> operator[](const X& lane) const {
    using namespace detail;
    report<unless(lanes_of<T> > 1 || never<X>, Mistake::index_count)>();
    if constexpr (lanes_of<T> == 1) return *this;
    else return as_expr<ScalarOf<T>>(lane_at(inside_, index_value<Mistake::subscript_type>(lane)));
  }

  // The rest of the public members exist to explain why they cannot be used.
  template <class X> Expr& operator=(const X&) && {
    detail::report<detail::unless(detail::never<X>, detail::Mistake::assigned_element)>();
    return *this;
  }

  explicit operator bool() const {
    detail::report<detail::unless(detail::never<T>, detail::Mistake::branch_on_expression)>();
    return false;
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
      : Expr<T>(detail::Access{}, detail::make_parameter(std::move(name), detail::checked_type<T>())) {}
};

template <class T> Param<detail::ElementOr<T>> param(std::string name = "param") {
  detail::checked_type<T>();
  return Param<detail::ElementOr<T>>(std::move(name));
}

} // namespace weft
