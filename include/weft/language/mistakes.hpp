// The mistakes in expressions and tensors that the C++ compiler reports, and what it says of each.
#pragma once

#include <cstdint>

namespace weft::detail {

enum class Mistake : std::uint8_t {
  none,
  element_type,
  lossy_mix,
  lossy_conversion,
  floating_scalar,
  lane_count,
  missing_lane,
  bit_cast_size,
  needs_number,
  needs_integer,
  needs_condition,
  chained_comparison,
  branch_on_expression,
  assigned_element,
  assigned_symbol,
  assigned_copy,
  const_variable,
  subscript_type,
  index_count,
  size_type,
  lambda_arity,
  lambda_result,
  narrow_sum,
  reduction_axis,
  reducer_shape,
  intrinsic_operands,
  dp4a_operands,
  rule_operands,
  rule_result,
  procedure_lambda,
  statement_lambda,
  while_condition,
  virtual_procedure,
  required_numbers,
  subroutine_parameters,
  subroutine_result,
};

/// Stops compilation unless `found` is `none`. A mistake is one instantiation however often it is
/// reached, so it is reported once. Callers spell out their return types and go on with a likely
/// one, which keeps other errors from following.
template <Mistake found> void report() {
  using enum Mistake;
  static_assert(
      found != element_type,
      "weft: this is not an element type. Use bool, an integer of 8 to 64 bits, f16, bf16, float, double, or a Vec of 2 to 64 of those.");
  static_assert(found != lossy_mix,
                "weft: neither of these types holds every value of the other. Convert one with cast<T>(e).");
  static_assert(found != lossy_conversion,
                "weft: the destination's type does not hold every value of this one. Convert it with cast<T>(e).");
  static_assert(found != floating_scalar,
                "weft: a floating-point scalar cannot take the type of an integer or bool expression. "
                "Convert the expression with cast<float>(e), or use an integer.");
  static_assert(
      found != lane_count,
      "weft: the numbers of lanes differ. Take a lane with v[k], or make a Vec of the right length with make_vec or shuffle.");
  static_assert(found != missing_lane,
                "weft: shuffle names a lane that its operands do not have. Count from 0, through all the operands.");
  static_assert(found != bit_cast_size,
                "weft: bit_cast needs two number types of the same size. To convert the value, use cast<T>(e).");
  static_assert(found != needs_number,
                "weft: this operation needs numbers, not bool. Convert with cast<int>(e), or use &&, || and !.");
  static_assert(found != needs_integer, "weft: this operation needs integers. Convert with cast<T>(e).");
  static_assert(found != needs_condition, "weft: a condition must be bool. Write a comparison, such as e != 0.");
  static_assert(found != chained_comparison,
                "weft: comparisons do not chain, and bool has no order. Write 0 < i && i < n.");
  static_assert(found != branch_on_expression,
                "weft: an expression has no value until the kernel runs, so C++ cannot branch on it. "
                "Use select(condition, a, b), or b.if_then in a procedure.");
  static_assert(found != assigned_element,
                "weft: a tensor's elements cannot be assigned. Return each element's value from the lambda "
                "that is given to compute, or assign to the output of a procedure.");
  static_assert(found != assigned_symbol, "weft: a Dim, a param, a reduction axis or a const expression cannot change. "
                                          "Copy it into an Index or an Expr<T> first.");
  static_assert(found != assigned_copy, "weft: this is only the value that an element had. To store, assign to h[i] "
                                        "itself; for a value that changes, use b.variable(h[i]).");
  static_assert(found != const_variable, "weft: this is const, as whatever a lambda captures by value is. "
                                         "To change a variable, capture it by reference, with [&].");
  static_assert(found != subscript_type,
                "weft: a subscript must be an integer. Convert it with cast<std::int64_t>(e).");
  static_assert(found != index_count,
                "weft: wrong number of indices. Give a tensor one for each dimension, as in A(i, j) or A[i][j].");
  static_assert(found != size_type,
                "weft: an extent or a bound must be an integer. Convert it with cast<std::int64_t>(e).");
  static_assert(found != lambda_arity,
                "weft: the lambda's parameters do not match the shape. Take one auto or Index for each dimension.");
  static_assert(
      found != lambda_result,
      "weft: the lambda does not return an element. Return an expression, a number, or a std::tuple of them.");
  static_assert(found != narrow_sum, "weft: a sum of bool, or of 8- or 16-bit integers, would overflow. "
                                     "Name an accumulator type, as in sum<int>(e, k).");
  static_assert(
      found != reduction_axis,
      "weft: a reduction runs over reduction axes. Make each with reduce_axis(extent), and keep it in an auto.");
  static_assert(found != reducer_shape,
                "weft: a reducer's values do not match its identity. Reduce as many values as the identity has, "
                "and combine two such values or tuples into one.");
  static_assert(found != intrinsic_operands,
                "weft: this function does not accept operands of this type. Convert them with cast<T>(e).");
  static_assert(
      found != dp4a_operands,
      "weft: dp4a takes two Vec<std::int8_t, 4> or two Vec<std::uint8_t, 4>. Make them with make_vec or bit_cast.");
  static_assert(found != rule_operands,
                "weft: the rule's lambda takes none of the operation's types. Take an Expr<T> for each operand, "
                "with a T that the operation accepts.");
  static_assert(
      found != rule_result,
      "weft: the rule's lambda does not return the operation's result type. Convert its result with cast<T>(e).");
  static_assert(
      found != procedure_lambda,
      "weft: the lambda's parameters do not match the procedure. Take a Builder&, then an auto for each output.");
  static_assert(found != statement_lambda, "weft: the lambda's parameters do not match the statement. Take one auto or "
                                           "Index in a counted loop, and nothing in a branch or a while_loop.");
  static_assert(found != while_condition, "weft: the condition of a while_loop is evaluated again and again. Pass a "
                                          "lambda that returns it, as in [&] { return i < n; }.");
  static_assert(found != virtual_procedure, "weft: a procedure has no virtual threads. Use for_each(n, body).");
  static_assert(found != required_numbers, "weft: the message of require can show at most two integers.");
  static_assert(found != subroutine_parameters,
                "weft: the number of a subroutine's operands differs from its signature. Give one for each parameter.");
  static_assert(found != subroutine_result,
                "weft: a subroutine returns a value unless its signature's result is void.");
}

constexpr Mistake unless(bool correct, Mistake mistake) { return correct ? Mistake::none : mistake; }

/// Whichever is a mistake, preferring `first`.
constexpr Mistake operator|(Mistake first, Mistake second) { return first != Mistake::none ? first : second; }

} // namespace weft::detail
