// Compiles CUDA C++ with NVRTC, which needs neither a driver nor a GPU.
#pragma once

#include "weft/support/immortal.hpp"
#include "weft/support/owned.hpp"
#include "weft/targets/cuda/library.hpp"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdlib>
#include <nvrtc.h>
#include <string>
#include <string_view>

namespace weft::detail::cuda {

struct NvrtcApi {
  template <class Signature> using Function = Checked<NvrtcApi, Signature>;

  NvrtcApi() {
    // NVRTC asks the dynamic linker for this, which knows it outside its own paths only once it is loaded.
    if (!library.folder.empty()) dlopen((library.folder + "libnvrtc-builtins.so").c_str(), RTLD_NOW | RTLD_LOCAL);
    int count = 0;
    count_architectures(&count);
    capabilities.resize(static_cast<std::size_t>(count));
    list_architectures(capabilities.data());
  }
  NvrtcApi(const NvrtcApi&) = delete;

  void check(nvrtcResult result, const char* symbol) const {
    if (result != NVRTC_SUCCESS) fail("{} failed with {}.", {symbol, error_name(result)});
  }

  static List<std::string> files() {
    List<std::string> folders{""};
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
      if (const char* const toolkit = std::getenv(variable); toolkit && *toolkit)
        folders.push_back(text("{}/lib64/", {toolkit}));
    append(folders, {"/usr/local/cuda/lib64/", "/opt/cuda/lib64/"});
    List<std::string> result;
    for (const std::string& folder : folders) append(result, {folder + "libnvrtc.so.13", folder + "libnvrtc.so.12"});
    return result;
  }

  Library library{"NVRTC", files(), "Install the CUDA toolkit, or add its libraries to LD_LIBRARY_PATH."};

  decltype(nvrtcGetErrorString)* error_name = library.find<decltype(nvrtcGetErrorString)>("nvrtcGetErrorString");
  Function<decltype(nvrtcGetNumSupportedArchs)> count_architectures{this, "nvrtcGetNumSupportedArchs"};
  Function<decltype(nvrtcGetSupportedArchs)> list_architectures{this, "nvrtcGetSupportedArchs"};
  Function<decltype(nvrtcCreateProgram)> create{this, "nvrtcCreateProgram"};
  Function<decltype(nvrtcDestroyProgram)> destroy{this, "nvrtcDestroyProgram"};
  Function<decltype(nvrtcCompileProgram)> compile{this, "nvrtcCompileProgram"};
  Function<decltype(nvrtcGetProgramLogSize)> log_size{this, "nvrtcGetProgramLogSize"};
  Function<decltype(nvrtcGetProgramLog)> log{this, "nvrtcGetProgramLog"};
  Function<decltype(nvrtcGetCUBINSize)> cubin_size{this, "nvrtcGetCUBINSize"};
  Function<decltype(nvrtcGetCUBIN)> cubin{this, "nvrtcGetCUBIN"};
  Function<decltype(nvrtcGetPTXSize)> ptx_size{this, "nvrtcGetPTXSize"};
  Function<decltype(nvrtcGetPTX)> ptx{this, "nvrtcGetPTX"};

  /// Those that it compiles for, in ascending order. 90 stands for 9.0.
  List<int> capabilities;
};

inline const NvrtcApi& nvrtc_api() { return immortal<NvrtcApi>(); }

/// What NVRTC compiles for.
struct Architecture {
  /// "sm_90" gives machine code, and "compute_90" gives PTX, which the driver compiles in turn.
  std::string name;
  int capability = 0;

  bool is_virtual() const { return name.starts_with("compute_"); }

  /// PTX runs on any later device, and machine code on those of its major version. "sm_90a" runs on 9.0 alone.
  bool runs_on(int device) const {
    if (name.ends_with('a')) return device == capability;
    return device >= capability && (device / 10 == capability / 10 || (is_virtual() && !name.ends_with('f')));
  }

  static Architecture named(const std::string& name) {
    Architecture result{name};
    const char* const end = name.data() + name.size();
    const std::string_view suffix(std::from_chars(name.data() + (name.find('_') + 1), end, result.capability).ptr, end);
    const List<int>& known = nvrtc_api().capabilities;
    const bool is_well_formed =
        (result.is_virtual() || name.starts_with("sm_")) && (suffix.empty() || suffix == "a" || suffix == "f");
    if (is_well_formed && contains(known, result.capability)) return result;
    List<std::string> names;
    for (const int capability : known) names.push_back(text("sm_{}", {capability}));
    fail("NVRTC cannot compile for the architecture '{}'. Use one of {}.", {name, join(names)});
  }

  /// A device that NVRTC does not know can still run the PTX of any older one.
  static Architecture of_device(int capability) {
    int best = 0;
    for (const int known : nvrtc_api().capabilities)
      if (known <= capability) best = std::max(best, known);
    if (best == 0)
      fail("this NVRTC no longer compiles for compute capability {}.{}. Use that of an older CUDA toolkit.",
           {capability / 10, capability % 10});
    return {text("{}_{}", {best == capability ? "sm" : "compute", best}), best};
  }
};

class Compilation {
public:
  Compilation(const std::string& source, const Architecture& architecture, List<const char*> options = {})
      : is_virtual_(architecture.is_virtual()) {
    const NvrtcApi& api = nvrtc_api();
    nvrtcProgram program = nullptr;
    api.create(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
    program_.reset(program);
    const std::string target = "--gpu-architecture=" + architecture.name;
    // Lowering has made every contraction that is allowed. By default, subnormals stay, and / and sqrt are exact.
    append(options, {target.c_str(), "--fmad=false", "--std=c++17"});
    // Remarks on constants that wrap, comparisons that cannot fail and arrays that nobody reads would bury an error.
    options.push_back("--diag-suppress=39,68,186,514,550");
    const nvrtcResult result = api.compile.unchecked(program, static_cast<int>(options.size()), options.data());
    if (result == NVRTC_SUCCESS) return;
    fail("NVRTC cannot compile the kernel for {} ({}). Check its preamble and extern calls against this log:\n{}",
         {architecture.name, api.error_name(result), log()});
  }

  /// What the driver loads.
  std::string image() const { return is_virtual_ ? ptx() : read(nvrtc_api().cubin_size, nvrtc_api().cubin); }
  std::string ptx() const { return read(nvrtc_api().ptx_size, nvrtc_api().ptx); }

  std::string log() const {
    const std::string padded = read(nvrtc_api().log_size, nvrtc_api().log);
    return padded.substr(0, padded.find_last_not_of(std::string_view("\n\0", 2)) + 1);
  }

private:
  static void destroy(nvrtcProgram program) { nvrtc_api().destroy.unchecked(&program); }

  std::string read(const decltype(NvrtcApi::log_size)& measure, const decltype(NvrtcApi::log)& fetch) const {
    std::size_t size = 0;
    measure(program_.get(), &size);
    std::string bytes(size, '\0');
    fetch(program_.get(), bytes.data());
    return bytes;
  }

  bool is_virtual_;
  Owned<nvrtcProgram, destroy> program_;
};

} // namespace weft::detail::cuda
