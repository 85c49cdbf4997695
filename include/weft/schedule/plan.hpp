// A schedule with its type erased: the directives for one stage, as plain data.
#pragma once

#include "weft/ir/loop_style.hpp"
#include "weft/ir/stage.hpp"
#include "weft/support/optional.hpp"

#include <cstddef>
#include <cstdint>
#include <string>

namespace weft::detail {

/// A position in `Plan::loops`.
using LoopId = std::size_t;

enum class LoopRole : std::uint8_t { spatial, reduction };

struct PlannedLoop {
  std::string name;
  LoopRole role = LoopRole::spatial;
  LoopStyle style{};
};

enum class Derivation : std::uint8_t {
  split_by_factor, ///< `whole` becomes `outer` and `inner`, and `inner` has `amount` iterations
  split_in_parts,  ///< the same, but `outer` has `amount` iterations
  fuse,            ///< `outer` and `inner` become `whole`
};

struct Relation {
  Derivation derivation = Derivation::fuse;
  LoopId whole = 0;
  LoopId outer = 0;
  LoopId inner = 0;
  std::int64_t amount = 0;
};

/// A loop of another stage.
struct Site {
  Ref<Stage> stage;
  std::string loop;
  Location where;
};

class Facts;
struct Buffer;
struct Loop;
struct Machine;

/// Carries out `pack`. It is reached through the directive, so a user's file that has none does not compile it.
void pack_operand(Loop& site, const Ref<Buffer>& source, List<Ref<Buffer>>& packs, const Machine& machine,
                  const Facts& facts);
using Packer = decltype(&pack_operand);

/// `prefetch` asks the caches for a later iteration's part of a tensor, and `pack` copies this iteration's part.
struct Prefetch {
  Ref<Stage> tensor;
  LoopId loop = 0;
  std::int64_t distance = 1;
  Location where;
  /// Null for `prefetch`.
  Packer packer = nullptr;

  const char* directive() const { return packer ? "pack" : "prefetch"; }
};

/// Makes `readers`, or every stage if there are none, read `replacement` in place of `original`.
struct Redirection : Counted {
  enum class Purpose : std::uint8_t {
    cache,   ///< `cache_read`: the original is still computed, and the replacement reads it
    replace, ///< `cache_write` and `rfactor`: the replacement takes over, as an output too
  };

  Purpose purpose = Purpose::replace;
  Ref<Stage> original;
  Ref<Stage> replacement;
  Stages readers;
  Location where;
  /// Redirections apply in the order in which they were made, which is that of their replacements.
  std::uint64_t serial() const { return replacement->serial; }
};

using Redirections = List<Ref<Redirection>>;

/// A microkernel in the place of a plan's innermost loops.
struct Tensorization {
  /// A `Tensorizer`.
  Ref<Counted> tensorizer;
  /// The loops that it replaces.
  List<LoopId> inside;
  /// The spatial loops that were split off those, to leave one tile.
  List<LoopId> over_tiles;
  Location where;
};

enum class Placement : std::uint8_t { root, inlined, at_site };

struct Plan {
  Ref<Stage> stage;
  Location where;
  /// Every loop that there ever was. The stage's own come first: spatial ones, then reduction ones.
  List<PlannedLoop> loops;
  List<Relation> relations;
  /// The loops that remain, outermost first.
  List<LoopId> order;
  Placement placement = Placement::root;
  Optional<Site> compute_site;
  /// Storage lives where the stage is computed, unless one of these says otherwise.
  Optional<Site> store_site;
  bool store_root = false;
  /// Unused elements after each row of the storage.
  std::int64_t padding = 0;
  bool double_buffered = false;
  bool has_skinny_cases = false;
  /// How many neighbouring elements a thread takes at once, where the loops are cooperative.
  std::int64_t cooperative_lanes = 1;
  /// The outermost of the three loops that a warp runs on tensor cores.
  Optional<Site> tensor_cores;
  Optional<Tensorization> tensorization;
  List<Prefetch> prefetches;
  Redirections redirections;

  bool has_loop(LoopKind kind) const {
    return any_of(order, [&](LoopId id) { return loops[id].style.kind == kind; });
  }
};

} // namespace weft::detail
