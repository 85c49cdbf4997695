// Mistakes with atomics.
#include "weft/weft.hpp"

#include <cstdint>

using namespace weft;

void update(const Input<int, 1>& A, const Mutable<int, 1>& h, [[maybe_unused]] const Mutable<float, 1>& reals,
            [[maybe_unused]] const Mutable<std::uint8_t, 1>& bytes) {
  h[0] = atomic_add(h[A[0]], 1);

#ifdef ATOMIC_ON_INPUT // updates an element of a procedure's output or array
  h[0] = atomic_add(A[0], 1);
#endif
#ifdef ATOMIC_ON_BYTES // need 32- or 64-bit integers, float or double
  bytes[0] = atomic_max(bytes[1], 1);
#endif
#ifdef ATOMIC_BITS_OF_FLOAT // this atomic needs 32- or 64-bit integers
  reals[0] = atomic_compare_exchange(reals[1], 0.F, 1.F);
#endif
#ifdef ATOMIC_RULE_WITHOUT_ADDRESS // takes an Address<T>
  static_cast<void>(rule(op::atomic_add, [](Expr<int> a, Expr<int> x) { return a + x; }));
#endif
}
