// Mistakes in what args, build and output_shapes are given.
#include "weft/weft.hpp"

#include <vector>

using namespace weft;

void arguments(std::vector<float>& data, Array<float, 2>& matrix) {
  const Dim n{"n"};
  const auto A = placeholder<float>({n, n}, "A");
  const auto row = param<int>("row");
  const auto B = compute({n}, [&](auto i) { return A(row, i); }, "B");
  const auto kernel = build(Cpu{}, args(require_dense(A), row, B));
  kernel(matrix, 1LL, data);
  kernel.output_shapes(matrix, 1);

#ifdef SHAPES_OF_WRONG_RANK // wrong rank
  const Array<float, 1> result(std::get<0>(kernel.output_shapes(data, 1)));
#endif
#ifdef EXPRESSION_IN_ARGS // list only placeholders
  build(Cpu{}, args(A, row + 1, B))(matrix, 1, data);
#endif
#ifdef DENSE_SCALAR // only a tensor can be promised
  build(Cpu{}, args(A, require_dense(row), B));
#endif
#ifdef STRAY_BUILD_ARGUMENT // pass build only schedules
  build(Cpu{}, args(A, row, B), B, 3);
#endif
#ifdef TWO_OPTIONS // at most one Options
  build(Cpu{}, args(A, row, B), Options{}, Options{});
#endif
}
