// The smallest useful program: count the leading zeros of each element of a vector, on every device that is here.
#include <weft/weft.hpp>

#include <cstdint>
#include <cstdio>
#include <vector>

using namespace weft;

int main() {
  Dim n{"n"}; // a size known only at the call
  auto A = placeholder<std::uint32_t>({n}, "A");
  auto B = compute(A.shape(), [&](auto i) { return clz(A[i]); }, "B");

  for (const Target& target : devices()) { // or just one: Cpu{}, Cuda{}, OpenCL{} or Vulkan{}
    auto kernel = build(target, args(A, B));

    std::vector<std::uint32_t> a{0, 1, 255};
    std::vector<std::int32_t> b(3);
    kernel(a, b);

    std::printf("%s: clz of {0, 1, 255} is {%d, %d, %d}\n", target.name().c_str(), b[0], b[1], b[2]);
    if (b != std::vector{32, 31, 24}) return 1;
  }
  return 0;
}
