// Turns the reductions in a procedure's expressions into loops.
//
// `h[k]` cannot be loaded where it is written, since nothing has bound `k` yet. So it waits, and the next statement
// that could change memory leaves a gap in front of itself. A reduction that turns up later goes into that gap:
//
//   s = sum(h[k], k);  h[0] = 1;  h[1] = s   ->   { total = 0;  for k: total += h[k] }  h[0] = 1;  h[1] = total
#pragma once

#include "weft/ir/guards.hpp"
#include "weft/language/open_blocks.hpp"
#include "weft/language/recorder.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail {

class ReductionUnfolder {
public:
  ReductionUnfolder(Recorder& recorder, OpenBlocks& blocks) : recorder_(recorder), blocks_(blocks) {}

  /// Whether `value` uses an axis that a reduction has yet to bind.
  bool is_unbound(const Value& value) const {
    return any_of(free_variables(value), [&](const Value& used) {
      return subject<Symbol>(used).role == SymbolRole::local && !blocks_.has_declared(*used->subject);
    });
  }

  /// `name` is that of an element which is unbound.
  void wait(const Value& name) {
    if (depth_ == 0) waiting_.push_back(name);
  }

  /// To be called before each statement that could change memory.
  void leave_gap() {
    if (waiting_.empty() || depth_ > 0) return;
    const OpenBlocks::Gap gap = blocks_.leave_gap();
    for (const Value& name : std::exchange(waiting_, {})) gaps_[name] = gap;
  }

  /// `root` with the name of a result in place of each reduction.
  Value operator()(const Value& root) {
    if (!root.has(Feature::reduce)) return root;
    const HiddenReductions hidden({root});
    const auto is_stand_in = [&](const Value& node) { return hidden.is_stand_in(node); };
    const auto replace = [&](const Value& stand_in, const Value& guard) { return reduced(hidden[stand_in], guard); };
    return GuardedRewriter(is_stand_in, replace)(hidden.outlines, always())[0];
  }

private:
  bool is_waiting(const Value& node) const {
    return is_marker(node, Marker::recalled) && !blocks_.has_declared(*node[1]->subject);
  }

  /// A reduction inside `outer` that uses none of its axes has a place of its own.
  bool stands_apart(const Value& node, const Value& outer) const {
    return node.is(Kind::reduce) && node.get() != outer.get() && !is_unbound(node);
  }

  const OpenBlocks::Gap* gap_after(const Value& element) const {
    const auto* found = gaps_.find(element[1]);
    return found ? &found->second : nullptr;
  }

  /// Where memory is as it was when `reduction` was written. Null if that is still so.
  const OpenBlocks::Gap* gap_for(const Value& reduction) const {
    const OpenBlocks::Gap* gap = nullptr;
    walk(reduction, [&](const Value& node) {
      if (is_waiting(node)) gap = gap_after(node);
      return !stands_apart(node, reduction);
    });
    return gap;
  }

  void require_one_moment(const Value& reduction, const OpenBlocks::Gap* gap) const {
    const auto room_in = [](const OpenBlocks::Gap* any) { return any ? any->room : nullptr; };
    for (const Value& node : collect(reduction, Feature::call, Kind::call))
      if (is_waiting(node) && room_in(gap_after(node)) != room_in(gap)) OpenBlocks::reject_later_value();
  }

  /// Takes out the inner reductions that have run already, or that must see memory as it was.
  Value without_earlier_parts(const Value& reduction) {
    ValueMap<Value> done;
    walk(reduction, [&](const Value& node) {
      if (!stands_apart(node, reduction)) return node.has(Feature::reduce);
      const bool is_earlier = blocks_.result_of(node) || gap_for(node);
      done[node] = is_earlier ? reduced(node, always()) : without_earlier_parts(node);
      return false;
    });
    return rewrite(
        reduction, [](const Value& node) { return node.has(Feature::reduce); }, [](const Value& node) { return node; },
        done);
  }

  Value reduced(const Value& node, Value guard) {
    if (const Value result = blocks_.result_of(node)) return result;
    const OpenBlocks::Gap* const gap = gap_for(node);
    Values results;
    const auto unfold = [&] {
      const auto is_too_new = [&](const Value& used) {
        return blocks_.has_declared(*used->subject) && !blocks_.is_visible(*used->subject);
      };
      if (any_of(variables_in(guard), is_too_new)) guard = always();
      const Value rest = without_earlier_parts(node);
      require_one_moment(rest, gap);
      results = as_loops(rest, guard);
    };
    if (gap) blocks_.fill(*gap, name_of(node), unfold);
    else unfold();
    for (std::size_t slot = 0; slot < results.size() && is_true(guard); ++slot)
      blocks_.remember(make(Kind::reduce, results[slot].type(), node->operands, node->subject, slot), results[slot]);
    return results[node->payload];
  }

  /// Runs just once the reductions in `values` that would be the same at each point of `axes`, and needed at each.
  Values without_invariants(const Values& values, const List<Span>& axes) {
    Value has_points = always();
    for (const Span& axis : axes) has_points = both(has_points, lt(axis.begin, axis.end));
    if (is_unbound(has_points) || has_points.has(Feature::invoke)) return values;
    const HiddenReductions hidden(values);
    const auto is_stand_in = [&](const Value& node) { return hidden.is_stand_in(node); };
    const auto replace = [&](const Value& stand_in, const Value& guard) {
      const Value& inner = hidden[stand_in];
      return is_true(guard) && !is_unbound(inner) && !has_effects(inner) ? reduced(inner, has_points) : inner;
    };
    return GuardedRewriter(is_stand_in, replace)(hidden.outlines, always());
  }

  /// Gives all the members of the tuple that `node` belongs to.
  Values as_loops(const Value& node, const Value& guard) {
    struct Inside {
      ~Inside() { --depth; }
      int& depth;
    } const inside{++depth_};
    auto unpacked = unpack_reduction(node);
    const Reduction& reduction = unpacked.first;
    Values& values = unpacked.second;
    const Values totals = transformed(
        values, [&](const Value& value) { return recorder_.declare_variable(zero(value.type()), name_of(node)); });
    const auto assign = [&](const Values& next) {
      for (std::size_t slot = 0; slot < totals.size(); ++slot) recorder_.store(totals[slot], next[slot]);
    };
    const auto current = [&] { return transformed(totals, [&](const Value& total) { return recorder_.load(total); }); };
    Substitution axes;
    const auto bound = [&](const Value& value) {
      return rewrite(axes(value), Feature::call, Kind::call,
                     [&](const Value& element) { return is_waiting(element) ? recorder_.load(element[0]) : element; });
    };
    const auto nest = [&](const auto& self, std::size_t next) -> void {
      if (next == reduction.axes.size())
        return assign(bound(bundle(reduction.reducer.combine(current(), values)))->operands);
      const Span& axis = reduction.axes[next];
      const auto iteration = [&](const Value& counter) {
        axes.bind(axis.variable, counter);
        self(self, next + 1);
      };
      recorder_.loop({}, bound(axis.begin), bound(axis.end), 0, iteration, Location());
    };
    const auto all = [&] {
      values = without_invariants(values, reduction.axes);
      assign(reduction.reducer.identity);
      nest(nest, 0);
    };
    recorder_.branch(guard, all, [] {}, Location());
    return transformed(current(), [&](const Value& total) {
      const Type type = reduction.result_for(total);
      return type == total.type() ? total : blocks_.named(loaded_variable("total", type), convert(type, total));
    });
  }

  Recorder& recorder_;
  OpenBlocks& blocks_;
  /// The names of the elements that wait: those with no statement after them yet, and the others.
  Values waiting_;
  ValueMap<OpenBlocks::Gap> gaps_;
  /// How many reductions are being turned into loops, one inside another.
  int depth_ = 0;
};

} // namespace weft::detail
