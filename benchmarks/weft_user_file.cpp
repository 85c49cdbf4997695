// A user's file with one small kernel, as halide_user_file.cpp is for Halide. The benchmark times compiling it.
#include <weft/weft.hpp>

#include <cstdint>
#include <cstdio>
#include <vector>

using namespace weft;

int main() {
  Dim n{"n"}; // a size known only at the call
  auto A = placeholder<std::uint32_t>({n}, "A");
  auto B = compute(A.shape(), [&](auto i) { return clz(A[i]); }, "B");
  auto kernel = build(Cpu{}, args(A, B));

  std::vector<std::uint32_t> a{0, 1, 255};
  std::vector<std::int32_t> b(3);
  kernel(a, b);

  std::printf("clz of {0, 1, 255} is {%d, %d, %d}\n", b[0], b[1], b[2]);
  return b == std::vector{32, 31, 24} ? 0 : 1;
}
