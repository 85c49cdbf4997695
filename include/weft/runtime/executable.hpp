// What a target makes of a program.
#pragma once

#include "weft/runtime/signature.hpp"

#include <memory>
#include <string>

namespace weft::detail {

/// Machine code, ready to run. Any number of threads may use it at once.
class Executable {
public:
  Executable() = default;
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  virtual ~Executable() = default;

  /// `words` holds the addresses of the entry function's buffers and then its scalars.
  /// Throws `Error` if a check or an allocation fails.
  virtual void run(const Bits* words) const = 0;
  virtual std::string source() const = 0;
  virtual std::string loops() const = 0;
};

struct Compiled {
  Signature signature;
  std::unique_ptr<Executable> executable;
};

} // namespace weft::detail
