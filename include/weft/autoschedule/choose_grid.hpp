// Chooses the blocks and threads of a stage that shares no tile, so that neighbouring threads touch neighbouring
// memory.
#pragma once

#include "weft/autoschedule/bind_loops.hpp"
#include "weft/lower/advisor.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace weft::detail::gpu {

inline Wide most_elements(const Stage& stage) {
  Facts facts;
  Wide elements = 1;
  for (const Value& extent : stage.shape)
    elements = std::min<Wide>(elements * std::clamp<Wide>(facts.range(extent).high, 0, limits::size), limits::size);
  return elements;
}

class GridChooser {
public:
  GridChooser(const Step& step, const Machine& machine, Math math)
      : step_(step), machine_(machine), math_(math), plan_(default_plan(step)), domain_(step.domain()),
        lengths_(lengths_of(step)), reads_(step.definition.reads()), rank_(step.stage->shape.size()),
        threads_(usual_threads(machine)), spatial_(first_loops(rank_)) {}

  /// For a stage that is a launch of its own.
  Plan at_root(const Pipeline& pipeline, Freedom freedom) {
    const bool is_free = freedom == Freedom::any_loops;
    threads_ = knob(pipeline, step_.stage, "threads", threads_,
                    {std::max<std::int64_t>(threads_ / 4, 1), std::max<std::int64_t>(threads_ / 2, 1)});
    if (is_free && reduces_across_threads()) {
      const std::int64_t across = threads_for_element();
      share_reduction(across);
      spread(threads_ / across, 1);
    } else if (rank_ > 0) {
      if (is_free && !step_.definition.reduction) vectorize(spatial_.back(), rank_ - 1);
      spread(threads_, 0);
    }
    return plan_;
  }

  /// For a stage of which `threads` threads along x compute one row together: its reduction, or else its last axis.
  Plan for_row(std::int64_t threads) {
    if (step_.definition.reduction) {
      share_reduction(threads);
    } else {
      vectorize(spatial_.back(), rank_ - 1);
      split_off(plan_, spatial_.back(), threads, LoopKind::gpu_thread);
    }
    return plan_;
  }

  /// Threads share a long reduction, unless there are many elements whose reads lie side by side.
  bool reduces_across_threads() const {
    if (domain_.size() == rank_ || !may_reorder(*step_.definition.reduction, math_) ||
        lengths_[shared_axis()] < row_threads)
      return false;
    const auto runs_along_elements = [&](const Value& access) {
      return access->operands.size() > 1 && depends_on(access, domain_[shared_axis()].variable) &&
             magnitude(modular_form(indices_of(access).back()).coefficient_of(domain_[rank_ - 1].variable)) == 1;
    };
    return rank_ == 0 || most_elements(*step_.stage) < threads_ || !any_of(reads_, runs_along_elements);
  }

private:
  /// Fuses what remains of the spatial axes, and deals it out to blocks of `threads` along `axis`.
  void spread(std::int64_t threads, std::size_t axis) {
    if (spatial_.empty()) return;
    LoopId all = fuse_all(plan_, spatial_);
    if (threads > 1) split_off(plan_, all, threads, LoopKind::gpu_thread, axis);
    annotate(plan_, all, LoopKind::gpu_block);
  }

  /// The elements that fill one vector access, if the stage is light and every read along `axis` is dense.
  std::int64_t lanes_along(std::size_t axis) const {
    constexpr std::size_t light = 32;
    const Value& own = domain_[axis].variable;
    std::int64_t widest = 1;
    for (const Value& value : step_.definition.values) widest = std::max(widest, value.type().bytes());
    for (const Value& access : reads_) {
      if (!depends_on(access, own)) continue;
      Values indices = indices_of(access);
      if (indices.empty() || !is_true(guard_of(access))) return 1;
      const Linear last = modular_form(indices.back());
      indices.back() = last.without({own, 1}).value();
      if (last.constant != 0 || depends_on(bundle(indices), own)) return 1;
      widest = std::max(widest, access.type().bytes());
    }
    const std::int64_t lanes = std::max<std::int64_t>(machine_.vector_bytes / widest, 1);
    const bool suits = machine_.loads_vectors && cost_of(step_.definition) <= light &&
                       (lengths_[axis] % lanes == 0 || lengths_[axis] > lanes * row_threads);
    return suits && std::has_single_bit(static_cast<std::uint64_t>(widest)) ? lanes : 1;
  }

  void vectorize(LoopId& loop, std::size_t axis) {
    if (const std::int64_t lanes = lanes_along(axis); lanes > 1) split_off(plan_, loop, lanes, LoopKind::vectorized);
  }

  /// The thread loop goes outside the other reduction loops, so its bounds must not need them.
  std::size_t shared_axis() const {
    const Value bounds = bundle({domain_.back().begin, domain_.back().end});
    for (std::size_t axis = rank_; axis + 1 < domain_.size(); ++axis)
      if (depends_on(bounds, domain_[axis].variable)) return rank_;
    return domain_.size() - 1;
  }

  std::int64_t threads_for_element() const {
    constexpr std::int64_t longest_for_a_row = 1024, few_for_rows = 4096;
    const std::int64_t length = lengths_[shared_axis()];
    const bool takes_block =
        length > longest_for_a_row && (most_elements(*step_.stage) <= few_for_rows || length < unknown_length);
    return takes_block ? threads_ : std::min(row_threads, threads_);
  }

  void share_reduction(std::int64_t threads) {
    LoopId along = shared_axis();
    if (step_.definition.values.size() == 1 && along + 1 == domain_.size()) vectorize(along, shared_axis());
    split_off(plan_, along, threads, LoopKind::gpu_thread);
  }

  const Step& step_;
  const Machine& machine_;
  Math math_;
  Plan plan_;
  List<Span> domain_;
  Lengths lengths_;
  Values reads_;
  std::size_t rank_;
  /// In a block.
  std::int64_t threads_;
  /// The outermost loop of each spatial axis.
  List<LoopId> spatial_;
};

} // namespace weft::detail::gpu
