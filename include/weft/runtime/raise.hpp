// Words the failures that a running kernel reports, the same on every target.
#pragma once

#include "weft/ir/statement.hpp"

#include <cstddef>
#include <string>

namespace weft::detail {

/// One of the numbers in a failure's message. Its type is void if the message lacks it.
struct Reported {
  Type type = void_type;
  Bits bits = 0;
};

[[noreturn]] inline void raise_failure(const Failure& failure, const Reported& first, const Reported& second) {
  std::string message = failure.name;
  // From the end, because the names before the numbers may have braces too.
  for (const auto& [type, bits] : {second, first}) {
    const std::size_t hole = message.rfind("{}");
    if (type == void_type || hole == std::string::npos) continue;
    message.replace(hole, 2, type.is_signed() ? std::to_string(from_bits<std::int64_t>(bits)) : std::to_string(bits));
  }
  fail(failure.where, "{}", {message});
}

[[noreturn]] inline void raise_out_of_memory(Bits bytes, const std::string& temporary, const std::string& reason = {}) {
  fail("out of memory: cannot allocate {} bytes for {}. Compute it in smaller pieces, or inline it.{}{}",
       {bytes, in_quotes(temporary), reason.empty() ? "" : "\n", reason});
}

} // namespace weft::detail
