// Describes the processor to compile for, to LLVM and to lowering.
#pragma once

#include "weft/lower/lowered.hpp"
#include "weft/support/owned.hpp"
#include "weft/targets/cpu/llvm.hpp"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace weft::detail::cpu {

enum class Architecture : std::uint8_t { x86_64, aarch64, other };

struct Processor {
  std::string triple;
  std::string name;
  /// In LLVM's spelling: "+avx2,-avx512f". Lowering sees only these, not those that `name` implies.
  std::string features;
  std::int64_t first_cache_bytes = Machine{}.first_cache_bytes;
  std::int64_t second_cache_bytes = Machine{}.second_cache_bytes;
  std::int64_t last_cache_bytes = Machine{}.last_cache_bytes;

  bool operator==(const Processor&) const = default;

  bool has(const std::string& feature) const {
    return ("," + features + ",").find(",+" + feature + ",") != std::string::npos;
  }

  /// Unlike `!has`, this is false for a name that is not a feature's.
  bool lacks(const std::string& feature) const {
    return ("," + features + ",").find(",-" + feature + ",") != std::string::npos;
  }

  Architecture architecture() const {
    if (triple.starts_with("x86_64")) return Architecture::x86_64;
    return triple.starts_with("aarch64") || triple.starts_with("arm64") ? Architecture::aarch64 : Architecture::other;
  }
};

/// Linux lists a core's caches as first-level data, instructions, second level and third. `sysconf` would add up those
/// of all chiplets on some processors.
inline std::int64_t host_cache_bytes(int position, std::int64_t otherwise) {
  const std::string path = text("/sys/devices/system/cpu/cpu0/cache/index{}/size", {position});
  const OwnedFile file(std::fopen(path.c_str(), "r"));
  std::string line(32, '\0');
  if (!file || !std::fgets(line.data(), static_cast<int>(line.size()), file.get())) return otherwise;
  const std::int64_t kibibytes = std::strtoll(line.c_str(), nullptr, 10);
  return kibibytes > 0 ? kibibytes << 10 : otherwise;
}

/// The processor that this program runs on. Making one readies LLVM's back end for it.
struct Host {
  Host() {
    if (LLVMInitializeNativeTarget() || LLVMInitializeNativeAsmPrinter() || LLVMInitializeNativeAsmParser())
      fail("this build of LLVM cannot generate code for this processor.");
  }

  Processor processor{take_message(LLVMGetDefaultTargetTriple()),
                      take_message(LLVMGetHostCPUName()),
                      take_message(LLVMGetHostCPUFeatures()),
                      host_cache_bytes(0, Machine{}.first_cache_bytes),
                      host_cache_bytes(2, Machine{}.second_cache_bytes),
                      host_cache_bytes(3, host_cache_bytes(2, Machine{}.last_cache_bytes))};
};

inline const Processor& host_processor() { return immortal<Host>().processor; }

inline Machine machine_of(const Processor& processor) {
  Machine machine{.name = "Cpu",
                  .model = processor.name,
                  .rounded_division = true,
                  .first_cache_bytes = processor.first_cache_bytes,
                  .second_cache_bytes = processor.second_cache_bytes,
                  .last_cache_bytes = processor.last_cache_bytes};
  if (processor.architecture() == Architecture::aarch64) {
    machine.vector_registers = 32;
    machine.fused_multiply_add = true;
  } else if (processor.has("avx512f")) {
    machine.vector_bytes = 64;
    machine.vector_registers = 32;
    machine.narrowest_masked_bits = processor.has("avx512bw") ? 8 : 32;
    machine.fused_multiply_add = true;
  } else if (processor.has("avx") || processor.has("avx2")) {
    machine.vector_bytes = 32;
    machine.narrowest_masked_bits = 32;
    machine.fused_multiply_add = processor.has("fma");
  }
  return machine;
}

} // namespace weft::detail::cpu
