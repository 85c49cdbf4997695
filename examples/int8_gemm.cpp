// Multiplies two matrices of bytes, exactly. With any argument it also prints the loops.
#include "int8_gemm.hpp"

#include <cstdio>

using namespace weft;

int main(int argc, char**) {
  constexpr int rows = 100, columns = 203, depth = 1029; // no tile divides them
  Array<std::uint8_t, 2> a({rows, depth});
  Array<std::int8_t, 2> b({depth, columns});
  Array<std::int32_t, 2> c({rows, columns});
  for (int k = 0; k < depth; ++k) { // neighbours at the extremes, whose products a saturating instruction cuts
    for (int y = 0; y < rows; ++y) a(y, k) = static_cast<std::uint8_t>(255 - y * k % 7);
    for (int x = 0; x < columns; ++x) b(k, x) = static_cast<std::int8_t>(x % 2 == 0 ? k % 5 - 128 : x + k);
  }

  const auto gemm = example::build_int8_gemm(Cpu{});
  if (argc > 1) std::puts(gemm.loops().c_str());
  gemm(a, b, c);

  int wrong = 0;
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x) {
      int expected = 0;
      for (int k = 0; k < depth; ++k) expected += a(y, k) * b(k, x);
      wrong += c(y, x) != expected;
    }
  }
  std::printf("%d of %d elements are wrong\n", wrong, rows * columns);
  return wrong == 0 ? 0 : 1;
}
