// Decides who shares each temporary of a kernel, and gives it memory: a thread's own, shared memory, or a slice of
// a global buffer where it is too large for those.
//
//   thread y in [0, 4): allocate row[32]; thread x: row[x] = ...   ->   allocate row[128]; ...: row[y * 32 + x] = ...
#pragma once

#include "weft/lower/gpu/measure_grid.hpp"
#include "weft/lower/layout.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace weft::detail::gpu {

struct KernelMemory {
  /// What the host allocates before the launch.
  Block global;
  /// What goes at the top of the kernel.
  Block shared;
  /// The temporaries that several threads use, in whichever memory, and those of which each thread has its own.
  Buffers team;
  Buffers own;

  /// Team buffers leave an empty allocation behind, which marks the block in which they live.
  bool begins_team_buffer(const Statement& statement) const {
    return statement.as<Allocate>() && contains(team, statement.as<Allocate>()->tenants.front());
  }
};

/// Whether a thread other than the one that runs `statement` may touch `buffer` in it.
inline bool is_dealt_out(Statement& statement, const Ref<Buffer>& buffer) {
  if (deals_out_work(statement)) return contains(buffers_used(statement), buffer);
  bool found = false;
  for_each_load(statement, [&](const Value& access) { found = found || buffer_of(access) == buffer; });
  found = found && has_statement(statement, deals_out_work);
  for_each_block(statement, [&](Block& block) {
    found = found || any_of(block, [&](Statement& inner) { return is_dealt_out(inner, buffer); });
  });
  return found;
}

class MemoryAssigner {
public:
  MemoryAssigner(const Grid& grid, const DeviceLimits& limits, Facts& facts)
      : grid_(grid), limits_(limits), facts_(facts), inside_(facts) {}

  KernelMemory assign(Block& body) {
    advice_ = any_of(body, starts_procedure) ? "Use smaller shared arrays."
                                             : "Compute it at a loop further in, or use smaller tiles.";
    if (any_statement(body, is_check)) shared_bytes_ = failure_flag_bytes;
    for_each_statement(body, [&](Statement& statement) {
      if (const Allocate* allocate = statement.as<Allocate>()) promised_bytes_ += demand_of(*allocate);
    });
    visit(body, {});
    return std::move(memory_);
  }

private:
  /// One of the indices that tell the copies of a buffer apart.
  struct Copy {
    Value index;
    Value count;
    LoopKind kind;
  };
  using Copies = List<Copy>;

  /// The shared memory without which it cannot do.
  static Wide demand_of(const Allocate& allocate) {
    const Buffer& buffer = *allocate.tenants.front();
    const Wide bytes = buffer.scope == Scope::shared ? as_integer(allocate.bytes).value_or(0) : 0;
    return ceil_quotient(bytes, buffer.alignment) * buffer.alignment;
  }

  void visit(Block& block, const Copies& around) {
    for (std::size_t i = 0; i < block.size(); ++i) {
      Statement& statement = block[i];
      if (statement.as<Allocate>()) place(statement, std::span(block).subspan(i + 1), around);
      Copies inner = around;
      const Loop* loop = statement.as<Loop>();
      if (loop && loop->style.kind == LoopKind::gpu_team) inner.clear();
      if (loop && loop->style.spreads_over_threads())
        inner.push_back({loop->variable, grid_.widths.at(loop->variable), loop->style.kind});
      if (loop) loops_.push_back(loop->span());
      for_each_block(statement, inside_, [&](Block& nested) { visit(nested, inner); });
      if (loop) loops_.pop_back();
    }
    erase_if(block, [](const Statement& statement) {
      return statement.as<Allocate>() && statement.as<Allocate>()->tenants.empty();
    });
  }

  Copies blocks() const {
    Copies copies;
    for (std::size_t axis = 3; axis-- > 0;)
      if (grid_.blocks[axis])
        copies.push_back({grid_.block_index[axis], maximum(grid_.blocks[axis], 0), LoopKind::gpu_block});
    return copies;
  }

  Copies threads() const {
    Copies copies = blocks();
    for (std::size_t axis = 3; axis-- > 0;)
      copies.push_back({grid_.thread_index[axis], index(grid_.threads[axis]), LoopKind::gpu_thread});
    return copies;
  }

  /// Makes room for a copy of the buffer at each value of the indices.
  void multiply(Allocate& allocate, std::span<Statement> users, const Copies& copies) {
    if (copies.empty()) return;
    const Ref<Buffer> buffer = allocate.tenants.front();
    const Value elements = simplify(maximum(floor_div(allocate.bytes, buffer->held().bytes()), 0), facts_);
    Values extents{elements};
    Value which = index(0);
    for (const Copy& copy : copies) {
      extents.push_back(copy.count);
      which = which * copy.count + copy.index;
    }
    for (Statement& user : users) shift_accesses(user, buffer, which * elements);
    allocate = allocation(buffer, extents, facts_);
  }

  /// A device cannot allocate, so a size must be one that the host knows.
  Value fixed_size(const Value& bytes) {
    if (is_known_at_call(bytes)) return bytes;
    const Wide most = inside_.upper(bytes);
    return most <= limits_.shared_bytes ? integer(index_type, std::max<Wide>(most, 0))
                                        : bounds_over(bytes, loops_, facts_).high;
  }

  void place(Statement& statement, std::span<Statement> users, Copies copies) {
    Allocate& allocate = *statement.as<Allocate>();
    const Ref<Buffer> buffer = allocate.tenants.front();
    const bool asks_for_shared = buffer->scope == Scope::shared;
    const bool is_team = asks_for_shared || any_of(users, [&](Statement& user) { return is_dealt_out(user, buffer); });
    (is_team ? memory_.team : memory_.own).push_back(buffer);
    erase_if(copies,
             [&](const Copy& copy) { return asks_for_shared || (!is_team && copy.kind != LoopKind::gpu_virtual); });
    promised_bytes_ -= demand_of(allocate);
    allocate.bytes = fixed_size(allocate.bytes);
    multiply(allocate, users, copies);

    const Wide bytes = as_integer(allocate.bytes).value_or(Wide{limits::size});
    const Wide aligned = ceil_quotient(bytes, buffer->alignment) * buffer->alignment;
    allocate.memory = Memory::stack;
    if (!is_team && bytes <= limits::private_buffer) return;
    if (is_team && shared_bytes_ + aligned + (asks_for_shared ? 0 : promised_bytes_) <= limits_.shared_bytes) {
      shared_bytes_ += aligned;
      memory_.shared.push_back(allocate);
    } else if (asks_for_shared && allocate.bytes.is(Kind::constant)) {
      fail("with '{}', the kernel needs {} bytes of shared memory, but the device has {}.\n{}",
           {buffer->name, static_cast<std::int64_t>(shared_bytes_ + aligned), limits_.shared_bytes, advice_});
    } else {
      multiply(allocate, users, is_team ? blocks() : threads());
      memory_.global.push_back(Allocate{allocate.tenants, allocate.bytes});
    }
    allocate.bytes = index(0);
    if (!is_team) allocate.tenants.clear();
  }

  const Grid& grid_;
  const DeviceLimits& limits_;
  /// What holds before the kernel starts, and what holds inside `loops_`.
  Facts& facts_;
  Facts inside_;
  List<Span> loops_;
  KernelMemory memory_;
  Wide shared_bytes_ = 0;
  /// For the buffers that ask for shared memory, and have yet to be placed. The others can make do with global memory.
  Wide promised_bytes_ = 0;
  const char* advice_ = "";
};

} // namespace weft::detail::gpu
