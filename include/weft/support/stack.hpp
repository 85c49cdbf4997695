// Runs recursive code on a stack that is large enough for the deepest legal expression.
#pragma once

#include "weft/support/error.hpp"
#include "weft/support/function_ref.hpp"
#include "weft/support/limits.hpp"

#include <cstddef>
#include <exception>
#include <pthread.h>

namespace weft::detail {

/// The caller's own stack may be small, so `action` runs on a thread of its own, and the caller
/// waits. The stack is address space only: just the pages that it touches become memory.
inline void on_large_stack(FunctionRef<void()> action) {
  constexpr std::size_t bytes_per_level = 8'192;
  struct Job {
    FunctionRef<void()> action;
    std::exception_ptr failure;
  } job{action, nullptr};
  const auto run = [](void* erased) -> void* {
    Job& own = *static_cast<Job*>(erased);
    try {
      own.action();
    } catch (...) {
      own.failure = std::current_exception();
    }
    return nullptr;
  };

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, limits::depth * bytes_per_level);
  pthread_t thread{};
  const int status = pthread_create(&thread, &attributes, run, &job);
  pthread_attr_destroy(&attributes);
  if (status != 0) fail("cannot start a thread to compile on: the process is out of memory or threads.");
  pthread_join(thread, nullptr);
  if (job.failure) std::rethrow_exception(job.failure);
}

/// Runs `action`, which recurses `depth` levels, here if that is safe on any stack.
inline void with_stack_for(std::size_t depth, FunctionRef<void()> action) {
  constexpr std::size_t shallow = 32;
  if (depth <= shallow) action();
  else on_large_stack(action);
}

} // namespace weft::detail
