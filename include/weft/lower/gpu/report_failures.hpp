// Makes a thread that fails a check note why, and go to the end of its run. There it reports to the status buffer,
// which the first to fail claims. If others would wait for it later, the whole block returns.
//
//   check c;  f();  barrier
//   ->   repeat: { if !c: { failure = 1;  break };  f();  break };
//        if failure: { report;  stops = 1 };  barrier;  if stops: return;  barrier
#pragma once

#include "weft/ir/collective.hpp"
#include "weft/lower/gpu/launch_plan.hpp"
#include "weft/lower/gpu/runs.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail::gpu {

/// Whether `kernel` could stray, or run for very long, on what an earlier launch failed to compute.
inline bool needs_earlier_success(Block& kernel) {
  return any_statement(kernel, [](Statement& statement) {
    const Loop* loop = statement.as<Loop>();
    return starts_procedure(statement) || (loop && reads_memory(bundle({loop->begin, loop->end})));
  });
}

class FailureReporter {
public:
  /// A function that `is_gated` does nothing once an earlier launch has failed.
  FailureReporter(LaunchPlan& plan, const DeviceFunction& function, bool is_gated)
      : plan_(plan), function_(function), is_gated_(is_gated) {}

  void operator()(Block& body) {
    expand(body, [](Statement& statement, Block& output) {
      for_each_block(statement, [&](Block& inner) { lift_definitions(inner, output); });
      if (!starts_procedure(statement)) output.push_back(std::move(statement));
    });
    together(body, Nesting::outermost);
    Block start; // `drop_dead_code` removes these if nothing can fail
    for (const Cell* cell : {&failure_, &first_, &second_})
      append(start, {cell->allocation(), cell->set(zero(cell->buffer->element))});
    if (is_gated_) {
      const Store pass_on{status(), stopped(other_turn()), integer(word, 1)};
      start.push_back(If{ne(load(status(), stopped(plan_.turn)), 0), {pass_on, Return{}}, {}});
    }
    if (stops_together_) {
      Value is_first = always();
      for (const Value& thread : function_.thread_index)
        if (thread) is_first = both(is_first, eq(thread, 0));
      append(start, {stops_.allocation(), If{is_first, block_of(stops_.set(zero(word))), {}}, barrier()});
    }
    append(start, std::move(body));
    body = std::move(start);
  }

private:
  static constexpr Type word = type_of<std::uint32_t>;
  enum class Nesting : std::uint8_t { outermost, inner };

  static Value at(std::size_t position) { return literal(static_cast<std::int32_t>(position)); }
  static_assert(StatusLayout::stopped % 2 == 0);
  static Value stopped(const Value& turn) { return binary(Kind::bit_or, turn, at(StatusLayout::stopped)); }
  Value other_turn() const { return binary(Kind::bit_xor, plan_.turn, at(1)); }

  /// A pass may have put a loop or a branch around all of a kernel.
  static void lift_definitions(Block& block, Block& top) {
    expand(block, [&](Statement& statement, Block& output) {
      for_each_block(statement, [&](Block& inner) { lift_definitions(inner, top); });
      if (!starts_procedure(statement)) (statement.as<Subroutine>() ? top : output).push_back(std::move(statement));
    });
  }

  const Ref<Buffer>& status() {
    if (!plan_.status) plan_.status = share(Buffer("status", word, BufferRole::output));
    return plan_.status;
  }

  Block note(const Check& check) {
    List<Check>& failures = plan_.failures;
    std::size_t site = 0;
    while (site < failures.size() && failures[site].failure != check.failure) ++site;
    if (site == failures.size()) failures.push_back(check);
    Block notes = block_of(failure_.set(integer(word, site + 1)));
    if (check.first) notes.push_back(first_.set(convert(index_type, check.first)));
    if (check.second) notes.push_back(second_.set(convert(index_type, check.second)));
    return notes;
  }

  Value has_failed() const { return ne(failure_.get(), 0); }

  Block report() {
    Block details = block_of(Store{status(), at(StatusLayout::failure), failure_.get() - 1});
    for (const auto& [position, number] :
         {std::pair(StatusLayout::first, first_.get()), {StatusLayout::second, second_.get()}}) {
      details.push_back(Store{status(), at(position), convert(word, number)});
      details.push_back(
          Store{status(), at(position + 1), convert(word, binary(Kind::shift_right, number, index(word.bits)))});
    }
    for (const Value& flag :
         is_gated_ ? Values{stopped(other_turn())} : Values{at(StatusLayout::stopped), at(StatusLayout::stopped + 1)})
      details.push_back(Store{status(), flag, integer(word, 1)});
    const Value claimed = variable("claimed", word);
    const Value claim =
        native_effect("atomic_exchange", word, {address(status(), at(StatusLayout::claimed)), integer(word, 1)});
    return {Let{claimed, claim}, If{eq(claimed, 0), std::move(details), {}}};
  }

  bool may_fail(Statement& root) const {
    return has_statement(root, [&](const Statement& statement) {
      const Value called = call_in(statement);
      return statement.as<Check>() || (called && failing_.contains(called->subject.get()));
    });
  }

  /// lavapipe runs a loop with 90 breaks wrongly, so a long block is divided among loops that run once.
  void limit_breaks(Block& block) const {
    constexpr int most = 16;
    int count = 0;
    for (Statement& statement : block) count += may_fail(statement) ? 1 : 0;
    if (count <= most) return;
    count = 0;
    mark_runs(block, [&](Statement& statement) { return may_fail(statement) && ++count % most == 0; });
    carry_values(block, Scope::local);
    for (Statement& statement : block)
      if (is_run(statement)) statement = once(std::move(statement.as<Loop>()->body));
  }

  static Loop once(Block body) {
    body.push_back(Break{});
    return endless_loop(std::move(body));
  }

  /// Has a thread that fails in `block` break out of the loop around it, unless that would skip nothing.
  void break_on_failure(Block& block, bool ends_run) {
    limit_breaks(block);
    const Statement* const last = block.end();
    expand(block, [&](Statement& statement, Block& output) {
      const bool is_last = ends_run && &statement + 1 == last;
      if (const Check* check = statement.as<Check>()) {
        Block failure = note(*check);
        if (!is_last) failure.push_back(Break{});
        return append(output,
                      only_if(is_zero(check->condition) ? always() : negation(check->condition), std::move(failure)));
      }
      const bool comes_back = !statement.as<If>() && may_fail(statement);
      for_each_block(statement, [&](Block& inner) { break_on_failure(inner, is_last && statement.as<If>()); });
      output.push_back(std::move(statement));
      if (comes_back && !is_last) output.push_back(If{has_failed(), block_of(Break{}), {}});
    });
  }

  /// Early returns would do too, but Mesa takes minutes to compile a few hundred of them.
  Block until_failure(Block run) {
    break_on_failure(run, true);
    return breaks(run) ? block_of(once(std::move(run))) : std::move(run);
  }

  void define(Statement& statement) {
    if (!may_fail(statement)) return;
    Block& body = statement.as<Subroutine>()->body;
    failing_.insert(statement.as<Subroutine>()->operation.get());
    if (!body.back().as<Return>()) {
      body = until_failure(std::move(body));
      return;
    }
    const Value value = body.back().as<Return>()->value;
    const Cell result("result", value.type(), Scope::local);
    body.back() = result.set(value);
    Block whole{result.allocation(), result.set(zero(value.type()))};
    append(whole, until_failure(std::move(body)));
    whole.push_back(Return{result.get()});
    body = std::move(whole);
  }

  /// All the threads of the block run `block`.
  void together(Block& block, Nesting nesting) {
    for (Statement& statement : block)
      if (statement.as<Subroutine>()) define(statement);
    if (!any_of(block, [&](Statement& statement) { return may_fail(statement); })) return;
    mark_runs(block, [](Statement& statement) {
      return statement.as<Subroutine>() || has_statement(statement, is_collective);
    });
    expand(block, [&](Statement& statement, Block& output) {
      if (is_run(statement) && !may_fail(statement)) append(output, std::move(statement.as<Loop>()->body));
      else output.push_back(std::move(statement));
    });
    carry_values(block, Scope::local);
    // Nothing waits for a thread that fails in the very last run.
    const Statement* const last = nesting == Nesting::outermost ? &block.back() : nullptr;
    bool has_waited = false;
    expand(block, [&](Statement& statement, Block& output) {
      if (std::exchange(has_waited, is_run(statement)) && is_barrier(statement)) return;
      if (is_run(statement)) {
        append(output, until_failure(std::move(statement.as<Loop>()->body)));
        output.push_back(If{has_failed(), report(), {}});
        if (&statement != last) stop_together(output);
        return;
      }
      if (!statement.as<Subroutine>())
        for_each_block(statement, [&](Block& inner) { together(inner, Nesting::inner); });
      output.push_back(std::move(statement));
    });
  }

  /// `output` ends with a report. The second barrier keeps a later failure from reaching only some threads here.
  void stop_together(Block& output) {
    stops_together_ = true;
    output.back().as<If>()->then_block.push_back(stops_.set(integer(word, 1)));
    append(output, {barrier(), If{ne(stops_.get(), 0), block_of(Return{}), {}}, barrier()});
  }

  LaunchPlan& plan_;
  const DeviceFunction& function_;
  bool is_gated_;
  /// 0 until this thread fails, then 1 more than the position of the failure; and the numbers of its message.
  Cell failure_{"failure", word, Scope::local};
  Cell first_{"failure.first", index_type, Scope::local};
  Cell second_{"failure.second", index_type, Scope::local};
  /// Whether any thread of the block has failed.
  Cell stops_{"stops", word, Scope::shared};
  bool stops_together_ = false;
  HashSet<const Entity*> failing_;
};

} // namespace weft::detail::gpu
