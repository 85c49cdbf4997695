#pragma once

#include "portable/pasted/pasted.hpp"

WEFT_PASTED(on_cpu,
// The automatic schedule for a CPU. Give build the result of calling it with "", "gr\303\266\303\237e\\".
const auto kernel_schedule = [](const auto& t_stage, const auto& gr_e_stage) {
  auto [k0, parts, part, k0o, k0i, i0, i0o, i0i, i1, i1o, i1i, i0_block, i1_block, blocks, i0_tile, i1_tile] =
      weft::axes<"k0", "parts", "part", "k0o", "k0i", "i0", "i0o", "i0i", "i1", "i1o", "i1i", "i0_block", "i1_block",
      "blocks", "i0_tile", "i1_tile">();
  auto gr_e_loops = weft::schedule(gr_e_stage, k0).split(k0, parts, part, weft::parts(16));
  auto [gr_e_partial_stage, gr_e_total_stage] = weft::rfactor(gr_e_loops, parts);
  auto gr_e_total_loops = weft::schedule(gr_e_total_stage, k0).split(k0, k0o, k0i, 8).vectorize(k0i);
  auto gr_e_partial_loops = weft::schedule(gr_e_partial_stage, i0, k0).split(i0, i0o, i0i, 4).split(k0, k0o, k0i, 32)
      .reorder(k0o, i0i).parallel(i0o, weft::Distribution::adaptive).unroll(i0i).vectorize(k0i);
  auto t_loops = weft::schedule(t_stage, i0, i1).split(i0, i0o, i0i, 32).split(i1, i1o, i1i, 16)
      .parallel(i0o, weft::Distribution::adaptive).vectorize(i1i);
  auto errno_stage = weft::stage<float, 2>(t_stage, "#1");
  auto errno_loops = weft::schedule(errno_stage, i0, i1).split(i1, i1o, i1i, 16).vectorize(i1i)
      .compute_at(t_loops, i0i).store_at(t_loops, i0o);
  auto errno_2_stage = weft::stage<float, 2>(t_stage, "#2");
  auto errno_2_loops = weft::schedule(errno_2_stage, i0, i1).compute_inline();
  auto sum_stage = weft::stage<float, 2>(errno_2_stage, "sum");
  auto int_stage = weft::stage<float, 2>(errno_2_stage, "2x/int");
  auto int_2_stage = weft::stage<float, 2>(sum_stage, "int");
  auto sum_loops = weft::schedule(sum_stage, i0, i1, k0).split(i0, i0_block, i0, 1026).split(i1, i1_block, i1, 128)
      .reorder(i1_block, i0).fuse(i0_block, i1_block, blocks).split(i0, i0_tile, i0, 6).split(i1, i1_tile, i1, 16)
      .reorder(i1_tile, k0, i0, i1).parallel(blocks, weft::Distribution::adaptive).unroll(i0).vectorize(i1)
      .pack(int_stage, blocks).prefetch(int_2_stage, i0_tile, 1).skinny_cases();
  auto t2x_stage = weft::stage<float, 2>(errno_2_stage, "2x");
  auto t2x_loops = weft::schedule(t2x_stage, i0, i1).compute_inline();
  return weft::Schedules{gr_e_total_loops, gr_e_partial_loops, t_loops, errno_loops, errno_2_loops, sum_loops,
      t2x_loops};
};
)
