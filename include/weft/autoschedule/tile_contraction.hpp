// Schedules a contraction for a GPU: a block takes a tile of the result and each thread a few rows by a few columns, in
// registers. The operands pass through shared memory, a few steps of the reduction at a time, and an element-wise
// reader of the result runs on the registers.
//
//   block, thread: { for ko: { shared A, B;  for k, i, j: acc(i, j) += A(i, k) * B(k, j) };  out(i, j) = f(acc(i, j)) }
#pragma once

#include "weft/autoschedule/contraction.hpp"
#include "weft/autoschedule/shared_copies.hpp"
#include "weft/lower/gpu/mark_tensor_cores.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail::gpu {

/// The stage that stores a contraction's elements, and which of its axes stands for each of the contraction's.
struct Epilogue {
  Ref<Stage> stage;
  List<LoopId> axes;
};

/// The only reader of `step`, if each of its elements reads just one, and no two the same.
inline Optional<Epilogue> find_epilogue(const Pipeline& pipeline, const Step& step) {
  List<const Step*> readers;
  for (const Step& other : pipeline.steps)
    if (!other.is_inlined() && contains(producers_of(other.definition), step.stage)) readers.push_back(&other);
  if (step.is_output || readers.size() != 1) return {};
  const Step& reader = *readers.front();
  const Values& own = reader.definition.axes;
  if (reader.plan || !reader.stage->is_computed() || reader.definition.reduction || reader.has_effects ||
      own.size() != step.stage->shape.size())
    return {};
  Facts facts = pipeline.facts_at_call();
  for (const Span& loop : reader.domain()) facts.enter(loop);
  Epilogue epilogue{reader.stage, {}};
  for (const Value& access : reads_from(reader.definition.reads(), step.stage)) {
    List<LoopId> axes;
    for (const Value& position : indices_of(access)) {
      // Any axis of extent 1 simplifies to 0, so the first that is still free will do.
      LoopId axis = 0;
      while (axis < own.size() && (contains(axes, axis) || simplify(own[axis], facts) != simplify(position, facts)))
        ++axis;
      if (axis == own.size()) return {};
      axes.push_back(axis);
    }
    if (!epilogue.axes.empty() && epilogue.axes != axes) return {};
    epilogue.axes = std::move(axes);
  }
  return epilogue;
}

class ContractionTiler {
public:
  ContractionTiler(Pipeline& pipeline, const Step& step, const Machine& machine, Math math)
      : pipeline_(pipeline), machine_(machine), math_(math), stage_(step.stage), domain_(step.domain()),
        lengths_(lengths_of(step)), rank_(stage_->shape.size()), tile_(domain_.size(), 1) {}

  /// Gives plans to the stage and to those that it adds, unless tiles would not pay.
  void tile(const Contraction& contraction) {
    constexpr std::int64_t fewest_elements = 1024, fewest_threads = 64;
    constexpr std::size_t dearest = 24;
    const Step& step = pipeline_[stage_];
    const bool has_vectors =
        any_of(step.definition.values, [](const Value& value) { return value.type().is_vector(); });
    if (!choose_axis(rows_, contraction.rows.axes) || !choose_axis(columns_, contraction.columns.axes) || has_vectors ||
        volume_of(lengths_, 0, rank_) < fewest_elements || volume_of(lengths_, rank_, lengths_.size()) < shortest ||
        machine_.block_threads < fewest_threads || cost_of(step.definition) > dearest)
      return;
    Optional<Epilogue> epilogue = find_epilogue(pipeline_, step);
    if (epilogue && epilogue->axes[rows_.axis] > epilogue->axes[columns_.axis]) std::swap(rows_, columns_);
    uses_tensor_cores_ = suits_tensor_cores(step.definition);
    if (uses_tensor_cores_) size_for_warps();
    else size_for_threads(step.definition);
    const std::size_t staged = choose_depth(step.definition);
    if (!epilogue) {
      const auto [accumulator, out] = add_write_cache(pipeline_, stage_);
      stage_ = accumulator;
      epilogue = Epilogue{out, first_loops(rank_)};
    }
    share_operands(epilogue->stage, accumulate_at(spread(*epilogue), staged), lengths_[staged] > tile_[staged]);
  }

private:
  /// Of an axis that is worth tiling.
  static constexpr std::int64_t shortest = 8;

  /// The rows or the columns of a block's tile.
  struct Side {
    std::size_t axis = 0;
    /// Another of its axes, for the threads that `axis` is too short for; or `axis` again.
    std::size_t spare = 0;
    /// A thread has `runs` of `lanes` neighbours each, spread evenly over the tile. With tensor cores, a warp has.
    std::int64_t runs = 1, threads = 1, lanes = 1;
  };

  bool choose_axis(Side& side, const List<std::size_t>& axes) const {
    for (std::size_t i = axes.size(); i-- > 0;) {
      side = {axes[i], axes[i > 0 ? i - 1 : i]};
      if (lengths_[side.axis] * (i > 0 && lengths_[side.spare] > 1 ? 2 : 1) >= shortest) return true;
    }
    return false;
  }

  /// Their sums of floats are not rounded as IEEE's are, so those need `Math::fast`.
  bool suits_tensor_cores(const Definition& definition) const {
    constexpr std::int64_t one_instruction = 16;
    const Values factors = machine_.has_tensor_cores ? matrix_factors(definition) : Values{};
    const auto is_apart = [&](const Value& a, const Value& b) {
      return !depends_on(a, domain_[rows_.axis].variable) && !depends_on(b, domain_[columns_.axis].variable);
    };
    return !factors.empty() && (factors[0].type().is_integer() || math_ == Math::fast) &&
           (is_apart(factors[0], factors[1]) || is_apart(factors[1], factors[0])) &&
           !definition.values[0].has(Feature::checked) && !definition.values[0].has(Feature::invoke) &&
           lengths_.back() >= one_instruction;
  }

  /// The side of a thread's tile. A larger one loads less, but leaves fewer threads to fill the device.
  std::int64_t elements_for_thread() const {
    constexpr std::int64_t many = std::int64_t{1} << 21, few = std::int64_t{1} << 17;
    const std::int64_t elements = volume_of(lengths_, 0, rank_);
    const std::int64_t wanted = elements == unknown_length ? 4 : elements >= many ? 8 : elements >= few ? 4 : 2;
    return knob(pipeline_, stage_, "thread_tile", wanted, {2, 4, 8});
  }

  void size_for_warps() {
    const std::int64_t lanes = elements_for_thread() * 8;
    for (Side* side : {&rows_, &columns_}) {
      side->lanes = std::clamp<std::int64_t>(power_of_two_from(lengths_[side->axis]), 16, lanes);
      side->threads = lengths_[side->axis] > side->lanes ? 2 : 1;
      tile_[side->axis] = side->threads * side->lanes;
    }
  }

  void size_for_threads(const Definition& definition) {
    constexpr std::int64_t most_lanes = 4;
    std::int64_t total_bytes = 0;
    for (const Value& value : definition.values) total_bytes += value.type().bytes();
    const std::int64_t elements = std::min<std::int64_t>(elements_for_thread(), total_bytes <= 4    ? 8
                                                                                : total_bytes <= 16 ? 4
                                                                                                    : 2);
    const std::int64_t most_threads = usual_threads(machine_) >= 256 ? 16 : 8;
    for (Side* side : {&rows_, &columns_}) {
      const std::int64_t length = power_of_two_from(lengths_[side->axis]);
      // Threads along x that took several neighbouring rows of an operand each would all use the same banks.
      const bool takes_neighbours =
          side == &rows_ || is_dense_along(bundle(definition.values), domain_[side->axis].variable);
      side->lanes = takes_neighbours ? std::min({elements, most_lanes, length}) : 1;
      side->threads = std::min(most_threads, length / side->lanes);
      side->runs = std::min(elements / side->lanes, length / (side->lanes * side->threads));
      tile_[side->axis] = side->runs * side->threads * side->lanes;
      if (spare_ == nullptr && side->spare != side->axis && side->threads < most_threads) {
        tile_[side->spare] = std::min(most_threads / side->threads, lengths_[side->spare]);
        spare_ = side;
      }
    }
  }

  bool has_large_tile() const { return tile_[rows_.axis] + tile_[columns_.axis] > 128; }

  /// Returns the axis of the reduction that is cut into tiles. Those inside it are taken whole, which keeps the order.
  std::size_t choose_depth(const Definition& definition) {
    const std::int64_t usual = uses_tensor_cores_ ? 64 / matrix_factors(definition)[0].type().bytes()
                               : has_large_tile() ? 8
                                                  : 16;
    std::int64_t depth = knob(pipeline_, stage_, "depth", usual, {usual / 2, usual * 2});
    std::size_t axis = domain_.size() - 1;
    for (; axis > rank_ && lengths_[axis] < depth && !uses_tensor_cores_; --axis) {
      tile_[axis] = lengths_[axis];
      depth = (depth + lengths_[axis] - 1) / lengths_[axis];
    }
    tile_[axis] = std::min(depth, lengths_[axis]);
    return axis;
  }

  /// Gives the epilogue its plan, and returns its innermost loop over threads.
  Site spread(const Epilogue& epilogue) {
    Plan plan = default_plan(pipeline_[epilogue.stage]);
    List<LoopId> outer = first_loops(rank_), runs, threads, lanes;
    if (spare_)
      threads.push_back(
          split_off(plan, outer[epilogue.axes[spare_->spare]], tile_[spare_->spare], LoopKind::gpu_thread, 2));
    List<LoopId> blocks;
    for (const Side* side : {&rows_, &columns_}) {
      LoopId& loop = outer[epilogue.axes[side->axis]];
      const std::size_t direction = side == &rows_ ? 1 : 0;
      if (side->lanes > 1) lanes.push_back(split_off(plan, loop, side->lanes));
      threads.push_back(
          split_off(plan, loop, side->threads, LoopKind::gpu_thread, direction + (uses_tensor_cores_ ? 1 : 0)));
      if (side->runs > 1) runs.push_back(split_off(plan, loop, side->runs, LoopKind::gpu_virtual));
      annotate(plan, loop, LoopKind::gpu_block, direction);
      blocks.push_back(loop);
    }
    erase_if(outer, [&](LoopId loop) { return contains(blocks, loop); });
    List<LoopId> order = outer;
    for (const List<LoopId>& loops : {blocks, runs, threads, lanes}) append(order, loops);
    reorder(plan, order);
    if (!outer.empty()) annotate(plan, fuse_all(plan, outer), LoopKind::gpu_block, 2);
    pipeline_[epilogue.stage].plan = plan;
    return site_at(plan, threads.back());
  }

  /// Gives the contraction its plan, and returns the loop over the tiles of its reduction.
  Site accumulate_at(const Site& thread, std::size_t staged) {
    Plan plan = placed_at(default_plan(pipeline_[stage_]), thread);
    LoopId steps = staged;
    split_off(plan, steps, tile_[staged]);
    List<LoopId> order = plan.order;
    for (const Side* side : {&rows_, &columns_}) {
      erase(order, side->axis);
      order.push_back(side->axis);
    }
    reorder(plan, order);
    if (uses_tensor_cores_) plan.tensor_cores = site_at(plan, order[order.size() - 3]);
    pipeline_[stage_].plan = plan;
    return site_at(plan, steps);
  }

  /// The box that `reads` of one tensor cover in a tile, if their indices are linear and differ only by constants.
  Optional<Lengths> extents_of(const Values& reads, Facts& facts) const {
    Lengths extents;
    for (std::size_t dimension = 0; dimension + 1 < reads.front()->operands.size(); ++dimension) {
      Linear rest = modular_form(simplify(reads.front()[dimension], facts));
      Wide low = 0, high = 0;
      for (const Value& access : reads) {
        Linear difference = modular_form(simplify(access[dimension], facts));
        difference.add(rest, -1);
        if (!difference.terms.empty()) return {};
        low = std::min(low, difference.constant);
        high = std::max(high, difference.constant);
      }
      for (std::size_t axis = 0; axis < domain_.size(); ++axis) {
        const Term term{domain_[axis].variable, rest.coefficient_of(domain_[axis].variable)};
        rest = rest.without(term);
        high += magnitude(term.coefficient) * (tile_[axis] - 1);
        if (tile_[axis] > 1 && depends_on(rest.value(), term.atom)) return {};
      }
      if (reads_memory(rest.value()) || high - low >= machine_.shared_bytes ||
          facts.range(rest).largest_magnitude() > limits::size << 2)
        return {};
      extents.push_back(static_cast<std::int64_t>(high - low + 1));
    }
    return extents;
  }

  /// How a tile of `extents` is fetched and laid out, given one of the reads that it serves.
  SharedCopy copy_for(const Value& access, const Lengths& extents, const Site& steps) const {
    const std::int64_t whole = std::max<std::int64_t>(machine_.vector_bytes / access.type().bytes(), 1);
    const Value along = indices_of(access).back();
    const bool is_aligned = machine_.loads_vectors && !access.type().is_vector() && extents.back() % whole == 0 &&
                            length_of(stage_of(access)->shape.back()) % whole == 0 && modular_form(along).constant == 0;
    const std::int64_t lanes = is_aligned ? whole : 1;
    // Threads that load down a column would otherwise all use one bank.
    const bool is_read_down = !depends_on_any(along, {domain_[rows_.axis].variable, domain_[columns_.axis].variable});
    const std::int64_t padding = uses_tensor_cores_ ? whole : is_read_down && extents.back() % 2 == 0 ? lanes : 0;
    return {stage_of(access), stage_, steps, lanes, padding};
  }

  void share_operands(const Ref<Stage>& host, const Site& steps, bool has_several_steps) {
    const Definition definition = pipeline_[stage_].definition;
    Facts facts = pipeline_.facts_at_call();
    for (const Span& loop : domain_) facts.enter(loop);
    List<SharedCopy> copies;
    std::int64_t used = 0;
    for (const Ref<Stage>& tensor : producers_of(definition)) {
      const Values reads = reads_from(definition.reads(), tensor);
      const auto follows = [&](const Span& loop) {
        return depends_on(bundle(indices_of(reads.front())), loop.variable);
      };
      const bool is_reused = follows(domain_[rows_.axis]) != follows(domain_[columns_.axis]);
      if (!is_reused || !any_of(definition.reduction->axes, follows)) continue;
      const Optional<Lengths> extents = extents_of(reads, facts);
      if (!extents) continue;
      const SharedCopy copy = copy_for(reads.front(), *extents, steps);
      if (tile_bytes(*tensor, *extents, copy.padding) > machine_.shared_bytes - used) continue;
      used += tile_bytes(*tensor, *extents, copy.padding);
      copies.push_back(copy);
    }
    // Where threads take few registers, other blocks hide the time that a fetch takes.
    const bool is_alone = uses_tensor_cores_ || has_large_tile();
    const bool doubles = has_several_steps && 2 * used <= machine_.shared_bytes &&
                         knob(pipeline_, stage_, "double_buffer", is_alone ? 1 : 0, {0, 1}) == 1;
    for (SharedCopy& copy : copies) copy.is_doubled = doubles;
    if (tiles_fit(pipeline_, {host, stage_}, copies, machine_))
      for (const SharedCopy& copy : copies) copy.add_to(pipeline_);
  }

  Pipeline& pipeline_;
  const Machine& machine_;
  Math math_;
  /// The stage that accumulates.
  Ref<Stage> stage_;
  List<Span> domain_;
  Lengths lengths_;
  std::size_t rank_;
  /// How far a block's tile extends along each loop of the domain.
  Lengths tile_;
  Side rows_, columns_;
  /// The side whose spare axis takes the threads along z, or null.
  const Side* spare_ = nullptr;
  bool uses_tensor_cores_ = false;
};

inline void tile_contractions(Pipeline& pipeline, const Machine& machine, Math math) {
  Facts facts = pipeline.facts_at_call();
  // New steps go just ahead of their contraction, and have plans.
  for (std::size_t i = 0; i < pipeline.steps.size(); ++i) {
    const Step& step = pipeline.steps[i];
    if (step.plan || step.is_addressed) continue;
    if (const Optional<Contraction> contraction = find_contraction(step, facts))
      ContractionTiler(pipeline, step, machine, math).tile(*contraction);
  }
}

} // namespace weft::detail::gpu
