// Builds the nest of a tensorized stage: the ordinary one, with a microkernel in the place of its innermost loops.
//
// A tile at an edge still runs the microkernel, on operands that are padded with zeros. Where zeros would change the
// result, as in a maximum, or the edge is not straight, that tile runs the loops as they were written.
#pragma once

#include "weft/lower/build_nest.hpp"
#include "weft/lower/inline_stages.hpp"
#include "weft/lower/tensorize/tile_call.hpp"

#include <cstddef>
#include <string>
#include <utility>

namespace weft::detail::tensorize {

/// One microkernel in one schedule.
struct Use {
  const Counted& identity;
  const MicrokernelParts& parts;
  const Pattern& pattern;
  Location where;
};

[[noreturn]] inline void reject_mismatch(const Use& use, const std::string& stage, const std::string& loops,
                                         const std::string& difference) {
  fail(use.where, "cannot tensorize '{}' with '{}': {}.\nThe microkernel ({}): {}\nThe loops: {}",
       {stage, use.pattern.stage->name, difference, describe(use.parts.where), use.pattern.description(), loops});
}

class TileBuilder final : public NestBuilder {
public:
  /// `nest` ends with the tile's reduction loops, and then its spatial ones.
  static Block built(PlannedNest nest, const Layouts& layouts, const std::string& name, const Use& use,
                     const Machine& machine, Facts& facts) {
    const Pattern& pattern = use.pattern;
    const bool fits_registers = volume_of(pattern.stage->shape) <= most_unrolled;
    for (std::size_t axis = 0; axis < pattern.axes.size(); ++axis) {
      auto& [loop, role] = nest.loops[position_of(axis, pattern, nest)];
      // A loop that is shorter than the tile has an edge like any other.
      nest.constraints.push_back({lt(loop.variable, loop.end), role});
      loop.end = pattern.axes[axis].end;
      loop.width = static_cast<std::int64_t>(*as_integer(loop.end));
      loop.style.kind = axis + 1 == pattern.rank() && loop.width <= limits::lanes ? LoopKind::vectorized
                        : axis < pattern.rank() && fits_registers                 ? LoopKind::unrolled
                                                                                  : LoopKind::serial;
    }
    return TileBuilder(nest, layouts, name, use, machine, facts).build();
  }

private:
  static constexpr std::int64_t most_unrolled = 512;

  /// A constraint that cuts the tile straight across one axis.
  struct Edge {
    std::size_t axis;
    Value condition;
  };

  /// What the constraints say about the tile, in one iteration of the loops around it.
  struct Cuts {
    /// Those that the microkernel can run across.
    List<Edge> edges;
    /// The tile's first point is inside all of those.
    Value starts = always();
    /// The whole tile is inside all the others.
    Value is_regular = always();
  };

  TileBuilder(const PlannedNest& nest, const Layouts& layouts, const std::string& name, const Use& use,
              const Machine& machine, Facts& facts)
      : NestBuilder(nest, layouts, name, machine, facts), use_(use), pattern_(use.pattern),
        first_tiled_(count() - pattern_.axes.size()) {
    for (std::size_t axis = 0; axis < pattern_.axes.size(); ++axis) {
      tile_.push_back(loop(position_of(axis, pattern_, nest)).span());
      variables_.push_back(tile_.back().variable);
    }
  }

  /// The loop for one of the pattern's axes.
  static std::size_t position_of(std::size_t axis, const Pattern& pattern, const PlannedNest& nest) {
    return nest.loops.size() - pattern.rank() + axis - (axis < pattern.rank() ? 0 : pattern.axes.size());
  }

  Block compute_elements() override {
    return loops(0, first_tiled_, Part::all, [&] {
      return run(Routine::body, load_tuple(layouts_, element_)[0],
                 [&] { return store_tuple(layouts_, element_, nest_.definition.values); });
    });
  }

  bool runs_body() const { return first_reduction_ == first_tiled_ && use_.parts[Routine::body]; }

  /// Ahead of a body, the identity is only for the tiles that the body does not take.
  Block reset_tile(const Layouts& tile, const Values& indices) override {
    if (!use_.parts[Routine::reset] || runs_body()) return NestBuilder::reset_tile(tile, indices);
    return aside(loops(first_accumulated_, first_tiled_, Part::spatial,
                       [&] { return call(Routine::reset, {result_at(load_tuple(tile, indices)[0])}); }));
  }

  Block update_tile(const Layouts& tile, const Values& indices) override {
    return loops(first_accumulated_, first_tiled_, Part::all, [&] {
      return run(runs_body() ? Routine::body : Routine::update, load_tuple(tile, indices)[0],
                 [&] { return update(tile, indices); });
    });
  }

  Block build_inner(const PlannedNest& inner, const Layouts& layouts) override {
    return TileBuilder(inner, layouts, name_, use_, machine_, facts_).build();
  }

  Binding result_at(const Value& place) const {
    return {{variables_.begin(), variables_.begin() + pattern_.rank()}, place};
  }

  Block call(Routine routine, const Bindings& tiles) const {
    return tile_call(use_.identity, routine, tiles, use_.parts.tiles);
  }

  /// One tile, whose results go to `place`. `plain` is the statement of its loops.
  Block run(Routine routine, const Value& place, Body plain) {
    Cuts cuts = find_cuts();
    Bindings whole{result_at(place)};
    Bindings padded;
    {
      const Facts::Scope scope(facts_);
      facts_.assume(cuts.starts);
      for (const Span& axis : tile_) facts_.enter(axis);
      append(whole, match());
      padded = padded_at(cuts.edges, whole);
    }
    Block block = call(routine, whole);
    if (!is_same(whole, padded)) block = block_of(If{is_whole(cuts.edges), std::move(block), call(routine, padded)});
    if (!is_true(cuts.is_regular))
      block = block_of(If{cuts.is_regular, std::move(block), loops(first_tiled_, count(), Part::all, plain)});
    return is_true(cuts.starts) ? block : block_of(If{cuts.starts, std::move(block), {}});
  }

  Bindings match() const {
    Matcher matcher(pattern_, variables_, facts_);
    if (matcher.matches(nest_.definition)) return matcher.bindings();
    Definition shown = nest_.definition;
    Simplifier simplifier(facts_);
    shown.axes = transformed(shown.axes, [&](const Value& axis) { return simplifier(axis); });
    shown.transform([&](const Value& value) { return legible(value, simplifier); });
    List<std::string> ranges;
    for (const Span& axis : tile_) ranges.push_back(to_string(lt(axis.variable, axis.end)));
    reject_mismatch(use_, name_, text("{}, for {}", {formula_of(name_, shown), join(ranges)}), matcher.difference());
  }

  static bool is_same(const Bindings& a, const Bindings& b) {
    for (std::size_t i = 0; i < a.size(); ++i)
      if (a[i].element != b[i].element) return false;
    return true;
  }

  Value at_last(const Edge& edge) const {
    return substitute(edge.condition, variables_[edge.axis], tile_[edge.axis].end - 1);
  }

  Value is_whole(const List<Edge>& edges) const {
    Value result = always();
    for (const Edge& edge : edges) result = both(result, at_last(edge));
    return result;
  }

  static bool is_ordering(const Value& condition) {
    return (condition.is(Kind::less) || condition.is(Kind::less_equal)) && condition[0].type() == index_type;
  }

  Optional<Edge> as_edge(const Value& condition) const {
    if (!is_ordering(condition) || depends_on_any(condition[1], variables_)) return {};
    const Linear form = modular_form(condition[0]);
    for (std::size_t axis = 0; axis < variables_.size(); ++axis)
      if (const Term term{variables_[axis], form.coefficient_of(variables_[axis])};
          term.coefficient > 0 && !depends_on_any(form.without(term).value(), variables_))
        return Edge{axis, condition};
    return {};
  }

  Value throughout_tile(const Value& condition) const {
    if (!is_ordering(condition)) return literal(false);
    return binary(condition->kind, bounds_over(condition[0], tile_, facts_).high,
                  bounds_over(condition[1], tile_, facts_).low);
  }

  Cuts find_cuts() const {
    Cuts cuts;
    for (const LoopSpace::Constraint& constraint : nest_.constraints) {
      if (owner(constraint) < first_tiled_) continue;
      const Value& condition = constraint.condition;
      const Optional<Edge> edge = as_edge(condition);
      if (!depends_on_any(condition, variables_)) {
        cuts.starts = both(cuts.starts, condition);
      } else if (!edge) {
        cuts.is_regular = both(cuts.is_regular, throughout_tile(condition));
      } else if (!is_true(simplify(at_last(*edge), facts_))) {
        cuts.starts = both(cuts.starts, substitute(condition, variables_[edge->axis], index(0)));
        if (can_pad(*edge, constraint.role)) cuts.edges.push_back(*edge);
        else cuts.is_regular = both(cuts.is_regular, at_last(*edge));
      }
    }
    cuts.starts = simplify(cuts.starts, facts_);
    cuts.is_regular = simplify(cuts.is_regular, facts_);
    return cuts;
  }

  /// The dimension of the operand that `access` reads along `axis` alone, or its rank.
  std::size_t dimension_along(std::size_t axis, const Value& access) const {
    const Values indices = indices_of(access);
    return static_cast<std::size_t>(detail::find(indices.begin(), indices.end(), pattern_.axes[axis].variable) -
                                    indices.begin());
  }

  /// The edge must cut each operand straight too, which it does not in a sliding window. Beyond an edge of the
  /// reduction, each term must then come to the identity.
  bool can_pad(const Edge& edge, LoopRole role) const {
    const bool is_spatial_axis = edge.axis < pattern_.rank();
    if (is_spatial_axis != (role == LoopRole::spatial)) return false;
    ValueMap<Value> zeros;
    for (const Ref<Stage>& operand : pattern_.operands) {
      const Values reads = pattern_.reads_of(operand);
      if (!depends_on(bundle(reads), pattern_.axes[edge.axis].variable)) continue;
      if (reads.size() > 1 || dimension_along(edge.axis, reads[0]) == operand->shape.size()) return false;
      zeros[reads[0]] = zero(reads[0].type());
    }
    if (is_spatial_axis) return true;
    const Value term = rewrite(
        pattern_.value(), [](const Value& node) { return node.has(Feature::read); },
        [](const Value& node) { return node; }, zeros);
    return reducer().order != Order::fixed && simplify(term, facts_) == pattern_.reducer()->identity[0];
  }

  /// Whether `element` can be evaluated at any `coordinate`, as where a packed operand has whole panels.
  bool is_safe_along(const Value& coordinate, const Value& element) const {
    bool is_safe = true;
    walk(element, [&](const Value& node) {
      if (!depends_on(node, coordinate)) return false;
      if (node.is(Kind::checked) || node.is(Kind::invoke)) is_safe = false;
      if (!node.is(Kind::read)) return true;
      const Facts::Scope scope(facts_);
      facts_.assume(guard_of(node));
      const Values& shape = subject<Stage>(node).shape;
      for (std::size_t axis = 0; axis < shape.size(); ++axis)
        if (depends_on(bundle({node[axis], guard_of(node)}), coordinate))
          is_safe = is_safe && facts_.proves(within(node[axis], shape[axis]));
      return true;
    });
    return is_safe;
  }

  Bindings padded_at(const List<Edge>& edges, Bindings tiles) const {
    // Accumulators are whole tiles, of which only the part inside is stored.
    Value& place = tiles[0].element;
    for (const Edge& edge : edges)
      if (!pattern_.reducer()) place = with_guard(place, both(guard_of(place), edge.condition));
    for (std::size_t i = 0; i < pattern_.operands.size(); ++i) {
      auto& [coordinates, element] = tiles[i + 1];
      const Value access = pattern_.reads_of(pattern_.operands[i])[0];
      const Facts::Scope scope(facts_);
      for (std::size_t axis = 0; axis < coordinates.size(); ++axis)
        facts_.enter({coordinates[axis], index(0), pattern_.operands[i]->shape[axis]});
      Value inside = always();
      for (const Edge& edge : edges) {
        const std::size_t dimension = dimension_along(edge.axis, access);
        if (dimension == coordinates.size()) continue;
        if (edge.axis < pattern_.rank() && is_safe_along(coordinates[dimension], element)) continue;
        inside = both(inside, substitute(edge.condition, variables_[edge.axis], coordinates[dimension]));
      }
      if (is_true(inside)) continue;
      // A read is 0 where its guard is false.
      element = element.is(Kind::read) ? under_guard(element, inside)
                                       : choose(inside, under_guard(element, inside), zero(element.type()));
    }
    return tiles;
  }

  const Use& use_;
  const Pattern& pattern_;
  std::size_t first_tiled_;
  /// In the order of the pattern's axes.
  List<Span> tile_;
  Values variables_;
};

} // namespace weft::detail::tensorize
