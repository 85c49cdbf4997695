// Mistakes in scans, scatters and operators.
#include "weft/ops/windows.hpp"
#include "weft/weft.hpp"

using namespace weft;

void forms() {
  const auto A = placeholder<float>({8, 8}, "A");
  const auto I = placeholder<int>({8}, "I");
  const auto use = [&](const auto& result) { static_cast<void>(args(A, I, result)); };
  const auto diagonal = scatter(A, {8}, [&](auto r) { return std::tuple{I[r], I[r], 1}; }, Combine::sum);
  const auto [i, j] = axes<"i", "j">();
  static_cast<void>(schedule(diagonal, i).parallel(i));
  use(scan(A.shape(), 0.f, [&](auto state, auto y, auto x) { return state + A(y, x); }));

#ifdef STEP_WITHOUT_STATE // takes the state, and then one index for each dimension
  use(scan(A.shape(), 0.f, [&](auto y, auto x) { return A(y, x); }));
#endif
#ifdef UPDATE_LACKS_AN_INDEX // one index for each dimension of the tensor
  use(scatter(A, {8}, [&](auto r) { return std::tuple{I[r], 1}; }, Combine::sum));
#endif
#ifdef NARROW_BIAS // cannot hold these operands
  const auto image = placeholder<float>({1, 1, 8, 8});
  use(ops::conv2d(image, image, I));
#endif
#ifdef SCATTER_LOOP_COUNT // one loop for each dimension of its updates
  static_cast<void>(schedule(diagonal, i, j).parallel(j));
#endif
}
