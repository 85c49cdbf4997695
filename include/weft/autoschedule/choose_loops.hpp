// Chooses the loops of a stage that has no schedule: vectors along the direction in which its reads are
// dense, a tile of accumulators for a reduction, and threads where there is enough work for them.
#pragma once

#include "weft/autoschedule/choose_placement.hpp"
#include "weft/intrinsics/math/rules.hpp"
#include "weft/lower/plan_loops.hpp"
#include "weft/schedule/directives.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

namespace weft::detail {

inline Plan default_plan(const Step& step) {
  const std::size_t rank = step.stage->shape.size();
  Plan plan;
  plan.stage = step.stage;
  plan.where = step.stage->where;
  for (std::size_t axis = 0; axis < step.domain().size(); ++axis)
    plan.order.push_back(axis < rank ? add_loop(plan, text("i{}", {axis}), LoopRole::spatial)
                                     : add_loop(plan, text("k{}", {axis - rank}), LoopRole::reduction));
  return plan;
}

/// How far the loops of a stage may be changed.
enum class Freedom : std::uint8_t {
  any_loops,
  spatial_loops, ///< a guest needs the reduction loops as they are, innermost
};

inline bool may_reorder(const Reduction& reduction, Math math) {
  const Order order = reduction.reducer.order;
  return order == Order::free || (order == Order::rounding && math != Math::strict);
}

/// Whether `access` runs down a column as the last of `loops` runs, and along a row as the one before it does.
inline bool is_transposed(const Value& access, const List<Span>& loops) {
  if (access->operands.size() < 3 || loops.size() < 2) return false;
  const Value innermost = indices_of(access).back();
  const Value& column = loops.back().variable;
  return depends_on(innermost, loops[loops.size() - 2].variable) && !depends_on(innermost, column) &&
         depends_on(access, column);
}

class LoopChooser {
public:
  LoopChooser(const Step& step, const Machine& machine, Math math)
      : step_(step), machine_(machine), math_(math), plan_(default_plan(step)), domain_(step.domain()),
        reads_(step.definition.reads()), rank_(step.stage->shape.size()),
        lanes_(natural_lanes(step.definition, machine)) {
    for (std::size_t axis = 0; axis < rank_; ++axis) outer_.push_back({axis, 1});
  }

  Plan choose(Placement placement) {
    if (step_.definition.reduction) vectorize_reduction();
    else if (rank_ > 0) vectorize_elements();
    if (placement == Placement::root && rank_ > 0) parallelize();
    return plan_;
  }

private:
  /// Operations that take long enough to be worth handing to another thread.
  static constexpr std::int64_t task_operations = std::int64_t{1} << 17;

  /// The outermost loop of a spatial axis, and the elements that one of its iterations covers.
  struct Outer {
    LoopId loop;
    std::int64_t elements;
  };

  LoopId split_off(LoopId loop, std::int64_t factor, LoopKind kind) {
    const std::string name = plan_.loops[loop].name;
    const auto [outer, inner] = split(plan_, loop, name + "o", name + "i", Derivation::split_by_factor, factor);
    plan_.loops[inner].style.kind = kind;
    for (Outer& axis : outer_)
      if (axis.loop == loop) axis = {outer, axis.elements * factor};
    return inner;
  }

  void move_innermost(LoopId loop) {
    erase(plan_.order, loop);
    plan_.order.push_back(loop);
  }

  std::int64_t cost() const { return static_cast<std::int64_t>(cost_of(step_.definition)) + 1; }

  /// A math function is a longer chain of dependences than a processor can overlap with the next iteration's.
  std::int64_t interleaved_vectors() const {
    const auto length = as_integer(domain_[rank_ - 1].end);
    const bool has_room =
        lanes_ * most_components(step_.definition) * 4 <= machine_.vector_bytes && (!length || *length / 4 >= lanes_);
    return has_room && math::calls_long_function(bundle(step_.definition.values)) ? 2 : 1;
  }

  /// A read that runs down the columns would use one element of each cache line, so it gets a strip of rows.
  void vectorize_elements() {
    const LoopId lanes = split_off(rank_ - 1, lanes_ * interleaved_vectors(), LoopKind::vectorized);
    if (!any_of(reads_, [&](const Value& access) { return is_transposed(access, domain_); })) return;
    move_innermost(split_off(rank_ - 2, machine_.cache_line_bytes * lanes_ / machine_.vector_bytes, LoopKind::serial));
    move_innermost(lanes);
  }

  std::ptrdiff_t reads_dense_along(std::size_t axis) const {
    return std::count_if(reads_.begin(), reads_.end(), [&](const Value& access) {
      return access->operands.size() > 1 && depends_on(indices_of(access).back(), domain_[axis].variable);
    });
  }

  bool bounds_depend_on(std::size_t axis) const {
    return any_of(domain_, [&](const Span& loop) { return depends_on(loop.end - loop.begin, domain_[axis].variable); });
  }

  /// `Vec`s that fill several registers are independent chains already.
  bool has_room_for_accumulators() const {
    const Values& values = step_.definition.values;
    const auto fills_several = [&](const Value& access) {
      return access.type().is_vector() && lanes_ * access.type().bytes() > machine_.vector_bytes;
    };
    return values.size() == 1 && lanes_ * values[0].type().lanes <= 16 && !any_of(reads_, fills_several);
  }

  void vectorize_reduction() {
    constexpr std::int64_t independent_vectors = 4; // enough to hide the latency of an addition
    const std::size_t last = domain_.size() - 1;
    Facts facts;
    const auto length = as_integer(simplify(domain_[last].end - domain_[last].begin, facts));
    const bool across_elements = rank_ > 0 && !bounds_depend_on(rank_ - 1);
    const bool is_short = length && *length < lanes_;
    const bool prefers_elements = across_elements && (is_short || reads_dense_along(rank_ - 1) > 0);
    const std::int64_t vectors = has_room_for_accumulators() ? independent_vectors : 1;
    if (last >= rank_ && may_reorder(*step_.definition.reduction, math_) && !prefers_elements && !is_short) {
      split_off(last, lanes_ * vectors, LoopKind::vectorized);
    } else if (across_elements) {
      const auto is_shared_by_rows = [&](const Value& access) {
        return !depends_on(access, domain_[rank_ - 2].variable) && depends_on(access, domain_[rank_ - 1].variable);
      };
      const bool tiles =
          vectors > 1 && rank_ > 1 && !bounds_depend_on(rank_ - 2) && !is_short && any_of(reads_, is_shared_by_rows);
      if (tiles) move_innermost(split_off(rank_ - 2, machine_.vector_registers >= 16 ? 6 : 4, LoopKind::unrolled));
      move_innermost(split_off(rank_ - 1, lanes_ * (tiles ? 2 : is_short ? 1 : vectors), LoopKind::vectorized));
    }
  }

  /// All the spatial loops but the last are shared out together, since any of them may be short.
  void parallelize() {
    constexpr std::int64_t unknown_length = 64;
    const std::size_t shared = std::max<std::size_t>(rank_ - 1, 1);
    LoopId loop = outer_[0].loop;
    Value work = index(cost());
    for (std::size_t axis = 0; axis < domain_.size(); ++axis) {
      if (axis > 0 && axis < shared) loop = fuse(plan_, loop, outer_[axis].loop, "rows");
      const Value extent = domain_[axis].end - domain_[axis].begin;
      work = work * (axis < shared              ? index(outer_[axis].elements)
                     : is_known_at_call(extent) ? extent
                                                : index(unknown_length));
    }
    plan_.loops[loop].style = {LoopKind::parallel, Distribution::chunked,
                               floor_div(index(task_operations), maximum(work, 1)) + 1};
  }

  const Step& step_;
  const Machine& machine_;
  Math math_;
  Plan plan_;
  List<Span> domain_;
  Values reads_;
  std::size_t rank_;
  std::int64_t lanes_;
  List<Outer> outer_;
};

} // namespace weft::detail
