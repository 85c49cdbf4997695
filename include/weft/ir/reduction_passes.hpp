// What later layers do only with reductions. `autoschedule/reduction_passes.hpp` fills it in.
#pragma once

#include "weft/ir/stage.hpp"
#include "weft/ir/statement.hpp"

#include <cstdint>
#include <string>

namespace weft {

enum class Math : std::uint8_t;

namespace detail {

class Facts;
struct Layout;
struct Machine;
struct Pipeline;
struct PlannedNest;

struct ReductionPasses {
  /// Defines a stage whose `values` have reductions in them, and makes a stage of each inner one.
  Definition (*define)(const List<Span>& indices, const Values& values, const std::string& name, const Location& where);
  /// Gives plans to the contractions and the long reductions that have none, on a CPU.
  void (*schedule)(Pipeline&, const Machine&, Math);
  /// The statements of a stage that is a reduction.
  Block (*build)(const PlannedNest&, const List<Layout>&, const std::string& name, const Machine&, Facts&);
};

} // namespace detail
} // namespace weft
