// `dp4a`: the dot product of two sets of four bytes, added to a 32-bit total.
#pragma once

#include "weft/intrinsics/intrinsic.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace weft {
namespace detail {

/// Its operands differ in type, so it lists whole signatures.
struct Dp4a {
  using Signed = Vec<std::int8_t, 4>;
  using Unsigned = Vec<std::uint8_t, 4>;
  using Accepted = Types<std::int32_t(Signed, Signed, std::int32_t), std::uint32_t(Unsigned, Unsigned, std::uint32_t)>;
  using Positions = void;

  static constexpr const char* name = "dp4a";
  static const Expansions expansions;

  template <class X>
  using Total = std::conditional_t<std::same_as<ElementOf<X>, Unsigned>, std::uint32_t, std::int32_t>;

  static constexpr Type total_for(Type bytes) { return {bytes.category, 32}; }

  /// `lanes` are those of the three operands, one after another.
  static Bits evaluate(Type bytes, std::span<const Bits> lanes) {
    Bits total = lanes[8];
    for (std::size_t lane = 0; lane < 4; ++lane) total += lanes[lane] * lanes[4 + lane];
    return wrap_to(total_for(bytes), total);
  }

  static Value apply(const Value& a, const Value& b, const Value& total) {
    static const Ref<Operation> operation =
        share(Operation(name, Linkage::intrinsic, Effect::none, evaluate, &expansions));
    return call(operation, total.type(), {a, b, total});
  }
};

} // namespace detail

namespace op {
inline constexpr detail::Dp4a dp4a{};
} // namespace op

/// `total + a[0] * b[0] + ... + a[3] * b[3]`, in 32 bits that wrap. It takes two `Vec<std::int8_t, 4>` and a
/// `std::int32_t`, or their unsigned counterparts.
template <class A, class B, class C>
  requires detail::Operands<A, B, C>
Expr<detail::Dp4a::Total<A>> dp4a(const A& a, const B& b, const C& total) {
  using namespace detail;
  using Bytes = ElementOf<A>;
  using Total = Dp4a::Total<A>;
  constexpr bool are_bytes =
      std::same_as<Bytes, ElementOf<B>> && (std::same_as<Bytes, Dp4a::Signed> || std::same_as<Bytes, Dp4a::Unsigned>);
  report<unless(are_bytes, Mistake::dp4a_operands)>();
  if constexpr (!are_bytes) return {};
  else return as_expr<Total>(Dp4a::apply(own_value(a), own_value(b), value_as<Total>(total)));
}

} // namespace weft
