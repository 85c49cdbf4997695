// Works out the region of a stage from those of its readers, where they are plain boxes. That is quicker than bounding
// its reads over their split loops, and gives bounds that stay short along a chain of stages.
//
//   B over [x, min(x + 64, n)),  B(i) = A(max(i - 1, 0)) + A(min(i + 1, n - 1))   ->   [max(x - 1, 0), min(x + 65, n))
#pragma once

#include "weft/analysis/region.hpp"
#include "weft/lower/check_sites.hpp"
#include "weft/lower/plan_loops.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail {

/// `bound + offset`, with the sum moved inside any minimum or maximum, and without the operands that cannot decide.
inline Value flattened(const Value& bound, Wide offset, Facts& facts, int depth = 0) {
  constexpr int deepest = 4;
  Linear form = facts.exact_form(bound);
  form.constant += offset;
  const bool is_extreme = form.terms.size() == 1 && form.terms[0].coefficient == 1 &&
                          (form.terms[0].atom.is(Kind::min) || form.terms[0].atom.is(Kind::max)) &&
                          form.terms[0].atom.type() == index_type;
  const auto is_safe = [&](const Value& part) { return facts.range(part).largest_magnitude() <= limits::size << 8; };
  if (!is_extreme || depth == deepest || magnitude(form.constant) > limits::size ||
      !all_of(form.terms[0].atom->operands, is_safe))
    return simplify(bound + integer(index_type, offset), facts);
  const Kind kind = form.terms[0].atom->kind;
  const auto decides = [&](const Value& a, const Value& b) {
    return facts.proves(kind == Kind::min ? le(a, b) : le(b, a));
  };
  Values pending, kept;
  for (const Value& part : form.terms[0].atom->operands)
    pending.push_back(flattened(part, form.constant, facts, depth + 1));
  for (std::size_t i = 0; i < pending.size(); ++i) {
    const Value part = pending[i];
    if (part.is(kind)) {
      append(pending, part->operands);
    } else if (!any_of(kept, [&](const Value& other) { return decides(other, part); })) {
      erase_if(kept, [&](const Value& other) { return decides(part, other); });
      kept.push_back(part);
    }
  }
  Value result;
  for (const Value& part : kept) result = result ? binary(kind, result, part) : part;
  return result;
}

/// Adds to `ends` the bounds of what `reader` reads of `stage` to compute `box`.
inline void note_reads(const Step& reader, const Region& box, const Stage& stage, Facts& facts, RegionEnds& ends) {
  // The analyses take the newest variable for the innermost.
  List<Span> loops = reader.domain();
  Substitution renamed;
  for (std::size_t axis = 0; axis < loops.size(); ++axis) {
    const Span own = axis < box.size() ? box[axis] : Span{{}, renamed(loops[axis].begin), renamed(loops[axis].end)};
    const Value fresh = variable(name_of(loops[axis].variable));
    renamed.bind(loops[axis].variable, fresh);
    loops[axis] = {fresh, own.begin, own.end};
  }
  Values reads = reader.definition.reads();
  erase_if(reads, [&](const Value& access) { return access->subject.get() != &stage; });
  const Facts::Scope scope(facts);
  for (const Value& extent : stage.shape) facts.assume(lt(index(0), extent)); // or else any region of it is empty
  for (std::size_t axis = 0; axis < stage.shape.size(); ++axis) {
    Value low, high;
    {
      const Facts::Scope inside(facts);
      for (const Span& loop : loops) facts.enter(loop);
      Simplifier simplifier(facts);
      for (const Value& access : reads) {
        const Value position = simplifier(renamed(access[axis]));
        low = low ? simplifier(minimum(low, position)) : position;
        high = high ? simplifier(maximum(high, position)) : position;
      }
    }
    ends.lows[axis].push_back(flattened(bounds_over(low, loops, facts).low, 0, facts));
    ends.highs[axis].push_back(flattened(bounds_over(high, loops, facts).high, 0, facts));
  }
}

class KnownRegions {
public:
  explicit KnownRegions(const Pipeline& pipeline) : pipeline_(pipeline), placed_(pipeline.steps.size()) {}

  /// Whether every element of `step` is needed, wherever it is computed. Its readers have been asked about already.
  bool is_needed_whole(const Step& step, const List<const Step*>& readers, Facts& facts) {
    const auto reads_all = [&](const Step* reader) {
      if (!of(*reader).is_whole) return false;
      RegionEnds ends(*step.stage);
      note_reads(*reader, whole_region(*reader->stage), *step.stage, facts, ends);
      for (std::size_t axis = 0; axis < ends.lows.size(); ++axis)
        if (!facts.proves(both(le(ends.lows[axis][0], 0), le(step.stage->shape[axis] - 1, ends.highs[axis][0]))))
          return false;
      return true;
    };
    return of(step).is_whole =
               step.is_output || (!contains(step.stage->shape, index(open_extent)) && any_of(readers, reads_all));
  }

  void note(const Step& step, const Region& region, const PlannedNest& nest) {
    Placed& placed = of(step);
    placed.region = region;
    placed.nest = nest;
    placed.is_box = !step.definition.reduction || is_true(step.definition.reduction->where);
  }

  /// What `readers` need of `guest` at its site, if each of them is its host or is computed at that site too.
  Optional<Region> at_site(const Step& guest, const List<const Step*>& readers, Facts& facts) {
    const Site& site = *guest.plan->compute_site;
    if (readers.empty() || contains(guest.stage->shape, index(open_extent))) return {};
    RegionEnds ends(*guest.stage);
    for (const Step* reader : readers) {
      if (!of(*reader).is_box) return {};
      const Optional<Site>& own = reader->plan->compute_site;
      Optional<Region> box;
      if (reader->stage == site.stage) box = tile_of(of(*reader), position_of(site, guest, pipeline_), facts);
      else if (own && own->stage == site.stage && own->loop == site.loop) box = of(*reader).region;
      if (!box) return {};
      note_reads(*reader, *box, *guest.stage, facts, ends);
    }
    Region region = ends.region(*guest.stage, facts);
    for (Span& span : region) span = {{}, flattened(span.begin, 0, facts), flattened(span.end, 0, facts)};
    return region;
  }

private:
  struct Placed {
    bool is_whole = false;
    /// Whether it runs over all of `region`, and over all of its reduction's axes.
    bool is_box = false;
    Region region{};
    PlannedNest nest{};
  };

  Placed& of(const Step& step) { return placed_[pipeline_.position(step.stage)]; }

  /// The elements that one iteration of the loop at `position` computes, if it computes them whole.
  static Optional<Region> tile_of(const Placed& host, std::size_t position, Facts& facts) {
    const PlannedNest& nest = host.nest;
    List<Span> inner;
    Values variables;
    for (std::size_t i = 0; i < nest.loops.size(); ++i) {
      const bool is_spatial = nest.loops[i].role == LoopRole::spatial;
      if (i <= position && !is_spatial) return {};
      if (i <= position || !is_spatial) continue;
      inner.push_back(nest.loops[i].loop.span());
      variables.push_back(inner.back().variable);
    }
    Region tile;
    for (const Value& element : nest.definition.axes) {
      const Interval ends = bounds_over(element, inner, facts);
      Value end = ends.high + 1;
      if (facts.may_wrap(end)) return {};
      for (const auto& [condition, role] : nest.constraints) {
        if (role != LoopRole::spatial || !depends_on_any(condition[0], variables)) continue;
        const Value start = simplify(element - condition[0], facts), limit = start + condition[1];
        if (!depends_on_any(limit, variables) && !facts.may_wrap(limit)) end = minimum(end, limit);
      }
      tile.push_back({{}, ends.low, flattened(simplify(end, facts), 0, facts)});
    }
    return tile;
  }

  const Pipeline& pipeline_;
  /// By position in the pipeline.
  List<Placed> placed_;
};

} // namespace weft::detail
