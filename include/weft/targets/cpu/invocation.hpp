// The state of one call of a kernel, through which generated code reaches the runtime.
#pragma once

#include "weft/ir/operation.hpp"
#include "weft/ir/statement.hpp"
#include "weft/runtime/raise.hpp"
#include "weft/runtime/thread_pool.hpp"
#include "weft/targets/cpu/heap.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <type_traits>

namespace weft::detail::cpu {

/// Generated code calls the function pointers, so an object file needs no symbol of weft's.
struct Invocation {
  static constexpr std::int64_t no_failure = -1;
  static constexpr std::int64_t callable_threw = -2;

  Invocation(Heap& memory, int team) : heap(&memory), threads(team) {}

  void* (*allocate)(Invocation*, std::size_t bytes) = [](Invocation* self, std::size_t bytes) noexcept {
    return self->heap->allocate(bytes);
  };

  void (*release)(Invocation*, void* memory) = [](Invocation* self, void* memory) noexcept {
    self->heap->release(memory);
  };

  /// The first failure wins. Its numbers are read only after every thread has finished.
  void (*report)(Invocation*, std::int64_t site, Bits, Bits) = [](Invocation* self, std::int64_t site, Bits first,
                                                                  Bits second) noexcept {
    std::int64_t expected = no_failure;
    if (!self->failed_site.compare_exchange_strong(expected, site)) return;
    self->first_number = first;
    self->second_number = second;
  };

  int (*launch)(Invocation*, const Task*, std::size_t count) = [](Invocation* self, const Task* tasks,
                                                                  std::size_t count) noexcept {
    return run_tasks({tasks, count}, self, self->threads);
  };

  /// Returns 0 unless the kernel must stop. No exception may pass through generated code.
  int (*call)(Invocation*, const Callable*, std::byte* frame) = [](Invocation* self, const Callable* callable,
                                                                   std::byte* frame) noexcept {
    if (self->failed_site.load(std::memory_order_relaxed) != no_failure) return 1;
    try {
      callable->run(frame);
      return 0;
    } catch (...) {
      std::int64_t expected = no_failure;
      if (self->failed_site.compare_exchange_strong(expected, callable_threw)) self->thrown = std::current_exception();
      return 1;
    }
  };

  Heap* heap;
  int threads;
  std::atomic<std::int64_t> failed_site{no_failure};
  Bits first_number = 0;
  Bits second_number = 0;
  std::exception_ptr thrown;
};

static_assert(std::is_standard_layout_v<Invocation> && std::is_standard_layout_v<Task>);

/// `words` holds the addresses of the entry's buffers, then its scalars. Returns 0 unless it reported a failure.
using EntryPoint = int (*)(const Bits* words, Invocation*);

/// A place where generated code may report a failure.
struct FailureSite {
  /// Null where memory may run out, for the buffer `label`.
  Ref<Failure> failure;
  /// Of the numbers in its message, or void for one that it lacks.
  Type first = void_type;
  Type second = void_type;
  std::string label{};

  [[noreturn]] void raise(const Invocation& call) const {
    if (!failure) raise_out_of_memory(call.first_number, label);
    raise_failure(*failure, {first, call.first_number}, {second, call.second_number});
  }
};

} // namespace weft::detail::cpu
