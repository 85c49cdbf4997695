// The intrinsics for which CUDA has a function that keeps weft's promises. The rest take their portable expansions.
#pragma once

#include "weft/intrinsics/table.hpp"
#include "weft/language/operators.hpp"
#include "weft/lower/program.hpp"
#include "weft/targets/cuda/atomics.hpp"

#include <cstdint>
#include <string>
#include <type_traits>

namespace weft::detail::cuda {

/// `x` extended with zeros to a width that CUDA's functions take.
template <Integer T> auto as_word(const Expr<T>& x) {
  return cast<std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>>(cast<std::make_unsigned_t<T>>(x));
}

template <class Result, class Word> Expr<Result> on_word(const std::string& name, const Expr<Word>& word) {
  return native<Result>(sizeof(Word) == 8 ? name + "ll" : name, word);
}

inline List<Rule> bit_count_rules() {
  const auto leading = []<class T>(const Expr<T>& x) {
    const Expr<std::int32_t> count = on_word<std::int32_t>("__clz", as_word(x));
    return sizeof(T) < 4 ? count - static_cast<int>(32 - 8 * sizeof(T)) : count;
  };
  const auto trailing = []<class T>(const Expr<T>& x) {
    auto word = as_word(x);
    if constexpr (sizeof(T) < 4) word |= 1U << 8 * sizeof(T);
    return on_word<std::int32_t>("__clz", on_word<ElementOf<decltype(word)>>("__brev", word));
  };
  const auto ones = []<class T>(const Expr<T>& x) { return on_word<std::int32_t>("__popc", as_word(x)); };
  return erase_table(boost::hana::make_map(row(op::clz, leading), row(op::ctz, trailing), row(op::popcount, ones)));
}

/// Makes an intrinsic a call to `function`, with the operands that `arrange` gives.
inline Rule calling(const char* intrinsic, Type type, const std::string& function, Type result = {},
                    Values (*arrange)(const Values&) = nullptr) {
  const Ref<Operation> operation = share(Operation(function, Linkage::native));
  return untyped_rule(intrinsic, type, [=](const Values& operands) {
    return call(operation, result == void_type ? type : result, arrange ? arrange(operands) : operands);
  });
}

inline List<Rule> integer_rules(int capability) {
  constexpr Type i32 = type_of<std::int32_t>;
  constexpr Type u32 = type_of<std::uint32_t>;
  constexpr Type u64 = type_of<std::uint64_t>;
  const auto twice = [](const Values& x) { return Values{x[0], x[0], x[1]}; };
  const auto plus_zero = [](const Values& x) { return Values{x[0], x[1], literal(0U)}; };
  const auto reversed = [](const Values& x) { return Values{x[0], literal(0U), literal(0x0123U)}; };
  List<Rule> rules{
      calling("bit_reverse", u32, "__brev"),
      calling("bit_reverse", u64, "__brevll"),
      calling("byte_swap", u32, "__byte_perm", u32, reversed),
      calling("rotate_left", u32, "__funnelshift_l", u32, twice),
      calling("rotate_right", u32, "__funnelshift_r", u32, twice),
      calling("multiply_high", i32, "__mulhi"),
      calling("multiply_high", u32, "__umulhi"),
      calling("multiply_high", index_type, "__mul64hi"),
      calling("multiply_high", u64, "__umul64hi"),
      calling("rounding_average", i32, "__rhadd"),
      calling("rounding_average", u32, "__urhadd"),
      calling("absolute_difference", i32, "__sad", u32, plus_zero),
      calling("absolute_difference", u32, "__usad", u32, plus_zero),
  };
  if (capability >= 61) append(rules, {calling("dp4a", i32, "__dp4a"), calling("dp4a", u32, "__dp4a")});
  return rules;
}

/// The CUDA C++ Programming Guide measures errors from the correctly rounded result, so only a function that it lists
/// at 3 ULP or less is within 4 of the true one. That leaves out tanf, acoshf, powf, erfcf and erfc.
inline List<Rule> floating_rules() {
  List<Rule> rules;
  const auto add = [&](const char* intrinsic, const std::string& function) {
    append(rules, {calling(intrinsic, type_of<float>, function + "f"), calling(intrinsic, type_of<double>, function)});
  };
  for (const char* exact : {Sqrt::name, Fma::name, Fmod::name, Fmin::name, Fmax::name, Floor::name, Ceil::name,
                            Trunc::name, Round::name, Rint::name, Copysign::name})
    add(exact, exact);
  add(Abs::name, "fabs");
  add(Nearbyint::name, "rint");
  for (const char* close :
       {Exp::name,   Exp2::name, Exp10::name, Expm1::name, Log::name,   Log2::name,  Log10::name, Log1p::name,
        Rsqrt::name, Cbrt::name, Hypot::name, Sin::name,   Cos::name,   Asin::name,  Acos::name,  Atan::name,
        Atan2::name, Sinh::name, Cosh::name,  Tanh::name,  Asinh::name, Atanh::name, Erf::name})
    add(close, close);
  for (const char* close : {Tan::name, Acosh::name, Pow::name}) rules.push_back(calling(close, type_of<double>, close));
  rules.push_back(calling("half_to_float", type_of<std::uint16_t>, "weft_half_to_float", type_of<float>));
  rules.push_back(calling("float_to_half", type_of<float>, "weft_float_to_half", type_of<std::uint16_t>));
  return rules;
}

/// The guide bounds __expf by 2 + 1.173 |x| ULP and __exp10f by 2 + 2.97 |x|, which stay below the 128 of Math::fast.
/// Near their zeros, __logf, __sinf and the like have only absolute bounds.
inline List<Rule> fast_rules() {
  const auto logistic = [](const Expr<float>& x) {
    return native<float>("__fdividef", 1.F, 1.F + native<float>("__expf", -x));
  };
  List<Rule> rules = erase_table(boost::hana::make_map(row(op::sigmoid, logistic)));
  append(rules, {calling(Exp::name, type_of<float>, "__expf"), calling(Exp10::name, type_of<float>, "__exp10f")});
  return rules;
}

/// A later rule wins over an earlier one.
inline List<Rule> native_rules(int capability, Math math) {
  List<Rule> rules = bit_count_rules();
  append(rules, integer_rules(capability));
  append(rules, floating_rules());
  append(rules, atomic_rules(capability));
  if (math == Math::fast) append(rules, fast_rules());
  rules.push_back(calling(Rarely::name, bool_type, Rarely::name));
  return rules;
}

} // namespace weft::detail::cuda
