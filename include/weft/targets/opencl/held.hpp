// Keeps OpenCL objects in a program's static variables from calling a driver that has already begun to shut down.
#pragma once

#include <atomic>
#include <pthread.h>
#include <utility>

namespace weft::detail::opencl {

/// `exit` destroys the main thread's thread-local variables, a driver's among them, before any static variable.
class ExitWatch {
public:
  static void start() { [[maybe_unused]] thread_local const ExitWatch watch; }
  static bool is_exiting() { return exiting; }

private:
  ~ExitWatch() {
    if (pthread_equal(pthread_self(), main_thread)) exiting = true;
  }

  static inline const pthread_t main_thread = pthread_self();
  static inline std::atomic<bool> exiting{false};
};

/// One of the bindings' objects, which is not released once the process is exiting.
template <class Object> struct Held : Object {
  Held(Object object) : Object(std::move(object)) {}
  Held(Held&&) noexcept = default;
  ~Held() {
    if (ExitWatch::is_exiting()) (*this)() = nullptr;
  }
};

} // namespace weft::detail::opencl
