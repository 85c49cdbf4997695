// The list of a kernel's arguments, and the promises that they may carry.
#pragma once

#include "weft/language/expr.hpp"
#include "weft/language/tensor.hpp"
#include "weft/lower/program.hpp"
#include "weft/runtime/kernel.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

/// One entry of `args`, with the role that it has in the kernel's type.
template <class R> struct Declared {
  using Role = R;
  Parameter parameter;
};

inline Parameter tensor_parameter(Direction direction, const TensorHandle& tensor) {
  return {.direction = direction, .stage = tensor.stage, .slot = tensor.slot};
}

template <class T, std::size_t Rank> Declared<In<T, Rank>> declare(const Input<T, Rank>& input) {
  return {tensor_parameter(Direction::input, handle_of(input))};
}
template <class T, std::size_t Rank> Declared<Out<T, Rank>> declare(const Tensor<T, Rank>& output) {
  const TensorHandle& handle = handle_of(output);
  if (handle.stage->types[handle.slot] != type_of<T>)
    fail(handle.stage->where, "'{}' holds partial sums in float, so it cannot be an output. Copy it with compute.",
         {handle.stage->name});
  return {tensor_parameter(Direction::output, handle)};
}
template <class T> Declared<T> declare(const Param<T>& scalar) {
  return {{.direction = Direction::scalar, .scalar = value_of(scalar)}};
}
inline Declared<std::int64_t> declare(const Dim& size) {
  return {{.direction = Direction::scalar, .scalar = value_of(size)}};
}
template <class Role> Declared<Role> declare(const Declared<Role>& promised) { return promised; }

template <class T>
concept Declarable = requires(const T& entry) { detail::declare(entry); };

/// Something that is not `Declarable` has a role too, so that only the static_assert about it is reported.
template <class T> auto role_of() {
  if constexpr (Declarable<T>) return decltype(detail::declare(std::declval<const T&>())){};
  else return Declared<int>{};
}
template <class T> using RoleOf = typename decltype(role_of<T>())::Role;

template <class T> Declared<RoleOf<T>> declare_tensor(const T& tensor) {
  constexpr bool is_tensor = expected_of<RoleOf<T>>.direction != Direction::scalar;
  static_assert(is_tensor, "weft: only a tensor can be promised to be dense or aligned.");
  if constexpr (is_tensor) return detail::declare(tensor);
  else return {};
}

inline Parameter updated_parameter(const Ref<Stage>& before, Parameter after, const Location& where) {
  if (before->source != Source::input)
    fail(where, "in_out starts from '{}', which is not a placeholder. Name the placeholder first.", {before->name});
  if (before->shape != after.stage->shape)
    fail(where, "in_out needs '{}' and '{}' to have one shape. Make the second with the first's shape().",
         {before->name, after.stage->name});
  after.direction = Direction::in_out;
  after.start = before;
  return after;
}

template <class... Roles> struct TypedArguments;

} // namespace detail

/// Arguments whose number is known only at run time. `build` makes an `AnyKernel` of them.
class ArgumentList {
public:
  ArgumentList() = default;
  template <class... Roles> ArgumentList(const detail::TypedArguments<Roles...>& typed) : ArgumentList(typed.list) {}

  /// Takes whatever `args` does.
  template <class T> void push_back(const T& entry) {
    static_assert(detail::Declarable<T>, "weft: list only placeholders, computed tensors, params and Dims in args.");
    if constexpr (detail::Declarable<T>) parameters_.push_back(detail::declare(entry).parameter);
  }

  std::size_t size() const { return parameters_.size(); }

private:
  friend const detail::List<detail::Parameter>& parameters_of(const ArgumentList& list) { return list.parameters_; }

  detail::List<detail::Parameter> parameters_;
};

template <class... Roles> struct detail::TypedArguments {
  ArgumentList list;
};

/// A kernel's arguments, in the order in which it is called: placeholders are read, other tensors are written, and
/// params and `Dim`s are passed by value.
template <class... Entries> detail::TypedArguments<detail::RoleOf<Entries>...> args(const Entries&... entries) {
  ArgumentList list;
  (list.push_back(entries), ...);
  return {std::move(list)};
}

/// In `args`, one argument that holds `before` when the call begins, and `after` when it ends.
template <class T, std::size_t Rank, class U, std::size_t OtherRank>
[[nodiscard]] detail::Declared<InOut<T, Rank>> in_out(const Tensor<T, Rank>& before, const Tensor<U, OtherRank>& after,
                                                      detail::Location where = detail::Location::current()) {
  static_assert(std::is_same_v<T, U> && Rank == OtherRank,
                "weft: the two tensors of in_out need one type and one rank.");
  return {detail::updated_parameter(detail::handle_of(before).stage, detail::declare(after).parameter, where)};
}

/// In `args`, promises that `tensor` is row-major with no gaps. Each call checks it.
template <class T> [[nodiscard]] detail::Declared<detail::RoleOf<T>> require_dense(const T& tensor) {
  auto declared = detail::declare_tensor(tensor);
  declared.parameter.dense = true;
  return declared;
}

/// In `args`, promises that the address of `tensor`'s first element is a multiple of `bytes`. Each call checks it.
template <class T>
[[nodiscard]] detail::Declared<detail::RoleOf<T>>
require_aligned(const T& tensor, detail::AnyInteger bytes, detail::Location where = detail::Location::current()) {
  constexpr std::int64_t largest = std::int64_t{1} << 30;
  if (bytes.value < 1 || bytes.value > largest || (bytes.value & (bytes.value - 1)) != 0)
    detail::fail(where, "cannot require an alignment of {} bytes. Use a power of two, up to 2^30.", {bytes.value});
  auto declared = detail::declare_tensor(tensor);
  declared.parameter.alignment = std::max(declared.parameter.alignment, bytes.value);
  return declared;
}

} // namespace weft
