// Refuses the directives that are for another kind of machine. The C++ compiler does so too, but only where it sees
// the types of both the schedule and the target.
#pragma once

#include "weft/lower/lowered.hpp"

namespace weft::detail {

inline void check_directives(const List<Plan>& plans, const Machine& machine) {
  for (const Plan& plan : plans) {
    const std::string& name = plan.stage->name;
    for (const LoopId id : plan.order) {
      const auto& [loop, role, style] = plan.loops[id];
      if (machine.is_gpu && style.kind == LoopKind::parallel)
        fail(plan.where, "loop '{}' of '{}' is parallel, which is for Cpu.\nFor {}, bind it to block_x or thread_x.",
             {loop, name, machine.name});
      if (!machine.is_gpu && style.is_for_gpu())
        fail(plan.where,
             "loop '{}' of '{}' is bound or cooperative, which is for GPUs.\nFor Cpu, use parallel and vectorize.",
             {loop, name});
      if (style.kind == LoopKind::gpu_block && plan.placement == Placement::at_site)
        fail(plan.where,
             "cannot bind loop '{}' of '{}' to blocks: it is computed inside another stage's kernel.\n"
             "Bind the loop to threads, or compute the stage at root.",
             {loop, name});
    }
    if (plan.tensor_cores && !machine.has_tensor_cores)
      fail(plan.tensor_cores->where,
           "cannot tensorize '{}': this {} target has no tensor cores that weft can use.\n"
           "Build for Cuda with compute capability 8.0 or more, or drop tensorize.",
           {name, machine.name});
    if (plan.double_buffered && (!machine.is_gpu || plan.placement != Placement::at_site))
      fail(plan.where,
           "cannot double-buffer '{}': only a GPU's tile can be.\nCompute it at a serial loop, or drop double_buffer.",
           {name});
  }
}

} // namespace weft::detail
