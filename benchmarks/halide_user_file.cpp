// examples/clz.cpp written for Halide, to compare how long the two take to compile.
#include <Halide.h>

#include <cstdint>
#include <cstdio>

int main() {
  Halide::ImageParam A(Halide::UInt(32), 1, "A");
  Halide::Var i;
  Halide::Func B("B");
  B(i) = Halide::cast<std::int32_t>(Halide::count_leading_zeros(A(i)));

  std::uint32_t a[] = {0, 1, 255};
  A.set(Halide::Buffer<std::uint32_t>(a));
  Halide::Buffer<std::int32_t> b = B.realize({3});

  std::printf("clz of {0, 1, 255} is {%d, %d, %d}\n", b(0), b(1), b(2));
  return b(0) == 32 && b(1) == 31 && b(2) == 24 ? 0 : 1;
}
