// Calling out of a kernel: to C functions, to C++ callables, to LLVM's intrinsics, and to IR that clang compiled.
#include <weft/weft.hpp>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

using namespace weft;

namespace {

using Floats = std::vector<float>;

const Dim n{"n"};
const auto A = placeholder<float>({n}, "A");

/// Runs `body(A[i])` over {3, -4, 12}.
template <class Body, class... Extras> Floats mapped(const Body& body, const Extras&... extras) {
  Floats b(3);
  build(Cpu{}, args(A, compute({n}, [&](auto i) { return body(A[i]); })), extras...)(Floats{3, -4, 12}, b);
  return b;
}

float half_of(float x) { return x / 2; }

bool by_name_and_by_pointer() {
  return mapped([](auto x) { return call_pure_extern<float>("fdimf", x, 1.F); }) == Floats{2, 0, 11} &&
         mapped([](auto x) { return call_pure_extern(half_of, x); }) == Floats{1.5F, -2, 6};
}

bool as_a_combiner() {
  const auto norm = reducer(0.F, [](auto a, auto b) { return call_extern<float>("hypotf", a, b); });
  const auto k = reduce_axis(n);
  return mapped([&](auto) { return norm(A[k], k); }) == Floats(3, 13);
}

bool for_an_effect() {
  Floats negatives;
  const auto note = [&negatives](float x) { negatives.push_back(x); };
  const Floats b = mapped([&](auto x) { return select(x < 0, after(call_extern(note, x), 0.F), x); });
  return b == Floats{3, 0, 12} && negatives == Floats{-4};
}

bool with_an_exception() {
  const auto strict = [](float x) { return x < 0 ? throw std::domain_error("negative") : x; };
  try {
    mapped([&](auto x) { return call_extern(strict, x); });
  } catch (const std::domain_error& error) {
    return error.what() == std::string("negative");
  }
  return false;
}

bool to_an_llvm_intrinsic() {
  return mapped([](auto x) { return call_pure_extern<float>("llvm.powi", x, 2); }) == Floats{9, 16, 144};
}

bool to_imported_ir() {
  // For a file from `clang -O2 -c -emit-llvm cube.c`, write import_llvm_file("cube.bc").
  const LlvmModule cube = import_llvm(R"(
    define float @cube(float %x) {
      %square = fmul float %x, %x
      %cube = fmul float %square, %x
      ret float %cube
    })");
  return mapped([](auto x) { return call_pure_extern<float>("cube", x); }, cube) == Floats{27, -64, 1728};
}

} // namespace

int main() {
  int wrong = 0;
  const auto report = [&](const char* what, bool is_right) {
    std::printf("a call %s: %s\n", what, is_right ? "right" : "WRONG");
    wrong += is_right ? 0 : 1;
  };
  report("by name and by pointer", by_name_and_by_pointer());
  report("as a combiner", as_a_combiner());
  report("for an effect", for_an_effect());
  report("with an exception", with_an_exception());
  report("to an LLVM intrinsic", to_an_llvm_intrinsic());
  report("to imported IR", to_imported_ir());
  return wrong;
}
