// Mistakes in calls of a kernel.
#include "weft/weft.hpp"

#include <vector>

using namespace weft;

void calls(const std::vector<float>& in, std::vector<float>& out, [[maybe_unused]] std::vector<double>& doubles) {
  const Dim n{"n"};
  const auto A = placeholder<float>({n, n}, "A");
  const auto count = param<int>("count");
  const auto B = compute({n}, [&](auto i) { return A(i, i) * cast<float>(count); }, "B");
  const auto kernel = build(Cpu{}, args(A, count, B));
  const auto matrix = view(in.data(), {2, 2});
  kernel(matrix, 3, out);

#ifdef TOO_FEW_ARGUMENTS // wrong number of arguments
  kernel(matrix, out);
#endif
#ifdef TOO_MANY_ARGUMENTS // wrong number of arguments
  kernel(matrix, 3, out, out);
#endif
#ifdef WRONG_INPUT_TYPE // wrong element type
  kernel(view(doubles.data(), {2, 2}), 3, out);
#endif
#ifdef WRONG_OUTPUT_TYPE // wrong element type
  kernel(matrix, 3, doubles);
#endif
#ifdef CONST_DEVICE_OUTPUT // an output is const
  const DeviceArray<float, 1> fixed(Cpu{}, {2});
  kernel.launch(Stream(Cpu{}), matrix, 3, fixed.slice(0, 0, 2));
#endif
#ifdef DEVICE_ARRAY_EXTENTS // one extent for each dimension
  const DeviceArray<float, 2> flat(Cpu{}, {4});
#endif
#ifdef UPLOAD_WRONG_TYPE // host data of the DeviceArray's element type
  DeviceArray<float, 1>(Cpu{}, {2}).upload(doubles);
#endif
#ifdef DOWNLOAD_INTO_CONST // cannot download into const data
  DeviceArray<float, 1>(Cpu{}, {2}).download(in);
#endif
#ifdef RANGE_FOR_MATRIX // wrong rank
  kernel(in, 3, out);
#endif
#ifdef VIEW_OF_WRONG_RANK // wrong rank
  kernel(matrix, 3, view(out.data(), {1, 2}));
#endif
#ifdef CONST_RANGE_AS_OUTPUT // an output is const
  kernel(matrix, 3, in);
#endif
#ifdef CONST_VIEW_AS_OUTPUT // an output is const
  kernel(matrix, 3, view(in.data(), {2}));
#endif
#ifdef POINTER_FOR_TENSOR // is a tensor
  kernel(matrix, 3, out.data());
#endif
#ifdef RANGE_FOR_SCALAR // is a scalar
  kernel(matrix, in, out);
#endif
#ifdef LOSSY_SCALAR // would lose information
  kernel(matrix, 2.5, out);
#endif
#ifdef SEVERAL_MISTAKES // wrong rank
  kernel(in, 2.5, doubles);
#endif
}
