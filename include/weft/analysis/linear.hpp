// Sums of multiples of atoms, the normal form of index arithmetic.
#pragma once

#include "weft/ir/make.hpp"

#include <utility>

namespace weft::detail {

/// A total order that is the same on every run, and puts expressions of inner loops last.
inline bool precedes(const Value& a, const Value& b) {
  if (a->level != b->level) return a->level < b->level;
  if (a->depth != b->depth) return a->depth < b->depth;
  if (a->kind != b->kind) return a->kind < b->kind;
  if (a->payload != b->payload) return a->payload < b->payload;
  if (!have_one_subject(*a.get(), *b.get())) return a->subject->serial < b->subject->serial;
  if (a.type().category != b.type().category) return a.type().category < b.type().category;
  if (a.type().bits != b.type().bits) return a.type().bits < b.type().bits;
  if (a.type().lanes != b.type().lanes) return a.type().lanes < b.type().lanes;
  if (a->operands.size() != b->operands.size()) return a->operands.size() < b->operands.size();
  for (std::size_t i = 0; i < a->operands.size(); ++i)
    if (a[i] != b[i]) return precedes(a[i], b[i]);
  return false;
}

constexpr Wide magnitude(Wide value) { return value < 0 ? -value : value; }

struct Term {
  Value atom;
  Wide coefficient;
};

/// Terms are sorted by `precedes`, and none is zero.
struct Linear {
  List<Term> terms;
  Wide constant = 0;

  void add(const Value& atom, Wide coefficient) {
    auto place = terms.begin();
    while (place != terms.end() && precedes(place->atom, atom)) ++place;
    if (place == terms.end() || place->atom != atom) place = terms.insert(place, {atom, 0});
    place->coefficient += coefficient;
    if (place->coefficient == 0) terms.erase(place);
  }

  void add(const Linear& other, Wide factor = 1) {
    for (const Term& term : other.terms) add(term.atom, term.coefficient * factor);
    constant += other.constant * factor;
  }

  Linear times(Wide factor) const {
    Linear result;
    result.add(*this, factor);
    return result;
  }

  Linear without(const Term& term) const {
    Linear result = *this;
    result.add(term.atom, -term.coefficient);
    return result;
  }

  Wide coefficient_of(const Value& atom) const {
    for (const Term& term : terms)
      if (term.atom == atom) return term.coefficient;
    return 0;
  }

  /// An index expression. Arithmetic wraps, so it equals this form modulo 2^64.
  Value value() const {
    Value sum;
    Wide rest = constant;
    const auto scaled = [](const Value& atom, Wide factor) {
      const Value widened = convert(index_type, atom);
      return factor == 1 ? widened : widened * integer(index_type, factor);
    };
    for (const Term& term : terms)
      if (term.coefficient > 0)
        sum = sum ? sum + scaled(term.atom, term.coefficient) : scaled(term.atom, term.coefficient);
    if (!sum) sum = integer(index_type, std::exchange(rest, 0));
    for (const Term& term : terms)
      if (term.coefficient < 0) sum = sum - scaled(term.atom, -term.coefficient);
    return rest == 0 ? sum : rest > 0 ? sum + integer(index_type, rest) : sum - integer(index_type, -rest);
  }
};

/// Opens sums and constant multiples, wherever `is_open` allows, and takes anything else as an atom.
/// A long sum is opened only in part, which keeps the work for each node bounded.
template <class Open> Linear linearize(const Value& root, const Open& is_open) {
  constexpr Wide largest_factor = Wide{1} << 50;
  Linear form;
  int budget = 48;
  const auto add = [&](const auto& self, const Value& value, Wide factor) -> void {
    if (const auto known = as_integer(value)) {
      form.constant += *known * factor;
      return;
    }
    const bool is_multiple = value.is(Kind::mul) && as_integer(value[1]);
    const Wide multiple = is_multiple ? as_integer(value[1]).value_or(1) : 1;
    const bool is_sum = value.is(Kind::add) || value.is(Kind::sub);
    const bool is_linear = is_sum || value.is(Kind::negate) || (value.is(Kind::cast) && value[0].type().is_integer()) ||
                           (is_multiple && magnitude(multiple * factor) <= largest_factor);
    if (!is_linear || --budget < 0 || !is_open(value)) {
      form.add(value, factor);
      return;
    }
    self(self, value[0], value.is(Kind::negate) ? -factor : factor * multiple);
    if (is_sum) self(self, value[1], value.is(Kind::add) ? factor : -factor);
  };
  add(add, root, 1);
  return form;
}

/// The form of an index expression modulo 2^64, which needs no knowledge of ranges.
inline Linear modular_form(const Value& value) {
  return linearize(value, [](const Value& node) { return !node.is(Kind::cast); });
}

} // namespace weft::detail
