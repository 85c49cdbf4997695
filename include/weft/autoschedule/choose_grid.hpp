// Chooses the blocks and threads of a stage that has no schedule, so that neighbouring threads touch neighbouring
// memory.
#pragma once

#include "weft/autoschedule/choose_loops.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail::gpu {

/// The length of `span` if it is a constant, and otherwise one beyond any.
inline Wide known_length(const Span& span) {
  Facts facts;
  return as_integer(simplify(span.end - span.begin, facts)).value_or(limits::size);
}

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
        reads_(step.definition.reads()), rank_(step.stage->shape.size()),
        threads_(static_cast<std::int64_t>(
            std::bit_floor(static_cast<std::uint64_t>(std::min<std::int64_t>(machine.block_threads, 256))))) {
    for (LoopId axis = 0; axis < rank_; ++axis) spatial_.push_back(axis);
  }

  Plan choose(Freedom freedom) {
    const bool is_free = freedom == Freedom::any_loops;
    if (is_free && reduces_across_threads()) share_each_element();
    else if (is_free && !step_.definition.reduction &&
             any_of(reads_, [&](const Value& access) { return is_transposed(access, domain_); }))
      tile();
    else if (rank_ > 0) give_each_thread_elements(is_free && !step_.definition.reduction ? lanes_along(rank_ - 1) : 1);
    return plan_;
  }

private:
  /// Enough threads for their accesses to fill a line of memory.
  static constexpr std::int64_t row_threads = 32;

  std::pair<LoopId, LoopId> split_off(LoopId loop, std::int64_t factor, LoopKind kind, std::size_t axis = 0) {
    const std::string name = plan_.loops[loop].name;
    const auto parts = split(plan_, loop, name + "o", name + "i", Derivation::split_by_factor, factor);
    plan_.loops[parts.second].style.kind = kind;
    plan_.loops[parts.second].style.axis = axis;
    return parts;
  }

  /// Fuses what remains of the spatial axes, and deals it out to blocks of `threads` along `axis`.
  void spread(std::int64_t threads, std::size_t axis) {
    if (spatial_.empty()) return;
    LoopId all = spatial_.front();
    for (std::size_t i = 1; i < spatial_.size(); ++i) all = fuse(plan_, all, spatial_[i], "i");
    if (threads > 1) all = split_off(all, threads, LoopKind::gpu_thread, axis).first;
    plan_.loops[all].style.kind = LoopKind::gpu_block;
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
      const Linear last = modular_form(indices.back());
      indices.back() = last.without({own, 1}).value();
      if (last.constant != 0 || depends_on(bundle(indices), own) || !is_true(guard_of(access))) return 1;
      widest = std::max(widest, access.type().bytes());
    }
    const std::int64_t lanes = std::max<std::int64_t>(machine_.vector_bytes / widest, 1);
    const bool suits =
        machine_.loads_vectors && cost_of(step_.definition) <= light &&
        (known_length(domain_[axis]) % lanes == 0 || known_length(domain_[axis]) > Wide{lanes} * row_threads);
    return suits && std::has_single_bit(static_cast<std::uint64_t>(widest)) ? lanes : 1;
  }

  void give_each_thread_elements(std::int64_t lanes) {
    if (lanes > 1) spatial_.back() = split_off(spatial_.back(), lanes, LoopKind::vectorized).first;
    spread(threads_, 0);
  }

  /// A block takes a tile, so that it uses all that it brings into the cache both along rows and down columns.
  void tile() {
    const std::int64_t across = std::min(row_threads, threads_);
    const auto [rows, row] = split_off(rank_ - 2, threads_ / across, LoopKind::gpu_thread, 1);
    const auto [columns, column] = split_off(rank_ - 1, across, LoopKind::gpu_thread, 0);
    reorder(plan_, {columns, row});
    spatial_[rank_ - 2] = rows;
    spatial_[rank_ - 1] = columns;
    spread(1, 0);
  }

  /// The thread loop goes outside the other reduction loops, so its bounds must not need them.
  std::size_t shared_axis() const {
    const Value bounds = bundle({domain_.back().begin, domain_.back().end});
    for (std::size_t axis = rank_; axis + 1 < domain_.size(); ++axis)
      if (depends_on(bounds, domain_[axis].variable)) return rank_;
    return domain_.size() - 1;
  }

  /// Threads share a long reduction, unless there are many elements whose reads lie side by side.
  bool reduces_across_threads() const {
    constexpr Wide shortest = 32;
    if (domain_.size() == rank_ || !may_reorder(*step_.definition.reduction, math_) ||
        known_length(domain_[shared_axis()]) < shortest)
      return false;
    return rank_ == 0 || most_elements(*step_.stage) < threads_ ||
           !any_of(
               reads_,
               [&](const Value& access) {
                 return access->operands.size() > 1 &&
                        magnitude(
                            modular_form(indices_of(access).back()).coefficient_of(domain_[rank_ - 1].variable)) == 1;
               });
  }

  void share_each_element() {
    constexpr Wide longest_for_a_row = 1024;
    constexpr Wide few_for_rows = 4096;
    LoopId along = shared_axis();
    const bool takes_block =
        known_length(domain_[shared_axis()]) > longest_for_a_row &&
        (most_elements(*step_.stage) <= few_for_rows || known_length(domain_[shared_axis()]) < limits::size);
    const std::int64_t across = takes_block ? threads_ : std::min(row_threads, threads_);
    if (const std::int64_t lanes =
            step_.definition.values.size() == 1 && along + 1 == domain_.size() ? lanes_along(along) : 1;
        lanes > 1)
      along = split_off(along, lanes, LoopKind::vectorized).first;
    split_off(along, across, LoopKind::gpu_thread);
    spread(threads_ / across, 1);
  }

  const Step& step_;
  const Machine& machine_;
  Math math_;
  Plan plan_;
  List<Span> domain_;
  Values reads_;
  std::size_t rank_;
  /// In a block.
  std::int64_t threads_;
  /// The outermost loop of each spatial axis.
  List<LoopId> spatial_;
};

} // namespace weft::detail::gpu
