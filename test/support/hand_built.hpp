// Runs modules that a test writes directly in the loop IR.
#pragma once

#include "weft/ir/verify.hpp"
#include "weft/targets/cpu/executable.hpp"

#include <bit>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace weft::detail::hand_built {

inline Ref<Buffer> buffer(Type element, std::string name = "buffer", BufferRole role = BufferRole::output) {
  return share(Buffer(std::move(name), element, role));
}

inline Statement repeat(const Value& counter, const Value& end, Block body) {
  return Loop{counter, index(0), end, {}, 0, std::move(body)};
}

inline Value dense(const Value& first, int lanes) { return lanes == 1 ? first : ramp(first, index(1), lanes); }

inline Module entry_only(Buffers buffers, Values scalars, Block body) {
  return {{Function{"entry", std::move(buffers), std::move(scalars), {}, std::move(body)}}, {}};
}

inline std::unique_ptr<Executable> compiled(Module module, int threads = 1) {
  std::unique_ptr<Executable> result;
  on_large_stack([&] {
    Verifier::verify(module);
    result = std::make_unique<cpu::HostExecutable>(std::move(module), "kernel", threads, Location::current());
  });
  return result;
}

template <Element T> Bits word(T scalar) { return to_bits(scalar); }
template <class T> Bits word(T* pointer) { return std::bit_cast<Bits>(pointer); }
template <class T> Bits word(const std::vector<T>& elements) { return word(elements.data()); }

template <class... Arguments> void run(const Executable& executable, const Arguments&... arguments) {
  executable.run(std::vector<Bits>{word(arguments)...}.data());
}

} // namespace weft::detail::hand_built
