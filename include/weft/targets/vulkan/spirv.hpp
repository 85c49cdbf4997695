// Makes one SPIR-V module of device functions, and its assembly text.
#pragma once

#include "weft/support/owned.hpp"
#include "weft/targets/gpu/driver.hpp"
#include "weft/targets/vulkan/emit_function.hpp"

#include <spirv-tools/libspirv.h>

#include <string>

namespace weft::detail::vulkan {

struct Spirv {
  Words words;
  /// One for each function.
  List<EntryPoint> entry_points;
};

inline Spirv emit_spirv(const gpu::Functions& functions, const Features& features, Math math) {
  Assembler module(features);
  Spirv result;
  for (const gpu::DeviceFunction* function : functions) {
    const std::string wanted = function->name.empty() ? "kernel" : printable(function->name);
    std::string name = wanted;
    for (int copy = 2; any_of(result.entry_points, [&](const EntryPoint& other) { return other.name == name; }); ++copy)
      name = text("{}_{}", {wanted, copy});
    result.entry_points.push_back(FunctionEmitter(module, *function, name).emit(math));
  }
  result.words = module.finish();
  return result;
}

inline std::string disassemble(const Words& words) {
  const Owned<spv_context, spvContextDestroy> context(spvContextCreate(SPV_ENV_VULKAN_1_2));
  constexpr Word style = Word{SPV_BINARY_TO_TEXT_OPTION_INDENT} | Word{SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES};
  spv_text made = nullptr;
  const spv_result_t status = spvBinaryToText(context.get(), words.data(), words.size(), style, &made, nullptr);
  const Owned<spv_text, spvTextDestroy> assembly(made);
  expect(status == SPV_SUCCESS, "well-formed SPIR-V");
  return {made->str, made->length};
}

} // namespace weft::detail::vulkan
