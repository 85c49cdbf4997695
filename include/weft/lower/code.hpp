// A facade on the expressions in loops, through which a user's pass matches and rebuilds them.
#pragma once

#include "weft/ir/print.hpp"
#include "weft/language/expr.hpp"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace weft {
namespace detail {

/// What a pass calls a kind of node; empty for those that it never sees.
inline std::string_view form_of(Kind kind) {
  switch (kind) {
  case Kind::constant: return "constant";
  case Kind::variable: return "variable";
  case Kind::cast: return "cast";
  case Kind::bit_cast: return "bit_cast";
  case Kind::negate: return "negate";
  case Kind::call: return "call";
  case Kind::load: return "load";
  case Kind::address: return "address";
  case Kind::unchecked:
  case Kind::checked: return "";
  default: return spelling(kind).symbol;
  }
}

inline Kind kind_of_form(std::string_view form) {
  List<std::string> known;
  for (auto number = std::uint8_t{0}; number <= static_cast<std::uint8_t>(Kind::shuffle); ++number) {
    const std::string_view name = form_of(Kind{number});
    if (name.empty()) continue;
    if (name == form) return Kind{number};
    known.emplace_back(name);
  }
  fail("no code has the form '{}'. Use one of: {}.", {form, join(known, " ")});
}

inline std::string listed_types(const Values& values) {
  List<std::string> types;
  for (const Value& value : values) types.push_back(to_string(value.type()));
  return join(types);
}

/// `operand` beside one of `type`: an integer constant takes that type, and a scalar fills its lanes.
inline Value fitted_operand(const Value& operand, Type type) {
  if (operand.is(Kind::constant) && operand.type().is_integer() && type.is_integer())
    return integer_that_fits(type, operand.type(), operand->payload);
  return operand.type().is_vector() ? operand : broadcast(operand, type.lanes);
}

inline bool binary_takes(Kind kind, Type type) {
  if (kind == Kind::logical_and || kind == Kind::logical_or) return type.is_bool();
  if (kind == Kind::equal || kind == Kind::not_equal) return type.category != Category::pointer;
  const bool needs_integers = (kind >= Kind::floor_div && kind <= Kind::ceil_div) || //
                              (kind >= Kind::bit_and && kind <= Kind::shift_right);
  return type.is_integer() || (type.is_float() && !needs_integers);
}

inline Value checked_binary(std::string_view form, const Value& a, const Value& b) {
  const Kind kind = kind_of_form(form);
  if (kind < Kind::add || kind > Kind::logical_or)
    fail("'{}' is not an operation on two operands. Rebuild it with Code::with.", {form});
  const Type type =
      (a.is(Kind::constant) ? b : a).type().with_lanes(a.type().is_vector() ? a.type().lanes : b.type().lanes);
  const Value left = fitted_operand(a, type), right = fitted_operand(b, type);
  if (left.type() != right.type() || !binary_takes(kind, type))
    fail("'{}' cannot take {}. Give it operands of one type that it accepts.", {form, listed_types({a, b})});
  return binary(kind, left, right);
}

inline void require_lane_count(std::int64_t lanes, std::int64_t fewest) {
  constexpr std::int64_t most = 4096;
  if (lanes < fewest || lanes > most) fail("cannot make a vector of {} lanes. Use {} to {}.", {lanes, fewest, most});
}

inline Value checked_ramp(const Value& base, const Value& stride, int lanes) {
  require_lane_count(lanes, 2);
  const Value step = fitted_operand(stride, base.type());
  if (!base.type().is_integer() || base.type().is_vector() || step.type() != base.type())
    fail("a ramp cannot take {}. Give it two scalar integers of one type.", {listed_types({base, stride})});
  return ramp(base, step, lanes);
}

inline Value checked_shuffle(Values parts, std::span<const int> picked) {
  require_lane_count(static_cast<std::int64_t>(picked.size()), 1);
  int lanes = 0;
  for (const Value& part : parts) {
    lanes += part.type().lanes;
    if (part.type().scalar() != parts[0].type().scalar())
      fail("a shuffle cannot take {}. Give it operands of one element type.", {listed_types(parts)});
  }
  for (const int lane : picked)
    if (lane < 0 || lane >= lanes) fail("a shuffle of {} lanes has no lane {}.", {lanes, lane});
  // A mask that is true in every lane must stay recognisable.
  if (parts.size() == 1 && parts[0].is(Kind::broadcast) && !parts[0][0].type().is_vector())
    return broadcast(parts[0][0], static_cast<std::int64_t>(picked.size()));
  return pick_lanes(std::move(parts), {picked.data(), picked.data() + picked.size()});
}

/// `node` with other operands. A load, and an operation that treats all lanes alike, may change its number of lanes.
inline Value checked_rebuild(const Value& node, const Values& operands) {
  const bool is_lanewise = node.is(Kind::load) || (node->kind >= Kind::cast && node->kind <= Kind::select &&
                                                   node[0].type().lanes == node.type().lanes);
  const int lanes = is_lanewise && !operands.empty() ? operands[0].type().lanes : node.type().lanes;
  bool fits = operands.size() == node->operands.size();
  for (std::size_t i = 0; fits && i < operands.size(); ++i)
    fits = operands[i].type() == (is_lanewise ? node[i].type().with_lanes(lanes) : node[i].type());
  if (!fits)
    fail("cannot rebuild '{}' with ({}). It takes ({}).",
         {form_of(node->kind), listed_types(operands), listed_types(node->operands)});
  return make(node->kind, node.type().with_lanes(lanes), operands, node->subject, node->payload);
}

} // namespace detail

/// An expression in the loops of a kernel, of any type. It is immutable, and compares by structure.
class Code {
public:
  /// A number, or an expression made of the results of `as`.
  template <detail::Operand X> Code(const X& operand) : inside_(detail::own_value(operand)) {}

  /// Whether its outermost operation is `form`, such as "load", "ramp" or "+". An unknown form throws.
  bool is(std::string_view form) const { return inside_.is(detail::kind_of_form(form)); }
  /// Of a load, the tensor; of a call, the function; of a variable, its label. Otherwise empty.
  std::string name() const { return inside_->subject ? detail::name_of(inside_) : ""; }
  int lanes() const { return inside_.type().lanes; }
  std::size_t operands() const { return inside_->operands.size(); }

  Code operator[](std::size_t operand) const {
    if (operand >= operands()) detail::fail("{} has no operand {}. Test its form with is().", {text(), operand});
    return of(inside_[operand]);
  }

  /// The value of an integer or bool constant that is the same in all lanes.
  std::optional<std::int64_t> integer() const {
    const auto known = detail::as_integer(inside_);
    if (!known || *known > detail::index_type.highest()) return std::nullopt;
    return static_cast<std::int64_t>(*known);
  }

  /// The same as a typed expression, if its type is `T`. A vector's type is a `Vec`.
  template <class T> std::optional<Expr<T>> as() const {
    if (inside_.type() != detail::checked_type<T>()) return std::nullopt;
    return detail::as_expr<T>(inside_);
  }

  /// As `kernel.loops()` prints it.
  std::string text() const { return detail::to_string(inside_); }
  bool operator==(const Code&) const = default;

  /// The same operation on other operands.
  [[nodiscard]] Code with(std::initializer_list<Code> others) const {
    return of(detail::checked_rebuild(inside_, values_of(others)));
  }

  /// An operation on two operands, such as "min" or "<".
  static Code binary(std::string_view form, const Code& a, const Code& b) {
    return of(detail::checked_binary(form, a.inside_, b.inside_));
  }

  static Code ramp(const Code& base, const Code& stride, int count) {
    return of(detail::checked_ramp(base.inside_, stride.inside_, count));
  }

  /// The lanes `picked` of the concatenation of `parts`.
  static Code shuffle(std::initializer_list<Code> parts, std::span<const int> picked) {
    return of(detail::checked_shuffle(values_of(parts), picked));
  }

  friend Code operator+(const Code& a, const Code& b) { return binary("+", a, b); }
  friend Code operator-(const Code& a, const Code& b) { return binary("-", a, b); }
  friend Code operator*(const Code& a, const Code& b) { return binary("*", a, b); }

private:
  friend detail::Access;
  Code(detail::Access, detail::Value value) : inside_(std::move(value)) {}

  static Code of(detail::Value value) { return {detail::Access{}, std::move(value)}; }

  static detail::Values values_of(std::initializer_list<Code> codes) {
    detail::Values values;
    for (const Code& code : codes) values.push_back(code.inside_);
    return values;
  }

  detail::Value inside_;
};

} // namespace weft
