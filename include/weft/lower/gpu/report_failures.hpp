// Turns the checks in device code into stores to the status buffer, which the first thread to fail claims. A thread
// that fails returns. Where others would wait for it, it goes to the end of its run, and the whole block returns there.
//
//   check c;  f();  barrier
//   ->   repeat: { if !c: { report;  break };  f();  break };  if failed: stops = 1;  barrier;  if stops: return; ...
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

enum class Returns : std::uint8_t { together, alone_at_end };

class FailureReporter {
public:
  /// A function that `is_gated` does nothing once an earlier launch has failed.
  FailureReporter(LaunchPlan& plan, const DeviceFunction& function, bool is_gated)
      : plan_(plan), function_(function), is_gated_(is_gated) {}

  void operator()(Block& body, Returns returns) {
    expand(body, [](Statement& statement, Block& output) {
      for_each_block(statement, [&](Block& inner) { lift_definitions(inner, output); });
      if (!starts_procedure(statement)) output.push_back(std::move(statement));
    });
    together(body, returns);
    // `drop_dead_code` removes the flag if nothing tests it.
    Block start{failed_.allocation(), failed_.set(literal(false))};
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

  Block report(const Check& check) {
    List<Ref<Failure>>& failures = plan_.failures;
    const auto site = detail::find(failures.begin(), failures.end(), check.failure) - failures.begin();
    if (!contains(failures, check.failure)) failures.push_back(check.failure);
    Block details = block_of(Store{status(), at(StatusLayout::failure), integer(word, site)});
    for (const auto& [position, number] :
         {std::pair(StatusLayout::first, check.first), {StatusLayout::second, check.second}}) {
      if (!number) continue;
      details.push_back(Store{status(), at(position), convert(word, number)});
      details.push_back(Store{status(), at(position + 1),
                              convert(word, binary(Kind::shift_right, convert(index_type, number), index(word.bits)))});
    }
    for (const Value& flag :
         is_gated_ ? Values{stopped(other_turn())} : Values{at(StatusLayout::stopped), at(StatusLayout::stopped + 1)})
      details.push_back(Store{status(), flag, integer(word, 1)});
    const Value claimed = variable("claimed", word);
    const Value claim =
        native_effect("atomic_exchange", word, {address(status(), at(StatusLayout::claimed)), integer(word, 1)});
    return {Let{claimed, claim}, If{eq(claimed, 0), std::move(details), {}}, failed_.set(literal(true))};
  }

  bool may_fail(Statement& root) const {
    return has_statement(root, [&](const Statement& statement) {
      const Value called = call_in(statement);
      return statement.as<Check>() || (called && failing_.contains(called->subject.get()));
    });
  }

  /// Has a thread that fails in `block` take `exit`, which is a `Return` or a `Break`.
  void leave_on_failure(Block& block, const Statement& exit) {
    expand(block, [&](Statement& statement, Block& output) {
      if (const Check* check = statement.as<Check>()) {
        Block failure = report(*check);
        failure.push_back(exit);
        return append(output,
                      only_if(is_zero(check->condition) ? always() : negation(check->condition), std::move(failure)));
      }
      const bool comes_back = (call_in(statement) || (statement.as<Loop>() && exit.as<Break>())) && may_fail(statement);
      for_each_block(statement, [&](Block& inner) { leave_on_failure(inner, exit); });
      output.push_back(std::move(statement));
      if (comes_back) output.push_back(If{failed_.get(), block_of(exit), {}});
    });
  }

  void define(Statement& statement) {
    Subroutine& definition = *statement.as<Subroutine>();
    if (!may_fail(statement)) return;
    failing_.insert(definition.operation.get());
    const Return* result = definition.body.back().as<Return>();
    leave_on_failure(definition.body, Return{result ? zero(result->value.type()) : Value()});
  }

  /// All the threads of the block run `block`.
  void together(Block& block, Returns returns) {
    for (Statement& statement : block)
      if (statement.as<Subroutine>()) define(statement);
    if (!any_of(block, [&](Statement& statement) { return may_fail(statement); })) return;
    mark_runs(block, [](Statement& statement) {
      return statement.as<Subroutine>() || has_statement(statement, is_collective);
    });
    // Nothing waits for a thread that fails in the very last run.
    const Statement* const last = returns == Returns::alone_at_end ? &block.back() : nullptr;
    expand(block, [&](Statement& statement, Block& output) {
      if (is_run(statement) && &statement == last) leave_on_failure(statement.as<Loop>()->body, Return{});
      if (is_run(statement) && !may_fail(statement)) append(output, std::move(statement.as<Loop>()->body));
      else output.push_back(std::move(statement));
    });
    carry_values(block, Scope::local);
    bool has_waited = false;
    expand(block, [&](Statement& statement, Block& output) {
      if (std::exchange(has_waited, is_run(statement)) && is_barrier(statement)) return;
      if (is_run(statement)) return stop_after(std::move(statement.as<Loop>()->body), output);
      if (!statement.as<Subroutine>())
        for_each_block(statement, [&](Block& inner) { together(inner, Returns::together); });
      output.push_back(std::move(statement));
    });
  }

  /// The second barrier keeps a later failure from reaching some threads here, and not others.
  void stop_after(Block run, Block& output) {
    stops_together_ = true;
    leave_on_failure(run, Break{});
    run.push_back(Break{});
    output.push_back(endless_loop(std::move(run)));
    append(output, {If{failed_.get(), block_of(stops_.set(integer(word, 1))), {}}, barrier(),
                    If{ne(stops_.get(), 0), block_of(Return{}), {}}, barrier()});
  }

  LaunchPlan& plan_;
  const DeviceFunction& function_;
  bool is_gated_;
  /// Whether this thread has failed, and whether any in its block has.
  Cell failed_{"failed", bool_type, Scope::local};
  Cell stops_{"stops", word, Scope::shared};
  bool stops_together_ = false;
  HashSet<const Entity*> failing_;
};

} // namespace weft::detail::gpu
