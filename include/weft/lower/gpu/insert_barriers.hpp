// Puts a barrier between two statements wherever one writes a buffer that the other touches from other threads. It
// looks only inside statements that all threads run; within any other, each element has one thread that owns it.
//
//   for k: { write tile;  read tile }   ->   for k: { barrier;  write tile;  barrier;  read tile }
#pragma once

#include "weft/lower/gpu/nests.hpp"

#include <utility>

namespace weft::detail::gpu {

class BarrierInserter {
public:
  BarrierInserter(FunctionRef<bool(const Ref<Buffer>&)> is_exchanged, FunctionRef<bool(Statement&)> is_common)
      : is_exchanged_(is_exchanged), is_common_(is_common) {}

  void operator()(Block& body) {
    Accesses pending;
    visit(body, pending);
  }

private:
  struct Accesses {
    Buffers read;
    Buffers written;

    void add(const Accesses& more) {
      append(read, more.read);
      append(written, more.written);
    }

    bool conflicts_with(const Accesses& earlier) const {
      const auto was_written = [&](const Ref<Buffer>& buffer) { return contains(earlier.written, buffer); };
      const auto was_read = [&](const Ref<Buffer>& buffer) { return contains(earlier.read, buffer); };
      return any_of(read, was_written) || any_of(written, was_written) || any_of(written, was_read);
    }
  };

  void note(Statement& statement, Accesses& accesses) const {
    const auto add = [&](Buffers& buffers, const Ref<Buffer>& buffer) {
      if (is_exchanged_(buffer) && !contains(buffers, buffer)) buffers.push_back(buffer);
    };
    for_each_load(statement, [&](const Value& access) {
      const bool may_write =
          access.is(Kind::address) && !uses_tensor_cores(statement) && buffer_of(access)->role != BufferRole::input;
      add(may_write ? accesses.written : accesses.read, buffer_of(access));
    });
    if (const auto* store = statement.as<Store>(); store && store->caching != Caching::ahead)
      add(accesses.written, store->buffer);
  }

  /// `pending` holds the accesses since the last barrier.
  void visit(Block& block, Accesses& pending) {
    expand(block, [&](Statement& statement, Block& output) {
      const bool is_common = is_common_(statement);
      Accesses own;
      if (is_common) note(statement, own);
      else for_each_statement(statement, [&](Statement& inner) { note(inner, own); });
      const bool must_wait = own.conflicts_with(pending);
      if (must_wait) output.push_back(barrier());
      if (must_wait || is_barrier(statement)) pending = {};
      pending.add(own);
      if (is_common) visit_inside(statement, pending);
      output.push_back(std::move(statement));
    });
  }

  /// A block may be skipped, the body of a loop may follow itself, and a `Break` may pass a barrier by.
  void visit_inside(Statement& statement, Accesses& pending) {
    const Accesses before = pending;
    for_each_block(statement, [&](Block& inner) {
      Accesses after = before;
      visit(inner, after);
      pending.add(after);
      if (!statement.as<Loop>() || is_thread_loop(statement)) return;
      visit(inner, after);
      if (breaks(inner)) for_each_statement(inner, [&](Statement& passed) { note(passed, pending); });
    });
  }

  FunctionRef<bool(const Ref<Buffer>&)> is_exchanged_;
  FunctionRef<bool(Statement&)> is_common_;
};

} // namespace weft::detail::gpu
