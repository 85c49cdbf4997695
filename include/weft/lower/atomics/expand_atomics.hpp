// Turns each atomic into a plain update where no other thread can see the element, else into the target's own, else
// into a loop around compare-exchange.
//
//   atomic_max(&h[i], x)   ->   seen = atomic_load(&h[i]);  repeat: { ... compare_exchange(&h[i], seen, max(seen, x)) }
#pragma once

#include "weft/ir/procedure.hpp"
#include "weft/lower/atomics/setting.hpp"
#include "weft/lower/atomics/shape_update_loops.hpp"
#include "weft/lower/layout.hpp"
#include "weft/lower/resolve_calls.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail::atomics {

inline constexpr Type word_type = type_of<std::uint32_t>;

inline Type bits_type(Type element) {
  return element.is_bool() ? type_of<std::uint8_t>.with_lanes(element.lanes)
                           : element.with_category(Category::unsigned_integer);
}

inline Value to_pattern(const Value& value) {
  const Type bits = bits_type(value.type());
  return value.type().is_bool() ? convert(bits, value) : reinterpret(bits, value);
}

/// The `element` in the low bits of `pattern`.
inline Value of_pattern(Type element, const Value& pattern) {
  const Value bits = convert(bits_type(element), pattern);
  return element.is_bool() ? convert(element, bits) : reinterpret(element, bits);
}

inline const Rule* native_rule(const List<Rule>& rules, Atomic kind, Type type) {
  for (const Rule& rule : rules)
    if (rule.type == type && rule.operation == name_of(kind)) return &rule;
  return nullptr;
}

inline Value named(Block& output, const char* name, const Value& value) {
  const Value result = loaded_variable(name, value.type());
  output.push_back(Let{result, value});
  return result;
}

/// What the atomic `update` makes of `old`.
inline Value updated(const Value& update, const Value& old, const Program& program) {
  const auto& operation = subject<AtomicOperation>(update);
  const Value formula = CallResolver(program, {}, [](const Value&) { return false; })(operation.formula);
  if (formula.has(Feature::read))
    fail("a rule makes a combiner read a tensor or call out of the kernel. Write the combiner without that operation.");
  Values operands = update->operands;
  operands[0] = old;
  return Substitution(operation.parameters, operands)(formula);
}

class Expander {
public:
  explicit Expander(const AtomicSetting& setting) : setting_(setting) {}

  void operator()(Block& body) {
    has_threads_ = any_statement(body, [&](Statement& statement) { return starts_threads(statement); });
    visit(body, {}, Company::none);
  }

private:
  enum class Company : std::uint8_t { none, other_threads };

  bool starts_threads(const Statement& statement) const {
    const Loop* loop = statement.as<Loop>();
    if (!loop || as_integer(loop->end) == 1) return false;
    const LoopKind kind = loop->style.kind;
    return kind == LoopKind::parallel ? setting_.machine.threaded
                                      : kind == LoopKind::gpu_block || kind == LoopKind::gpu_thread;
  }

  /// On a CPU, `own` are the buffers that only the thread which runs `block` can see.
  void visit(Block& block, Buffers own, Company company) {
    expand(block, [&](Statement& statement, Block& output) {
      if (const auto* allocate = statement.as<Allocate>()) append(own, allocate->tenants);
      if (const Value* atomic = atomic_in(statement)) {
        const Let* let = statement.as<Let>();
        const Ref<Buffer> buffer = buffer_of((*atomic)[0]);
        const bool is_own = setting_.machine.is_gpu ? buffer->scope == Scope::local : contains(own, buffer);
        return replace(*atomic, let ? let->variable : Value(), is_own ? Company::none : company, output);
      }
      // Any thread may call a subroutine.
      const bool is_entered_by_many = starts_threads(statement) || (has_threads_ && statement.as<Subroutine>());
      Loop* const loop = statement.as<Loop>();
      const bool has_updates = loop && find_atomic(loop->body);
      for_each_block(statement, setting_.facts, [&](Block& inner) {
        if (is_entered_by_many) visit(inner, {}, Company::other_threads);
        else visit(inner, own, company);
      });
      if (!has_updates || setting_.machine.is_gpu) return output.push_back(std::move(statement));
      append(output, shape_update_loop(std::move(*loop), setting_.machine, setting_.facts));
    });
  }

  /// `result` is the name for the old value, or null.
  void replace(const Value& atomic, const Value& result, Company company, Block& output) const {
    const Rule* const rule = native_rule(setting_.target_rules, subject<AtomicOperation>(atomic).kind, atomic.type());
    const auto finish = [&](const Value& old) {
      output.push_back(result ? Statement(Let{result, old}) : Evaluate{old});
    };
    if (company == Company::none) plain_update(atomic, result, output);
    else if (rule) finish(rule->expand(atomic->operands));
    else if (const Value old = exchange_until_done(atomic, output); result) finish(old);
  }

  void plain_update(const Value& atomic, const Value& result, Block& output) const {
    const Ref<Buffer> buffer = buffer_of(atomic[0]);
    const Value& position = atomic[0][0];
    const Value old = load(buffer, position);
    if (result) output.push_back(Let{result, old});
    output.push_back(Store{buffer, position, updated(atomic, result ? result : old, setting_.program)});
  }

  /// Gives the old value. The loop compares bits, since a NaN would never equal what was read.
  Value exchange_until_done(const Value& atomic, Block& output) const {
    const Type element = atomic.type();
    const Type bits = bits_type(element);
    const Type word = native_rule(setting_.target_rules, Atomic::compare_exchange, bits) ? bits : word_type;
    const Value& place = atomic[0];
    const Value fixed = with_operands(atomic, {place, named(output, "operand", atomic[1])});
    const Value shift =
        word == bits ? zero(word) : named(output, "offset", native_atomic(Atomic::offset, word, {place})) * 8;
    const auto element_in = [&](const Value& whole) {
      return of_pattern(element, binary(Kind::shift_right, whole, shift));
    };

    const Ref<Buffer> latest = temporary_buffer("latest", word, BufferRole::temporary);
    output.push_back(Allocate{{latest}, index(word.bytes()), Memory::stack});
    output.push_back(Store{latest, index(0), named(output, "first", native_atomic(Atomic::load, word, {place}))});
    Block attempt;
    const Value seen = named(attempt, "seen", load(latest, index(0)));
    Value next = to_pattern(updated(fixed, element_in(seen), setting_.program));
    if (word != bits) {
      const Value change = convert(word, binary(Kind::bit_xor, next, to_pattern(element_in(seen))));
      next = binary(Kind::bit_xor, seen, binary(Kind::shift_left, change, shift));
    }
    const Value wanted = named(attempt, "wanted", next);
    attempt.push_back(If{eq(wanted, seen), block_of(Break{}), {}});
    const Value found = named(attempt, "found", native_atomic(Atomic::compare_exchange, word, {place, seen, wanted}));
    attempt.push_back(If{eq(found, seen), block_of(Break{}), {}});
    attempt.push_back(Store{latest, index(0), found});
    Loop repeat = serial_loop({variable("attempt"), index(0), index(INT64_MAX)}, std::move(attempt));
    repeat.style.is_endless = true;
    output.push_back(std::move(repeat));
    return element_in(load(latest, index(0)));
  }

  const AtomicSetting& setting_;
  bool has_threads_ = false;
};

} // namespace weft::detail::atomics
