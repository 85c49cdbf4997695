// Turns a kernel's bound loops into the code of one thread. Wherever threads may have to wait for one another, the
// conditions that differ between them move inwards, so that all of them reach every barrier.
//
//   thread t in [0, m): for k: { team: load tile;  use tile }
//   ->   for k: { load this thread's part of tile;  if thread_x < m: use tile }
#pragma once

#include "weft/lower/gpu/assign_memory.hpp"

#include <array>
#include <cstddef>
#include <utility>

namespace weft::detail::gpu {

class ThreadMapper {
public:
  ThreadMapper(const Grid& grid, const KernelMemory& memory, Facts& facts)
      : grid_(grid), memory_(memory), facts_(facts) {}

  Block map(Block body) {
    Block mapped = together(std::move(body), {});
    transform_values(mapped, indices_);
    return mapped;
  }

private:
  /// Which axes' threads already have work of their own.
  using Taken = std::array<bool, 3>;

  /// What has been moved inwards so far.
  struct Context {
    /// Outermost first. One with no variable stands for the condition in its `end`; the others are virtual threads.
    List<Span> wrappers;
    /// The loops around this place whose variables differ between threads.
    List<Span> varying;
    Taken taken{};

    List<Span> virtual_threads() const {
      List<Span> loops = wrappers;
      erase_if(loops, [](const Span& wrapper) { return !wrapper.variable; });
      return loops;
    }

    Context under(const Value& condition) const {
      Context inner = *this;
      inner.wrappers.push_back({{}, {}, condition});
      return inner;
    }
  };

  bool needs_all_threads(Statement& root) const {
    return has_statement(root, [&](const Statement& statement) {
      return memory_.begins_team_buffer(statement) || is_loop(statement, LoopKind::gpu_team) || is_shuffle(statement);
    });
  }

  bool varies(const Value& value, const Context& context) const {
    return any_of(context.varying, [&](const Span& loop) { return depends_on(value, loop.variable); }) ||
           any_of(collect(value, Feature::load, Kind::load),
                  [&](const Value& access) { return contains(memory_.own, buffer_of(access)); });
  }

  /// Idle threads take part in shuffles, so they too give a value to their own memory, if this block allocated it.
  bool is_initial_value(const Statement& statement, const Block& earlier) const {
    const Store* store = statement.as<Store>();
    return store && store->value.is(Kind::constant) && !reads_memory(store->position) &&
           contains(memory_.own, store->buffer) && any_of(earlier, [&](const Statement& other) {
             return other.as<Allocate>() && other.as<Allocate>()->tenants.front() == store->buffer;
           });
  }

  /// Maps a block that all the threads run.
  Block together(Block block, const Context& context) {
    Block output;
    for (std::size_t i = 0; i < block.size(); ++i) {
      if (block[i].as<Allocate>()) {
        output.push_back(std::move(block[i]));
      } else if (is_initial_value(block[i], output)) {
        append(output, wrapped(block_of(std::move(block[i])), context.virtual_threads()));
      } else if (needs_all_threads(block[i])) {
        append(output, together(std::move(block[i]), context));
      } else {
        // Statements stay apart, so that barriers can go between them, unless they share a named value.
        Block run = block_of(std::move(block[i]));
        while (run.front().as<Let>() && i + 1 < block.size() && !needs_all_threads(block[i + 1]))
          run.push_back(std::move(block[++i]));
        append(output, wrapped(alone(std::move(run), context.taken), context.wrappers));
      }
    }
    return output;
  }

  Block together(Statement statement, Context context) {
    if (If* branch = statement.as<If>()) return branch_together(std::move(*branch), context);
    Loop& loop = *statement.as<Loop>();
    if (any_of(loop.body, is_shuffle)) return wrapped(block_of(std::move(statement)), context.virtual_threads());
    if (loop.style.kind == LoopKind::gpu_stage) return together(std::move(loop.body), context);
    if (loop.style.kind == LoopKind::gpu_team) return together(std::move(loop.body), {});
    if (loop.style.kind == LoopKind::gpu_cooperative)
      fail("the threads already share the loop '{}', so they cannot share a stage inside it. Compute that further out.",
           {name_of(loop.variable)});
    if (loop.style.spreads_over_threads()) {
      if (loop.style.kind == LoopKind::gpu_thread) bind(loop, context.taken);
      else context.wrappers.push_back({loop.variable, index(0), grid_.widths.at(loop.variable)});
      context.varying.push_back(loop.span());
      return together(std::move(loop.body), context.under(inside(loop.span())));
    }
    if (loop.style.kind == LoopKind::gpu_block) {
      bind(loop, context.taken);
      const Facts::Scope scope(facts_);
      facts_.restrict(loop.variable, size_range);
      return branch_together({inside(loop.span()), std::move(loop.body), {}}, context);
    }
    if (varies(bundle({loop.begin, loop.end}), context))
      context = context.under(widen_over(loop, context.varying, facts_));
    if (loop.style.kind == LoopKind::vectorized) loop.style.kind = LoopKind::unrolled;
    const Facts::Scope scope(facts_);
    facts_.enter(loop.span());
    loop.body = together(std::move(loop.body), context);
    return block_of(std::move(statement));
  }

  Block branch_together(If branch, const Context& context) {
    if (!varies(branch.condition, context))
      return block_of(If{branch.condition, together(std::move(branch.then_block), context),
                         together(std::move(branch.else_block), context)});
    Block output = together(std::move(branch.then_block), context.under(branch.condition));
    append(output, together(std::move(branch.else_block), context.under(negation(branch.condition))));
    return output;
  }

  void bind(const Loop& loop, Taken& taken) {
    const bool is_thread = loop.style.kind == LoopKind::gpu_thread;
    expect(!is_thread || !std::exchange(taken[loop.style.axis], true), "a thread index that is free");
    indices_.bind(loop.variable, (is_thread ? grid_.thread_index : grid_.block_index)[loop.style.axis]);
  }

  /// Virtual threads go inside the loops that they all run alike, where they can share what they load.
  static Block wrapped(Block block, const List<Span>& wrappers) {
    Values virtuals;
    for (const Span& wrapper : wrappers)
      if (wrapper.variable) virtuals.push_back(wrapper.variable);
    if (Loop* loop = block.size() == 1 ? block.front().as<Loop>() : nullptr;
        loop && !virtuals.empty() && loop->style.kind == LoopKind::serial) {
      const Value bounds = bundle({loop->begin, loop->end});
      if (is_known_at_call(bounds) || (!reads_memory(bounds) && !depends_on_any(bounds, virtuals))) {
        loop->body = wrapped(std::move(loop->body), wrappers);
        return block;
      }
    }
    for (auto wrapper = wrappers.rbegin(); wrapper != wrappers.rend(); ++wrapper)
      block = wrapper->variable ? block_of(loop_of(LoopKind::unrolled, *wrapper, std::move(block)))
                                : only_if(wrapper->end, std::move(block));
    return block;
  }

  /// Maps a block in which no thread waits for another. Work that is not dealt out along an axis is the first thread's.
  Block alone(Block block, Taken taken) {
    if (taken != Taken{true, true, true} &&
        !any_of(block, [](Statement& inner) { return has_statement(inner, deals_out_work); })) {
      Value is_first = always();
      for (std::size_t axis = 0; axis < 3; ++axis)
        if (!taken[axis] && grid_.threads[axis] > 1) is_first = both(is_first, eq(grid_.thread_index[axis], 0));
      return only_if(is_first, alone(std::move(block), {true, true, true}));
    }
    expand(block, [&](Statement& statement, Block& output) { append(output, alone(std::move(statement), taken)); });
    return block;
  }

  Block alone(Statement statement, Taken taken) {
    Loop* loop = statement.as<Loop>();
    const LoopKind kind = loop ? loop->style.kind : LoopKind::serial;
    if (kind == LoopKind::gpu_stage) return alone(std::move(loop->body), taken);
    if (kind == LoopKind::gpu_cooperative) return dealt_out(std::move(*loop));
    if (kind == LoopKind::gpu_block || kind == LoopKind::gpu_thread) {
      bind(*loop, taken);
      return only_if(inside(loop->span()), alone(std::move(loop->body), taken));
    }
    if (kind == LoopKind::gpu_virtual) {
      const Span all{loop->variable, index(0), grid_.widths.at(loop->variable)};
      return block_of(
          loop_of(LoopKind::unrolled, all, only_if(inside(loop->span()), alone(std::move(loop->body), taken))));
    }
    const bool is_idle_for_some = taken != Taken{true, true, true} && !has_statement(statement, deals_out_work);
    if (is_idle_for_some && !statement.as<Allocate>() && !statement.as<Let>())
      return alone(block_of(std::move(statement)), taken);
    for_each_block(statement, [&](Block& inner) { inner = alone(std::move(inner), taken); });
    return block_of(std::move(statement));
  }

  /// Numbers the iterations of a nest of cooperative loops, and gives consecutive ones to consecutive threads.
  Block dealt_out(Loop outermost) {
    const Value turn = variable(name_of(outermost.variable) + ".turn");
    Block nest = block_of(std::move(outermost));
    Values variables;
    for_each_statement(nest, [&](Statement& statement) {
      if (!is_loop(statement, LoopKind::gpu_cooperative)) return;
      Loop loop = std::move(*statement.as<Loop>());
      variables.push_back(loop.variable);
      statement = If{inside(loop.span()), std::move(loop.body), {}};
    });
    const auto& [x, y, z] = grid_.thread_index;
    Value rest = turn * grid_.thread_count() + (z * grid_.threads[1] + y) * grid_.threads[0] + x;
    Value total = index(1);
    Substitution digits;
    for (std::size_t i = variables.size(); i-- > 0;) {
      const Value width = maximum(grid_.widths.at(variables[i]), 1);
      digits.bind(variables[i], i == 0 ? rest : floor_mod(rest, width));
      rest = floor_div(rest, width);
      total = total * width;
    }
    nest = alone(std::move(nest), {true, true, true});
    transform_values(nest, digits);
    constexpr Wide most_unrolled = 16;
    const Value turns = simplify(ceil_div(total, grid_.thread_count()), facts_);
    const bool is_short = as_integer(turns).value_or(limits::size) <= most_unrolled;
    return block_of(
        loop_of(is_short ? LoopKind::unrolled : LoopKind::serial, {turn, index(0), turns}, std::move(nest)));
  }

  const Grid& grid_;
  const KernelMemory& memory_;
  Facts& facts_;
  Substitution indices_;
};

} // namespace weft::detail::gpu
