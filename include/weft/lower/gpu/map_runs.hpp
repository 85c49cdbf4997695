// Turns the block of a procedure, whose runs have been separated, into the code of one thread. All threads follow
// the loops and branches; each run goes to the threads that its loops name, and to the first along other axes.
//
//   stage: f();  thread.x t in [0, 48): stage: g(t)   ->   if thread_x == 0: f();  if thread_x < 48: g(thread_x)
#pragma once

#include "weft/lower/gpu/measure_grid.hpp"
#include "weft/lower/gpu/runs.hpp"

#include <array>
#include <cstddef>
#include <utility>

namespace weft::detail::gpu {

class RunMapper {
public:
  explicit RunMapper(const Grid& grid) : grid_(grid) {}

  Block map(Block body) {
    visit(body, {}, {});
    transform_values(body, indices_);
    return body;
  }

private:
  /// Idle threads take part in shuffles and votes, and it is undefined to load what they have never stored.
  static void clear_operands(Block& block) {
    Buffers operands;
    for (Statement& statement : block)
      if (is_shuffle(statement)) append(operands, buffers_used(statement));
    expand(block, [&](Statement& statement, Block& output) {
      const Ref<Buffer> buffer = statement.as<Allocate>() ? statement.as<Allocate>()->tenants.front() : Ref<Buffer>();
      output.push_back(std::move(statement));
      if (contains(operands, buffer))
        output.push_back(Store{buffer, buffer->element_at(index(0)), zero(buffer->held())});
    });
  }

  /// `conditions` come outermost first, since one may load what only those before it make safe.
  void visit(Block& block, const std::array<bool, 3>& taken, const Values& conditions) {
    clear_operands(block);
    expand(block, [&](Statement& statement, Block& output) {
      Loop* loop = statement.as<Loop>();
      if (is_run(statement)) return append(output, guarded(std::move(loop->body), taken, conditions));
      if (!is_thread_loop(statement) && !is_loop(statement, LoopKind::gpu_block)) {
        if (!statement.as<Subroutine>())
          for_each_block(statement, [&](Block& inner) { visit(inner, taken, conditions); });
        return output.push_back(std::move(statement));
      }
      const std::size_t axis = loop->style.axis;
      std::array<bool, 3> inner_taken = taken;
      Values inner_conditions = conditions;
      if (is_thread_loop(statement)) {
        inner_taken[axis] = true;
        if (as_integer(loop->end) != grid_.threads[axis]) inner_conditions.push_back(lt(loop->variable, loop->end));
      }
      indices_.bind(loop->variable, (is_thread_loop(statement) ? grid_.thread_index : grid_.block_index)[axis]);
      visit(loop->body, inner_taken, inner_conditions);
      append(output, std::move(loop->body));
    });
  }

  Block guarded(Block run, const std::array<bool, 3>& taken, const Values& conditions) const {
    for (auto condition = conditions.rbegin(); condition != conditions.rend(); ++condition)
      run = only_if(*condition, std::move(run));
    Value is_first = always();
    for (std::size_t axis = 0; axis < 3; ++axis)
      if (!taken[axis] && grid_.threads[axis] > 1) is_first = both(is_first, eq(grid_.thread_index[axis], 0));
    return only_if(is_first, std::move(run));
  }

  const Grid& grid_;
  Substitution indices_;
};

} // namespace weft::detail::gpu
