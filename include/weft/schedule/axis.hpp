// Loop names that the C++ compiler can read, and the amounts by which loops are split.
#pragma once

#include "weft/ir/type.hpp"
#include "weft/schedule/plan.hpp"
#include "weft/support/error.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>

namespace weft {
namespace detail {

/// A string literal as a template argument.
template <std::size_t Size> struct Name {
  constexpr Name(const char (&literal)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) characters[i] = literal[i];
  }

  char characters[Size]{};
};

/// Any larger factor or distance means the same, since no loop is that long.
template <Integer T> constexpr std::int64_t saturated(T number) {
  return Wide{number} > limits::size ? limits::size : static_cast<std::int64_t>(number);
}

/// How to split a loop: an integer is the extent of the inner loop, and `parts(n)` that of the outer.
struct Factor {
  template <Integer T>
  constexpr Factor(T number, Derivation how = Derivation::split_by_factor)
      : amount(saturated(number)), derivation(how) {}

  std::int64_t amount;
  Derivation derivation;
};

} // namespace detail

inline constexpr detail::GpuIndex<detail::LoopKind::gpu_block, 0> block_x{};
inline constexpr detail::GpuIndex<detail::LoopKind::gpu_block, 1> block_y{};
inline constexpr detail::GpuIndex<detail::LoopKind::gpu_block, 2> block_z{};
inline constexpr detail::GpuIndex<detail::LoopKind::gpu_thread, 0> thread_x{};
inline constexpr detail::GpuIndex<detail::LoopKind::gpu_thread, 1> thread_y{};
inline constexpr detail::GpuIndex<detail::LoopKind::gpu_thread, 2> thread_z{};
/// Each real thread runs every iteration of such a loop, and they all share the block's cached tiles. Any number of
/// loops may be bound to it.
inline constexpr detail::GpuIndex<detail::LoopKind::gpu_virtual, 0> virtual_thread{};

/// The name of a loop. One axis can serve any number of schedules.
template <detail::Name Label> class Axis {
public:
  constexpr Axis() = default;
  /// Passing an axis by value notes the caller's line, which a function that ends in a pack cannot default.
  constexpr Axis(const Axis&, detail::Location caller = detail::Location::current()) : where_(caller) {}
  constexpr Axis& operator=(const Axis&) = default;

  static std::string name() { return Label.characters; }
  friend constexpr const detail::Location& location_of(const Axis& axis) { return axis.where_; }

private:
  detail::Location where_;
};

/// `auto [i, io, ii] = axes<"i", "io", "ii">();`
template <detail::Name... Labels> [[nodiscard]] constexpr std::tuple<Axis<Labels>...> axes() { return {}; }

/// In place of a factor: the outer loop has `count` iterations, and the inner one what is needed.
template <detail::Integer T> [[nodiscard]] constexpr detail::Factor parts(T count) {
  return {count, detail::Derivation::split_in_parts};
}

} // namespace weft
