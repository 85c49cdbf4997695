// CUDA C++, for the C printer. The source includes no header, so NVRTC needs none of the toolkit's files.
#pragma once

#include "weft/targets/cuda/atomics.hpp"
#include "weft/targets/cuda/matrices.hpp"
#include "weft/targets/gpu/c_dialect.hpp"

#include <cstddef>
#include <cstdint>
#include <string>

namespace weft::detail::cuda {

class CudaDialect final : public gpu::Dialect {
public:
  CudaDialect()
      : Dialect({.long_suffix = "LL",
                 .restrict_keyword = "__restrict__ ",
                 .global_pointer = "",
                 .shared_pointer = "",
                 .shared_array = "__shared__ ",
                 .reserved = "blockDim blockIdx gridDim threadIdx warpSize atomic* fmaf make_* cuda* "
                             "uchar ushort uint longlong ulonglong",
                 .unroll = "#pragma unroll",
                 .subroutine = "__device__ "}) {}

  std::string type_name(Type type) override {
    if (type.is_vector()) return vector_name(type);
    if (type.is_bool()) return "bool";
    if (type.is_float()) return type.bits == 32 ? "float" : "double";
    if (type.bits == 32) return type.is_signed() ? "int" : "unsigned";
    const char* const sign = type.is_unsigned() ? "unsigned " : type.bits == 8 ? "signed " : "";
    return text("{}{}", {sign, type.bits == 8 ? "char" : type.bits == 16 ? "short" : "long long"});
  }

  /// The bound lets the compiler use all the registers that a block of this size can have, and no more.
  std::string function_head(const gpu::DeviceFunction& function) override {
    const auto [x, y, z] = function.threads;
    return text("extern \"C\" __global__ void __launch_bounds__({})\n", {x * y * z});
  }

  std::string aligned(std::int64_t bytes) override { return text("__align__({}) ", {bytes}); }
  std::string block_index(std::size_t axis) override { return "blockIdx" + member(axis); }
  std::string thread_index(std::size_t axis) override { return "threadIdx" + member(axis); }

  std::string bit_cast(Type to, Type from, const std::string& operand) override {
    const auto word = [](Type type) {
      if (type.bits == 64) return type.is_float() ? "double" : "longlong";
      return type.is_float() ? "float" : type.is_signed() ? "int" : "uint";
    };
    // There are no unsigned forms for 64 bits. An argument converts by itself, but a result must be cast.
    const std::string cast = to == type_of<std::uint64_t> ? "(" + type_name(to) + ")" : "";
    return text("{}__{}_as_{}({})", {cast, word(from), word(to), operand});
  }

  std::string vector(Type type, const gpu::Strings& lanes) override {
    if (is_built_in(type)) return gpu::call_text("make_" + vector_name(type), lanes);
    return vector_name(type) + "{{" + join(lanes) + "}}";
  }

  std::string lane(Type type, int position) override {
    return is_built_in(type) ? member(static_cast<std::size_t>(position)) : text(".lane[{}]", {position});
  }

  std::string native(const Value& call, const gpu::Strings& arguments) override {
    const std::string& name = name_of(call);
    if (name == "barrier") return "__syncthreads()";
    if (name == "shuffle_xor") return gpu::call_text("__shfl_xor_sync", {"0xffffffff", arguments[0], arguments[1]});
    if (name == "shuffle_index") return gpu::call_text("__shfl_sync", {"0xffffffff", arguments[0], arguments[1]});
    if (name == "ballot") return gpu::call_text("__ballot_sync", {"0xffffffff", arguments[0]});
    if (is_atomic(call, Linkage::native)) return atomic_text(*this, call, arguments);
    if (name == "fma" && call.type().bits == 32) return gpu::call_text("fmaf", arguments);
    if (const std::string helper = matrix_helper(name); !helper.empty())
      return require(helper), gpu::call_text("weft_" + name, arguments);
    if (name == "weft_half_to_float") require(half_to_float);
    if (name == "weft_float_to_half") require(float_to_half);
    return gpu::call_text(name, arguments);
  }

private:
  static constexpr const char* half_to_float = R"(__device__ inline float weft_half_to_float(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
})";

  static constexpr const char* float_to_half = R"(__device__ inline unsigned short weft_float_to_half(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
})";

  static std::string member(std::size_t position) { return {'.', "xyzw"[position]}; }
  static bool is_built_in(Type vector) { return vector.lanes <= 4; }

  std::string vector_name(Type type) {
    const char* const integer = type.bits == 8    ? "char"
                                : type.bits == 16 ? "short"
                                : type.bits == 32 ? "int"
                                                  : "longlong";
    std::string name = text(
        "{}{}{}", {type.is_unsigned() ? "u" : "", type.is_float() ? type_name(type.scalar()) : integer, type.lanes});
    if (is_built_in(type)) return name;
    require(text("struct __align__({}) weft_{} { {} lane[{}]; };",
                 {type.bytes(), name, type_name(type.scalar()), type.lanes}));
    return "weft_" + name;
  }
};

} // namespace weft::detail::cuda
