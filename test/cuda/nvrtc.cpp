// Stands in for NVRTC. The real one compiles each program, and must not even warn. Meanwhile the host's compiler
// makes a shared library of the same source, and the image that the caller gets tells the driver where that is.
#include "interface.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <future>
#include <nvrtc.h>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <unistd.h>
#include <vector>

namespace {

namespace fs = std::filesystem;

void* real_symbol(const char* name) {
  static void* const library = [] {
    dlopen(fs::path(STAND_IN_REAL_NVRTC).replace_filename("libnvrtc-builtins.so").c_str(), RTLD_NOW | RTLD_LOCAL);
    return dlopen(STAND_IN_REAL_NVRTC, RTLD_NOW | RTLD_LOCAL);
  }();
  void* const symbol = library ? dlsym(library, name) : nullptr;
  if (symbol) return symbol;
  std::fprintf(stderr, "the NVRTC stand-in cannot find %s in %s\n", name, STAND_IN_REAL_NVRTC);
  std::abort();
}

#define REAL(function) reinterpret_cast<decltype(&(function))>(real_symbol(#function))

std::string content_of(const fs::path& file) {
  std::ostringstream content;
  content << std::ifstream(file).rdbuf();
  return content.str();
}

/// What lies between `before`, looked for from `position` on, and `after`. Moves `position` to `after`.
std::string between(const std::string& source, std::size_t& position, std::string_view before, std::string_view after) {
  const std::size_t start = source.find(before, position) + before.size();
  position = source.find(after, start);
  return source.substr(start, position - start);
}

/// `asm("cvt.f32.f16 %0, %1;" : "=f"(a) : "h"(b));` becomes `ptx_cvt_f32_f16(a, b);`. The arguments are in the
/// order in which the instruction names them.
std::string without_inline_ptx(std::string source) {
  for (const std::string_view opening : {"asm(\"", "asm volatile(\""})
    for (std::size_t start = 0; (start = source.find(opening, start)) != std::string::npos;) {
      const std::size_t end = source.find(");", start);
      std::size_t position = start;
      const std::string instruction = between(source, position, "\"", ";");
      std::vector<std::string> operands;
      while (source.find("\"(", position) < end) operands.push_back(between(source, position, "\"(", ")"));
      std::string call = "ptx_" + instruction.substr(0, instruction.find(' ')) + "(";
      std::replace(call.begin(), call.end(), '.', '_');
      for (position = 0; (position = instruction.find('%', position)) != std::string::npos;)
        call.append(call.back() == '(' ? "" : ", ").append(operands.at(std::stoul(instruction.substr(++position))));
      source.replace(start, end - start, call);
    }
  return source;
}

std::string for_the_host(const std::string& source) {
  std::string result = "namespace device { " + without_inline_ptx(source) + "}\n";
  constexpr std::string_view head = "__global__ void __launch_bounds__(";
  for (std::size_t position = 0; source.find(head, position) != std::string::npos;) {
    const std::string threads = between(source, position, head, ")");
    const std::string name = between(source, position, "\n", "(");
    result.append("extern \"C\" [[gnu::visibility(\"default\")]] const stand_in::Kernel ")
        .append(stand_in::symbol_prefix + name)
        .append(" = stand_in::Entry<device::" + name)
        .append(">::describe(" + threads + ");\n");
  }
  return result;
}

std::string quoted(const fs::path& path) { return "'" + path.string() + "'"; }

/// The source stays beside the library, where messages about a fault can point to it.
fs::path compile_for_the_host(const std::string& source) {
  const fs::path sources = STAND_IN_SOURCES;
  static const std::string shim =
      content_of(sources / "interface.hpp") + content_of(sources / "shim.hpp") + content_of(sources / "matrices.hpp");
  const bool has_matrices = source.find("__cvta_") != std::string::npos || source.find("mma.") != std::string::npos;
  constexpr std::size_t worth_optimising = 8'000;
  const std::string command =
      quoted(STAND_IN_COMPILER) + (source.size() < worth_optimising ? " -O1" : " -O0") +
      " -std=c++17 -w -pipe -shared -fPIC -fvisibility=hidden -nodefaultlibs -fno-exceptions -fno-strict-aliasing"
      " -ffp-contract=off -fsanitize=signed-integer-overflow,integer-divide-by-zero,shift,bounds,alignment"
      " -include " +
      quoted(sources / (has_matrices ? "matrices.hpp" : "shim.hpp"));
  const std::string code = for_the_host(source);
  const fs::path stem = fs::path(STAND_IN_CACHE) / std::to_string(std::hash<std::string>()(command + shim + code));
  fs::path library = stem.string() + ".so";
  if (fs::exists(library)) return library;

  // Other threads and processes may be at the same work, so each file appears whole or not at all.
  std::ostringstream own;
  own << stem.string() << '.' << getpid() << '.' << std::this_thread::get_id();
  const fs::path file = stem.string() + ".cpp";
  const fs::path log = own.str() + ".log";
  fs::create_directories(STAND_IN_CACHE);
  std::ofstream(own.str()) << code;
  fs::rename(own.str(), file);
  const std::string whole =
      command + " " + quoted(file) + " -o " + quoted(fs::path(own.str())) + " -lm -lc -lgcc 2>" + quoted(log);
  const int status = std::system(whole.c_str());
  const std::string messages = content_of(log);
  fs::remove(log);
  if (status != 0) throw std::runtime_error("the NVRTC stand-in cannot compile this for the CPU:\n" + messages);
  fs::rename(own.str(), library);
  return library;
}

nvrtcResult give_size(const std::string& content, std::size_t* size) {
  *size = content.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult give(const std::string& content, char* destination) {
  std::memcpy(destination, content.c_str(), content.size() + 1);
  return NVRTC_SUCCESS;
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-*): NVRTC's names

struct _nvrtcProgram {
  std::string read(decltype(&nvrtcGetPTXSize) measure, decltype(&nvrtcGetPTX) fetch) const {
    std::size_t size = 0;
    if (measure(real, &size) != NVRTC_SUCCESS || size == 0) return "";
    std::string content(size, '\0');
    fetch(real, content.data());
    content.pop_back();
    return content;
  }

  nvrtcProgram real = nullptr;
  std::string source, log, ptx, cubin;
};

const char* nvrtcGetErrorString(nvrtcResult result) { return REAL(nvrtcGetErrorString)(result); }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return REAL(nvrtcGetNumSupportedArchs)(count); }
nvrtcResult nvrtcGetSupportedArchs(int* list) { return REAL(nvrtcGetSupportedArchs)(list); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name, int count,
                               const char* const* headers, const char* const* header_names) {
  nvrtcProgram real = nullptr;
  const nvrtcResult result = REAL(nvrtcCreateProgram)(&real, source, name, count, headers, header_names);
  if (result == NVRTC_SUCCESS) *program = new _nvrtcProgram{real, source, "", "", ""};
  return result;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  const nvrtcResult result = REAL(nvrtcDestroyProgram)(&(*program)->real);
  delete *program;
  *program = nullptr;
  return result;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) try {
  std::future<fs::path> library = std::async(std::launch::async, compile_for_the_host, program->source);
  std::vector<const char*> forwarded(options, options + count);
#if CUDA_VERSION >= 12090
  forwarded.push_back("--no-cache"); // its cache is in the driver, which it would take the other stand-in for
#endif
  const nvrtcResult result =
      REAL(nvrtcCompileProgram)(program->real, static_cast<int>(forwarded.size()), forwarded.data());
  program->log = program->read(REAL(nvrtcGetProgramLogSize), REAL(nvrtcGetProgramLog));
  if (result != NVRTC_SUCCESS) return result;
  if (program->log.find("warning") != std::string::npos) throw std::runtime_error("the stand-in allows no warning");

  std::string all;
  for (int i = 0; i < count; ++i) all.append(options[i]) += ' ';
  if (all.find("--fmad=false") == std::string::npos) throw std::runtime_error("the stand-in cannot contract");
  std::size_t position = 0;
  const std::string architecture = between(all, position, "--gpu-architecture=", " ");
  const std::string image = stand_in::image_marker + architecture + " " + library.get().string();
  program->ptx = program->read(REAL(nvrtcGetPTXSize), REAL(nvrtcGetPTX)) + image;
  if (!program->read(REAL(nvrtcGetCUBINSize), REAL(nvrtcGetCUBIN)).empty()) program->cubin = image;
  return NVRTC_SUCCESS;
} catch (const std::exception& error) {
  program->log += error.what();
  return NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) { return give_size(program->log, size); }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) { return give(program->log, log); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, std::size_t* size) { return give_size(program->ptx, size); }
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) { return give(program->ptx, ptx); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) { return give_size(program->cubin, size); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) { return give(program->cubin, cubin); }

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-*)
