// Mistakes in rules, declared intrinsics and calls out of a kernel.
#include "weft/weft.hpp"

#include <string>
#include <tuple>

using namespace weft;

struct Scale : Intrinsic<float(float, int)> {
  static constexpr const char* name = "scale";
};

float twice(float x);
float overwrite(float* element);

Expr<float> calls(const Input<float, 1>& A, [[maybe_unused]] const Expr<double>& wide) {
  Expr<float> x = call_intrinsic(Scale{}, call_extern(twice, A[0]), 2);

#ifdef NAME_WITHOUT_TYPE // give the type
  x = call_extern("expf", x);
#endif
#ifdef PURE_VOID // does nothing
  x = after(call_pure_extern<void>("log_it", x), x);
#endif
#ifdef TENSOR_AS_OPERAND // address_of(A(i))
  x = call_extern<float>("total", A);
#endif
#ifdef TOO_MANY_OPERANDS // wrong number of operands
  x = call_extern(twice, x, x);
#endif
#ifdef LOSSY_OPERAND // does not fit the function's parameter
  x = call_extern(twice, wide);
#endif
#ifdef WRITABLE_ADDRESS // as a const T*
  x = call_extern(overwrite, address_of(A[0]));
#endif
#ifdef OTHER_RESULT // does not return this type
  static_cast<void>(call_extern<double>(twice, x));
#endif
#ifdef MUTABLE_LAMBDA // not mutable
  x = call_extern([total = 0.F](float next) mutable { return total += next; }, x);
#endif
#ifdef AFTER_WITHOUT_VALUE // the last argument of after is its value
  x = after(x, print("done"));
#endif
#ifdef ASSUME_A_NUMBER // a condition must be bool
  x = assume(x, x);
#endif
#ifdef NO_SIGNATURE_FITS // does not accept operands of this type
  x = call_intrinsic(Scale{}, wide, 2);
#endif
#ifdef RULE_FOR_OTHER_SIGNATURE // takes none of the operation's types
  static_cast<void>(rule(Scale{}, [](Expr<float> a, Expr<float>) { return a; }));
#endif
#ifdef SHARED_RULE_RESULT // does not return the operation's result type
  static_cast<void>(rule(std::tuple(op::exp, op::isnan), [](std::string, Expr<float> a) { return a; }));
#endif
#ifdef PASS_WITHOUT_RESULT // takes a const Code& and returns a Code
  const Pass look("look", [](const Code&) {});
#endif
  return x;
}
