// Builds the statements that compute one stage. A reduction keeps a tile of accumulators across its
// innermost reduction loops, small and constantly indexed, so that it ends up in registers.
//
//   for j: allocate acc;  acc[lanes] = 0;  for k: acc[lanes] += A(k) * B(k, j + lanes);  C(j + lanes) = acc[lanes]
#pragma once

#include "weft/lower/build_loops.hpp"
#include "weft/lower/gpu/reduce_across_threads.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <string>
#include <utility>

namespace weft::detail {

class NestBuilder : protected LoopBuilder {
public:
  NestBuilder(const PlannedNest& nest, Layouts layouts, std::string name, const Machine& machine, Facts& facts)
      : LoopBuilder(nest, facts), element_(nest.definition.axes), layouts_(std::move(layouts)), name_(std::move(name)),
        machine_(machine) {
    for (std::size_t i = count(); i-- > first_reduction_ && (!is_spatial(i) || loop(i).width > 0);)
      if (!is_spatial(i)) first_accumulated_ = i;
  }

  NestBuilder(const NestBuilder&) = delete;
  NestBuilder& operator=(const NestBuilder&) = delete;
  virtual ~NestBuilder() = default;

  Block build() {
    if (!nest_.definition.reduction) return compute_elements();
    if (first_reduction_ < count() && loop(first_reduction_).style.kind == LoopKind::gpu_thread)
      return loops(0, first_reduction_, Part::all, [&] { return reduce_across_threads(); });
    const bool rounds_early = nest_.definition.reduction->rounding != void_type && !is_accumulated_whole();
    return loops(0, first_reduction_, Part::all, [&] { return rounds_early ? reduce_aside() : reduce(); });
  }

protected:
  // The parts of a nest that a microkernel takes over.
  virtual Block compute_elements() { return store_elements(layouts_); }

  virtual Block reset_tile(const Layouts& tile, const Values& indices) {
    return fill_tile(tile, indices, reducer().identity);
  }

  virtual Block update_tile(const Layouts& tile, const Values& indices) {
    return loops(first_accumulated_, count(), Part::all, [&] { return update(tile, indices); });
  }

  /// Builds `inner`, which is the innermost loops of this nest.
  virtual Block build_inner(const PlannedNest& inner, const Layouts& layouts) {
    return NestBuilder(inner, layouts, name_, machine_, facts_).build();
  }

  const Reducer& reducer() const { return nest_.definition.reduction->reducer; }
  bool is_accumulated_whole() const { return first_accumulated_ == first_reduction_ && first_accumulated_ < count(); }

  /// Whether one loop runs over the blocks of the reduction, and its first iteration visits every tile. The tiles can
  /// then start from the identity, which saves a pass over the result unless there are no blocks.
  bool starts_in_first_block() const {
    if (is_accumulated_whole() || first_accumulated_ == count() || is_accumulated_by_lane()) return false;
    for (std::size_t i = first_reduction_ + 1; i < first_accumulated_; ++i)
      if (!is_spatial(i)) return false;
    return !any_of(nest_.constraints, [&](const LoopSpace::Constraint& constraint) {
      return constraint.role == LoopRole::reduction && owner(constraint) < first_accumulated_;
    });
  }

  /// A vectorized reduction loop is innermost, and each of its lanes has an accumulator of its own.
  bool is_accumulated_by_lane() const {
    return !is_spatial(count() - 1) && loop(count() - 1).style.kind == LoopKind::vectorized;
  }

  /// As in a triangular reduction, where each lane has a range of its own.
  bool reduction_limits_lanes() const {
    return any_of(nest_.constraints,
                  [&](const LoopSpace::Constraint& constraint) {
                    return constraint.role == LoopRole::reduction && owner(constraint) + 1 == count();
                  }) &&
           loop(count() - 1).style.kind == LoopKind::vectorized;
  }

  /// Gives the loops of `block` variables of their own, so that compute_at finds only the main nest.
  static Block aside(Block block) {
    Substitution rename;
    for_each_statement(block, [&](Statement& statement) {
      Loop* inner = statement.as<Loop>();
      if (inner) rename.bind(inner->variable, variable(name_of(inner->variable)));
      if (inner) inner->variable = rename(inner->variable);
    });
    transform_values(block, rename);
    return block;
  }

  /// The spatial loops from `from` on, which visit each element once.
  Block side_nest(std::size_t from, Body body) { return aside(loops(from, count(), Part::spatial, body)); }

  /// The loops from the outermost reduction loop on.
  Block reduce() {
    Block block;
    if (!is_accumulated_whole())
      block = side_nest(first_reduction_, [&] { return store_tuple(layouts_, element_, reducer().identity); });
    Block updates = loops(first_reduction_, first_accumulated_, Part::all,
                          [&] { return first_accumulated_ < count() ? accumulate() : update(layouts_, element_); });
    // The loop as it was built, since constraints may have narrowed it to nothing.
    if (starts_in_first_block()) block = block_of(If{le(updates.front().as<Loop>()->end, 0), std::move(block), {}});
    append(block, std::move(updates));
    return block;
  }

  /// Each thread of the outermost reduction loop runs the other loops as a reduction of its own.
  Block reduce_across_threads() {
    const std::size_t across = first_reduction_;
    // Shuffles exchange registers, and the result of an inner loop across threads is in shared memory.
    const bool is_innermost = across + 1 == count() || loop(across + 1).style.kind != LoopKind::gpu_thread;
    gpu::ThreadReduction threads(reducer(), name_, layouts_, element_, is_innermost ? machine_.subgroup : 1, facts_);
    PlannedNest rest{{nest_.loops.begin() + across + 1, nest_.loops.end()}, nest_.constraints, nest_.definition};
    erase_if(rest.constraints, [&](const LoopSpace::Constraint& constraint) { return owner(constraint) <= across; });
    rest.definition.axes = {};
    rest.definition.reduction->rounding = void_type;
    Block block = loops(across, across + 1, Part::all, [&] { return build_inner(rest, threads.own()); });
    Loop& own = *block.front().as<Loop>();
    const Wide width = std::max<Wide>(std::min(facts_.upper(own.end), facts_.upper(loop(across).end)), 1);
    // One that is too long stays as it is, to be refused with the others.
    return width > limits::unrolled ? block : threads.around(std::move(own), static_cast<std::int64_t>(width));
  }

  /// A bound on the variable of spatial loop `i`. A factor may be far larger than the loop that it splits.
  Value reach_of(std::size_t i) const {
    Value reach = loop(i).has_width() ? index(loop(i).width) : loop(i).end;
    if (machine_.is_gpu && facts_.upper(reach) <= limits::unrolled)
      return integer(index_type, std::max<Wide>(facts_.upper(reach), 0));
    if (facts_.range(reach).high > limits::unrolled)
      for (const auto& [condition, role] : nest_.constraints)
        if (role == LoopRole::spatial && modular_form(condition[0]).coefficient_of(loop(i).variable) > 0)
          reach = minimum(reach, condition[1]);
    return simplify(maximum(reach, 0), facts_);
  }

  /// Running totals in the stage's own storage would be rounded at each step, so they get a temporary.
  Block reduce_aside() {
    Values indices;
    Values extents;
    for (std::size_t i = first_reduction_; i < count(); ++i) {
      if (!is_spatial(i) || loop(i).style.kind == LoopKind::gpu_block) continue; // each block has its own
      indices.push_back(loop(i).variable);
      extents.push_back(reach_of(i));
    }
    const Type type = reducer().identity[0].type();
    const Layouts totals{Layout::dense(temporary_buffer(name_ + ".totals", type, BufferRole::temporary), extents)};
    Block block = block_of(allocation(totals[0].buffer, extents, facts_));
    Layouts own_layouts = std::exchange(layouts_, totals);
    Values own_element = std::exchange(element_, indices);
    append(block, reduce());
    layouts_ = std::move(own_layouts);
    element_ = std::move(own_element);
    append(block,
           side_nest(first_reduction_, [&] { return store_tuple(layouts_, element_, load_tuple(totals, indices)); }));
    return block;
  }

  Block update(const Layouts& target, const Values& indices) const {
    Block block = store_tuple(target, indices, reducer().combine(load_tuple(target, indices), nest_.definition.values));
    Value guard = always();
    for (const LoopSpace::Constraint& constraint : nest_.constraints)
      if (owner(constraint) == count()) guard = both(guard, constraint.condition);
    return is_true(guard) ? block : block_of(If{guard, std::move(block), {}});
  }

  Block accumulate() {
    const bool by_lane = is_accumulated_by_lane();
    Values indices;
    Values extents;
    for (std::size_t i = first_accumulated_; i < count(); ++i) {
      if (!is_spatial(i) && !(by_lane && i + 1 == count())) continue;
      indices.push_back(loop(i).variable);
      extents.push_back(index(loop(i).width));
    }
    Block block;
    Layouts tile;
    const BufferRole role = by_lane || reduction_limits_lanes() ? BufferRole::partial : BufferRole::accumulator;
    for (const Value& identity : reducer().identity) {
      tile.push_back(Layout::dense(temporary_buffer(name_ + ".tile", identity.type(), role), extents));
      block.push_back(allocation(tile.back().buffer, extents, facts_));
    }
    append(block, start_tile(tile, indices));
    append(block, update_tile(tile, indices));
    append(block, side_nest(first_accumulated_, [&] {
             return by_lane ? fold_lanes(tile, indices) : store_tuple(layouts_, element_, load_tuple(tile, indices));
           }));
    return block;
  }

  Block fill_tile(const Layouts& tile, const Values& indices, const Values& values) {
    return side_nest(first_accumulated_, [&] {
      Block stores = store_tuple(tile, indices, values);
      return is_accumulated_by_lane() ? over_lanes(loop(count() - 1).width, std::move(stores)) : stores;
    });
  }

  Block start_tile(const Layouts& tile, const Values& indices) {
    if (is_accumulated_whole() || is_accumulated_by_lane()) return reset_tile(tile, indices);
    Block resume = fill_tile(tile, indices, load_tuple(layouts_, element_));
    if (!starts_in_first_block()) return resume;
    return block_of(If{lt(index(0), loop(first_reduction_).variable), std::move(resume), reset_tile(tile, indices)});
  }

  Block over_lanes(std::int64_t lanes, Block body) const {
    Loop over = serial_loop({loop(count() - 1).variable, index(0), index(lanes)}, std::move(body));
    over.style.kind = LoopKind::vectorized;
    over.width = lanes;
    return aside(block_of(std::move(over)));
  }

  /// Folds the upper lanes onto the lower ones until one is left, and stores that.
  Block fold_lanes(const Layouts& tile, Values indices) const {
    Block block;
    for (std::int64_t lanes = loop(count() - 1).width; lanes > 1;) {
      const auto kept = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(lanes - 1)));
      Values upper = indices;
      upper.back() = upper.back() + kept;
      append(block, over_lanes(lanes - kept,
                               store_tuple(tile, indices,
                                           reducer().combine(load_tuple(tile, indices), load_tuple(tile, upper)))));
      lanes = kept;
    }
    indices.back() = index(0);
    Values total = load_tuple(tile, indices);
    if (!is_accumulated_whole()) total = reducer().combine(load_tuple(layouts_, element_), total);
    append(block, store_tuple(layouts_, element_, total));
    return block;
  }

  Values element_;
  Layouts layouts_;
  std::string name_;
  const Machine& machine_;
  /// The outermost reduction loop with no serial or parallel spatial loop inside, or `count()`.
  std::size_t first_accumulated_ = count();
};

} // namespace weft::detail
