// OpenCL C 1.2, as the shared C printer needs to know it.
#pragma once

#include "weft/targets/gpu/c_dialect.hpp"
#include "weft/targets/gpu/c_printer.hpp"
#include "weft/targets/opencl/atomics.hpp"
#include "weft/targets/opencl/features.hpp"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::detail::opencl {

inline constexpr gpu::Vocabulary vocabulary{
    .long_suffix = "L",
    .restrict_keyword = "restrict ",
    .global_pointer = "global ",
    .shared_pointer = "local ",
    .shared_array = "local ",
    .takes_offsets = true,
    .reserved = "kernel global local constant private generic uniform pipe read_only write_only read_write vec_step "
                "kernel_exec half quad uchar ushort uint ulong ulonglong complex imaginary size_t ptrdiff_t intptr_t "
                "uintptr_t event_t sampler_t queue_t ndrange_t clk_event_t reserve_id_t image1d_t image1d_array_t "
                "image1d_buffer_t image2d_* image3d_t as_* get_* cl_* cles_* atomic_* atom_* memory_* "
                "convert_* barrier"};

/// `vload_half` and `vstore_half` need no extension.
inline constexpr const char* half_to_float_helper = R"(float weft_half_to_float(ushort bits) {
  return vload_half(0, (const half*)&bits);
})";

inline constexpr const char* float_to_half_helper = R"(ushort weft_float_to_half(float value) {
  ushort bits;
  vstore_half_rte(value, 0, (half*)&bits);
  return bits;
})";

class OpenClC final : public gpu::Dialect {
public:
  OpenClC(const Features& features, Math math) : Dialect(vocabulary), features_(features), math_(math) {
    require("#pragma OPENCL FP_CONTRACT OFF");
  }

  std::string type_name(Type type) override {
    if (type.is_bool()) return "bool";
    const std::string lanes = type.is_vector() ? std::to_string(type.lanes) : "";
    if (type.is_float()) return floating_name(type) + lanes;
    constexpr const char* by_size[] = {"char", "short", "int", "long"};
    return text("{}{}{}", {type.is_signed() ? "" : "u", by_size[std::countr_zero(type.bits) - 3], lanes});
  }

  std::string function_head(const gpu::DeviceFunction& function) override {
    const auto [x, y, z] = function.threads;
    return text("__attribute__((reqd_work_group_size({}, {}, {})))\nkernel void ", {x, y, z});
  }

  std::string aligned(std::int64_t bytes) override { return text("__attribute__((aligned({}))) ", {bytes}); }
  std::string block_index(std::size_t axis) override { return text("get_group_id({})", {axis}); }
  std::string thread_index(std::size_t axis) override { return text("get_local_id({})", {axis}); }

  std::string bit_cast(Type to, Type from, const std::string& operand) override {
    if (from.is_float()) floating_name(from);
    return text("as_{}({})", {type_name(to), operand});
  }

  std::string vector(Type type, const gpu::Strings& lanes) override {
    return text("({})({})", {type_name(type), join(lanes)});
  }

  std::string lane(Type type, int position) override {
    return type.lanes <= 4 ? std::string{'.', "xyzw"[position]} : std::string{'.', 's', "0123456789abcdef"[position]};
  }

  std::string native(const Value& call, const gpu::Strings& arguments) override {
    const std::string& name = name_of(call);
    if (name == "barrier") return "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)";
    if (is_atomic(call, Linkage::native)) return atomic_text(*this, features_, call, arguments);
    if (name == "weft_half_to_float") require(half_to_float_helper);
    if (name == "weft_float_to_half") require(float_to_half_helper);
    return gpu::call_text(name, arguments);
  }

private:
  /// Throws if the device would compute with this type wrongly, or not at all.
  const char* floating_name(Type type) {
    if (type.bits == 64) {
      if (!features_.doubles) reject("double precision (cl_khr_fp64)", "Use float, or another device.");
      require("#pragma OPENCL EXTENSION cl_khr_fp64 : enable");
      return "double";
    }
    const char* const advice = "Build with Options{.math = Math::fast} to do without, or use another device.";
    if (math_ != Math::fast && !features_.subnormals) reject("subnormal floats (CL_FP_DENORM)", advice);
    if (math_ != Math::fast && !features_.infinities) reject("infinities and NaNs (CL_FP_INF_NAN)", advice);
    return "float";
  }

  [[noreturn]] void reject(std::string_view feature, std::string_view advice) const {
    fail("the OpenCL device '{}' lacks {}. {}", {features_.device_name, feature, advice});
  }

  const Features& features_;
  Math math_;
};

} // namespace weft::detail::opencl
