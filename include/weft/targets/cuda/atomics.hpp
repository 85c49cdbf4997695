// Atomic operations in CUDA C++.
#pragma once

#include "weft/intrinsics/atomic_operations.hpp"
#include "weft/targets/gpu/c_dialect.hpp"

#include <cstddef>
#include <string>

namespace weft::detail::cuda {

/// In global memory, `atomicAdd` flushes subnormal floats. From 2^-100 up, an operand absorbs a subnormal, and no sum
/// with it is one.
inline constexpr const char* exact_atomic_add = R"(__device__ inline float weft_atomic_add(float* place, float value) {
  if ((__float_as_uint(value) & 0x7fffffffu) >= 0x0d800000u) return atomicAdd(place, value);
  for (unsigned seen = *(volatile unsigned*)place;;) {
    const unsigned wanted = __float_as_uint(__uint_as_float(seen) + value);
    const unsigned found = wanted == seen ? seen : atomicCAS((unsigned*)place, seen, wanted);
    if (found == seen) return __uint_as_float(seen);
    seen = found;
  }
})";

inline List<Rule> atomic_rules(int capability) {
  List<Rule> rules = integer_atomic_rules({32, 64});
  rules.push_back(atomic_rule(Atomic::add, type_of<float>));
  if (capability >= 60) rules.push_back(atomic_rule(Atomic::add, type_of<double>));
  return rules;
}

inline std::string atomic_text(gpu::Dialect& dialect, const Value& call, gpu::Strings arguments) {
  constexpr const char* functions[]{"atomicAdd", "atomicMin", "atomicMax",  "atomicAnd",
                                    "atomicOr",  "atomicXor", "atomicExch", "atomicCAS"};
  const Atomic kind = native_atomic_kind(call);
  const Type type = call.type();
  // Of the functions on 64-bit integers, only those that depend on the sign have a signed form.
  const bool needs_unsigned = type == index_type && kind != Atomic::min && kind != Atomic::max;
  const Type taken = needs_unsigned ? type.with_category(Category::unsigned_integer) : type;
  std::string& place = arguments[0];
  if (kind == Atomic::offset) return text("(unsigned)((unsigned long long){} & 3)", {place});
  if (is_on_whole_word(call)) place = text("((unsigned long long){} & ~3ULL)", {place});
  if (kind == Atomic::load) return text("*(volatile {}*){}", {dialect.type_name(taken), place});
  if (buffer_of(call[0])->element != taken) place = text("({}*){}", {dialect.type_name(taken), place});
  if (type == type_of<float> && buffer_of(call[0])->scope != Scope::shared) {
    dialect.require(exact_atomic_add);
    return gpu::call_text("weft_atomic_add", arguments);
  }
  const std::string result = gpu::call_text(functions[static_cast<std::size_t>(kind)], arguments);
  return needs_unsigned ? "(long long)" + result : result;
}

} // namespace weft::detail::cuda
