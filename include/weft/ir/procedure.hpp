// Procedures as the stage graph holds them. Each output takes two stages, and the statements take one more:
//
//   start(i) = 0          an ordinary stage, kept whole, which is the memory of the output
//   body                  statements that read other stages, and change `start` in place
//   result = start        has no memory of its own; it orders its readers after `body`
//
// Whatever loads memory that may change is the whole value of a `Let`. Conditions, bounds and indices use only the
// names that those give, so what the analyses learn about an expression stays true.
#pragma once

#include "weft/ir/invoke.hpp"
#include "weft/ir/statement.hpp"

#include <cstddef>
#include <string>
#include <utility>

namespace weft::detail {

/// An array that a procedure declared. Reads refer to the stage, and its `Allocate` to the buffer.
struct LocalArray {
  Ref<Stage> stage;
  Ref<Buffer> buffer;
};

class Facts;
class Prologue;
struct Machine;
struct Step;

/// What lowering does only with procedures. It is reached through a procedure, so a user's file that has none does not
/// compile it.
struct ProcedurePasses {
  void (*check)(Step&, Facts&, Prologue&);
  Block (*place)(const Step&, const Machine&, Facts&);
};
extern const ProcedurePasses procedure_passes;

/// Turns block and thread loops into loops for a CPU.
using ThreadLowering = void (*)(Block& body, bool is_threaded, Facts& facts);

struct ProcedureBody final : Statements {
  Block block;
  /// For each output, a read of the stage that holds it.
  Values targets;
  List<LocalArray> arrays;
  /// Null unless it has such loops, shared arrays or barriers.
  ThreadLowering run_threads = nullptr;
  const ProcedurePasses* passes = &procedure_passes;

  Ref<Statements> transformed(Transform change) const override {
    ProcedureBody copy = *this;
    copy.targets = detail::transformed(targets, change);
    transform_values(copy.block, change);
    return share(std::move(copy));
  }
};

inline const ProcedureBody& body_of(const Definition& definition) {
  return static_cast<const ProcedureBody&>(*definition.statements);
}

/// The definition of a procedure's result: slot 0 of `start`, once the stage `procedure` has run.
inline Definition result_of(const Ref<Stage>& start, const Ref<Stage>& procedure) {
  const Values axes = fresh_axes(start->shape.size());
  return {axes, {read(start, 0, axes)}, {}, read(procedure, 0, Values(procedure->shape.size(), index(0)))};
}

/// A name for something that a statement loaded.
inline Value loaded_variable(std::string name, Type type) {
  return variable(std::move(name), type, SymbolRole::loaded);
}

/// `element` is a read. If `value` has more lanes, `last` reads the last of the elements in a row that they go to.
inline Evaluate assignment(const Value& element, const Value& value, const Value& last = {}) {
  return {marked(Marker::assign, void_type, last ? Values{element, value, last} : Values{element, value})};
}

/// Whether `value` is a call that must run once, exactly where it is written.
inline bool is_effect_call(const Value& value) {
  return value.is(Kind::call) && subject<Operation>(value).effect == Effect::memory;
}

} // namespace weft::detail
