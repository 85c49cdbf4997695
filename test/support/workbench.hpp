// Runs a tensor on a target with the inputs that a test made, and holds it to the reference evaluator.
#pragma once

#include "support/target.hpp"
#include "weft/ir/evaluate.hpp"
#include "weft/support/stack.hpp"
#include "weft/weft.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace weft::test {

using Indices = std::vector<std::int64_t>;

inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
inline constexpr float infinity = std::numeric_limits<float>::infinity();

/// The bits of each lane of each element.
template <class T> std::vector<detail::Bits> bits_of(const std::vector<T>& elements) {
  std::vector<detail::Bits> bits;
  for (const T element : elements) {
    if constexpr (detail::Primitive<T>) bits.push_back(detail::to_bits(element));
    else
      for (const auto lane : element) bits.push_back(detail::to_bits(lane));
  }
  return bits;
}

/// The elements' bits, with one pattern for all NaNs, so that `==` tells -0 from 0 and accepts NaN.
template <class T> std::vector<detail::Bits> exactly(const std::vector<T>& elements) {
  std::vector<detail::Bits> bits = bits_of(elements);
  for (detail::Bits& lane : bits)
    if (detail::type_of<T>.is_float() && detail::is_nan(detail::floating_value(detail::type_of<T>, lane)))
      lane = ~detail::Bits{0};
  return bits;
}

/// A kernel's parameters, and an argument for each.
struct Call {
  template <class Parameter, class Argument> void add(const Parameter& parameter, Argument& argument) {
    declared.push_back(parameter);
    given.emplace_back(argument);
  }

  ArgumentList declared;
  std::vector<AnyArgument> given;
};

class Workbench {
public:
  explicit Workbench(Target where = target()) : target_(std::move(where)) {}

  /// A size that the kernel learns only at the call.
  Dim size(std::int64_t value) {
    const Dim dim{"n"};
    add(dim, value);
    return dim;
  }

  template <class T> Param<T> scalar(T value) {
    const Param<T> parameter = param<T>();
    add(parameter, value);
    return parameter;
  }

  /// An input whose extents are Dims.
  template <class T, std::size_t Rank>
  Input<T, Rank> input(const std::int64_t (&extents)[Rank], const std::vector<T>& data) {
    Shape<Rank> shape;
    for (std::size_t i = 0; i < Rank; ++i) shape.at(i) = size(extents[i]);
    const Input<T, Rank> tensor = placeholder<T>(shape, "data");
    const auto array = std::make_shared<Array<T, Rank>>(std::to_array(extents));
    REQUIRE(array->size() == data.size());
    std::copy(data.begin(), data.end(), array->begin());
    storage_.push_back(array);
    inputs_.add(tensor, *array);
    evaluator_.bind(detail::handle_of(tensor).stage, bits_of(data));
    return tensor;
  }

  template <class T> Input<T, 1> input(const std::vector<T>& data) {
    return input<T>({static_cast<std::int64_t>(data.size())}, data);
  }

  /// The elements of `tensor` in row-major order, from a kernel that writes over a sentinel.
  template <class T, std::size_t Rank, class... Extras>
  std::vector<T> compiled(const Tensor<T, Rank>& tensor, const Extras&... extras) {
    Array<T, Rank> output = sentinels_for(tensor);
    Call call = inputs_;
    call.add(tensor, output);
    run(call, extras...);
    return std::vector<T>(output.begin(), output.end());
  }

  template <class T, std::size_t Rank> Array<T, Rank> sentinels_for(const Tensor<T, Rank>& tensor) {
    std::array<std::int64_t, Rank> extents{};
    const Indices shape = evaluator_.shape_of(*detail::handle_of(tensor).stage);
    std::copy(shape.begin(), shape.end(), extents.begin());
    Array<T, Rank> output(extents);
    using Lane = detail::ScalarOf<T>;
    std::fill_n(reinterpret_cast<Lane*>(output.data()), output.size() * detail::lanes_of<T>, static_cast<Lane>(77));
    return output;
  }

  /// A call that lacks only its outputs.
  const Call& inputs() const { return inputs_; }

  template <class... Extras> void run(const Call& call, const Extras&... extras) const {
    build(target_, call.declared, extras...)(std::span<const AnyArgument>(call.given));
  }

  template <class T, std::size_t Rank> std::vector<T> evaluated(const Tensor<T, Rank>& tensor) {
    const detail::TensorHandle& handle = detail::handle_of(tensor);
    detail::Evaluator evaluator = evaluator_;
    detail::Evaluator::Tuple bits;
    detail::on_large_stack([&] { bits = evaluator.elements(handle.stage, handle.slot); });
    std::vector<T> elements;
    for (auto next = bits.begin(); next != bits.end();) {
      if constexpr (detail::Primitive<T>) elements.push_back(detail::from_bits<T>(*next++));
      else
        for (auto& lane : elements.emplace_back()) lane = detail::from_bits<detail::ScalarOf<T>>(*next++);
    }
    return elements;
  }

  /// The kernel's result, once it has been checked against the evaluator's.
  template <class T, std::size_t Rank> std::vector<T> operator()(const Tensor<T, Rank>& tensor) {
    const std::vector<T> result = compiled(tensor);
    CHECK(exactly(result) == exactly(evaluated(tensor)));
    return result;
  }

private:
  template <class Scalar, class T> void add(const Scalar& scalar, T value) {
    inputs_.add(scalar, std::as_const(value));
    int lane = 0;
    for (const detail::Bits bits : bits_of<T>({value}))
      evaluator_.bind(detail::extract_lane(detail::value_of(scalar), lane++), bits);
  }

  Target target_;
  Call inputs_;
  std::vector<std::shared_ptr<void>> storage_;
  detail::Evaluator evaluator_;
};

/// Checks the rank-1 `tensor` under the automatic schedule, as scalar code, and as vectors.
template <class R> void check_schedules(Workbench& bench, const Tensor<R, 1>& tensor, const std::vector<R>& expected) {
  const auto [i, outer, lanes] = axes<"i", "outer", "lanes">();
  CHECK(exactly(bench.evaluated(tensor)) == exactly(expected));
  for (const Schedules& directives : {Schedules(), Schedules(schedule(tensor, i)),
                                      Schedules(schedule(tensor, i).split(i, outer, lanes, 8).vectorize(lanes))})
    CHECK(exactly(bench.compiled(tensor, directives)) == exactly(expected));
}

template <class T> std::vector<T> repeated(const std::vector<T>& cases) {
  constexpr std::size_t vectors_and_a_tail = 71;
  std::vector<T> elements;
  while (elements.size() < vectors_and_a_tail) elements.push_back(cases[elements.size() % cases.size()]);
  return elements;
}

/// Checks `function(a, b)` for each pair: with both from buffers, with both literal, and with only `b` literal.
template <class R, class A, class B>
void check_pairs(detail::FunctionRef<Expr<R>(Expr<A>, Expr<B>)> function, const std::vector<A>& a,
                 const std::vector<B>& b, const std::vector<R>& expected, const Target& where = target()) {
  Workbench bench(where);
  const auto left = bench.input(repeated(a));
  const auto right = bench.input(repeated(b));
  const auto loaded = compute(left.shape(), [&](Index i) { return function(left[i], right[i]); });
  check_schedules(bench, loaded, repeated(expected));
  for (const bool left_is_literal : {true, false}) {
    const auto literals = compute({a.size()}, [&](Index i) {
      Expr<R> chosen;
      for (std::size_t k = 0; k < a.size(); ++k)
        chosen = select(i == k, function(left_is_literal ? Expr<A>(a[k]) : left[i], b[k]), chosen);
      return chosen;
    });
    check_schedules(bench, literals, expected);
  }
}

/// The same for `function(x)`.
template <class R, class T>
void check_each(detail::FunctionRef<Expr<R>(Expr<T>)> function, const std::vector<T>& x, const std::vector<R>& expected,
                const Target& where = target()) {
  check_pairs<R, T, T>([&](const Expr<T>& a, const Expr<T>&) { return function(a); }, x, x, expected, where);
}

} // namespace weft::test
