// Cuts a block into runs of statements that can be moved, guarded or repeated separately: no name crosses from one
// to the next.
//
//   let v = A[0];  barrier;  B[0] = v   ->   allocate v;  stage: v[0] = A[0];  barrier;  stage: B[0] = v[0]
#pragma once

#include "weft/lower/gpu/nests.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail::gpu {

inline bool is_run(const Statement& statement) { return is_loop(statement, LoopKind::gpu_stage); }

/// Whether a `Break` in `statement` leaves the loop around it.
inline bool breaks_out(const Statement& statement) {
  const If* branch = statement.as<If>();
  return statement.as<Break>() || (branch && (breaks(branch->then_block) || breaks(branch->else_block)));
}

/// Moves the allocations to the top, and marks each run of other statements between those that stand apart. One that
/// breaks out always does.
inline void mark_runs(Block& block, FunctionRef<bool(Statement&)> stands_apart) {
  Block allocations;
  Buffers allocated;
  bool is_open = false;
  expand(block, [&](Statement& statement, Block& output) {
    if (const auto* allocate = statement.as<Allocate>()) {
      if (contains(allocated, allocate->tenants.front())) return;
      allocated.push_back(allocate->tenants.front());
      return allocations.push_back(std::move(statement));
    }
    const bool is_apart = breaks_out(statement) || stands_apart(statement);
    if (!std::exchange(is_open, !is_apart) && !is_apart) append(output, marked(LoopKind::gpu_stage, "run", {}));
    (is_apart ? output : output.back().as<Loop>()->body).push_back(std::move(statement));
  });
  append(allocations, std::move(block));
  block = std::move(allocations);
}

inline Loop endless_loop(Block body) {
  return {variable("repeat"), index(0), index(INT64_MAX), {.is_endless = true}, 0, std::move(body)};
}

/// Memory for one value.
struct Cell {
  Cell(const std::string& name, Type type, Scope scope) {
    Buffer made(name, type, BufferRole::temporary);
    made.scope = scope;
    buffer = share(std::move(made));
  }

  Allocate allocation() const { return {{buffer}, index(buffer->held().bytes()), Memory::stack}; }
  Store set(const Value& value) const { return {buffer, buffer->element_at(index(0)), value}; }
  Value get() const { return load(buffer, buffer->element_at(index(0))); }

  Ref<Buffer> buffer;
};

/// Gives a cell to each value that a run names and a later statement uses.
inline void carry_values(Block& block, Scope scope) {
  ValueSet used;
  ValueSet carried;
  for (std::size_t i = block.size(); i-- > 0;) {
    if (is_run(block[i]))
      for (const Statement& inner : block[i].as<Loop>()->body)
        if (const Let* let = inner.as<Let>(); let && used.contains(let->variable)) carried.insert(let->variable);
    for_each_value_inside(block[i],
                          [&](Value& root) { walk(root, [&](const Value& node) { return used.insert(node); }); });
  }
  Block cells;
  Values names;
  Values loads;
  for (Statement& statement : block) {
    const Substitution from_cells(names, loads);
    for_each_value_inside(statement, [&](Value& value) { value = from_cells(value); });
    if (!is_run(statement)) continue;
    expand(statement.as<Loop>()->body, [&](Statement& inner, Block& output) {
      const Value name = inner.as<Let>() ? inner.as<Let>()->variable : Value();
      output.push_back(std::move(inner));
      if (!name || !carried.contains(name)) return;
      const Cell cell(name_of(name), name.type(), scope);
      cells.push_back(cell.allocation());
      output.push_back(cell.set(name));
      names.push_back(name);
      loads.push_back(cell.get());
    });
  }
  append(cells, std::move(block));
  block = std::move(cells);
}

} // namespace weft::detail::gpu
