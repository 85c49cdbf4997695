// Constructors for expressions, and the simplest questions about them.
#pragma once

#include "weft/ir/value.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace weft::detail {

inline Value broadcast(const Value& value, std::int64_t copies) {
  if (copies == 1) return value;
  return make(Kind::broadcast, value.type().with_lanes(value.type().lanes * copies), {value});
}

/// A constant with the bit pattern `bits` in every lane.
inline Value from_pattern(Type type, Bits bits) {
  return broadcast(make(Kind::constant, type.scalar(), {}, {}, wrap_to(type, bits)), type.lanes);
}

template <Primitive T> Value literal(T value) { return from_pattern(type_of<T>, to_bits(value)); }
inline Value integer(Type type, Wide value) { return from_pattern(type, static_cast<Bits>(value)); }
inline Value index(std::int64_t value) { return literal(value); }
inline Value zero(Type type) { return from_pattern(type, 0); }
inline Value always(std::int64_t lanes = 1) { return broadcast(literal(true), lanes); }

inline Value variable(std::string name, Type type = index_type, SymbolRole role = SymbolRole::local) {
  return make(Kind::variable, type, {}, share(Symbol(std::move(name), role)));
}

inline const std::string& name_of(const Value& value) { return value->subject->name; }

/// The value of an integer or bool constant, or of a broadcast of one.
inline std::optional<Wide> as_integer(const Value& value) {
  if (value.is(Kind::broadcast)) return as_integer(value[0]);
  if (!value.is(Kind::constant) || value.type().is_float()) return std::nullopt;
  return integer_value(value.type(), value->payload);
}

inline bool is_true(const Value& value) { return as_integer(value) == 1; }
inline bool is_zero(const Value& value) { return as_integer(value) == 0; }

/// Whether `value` is the same throughout one call, and known before the kernel starts.
inline bool is_known_at_call(const Value& value) {
  return value->level < first_local_level && !value.has(Feature::read) && !value.has(Feature::load);
}

inline bool is_comparison(Kind kind) { return kind >= Kind::equal && kind <= Kind::less_equal; }

inline Value bundle(Values values) { return make(Kind::bundle, void_type, std::move(values)); }

inline Value unary(Kind kind, const Value& a) { return make(kind, a.type(), {a}); }

inline Value binary(Kind kind, const Value& a, const Value& b) {
  expect(a.type() == b.type(), "operands of one type");
  return make(kind, is_comparison(kind) ? bool_type.with_lanes(a.type().lanes) : a.type(), {a, b});
}

inline Value convert(Type type, const Value& value) {
  return value.type() == type ? value : make(Kind::cast, type, {value});
}

inline Value reinterpret(Type type, const Value& value) {
  if (value.is(Kind::bit_cast) && value[0].type() == type && !type.is_bool() && !value.type().is_bool())
    return value[0];
  return value.type() == type ? value : make(Kind::bit_cast, type, {value});
}

/// The right operand of an operator: a value, or an integer that takes the left operand's type.
class Right {
public:
  Right(Value value) : value_(std::move(value)) {}
  Right(std::int64_t number) : number_(number) {}

  Value after(Kind kind, const Value& left) const {
    return binary(kind, left, value_ ? value_ : integer(left.type(), number_));
  }

private:
  Value value_;
  std::int64_t number_ = 0;
};

inline Value operator+(const Value& a, const Right& b) { return b.after(Kind::add, a); }
inline Value operator-(const Value& a, const Right& b) { return b.after(Kind::sub, a); }
inline Value operator*(const Value& a, const Right& b) { return b.after(Kind::mul, a); }
inline Value floor_div(const Value& a, const Right& b) { return b.after(Kind::floor_div, a); }
inline Value floor_mod(const Value& a, const Right& b) { return b.after(Kind::floor_mod, a); }
inline Value ceil_div(const Value& a, const Right& b) { return b.after(Kind::ceil_div, a); }
inline Value minimum(const Value& a, const Right& b) { return b.after(Kind::min, a); }
inline Value maximum(const Value& a, const Right& b) { return b.after(Kind::max, a); }
inline Value eq(const Value& a, const Right& b) { return b.after(Kind::equal, a); }
inline Value ne(const Value& a, const Right& b) { return b.after(Kind::not_equal, a); }
inline Value lt(const Value& a, const Right& b) { return b.after(Kind::less, a); }
inline Value le(const Value& a, const Right& b) { return b.after(Kind::less_equal, a); }

/// The guard of a `Vec`'s load stays the broadcast of one condition.
inline Value both(const Value& a, const Value& b) {
  if (!a.type().is_vector() && b.is(Kind::broadcast)) return broadcast(both(a, b[0]), b.type().lanes);
  return is_true(a) ? b : is_true(b) ? a : binary(Kind::logical_and, a, b);
}

inline Value either(const Value& a, const Value& b) {
  return is_zero(a) ? b : is_zero(b) ? a : binary(Kind::logical_or, a, b);
}

inline Value negation(const Value& a) { return unary(Kind::logical_not, a); }

inline Value conjunction(const Values& conditions) {
  Value result = always();
  for (const Value& condition : conditions) result = both(result, condition);
  return result;
}

/// The terms that `condition` is the conjunction of, each once, from left to right.
inline Values conjuncts(const Value& condition) {
  Values result;
  ValueSet seen;
  for (Values pending{condition}; !pending.empty();) {
    const Value next = std::move(pending.back());
    pending.pop_back();
    if (is_true(next) || !seen.insert(next)) continue;
    if (next.is(Kind::logical_and) || next.is(Kind::bit_and)) append(pending, {next[1], next[0]});
    else result.push_back(next);
  }
  return result;
}

inline Value within(const Value& position, const Value& extent) {
  return both(le(index(0), position), lt(position, extent));
}

/// A scalar `condition` is for all lanes.
inline Value choose(const Value& condition, const Value& if_true, const Value& if_false) {
  expect(if_true.type() == if_false.type(), "alternatives of one type");
  return make(Kind::select, if_true.type(),
              {broadcast(condition, if_true.type().lanes / condition.type().lanes), if_true, if_false});
}

inline Value ramp(const Value& base, const Value& stride, std::int64_t lanes) {
  return make(Kind::ramp, base.type().with_lanes(lanes), {base, stride});
}

inline Value shuffle(Values vectors, List<int> lanes, std::string name = {}) {
  const Type type = vectors.front().type().with_lanes(static_cast<std::int64_t>(lanes.size()));
  Bits digest = 0;
  for (const int lane : lanes) digest = digest * 131 + to_bits(lane);
  return make(Kind::shuffle, type, std::move(vectors), share(Lanes(std::move(lanes), std::move(name))), digest);
}

/// The condition under which a read, a load, an `invoke` or a checked index takes place.
inline const Value& guard_of(const Value& access) { return access->operands.back(); }

inline Value with_guard(const Value& access, Value guard) {
  Values operands = access->operands;
  operands.back() = std::move(guard);
  return with_operands(access, std::move(operands));
}

} // namespace weft::detail
