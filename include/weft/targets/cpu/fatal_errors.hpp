// Survives the errors for which LLVM would abort the process, such as an instruction that it cannot select.
#pragma once

#include "weft/support/function_ref.hpp"
#include "weft/targets/cpu/llvm.hpp"

#include <llvm-c/ErrorHandling.h>

#include <cstddef>
#include <cstdio>
#include <mutex>
#include <string>

namespace weft::detail::cpu {

/// LLVM has one handler for the whole process, so weft's is installed only while some thread needs it.
class FatalErrorTrap {
public:
  struct Raised {
    std::string reason;
  };

  FatalErrorTrap() {
    const std::lock_guard lock(users_.mutex);
    if (users_.count++ == 0) LLVMInstallFatalErrorHandler(raise);
    is_set_on_this_thread() = true;
  }

  FatalErrorTrap(const FatalErrorTrap&) = delete;
  FatalErrorTrap& operator=(const FatalErrorTrap&) = delete;

  ~FatalErrorTrap() {
    is_set_on_this_thread() = false;
    const std::lock_guard lock(users_.mutex);
    if (--users_.count == 0) LLVMResetFatalErrorHandler();
  }

private:
  struct Users {
    std::mutex mutex;
    int count = 0;
  };

  static bool& is_set_on_this_thread() {
    thread_local bool is_set = false;
    return is_set;
  }

  /// Another thread's error is not weft's, and ends as it would have without the handler.
  static void raise(const char* reason) {
    if (is_set_on_this_thread()) throw Raised{reason};
    std::fprintf(stderr, "LLVM ERROR: %s\n", reason);
  }

  Users& users_ = immortal<Users>();
};

/// Runs `action`, and gives the first line of the fatal error that ended it, or nothing. LLVM may not have cleaned up,
/// so the objects that `action` used must then be leaked, and the thread must not call LLVM again.
inline std::string fatal_error_in(FunctionRef<void()> action) {
  try {
    const FatalErrorTrap trap;
    action();
    return {};
  } catch (const FatalErrorTrap::Raised& raised) {
    std::string line = raised.reason.substr(0, raised.reason.find('\n'));
    for (std::size_t at = line.find(" 0x"); at != std::string::npos; at = line.find(" 0x", at))
      line.erase(at, line.find(' ', at + 1) - at); // the addresses of LLVM's own nodes
    return line + ".";
  }
}

} // namespace weft::detail::cpu
