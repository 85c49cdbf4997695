// The loop IR: blocks of statements over flat buffers, grouped into functions.
#pragma once

#include "weft/ir/loop_style.hpp"
#include "weft/ir/make.hpp"
#include "weft/ir/operation.hpp"
#include "weft/ir/stage.hpp"
#include "weft/ir/traverse.hpp"
#include "weft/support/one_of.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

enum class BufferRole : std::uint8_t {
  input,
  output,
  constant,
  temporary,
  accumulator, ///< a temporary with one element for each iteration of unrolled and vectorized loops
  partial,     ///< an accumulator whose lanes count even where an update leaves them out
};

/// A flat array of scalars.
struct Buffer : Entity {
  Buffer(std::string label, Type type, BufferRole purpose)
      : Entity(std::move(label)), element(type.scalar()), components(type.lanes), role(purpose) {}

  Type element;
  /// How many scalars in a row make one element of the tensor: more than 1 for a `Vec`.
  int components;
  BufferRole role;
  Scope scope = Scope::global;
  /// Of the first element, in bytes.
  std::int64_t alignment = element.bytes();
  /// If it is double-buffered, the elements in each half.
  std::int64_t half = 0;
  /// The stage that it holds, where that is an argument or a constant.
  Ref<Stage> stage;

  Type held() const { return element.with_lanes(components); }
  /// The position of the tensor's element whose first scalar is at `start`.
  Value element_at(const Value& start) const { return components == 1 ? start : ramp(start, index(1), components); }
  bool accumulates() const { return role == BufferRole::accumulator || role == BufferRole::partial; }
};

using Buffers = List<Ref<Buffer>>;

inline Ref<Buffer> temporary_buffer(std::string name, Type element, BufferRole role, Scope scope = Scope::local,
                                    std::int64_t half = 0) {
  constexpr std::int64_t line_bytes = 64;
  Buffer buffer(std::move(name), element, role);
  buffer.scope = scope;
  buffer.half = half;
  buffer.alignment = line_bytes;
  return share(std::move(buffer));
}

/// A scalar `guard` is for all lanes.
inline Value load(const Ref<Buffer>& buffer, const Value& position, const Value& guard = {}) {
  const int lanes = position.type().lanes;
  return make(Kind::load, buffer->element.with_lanes(lanes),
              {position, guard ? broadcast(guard, lanes / guard.type().lanes) : always(lanes)}, buffer);
}

inline Value address(const Ref<Buffer>& buffer, const Value& position) {
  return make(Kind::address, pointer_type, {position}, buffer);
}

inline Ref<Buffer> buffer_of(const Value& access) { return Ref<Buffer>(access->subject.get()); }

/// Why a running kernel may stop. The message has a `{}` for each of two numbers.
struct Failure : Entity {
  Failure(std::string message, const Location& caller) : Entity(std::move(message)), where(caller) {}
  Location where;
};

struct Statement;
using Block = List<Statement>;

/// Computes a value here, and names it for the rest of the block.
struct Let {
  Value variable;
  Value value;
};

enum class Caching : std::uint8_t {
  normal,
  streaming, ///< bypasses the caches; the address is a multiple of `streaming_alignment`
  ahead,     ///< into the half of a double buffer that nothing reads before the next barrier
};

inline constexpr std::int64_t streaming_alignment = 16;

struct Store {
  Ref<Buffer> buffer;
  Value position;
  Value value;
  Value guard = always(position.type().lanes);
  Caching caching = Caching::normal;
};

/// Runs a call for its effect.
struct Evaluate {
  Value value;
};

/// Stops the kernel unless `condition` holds in every lane.
struct Check {
  Value condition;
  Ref<Failure> failure;
  Value first;
  Value second;
};

enum class Memory : std::uint8_t { heap, stack };

/// Provides memory for the rest of the block. Its tenants are never live at the same time.
struct Allocate {
  Buffers tenants;
  Value bytes;
  Memory memory = Memory::heap;
};

struct Loop {
  Value variable;
  Value begin;
  Value end;
  LoopStyle style;
  /// For an unrolled or vectorized loop, which begins at 0, a constant that `end` never exceeds.
  std::int64_t width = 0;
  Block body;
  /// If not null, the body of this parallel loop runs a whole chunk: from `variable` up to this one.
  Value chunk_end{};
  /// Whether further iterations would only compute elements that nothing reads.
  bool may_overrun = false;

  Span span() const { return {variable, begin, end}; }
  /// Whether only a `Break` ends it. Nothing then uses its variable.
  bool is_endless() const { return style.is_endless; }
  bool has_width() const { return style.kind == LoopKind::unrolled || style.kind == LoopKind::vectorized; }
};

struct If {
  Value condition;
  Block then_block;
  Block else_block;
};

/// Leaves the nearest loop, which is serial.
struct Break {};

/// Defines what the calls of `operation` in the rest of the block run. The body may use all that is in scope here.
struct Subroutine {
  Ref<Operation> operation;
  Values parameters;
  Block body;
};

/// The last statement of a subroutine that has a result. The lowering for GPUs adds early ones, which may have none.
struct Return {
  Value value;
};

/// One parallel loop, whose body has become the function at `function` in the module.
struct Phase {
  std::size_t function = 0;
  Value count;
  LoopStyle style;
};

/// Runs phases on a team of threads, with a barrier after each.
struct Launch {
  List<Phase> phases;
};

/// Runs a device function on a grid of blocks, unless one of its three extents is 0 or less.
struct Dispatch {
  std::size_t function = 0;
  Values blocks;
};

struct Statement : OneOf<Let, Store, Evaluate, Check, Allocate, Loop, If, Break, Subroutine, Return, Launch, Dispatch> {
  using OneOf::OneOf;
};

/// A caller passes the buffers and scalars of the same identity.
struct Function {
  std::string name;
  Buffers buffers;
  Values scalars;
  /// A subroutine's parameters or, for the body of a phase, the share of iterations to run: first, count and step.
  Values share;
  Block body;
  /// For a subroutine, what its calls refer to.
  Ref<Operation> operation{};
};

/// The first function is the kernel's entry.
struct Module {
  List<Function> functions;
  /// Pairs of arguments that may be the same memory. No other two buffers overlap while both live.
  List<std::pair<Ref<Buffer>, Ref<Buffer>>> aliases;

  std::size_t position_of_callee(const Value& call) const {
    std::size_t position = 0;
    while (functions.at(position).operation.get() != call->subject.get()) ++position;
    return position;
  }
};

/// A block of one statement, without the copy that a braced list would make.
inline Block block_of(Statement statement) {
  Block block;
  block.push_back(std::move(statement));
  return block;
}

inline Loop serial_loop(const Span& span, Block body) {
  return {span.variable, span.begin, span.end, LoopStyle(), 0, std::move(body)};
}

/// Visits the blocks directly inside `statement`.
inline void for_each_block(Statement& statement, FunctionRef<void(Block&)> visit) {
  if (auto* loop = statement.as<Loop>()) visit(loop->body);
  if (auto* subroutine = statement.as<Subroutine>()) visit(subroutine->body);
  if (auto* branch = statement.as<If>()) {
    visit(branch->then_block);
    visit(branch->else_block);
  }
}

/// Visits the expressions of `statement` itself, in the order in which they are evaluated.
inline void for_each_value(Statement& statement, FunctionRef<void(Value&)> visit) {
  const auto each = [&](std::initializer_list<Value*> values) {
    for (Value* value : values)
      if (*value) visit(*value);
  };
  if (auto* let = statement.as<Let>()) each({&let->value});
  else if (auto* store = statement.as<Store>()) each({&store->position, &store->value, &store->guard});
  else if (auto* evaluate = statement.as<Evaluate>()) each({&evaluate->value});
  else if (auto* check = statement.as<Check>()) each({&check->condition, &check->first, &check->second});
  else if (auto* allocate = statement.as<Allocate>()) each({&allocate->bytes});
  else if (auto* loop = statement.as<Loop>()) each({&loop->begin, &loop->end, &loop->style.grain});
  else if (auto* branch = statement.as<If>()) each({&branch->condition});
  else if (auto* result = statement.as<Return>()) each({&result->value});
  else if (auto* dispatch = statement.as<Dispatch>())
    for (Value& extent : dispatch->blocks) visit(extent);
  else if (auto* launch = statement.as<Launch>())
    for (Phase& phase : launch->phases) each({&phase.count, &phase.style.grain});
}

/// Visits `statement` and every statement inside it, outer ones first.
inline void for_each_statement(Statement& statement, FunctionRef<void(Statement&)> visit) {
  visit(statement);
  for_each_block(statement, [&](Block& block) {
    for (Statement& inner : block) for_each_statement(inner, visit);
  });
}

inline void for_each_statement(Block& block, FunctionRef<void(Statement&)> visit) {
  for (Statement& statement : block) for_each_statement(statement, visit);
}

inline bool any_statement(Block& block, FunctionRef<bool(Statement&)> test) {
  bool found = false;
  for_each_statement(block, [&](Statement& statement) { found = found || test(statement); });
  return found;
}

inline void transform_values(Block& block, Transform transform) {
  for_each_statement(
      block, [&](Statement& statement) { for_each_value(statement, [&](Value& value) { value = transform(value); }); });
}

inline bool depends_on(Block& block, const Value& variable) {
  return any_statement(block, [&](Statement& statement) {
    bool found = false;
    for_each_value(statement, [&](Value& value) { found = found || depends_on(value, variable); });
    return found;
  });
}

/// Whether a `Break` in `body` leaves the loop that has this body.
inline bool breaks(const Block& body) {
  return any_of(body, [](const Statement& statement) {
    const If* branch = statement.as<If>();
    return statement.as<Break>() || (branch && (breaks(branch->then_block) || breaks(branch->else_block)));
  });
}

/// Visits the load and address nodes in the expressions of `statement` itself.
inline void for_each_load(Statement& statement, FunctionRef<void(const Value&)> visit) {
  for_each_value(statement, [&](Value& root) {
    if (!root.has(Feature::load)) return;
    walk(root, [&](const Value& value) {
      if (value.is(Kind::load) || value.is(Kind::address)) visit(value);
      return value.has(Feature::load);
    });
  });
}

/// The buffers that `root` or anything inside it loads or stores, each once.
inline Buffers buffers_used(Statement& root) {
  Buffers used;
  const auto note = [&](const Ref<Buffer>& buffer) {
    if (!contains(used, buffer)) used.push_back(buffer);
  };
  for_each_statement(root, [&](Statement& statement) {
    for_each_load(statement, [&](const Value& access) { note(buffer_of(access)); });
    if (const auto* store = statement.as<Store>()) note(store->buffer);
  });
  return used;
}

/// Replaces each statement of `block` with any number of others.
inline void expand(Block& block, FunctionRef<void(Statement&, Block& output)> replace) {
  Block output;
  for (Statement& statement : block) replace(statement, output);
  block = std::move(output);
}

} // namespace weft::detail
