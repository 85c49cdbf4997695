// Schedules the contractions that have no schedule, on a CPU, together with the stages that are best computed while
// their results are in the cache.
//
//   out = max(A B + bias, 0)      for each block:  for each strip of rows:  A B;  out
//   out = softmax(Q K) V          for each block:  for each strip of rows:  Q K;  softmax;  that times V;  out
#pragma once

#include "weft/autoschedule/choose_blocking.hpp"
#include "weft/autoschedule/choose_loops.hpp"
#include "weft/autoschedule/derive_stages.hpp"
#include "weft/autoschedule/plan_contraction.hpp"
#include "weft/autoschedule/skinny_cases.hpp"
#include "weft/lower/inline_stages.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>

namespace weft::detail {

class ContractionScheduler {
public:
  ContractionScheduler(Pipeline& pipeline, const Machine& machine, Math math)
      : pipeline_(pipeline), machine_(machine), math_(math), facts_(pipeline.facts_at_call()) {}

  void schedule() {
    for (std::size_t i = pipeline_.steps.size(); i-- > 0;) {
      const Step& step = pipeline_.steps[i];
      Optional<Blocking> blocking = blocking_of(step);
      if (blocking && inline_operands(step)) blocking = blocking_of(step);
      if (blocking) schedule(step.stage, *blocking);
    }
    for (Step& step : pipeline_.steps)
      if (step.plan && step.plan->has_skinny_cases && !step.is_inlined())
        add_skinny_cases(step, machine_, math_, facts_);
  }

private:
  /// For each axis of a stage, the axis of the host that it runs along with, or `no_axis`.
  using Alignment = List<std::size_t>;

  /// A stage that is computed in the loops of a host.
  struct Guest {
    Ref<Stage> stage;
    Alignment along;
    Optional<Blocking> blocking{};
  };

  static bool can_plan(const Step& step) { return step.stage->is_computed() && !step.plan && !step.has_effects; }

  /// Whether it may also be part of a group. A stage that is addressed stays whole, and where it is.
  static bool is_free(const Step& step) { return can_plan(step) && !step.is_addressed; }

  Optional<Blocking> blocking_of(const Step& step) {
    return can_plan(step) ? choose_blocking(pipeline_, step, machine_, math_, facts_) : Optional<Blocking>();
  }

  /// None if `stage` cannot wait for its readers: it is an output or addressed, a schedule fetches it, or a procedure
  /// on the way might change what it reads.
  List<const Step*> readers_of(const Ref<Stage>& stage) const {
    List<const Step*> readers;
    bool is_past_procedure = false;
    for (std::size_t i = pipeline_.position(stage) + 1; i < pipeline_.steps.size(); ++i) {
      const Step& step = pipeline_.steps[i];
      is_past_procedure = is_past_procedure || step.definition.statements || step.is_addressed;
      if (step.plan && any_of(step.plan->prefetches, [&](const Prefetch& own) { return own.tensor == stage; }))
        return {};
      if (step.is_inlined() || !contains(producers_of(step.definition), stage)) continue;
      if (is_past_procedure) return {};
      readers.push_back(&step);
    }
    return pipeline_[stage].is_output || pipeline_[stage].is_addressed ? List<const Step*>() : readers;
  }

  /// Whether `producer` is best computed as `product` packs it. Unless it is cheap, that must be once for each element
  /// of a block, and one that follows a reduction belongs with that.
  bool suits_packing(const Step& producer, const Step& product) const {
    constexpr std::size_t cheap = 4, dearest = 64;
    if (!is_free(producer) || producer.definition.reduction || readers_of(producer.stage).size() != 1) return false;
    Values uses = product.definition.reads();
    erase_if(uses, [&](const Value& access) { return stage_of(access) != producer.stage; });
    const auto is_window = [](const Value& position) { return modular_form(position).terms.size() > 1; };
    const bool is_read_once = uses.size() == 1 && !any_of(indices_of(uses[0]), is_window);
    const auto is_free_stage = [&](const Ref<Stage>& stage) { return is_free(pipeline_[stage]); };
    return cost_of(producer.definition) <= (is_read_once ? dearest : cheap) &&
           bundle(producer.definition.values)->depth <= dearest &&
           !any_of(producers_of(producer.definition), is_free_stage);
  }

  /// Returns whether there were any.
  bool inline_operands(const Step& product) {
    bool found = false;
    for (const Ref<Stage>& stage : producers_of(product.definition)) {
      Step& producer = pipeline_[stage];
      if (!suits_packing(producer, product)) continue;
      producer.plan = default_plan(producer);
      producer.plan->placement = Placement::inlined;
      found = true;
    }
    if (found) inline_stages(pipeline_);
    return found;
  }

  static Alignment own_alignment(const Stage& host) {
    Alignment along;
    for (std::size_t axis = 0; axis < host.shape.size(); ++axis) along.push_back(axis);
    return along;
  }

  /// How all the reads of `stage` line up with the host, or null if it has a reader that is not in `group`.
  Optional<Alignment> alignment_in(const List<Guest>& group, const Ref<Stage>& stage) {
    Optional<Alignment> common;
    for (const Step* reader : readers_of(stage)) {
      const Guest* own =
          detail::find_if(group.begin(), group.end(), [&](const Guest& guest) { return guest.stage == reader->stage; });
      if (own == group.end()) return {};
      const Facts::Scope scope(facts_);
      for (const Span& loop : reader->domain()) facts_.enter(loop);
      const Values axes =
          transformed(reader->definition.axes, [&](const Value& axis) { return simplify(axis, facts_); });
      for (const Value& access : reader->definition.reads()) {
        if (stage_of(access) != stage) continue;
        Alignment along;
        for (const Value& position : indices_of(access)) {
          const Value* axis = detail::find(axes.begin(), axes.end(), simplify(position, facts_));
          const bool follows = axis != axes.end() && axis->is(Kind::variable);
          along.push_back(follows ? own->along[static_cast<std::size_t>(axis - axes.begin())] : no_axis);
          if (common && (*common)[along.size() - 1] != along.back()) along.back() = no_axis;
        }
        common = along;
      }
    }
    return common;
  }

  /// Whether tiles of the host repeat none of the guest's work, if they cut any axis but `whole`.
  static bool follows_all(const Alignment& along, const Lengths& host, std::size_t whole) {
    for (std::size_t axis = 0; axis < host.size(); ++axis)
      if (axis != whole && host[axis] > 1 && !contains(along, axis)) return false;
    return true;
  }

  /// The one reader of a product, where that takes each element once, and the product.
  List<Guest> with_epilogue(const Ref<Stage>& product, const Blocking& blocking) {
    const List<const Step*> readers = readers_of(product);
    if (readers.size() != 1 || !is_free(*readers[0]) || readers[0]->definition.reduction) return {};
    List<Guest> group{{readers[0]->stage, own_alignment(*readers[0]->stage)}};
    const Alignment along = alignment_in(group, product).value_or({});
    if (along.empty() || !follows_all(along, lengths_of(*readers[0]), no_axis) || along[blocking.column] == no_axis ||
        along[blocking.row] == no_axis)
      return {};
    group.push_back({product, along, blocking});
    return group;
  }

  /// Adds the other products that only the host reads, element by element, as a gated unit does.
  void add_siblings(List<Guest>& group) {
    const Guest first = group.back();
    for (const Ref<Stage>& producer : producers_of(pipeline_[group[0].stage].definition)) {
      if (producer == first.stage || alignment_in(group, producer).value_or({}) != first.along) continue;
      const Optional<Blocking> blocking = blocking_of(pipeline_[producer]);
      if (blocking && blocking->row == first.blocking->row && blocking->column == first.blocking->column)
        group.push_back({producer, first.along, blocking});
    }
  }

  /// The stages from a shallow product to the last one of `group`, if that needs only whole rows of each. The result of
  /// such a product is much larger than what it reads, and so should never be stored whole.
  List<Guest> chain_before(List<Guest> group, const Blocking& last) {
    constexpr std::size_t most_stages = 10;
    constexpr std::int64_t deepest = 256;
    const std::size_t known = group.size(), columns = group.back().along[last.column];
    const Lengths host = lengths_of(pipeline_[group[0].stage]);
    const Lengths spatial(host.begin(), host.begin() + group[0].along.size());
    bool has_statistic = false;
    for (std::size_t i = pipeline_.position(group[0].stage); i-- > 0 && group.size() < most_stages;) {
      const Step& step = pipeline_.steps[i];
      if (step.stage == group[known - 1].stage) continue;
      const Alignment along = is_free(step) ? alignment_in(group, step.stage).value_or({}) : Alignment();
      std::size_t whole = 0;
      for (std::size_t axis = 0; axis < along.size(); ++axis)
        whole += along[axis] == no_axis && length_of(step.stage->shape[axis]) > 1 ? 1 : 0;
      if (along.empty() || whole > 1 || !follows_all(along, spatial, columns)) continue;
      group.push_back({step.stage, along, blocking_of(step)});
      const Optional<Blocking>& own = group.back().blocking;
      has_statistic = has_statistic || (step.definition.reduction && !own);
      if (!own) continue;
      const std::int64_t depth = volume_of(own->lengths, along.size(), own->lengths.size());
      const bool is_shallow = depth <= deepest || (depth == unknown_length && has_statistic);
      if (!is_shallow || along[own->column] != no_axis) break;
      return {group.begin() + known, group.end()};
    }
    return {};
  }

  void schedule(Ref<Stage> product, const Blocking& blocking) {
    List<Guest> group = with_epilogue(product, blocking);
    const List<Guest> alone{{product, own_alignment(*product), blocking}};
    List<Guest> chain;
    if (is_free(pipeline_[product]) && blocking.has_rows() && !blocking.packed_for_columns.empty())
      chain = chain_before(group.empty() ? alone : group, blocking);
    if (!chain.empty() && knob(pipeline_, product, "chains", 1, {0}) == 0) chain = {};
    if (group.empty() && chain.empty()) {
      Step& step = pipeline_[product];
      step.plan = plan_contraction(step, blocking, sharing_in(blocking));
      step.plan->has_skinny_cases = wants_skinny_cases(step, blocking);
      return;
    }
    if (group.empty()) {
      const auto [accumulator, out] = add_write_cache(pipeline_, product);
      group = {{out, alone[0].along}, {accumulator, alone[0].along, blocking}};
    }
    if (chain.empty()) add_siblings(group);
    append(group, chain);
    schedule_group(group, !chain.empty());
  }

  bool wants_skinny_cases(const Step& step, const Blocking& usual) {
    return !usual.packed_for_columns.empty() && !skinny_cases(step, machine_, math_, facts_).empty() &&
           knob(pipeline_, step.stage, "skinny_cases", 1, {0}) != 0;
  }

  Sharing sharing_in(const Blocking& blocking) const {
    return blocking.is_shared && blocking.tasks() < machine_.threads ? Sharing::rows : Sharing::nothing;
  }

  /// Whether the columns of every product can stay packed, over their whole depth, while strips of rows go by.
  bool can_keep_packs(const List<Guest>& group, const Lengths& block) const {
    Wide bytes = 0;
    for (const Guest& guest : group) {
      if (!guest.blocking) continue;
      const Blocking& own = *guest.blocking;
      Lengths factors{own.column_bytes};
      List<std::size_t> columns = own.outer_columns;
      columns.push_back(own.column);
      for (const std::size_t axis : columns)
        factors.push_back(
            std::min(own.lengths[axis], guest.along[axis] == no_axis ? unknown_length : block[guest.along[axis]]));
      bytes += volume_of(factors, 0, factors.size());
    }
    return bytes <= machine_.second_cache_bytes * 5 / 8;
  }

  /// The blocks of the host, which are those of its product, except that a chain needs whole rows.
  Lengths blocks_of_host(const List<Guest>& group, bool is_chain) const {
    const Guest& product = group[1];
    const Blocking& blocking = *product.blocking;
    const Lengths lengths = lengths_of(pipeline_[group[0].stage]);
    Lengths block(lengths.size(), 1);
    for (std::size_t axis = 0; axis < product.along.size(); ++axis)
      if (product.along[axis] != no_axis) block[product.along[axis]] = blocking.block[axis];
    if (!is_chain) return block;
    const std::size_t rows = product.along[blocking.row], columns = product.along[blocking.column];
    for (std::size_t axis = 0; axis < block.size(); ++axis) block[axis] = axis == columns ? lengths[axis] : 1;
    // A block that packs for itself holds all its rows of each stage.
    constexpr std::int64_t with_strips = 512, without = 192;
    const std::int64_t usual = can_keep_packs(group, block) ? with_strips : without;
    const std::int64_t most = knob(pipeline_, product.stage, "chain_rows", usual, {usual / 2, usual * 2});
    Lengths others = lengths;
    others[rows] = others[columns] = 1;
    const bool needs_parts = blocking.is_shared && volume_of(others, 0, others.size(), 1) % machine_.threads != 0;
    const std::int64_t part = block_for_count(lengths[rows], needs_parts ? machine_.threads : 1, blocking.tile.rows);
    block[rows] = even_block(lengths[rows], std::min(most, part), blocking.tile.rows);
    return block;
  }

  /// The host comes first in `group`, then a product that it reads.
  void schedule_group(const List<Guest>& group, bool is_chain) {
    Step& host = pipeline_[group[0].stage];
    const Blocking& first = *group[1].blocking;
    const std::size_t rows = group[1].along[first.row], columns = group[1].along[first.column];
    const Lengths lengths = lengths_of(host);
    const Lengths block = blocks_of_host(group, is_chain);
    NestWriter nest(host);
    nest.cut_blocks(lengths, block, is_chain ? rows : columns, first.is_shared, is_chain ? 1 : first.column_parts,
                    first.tile.columns);
    const LoopId blocks = nest.last();

    const bool has_strips = first.has_rows() && nest.has_left(rows) && can_keep_packs(group, block);
    Lengths strip = block;
    if (has_strips) {
      for (const std::size_t axis : first.outer_rows)
        if (const std::size_t own = group[1].along[axis]; own != no_axis && nest.has_left(own)) {
          nest.take(own);
          strip[own] = 1;
        }
      std::int64_t unit = 1;
      for (const Guest& guest : group) unit = guest.blocking ? std::lcm(unit, guest.blocking->tile.rows) : unit;
      strip[rows] = unit * knob(pipeline_, host.stage, "strip_tiles", 1, {2, 4, 8, 16});
      nest.cut(rows, strip[rows], "_strip");
    }
    const Sharing sharing = is_chain ? Sharing::nothing : sharing_in(first);
    if (has_strips && sharing == Sharing::rows) nest.share(nest.last());
    const Site site{host.stage, nest.plan.loops[nest.last()].name, host.stage->where};
    for (std::size_t i = 1; i < group.size(); ++i) {
      Guest guest = group[i];
      if (is_chain && guest.blocking) guest.blocking->prefetched = {};
      if (has_strips && guest.blocking) nest.pack(std::exchange(guest.blocking->packed_for_columns, {}), blocks);
      place(guest, site, strip, has_strips, has_strips ? Sharing::nothing : sharing);
    }
    finish_host(nest, host);
  }

  void place(Guest guest, const Site& site, const Lengths& strip, bool is_packed, Sharing sharing) {
    Step& step = pipeline_[guest.stage];
    Lengths lengths = lengths_of(step);
    for (std::size_t axis = 0; axis < guest.along.size(); ++axis)
      if (guest.along[axis] != no_axis) lengths[axis] = std::min(lengths[axis], strip[guest.along[axis]]);
    if (guest.blocking) {
      Blocking& own = *guest.blocking;
      own.is_shared = false;
      own.column_parts = 1;
      own.lengths = lengths;
      for (std::size_t axis = 0; axis < guest.along.size(); ++axis)
        if (guest.along[axis] != no_axis && own.block[axis] > 1) own.block[axis] = lengths[axis];
      if (is_packed) own.block[own.column] = own.packed_columns = lengths[own.column];
      if (is_packed) own.block[own.depth] = lengths[own.depth];
      step.plan = plan_contraction(step, own, sharing);
      step.plan->has_skinny_cases = wants_skinny_cases(step, own);
    } else {
      step.plan = LoopChooser(pipeline_, step, lengths, machine_, math_).inside();
    }
    step.plan->placement = Placement::at_site;
    step.plan->compute_site = site;
  }

  /// The host's own work on a strip.
  void finish_host(NestWriter& nest, Step& host) const {
    std::size_t last = host.stage->shape.size() - 1;
    while (last > 0 && !nest.has_left(last)) --last;
    for (std::size_t axis = 0; axis < last; ++axis)
      if (nest.has_left(axis)) nest.take(axis);
    constexpr std::int64_t vectors = 2;
    if (nest.has_left(last)) nest.vectorize(last, vectors * natural_lanes(host.definition, machine_));
    host.plan = std::move(nest.plan);
  }

  Pipeline& pipeline_;
  const Machine& machine_;
  Math math_;
  Facts facts_;
};

/// Stages must have been inlined.
inline void schedule_contractions(Pipeline& pipeline, const Machine& machine, Math math) {
  ContractionScheduler(pipeline, machine, math).schedule();
}

} // namespace weft::detail
