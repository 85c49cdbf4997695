// Compares what some loops compute with a microkernel's computation, and finds what each operand stands for.
//
//   i32(a(k)) * i32(b(j, k))  against  i32(B(4 * ko + ki, ji)) * i32(A(i, 4 * ko + ki))
//   ->   a(x) = A(i, 4 * ko + x),  b(x, y) = B(4 * ko + y, x)
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/lower/tensorize/pattern.hpp"

#include <cstddef>
#include <string>
#include <utility>

namespace weft::detail::tensorize {

/// What stands for a tile: any expression of its coordinates.
struct Binding {
  Values coordinates;
  Value element;

  Value at(const Values& indices) const { return Substitution(coordinates, indices)(element); }
};

using Bindings = List<Binding>;

/// For an error: with simple indices, and otherwise as the user wrote it.
inline Value legible(const Value& value, Simplifier& simplifier) {
  return rewrite(value, Feature::read, Kind::read, [&](const Value& access) { return simplifier(access); });
}

class Matcher {
public:
  /// `loops` has a variable for each of the pattern's axes, whose range is among `facts`.
  Matcher(const Pattern& pattern, const Values& loops, Facts& facts)
      : pattern_(pattern), loops_(loops), simplifier_(facts) {
    for (std::size_t axis = 0; axis < loops.size(); ++axis) in_loops_.bind(pattern.axes[axis].variable, loops[axis]);
    state_.bindings.resize(pattern.operands.size());
  }

  bool matches(const Definition& definition) {
    if (definition.values.size() != 1) return differ(0, "the loops compute a tuple");
    if (has_effects(definition.values[0])) return differ(0, "the loops have a call_extern or a print");
    if (pattern_.reducer() && !matches(*pattern_.reducer(), definition.reduction->reducer)) return false;
    return matches(pattern_.value(), definition.values[0], 0);
  }

  const Bindings& bindings() const { return state_.bindings; }

  /// Where they differ, on the way that led furthest.
  const std::string& difference() const { return difference_; }

private:
  struct State {
    Bindings bindings;
    /// Pairs that are known to match, which keeps shared graphs from being walked as trees.
    ValueSet matched;
  };

  bool differ(std::size_t depth, std::string how) {
    const std::pair<std::size_t, std::size_t> progress{state_.matched.size(), depth};
    if (!difference_.empty() && progress <= furthest_) return false;
    furthest_ = progress;
    difference_ = std::move(how);
    return false;
  }

  bool differ(std::size_t depth, const Value& wanted, const Value& found) {
    const auto typed = [&](const Value& value) {
      return to_string(legible(value, simplifier_)) +
             (wanted.type() == found.type() ? "" : " of type " + to_string(value.type()));
    };
    return differ(depth, text("the microkernel has {} where the loops have {}", {typed(wanted), typed(found)}));
  }

  bool matches(const Reducer& wanted, const Reducer& found) {
    if (wanted.identity[0].type() != found.identity[0].type())
      return differ(0, text("the microkernel's totals are {}, and those of the loops {}",
                            {to_string(wanted.identity[0].type()), to_string(found.identity[0].type())}));
    in_loops_.bind(wanted.left[0], found.left[0]);
    in_loops_.bind(wanted.right[0], found.right[0]);
    if (!matches(wanted.combined[0], found.combined[0], 0)) return false;
    if (simplifier_(wanted.identity[0]) == simplifier_(found.identity[0])) return true;
    return differ(0, text("the microkernel starts from {}, and the loops from {}",
                          {to_string(wanted.identity[0]), to_string(found.identity[0])}));
  }

  static bool commutes(Kind kind) {
    return kind == Kind::add || kind == Kind::mul || kind == Kind::min || kind == Kind::max || kind == Kind::equal ||
           kind == Kind::not_equal || (kind >= Kind::bit_and && kind <= Kind::bit_xor);
  }

  static bool is_same_operation(const Value& a, const Value& b) {
    if (a->kind != b->kind || a->payload != b->payload || a->operands.size() != b->operands.size()) return false;
    if (have_one_subject(*a.get(), *b.get())) return true;
    if (!a.is(Kind::call) && !a.is(Kind::invoke)) return false;
    const auto &first = subject<Operation>(a), &second = subject<Operation>(b);
    return first.name == second.name && first.linkage == second.linkage && first.callable == second.callable &&
           first.declaration == second.declaration;
  }

  bool matches(const Value& wanted, const Value& found, std::size_t depth) {
    if (wanted.type() != found.type()) return differ(depth, wanted, found);
    const Value pair = bundle({wanted, found});
    if (state_.matched.contains(pair)) return true;
    if (!match_node(wanted, found, depth)) return false;
    state_.matched.insert(pair);
    return true;
  }

  bool match_node(const Value& wanted, const Value& found, std::size_t depth) {
    if (wanted.is(Kind::read)) return binds(wanted, simplifier_(found), depth);
    if (!wanted.has(Feature::read) && simplifier_(in_loops_(wanted)) == simplifier_(found)) return true;
    if (wanted->operands.empty() || !is_same_operation(wanted, found)) return differ(depth, wanted, found);
    if (commutes(wanted->kind)) {
      State before = state_;
      if (matches(wanted[0], found[0], depth + 1) && matches(wanted[1], found[1], depth + 1)) return true;
      state_ = std::move(before);
      return matches(wanted[0], found[1], depth + 1) && matches(wanted[1], found[0], depth + 1);
    }
    // The guard of a pure call only spares work.
    const std::size_t count = wanted->operands.size() - (wanted.is(Kind::invoke) ? 1 : 0);
    for (std::size_t i = 0; i < count; ++i)
      if (!matches(wanted[i], found[i], depth + 1)) return false;
    return true;
  }

  /// The first read of an operand says what it stands for: one axis of each index moves along that dimension, and all
  /// other loops stay at 0. That, and any other read, must then give `found` back.
  bool binds(const Value& access, const Value& found, std::size_t depth) {
    const Values indices = transformed(indices_of(access), in_loops_);
    Binding& binding = state_.bindings[pattern_.operand_of(access)];
    const bool is_first = !binding.element;
    if (is_first) {
      Substitution along(loops_, Values(loops_.size(), index(0)));
      binding.coordinates = fresh_axes(indices.size());
      for (std::size_t axis = 0; axis < indices.size(); ++axis)
        if (const Linear form = modular_form(indices[axis]); !form.terms.empty())
          along.bind(form.terms[0].atom, binding.coordinates[axis] - integer(index_type, form.constant));
      binding.element = along(found);
    }
    const Value expected = simplifier_(binding.at(indices));
    if (expected == found) return true;
    for (const Value& loop : loops_)
      if (is_first && depends_on(found, loop) && !depends_on(bundle(indices), loop))
        return differ(depth, text("{} changes along loop '{}', but the microkernel's {} does not",
                                  {to_string(found), name_of(loop), to_string(access)}));
    return differ(depth, text("the microkernel's {} would be {}, but the loops have {}",
                              {to_string(access), to_string(expected), to_string(found)}));
  }

  const Pattern& pattern_;
  const Values& loops_;
  Simplifier simplifier_;
  Substitution in_loops_;
  State state_;
  std::string difference_;
  std::pair<std::size_t, std::size_t> furthest_;
};

} // namespace weft::detail::tensorize
