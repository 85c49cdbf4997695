// Decides which loops of a procedure run in parallel, and makes the others serial. What remains of each outermost nest
// is a grid, of `parallel` loops or of block loops with nothing between them, and thread loops inside that.
//
//   parallel i: { f(i);  parallel j: g(i, j) }   ->   parallel i: { f(i);  for j: g(i, j) }
#pragma once

#include "weft/lower/gpu/check_uniformity.hpp"
#include "weft/lower/gpu/runs.hpp"
#include "weft/lower/gpu/subroutines.hpp"

#include <array>
#include <cstddef>
#include <string>
#include <utility>

namespace weft::detail::gpu {

inline constexpr auto is_collective_call = [](const Statement& statement) {
  return collective_in(statement) != Collective::none;
};

inline constexpr auto spreads_work = [](const Statement& statement) {
  return is_loop(statement, LoopKind::parallel) || is_loop(statement, LoopKind::gpu_block) || is_thread_loop(statement);
};

inline constexpr auto is_for_blocks = [](const Statement& statement) {
  return is_loop(statement, LoopKind::gpu_block) || is_thread_loop(statement);
};

/// The loops from `outermost` inwards that can be shared out together.
inline List<Loop*> grid_of(Loop& outermost) {
  List<Loop*> nest{&outermost};
  const auto fits = [&](const Loop& inner) {
    const Value bounds = bundle({inner.begin, inner.end});
    return inner.style.kind == outermost.style.kind && collect(bounds, Feature::load, Kind::load).empty() &&
           all_of(nest, [&](const Loop* outer) {
             return !depends_on(bounds, outer->variable) &&
                    (inner.style.kind != LoopKind::gpu_block || inner.style.axis != outer->style.axis);
           });
  };
  for (Block* body = &outermost.body; body->size() == 1; body = &nest.back()->body) {
    Loop* inner = body->front().as<Loop>();
    if (!inner || !fits(*inner)) break;
    nest.push_back(inner);
  }
  return nest;
}

/// The loops of a procedure that are not serial begin at 0.
inline Value iterations_of(const List<Loop*>& nest) {
  Value total = maximum(nest.front()->end, 0);
  for (std::size_t i = 1; i < nest.size(); ++i) total = total * maximum(nest[i]->end, 0);
  return total;
}

/// Takes the body out of `nest`, for the iteration that comes at `position`.
inline Block iteration_of(const List<Loop*>& nest, Value position) {
  Substitution digits;
  for (std::size_t i = nest.size(); i-- > 0;) {
    const Value extent = maximum(nest[i]->end, 1);
    digits.bind(nest[i]->variable, i == 0 ? position : floor_mod(position, extent));
    position = floor_div(position, extent);
  }
  transform_values(nest.back()->body, digits);
  return std::move(nest.back()->body);
}

/// The store of a nest that only sets every element of an array to a constant, or null.
inline const Store* fill_in(const Statement& statement) {
  const Loop* loop = statement.as<Loop>();
  if (!loop || loop->body.size() != 1 || !is_zero(loop->begin) || loop->has_width()) return nullptr;
  const Store* store = loop->body.front().as<Store>();
  return !store                                                    ? fill_in(loop->body.front())
         : store->value->level == 0 && !reads_memory(store->value) ? store
                                                                   : nullptr;
}

/// Settles the loops in a block that one block of threads runs. `taken` are the axes of the thread loops around it.
inline void settle_thread_loops(Block& block, std::array<bool, 3> taken = {}) {
  for (Statement& statement : block) {
    std::array<bool, 3> inner = taken;
    if (Loop* loop = statement.as<Loop>()) {
      const LoopKind kind = loop->style.kind;
      if (kind == LoopKind::gpu_thread && std::exchange(inner[loop->style.axis], true))
        fail(loop->style.where,
             "two loops, one inside the other, are both over thread_{}. Give the inner one another index, or none.",
             {std::string(1, "xyz"[loop->style.axis])});
      if (kind == LoopKind::parallel || kind == LoopKind::gpu_block ||
          (loop->has_width() && has_statement(statement, is_collective_call)))
        loop->style = {};
    }
    for_each_block(statement, [&](Block& body) { settle_thread_loops(body, inner); });
  }
}

/// Outside every thread loop, statements already take effect in the order written.
inline void drop_idle_barriers(Block& block) {
  erase_if(block, [](const Statement& statement) { return collective_in(statement) == Collective::barrier; });
  for (Statement& statement : block)
    if (!is_thread_loop(statement)) for_each_block(statement, [](Block& inner) { drop_idle_barriers(inner); });
}

inline Statement as_one_block(Block body) {
  return loop_of(LoopKind::gpu_block, {variable("block"), index(0), index(1)}, std::move(body));
}

/// `statement` is an outermost loop that spreads work.
inline void settle_grid(Statement& statement) {
  if (is_thread_loop(statement)) statement = as_one_block(block_of(std::move(statement)));
  settle_thread_loops(grid_of(*statement.as<Loop>()).back()->body);
}

/// Thread loops need no loop over blocks around them. What follows a shared array is then one block.
inline void imply_blocks(Block& block) {
  const auto is_grid = [](const Statement& inner) { return spreads_work(inner) && !is_thread_loop(inner); };
  for (std::size_t i = 0; i < block.size(); ++i) {
    if (i > 0 && is_loop(block[i], LoopKind::gpu_cooperative)) {
      Block rest(block.begin() + i - 1, block.end());
      if (breaks(rest) || any_statement(rest, is_grid)) return;
      block.erase(block.begin() + i, block.end());
      block.back() = as_one_block(std::move(rest));
      return;
    }
    if (!spreads_work(block[i]) && !block[i].as<Subroutine>())
      for_each_block(block[i], [](Block& inner) { imply_blocks(inner); });
  }
}

/// Throws unless the threads of each block can run `body` together. Whether they can run a subroutine that waits
/// depends on where it is called, so it is inlined.
inline void check_blocks(Block& body) {
  inline_subroutines(body, [](Statement& definition) { return has_statement(definition, is_collective_call); });
  imply_blocks(body);
  check_uniformity(body);
  drop_idle_barriers(body);
}

} // namespace weft::detail::gpu
