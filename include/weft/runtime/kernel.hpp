// A compiled kernel, and the typed front of a call.
#pragma once

#include "weft/runtime/entry_points.hpp"
#include "weft/runtime/host_data.hpp"
#include "weft/runtime/stream.hpp"

#ifndef WEFT_COMPILE_ONCE
#include "weft/runtime/launch.hpp"
#endif

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace weft {

/// The tensors in a kernel's type. A scalar appears as its own type.
template <class T, std::size_t Rank> struct In {};
template <class T, std::size_t Rank> struct Out {};
template <class T, std::size_t Rank> struct InOut {};

namespace detail {

template <class Role> inline constexpr Expected expected_of{Direction::scalar, type_of<Role>, 0};
template <class T, std::size_t Rank>
inline constexpr Expected expected_of<In<T, Rank>>{Direction::input, type_of<T>, Rank};
template <class T, std::size_t Rank>
inline constexpr Expected expected_of<Out<T, Rank>>{Direction::output, type_of<T>, Rank};
template <class T, std::size_t Rank>
inline constexpr Expected expected_of<InOut<T, Rank>>{Direction::in_out, type_of<T>, Rank};

/// Which of a kernel's arguments are being passed.
enum class Passing : std::uint8_t { all, inputs_and_scalars, inputs };

constexpr Mismatch first_mismatch(std::initializer_list<Expected> formals, std::initializer_list<Actual> actuals,
                                  Passing passing) {
  Mismatch found = Mismatch::none;
  const Actual* actual = actuals.begin();
  for (const Expected& formal : formals) {
    if (formal.direction == Direction::output && passing != Passing::all) continue;
    if (formal.direction == Direction::scalar && passing == Passing::inputs) continue;
    if (actual == actuals.end()) return Mismatch::count;
    if (found == Mismatch::none) found = mismatch(formal, *actual);
    ++actual;
  }
  return actual == actuals.end() ? found : Mismatch::count;
}

template <Mismatch Found> constexpr void diagnose_call() {
  static_assert(Found != Mismatch::count,
                "weft: wrong number of arguments for this kernel. Pass one for each entry of args, in the same order.");
  static_assert(Found != Mismatch::not_scalar, "weft: this argument of the kernel is a scalar. Pass a number.");
  static_assert(Found != Mismatch::lossy_scalar,
                "weft: passing this scalar would lose information. Cast it to the type of the kernel's parameter.");
  static_assert(Found != Mismatch::not_data,
                "weft: this argument of the kernel is a tensor. Pass a contiguous range, a view or an Array.");
  static_assert(Found != Mismatch::element_type,
                "weft: an argument has the wrong element type. Pass data of the same type as its tensor.");
  static_assert(Found != Mismatch::rank,
                "weft: an argument has the wrong rank. Pass view(pointer, {extents...}) with its tensor's rank.");
  static_assert(Found != Mismatch::const_output, "weft: an output is const. Pass data that the kernel can write.");
}

/// Appends one argument to the words of a call, and returns their new end. It is inlined, and calls as little as it
/// can, so that calls are quick from code that is not optimized too.
template <class Role, class Given>
[[gnu::always_inline]] inline Bits* pack(Bits* words, const Built* built, std::size_t position, Given& given) {
  constexpr std::size_t rank = expected_of<Role>.rank;
  constexpr Form form = actual_of<Given&>.form;
  if constexpr (is_valid_vec<Role>) {
    for (std::size_t lane = 0; lane < Role::size(); ++lane)
      words[lane] = convert_scalar(built, position, actual_of<Given&>.type, to_bits(given[lane]));
  } else if constexpr (expected_of<Role>.direction == Direction::scalar) {
    if constexpr (Floating<Role> || holds(type_of<Role>, actual_of<Given&>.type))
      words[0] = to_bits(static_cast<Role>(given));
    else words[0] = convert_scalar(built, position, actual_of<Given&>.type, to_bits(given));
  } else if constexpr (form == Form::value) {
    words[0] = reinterpret_cast<std::uintptr_t>(&given);
  } else if constexpr (form == Form::shaped) {
    words[0] = reinterpret_cast<std::uintptr_t>(given.data());
    if constexpr (rank > 0) std::memcpy(words + 1, &geometry_of(given), sizeof(Geometry<rank>));
  } else {
    words[0] = reinterpret_cast<std::uintptr_t>(first_of(given));
    if constexpr (rank == 1) {
      words[1] = elements_in(given);
      words[2] = 1;
    } else if (elements_in(given) != 1) {
      reject_length(built, position, elements_in(given));
    }
  }
  constexpr std::size_t count = expected_of<Role>.words();
  return words + count;
}

/// A variable that stands for a tensor is passed by its address, since earlier work on a stream may yet write it.
template <class Role, class Given> AnyArgument erase_as(Given&& given) {
  if constexpr (expected_of<Role>.direction == Direction::input && actual_of<Given>.form == Form::value &&
                !is_transient<Given>)
    return view(&given);
  else return std::forward<Given>(given);
}

/// A tuple of one shape for an output, and of none for any other argument.
template <class Role> auto take_shape([[maybe_unused]] const List<std::int64_t>*& next) {
  if constexpr (expected_of<Role>.direction == Direction::output)
    return std::make_tuple(Geometry<expected_of<Role>.rank>::as_array((next++)->data()));
  else return std::tuple<>{};
}

/// What typed and erased kernels have in common. Copies share the code, and may be called from any threads at once.
class KernelHandle {
public:
  KernelHandle() = default;
  explicit KernelHandle(Ref<Built> built) : built_(std::move(built)) {}

  /// False until the result of `build` is assigned.
  explicit operator bool() const { return static_cast<bool>(built_); }

  /// The code that the target was given: LLVM IR, CUDA C++, OpenCL C or SPIR-V assembly.
  std::string source() const { return compiled_of(built()).executable->source(); }

  /// The lowered loops.
  std::string loops() const { return compiled_of(built()).executable->loops(); }

protected:
  [[gnu::always_inline]] const Built* built() const { return built_.get(); }

private:
  Ref<Built> built_;
};

} // namespace detail

/// `Roles` lists `In`, `Out`, `InOut` and scalar types, as in `args`.
template <class... Roles> class Kernel : public detail::KernelHandle {
public:
  using KernelHandle::KernelHandle;

  /// Checks everything before it writes anything, and returns when the work is done.
  template <class... Given> void operator()(Given&&... given) const {
    constexpr detail::Mismatch found = mismatch<Given...>(detail::Passing::all);
    if constexpr (found != detail::Mismatch::none) {
      detail::diagnose_call<found>();
    } else if constexpr ((detail::Resident<Given> || ...)) {
      detail::call_erased(built(), std::array{detail::erase_as<Roles>(std::forward<Given>(given))...});
    } else {
      const detail::Built* const kernel = built();
      detail::Bits words[(1 + ... + detail::expected_of<Roles>.words())];
      detail::Bits* next = words;
      std::size_t position = 0;
      ((next = detail::pack<Roles>(next, kernel, position++, given)), ...);
      detail::call_kernel(kernel, words);
    }
  }

  /// Does not wait. Its errors surface at `stream.wait()`.
  template <class... Given> void launch(const Stream& stream, Given&&... given) const {
    constexpr detail::Mismatch found = mismatch<Given...>(detail::Passing::all);
    if constexpr (found == detail::Mismatch::none)
      detail::launch_kernel(state_of(stream), built(),
                            std::array{detail::erase_as<Roles>(std::forward<Given>(given))...});
    else detail::diagnose_call<found>();
  }

  /// A tuple with a `std::array` of extents for each output. Takes the other arguments, in order; the scalars may all
  /// be left out if no shape depends on them.
  template <class... Given> auto output_shapes(const Given&... given) const {
    constexpr detail::Mismatch with_scalars = mismatch<Given...>(detail::Passing::inputs_and_scalars);
    constexpr detail::Mismatch found =
        with_scalars == detail::Mismatch::count ? mismatch<Given...>(detail::Passing::inputs) : with_scalars;
    detail::List<detail::List<std::int64_t>> shapes;
    if constexpr (found == detail::Mismatch::none)
      shapes = detail::solve_output_shapes(built(), std::array<AnyArgument, sizeof...(Given)>{given...});
    else detail::diagnose_call<found>();
    const detail::List<std::int64_t>* next = shapes.data();
    // Braces, because they evaluate from left to right.
    const std::tuple<decltype(detail::take_shape<Roles>(next))...> pieces{detail::take_shape<Roles>(next)...};
    return std::apply([](const auto&... piece) { return std::tuple_cat(piece...); }, pieces);
  }

private:
  template <class... Given> static constexpr detail::Mismatch mismatch(detail::Passing passing) {
    return detail::first_mismatch({detail::expected_of<Roles>...}, {detail::actual_of<Given>...}, passing);
  }
};

/// A kernel whose arguments are known only at run time. Each call checks their number, types and ranks.
class AnyKernel : public detail::KernelHandle {
public:
  using KernelHandle::KernelHandle;
  template <class... Roles> AnyKernel(const Kernel<Roles...>& typed) : KernelHandle(typed) {}

  void operator()(std::span<const AnyArgument> arguments) const { detail::call_erased(built(), arguments); }

  template <std::convertible_to<AnyArgument>... Given> void operator()(Given&&... given) const {
    detail::call_erased(built(), std::array<AnyArgument, sizeof...(Given)>{std::forward<Given>(given)...});
  }

  void launch(const Stream& stream, std::span<const AnyArgument> arguments) const {
    detail::launch_kernel(state_of(stream), built(), arguments);
  }

  template <std::convertible_to<AnyArgument>... Given> void launch(const Stream& stream, Given&&... given) const {
    detail::launch_kernel(state_of(stream), built(),
                          std::array<AnyArgument, sizeof...(Given)>{std::forward<Given>(given)...});
  }

  std::vector<std::vector<std::int64_t>> output_shapes(std::span<const AnyArgument> inputs) const {
    std::vector<std::vector<std::int64_t>> shapes;
    for (const auto& shape : detail::solve_output_shapes(built(), inputs))
      shapes.emplace_back(shape.begin(), shape.end());
    return shapes;
  }
};

} // namespace weft
