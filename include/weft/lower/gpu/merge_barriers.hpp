// Leaves a device function with one barrier, which is under no condition. PoCL compiles others wrongly: it adds
// barriers of its own before them, in branches that only some threads take.
//
//   if c: { f();  barrier;  g() }
//   ->   repeat: { if step == 0: step = c ? 1 : 3;  if step == 1: { f();  resume = 2 };  if step == 2: ...
//                  barrier;  step = resume;  if step == end: break }
#pragma once

#include "weft/lower/gpu/runs.hpp"

#include <cstdint>
#include <utility>

namespace weft::detail::gpu {

/// One in a loop counts too, since the loop may have no iterations.
inline bool has_conditional_barrier(Block& body) {
  bool may_have_returned = false;
  return any_of(body, [&](Statement& root) {
    if (root.as<Subroutine>()) return false;
    may_have_returned |= has_statement(root, [](const Statement& inner) { return inner.as<Return>() != nullptr; });
    return has_statement(root, [](const Statement& inner) { return is_barrier(inner); }) &&
           (may_have_returned || !is_barrier(root));
  });
}

class BarrierMerger {
public:
  /// All the threads of a block must take each `Return` together.
  Block merge(Block body) {
    begin(new_label());
    add(std::move(body), end);
    wait_before(end);
    append(steps_, {barrier(), step_.set(resume_.get()), If{eq(step_.get(), end), block_of(Break{}), {}}});
    append(top_, {step_.allocation(), resume_.allocation(), step_.set(literal(Label{0})), resume_.set(literal(end))});
    top_.push_back(endless_loop(std::move(steps_)));
    return std::move(top_);
  }

private:
  using Label = std::int32_t;
  static constexpr Label end = -1;

  Label new_label() { return labels_++; }
  Block& current() { return steps_.back().as<If>()->then_block; }
  void begin(Label label) { steps_.push_back(If{eq(step_.get(), label), {}, {}}); }

  /// A later step follows at once. Any other comes after the barrier.
  void go_to(Label later) { current().push_back(step_.set(literal(later))); }
  void wait_before(Label label) { current().push_back(resume_.set(literal(label))); }

  /// A `Break` goes to `exit`.
  void add(Block block, Label exit) {
    mark_runs(block, [](Statement& root) {
      return root.as<Subroutine>() ||
             has_statement(root, [](const Statement& inner) { return is_barrier(inner) || inner.as<Return>(); });
    });
    carry_values(block, Scope::local);
    for (Statement& statement : block) {
      if (statement.as<Allocate>() || statement.as<Subroutine>()) {
        top_.push_back(std::move(statement));
      } else if (is_run(statement)) {
        append(current(), std::move(statement.as<Loop>()->body));
      } else if (auto* loop = statement.as<Loop>()) {
        add_loop(std::move(*loop));
      } else if (auto* branch = statement.as<If>()) {
        add_branch(std::move(*branch), exit);
      } else {
        const Label next = new_label();
        if (statement.as<Break>()) go_to(exit);
        else wait_before(is_barrier(statement) ? next : end);
        begin(next);
      }
    }
  }

  void add_branch(If branch, Label exit) {
    const Label first = new_label(), after = new_label(), second = branch.else_block.empty() ? after : new_label();
    current().push_back(step_.set(choose(branch.condition, literal(first), literal(second))));
    begin(first);
    add(std::move(branch.then_block), exit);
    go_to(after);
    if (second != after) {
      begin(second);
      add(std::move(branch.else_block), exit);
      go_to(after);
    }
    begin(after);
  }

  void add_loop(Loop loop) {
    const Label inside = new_label(), after = new_label();
    const Type type = loop.variable.type();
    const Cell counter(name_of(loop.variable), type, Scope::local), last("end", type, Scope::local);
    const Value next =
        choose(loop.is_endless() ? always() : lt(counter.get(), last.get()), literal(inside), literal(after));
    append(top_, {counter.allocation(), last.allocation()});
    append(current(), {counter.set(loop.begin), last.set(loop.end), step_.set(next)});
    begin(inside);
    transform_values(loop.body, Substitution(loop.variable, counter.get()));
    add(std::move(loop.body), after);
    append(current(), {counter.set(counter.get() + 1), resume_.set(next)});
    begin(after);
  }

  Cell step_{"step", type_of<Label>, Scope::local};
  Cell resume_{"resume", type_of<Label>, Scope::local};
  Label labels_ = 0;
  Block top_;
  /// An `If` for each label.
  Block steps_;
};

} // namespace weft::detail::gpu
