// The driver of lowering for GPUs: from a program to device functions, and the plan by which the host launches them.
#pragma once

#include "weft/lower/gpu/complete_tiles.hpp"
#include "weft/lower/gpu/confine_checks.hpp"
#include "weft/lower/gpu/form_kernels.hpp"
#include "weft/lower/gpu/form_launches.hpp"
#include "weft/lower/gpu/outline_kernels.hpp"
#include "weft/lower/gpu/shape_thread_loops.hpp"
#include "weft/lower/gpu/use_tensor_cores.hpp"
#include "weft/lower/lowering.hpp"
#include "weft/lower/plan_storage.hpp"
#include "weft/lower/unroll_loops.hpp"

#include <string>
#include <utility>

namespace weft::detail::gpu {

inline std::string to_string(const LaunchPlan& plan) {
  Module module = plan.host.module;
  for (const DeviceFunction& function : plan.functions)
    module.functions.push_back({function.name, function.buffers, function.scalars, {}, function.body});
  for (const DeviceFunction& function : plan.functions) append(module.functions, function.subroutines);
  return detail::to_string(module);
}

/// The host's scalars are all that it or a device function uses, and nothing defines.
inline void list_host_scalars(LaunchPlan& plan) {
  Function& host = plan.host.module.functions.front();
  Function whole{{}, {}, host.scalars, {plan.turn}, host.body};
  for (const DeviceFunction& function : plan.functions) whole.body.push_back(Evaluate{bundle(function.scalars)});
  find_captures(whole, {});
  host.scalars = std::move(whole.scalars);
}

/// The automatic schedule stacks up to 16 rows of threads along y or z, unless a block is one row of 32 at most.
inline std::int64_t threads_for_schedules(const DeviceLimits& limits) {
  constexpr std::int64_t most_rows = 16, one_row = 32;
  const auto [x, y, z] = limits.threads;
  return std::min({limits.threads_in_block, x, std::min(y, z) < most_rows ? one_row : x});
}

/// It must run on a large stack.
inline LaunchPlan lower_for_gpu(const Program& program, Machine machine, const DeviceLimits& limits,
                                const List<Rule>& target_rules, Scheduler schedule_the_rest) {
  machine.is_gpu = true;
  machine.narrowest_masked_bits = 1; // a mask becomes a condition on each lane
  machine.subgroup = limits.subgroup;
  machine.loads_vectors = limits.vector_bytes > 0;
  machine.shared_bytes = limits.shared_bytes - failure_flag_bytes;
  machine.block_threads = threads_for_schedules(limits);
  Lowering run(program, machine, schedule_the_rest, mark_tensor_cores);
  Facts& facts = run.facts;
  LaunchPlan plan;
  if (machine.has_tensor_cores) run.pass("use_tensor_cores", [&](Block& body) { use_tensor_cores(body, facts); });
  run.pass("confine_checks", [&](Block& body) { confine_checks(body); });
  run.pass("form_launches", [&](Block& body) { form_launches(body, limits); });
  run.pass("form_kernels", [&](Block& body) {
    drop_unread_temporaries(body);
    form_kernels(body, limits, facts);
  });
  run.simplify();
  run.lower_atomics(target_rules);
  run.pass("plan_storage", [&](Block& body) { share_heap_memory(body); });
  run.pass("unroll_for_registers", [&](Block& body) { unroll_for_registers(body, facts); });
  run.pass("complete_tiles", [&](Block& body) { complete_tiles(body, facts); });
  run.pass("split_thread_tails", [&](Block& body) { split_thread_tails(body, facts); });
  run.pass("unroll_loops", [&](Block& body) { unroll_loops(body); });
  run.simplify();
  run.select_operations(target_rules);
  plan.host.module.aliases = run.lowered.module.aliases;
  run.add_call_checks();
  outline_kernels(run.lowered.module.functions.front().body, limits, plan, facts);
  plan.host = std::move(run.lowered);
  list_host_scalars(plan);
  if (program.options.after_pass) program.options.after_pass("outline_kernels", to_string(plan));
  return plan;
}

} // namespace weft::detail::gpu
