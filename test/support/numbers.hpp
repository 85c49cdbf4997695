// Many tensors from one kernel, each held to a reference in plain C++ that works on doubles.
#pragma once

#include "support/workbench.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <source_location>
#include <vector>

namespace weft::test {

/// Calls `visit` with each position in `shape`, in row-major order.
inline void for_each_position(const Indices& shape, const std::function<void(const Indices&)>& visit) {
  if (std::count(shape.begin(), shape.end(), 0) != 0) return;
  for (Indices at(shape.size());;) {
    visit(at);
    std::size_t d = shape.size();
    for (; d != 0 && ++at[d - 1] == shape[d - 1]; --d) at[d - 1] = 0;
    if (d == 0) return;
  }
}

/// A tensor's elements on the host.
struct Numbers {
  Numbers(Indices extents, std::vector<double> elements) : shape(std::move(extents)), data(std::move(elements)) {}
  Numbers(Indices extents, const std::function<double(const Indices&)>& element) : shape(std::move(extents)) {
    for_each_position(shape, [&](const Indices& at) { data.push_back(element(at)); });
  }

  std::size_t offset(const Indices& at) const {
    std::int64_t flat = 0;
    for (std::size_t d = 0; d != shape.size(); ++d) flat = flat * shape[d] + at.at(d);
    return static_cast<std::size_t>(flat);
  }
  double operator()(const Indices& at) const { return data.at(offset(at)); }
  double& operator[](const Indices& at) { return data.at(offset(at)); }

  Indices shape;
  std::vector<double> data;
};

/// Multiples of `step`, between `low` and `high` of them, that follow no pattern. Sums of them are exact.
inline Numbers scattered(const Indices& shape, int low = -16, int high = 16, double step = 0.125) {
  static std::uint32_t state = 1;
  return {shape, [&](const Indices&) {
            state = state * 1664525 + 1013904223;
            return step * (low + static_cast<int>(state >> 8) % (high - low + 1));
          }};
}

class Trial {
public:
  /// An input of the given shape, which may have Dims.
  template <class T, std::size_t Rank> Input<T, Rank> input(const Numbers& numbers, const Shape<Rank>& shape) {
    const auto tensor = placeholder<T>(shape, "data");
    const auto array = add(tensor, numbers.shape);
    std::transform(numbers.data.begin(), numbers.data.end(), array->begin(),
                   [](double x) { return static_cast<T>(x); });
    return tensor;
  }

  template <class T, std::size_t Rank> Input<T, Rank> fixed(const Numbers& numbers) {
    Shape<Rank> shape;
    std::copy(numbers.shape.begin(), numbers.shape.end(), shape.begin());
    return input<T>(numbers, shape);
  }

  /// An input with a new Dim for each extent.
  template <class T, std::size_t Rank> Input<T, Rank> sized_at_call(const Numbers& numbers) {
    Shape<Rank> shape;
    for (Index& extent : shape) extent = Dim("n");
    return input<T>(numbers, shape);
  }

  /// Each element may be off by `tolerance` times its size, or times 1 if that is more.
  template <class T, std::size_t Rank>
  void expect(const Tensor<T, Rank>& tensor, const Numbers& expected, double tolerance = 0,
              std::source_location where = std::source_location::current()) {
    const auto array = add(tensor, expected.shape);
    std::fill(array->begin(), array->end(), static_cast<T>(77.));
    outputs_.push_back({expected, tolerance, where, [array](std::size_t i) {
                          if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(array->data()[i]);
                          else return double{static_cast<float>(array->data()[i])};
                        }});
  }

  template <class... Extras> void run(const Target& where, const Extras&... extras) const {
    build(where, call_.declared, extras...)(std::span<const AnyArgument>(call_.given));
    for (const Output& output : outputs_) output.check();
  }

private:
  struct Output {
    Numbers expected;
    double tolerance;
    std::source_location where;
    std::function<double(std::size_t)> element;

    void check() const {
      const auto is_right = [&](double got, double wanted) {
        return got == wanted || (std::isnan(got) && std::isnan(wanted)) ||
               std::abs(got - wanted) <= tolerance * std::max(1., std::abs(wanted));
      };
      std::size_t i = 0;
      while (i != expected.data.size() && is_right(element(i), expected.data[i])) ++i;
      if (i != expected.data.size())
        FAIL_CHECK("line ", where.line(), ": element ", i, " is ", element(i), ", not ", expected.data[i]);
      else CHECK(i == expected.data.size());
    }
  };

  template <template <class, std::size_t> class Handle, class T, std::size_t Rank>
  std::shared_ptr<Array<T, Rank>> add(const Handle<T, Rank>& tensor, const Indices& shape) {
    REQUIRE(shape.size() == Rank);
    std::array<std::int64_t, Rank> extents{};
    std::copy(shape.begin(), shape.end(), extents.begin());
    const auto array = std::make_shared<Array<T, Rank>>(extents);
    storage_.push_back(array);
    call_.add(tensor, *array);
    return array;
  }

  Call call_;
  std::vector<std::shared_ptr<void>> storage_;
  std::vector<Output> outputs_;
};

} // namespace weft::test
