// A shared library that is loaded at run time, so that a program starts on a machine without it.
#pragma once

#include "weft/support/error.hpp"

#include <dlfcn.h>
#include <string>

namespace weft::detail::cuda {

/// It is never unloaded: NVIDIA's libraries keep threads and exit handlers of their own.
class Library {
public:
  /// Loads the first of `files` that it can. One without a slash is looked up as the dynamic linker would.
  Library(const char* description, const List<std::string>& files, const char* remedy) : description_(description) {
    std::string reason;
    for (const std::string& file : files) {
      handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
      folder = file.substr(0, file.rfind('/') + 1);
      if (handle_) return;
      if (const char* const error = dlerror(); error && reason.empty()) reason = error;
    }
    fail("cannot load {} ({}). {}", {description, reason, remedy});
  }

  template <class Function> Function* find(const char* symbol) const {
    void* const address = dlsym(handle_, symbol);
    if (!address) fail("{} is too old: it has no {}. Install that of CUDA 12 or later.", {description_, symbol});
    return reinterpret_cast<Function*>(address);
  }

  /// Empty if the dynamic linker found it.
  std::string folder;

private:
  const char* description_;
  void* handle_ = nullptr;
};

/// A function of a library's that returns a status. `Api::check` turns one that is not 0 into an error.
template <class Api, class Signature> class Checked;

template <class Api, class Status, class... Parameters> class Checked<Api, Status(Parameters...)> {
public:
  Checked(const Api* api, const char* symbol)
      : unchecked(api->library.template find<Status(Parameters...)>(symbol)), api_(api), symbol_(symbol) {}

  void operator()(Parameters... arguments) const { check(unchecked(arguments...)); }
  void check(Status status) const { api_->check(status, symbol_); }

  /// For destructors, and for callers that have more to say about some failures.
  Status (*const unchecked)(Parameters...);

private:
  const Api* api_;
  const char* symbol_;
};

} // namespace weft::detail::cuda
