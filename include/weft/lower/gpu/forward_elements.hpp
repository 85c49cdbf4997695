// Runs the element-wise reader of a tile where each element is stored, so that the tile needs no memory. It is for a
// producer whose elements end up in the registers of whichever thread the hardware picks.
//
//   allocate t;  for i, j: t[8i + j] = v;  for y, x: C(y, x) = f(t[8y + x])   ->   for i, j: C(i, j) = f(v)
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/lower/gpu/nests.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail::gpu {

/// Loops and conditions directly inside one another.
struct PerfectNest {
  explicit PerfectNest(Statement& outermost) : body(block_of(outermost)) {
    while (body.size() == 1) {
      Loop* loop = body.front().as<Loop>();
      If* branch = body.front().as<If>();
      if (loop ? loop->style.is_for_gpu() : !branch || !branch->else_block.empty()) break;
      Block inner = std::exchange(loop ? loop->body : branch->then_block, {});
      if (loop) loops.push_back(*loop);
      else append(conditions, conjuncts(branch->condition));
      body = std::move(inner);
    }
  }

  /// Outermost first, with empty bodies.
  List<Loop> loops;
  Values conditions;
  Block body;
};

class ElementReader {
public:
  ElementReader(Statement& reader, Ref<Buffer> tile, Facts& facts) : nest_(reader), tile_(std::move(tile)) {
    const Facts::Scope scope(facts);
    for (const Loop& loop : nest_.loops) facts.enter(loop.span());
    Values accesses;
    for_each_statement(reader, [&](Statement& statement) {
      for_each_load(statement, [&](const Value& access) {
        if (buffer_of(access) == tile_ && !contains(accesses, access)) accesses.push_back(access);
      });
    });
    is_element_wise_ = accesses.size() == 1 && accesses[0].is(Kind::load) && is_true(guard_of(accesses[0])) &&
                       find_digits(simplify(accesses[0][0], facts), facts) && has_independent_iterations();
  }

  /// Whether each iteration reads an element of its own, and any thread may run it at any time.
  bool is_element_wise() const { return is_element_wise_; }

  /// The iteration that reads what `store` would have stored.
  Statement in_place_of(const Store& store, Facts& facts) const {
    Substitution iteration;
    Value rest = store.position - integer(index_type, offset_);
    for (const auto& [counter, stride] : digits_) {
      iteration.bind(counter, stride == 0 ? index(0) : simplify(floor_div(rest, integer(index_type, stride)), facts));
      if (stride > 0) rest = simplify(floor_mod(rest, integer(index_type, stride)), facts);
    }
    Value happens = eq(rest, 0);
    for (const Loop& loop : nest_.loops) happens = both(happens, inside(loop.span()));
    Statement result = If{both(happens, conjunction(nest_.conditions)), nest_.body, {}};
    Block block = block_of(std::move(result));
    transform_values(block, [&](const Value& value) {
      return rewrite(iteration(value), Feature::load, Kind::load,
                     [&](const Value& access) { return buffer_of(access) == tile_ ? store.value : access; });
    });
    return std::move(block.front());
  }

private:
  /// Whether the loops' variables are the digits of `position`, in a mixed radix.
  bool find_digits(const Value& position, Facts& facts) {
    Linear form = modular_form(position);
    for (const Loop& loop : nest_.loops) {
      digits_.push_back({loop.variable, form.coefficient_of(loop.variable)});
      form = form.without(digits_.back());
    }
    offset_ = form.constant;
    sort_stably(digits_, [](const Term& a, const Term& b) { return a.coefficient > b.coefficient; });
    Wide reached = 0;
    for (auto digit = digits_.rbegin(); digit != digits_.rend(); ++digit) {
      const Wide most = facts.upper(digit->atom);
      if (facts.lower(digit->atom) < 0 || (most > 0 && digit->coefficient <= reached)) return false;
      reached += digit->coefficient * most;
    }
    return form.terms.empty();
  }

  bool has_independent_iterations() {
    Buffers own, loaded, stored;
    const bool is_one_thread = !any_statement(nest_.body, [&](Statement& statement) {
      if (const auto* allocate = statement.as<Allocate>()) append(own, allocate->tenants);
      if (const auto* store = statement.as<Store>()) stored.push_back(store->buffer);
      for_each_load(statement, [&](const Value& access) { loaded.push_back(buffer_of(access)); });
      return deals_out_work(statement) || is_loop(statement, LoopKind::gpu_block);
    });
    return is_one_thread && all_of(stored, [&](const Ref<Buffer>& buffer) {
             return contains(own, buffer) || (buffer->scope == Scope::global && !contains(loaded, buffer));
           });
  }

  PerfectNest nest_;
  Ref<Buffer> tile_;
  /// The most significant first.
  List<Term> digits_;
  Wide offset_ = 0;
  bool is_element_wise_ = false;
};

} // namespace weft::detail::gpu
