// Tensors: handles on stages, and the two kinds that are not computed, inputs and constants.
#pragma once

#include "weft/ir/stage.hpp"
#include "weft/language/shape.hpp"
#include "weft/language/subscript.hpp"

#include <concepts>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>

namespace weft {

template <class T, std::size_t Rank> class Tensor;

namespace detail {

struct TensorHandle {
  Ref<Stage> stage;
  std::size_t slot = 0;
  /// What the schedule layer attaches to the tensors that it makes.
  List<Ref<Counted>> carried{};
};

template <class T, std::size_t Rank> const TensorHandle& handle_of(const Tensor<T, Rank>& tensor) {
  const TensorHandle& handle = Access::inside(tensor);
  if (!handle.stage) fail("a tensor is empty. Assign it the result of compute, placeholder or constant first.");
  return handle;
}

template <class T, std::size_t Rank> Tensor<T, Rank> as_tensor(TensorHandle handle) {
  return Access::make<Tensor<T, Rank>>(std::move(handle));
}

} // namespace detail

/// A handle on an immutable tensor. Assigning to it leaves the expressions that read the old one alone.
template <class T, std::size_t Rank> class Tensor {
public:
  using value_type = T;
  static constexpr std::size_t rank = Rank;

  /// Empty: it can only be assigned to.
  Tensor() = default;

  Shape<Rank> shape() const { return detail::as_shape<Rank>(detail::handle_of(*this).stage->shape); }
  std::string name() const { return detail::handle_of(*this).stage->name; }

  template <class... Xs> Expr<T> operator()(const Xs&... subscripts) const {
    return detail::Subscripted<Tensor, T, Rank>(*this, {})(subscripts...);
  }

  template <class X> detail::FirstSubscript<Tensor, T, Rank> operator[](const X& subscript) const {
    return detail::Subscripted<Tensor, T, Rank>(*this, {})[subscript];
  }

protected:
  Tensor(detail::Access, detail::TensorHandle handle) : inside_(std::move(handle)) {}

private:
  friend detail::Access;

  detail::Value element(detail::Values indices) const {
    const detail::TensorHandle& handle = detail::handle_of(*this);
    // The partial sums of 16-bit floats that rfactor makes are stored as floats.
    return detail::convert(detail::type_of<T>, detail::read(handle.stage, handle.slot, std::move(indices)));
  }

  detail::TensorHandle inside_;
};

/// A tensor that the caller of a kernel supplies.
template <class T, std::size_t Rank> class Input : public Tensor<T, Rank> {
public:
  Input() = default;

private:
  friend detail::Access;
  Input(detail::Access key, detail::TensorHandle handle) : Tensor<T, Rank>(key, std::move(handle)) {}
};

namespace detail {

inline Stage given_stage(Source source, Type type, Values extents, const std::string& name, const Location& where) {
  Stage stage(name, source, checked_shape(std::move(extents), name, where), where);
  stage.types = {type};
  return stage;
}

template <class T, std::size_t Rank>
Input<ElementOr<T>, Rank> make_input(Values extents, const std::string& name, const Location& where) {
  Stage stage = given_stage(Source::input, checked_type<T>(), std::move(extents), name, where);
  return Access::make<Input<ElementOr<T>, Rank>>(TensorHandle{share(std::move(stage))});
}

inline TensorHandle constant_stage(Stage stage, List<std::byte> data) {
  Wide count = 1;
  for (const Value& extent : stage.shape) {
    const auto size = as_integer(extent);
    if (!size) fail(stage.where, "the shape of the constant '{}' is not fixed. Make it of integers.", {stage.name});
    count = std::min<Wide>(count * *size, limits::size);
  }
  const std::size_t given = data.size() / static_cast<std::size_t>(stage.types[0].bytes());
  if (count != given)
    fail(stage.where, "the shape of the constant '{}' has {}, but its data has {}.",
         {stage.name, counted(static_cast<std::size_t>(count), "element"), given});
  stage.data = std::move(data);
  return {share(std::move(stage))};
}

/// A name. A `std::string` would also accept a braced shape, as a list of characters.
struct Label {
  template <std::convertible_to<std::string> Name> Label(const Name& name) : characters(name) {}
  std::string characters;
};

template <class Range>
concept SizedRange = requires(const Range& range) {
  std::begin(range);
  std::size(range);
};

template <class Range> using ItemOf = std::remove_cvref_t<decltype(*std::begin(std::declval<const Range&>()))>;

template <class Range, std::size_t Rank> using ConstantOf = Tensor<ElementOr<ItemOf<Range>>, Rank>;

template <std::size_t Rank, class Range>
ConstantOf<Range, Rank> make_constant(const Range& items, Values extents, const std::string& name,
                                      const Location& where) {
  using T = ItemOf<Range>;
  List<std::byte> data(std::size(items) * sizeof(T));
  std::size_t offset = 0;
  if constexpr (Element<T>)
    for (const T item : items) std::memcpy(&data[std::exchange(offset, offset + sizeof(T))], &item, sizeof(T));
  Stage stage = given_stage(Source::constant, checked_type<T>(), std::move(extents), name, where);
  return as_tensor<ElementOr<T>, Rank>(constant_stage(std::move(stage), std::move(data)));
}

} // namespace detail

/// An input of the given shape.
template <class T, std::size_t Rank>
Input<detail::ElementOr<T>, Rank> placeholder(const detail::Extent (&shape)[Rank], const std::string& name = "input",
                                              detail::Location where = detail::Location::current()) {
  return detail::make_input<T, Rank>(detail::extents_of(shape), name, where);
}

template <class T, std::size_t Rank>
Input<detail::ElementOr<T>, Rank> placeholder(const Shape<Rank>& shape, const std::string& name = "input",
                                              detail::Location where = detail::Location::current()) {
  return detail::make_input<T, Rank>(detail::extents_of(shape), name, where);
}

template <class T>
Input<detail::ElementOr<T>, 0> placeholder(detail::NoExtents, const std::string& name = "input",
                                           detail::Location where = detail::Location::current()) {
  return detail::make_input<T, 0>({}, name, where);
}

/// A copy of `data`, which becomes part of the kernel.
template <detail::SizedRange Range>
detail::ConstantOf<Range, 1> constant(const Range& data, const detail::Label& name = "constant",
                                      detail::Location where = detail::Location::current()) {
  return detail::make_constant<1>(data, {detail::Extent(std::size(data)).value}, name.characters, where);
}

template <detail::Element T>
Tensor<T, 1> constant(std::initializer_list<T> data, const detail::Label& name = "constant",
                      detail::Location where = detail::Location::current()) {
  return detail::make_constant<1>(data, {detail::Extent(data.size()).value}, name.characters, where);
}

/// The same, with a shape that `data` fills in row-major order.
template <detail::SizedRange Range, std::size_t Rank>
detail::ConstantOf<Range, Rank> constant(const Range& data, const detail::Extent (&shape)[Rank],
                                         const std::string& name = "constant",
                                         detail::Location where = detail::Location::current()) {
  return detail::make_constant<Rank>(data, detail::extents_of(shape), name, where);
}

template <detail::SizedRange Range, std::size_t Rank>
detail::ConstantOf<Range, Rank> constant(const Range& data, const Shape<Rank>& shape,
                                         const std::string& name = "constant",
                                         detail::Location where = detail::Location::current()) {
  return detail::make_constant<Rank>(data, detail::extents_of(shape), name, where);
}

template <detail::Element T, std::size_t Rank>
Tensor<T, Rank> constant(std::initializer_list<T> data, const detail::Extent (&shape)[Rank],
                         const std::string& name = "constant", detail::Location where = detail::Location::current()) {
  return detail::make_constant<Rank>(data, detail::extents_of(shape), name, where);
}

} // namespace weft
