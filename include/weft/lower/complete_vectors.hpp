// Runs all the lanes of a partial vector of accumulators, where the extra lanes can load only from inside temporaries.
// Nothing reads those lanes' results, and a tile at the edge then runs the same code as a full one.
//
//   vectorized x in [0, min(n, 8)): acc[x] += packed[k * 8 + x]   ->   vectorized x in [0, 8): the same
#pragma once

#include "weft/analysis/simplify.hpp"
#include "weft/ir/statement.hpp"

#include <algorithm>

namespace weft::detail {

class VectorCompleter {
public:
  explicit VectorCompleter(Facts& facts) : facts_(facts) {}

  void operator()(Block& block) {
    for (Statement& statement : block) {
      if (const auto* allocate = statement.as<Allocate>(); allocate && allocate->bytes.is(Kind::constant))
        for (const Ref<Buffer>& tenant : allocate->tenants)
          sizes_[tenant.get()] = *as_integer(allocate->bytes) / tenant->element.bytes();
      Loop* loop = statement.as<Loop>();
      if (loop && loop->style.kind == LoopKind::vectorized && can_complete(*loop)) loop->end = index(loop->width);
      for_each_block(statement, facts_, [&](Block& inner) { (*this)(inner); });
    }
  }

private:
  bool can_complete(Loop& loop) {
    // What all lanes load is known to be safe only if one of them would have run.
    if (loop.end.is(Kind::constant) || !facts_.proves(lt(index(0), loop.end))) return false;
    const Facts::Scope scope(facts_);
    facts_.enter({loop.variable, index(0), index(loop.width)});
    return all_of(loop.body, [&](Statement& statement) { return is_harmless(statement, loop.variable); });
  }

  bool is_harmless(Statement& statement, const Value& lane) {
    const Store* store = statement.as<Store>();
    bool harmless = store && store->buffer->role == BufferRole::accumulator && !store->value.has(Feature::call);
    if (!harmless) return false;
    for_each_load(statement, [&](const Value& access) {
      if (!depends_on(access, lane)) return;
      const auto* size = sizes_.find(buffer_of(access).get());
      harmless =
          harmless && size && facts_.proves(within(extract_lane(access[0], 0), integer(index_type, size->second)));
    });
    return harmless;
  }

  Facts& facts_;
  /// The elements in each buffer of constant size.
  HashMap<const Buffer*, Wide> sizes_;
};

inline void complete_vectors(Block& block, Facts& facts) { VectorCompleter{facts}(block); }

} // namespace weft::detail
