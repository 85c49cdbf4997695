// Mistakes in procedures.
#include "weft/weft.hpp"

using namespace weft;

void statements(Builder& b, const Mutable<int, 1>& h, [[maybe_unused]] const Mutable<float, 2>& g,
                [[maybe_unused]] const Input<int, 1>& A) {
  auto count = b.variable(0);
  auto element = h[0];
  h[1] = element + count;

#ifdef ASSIGNED_COPY // only the value that an element had
  element = h[1];
#endif
#ifdef UPDATED_COPY // only the value that an element had
  element += 1;
#endif
#ifdef CAPTURED_BY_VALUE // capture it by reference
  b.for_each(3, [=](auto) { count = 1; });
#endif
#ifdef LOSSY_STORE // does not hold every value
  h[0] = g(0, 0);
#endif
#ifdef ASSIGNED_ROW // wrong number of indices
  g[0] = 1.f;
#endif
#ifdef BRANCH_ON_VARIABLE // b.if_then
  if (count) h[0] = 1;
#endif
#ifdef WHILE_WITHOUT_LAMBDA // Pass a lambda
  b.while_loop(count < 3, [&] { count += 1; });
#endif
#ifdef LOOP_WITHOUT_INDEX // do not match the statement
  b.for_each(3, [&] { count += 1; });
#endif
#ifdef SUBROUTINE_OPERANDS // differs from its signature
  b.subroutine<int(int)>([](auto x) { return x; })(1, 2);
#endif
#ifdef PROCEDURE_WITHOUT_OUTPUT // Take a Builder&
  procedure(A, [](Builder&) {});
#endif
#ifdef IN_OUT_TYPES // one type and one rank
  args(in_out(A, zeros<float>({1})));
#endif
}
