// Runs a kernel from this file on the result of a kernel from another.
#include "square.hpp"

#include <vector>

using namespace weft;

int main() {
  auto A = placeholder<int>({Dim{"n"}});
  auto increment = build(Cpu{}, args(A, compute(A.shape(), [&](auto i) { return A[i] + 1; })));

  std::vector<int> values{1, 2, 3};
  build_square()(values, values);
  increment(values, values);
  return values == std::vector{2, 5, 10} ? 0 : 1;
}
