// Divides a procedure between the host and launches. Each grid is a launch, and so is each run of statements between
// grids, on one thread. The loops and branches around grids stay on the host, which waits for what they need to know.
//
//   while n[0] > 0: { parallel i: f(i);  n[0] -= 1 }
//   ->   repeat: { kernel: c[0] = n[0] > 0;  if !c[0]: break;  kernel: block: thread: f(i);  kernel: n[0] -= 1 }
#pragma once

#include "weft/lower/gpu/settle_loops.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail::gpu {

class LaunchFormer {
public:
  LaunchFormer(Loop& procedure, const DeviceLimits& limits)
      : name_(name_of(procedure.variable)), body_(procedure.body), subroutines_(body_), limits_(limits) {}

  Block form() {
    divide(body_);
    replace_buffers(body_, on_device_);
    return std::move(body_);
  }

private:
  static constexpr auto is_for_host = [](Statement& statement) {
    return is_host_let(statement) || breaks_out(statement) || has_statement(statement, spreads_work);
  };

  /// Floating-point arithmetic is left to the device, whose rules and contractions decide its result.
  static bool is_known_to_host(const Value& root) {
    bool known = is_known_at_call(root);
    walk(root, [&](const Value& node) {
      const Type type = node.type();
      known = known && !type.is_vector() && !type.is_half() && (!type.is_float() || node->operands.empty());
      known = known && (!node.is(Kind::call) || subject<Operation>(node).meaning != nullptr);
      return known;
    });
    return known;
  }

  /// Has the device work out what the host needs in order to run `statement`.
  static void fetch_for(Statement& statement, Block& output) {
    Block fetches;
    const auto fetch = [&](Value& value) {
      if (!is_known_to_host(value)) {
        const Cell cell("for_host", value.type(), Scope::global);
        append(output, {cell.allocation(), cell.set(value)});
        value = cell.get();
      } else if (!value.has(Feature::call)) {
        return;
      }
      // The target's rules leave what has such a name alone.
      const Value name = variable("known", value.type(), SymbolRole::parameter);
      fetches.push_back(Let{name, std::exchange(value, name)});
    };
    Value runs = always();
    if (spreads_work(statement)) {
      for (Loop* loop : grid_of(*statement.as<Loop>())) {
        fetch(loop->end);
        runs = both(runs, lt(loop->begin, loop->end));
      }
    } else {
      for_each_value(statement, fetch);
    }
    // The branch keeps what is allocated for a grid behind the names of its extents.
    if (!fetches.empty() && !is_true(runs)) statement = If{runs, block_of(std::move(statement)), {}};
    append(output, std::move(fetches));
  }

  /// An array may be far too large for one thread to clear.
  static void clear_in_parallel(const Allocate& array, Statement& next) {
    const Store* store = fill_in(next);
    if (!store || store->buffer != array.tenants.front() ||
        as_integer(array.bytes).value_or(limits::size) <= limits::private_buffer)
      return;
    for_each_statement(next, [](Statement& inner) {
      if (Loop* loop = inner.as<Loop>()) loop->style.kind = LoopKind::parallel;
    });
  }

  void divide(Block& block) {
    expand(block, [&](Statement& statement, Block& output) {
      if (!output.empty() && output.back().as<Allocate>()) clear_in_parallel(*output.back().as<Allocate>(), statement);
      if (spreads_work(statement)) settle_grid(statement);
      if (is_for_host(statement)) fetch_for(statement, output);
      output.push_back(std::move(statement));
    });
    mark_runs(block, is_for_host);
    carry_values(block, Scope::global);
    place_arrays(block);
    for (Statement& statement : block) {
      Loop* loop = statement.as<Loop>();
      if (is_run(statement)) {
        statement = kernel(std::move(loop->body));
      } else if (spreads_work(statement)) {
        statement = kernel(block_of(loop->style.kind == LoopKind::parallel ? spread(*loop) : std::move(statement)));
      } else {
        if (loop) count_on_host(*loop);
        for_each_block(statement, [&](Block& inner) { divide(inner); });
      }
    }
  }

  static void count_on_host(Loop& loop) {
    const Value counter = variable(name_of(loop.variable), index_type, SymbolRole::parameter);
    transform_values(loop.body, Substitution(std::exchange(loop.variable, counter), counter));
    if (loop.has_width()) loop.style = {};
  }

  /// An array that only one run uses moves there. The others stay in the device's global memory.
  void place_arrays(Block& block) {
    List<Buffers> used;
    for (Statement& statement : block) used.push_back(buffers_used(statement));
    for (Statement& statement : block) {
      Allocate* allocate = statement.as<Allocate>();
      if (!allocate) break;
      const Ref<Buffer> buffer = allocate->tenants.front();
      List<Statement*> users;
      for (std::size_t i = 0; i < block.size(); ++i)
        if (contains(used[i], buffer)) users.push_back(&block[i]);
      if (users.size() == 1 && is_run(*users.front())) {
        Block& body = users.front()->as<Loop>()->body;
        body.insert(body.begin(), statement);
        allocate->tenants.clear();
      } else {
        allocate->memory = Memory::heap;
        if (buffer->scope != Scope::global) on_device_[buffer.get()] = in_scope(*buffer, Scope::global);
      }
    }
    erase_if(block, [](const Statement& statement) {
      return statement.as<Allocate>() && statement.as<Allocate>()->tenants.empty();
    });
  }

  /// Numbers the iterations of a nest. Each gets a thread, or a block if it has thread loops of its own.
  Statement spread(Loop& outermost) const {
    const List<Loop*> nest = grid_of(outermost);
    const Value total = iterations_of(nest), block = variable("block"), thread = variable("thread");
    if (any_statement(outermost.body, is_thread_loop))
      return loop_of(LoopKind::gpu_block, {block, index(0), total}, iteration_of(nest, block));
    constexpr std::int64_t usual_threads = 256;
    Facts none;
    const auto threads = static_cast<std::int64_t>(std::clamp<Wide>(
        none.upper(total), 1, std::min({usual_threads, limits_.threads[0], limits_.threads_in_block})));
    const Value position = block * threads + thread;
    Block guarded = only_if(lt(position, total), iteration_of(nest, position));
    return loop_of(LoopKind::gpu_block, {block, index(0), ceil_div(total, threads)},
                   block_of(loop_of(LoopKind::gpu_thread, {thread, index(0), index(threads)}, std::move(guarded))));
  }

  Statement kernel(Block work) const {
    Block body = block_of(Evaluate{native_effect(procedure_name, void_type, {})});
    append(body, subroutines_.definitions_for(work));
    append(body, std::move(work));
    return std::move(marked(LoopKind::gpu_kernel, name_, std::move(body)).front());
  }

  std::string name_;
  Block& body_;
  Subroutines subroutines_;
  const DeviceLimits& limits_;
  BufferMap on_device_;
};

inline void form_launches(Block& root, const DeviceLimits& limits) {
  expand(root, [&](Statement& statement, Block& output) {
    if (!is_loop(statement, LoopKind::procedure)) return output.push_back(std::move(statement));
    Loop& procedure = *statement.as<Loop>();
    check_blocks(procedure.body);
    // A device function gives back one scalar.
    inline_subroutines(procedure.body, [](Statement& definition) {
      const Block& body = definition.as<Subroutine>()->body;
      return !body.empty() && body.back().as<Return>() && body.back().as<Return>()->value.type().is_vector();
    });
    append(output, LaunchFormer(procedure, limits).form());
  });
}

} // namespace weft::detail::gpu
