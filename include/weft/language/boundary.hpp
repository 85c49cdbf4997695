// Views of a tensor that can be read at any index.
#pragma once

#include "weft/ir/invoke.hpp"
#include "weft/language/tensor.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft {
namespace detail {

enum class Boundary : std::uint8_t { repeat_edge, mirror, wrap, constant_exterior };

/// The index in [0, extent) that `position` stands for. The interior is a case of its own, so that
/// the loops over it lose the arithmetic.
inline Value fold_inside(Boundary boundary, const Value& position, const Value& extent) {
  const auto clamped = [&](const Value& value) { return maximum(minimum(value, extent - 1), 0); };
  if (boundary == Boundary::repeat_edge) return clamped(position);
  if (boundary == Boundary::wrap) return choose(within(position, extent), position, floor_mod(position, extent));
  const Value period = extent * 2;
  const Value phase = floor_mod(position, period);
  // The clamp changes no value, but shows that the read is in range.
  return choose(within(position, extent), position, clamped(minimum(phase, period - 1 - phase)));
}

inline Value read_anywhere(const TensorHandle& tensor, Boundary boundary, const Value& exterior, Type type,
                           Values indices) {
  Value inside = always();
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const Value& extent = tensor.stage->shape[i];
    if (boundary == Boundary::constant_exterior) inside = both(inside, within(indices[i], extent));
    else indices[i] = fold_inside(boundary, indices[i], extent);
  }
  const Value element = convert(type, read(tensor.stage, tensor.slot, indices));
  return is_true(inside) ? element : keeping_effects(std::move(indices), choose(inside, element, exterior));
}

/// Reads like a tensor. It is not a stage: each read becomes a read of the tensor itself.
template <class T, std::size_t Rank> class Extended {
public:
  using value_type = T;
  static constexpr std::size_t rank = Rank;

  Extended(const Tensor<T, Rank>& tensor, Boundary boundary, Value exterior = {})
      : tensor_(tensor), boundary_(boundary), exterior_(std::move(exterior)) {}

  Shape<Rank> shape() const { return tensor_.shape(); }

  template <class... Xs> Expr<T> operator()(const Xs&... subscripts) const {
    return Subscripted<Extended, T, Rank>(*this, {})(subscripts...);
  }

  template <class X> FirstSubscript<Extended, T, Rank> operator[](const X& subscript) const {
    return Subscripted<Extended, T, Rank>(*this, {})[subscript];
  }

private:
  friend Access;

  Value element(Values indices) const {
    return read_anywhere(handle_of(tensor_), boundary_, exterior_, type_of<T>, std::move(indices));
  }

  Tensor<T, Rank> tensor_;
  Boundary boundary_;
  Value exterior_;
};

} // namespace detail

/// aaa|abc|ccc
template <class T, std::size_t Rank> detail::Extended<T, Rank> repeat_edge(const Tensor<T, Rank>& tensor) {
  return {tensor, detail::Boundary::repeat_edge};
}

/// cba|abc|cba
template <class T, std::size_t Rank> detail::Extended<T, Rank> mirror(const Tensor<T, Rank>& tensor) {
  return {tensor, detail::Boundary::mirror};
}

/// abc|abc|abc
template <class T, std::size_t Rank> detail::Extended<T, Rank> wrap(const Tensor<T, Rank>& tensor) {
  return {tensor, detail::Boundary::wrap};
}

/// vvv|abc|vvv
template <class T, std::size_t Rank, detail::Operand X>
detail::Extended<T, Rank> constant_exterior(const Tensor<T, Rank>& tensor, const X& value,
                                            detail::Location where = detail::Location::current()) {
  return {tensor, detail::Boundary::constant_exterior,
          detail::at_location(where, [&] { return detail::value_as<T>(value); })};
}

} // namespace weft
