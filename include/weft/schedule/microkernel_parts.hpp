// A microkernel with its types erased, and the plain functions that check it and put it in a plan.
#pragma once

#include "weft/language/tensor.hpp"
#include "weft/schedule/plan.hpp"
#include "weft/support/entry.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace weft::detail {

enum class Routine : std::uint8_t {
  body,   ///< gives the result, whatever its tile held
  reset,  ///< sets the totals to the reduction's identity
  update, ///< folds the operands into the totals
};

/// How an implementation leaves its result.
enum class Delivery : std::uint8_t {
  value,     ///< a stage of rank 0, whose lanes are the tile's elements
  effect,    ///< a stage of rank 0, whose calls write the tile
  procedure, ///< the result of a procedure that starts as the tile
};

/// A small program of its own, whose inputs are the tiles.
struct Implementation {
  Ref<Stage> stage;
  Delivery delivery = Delivery::value;

  explicit operator bool() const { return static_cast<bool>(stage); }
};

struct MicrokernelParts {
  Ref<Stage> computation;
  /// A placeholder for the result, and then the operands.
  Stages tiles;
  /// For each dimension of each tile, a variable.
  List<Values> strides;
  Location where;
  std::array<Implementation, 3> routines{};

  const Implementation& operator[](Routine routine) const { return routines[static_cast<std::size_t>(routine)]; }
};

/// Throws unless loops can be matched with `computation`.
WEFT_ENTRY MicrokernelParts declare_microkernel(const Ref<Stage>& computation, const Stages& operands,
                                                const Location& where);

/// `value` is that of an expression or an action.
WEFT_ENTRY Implementation implementation_of(const MicrokernelParts& parts, FunctionRef<Value()> value,
                                            const Location& where);

WEFT_ENTRY MicrokernelParts implemented(MicrokernelParts parts, Routine routine, Implementation implementation,
                                        const Location& where);

/// All the elements of a tile, row by row. Throws unless there are `lanes`.
WEFT_ENTRY Value elements_of(const Ref<Stage>& tile, std::size_t lanes);

/// With no `lanes`, the result has rank 0.
WEFT_ENTRY MicrokernelParts declare_dot_product(Type shared, Type by_lane, const Optional<std::int64_t>& lanes,
                                                const Location& where);

WEFT_ENTRY Plan record_tensorization(Plan plan, const std::string& loop, const MicrokernelParts& parts,
                                     const Location& where);

} // namespace weft::detail
