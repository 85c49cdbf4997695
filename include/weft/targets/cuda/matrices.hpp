// The PTX of the tensor cores' instructions, and of the copies that fill their tiles in the background.
#pragma once

#include "weft/ir/lanes.hpp"
#include "weft/lower/gpu/nests.hpp"

#include <cstddef>
#include <string>
#include <utility>

namespace weft::detail::cuda {

/// From this compute capability on, there are all of them.
inline constexpr int first_with_matrices = 80;

inline constexpr const char* copy_name = "copy_ahead";
inline constexpr const char* wait_name = "wait_for_copies";

/// `types` is such as "u8_s8".
inline std::string product_helper(const std::string& types) {
  const bool is_float = types.ends_with("16");
  std::string dotted = types;
  dotted[types.find('_')] = '.';
  const char *const total = is_float ? "f32" : "s32", *const place = is_float ? "f" : "r";
  return text(
      "__device__ __forceinline__ void weft_matrix_product_{}({}* c, const unsigned* a, const unsigned* b) {\n"
      "  asm volatile(\"mma.sync.aligned.m16n8k{}.row.col.{}.{}.{} \"\n"
      "      \"{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};\"\n"
      "      : \"+{}\"(c[0]), \"+{}\"(c[1]), \"+{}\"(c[2]), \"+{}\"(c[3])\n"
      "      : \"r\"(a[0]), \"r\"(a[1]), \"r\"(a[2]), \"r\"(a[3]), \"r\"(b[0]), \"r\"(b[1]));\n}",
      {types, is_float ? "float" : "int", is_float ? 16 : 32, total, dotted, total, place, place, place, place});
}

/// `form` is such as "x4_trans".
inline std::string load_helper(const std::string& form) {
  const bool is_four = form.starts_with("x4");
  return text("__device__ __forceinline__ void weft_matrix_load_{}(unsigned* r, const void* row) {\n"
              "  const unsigned address = (unsigned)__cvta_generic_to_shared(row);\n"
              "  asm volatile(\"ldmatrix.sync.aligned.m8n8.{}{}.shared.b16 {};\"\n"
              "      : \"=r\"(r[0]), \"=r\"(r[1]){} : \"r\"(address) : \"memory\");\n}",
              {form, form.substr(0, 2), form.ends_with("trans") ? ".trans" : "",
               is_four ? "{%0, %1, %2, %3}, [%4]" : "{%0, %1}, [%2]", is_four ? R"(, "=r"(r[2]), "=r"(r[3]))" : ""});
}

inline constexpr const char* copy_helper =
    R"(__device__ __forceinline__ void weft_copy_ahead(void* to, const void* from) {
  const unsigned address = (unsigned)__cvta_generic_to_shared(to);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(address), "l"(from) : "memory");
})";

inline constexpr const char* wait_helper = R"(__device__ __forceinline__ void weft_wait_for_copies() {
  asm volatile("cp.async.wait_all;" : : : "memory");
})";

/// The definition of "weft_" + `name`, or nothing if that is no call of this file.
inline std::string matrix_helper(const std::string& name) {
  if (const std::string head = "matrix_product_"; name.starts_with(head))
    return product_helper(name.substr(head.size()));
  if (const std::string head = "matrix_load_"; name.starts_with(head)) return load_helper(name.substr(head.size()));
  return name == copy_name ? copy_helper : name == wait_name ? wait_helper : "";
}

/// The 16 bytes of global memory that `store` copies into the idle half of a double buffer, or null.
inline Value source_of_copy(const Store& store) {
  constexpr std::int64_t copied_bytes = 16;
  if (store.caching != Caching::ahead || store.buffer->scope != Scope::shared ||
      store.value.type().bytes() != copied_bytes)
    return {};
  const Values loads = collect(store.value, Feature::load, Kind::load);
  if (loads.size() != 1 || loads[0].type() != store.value.type() || buffer_of(loads[0])->scope != Scope::global)
    return {};
  Values lanes;
  for (int lane = 0; lane < loads[0].type().lanes; ++lane) lanes.push_back(shuffle({loads[0]}, {lane}));
  return store.value == loads[0] || store.value == concatenated(std::move(lanes)) ? loads[0] : Value();
}

/// Nothing reads such a half before the next barrier, so a thread waits for its copies only there.
inline gpu::DeviceFunction with_background_copies(gpu::DeviceFunction function) {
  bool copies = false;
  for_each_statement(function.body, [&](Statement& statement) {
    const Store* store = statement.as<Store>();
    const Value source = store ? source_of_copy(*store) : Value();
    if (!source) return;
    const Values places{address(store->buffer, store->position[0]), address(buffer_of(source), source[0][0])};
    statement = Evaluate{gpu::native_effect(copy_name, void_type, places)};
    copies = true;
  });
  const auto add_waits = [](Block& block) {
    expand(block, [](Statement& statement, Block& output) {
      if (gpu::is_barrier(statement)) output.push_back(Evaluate{gpu::native_effect(wait_name, void_type, {})});
      output.push_back(std::move(statement));
    });
  };
  if (!copies) return function;
  add_waits(function.body);
  for_each_statement(function.body, [&](Statement& statement) { for_each_block(statement, add_waits); });
  return function;
}

} // namespace weft::detail::cuda
