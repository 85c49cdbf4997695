// Atomic operations in OpenCL C 1.2, which has them only for integers.
#pragma once

#include "weft/intrinsics/atomic_operations.hpp"
#include "weft/targets/gpu/c_dialect.hpp"
#include "weft/targets/opencl/features.hpp"

#include <cstddef>
#include <string>

namespace weft::detail::opencl {

inline bool is_extended(Atomic kind) { return kind >= Atomic::min && kind <= Atomic::bit_xor; }

inline List<Rule> atomic_rules(const Features& features) {
  List<Rule> rules = integer_atomic_rules({32, 64});
  if (features.extended_long_atomics) return rules;
  erase_if(rules, [](const Rule& rule) {
    const auto is = [&](Atomic kind) { return rule.operation == name_of(kind); };
    return rule.type.bits == 64 && !is(Atomic::add) && !is(Atomic::exchange) && !is(Atomic::compare_exchange);
  });
  return rules;
}

inline std::string atomic_text(gpu::Dialect& dialect, const Features& features, const Value& call,
                               gpu::Strings arguments) {
  constexpr const char* functions[]{"add", "min", "max", "and", "or", "xor", "xchg", "cmpxchg"};
  Atomic kind = native_atomic_kind(call);
  const Type type = call.type();
  const Ref<Buffer> buffer = buffer_of(call[0]);
  std::string& place = arguments[0];
  if (kind == Atomic::offset) return text("(uint)((size_t){} & 3)", {place});
  if (type.bits == 64) {
    if (!features.long_atomics)
      fail("the OpenCL device '{}' lacks 64-bit atomics (cl_khr_int64_base_atomics). Use a 32-bit type for '{}', or "
           "another device.",
           {features.device_name, buffer->name});
    dialect.require(
        text("#pragma OPENCL EXTENSION cl_khr_int64_{}_atomics : enable", {is_extended(kind) ? "extended" : "base"}));
  }
  const char* const space = buffer->scope == Scope::shared ? "local" : "global";
  if (is_on_whole_word(call)) place = text("(({} uchar*){} - ((size_t){} & 3))", {space, place, place});
  if (buffer->element != type) place = text("({} {}*){}", {space, dialect.type_name(type), place});
  if (kind == Atomic::load) { // a plain load would be a race
    kind = Atomic::add;
    arguments.emplace_back(type.bits == 64 ? "0UL" : "0U");
  }
  const char* const prefix = type.bits == 64 ? "atom_" : "atomic_";
  return gpu::call_text(prefix + std::string(functions[static_cast<std::size_t>(kind)]), arguments);
}

} // namespace weft::detail::opencl
