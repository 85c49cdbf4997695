// LLVM IR that `build` links into a CPU kernel, so that the kernel's calls of its functions are inlined.
#pragma once

#include "weft/language/expr.hpp"
#include "weft/lower/program.hpp"
#include "weft/support/error.hpp"
#include "weft/support/owned.hpp"

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>

namespace weft {

/// What `import_llvm` returns, to be given to `build`.
class [[nodiscard]] LlvmModule {
private:
  friend detail::Access;
  LlvmModule(detail::Access, detail::Import import) : inside_(std::move(import)) {}

  detail::Import inside_;
};

/// `module` is text or bitcode. It is copied, and parsed by `build`.
inline LlvmModule import_llvm(std::string_view module) {
  return detail::Access::make<LlvmModule>(detail::Import{"import_llvm", std::string(module)});
}

/// Reads a .ll or .bc file, now.
inline LlvmModule import_llvm_file(const std::string& path, detail::Location where = detail::Location::current()) {
  const detail::OwnedFile file(std::fopen(path.c_str(), "rb"));
  std::string bytes;
  std::string chunk(std::size_t{1} << 16, '\0');
  while (file && !std::feof(file.get()) && !std::ferror(file.get()))
    bytes.append(chunk, 0, std::fread(chunk.data(), 1, chunk.size(), file.get()));
  if (!file || std::ferror(file.get())) detail::fail(where, "cannot read the file '{}'.", {path});
  return detail::Access::make<LlvmModule>(detail::Import{path, std::move(bytes)});
}

} // namespace weft
