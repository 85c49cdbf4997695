// A stack of its own, and the means to switch to it and back.
#pragma once

#include "pages.hpp"

#include <cstddef>
#include <ucontext.h>

namespace stand_in {

#ifdef __x86_64__

// `swapcontext` makes a system call, which would be nearly all the time that a barrier takes.
extern "C" void stand_in_switch_stacks(void** leaving, void* resuming);
asm(R"(
  .pushsection .text
stand_in_switch_stacks:
  .irp name, rbx, rbp, r12, r13, r14, r15
  push %\name
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp name, r15, r14, r13, r12, rbp, rbx
  pop %\name
  .endr
  ret
  .popsection
)");

struct Suspended {
  void start(const FencedPages& stack, void (*entry)()) {
    constexpr std::ptrdiff_t saved_registers = 6;
    auto* const return_address = reinterpret_cast<void (**)()>(stack.end()) - 2;
    *return_address = entry;
    top = reinterpret_cast<void*>(return_address - saved_registers);
  }

  void switch_to(const Suspended& other) { stand_in_switch_stacks(&top, other.top); }

  void* top = nullptr;
};

#else

struct Suspended {
  void start(const FencedPages& stack, void (*entry)()) {
    getcontext(&context);
    context.uc_stack = {stack.begin(), 0, static_cast<std::size_t>(stack.end() - stack.begin())};
    makecontext(&context, entry, 0);
  }

  void switch_to(const Suspended& other) { swapcontext(&context, &other.context); }

  ucontext_t context{};
};

#endif

struct Fiber : Suspended {
  /// Above CUDA's 512 KiB for a thread.
  FencedPages stack{std::size_t{1} << 20};
};

} // namespace stand_in
