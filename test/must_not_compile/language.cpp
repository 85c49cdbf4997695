// Mistakes in expressions, tensors and rules. Most go on after the mistake, to show that nothing cascades from it.
#include "weft/weft.hpp"

using namespace weft;

void language() {
  Dim n{"n"};
  const auto F = placeholder<float>({n});
  const auto I = placeholder<int>({n});
  const auto U = placeholder<unsigned>({n});
  const auto B = placeholder<std::uint8_t>({n});
  const auto M = placeholder<int>({n, n});
  const auto H = placeholder<f16>({n});
  const auto V = placeholder<Vec<int, 3>>({n});
  const auto k = reduce_axis(n);
  std::vector<int> ints;
  std::vector<float> floats;
  const auto run = [&](auto& output, auto lambda) { build(Cpu{}, args(I, compute({n}, lambda)))(ints, output); };
  run(ints, [&](auto i) { return I[i] + B[i] + M[i][0] + sum<int>(B[k], k); });
  run(floats, [&](auto i) { return F[i] * 0.5 + cast<float>(U[i]); });

#ifdef SIGNED_WITH_UNSIGNED // neither of these types holds
  run(ints, [&](auto i) { return cast<int>((I[i] + U[i]) * 2); });
#endif
#ifdef INTEGER_WITH_FLOAT // neither of these types holds
  run(floats, [&](auto i) { return max(I[i] * F[i] + F[i], 0); });
#endif
#ifdef LOSSY_SELECT // neither of these types holds
  run(floats, [&](auto i) { return select(i > 0, I[i], F[i]); });
#endif
#ifdef LOSSY_CONVERSION // does not hold every value
  run(ints, [&](auto i) -> Expr<int> { return i; });
#endif
#ifdef LOSSY_UPDATE // does not hold every value
  Expr<int> total;
  total += n;
#endif
#ifdef FLOATING_SCALAR // floating-point scalar
  run(floats, [&](auto i) { return B[i] * 0.5F + F[i]; });
#endif
#ifdef FLOATING_UPDATE // floating-point scalar
  Expr<int> total;
  total *= 0.5;
#endif
#ifdef FLOAT_SUBSCRIPT // subscript must be an integer
  run(ints, [&](auto i) { return I[F[i]] + M(F[i], 0.5); });
#endif
#ifdef FLOAT_EXTENT // extent or a bound must be an integer
  compute({n, 2.5}, [&](auto i, auto j) { return M(i, j); });
#endif
#ifdef TOO_FEW_INDICES // wrong number of indices
  run(ints, [&](auto i) { return M(i) + 1; });
#endif
#ifdef TOO_MANY_INDICES // wrong number of indices
  run(ints, [&](auto i) { return I(i, i) + 1; });
#endif
#ifdef TOO_FEW_SUBSCRIPTS // wrong number of indices
  run(ints, [&](auto i) { return M[i] + M[0] * 2; });
#endif
#ifdef RETURNED_ROW // wrong number of indices
  run(ints, [&](auto i) { return M[i]; });
#endif
#ifdef TOO_MANY_SUBSCRIPTS // wrong number of indices
  run(ints, [&](auto i) { return I[i][i] + 1; });
#endif
#ifdef BRANCH // Use select
  run(ints, [&](auto i) {
    if (I[i] > 0) return I[i];
    return -I[i];
  });
#endif
#ifdef TERNARY // Use select
  run(ints, [&](auto i) { return i < n ? I[i] : I[0]; });
#endif
#ifdef CHAINED_COMPARISON // comparisons do not chain
  run(ints, [&](auto i) { return select(0 < i < n, I[i], 0); });
#endif
#ifdef INTEGER_CONDITION // condition must be bool
  run(ints, [&](auto i) { return select(I[i] && i > 0, 1, 0); });
#endif
#ifdef BOOL_ARITHMETIC // needs numbers
  run(ints, [&](auto i) { return (i > 0) * I[i]; });
#endif
#ifdef FLOAT_BITS // needs integers
  run(floats, [&](auto i) { return F[i] >> 1; });
#endif
#ifdef BIT_CAST_SIZE // same size
  run(floats, [&](auto i) { return bit_cast<float>(B[i]); });
#endif
#ifdef ASSIGNED_ELEMENT // cannot be assigned
  I[0] = I[1];
#endif
#ifdef ASSIGNED_IN_LAMBDA // cannot be assigned
  compute({n}, [&](auto i) { F[i] = 1; });
#endif
#ifdef UPDATED_ELEMENT // cannot be assigned
  M(0, 0) += 1;
#endif
#ifdef UPDATED_DIM // cannot change
  n += 1;
#endif
#ifdef NARROW_SUM // Name an accumulator
  run(ints, [&](auto i) { return sum(B[k], k) + I[i]; });
#endif
#ifdef BOOL_SUM // Name an accumulator
  run(ints, [&](auto i) { return sum(I[k] > I[i], k); });
#endif
#ifdef NOT_AN_AXIS // reduce_axis
  run(ints, [&](auto i) { return sum(I[i], i); });
#endif
#ifdef REDUCER_SHAPE // do not match its identity
  run(ints, [&](auto) { return reducer(0, [](auto a, auto b) { return std::tuple{a, b}; })(I[k], k); });
#endif
#ifdef TOO_MANY_PARAMETERS // do not match the shape
  run(ints, [&](auto i, auto j) { return M(i, j); });
#endif
#ifdef TOO_FEW_PARAMETERS // do not match the shape
  run(ints, [&] { return I[0]; });
#endif
#ifdef RETURNED_TENSOR // does not return an element
  run(floats, [&](auto) { return F; });
#endif
#ifdef ELEMENT_TYPE // not an element type
  const auto L = placeholder<long double>({n});
  run(floats, [&](auto i) { return L[i] * 2; });
#endif
#ifdef TWO_HALVES // neither of these types holds
  run(floats, [&](auto i) { return cast<float>(H[i] + cast<bf16>(F[i])); });
#endif
#ifdef HALF_WITH_INTEGER // neither of these types holds
  run(floats, [&](auto i) { return cast<float>(H[i] * B[i]); });
#endif
#ifdef FLOAT_INTO_HALF // does not hold every value
  run(floats, [&](auto i) { return Expr<f16>(F[i]) * F[i]; });
#endif
#ifdef VEC_TOO_LONG // not an element type
  run(floats, [&](auto i) { return broadcast<65>(F[i]); });
#endif
#ifdef VEC_OF_VECS // not an element type
  run(floats, [&](auto i) { return cast<Vec<Vec<int, 2>, 2>>(I[i]); });
#endif
#ifdef LANE_COUNTS // numbers of lanes differ
  run(ints, [&](auto i) { return (V[i] + make_vec(I[i], 1))[0]; });
#endif
#ifdef CONDITION_LANES // numbers of lanes differ
  run(ints, [&](auto i) { return select(make_vec(i, i) < 3, V[i], 0)[0]; });
#endif
#ifdef VEC_INTO_SCALAR // numbers of lanes differ
  run(ints, [&](auto i) { return Expr<int>(V[i]); });
#endif
#ifdef MISSING_LANE // names a lane that its operands do not have
  run(ints, [&](auto i) { return shuffle<0, 3>(V[i])[0]; });
#endif
#ifdef MIXED_LANES // neither of these types holds
  run(ints, [&](auto i) { return cast<int>(make_vec(V[i], U[i])[0]); });
#endif
#ifdef VEC_SUBSCRIPT // a subscript must be an integer
  run(ints, [&](auto i) { return I[V[i]]; });
#endif
#ifdef VEC_BIT_CAST // same size
  run(ints, [&](auto i) { return bit_cast<int>(V[i]); });
#endif
#ifdef DOT_OF_MIXED_SIGNS // dp4a takes two
  run(ints, [&](auto i) { return dp4a(bit_cast<Vec<std::int8_t, 4>>(I[i]), broadcast<4>(B[i]), 0) + 1; });
#endif
#ifdef INTRINSIC_OPERAND // does not accept operands
  run(floats, [&](auto i) { return cast<float>(sqrt(I[i])); });
#endif
#ifdef RULE_RESULT // does not return the operation's result type
  static_cast<void>(rule(op::clz, [](auto x) { return x; }));
#endif
#ifdef RULE_OPERAND // takes none of the operation's types
  static_cast<void>(rule(op::sqrt, [](Expr<int> x) { return x; }));
#endif
}
