// Prints trees as C expressions that mean what the IR does, in spite of C's promotions and undefined overflow.
//
//   u8: (a + b) / 2  ->  (uchar)(a + b) / 2          i32: a * b + 1  ->  (int)((uint)a * b + 1)
//
// The text of a value always lies in the range of its type. Below 32 bits, its type in C may be `int`.
#pragma once

#include "weft/targets/gpu/c_dialect.hpp"
#include "weft/targets/gpu/c_name_values.hpp"
#include "weft/targets/gpu/c_syntax.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail::gpu {

/// A 16-bit float is only moved, so its bits will do.
inline Type in_registers(Type type) {
  return type.is_float() && type.bits == 16 ? type.with_category(Category::unsigned_integer) : type;
}

inline Type in_memory(Type type) { return type.is_bool() ? type_of<std::uint8_t> : in_registers(type); }

/// Whether C's own operator could overflow, or leave the range of the type.
inline bool may_wrap(const Value& value) {
  const Type type = value.type();
  if (!type.is_integer() || (type.is_unsigned() && type.bits >= 32)) return false;
  if (value.is(Kind::shift_left)) return true;
  if (value.is(Kind::bit_not)) return type.is_unsigned();
  const bool is_arithmetic = value.is(Kind::negate) || (value->kind >= Kind::add && value->kind <= Kind::mul);
  return is_arithmetic && !(type.is_signed() && is_exact(value));
}

class ExpressionPrinter {
public:
  explicit ExpressionPrinter(Dialect& dialect) : dialect_(dialect) {}

  void name(const Entity& entity, std::string identifier) { names_[&entity] = std::move(identifier); }

  /// Says that `buffer` is a plain variable, not an array.
  void name_single(const Buffer& buffer, std::string identifier) {
    name(buffer, std::move(identifier));
    singles_.insert(&buffer);
  }

  bool is_single(const Buffer& buffer) const { return singles_.contains(&buffer); }
  std::string type_name(Type type) { return dialect_.type_name(in_registers(type)); }

  /// For where C converts to the right type by itself.
  Phrase converted(const Value& value) {
    const Type type = in_registers(value.type());
    if (value.is(Kind::cast) && type.is_integer() && holds(type, value[0].type())) return converted(value[0]);
    if (!value.is(Kind::constant) || !type.is_integer()) return print(value);
    const Wide number = integer_value(type, value->payload);
    const bool is_int = number > INT32_MIN && number <= INT32_MAX;
    return is_int ? integer_literal(type, value->payload, "") : print(value);
  }

  /// What can be read or assigned: an element, or a vector of them.
  Phrase place(const Buffer& buffer, const Value& position, std::string_view qualifier = "") {
    if (is_single(buffer)) return {identifier(buffer)};
    if (!position.is(Kind::ramp)) return {text("{}[{}]", {identifier(buffer), converted(position).code})};
    const bool is_shared = buffer.scope == Scope::shared;
    const std::string_view space = is_shared                    ? dialect_.words.shared_pointer
                                   : globals_.contains(&buffer) ? dialect_.words.global_pointer
                                                                : "";
    return {text("*({}{}{}*)&{}", {space, qualifier, type_name(buffer.element.with_lanes(position.type().lanes)),
                                   place(buffer, position[0]).code}),
            precedence::prefix};
  }

  void mark_global(const Buffer& buffer) { globals_.insert(&buffer); }

  /// Prints what runs only where `condition` holds, and so needs no guards that say the same.
  Phrase assuming(const Value& condition, FunctionRef<Phrase()> print_inside) {
    const std::size_t outer = assumed_.size();
    append(assumed_, conjuncts(condition));
    Phrase result = print_inside();
    assumed_.resize(outer);
    return result;
  }

  bool is_assumed(const Value& condition) const {
    return all_of(conjuncts(condition), [this](const Value& term) { return contains(assumed_, term); });
  }

  Phrase print(const Value& value) {
    if (may_wrap(value)) return cast(value.type(), modular(value).phrase);
    switch (value->kind) {
    case Kind::constant: return constant(in_registers(value.type()), value->payload);
    case Kind::variable: return {identifier(*value->subject)};
    case Kind::cast: return conversion(value.type(), value[0]);
    case Kind::bit_cast: return reinterpretation(in_registers(value.type()), value[0]);
    case Kind::negate: return prefixed("-", print(value[0]));
    case Kind::bit_not:
    case Kind::logical_not: return prefixed(value.type().is_bool() ? "!" : "~", print(value[0]));
    case Kind::select: return select(value);
    case Kind::call: return call(value);
    case Kind::load: return load(value);
    case Kind::address: return prefixed("&", place(subject<Buffer>(value), value[0]));
    case Kind::shuffle: return shuffle(value);
    default: return value.type().is_bool() ? logical(value) : arithmetic(value);
    }
  }

private:
  /// An expression whose low bits are right.
  struct Modular {
    Phrase phrase;
    /// It is below 2 to this power in magnitude. 0 if its type in C is unsigned, so that it cannot overflow.
    int bits = 0;
  };

  const std::string& identifier(const Entity& entity) const {
    const auto* found = names_.find(&entity);
    expect(found != nullptr, "a name that is in scope");
    return found->second;
  }

  Phrase cast(Type type, const Phrase& operand) { return prefixed("(" + type_name(type) + ")", operand); }

  Phrase constant(Type type, Bits bits) {
    if (type.is_bool()) return {constant_text(type, bits)};
    if (type.is_integer()) {
      const char* const sign = type.is_unsigned() && type.bits >= 32 ? "u" : "";
      return integer_literal(type, bits, text("{}{}", {sign, type.bits == 64 ? dialect_.words.long_suffix : ""}));
    }
    const bool is_finite = (to_bits(floating_value(type, bits)) >> 52 & 0x7FF) != 0x7FF;
    if (is_finite) return floating_literal(type, bits);
    const Type pattern = type.with_category(Category::unsigned_integer);
    return {dialect_.bit_cast(type, pattern, constant(pattern, bits).code), precedence::prefix};
  }

  /// A constant takes its type from the other operand, if that has one.
  Phrase beside(const Value& value, const Value& other) {
    return value.is(Kind::constant) && !other.is(Kind::constant) ? converted(value) : print(value);
  }

  /// With the very type of `value`, on which the choice among overloads depends.
  std::string argument(const Value& value) {
    if (value.is(Kind::bit_cast) && in_registers(value.type()) == in_registers(value[0].type()))
      return argument(value[0]);
    const bool is_promoted = value.type().bits < 32 && !value.is(Kind::variable) && !value.is(Kind::cast) &&
                             !(value.is(Kind::load) && is_assumed(guard_of(value))) && !may_wrap(value);
    return (is_promoted ? cast(value.type(), print(value)) : print(value)).code;
  }

  Strings arguments(const Value& value) {
    Strings printed;
    for (const Value& operand : value->operands) printed.push_back(argument(operand));
    return printed;
  }

  std::string format_of(Type type) const {
    if (type.is_float()) return type.bits == 32 ? "%.9g" : "%.17g";
    return text("%{}{}", {std::string(dialect_.words.long_suffix.size(), 'l'), type.is_signed() ? "d" : "u"});
  }

  Phrase debugging_print(const Value& value) {
    constexpr std::size_t most_operands = 32; // CUDA's printf ignores any more
    const Strings& pieces = subject<Operation>(value).pieces;
    Strings calls;
    for (std::size_t first = 0; first < pieces.size(); first += most_operands) {
      Strings list{"\""};
      for (std::size_t i = first; i < std::min(pieces.size(), first + most_operands); ++i) {
        list.front() += escaped_for_printf(pieces[i]);
        if (i == value->operands.size()) break;
        list.front() += format_of(value[i].type());
        list.push_back(argument(value[i]));
      }
      list.front() += '"';
      calls.push_back(call_text("printf", list));
    }
    return {join(calls)};
  }

  Phrase call(const Value& value) {
    if (is_native_call(value, print_name)) return debugging_print(value);
    if (is_subroutine_call(value)) return {call_text(identifier(*value->subject), arguments(value))};
    if (subject<Operation>(value).linkage != Linkage::native) return {call_text(name_of(value), arguments(value))};
    return {dialect_.native(value, arguments(value)), precedence::prefix};
  }

  Phrase load(const Value& value) {
    const Buffer& buffer = subject<Buffer>(value);
    Phrase element = place(buffer, value[0], "const ");
    if (value.type().is_bool() && !is_single(buffer)) element = infix(Kind::not_equal, element, {"0"});
    if (is_assumed(guard_of(value))) return element;
    return conditional(print(guard_of(value)), element, converted(zero(value.type())));
  }

  Phrase select(const Value& value) {
    const Phrase if_true = assuming(value[0], [&] { return beside(value[1], value[2]); });
    return conditional(print(value[0]), if_true, beside(value[2], value[1]));
  }

  /// The vector that `shuffle` only takes apart and puts together again, or null.
  static Value reassembled(const Value& shuffle) {
    const List<int>& order = subject<Lanes>(shuffle).indices;
    if (!shuffle[0].is(Kind::shuffle) || shuffle[0][0].type() != shuffle.type()) return {};
    for (std::size_t lane = 0; lane < order.size(); ++lane) {
      const Value& part = shuffle[static_cast<std::size_t>(order[lane])];
      if (!part.is(Kind::shuffle) || part[0] != shuffle[0][0]) return {};
      if (subject<Lanes>(part).indices.front() != static_cast<int>(lane)) return {};
    }
    return shuffle[0][0];
  }

  Phrase shuffle(const Value& value) {
    if (const Value whole = value.type().is_vector() ? reassembled(value) : Value()) return print(whole);
    const int width = value[0].type().lanes;
    Strings lanes;
    for (const int lane : subject<Lanes>(value).indices) {
      const Value& source = value[static_cast<std::size_t>(lane / width)];
      lanes.push_back(width == 1 ? argument(source)
                                 : print(source).code + dialect_.lane(in_registers(source.type()), lane % width));
    }
    if (value.type().is_vector()) return {dialect_.vector(in_registers(value.type()), lanes), precedence::prefix};
    return {lanes.front(), width == 1 ? precedence::conditional : precedence::primary};
  }

  Phrase conversion(Type to, const Value& from) {
    if (to.is_bool()) return infix(Kind::not_equal, print(from), converted(zero(from.type())));
    const bool narrows = to.is_integer() && may_wrap(from) && to.bits <= from.type().bits;
    return cast(to, narrows ? modular(from).phrase : print(from));
  }

  Phrase reinterpretation(Type to, const Value& from) {
    const Type type = in_registers(from.type());
    if (to == type) return print(from);
    if (to.is_bool()) return infix(Kind::not_equal, infix(Kind::bit_and, print(from), {"1"}), {"0"});
    if (!to.is_float() && !type.is_float()) return conversion(to, from);
    return {dialect_.bit_cast(to, type, print(from).code), precedence::prefix};
  }

  Phrase logical(const Value& value) {
    const Value& a = value[0];
    const Value& b = value[1];
    switch (value->kind) {
    case Kind::min:
    case Kind::bit_and:
    case Kind::logical_and: return infix(Kind::logical_and, print(a), assuming(a, [&] { return print(b); }));
    case Kind::max:
    case Kind::bit_or:
    case Kind::logical_or: return infix(Kind::logical_or, print(a), print(b));
    case Kind::bit_xor: return infix(Kind::not_equal, print(a), print(b));
    default: expect(is_comparison(value->kind), "an operation on bools"); break;
    }
    if (!a.is(Kind::constant) || value->kind < Kind::less) return infix(value->kind, beside(a, b), beside(b, a));
    return infix(value->kind, print(b), beside(a, b), value.is(Kind::less) ? ">" : ">=");
  }

  /// `a + -1` as `a - 1`.
  static Value with_positive_term(const Value& value) {
    if (!value.is(Kind::add) || !value[1].is(Kind::constant) || !value.type().is_signed()) return value;
    const Wide term = *as_integer(value[1]);
    if (term >= 0 || term == value.type().lowest()) return value;
    return make(Kind::sub, value.type(), {value[0], integer(value.type(), -term)}, {}, value->payload);
  }

  Phrase arithmetic(const Value& given) {
    const Value value = with_positive_term(given);
    const Kind kind = value->kind;
    if (kind == Kind::min || kind == Kind::max) return {call_text(spelling(kind).symbol, arguments(value))};
    expect(value->operands.size() == 2 && spelling(kind).precedence > 0, "an operation that C has");
    if (kind == Kind::shift_left || kind == Kind::shift_right) return infix(kind, print(value[0]), converted(value[1]));
    return infix(kind, beside(value[0], value[1]), beside(value[1], value[0]));
  }

  static Type unsigned_word(Type type) { return {Category::unsigned_integer, std::max<std::uint8_t>(type.bits, 32)}; }

  void make_unsigned(Modular& operand, Type type) {
    if (std::exchange(operand.bits, 0) != 0) operand.phrase = cast(unsigned_word(type), operand.phrase);
  }

  /// A negative constant is spelled as unsigned, because compilers warn when it changes sign by itself.
  Modular modular_constant(const Value& value) {
    const Type word = unsigned_word(value.type());
    if (*as_integer(value) >= 0) return {converted(value), value.type().bits};
    return {prefixed("-", constant(word, wrap_to(word, 0 - value->payload))), 0};
  }

  /// A run of operations that wrap needs only one cast into unsigned arithmetic, and one out of it.
  Modular modular(const Value& given) {
    const Type type = given.type();
    if (given.is(Kind::constant)) return modular_constant(given);
    if (!may_wrap(given)) return {print(given), type.bits};
    const Value value = with_positive_term(given);
    Modular a = modular(value[0]);
    if (value->operands.size() == 1) {
      if (a.bits >= 31) make_unsigned(a, type);
      return {prefixed(spelling(value->kind).symbol, a.phrase), a.bits ? a.bits + 1 : 0};
    }
    if (value.is(Kind::shift_left)) {
      make_unsigned(a, type);
      return {infix(Kind::shift_left, a.phrase, converted(value[1])), 0};
    }
    Modular b = modular(value[1]);
    int bits = value.is(Kind::mul) ? a.bits + b.bits : std::max(a.bits, b.bits) + 1;
    if (a.bits == 0 || b.bits == 0) bits = 0;
    if (bits > 31) make_unsigned(value[0].is(Kind::constant) ? b : a, type);
    return {infix(value->kind, a.phrase, b.phrase), bits > 31 ? 0 : bits};
  }

  Dialect& dialect_;
  HashMap<const Entity*, std::string> names_;
  HashSet<const Buffer*> singles_;
  HashSet<const Buffer*> globals_;
  Values assumed_;
};

} // namespace weft::detail::gpu
