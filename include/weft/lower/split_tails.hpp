// Separates the steady state of each innermost nest, where vectors and tiles are full and no read is
// near a boundary, from the general case. No nest is copied more than twice.
//
//   for xo in [0, ceildiv(n, 8)): lanes [0, min(n - xo * 8, 8))
//   ->   for xo in [0, n / 8): lanes [0, 8);   for xo in [n / 8, ceildiv(n, 8)): as before
#pragma once

#include "weft/analysis/bounds.hpp"
#include "weft/lower/simplify_loops.hpp"

#include <utility>

namespace weft::detail {

/// Finds the conditions under which a block of short loops is in its steady state.
class SteadyState {
public:
  /// `site`, if any, is the variable of the loop around `block`. The conditions stay assumed in `facts`.
  SteadyState(Block& block, const Value& site, Facts& facts)
      : facts_(facts), outermost_level_(site ? site->level : UINT64_MAX) {
    visit(block);
  }

  const Values& conditions() const { return accepted_; }

  /// Whether a short loop over vectors always meets an edge, as one along a short row does. It must be split itself.
  bool spans_an_edge() const { return spans_an_edge_; }

  /// `block` with each loop whole that the conditions fill. Where an index is a product of sizes, simplifying could not
  /// show that again.
  Block filled(Block block) const {
    for_each_statement(block, [&](Statement& statement) {
      if (Loop* loop = statement.as<Loop>(); loop && loop->has_width() && contains(granted_, is_full(*loop)))
        loop->end = index(loop->width);
    });
    return block;
  }

private:
  static Value is_full(const Loop& loop) { return le(index(loop.width), loop.end); }

  bool varies(const Value& value) const {
    return value->level >= outermost_level_ ||
           any_of(loops_, [&](const Span& loop) { return depends_on(value, loop.variable); });
  }

  /// Asks for `condition` in every iteration of the inner loops, unless that contradicts an earlier wish.
  void prefer(const Value& condition) {
    if (!seen_.insert(condition)) return;
    bool is_granted = true;
    for (const Value& part : conjuncts(condition)) {
      Values excesses;
      {
        const Facts::Scope scope(facts_);
        for (const Span& loop : loops_) facts_.enter(loop);
        const List<Linear> forms = facts_.inequalities(simplify(part, facts_)).value_or(List<Linear>{});
        for (const Linear& form : forms)
          if (facts_.fits(form) && !reads_memory(form.value())) excesses.push_back(form.value());
        is_granted = is_granted && !forms.empty() && excesses.size() == forms.size();
      }
      for (const Value& excess : excesses) {
        const Value wish = simplify(le(bounds_over(excess, loops_, facts_).high, 0), facts_);
        is_granted = is_granted && !is_zero(wish);
        spans_an_edge_ = spans_an_edge_ || (is_zero(wish) && depends_on_any(excess, over_vectors_));
        if (wish.is(Kind::constant)) continue;
        accepted_.push_back(wish);
        facts_.assume(wish);
      }
    }
    if (is_granted) granted_.push_back(condition);
  }

  /// In an address, the side of a clamp that moves is the one that holds away from the boundary.
  /// Of a select it is the first, and the other is then of no interest.
  void prefer_interior(const Value& node) {
    if (node.type() != index_type || node.is(Kind::load) || !varies(node) || !visited_.insert(node)) return;
    if (node.is(Kind::select) && varies(node[0])) {
      prefer(node[0]);
      return prefer_interior(node[1]);
    }
    for (const Value& operand : node->operands) prefer_interior(operand);
    if ((node.is(Kind::min) || node.is(Kind::max)) && varies(node[0]) != varies(node[1]))
      prefer(varies(node[0]) == node.is(Kind::min) ? le(node[0], node[1]) : le(node[1], node[0]));
  }

  void visit(Block& block) {
    for (Statement& statement : block) {
      for_each_load(statement, [&](const Value& access) {
        if (access.is(Kind::address)) return;
        prefer_interior(extract_lane(access[0], 0));
        prefer(extract_lane(guard_of(access), 0));
      });
      if (const auto* branch = statement.as<If>()) prefer(branch->condition);
      const Loop* loop = statement.as<Loop>();
      if (loop)
        loops_.push_back(loop->has_width() ? Span{loop->variable, loop->begin, index(loop->width)} : loop->span());
      if (loop && !loop->has_width() && loop->may_overrun) over_vectors_.push_back(loop->variable);
      for_each_block(statement, [&](Block& inner) { visit(inner); });
      if (loop) loops_.pop_back();
      if (loop && loop->has_width()) prefer(is_full(*loop));
    }
  }

  Facts& facts_;
  std::uint64_t outermost_level_;
  List<Span> loops_;
  /// The variables of the serial loops over elements.
  Values over_vectors_;
  bool spans_an_edge_ = false;
  Values accepted_;
  /// The wishes that the accepted conditions imply.
  Values granted_;
  ValueSet seen_;
  ValueSet visited_;
};

inline bool has_only_short_loops(Block& block, Facts& facts);

inline bool is_short(Statement& statement, Facts& facts) {
  constexpr Wide longest = 8;
  const Loop* loop = statement.as<Loop>();
  if (statement.as<Subroutine>()) return false;                      // so that it is never copied
  if (loop && loop->style.kind == LoopKind::vectorized) return true; // its lanes must keep to one path
  bool result = !loop || loop->has_width() ||
                (loop->style.kind == LoopKind::serial && facts.upper(loop->end - loop->begin) <= longest);
  if (result)
    for_each_block(statement, facts, [&](Block& inner) { result = result && has_only_short_loops(inner, facts); });
  return result;
}

inline bool has_only_short_loops(Block& block, Facts& facts) {
  return all_of(block, [&](Statement& statement) { return is_short(statement, facts); });
}

inline Block simplified_under(const Value& condition, Block block, Facts& facts) {
  const Facts::Scope scope(facts);
  facts.assume(condition);
  simplify_loops(block, facts);
  return block;
}

/// Conditions are sorted, so that neighbouring nests get the same test and can share one branch.
inline Block versioned(Values conditions, Block filled, Block block, Facts& facts) {
  if (conditions.empty()) return block;
  sort_stably(conditions, [](const Value& a, const Value& b) { return precedes(a, b); });
  const Value steady = conjunction(conditions);
  Block fast = simplified_under(steady, std::move(filled), facts);
  return block_of(If{steady, std::move(fast), std::move(block)});
}

inline Block split_loop(Loop loop, Facts& facts) {
  Values conditions;
  Block filled;
  {
    const Facts::Scope scope(facts);
    facts.enter(loop.span());
    const SteadyState state(loop.body, loop.variable, facts);
    conditions = state.conditions();
    filled = state.filled(loop.body);
  }
  Span steady = loop.span();
  Value invariant = always();
  bool divisible = loop.style.kind == LoopKind::serial && !reads_memory(loop.end - loop.begin) && !breaks(loop.body);
  bool varies = false;
  for (const Value& condition : conditions) {
    if (depends_on(condition, loop.variable)) {
      varies = true;
      divisible = divisible && narrow(steady, condition, facts);
    } else {
      invariant = both(invariant, condition);
    }
  }
  if (!varies) {
    Loop whole = loop;
    whole.body = std::move(filled);
    return versioned(conditions, block_of(std::move(whole)), block_of(std::move(loop)), facts);
  }
  const Facts::Scope scope(facts);
  if (!divisible) {
    facts.enter(loop.span());
    loop.body = versioned(conditions, std::move(filled), std::move(loop.body), facts);
    return block_of(std::move(loop));
  }
  const Value begin = steady.begin == loop.begin ? loop.begin : simplify(minimum(steady.begin, loop.end), facts);
  const Value end = simplify(choose(invariant, maximum(steady.end, begin), begin), facts);
  facts.enter(loop.span());
  Block parts;
  if (begin != loop.begin) parts.push_back(serial_loop({loop.variable, loop.begin, begin}, loop.body));
  parts.push_back(
      serial_loop({loop.variable, begin, end}, simplified_under(conjunction(conditions), std::move(filled), facts)));
  parts.push_back(serial_loop({loop.variable, end, loop.end}, std::move(loop.body)));
  return parts;
}

inline bool spans_an_edge(Block& body, const Value& site, Facts& facts) {
  const auto is_serial = [](Statement& inner) { return inner.as<Loop>() && !inner.as<Loop>()->has_width(); };
  const Facts::Scope scope(facts);
  return any_statement(body, is_serial) && SteadyState(body, site, facts).spans_an_edge();
}

inline void split_tails(Block& block, Facts& facts) {
  expand(block, [&](Statement& statement, Block& output) {
    Loop* loop = statement.as<Loop>();
    bool is_innermost = loop && !loop->has_width() && !loop->chunk_end;
    if (is_innermost)
      for_each_block(statement, facts, [&](Block& body) {
        is_innermost = has_only_short_loops(body, facts) && !spans_an_edge(body, loop->variable, facts);
      });
    if (is_innermost) return append(output, split_loop(std::move(*loop), facts));
    if (loop && loop->has_width() && is_short(statement, facts)) {
      Block nest = block_of(std::move(statement));
      Values conditions;
      Block filled;
      {
        const Facts::Scope scope(facts);
        const SteadyState state(nest, {}, facts);
        conditions = state.conditions();
        filled = state.filled(nest);
      }
      return append(output, versioned(std::move(conditions), std::move(filled), std::move(nest), facts));
    }
    for_each_block(statement, facts, [&](Block& inner) { split_tails(inner, facts); });
    output.push_back(std::move(statement));
  });
}

} // namespace weft::detail
