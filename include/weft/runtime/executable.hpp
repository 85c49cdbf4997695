// What a target makes of a program.
#pragma once

#include "weft/runtime/signature.hpp"

#include <string>

namespace weft::detail {

class DeviceExecutable;

/// Machine code, ready to run. Any number of threads may use it at once.
class Executable : public Counted {
public:
  Executable() = default;
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  /// `words` are those that `Signature::entry` lists, with tensors in host memory. Returns when the work is done.
  /// Throws `Error` if a check or an allocation fails.
  virtual void run(const Bits* words) const = 0;
  virtual std::string source() const = 0;
  virtual std::string loops() const = 0;
  /// Null if it runs on the host.
  virtual const DeviceExecutable* on_device() const { return nullptr; }
};

struct Compiled {
  Signature signature;
  Ref<Executable> executable;
};

} // namespace weft::detail
