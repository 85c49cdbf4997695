// One of two files that each build a kernel, so that a definition that is not inline fails to link.
#include "square.hpp"

using namespace weft;

Kernel<In<int, 1>, Out<int, 1>> build_square(const Target& target) {
  auto A = placeholder<int>({Dim{"n"}});
  return build(target, args(A, compute(A.shape(), [&](auto i) { return A[i] * A[i]; })));
}
