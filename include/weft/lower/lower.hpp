// The driver of lowering for a CPU: from a program to the module that the emitter translates, pass by pass.
#pragma once

#include "weft/ir/verify.hpp"
#include "weft/lower/assume_dense_rows.hpp"
#include "weft/lower/chunk_parallel_loops.hpp"
#include "weft/lower/complete_vectors.hpp"
#include "weft/lower/densify_accesses.hpp"
#include "weft/lower/hoist_allocations.hpp"
#include "weft/lower/interleave_stores.hpp"
#include "weft/lower/lower_division.hpp"
#include "weft/lower/lowering.hpp"
#include "weft/lower/outline_parallel.hpp"
#include "weft/lower/plan_storage.hpp"
#include "weft/lower/prefetch_next_tile.hpp"
#include "weft/lower/prefetch_rows.hpp"
#include "weft/lower/prefetch_streams.hpp"
#include "weft/lower/rename_lets.hpp"
#include "weft/lower/split_tails.hpp"
#include "weft/lower/straighten_vectors.hpp"
#include "weft/lower/stream_stores.hpp"
#include "weft/lower/tighten_tiles.hpp"
#include "weft/lower/transpose_loads.hpp"
#include "weft/lower/unroll_loops.hpp"

#include <utility>

namespace weft::detail {

/// It must run on a large stack.
inline Lowered lower(const Program& program, const Machine& machine, const List<Rule>& target_rules,
                     Scheduler schedule_the_rest) {
  Lowering run(program, machine, schedule_the_rest);
  Module& module = run.lowered.module;
  Facts& facts = run.facts;
  run.simplify();
  run.lower_atomics(target_rules);
  run.pass("plan_storage", [&](Block& body) { plan_storage(body); });
  run.pass("complete_vectors", [&](Block& body) { complete_vectors(body, facts); });
  run.pass("chunk_parallel_loops", [&](Block& body) { chunk_parallel_loops(body); });
  run.pass("hoist_allocations", [&](Block& body) { hoist_allocations(body); });
  run.pass("assume_dense_rows", [&](Block& body) { assume_dense_rows(body, run.lowered.tensors, facts); });
  run.pass("split_tails", [&](Block& body) { split_tails(body, facts); });
  run.pass("straighten_vectors", [&](Block& body) { straighten_vectors(body, machine, facts); });
  run.pass("unroll_loops", [&](Block& body) { unroll_loops(body); });
  run.add_call_checks();
  run.simplify();
  run.pass("tighten_tiles", [&](Block& body) { tighten_tiles(body, facts); });
  run.pass("prefetch_next_tile", [&](Block& body) { prefetch_next_tile(body, machine); });
  run.pass("name_row_starts", [&](Block& body) { name_row_starts(body); });
  run.select_operations(target_rules);
  run.pass("transpose_loads", [&](Block& body) { transpose_loads(body); });
  run.pass("interleave_stores", [&](Block& body) { interleave_stores(body); });
  run.pass("densify_accesses", [&](Block& body) { densify_accesses(body, facts); });
  run.pass("prefetch_rows", [&](Block& body) { prefetch_rows(body, machine, facts); });
  run.pass("stream_stores", [&](Block& body) { stream_stores(body, machine, facts); });
  run.pass("prefetch_streams", [&](Block& body) { prefetch_streams(body, machine, facts); });
  run.pass("lower_division", [&](Block& body) { lower_division(body, facts); });
  run.pass("rename_lets", [&](Block& body) { rename_lets(body); });
  run.pass("outline_parallel", [&](Block&) {
    outline_parallel(module);
    fence_streams(module);
  });
  Verifier::verify(module);
  return std::move(run.lowered);
}

} // namespace weft::detail
